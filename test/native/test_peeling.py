"""A loop over several arrays has its first trip copied out, and does what it did."""

import random

import pytest

from native.programs import each_level, failure, parse, run
from native.test_versioning import assert_engines_agree, lowered
from xdsl_escape.cli import main

ADDING = """obj.class @Holder { obj.field @array : !obj.ref }
func.func private @use()
func.func @add(%a: !obj.ref, %holder: !obj.ref, %n: index) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = obj.load_element %a[%i] : i64
    %b = obj.load %holder[@Holder::@array] : !obj.ref
    %y = obj.load_element SECOND[%i] : i64
    %sum = arith.addi %x, %y : i64
    obj.store_element %sum, %a[%i] : i64
    MORE
  }
  func.return
}
func.func @main(%length: index, %n: index, %at: index) -> i64 {
  %c1 = arith.constant 1 : index
  %c0 = arith.constant 0 : index
  %c100 = arith.constant 100 : index
  %seven = arith.constant 7 : i64
  %a = obj.alloc_array %c100 : i64
  %b = obj.alloc_array %length : i64
  scf.for %i = %c0 to %length step %c1 { obj.store_element %seven, %b[%i] : i64 }
  %holder = obj.materialize @Holder(%b : !obj.ref)
  func.call @add(%a, %holder, %n) : (!obj.ref, !obj.ref, index) -> ()
  %x = obj.load_element %a[%at] : i64
  func.return %x : i64
}"""


def adding(second="%b", more=""):
    return ADDING.replace("SECOND", second).replace("MORE", more)


@pytest.mark.parametrize(
    ("change", "copies"),
    [
        ({}, 2),
        ({"second": "%a"}, 1),
        ({"more": "func.call @use() : () -> ()"}, 1),
        ({"more": "obj.store %a, %holder[@Holder::@array] : !obj.ref"}, 1),
    ],
    ids=["two arrays", "one array", "a call", "an array that changes"],
)
def test_which_loops_are_peeled(change, copies):
    add = next(op for op in lowered(parse(adding(**change))).ops if op.sym_name.data == "add")
    stores = (op for op in add.walk() if op.name == "llvm.store")
    assert sum("i64 element" in str(op.attributes.get("obj_cell")) for op in stores) == copies


def test_llvm_vectorises_the_rest(tmp_path):
    (source := tmp_path / "in.mlir").write_text(adding())
    target = ["--target", "x86_64-linux-gnu", "--emit", "llvm"]
    assert main(["build", str(source), "-p", "", *target, "-o", str(tmp_path / "ir")]) == 0
    assert "add <2 x i64>" in (tmp_path / "ir").read_text()


@each_level
@pytest.mark.parametrize(
    ("arguments", "element"),
    [([0, 0, 0], 0), ([1, 1, 0], 7), ([9, 1, 1], 0), ([90, 90, 89], 7), ([99, 90, 90], 0)],
)
def test_each_trip_runs_once(arguments, element, optimize):
    assert run(adding(), arguments=arguments, optimize=optimize).results == (element,)


@pytest.mark.parametrize("length", [0, 1, 70])
def test_a_check_fails_on_the_same_trip(length):
    message = failure(adding(), arguments=[length, 100, 0])
    assert message.startswith("test.mlir:9:")
    assert message.endswith(f"index {length} is out of range for length {length}")


def random_loops(seed):
    """The first leads straight to the second's header. Any block may leave or start a trip."""
    rng = random.Random(seed)
    lines = [
        "func.func @main(%seed: index) -> index {",
        *(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 3, 7, 31)),
        "%a = obj.alloc_array %c7 : index",
        "%b = obj.alloc_array %c7 : index",
        "cf.br ^p(%seed, %c0 : index, index)",
    ]
    for loop, after in (("p", "q"), ("q", "end")):
        lines += [
            f"^{loop}(%{loop}h0: index, %{loop}before: index):",
            f"%{loop}now = arith.addi %{loop}before, %c1 : index",
            f"%{loop}late = arith.cmpi sgt, %{loop}now, %c31 : index",
            f"cf.cond_br %{loop}late, ^{after}(%{loop}h0, %c0 : index, index), ^{loop}0",
        ]
        for at in range(3):
            it, old, new = f"%{loop}{at}", f"%{loop}h{at}", f"%{loop}h{at + 1}"
            array = "%a" if at == 1 else "%b"
            again = f"^{loop}({new}, %{loop}now : index, index)"
            ways = [again, again, f"^{after}({new}, %pnow : index, index)"]
            lines += [
                f"^{loop}{at}:",
                f"{it}i = arith.remui {old}, %c7 : index",
                f"{it}x = obj.load_element {array}[{it}i] : index",
                f"{it}m = arith.muli {old}, %c31 : index",
                f"{it}s = arith.addi {it}m, {it}x : index",
                f"{new} = arith.addi {it}s, %{loop}now : index",
                f"obj.store_element {new}, {array}[{it}i] : index",
                f"{it}r = arith.remui {new}, {rng.choice(['%c3', '%c7'])} : index",
                f"{it}t = arith.cmpi eq, {it}r, %c0 : index",
                f"cf.cond_br {it}t, {rng.choice(ways)}, {f'^{loop}{at + 1}' if at < 2 else again}",
            ]
    lines += [
        "^end(%last: index, %unused: index):",
        "%steps = arith.muli %pnow, %qnow : index",
        "%result = arith.addi %last, %steps : index",
        "func.return %result : index }",
    ]
    return parse("\n".join(lines))


@pytest.mark.parametrize("seed", range(10))
def test_random_loops(seed):
    module = random_loops(seed)
    assert str(lowered(module)).count('"index element"') == 2 * 12
    assert_engines_agree(module, "main", [seed])
