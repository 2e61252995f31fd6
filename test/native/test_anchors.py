"""An array stays alive while it is read, whatever address LLVM computes to read it by."""

import subprocess

import pytest
from llvmlite import binding

from native.programs import needs_boehm, needs_cc, run
from xdsl_escape.cli import main
from xdsl_escape.native.compile.anchors import with_anchors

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


def anchored(body):
    lines = body.replace("; ", "\n  ")
    text = with_anchors(f"""define void @f(ptr %a, ptr %b, i64 %k, i1 %c, <2 x i64> %ks) {{
entry:
  %slot = alloca [9 x i64]
  %field = getelementptr i8, ptr %a, i64 16
  %p = getelementptr i64, ptr %field, i64 %k
  %q = getelementptr i64, ptr %b, i64 %k
  br label %"next block"

"next block":
  {lines}
  ret void
}}
""")
    binding.parse_assembly(text).verify()
    return text


GATHER = (
    "call <2 x i64> @llvm.masked.gather.v2i64.v2p0"
    "(<2 x ptr> align 8 %v, <2 x i1> splat (i1 true), <2 x i64> poison)"
)


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        ("%x = load i64, ptr %p; store i64 0, ptr %p", ["%a"]),
        ("%r = getelementptr i8, ptr %p, i64 8; store i64 0, ptr %r", ["%a"]),
        ("call void @llvm.memmove.p0.p0.i64(ptr %p, ptr %q, i64 %k, i1 false)", ["%a", "%b"]),
        (f"%v = getelementptr i64, ptr %field, <2 x i64> %ks; %x = {GATHER}", ["%a"]),
        ("store i64 0, ptr %field", []),
        ("%r = getelementptr i64, ptr %slot, i64 %k; store i64 0, ptr %r", []),
    ],
)
def test_an_access_at_a_run_time_offset_keeps_its_object(body, kept):
    assert [part.partition(")")[0] for part in anchored(body).split('"r"(ptr ')[1:]] == kept


@pytest.mark.parametrize(
    ("choice", "twin"),
    [
        ("phi ptr [ %p, %entry ]", "phi ptr [ %a, %entry ]"),
        ("select i1 %c, ptr %p, ptr %q", "select i1 %c, ptr %a, ptr %b"),
        ("freeze ptr %q", "freeze ptr %b"),
    ],
)
def test_a_choice_of_addresses_keeps_the_chosen_object(choice, twin):
    text = anchored(f"%r = {choice}; store i64 0, ptr %r")
    assert f'%"origin of r" = {twin}\n' in text
    assert '"r"(ptr %"origin of r")' in text
