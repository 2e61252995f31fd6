"""Locations change the positions in a report, and nothing else."""

import json
import re
from pathlib import Path

import pytest
from native.programs import parse
from xdsl.dialects import func
from xdsl.dialects.builtin import CallSiteLoc, FileLineColLoc, IntAttr, StringAttr, UnknownLoc
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from xdsl_escape import api
from xdsl_escape.passes.obj_partial_sroa import ObjPartialSROAPass

ROOT = Path(__file__).parents[2]
KEY = ROOT / "examples" / "cache_key.mlir"
SOURCES = [
    KEY,
    ROOT / "test" / "cli" / "explain.mlir",
    ROOT / "test" / "cli" / "explain-method.mlir",
    ROOT / "test" / "cli" / "placements.mlir",
    *(ROOT / "benchmarks" / "kernels" / f"{name}.mlir" for name in ("iterator", "value_of")),
    ROOT / "benchmarks" / "programs" / "two_escapes_in_loop.mlir",
]
# Only the calls that they were inlined through tell the copies of `%box` apart.
COPIES = """
obj.class @Box { obj.field @v : i64 }
func.func private @keep(!obj.ref)
func.func private @make(%n: i64) -> !obj.ref {
  %box = obj.materialize @Box(%n : i64)
  func.return %box : !obj.ref
}
func.func @main(%n: i64) -> i64 {
  %kept = func.call @make(%n) : (i64) -> !obj.ref
  func.call @keep(%kept) : (!obj.ref) -> ()
  %read = func.call @make(%n) : (i64) -> !obj.ref
  %v = obj.load %read[@Box::@v] : i64
  func.return %v : i64
}"""

SAME = FileLineColLoc(StringAttr("test.mlir"), IntAttr(1), IntAttr(1))
LOCATIONS = [UnknownLoc(), SAME, CallSiteLoc(UnknownLoc(), UnknownLoc())]


class InlineMake(ModulePass):
    """As in MLIR, the location of a copy names the call."""

    name = "inline-make"

    def apply(self, ctx, op):
        *_, make, main = op.ops
        box = make.body.block.first_op
        for call in [*main.body.ops]:
            if isinstance(call, func.CallOp) and call.results:
                copy = box.clone(dict(zip(make.args, call.arguments, strict=True)))
                copy.location = CallSiteLoc(box.location, call.location)
                Rewriter.replace_op(call, copy)
        Rewriter.erase_op(make)


def explain(text, location=None, pipeline="obj-optimize"):
    module = parse(text)
    for op in module.walk() if location is not None else ():
        op.location = location
    return api.explain(module, pipeline)


def without_positions(report):
    place = r'test\.mlir:\d+:\d+|<unknown>|\{\s*"file"[^}]*\}|null'
    return [re.sub(place, "", form) for form in (report.text(), report.json(), report.dot())]


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.name)
def test_only_positions_differ(source):
    text = source.read_text()
    expected = without_positions(explain(text))
    for location in LOCATIONS:
        assert without_positions(explain(text, location)) == expected


def test_an_allocation_without_a_location_is_sunk():
    report = explain(KEY.read_text(), UnknownLoc())
    (key,) = json.loads(report.json())["allocations"]
    (fate,) = key["fates"]
    assert (key["verdict"], fate["moved"], fate["built_at"]) == ("sunk", True, None)
    assert "allocated only where needed" in report.text()


def test_copies_without_a_location_keep_their_own_fates():
    report = explain(COPIES, UnknownLoc(), [InlineMake(), ObjPartialSROAPass()])
    (box,) = json.loads(report.json())["allocations"]
    assert box["verdict"] == "mixed"
    assert sorted(fate["kind"] for fate in box["fates"]) == ["heap", "replaced"]
