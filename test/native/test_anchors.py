"""An array stays alive while it is read, whatever address LLVM computes to read it by."""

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
      func.func @f(%a: !obj.ref, %b: !obj.ref, %i: index, %x: i64) {{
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
        ("obj.copy_elements %a[%i], %b[%i], %i : i64", 2),
        ("obj.store_element %x, %a[%c1] : i64", 0),
    ],
    ids=["an access", "a copy", "a constant index"],
)
def test_each_array_at_a_run_time_offset_gets_one_anchor(tmp_path, body, anchors):
    code = compiled(tmp_path, body)
    assert code.count('asm sideeffect "", "r"') == anchors


def test_the_anchors_of_a_last_copy_outlive_it(tmp_path):
    code = compiled(tmp_path, "obj.copy_elements %a[%i], %b[%i], %i : i64", emit="asm")
    assert "callq\tmemmove" in code.partition("\nf:")[2].partition("func_end")[0]


def test_an_anchor_does_not_stop_vectorisation(tmp_path):
    code = compiled(
        tmp_path, "scf.for %j = %c0 to %i step %c1 { " + STORE.replace("%i", "%j") + "}"
    )
    assert "store <2 x i64>" in code


def test_an_array_is_kept_no_longer_than_its_last_access():
    text = """
    func.func @main(%depth: index, %size: index) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %deeper = arith.cmpi ne, %depth, %c0 : index
      scf.if %deeper {
        %one = arith.constant 1 : i8
        %array = obj.alloc_array %size : i8
        obj.store_element %one, %array[%depth] : i8
        %byte = obj.load_element %array[%c1] : i8
        %less = arith.subi %depth, %c1 : index
        func.call @main(%less, %size) : (index, index) -> ()
        printf.print_format "{}", %byte : i8
      }
      func.return
    }"""
    counters = run(text, "main", [50, 100_000], collect_every=1, count=True).counters
    assert counters.collections >= 50
    assert counters.peak_live_bytes < 500_000
