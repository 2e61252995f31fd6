"""An array stays alive while it is read, whatever address LLVM computes to read it by."""

import re
import subprocess

import pytest

from native.programs import needs_boehm, needs_cc, parse, run
from native.test_versioning import lowered
from xdsl_escape.cli import main

# It sums a thousand ones, long after the loop has begun to make garbage of the same size.
LATE_SUM = """obj.global @last : !obj.ref
func.func private @churn(%value: index) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %length = arith.constant 1000 : index
  %array = obj.alloc_array %length : index
  scf.for %i = %c0 to %length step %c1 { obj.store_element %value, %array[%i] : index }
  obj.store_global %array, @last : !obj.ref
  func.return
}
func.func @main(%k: index, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %length = arith.constant 1000 : index
  %ones = obj.alloc_array %length : index
  scf.for %i = %c0 to %length step %c1 { obj.store_element %c1, %ones[%i] : index }
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%total = %c0) -> (index) {
    func.call @churn(%i) : (index) -> ()
    INDEX
    %next = scf.if %is_inside -> (index) {
      %one = obj.load_element %ones[%j] : index
      %more = arith.addi %total, %one : index
      scf.yield %more : index
    } else {
      scf.yield %total : index
    }
    scf.yield %next : index
  }
  func.return %sum : index
}"""

IN_RANGE = "%is_inside = arith.cmpi ult, %j, %length : index"
SHIFTS = {
    "back": (f"%j = arith.subi %i, %k : index {IN_RANGE}", 5000),
    "on": (f"%j = arith.addi %i, %k : index {IN_RANGE}", -5000),
    "checked": (
        "%j = arith.subi %i, %k : index %is_inside = arith.cmpi sge, %i, %k : index",
        5000,
    ),
}


@needs_boehm
@pytest.mark.parametrize("shift", SHIFTS)
def test_an_array_read_at_a_shifted_index_survives(shift):
    index, k = SHIFTS[shift]
    assert run(LATE_SUM.replace("INDEX", index), "main", [k, 6000], gc="boehm").results == (1000,)


@needs_boehm
@needs_cc
def test_it_survives_in_an_executable(tmp_path):
    (source := tmp_path / "in.mlir").write_text(LATE_SUM.replace("INDEX", SHIFTS["back"][0]))
    assert main(["build", str(source), "-p", "", "-o", str(tmp_path / "sum")]) == 0
    assert int(subprocess.check_output([tmp_path / "sum", "5000", "6000"])) == 1000


@needs_boehm
def test_it_survives_when_llvm_inlines_the_access():
    text = LATE_SUM.replace("INDEX", SHIFTS["back"][0]).replace(
        "obj.load_element %ones[%j] : index",
        "func.call @get(%ones, %j) : (!obj.ref, index) -> index",
    )
    getter = """func.func private @get(%array: !obj.ref, %at: index) -> index {
      %x = obj.load_element %array[%at] : index
      func.return %x : index
    }"""
    assert run(text + getter, "main", [5000, 6000], gc="boehm").results == (1000,)


@needs_boehm
def test_it_survives_a_stop_between_lowering_and_running():
    module = lowered(parse(LATE_SUM.replace("INDEX", SHIFTS["back"][0])))
    assert run(str(module), "main", [5000, 6000], gc="boehm").results == (1000,)


def compiled(tmp_path, body, target="x86_64-linux-gnu", emit="llvm"):
    """Returns the code of a function that LLVM may not specialise."""
    (source := tmp_path / "in.mlir").write_text(f"""
      func.func @f(%a: !obj.ref, %b: !obj.ref, %m: memref<?xi64>, %i: index, %x: i64) {{
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        {body}
        func.return
      }}""")
    options = ["-p", "", "--target", target, "--emit", emit, "-o", str(tmp_path / "out")]
    assert main(["build", str(source), *options]) == 0
    return (tmp_path / "out").read_text()


STORE = "obj.store_element %x, %a[%i] : i64"


@pytest.mark.parametrize(
    ("body", "anchors"),
    [
        (STORE, 1),
        (f"{STORE} %j = arith.addi %i, %c1 : index obj.store_element %x, %a[%j] : i64", 1),
        ("obj.copy_elements %a[%i], %b[%i], %i : i64", 2),
        ("obj.store_element %x, %a[%c1] : i64", 0),
        ("memref.store %x, %m[%i] : memref<?xi64>", 0),
    ],
    ids=["an access", "two of one array", "a copy", "a constant index", "a memref"],
)
def test_each_array_at_a_run_time_offset_gets_one_anchor(tmp_path, body, anchors):
    code = compiled(tmp_path, body)
    assert code.count('asm sideeffect "", "m"') == anchors
    assert "@xdsl_escape_anchor" not in code


def test_the_anchors_of_a_last_copy_outlive_it(tmp_path):
    code = compiled(tmp_path, "obj.copy_elements %a[%i], %b[%i], %i : i64", emit="asm")
    assert "callq\tmemmove" in code.partition("\nf:")[2].partition("func_end")[0]


def test_an_anchor_does_not_stop_vectorisation(tmp_path):
    code = compiled(
        tmp_path, "scf.for %j = %c0 to %i step %c1 { " + STORE.replace("%i", "%j") + "}"
    )
    assert "store <2 x i64>" in code


@pytest.mark.parametrize(
    ("target", "store"),
    [
        ("x86_64-linux-gnu", r"movq\t%r\w+, -?\d*\(%r[sb]p\)"),
        ("aarch64-linux-gnu", r"str\tx\d+, \[sp, #\d+\]\n"),
        ("riscv64-linux-gnu", r"sd\ta0, -?\d+\((sp|s0)\)"),
    ],
)
def test_an_anchor_stores_the_array_in_the_frame(tmp_path, target, store):
    function = (
        compiled(tmp_path, STORE, target, "asm").partition("\nf:")[2].partition("func_end")[0]
    )
    assert re.search(store, function)


@pytest.mark.parametrize("attributes", ["optimize_none, no_inline", 'target_cpu = "haswell"'])
def test_an_anchor_is_in_its_own_frame_however_that_is_compiled(tmp_path, attributes):
    (source := tmp_path / "in.mlir").write_text(f"""
      llvm.func @f(%a: !llvm.ptr, %i: i64) attributes {{{attributes}}} {{
        %cell = llvm.getelementptr %a[%i] {{obj_anchor}} : (!llvm.ptr, i64) -> !llvm.ptr, i64
        llvm.store %i, %cell : i64, !llvm.ptr
        llvm.return
      }}""")
    options = ["--target", "x86_64-linux-gnu", "--emit", "llvm", "-o", str(tmp_path / "out")]
    assert main(["build", str(source), *options]) == 0
    code = (tmp_path / "out").read_text()
    assert 'asm sideeffect "", "m"' in code
    assert "@xdsl_escape_anchor" not in code
