"""Loops with one-way flags give what the interpreter gives, and their copies are bounded."""

import random
from pathlib import Path

import pytest
from xdsl.context import Context
from xdsl.dialects import llvm

from native.programs import parse
from xdsl_escape import interpreter, native
from xdsl_escape.analysis.cfg.verify import verify
from xdsl_escape.api.pipeline import apply_passes, new_context, parse_passes
from xdsl_escape.passes.convert_obj_to_llvm import ConvertObjToLLVMPass

BENCHMARKS = Path(__file__).parents[2] / "benchmarks" / "programs"


def lowered(module):
    ConvertObjToLLVMPass().apply(Context(), module := module.clone())
    verify(module)
    return module


def assert_engines_agree(module, entry, arguments):
    expected = interpreter.run(module.clone(), entry, arguments, capture=True)
    assert native.run(lowered(module), entry, arguments, capture=True, count=True) == expected


@pytest.mark.parametrize("before", ["", "obj-lower-control,"])
@pytest.mark.parametrize("name", ["escape_in_loop", "two_escapes_in_loop"])
def test_objects_that_escape_in_a_loop(name, before):
    module = parse((BENCHMARKS / f"{name}.mlir").read_text(encoding="utf-8"))
    apply_passes(new_context(), module, parse_passes(f"{before}obj-partial-sroa,obj-simplify"))
    assert_engines_agree(module, "run", [20, 60])


def random_graph(seed, flags=3, blocks=8):
    """Blocks that hash the path taken, and mostly keep or clear the flags that they pass on.

    Back edges nest and overlap at random. Any block may leave, and the way out reads values of the
    first block directly.
    """
    rng = random.Random(seed)
    names = [f"%f{flag}" for flag in range(flags)]
    types = ", ".join(["i64", "i64", *["i1"] * flags])
    lines = [
        "func.func @walk(%seed: i64) -> i64 {",
        "%true = arith.constant true",
        "%false = arith.constant false",
        *(f"%c{n} = arith.constant {n} : i64" for n in (0, 1, 2, 3, 5, 7, 40, 60, 1000003)),
        f"cf.br ^b0(%seed, %c0, {', '.join(['%true'] * flags)} : {types})",
    ]

    def edge(at, to):
        passed = [
            rng.choices([f"{name}_{at}", "%false", f"%and{at}", "%true"], [40, 5, 1, 0.3])[0]
            for name in names
        ]
        return f"^b{to}(%hash{at}, %steps{at}, {', '.join(passed)} : {types})"

    for at in range(blocks):
        tested = f"{rng.choice(names)}_{at}"
        onward = (at + 1) % blocks
        other = rng.choice([0, rng.randrange(blocks), min(at + 2, blocks - 1), onward])
        lines += [
            f"^b{at}(%h{at}: i64, %n{at}: i64, {', '.join(f'{n}_{at}: i1' for n in names)}):",
            f"%steps{at} = arith.addi %n{at}, %c1 : i64",
            f"%salt{at} = scf.if {tested} -> (i64) {{ scf.yield %steps{at} : i64 }}",
            "else { scf.yield %steps0 : i64 }" if at else "else { scf.yield %c7 : i64 }",
            f"%sum{at} = arith.addi %h{at}, %salt{at} : i64",
            f"%hash{at} = arith.muli %sum{at}, %c1000003 : i64",
            f"%high{at} = arith.shrui %hash{at}, %c40 : i64",
            f"%roll{at} = arith.remui %high{at}, %c{rng.choice([2, 3, 5])} : i64",
            f"%coin{at} = arith.cmpi ne, %roll{at}, %c0 : i64",
            f"%and{at} = arith.andi %coin{at}, {tested} : i1",
            f"%more{at} = arith.cmpi ult, %steps{at}, %c60 : i64",
            f"cf.cond_br %more{at}, ^go{at}, ^out(%hash{at} : i64)",
            f"^go{at}:",
            f"cf.cond_br %coin{at}, {edge(at, onward)}, {edge(at, other)}",
        ]
    lines += [
        "^out(%last: i64):",
        "%first = arith.select %f0_0, %hash0, %steps0 : i64",
        "%result = arith.xori %last, %first : i64",
        "func.return %result : i64",
        "}",
    ]
    return "\n".join(lines)


WALK_OFTEN = """
func.func @main() -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c30 = arith.constant 30 : i64
  %all = scf.for %i = %c0 to %c30 step %c1 iter_args(%hash = %c1) -> (i64) : i64 {
    %next = func.call @walk(%hash) : (i64) -> i64
    scf.yield %next : i64
  }
  func.return %all : i64
}
"""


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs(seed):
    text = random_graph(seed, flags=1 + seed % 3, blocks=3 + seed % 5)
    assert_engines_agree(parse(text + WALK_OFTEN), "main", [])


def nest(depth, flags):
    """Loops within loops, each with flags of its own. The innermost calls @trip."""
    lines = [
        "func.func private @trip()",
        "func.func @main(%from: index, %to: index, %step: index, %keep: i1) {",
        "%true = arith.constant true",
    ]
    types = ", ".join(["i1"] * flags)
    for level in range(depth):
        names = [f"%f{level}_{flag}" for flag in range(flags)]
        carried = ", ".join(f"{name} = %true" for name in names)
        lines.append(f"%r{level}:{flags} = scf.for %i{level} = %from to %to step %step")
        lines.append(f"iter_args({carried}) -> ({types}) {{")
        for name in names:
            lines += [f"scf.if {name} {{ }}", f"{name}.next = arith.andi {name}, %keep : i1"]
    lines.append("func.call @trip() : () -> ()")
    for level in reversed(range(depth)):
        passed = ", ".join(f"%f{level}_{flag}.next" for flag in range(flags))
        lines.append(f"scf.yield {passed} : {types} }}")
    return lowered(parse("\n".join([*lines, "func.return }"])))


def copies_of_the_innermost(module):
    return sum(isinstance(op, llvm.CallOp) and str(op.callee) == "@trip" for op in module.walk())


@pytest.mark.parametrize(
    ("depth", "flags", "copies"), [(1, 1, 2), (1, 2, 4), (1, 3, 8), (1, 10, 8), (2, 1, 4)]
)
def test_each_flag_doubles_a_loop(depth, flags, copies):
    assert copies_of_the_innermost(nest(depth, flags)) == copies


def test_a_deep_nest_stays_within_the_budget():
    module = nest(depth=30, flags=3)
    assert copies_of_the_innermost(module) >= 8
    assert sum(1 for _ in module.walk()) < 6000
