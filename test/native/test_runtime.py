"""Memory, monitors and calls to C."""

import subprocess

import pytest

from native.programs import (
    INPUTS,
    each_collector,
    each_real_collector,
    failure,
    needs_cc,
    read,
    run,
)


def in_a_loop(body, declarations=""):
    return f"""{declarations}
    func.func @main(%n: index) -> index {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %size = arith.constant 1024 : index
      %sum = scf.for %i = %c0 to %n step %c1 iter_args(%total = %c0) -> (index) {{
        %cell = arith.remui %i, %size : index
        {body}
        %next = arith.addi %total, %one : index
        scf.yield %next : index
      }}
      func.return %sum : index
    }}"""


TOUCH = """
func.func private @touch_array(%array: !obj.ref, %i: index) -> index attributes {no_inline} {
  %c1 = arith.constant 1 : index
  %zero = obj.load_element %array[%i] : index
  obj.store_element %c1, %array[%i] : index
  %one = arith.addi %zero, %c1 : index
  func.return %one : index
}
func.func private @touch(%buffer: memref<1024xindex>, %i: index) -> index attributes {no_inline} {
  %c1 = arith.constant 1 : index
  memref.store %c1, %buffer[%i] : memref<1024xindex>
  %c0 = arith.constant 0 : index
  memref.store %c1, %buffer[%c0] : memref<1024xindex>
  %one = memref.load %buffer[%i] : memref<1024xindex>
  func.return %one : index
}"""
TOUCH_ARRAY = "%one = func.call @touch_array(%array, %cell) : (!obj.ref, index) -> index"
TOUCH_BUFFER = "%one = func.call @touch(%buffer, %cell) : (memref<1024xindex>, index) -> index"

ROUNDS = 600_000
"""Enough rounds of 8 KiB to fill the stack, or the heap, unless memory is used again."""

REUSING = {
    "stack array": f"%array = obj.alloc_array stack %size : index {TOUCH_ARRAY}",
    "zone": f"""%zone = obj.zone_open
        %array = obj.alloc_array zone(%zone) %size : index {TOUCH_ARRAY}
        obj.zone_close %zone""",
    "alloca": f"%buffer = memref.alloca() : memref<1024xindex> {TOUCH_BUFFER}",
    "alloca scope": f"""%one = "memref.alloca_scope"() ({{
        %any = memref.alloca(%size) : memref<?xindex>
        %buffer = "memref.cast"(%any) : (memref<?xindex>) -> memref<1024xindex>
        {TOUCH_BUFFER.replace("%one", "%result")}
        memref.alloca_scope.return %result : index
        }}) : () -> index""",
    "an allocation that LLVM removes": """%array = obj.alloc_array %size : index
        obj.store_element %c1, %array[%c0] : index
        %one = obj.load_element %array[%c0] : index""",
}


@pytest.mark.parametrize("kind", REUSING)
def test_a_loop_runs_in_bounded_memory(kind):
    assert run(
        in_a_loop(REUSING[kind], TOUCH), arguments=[ROUNDS], gc="none", heap_limit=2**20
    ).results == (ROUNDS,)


@each_real_collector
def test_it_collects_and_clears(gc):
    text = in_a_loop(f"%array = obj.alloc_array %size : index {TOUCH_ARRAY}", TOUCH)
    assert run(text, arguments=[ROUNDS], gc=gc).results == (ROUNDS,)


@each_collector
def test_the_collector_sees_every_reference(gc):
    assert run(read("roots.mlir"), arguments=[2_000_000], gc=gc).output == b"7777777"


def test_a_lock_excludes_other_threads():
    outcome = run(read("threads.mlir"), arguments=[50_000], count=True)
    assert outcome.results == (200_000,)
    assert outcome.counters.lock_acquisitions == 400_000


def test_only_the_owner_unlocks():
    assert "does not hold" in failure(read("threads.mlir"), "unlock_from_another_thread")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("a folder") / "library.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-O2", "-o", path, INPUTS / "library.c"], check=True)
    return str(path)


@needs_cc
def test_c_takes_a_memref_and_prints_in_order(library):
    text = """func.func private @sum(memref<?xi32>, i1) -> i32
    func.func @main(%n: index, %x: i32) -> i32 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %buffer = memref.alloc(%n) {alignment = 64} : memref<?xi32>
      scf.for %i = %c0 to %n step %c1 {
        memref.store %x, %buffer[%i] : memref<?xi32>
      }
      %odd = arith.trunci %x : i32 to i1
      printf.print_format "before "
      %total = func.call @sum(%buffer, %odd) : (memref<?xi32>, i1) -> i32
      printf.print_format "after"
      func.return %total : i32
    }"""
    assert run(text, arguments=[5, 3], libraries=[library]).output == b"before [15 0]after"
    assert run(text, arguments=[5, 2], libraries=[library]).output == b"before after"


@needs_cc
@each_real_collector
def test_the_collector_sees_what_a_library_keeps(library, gc):
    text = (
        read("roots.mlir")
        + """
    func.func private @keep(!obj.ref)
    func.func private @give_back() -> !obj.ref
    func.func @lend(%n: index) -> index {
      %box = func.call @box(%n) : (index) -> !obj.ref
      func.call @keep(%box) : (!obj.ref) -> ()
      func.call @churn(%n) : (index) -> ()
      %back = func.call @give_back() : () -> !obj.ref
      %value = obj.load %back[@Box::@value] : index
      func.return %value : index
    }"""
    )
    assert run(text, "lend", [2_000_000], gc=gc, libraries=[library]).results == (2_000_000,)


def test_llvm_ops_run_as_they_are():
    text = r"""llvm.mlir.global internal constant @format("%d %.1f\00") : !llvm.array<8 x i8>
    llvm.func @printf(!llvm.ptr, ...) -> i32
    llvm.func internal fastcc @root(%x: f32) -> f64 attributes {no_inline} {
      %narrow = llvm.intr.sqrt(%x) : (f32) -> f32
      %wide = llvm.fpext %narrow : f32 to f64
      %again = llvm.intr.sqrt(%wide) : (f64) -> f64
      llvm.return %again : f64
    }
    func.func @main(%n: i32, %x: f32) {
      %root = llvm.call fastcc @root(%x) : (f32) -> f64
      %format = llvm.mlir.addressof @format : !llvm.ptr
      %count = llvm.call @printf(%format, %n, %root) vararg(!llvm.func<i32 (!llvm.ptr, ...)>)
        : (!llvm.ptr, i32, f64) -> i32
      func.return
    }"""
    assert run(text, arguments=[-4, 81.0]).output == b"-4 3.0"


def test_python_without_memfd_create(monkeypatch):
    monkeypatch.delattr("os.memfd_create", raising=False)
    program = """func.func @main() {
      printf.print_format "hello"
      func.return
    }"""
    assert run(program).output == b"hello"
