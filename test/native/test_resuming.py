"""A loop that only resumes another becomes one with it, and gives what it gave."""

import random

import pytest
from xdsl.dialects import llvm

from native.programs import parse
from native.test_versioning import BENCHMARKS, assert_engines_agree, lowered
from xdsl_escape.cli import main

FILTER = """func.func private @use(i64)
func.func @main(%n: i64) -> i64 {{
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c3 = arith.constant 3 : i64
  cf.br ^take(%c0, %c0 : i64, i64)
^take(%from: i64, %sum: i64):
  {before}
  cf.br ^skip({start} : i64)
^skip(%at: i64):
  %has_more = arith.cmpi slt, %at, %n : i64
  cf.cond_br %has_more, ^look, ^end
^look:
  %next = arith.addi %at, %c1 : i64
  %bits = arith.andi %at, {mask} : i64
  %is_wanted = arith.cmpi eq, %bits, %c1 : i64
  cf.cond_br %is_wanted, ^use, ^skip(%next : i64)
^use:
  {after}
  %more = arith.addi %sum, %at : i64
  cf.br ^take(%next, %more : i64, i64)
^end:
  func.return %sum : i64
}}"""


def filtering(before="", start="%from", mask="%c3", after=""):
    return parse(FILTER.format(before=before, start=start, mask=mask, after=after))


def loop_count(module):
    function = next(op for op in lowered(module).ops if op.sym_name.data == "main")
    assert isinstance(function, llvm.FuncOp)
    position = {block: index for index, block in enumerate(function.body.blocks)}
    return sum(position[source] >= position[to] for to in position for source in to.predecessors())


def test_a_filter_becomes_one_loop_with_one_back_edge():
    assert loop_count(filtering()) == 1
    assert_engines_agree(filtering(), "main", [50])


@pytest.mark.parametrize(
    "change",
    [
        {"before": "%other = arith.addi %from, %c1 : i64", "start": "%other"},
        {"start": "%c0"},
        {"mask": "%sum"},
        {"after": "func.call @use(%at) : (i64) -> ()"},
    ],
    ids=["work before", "a fresh start", "a use of the outer's value", "a call"],
)
def test_other_nests_stay(change):
    assert loop_count(filtering(**change)) == 2


def test_llvm_does_not_split_a_chain_of_iterators_again(tmp_path):
    source = BENCHMARKS.parent / "kernels" / "iterator.mlir"
    assert main(["build", str(source), "--emit", "llvm", "-o", str(tmp_path / "ir")]) == 0
    # The filter's test is no branch any more.
    assert (
        " = select i1" in (tmp_path / "ir").read_text().partition(" @run(")[2].partition("\n}")[0]
    )


def random_nest(seed):
    """Each block hashes the path taken. Any may leave, go on with either loop, or set the flag."""
    rng = random.Random(seed)
    lines = [
        "func.func @main(%seed: i64) -> i64 {",
        "%true = arith.constant true",
        "%false = arith.constant false",
        *(f"%c{n} = arith.constant {n} : i64" for n in (0, 1, 3, 7, 31, 200)),
        "cf.br ^outer(%seed, %c0, %c0 : i64, i64, i64)",
        "^outer(%hash: i64, %steps: i64, %sum: i64):",
        "cf.br ^inner(%hash, %steps, %false : i64, i64, i1)",
        "^inner(%h: i64, %before: i64, %done: i1):",
        "%now = arith.addi %before, %c1 : i64",
        "%is_late = arith.cmpi sgt, %now, %c200 : i64",
        "cf.cond_br %is_late, ^end(%h : i64), ^test",
        "^test:",
        f"cf.cond_br %done, {rng.choice(['^use', '^use', '^b2'])}(%h : i64), ^b0(%h : i64)",
    ]
    for at in range(3):
        ways = [f"^inner(%h{at}, %now, {flag} : i64, i64, i1)" for flag in ("%true", "%done")]
        ways += [f"^use(%h{at} : i64)", f"^outer(%h{at}, %now, %h : i64, i64, i64)"]
        onward = f"^b{at + 1}(%h{at} : i64)" if at < 2 else ways[1]
        lines += [
            f"^b{at}(%in{at}: i64):",
            f"%m{at} = arith.muli %in{at}, %c31 : i64",
            f"%h{at} = arith.addi %m{at}, %now : i64",
            f"%r{at} = arith.remui %h{at}, {rng.choice(['%c3', '%c7'])} : i64",
            f"%t{at} = arith.cmpi eq, %r{at}, %c0 : i64",
            f"cf.cond_br %t{at}, {rng.choice(ways)}, {onward}",
        ]
    lines += [
        "^use(%found: i64):",
        "%more = arith.addi %sum, %found : i64",
        "%mixed = arith.xori %found, %hash : i64",
        "cf.br ^outer(%mixed, %now, %more : i64, i64, i64)",
        "^end(%last: i64):",
        "%result = arith.addi %last, %sum : i64",
        "func.return %result : i64 }",
    ]
    return parse("\n".join(lines))


@pytest.mark.parametrize("seed", range(20))
def test_random_nests(seed):
    assert_engines_agree(random_nest(seed), "main", [seed])
