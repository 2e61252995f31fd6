import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from xdsl.dialects import memref
from xdsl.dialects.test import TestOp as OpaqueOp
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from xdsl_escape.api.pipeline import apply_passes, new_context, parse_passes
from xdsl_escape.cli import main
from xdsl_escape.cli._reader import read_module
from xdsl_escape.explain.recorder import Recorder

SROA = "obj-partial-sroa"
PRELUDE = """obj.class @Box { obj.field @v : !obj.ref }
func.func private @keep(!obj.ref)
"""
KEEP = "func.call @keep(%p) : (!obj.ref) -> ()"
TAGGED = f"""func.func @f(%c: i1) -> !obj.ref {{
  %p = obj.alloc @Box
  scf.if %c {{ {KEEP} }}
  %v = obj.load %p[@Box::@v] : !obj.ref
  func.return %v : !obj.ref
}}"""


@pytest.fixture
def explain(tmp_path, capfd):
    def explain(text, pipeline=SROA, format="json"):
        (file := tmp_path / "a.mlir").write_text(PRELUDE + text, encoding="utf-8")
        assert main(["explain", str(file), "-p", pipeline, "--format", format]) == 0
        printed = capfd.readouterr().out
        return json.loads(printed) if format == "json" else printed

    return explain


def verdicts(report):
    return [allocation["verdict"] for allocation in report["allocations"]]


def kinds(allocation):
    return sorted((fate["kind"], fate["function"]) for fate in allocation["fates"])


@pytest.mark.parametrize("option", ["materialize=exits", "maybe-virtual=false", "max-growth=0"])
def test_a_limit_is_named(explain, option):
    assert verdicts(explain(TAGGED)) == ["sunk"]
    assert f"({option})" in explain(TAGGED, f"{SROA}{{{option}}}", "text")


def test_a_later_remark_supersedes_a_refusal(explain):
    assert explain(TAGGED, f"{SROA}{{materialize=never}},{SROA},{SROA}") == explain(TAGGED)


def test_ops_that_share_a_location_keep_their_own_fates(explain):
    text = f"""func.func @f() {{
      %q = obj.alloc @Box loc("x.py":1:1)
      %p = obj.alloc @Box loc("x.py":1:1)
      {KEEP} loc("x.py":1:1)
      func.return
    }}"""
    assert verdicts(explain(text)) == ["replaced", "heap"]
    assert verdicts(explain(text, "dce")) == ["dead", "heap"]
    assert verdicts(explain(text, "")) == ["heap", "heap"]


def test_each_inlined_copy_has_a_fate(explain):
    text = """func.func @make() -> !obj.ref {
      %p = obj.alloc @Box
      func.return %p : !obj.ref
    }
    func.func @f() -> !obj.ref {
      %p = func.call @make() : () -> !obj.ref
      %v = obj.load %p[@Box::@v] : !obj.ref
      func.return %v : !obj.ref
    }"""
    (allocation,) = explain(text, f"obj-inline,{SROA}")["allocations"]
    assert kinds(allocation) == [("heap", "make"), ("replaced", "f")]
    assert allocation["verdict"] == "mixed"


def test_a_flattened_result_stands_for_every_site(explain):
    text = f"""func.func private @make(%c: i1) -> !obj.ref attributes {{no_inline}} {{
      cf.cond_br %c, ^a, ^b
    ^a:
      %a = obj.alloc @Box
      func.return %a : !obj.ref
    ^b:
      %b = obj.alloc @Box
      func.return %b : !obj.ref
    }}
    func.func @f(%c: i1, %ok: i1) {{
      %p = func.call @make(%c) : (i1) -> !obj.ref
      obj.guard %ok else {{
        {KEEP}
        obj.exit
      }}
      func.return
    }}"""
    report = explain(text, f"obj-flatten-calls,{SROA}")
    first, second = report["allocations"]
    assert kinds(first) == kinds(second)
    assert ("heap", "f") in kinds(first)
    assert report["guards"][0]["rebuilds"] == [0, 1]


@pytest.mark.parametrize("lowering", ["", ",obj-lower-control"])
def test_a_shared_rebuild_is_charged_to_each_site(explain, lowering):
    locks = "obj.lock %p\n" * 6
    part = f"""scf.if %ok {{
      %p = obj.alloc @Box
      {locks}
      obj.guard %ok else {{
        {KEEP}
        obj.exit
      }}
    }}"""
    text = f"func.func @f(%ok: i1) {{ {part} {part} func.return }}"
    report = explain(text, SROA + lowering)
    assert verdicts(report) == ["sunk", "sunk"]
    assert [kinds(allocation) for allocation in report["allocations"]] == [[("heap", "f")]] * 2
    assert [(guard["kept"], guard["rebuilds"]) for guard in report["guards"]] == [
        (True, [0]),
        (True, [1]),
    ]


def test_names_stay_text(explain):
    text = r"""func.func @"a\"\\\n{<é>}"() {
      %p = obj.alloc @Box loc("x\ny":1:2)
      func.return
    }"""
    (allocation,) = explain(text)["allocations"]
    assert (allocation["function"], allocation["position"]["file"]) == ('a"\\\n{<é>}', "x\ny")
    first_line = explain(text, format="text").splitlines()[0]
    assert first_line == r'x\ny:1:2: %p = obj.alloc @Box in @a"\\n{<é>}: replaced'


def test_bad_input_is_one_line(tmp_path, capfd):
    assert main(["explain", str(tmp_path / "missing.mlir")]) == 1
    printed, error = capfd.readouterr()
    assert (printed, error.count("\n")) == ("", 1)


@pytest.mark.parametrize(("is_modelled", "verdict"), [(True, "stack"), (False, "rewritten")])
def test_a_pass_that_drops_locations(tmp_path, is_modelled, verdict):
    @dataclass(frozen=True)
    class Foreign(ModulePass):
        name = "foreign"

        def apply(self, ctx, op):
            (old,) = (inner for inner in op.walk() if isinstance(inner, memref.AllocOp))
            type = old.memref.type
            new = memref.AllocaOp.get(type.element_type, shape=[2])
            Rewriter.replace_op(old, new if is_modelled else OpaqueOp(result_types=[type]))

    (file := tmp_path / "a.mlir").write_text("""func.func @f() {
      %m = memref.alloc() : memref<2xi64>
      "test.op"(%m) : (memref<2xi64>) -> ()
      func.return
    }""")
    recorder = Recorder(module := read_module(context := new_context(), str(file)))
    apply_passes(context, module, [Foreign()], recorder.watching)
    assert [allocation.verdict for allocation in recorder.finish().allocations] == [verdict]


def test_watching_changes_nothing():
    file = str(Path(__file__).with_name("explain.mlir"))
    context, passes = new_context(), parse_passes("obj-optimize")
    plain, watched = read_module(context, file), read_module(context, file)
    apply_passes(context, plain, passes)
    recorder = Recorder(watched)
    apply_passes(context, watched, passes, recorder.watching)
    recorder.finish()
    assert str(watched) == str(plain)
    assert not any("explain." in str(op.location).replace(file, "") for op in watched.walk())
