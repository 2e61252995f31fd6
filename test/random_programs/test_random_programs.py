"""A quick slice of the random programs, and tests of the tools that judge and shrink them."""

from dataclasses import dataclass, replace

import pytest
from native.programs import needs_boehm
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from random_programs import memory, oracle
from random_programs.__main__ import main
from random_programs.generator import Case, generate
from random_programs.oracle import Success, check
from xdsl_escape.dialects import obj
from xdsl_escape.support.heap_options import HeapOptions

BUFFERIZED = range(56, 200, 19)


@pytest.mark.parametrize("seed", [pytest.param(0, marks=needs_boehm), *range(1, 40), *BUFFERIZED])
def test_seed(seed):
    heap = HeapOptions("builtin" if seed else "boehm", collect_every=3)
    verdict = check(generate(seed), native=heap if seed % 4 == 2 or not seed else None, seconds=120)
    command = f"python -m random_programs --start {seed} --count 1 --native 1"
    assert isinstance(verdict, Success), f"{verdict}\nTo shrink it, run in test/: {command}"


@pytest.mark.parametrize("seed", range(30))
def test_optimised_code_keeps_no_more_alive(seed):
    pipeline, bytes = memory.excess(seed)
    assert bytes <= memory.ALLOWANCE, pipeline


@dataclass(frozen=True)
class Drop(ModulePass):
    """A wrong pass, which erases every op of one class."""

    name = "drop"
    victim: type

    def apply(self, ctx, op):
        for inner in list(op.walk()):
            if isinstance(inner, self.victim):
                Rewriter.erase_op(inner)


LOCKED = Case(
    """
    obj.class @Box { obj.field @v : i64 }
    obj.global @shared : !obj.ref
    func.func @main(%x: i64) -> i64 {
      %box = obj.alloc @Box
      obj.store_global %box, @shared : !obj.ref
      obj.lock %box
      obj.store %x, %box[@Box::@v] : i64
      obj.unlock %box
      %v = obj.load %box[@Box::@v] : i64
      func.return %v : i64
    }""",
    passes=("drop",),
    argument=5,
)


@pytest.mark.parametrize(
    ("victim", "kind"),
    [
        (obj.StoreOp, "different results"),
        (obj.LockOp, "different failure"),
        (obj.UnlockOp, "different objects"),
        (obj.LockOp | obj.UnlockOp, "different releases of shared locks"),
    ],
)
def test_the_oracle_catches_a_wrong_pass(monkeypatch, victim, kind):
    monkeypatch.setattr(oracle, "parse_passes", lambda spec: [Drop(victim)])
    verdict = check(LOCKED, native=None, seconds=120)
    assert (verdict.stage, verdict.kind) == ("interpreting after drop", kind)


def test_a_failure_is_shrunk_and_written(monkeypatch, tmp_path):
    noise = """
      %flag = arith.cmpi slt, %x, %x : i64
      scf.if %flag { printf.print_format "noise" }
      cf.cond_br %flag, ^rest, ^rest
    ^rest:
      obj.lock"""
    case = replace(LOCKED, text=LOCKED.text.replace("obj.lock", noise), passes=("drop", "drop"))
    monkeypatch.setattr("random_programs.__main__.generate", lambda seed: case)
    monkeypatch.setattr(oracle, "parse_passes", lambda spec: [Drop(obj.StoreOp)])
    assert main(["--count", "1", "--native", "0", "--out", str(tmp_path)]) == 1
    text = (tmp_path / "seed-0.mlir").read_text()
    assert "-p drop --verdicts --arg 5\n" in text
    body = oracle.parse(text).body.block.last_op.body
    assert [op.name for op in body.ops] == ["obj.alloc", "obj.store", "obj.load", "func.return"]


def test_a_failure_is_also_written_as_the_passes_saw_it(monkeypatch, tmp_path):
    hidden = 'func.func private @hidden() attributes {unknown = "call"} { func.return }'
    case = replace(LOCKED, text=hidden + LOCKED.text)
    monkeypatch.setattr("random_programs.__main__.generate", lambda seed: case)
    monkeypatch.setattr(oracle, "parse_passes", lambda spec: [Drop(obj.StoreOp)])
    assert main(["--count", "1", "--native", "0", "--shrink", "0", "--out", str(tmp_path)]) == 1
    seen = oracle.parse((tmp_path / "seed-0.as-passes-see-it.mlir").read_text())
    assert seen.body.block.first_op.is_declaration
