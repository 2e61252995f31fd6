"""Long loops over stack, reused and zone objects take no more memory than short ones.

They run without a collector, which would hide a leak.
"""

import pytest

from native.programs import each_level, parse
from xdsl_escape import native
from xdsl_escape.api.pipeline import apply_passes, new_context, parse_passes

ITERATIONS = 10_000_000

HARNESS = """
obj.class @Pair {
  obj.field @value : index
  obj.field @next : !obj.ref
}
func.func private @getrusage(i32, !llvm.ptr) -> i32

func.func private @peak_kibibytes() -> i64 attributes {no_inline} {
  %self = arith.constant 0 : i32
  %words = arith.constant 18 : i64
  %usage = llvm.alloca %words x i64 : (i64) -> !llvm.ptr
  %status = func.call @getrusage(%self, %usage) : (i32, !llvm.ptr) -> i32
  %cell = llvm.getelementptr %usage[4] : (!llvm.ptr) -> !llvm.ptr, i64
  %peak = llvm.load %cell : !llvm.ptr -> i64
  func.return %peak : i64
}

// Gives 1 for a fresh pair and a fresh array, and leaves both dirty.
func.func private @use(%pair: !obj.ref, %array: !obj.ref) -> index attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %value = obj.load %pair[@Pair::@value] : index
  %element = obj.load_element %array[%c0] : index
  obj.store %c1, %pair[@Pair::@value] : index
  obj.store %array, %pair[@Pair::@next] : !obj.ref
  obj.store_element %c1, %array[%c0] : index
  %zero = arith.addi %value, %element : index
  %one = arith.addi %zero, %c1 : index
  func.return %one : index
}

func.func private @loop(%n: index) -> index attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %longest = arith.constant 16 : index
  %first_pair = obj.alloc @Pair
  %first_array = obj.alloc_array %longest : index
  %sum, %last_pair, %last_array = scf.for %i = %c0 to %n step %c1
      iter_args(%total = %c0, %old_pair = %first_pair, %old_array = %first_array)
      -> (index, !obj.ref, !obj.ref) {
    %phase = arith.remui %i, %longest : index
    %length = arith.addi %phase, %c1 : index
    BODY
  }
  func.return %sum : index
}

func.func @main(%short: index, %long: index) -> (index, i64, i64) {
  %warm = func.call @loop(%short) : (index) -> index
  %before = func.call @peak_kibibytes() : () -> i64
  %sum = func.call @loop(%long) : (index) -> index
  %after = func.call @peak_kibibytes() : () -> i64
  func.return %sum, %before, %after : index, i64, i64
}"""

USE = """%one = func.call @use(%pair, %array) : (!obj.ref, !obj.ref) -> index
    %more = arith.addi %total, %one : index"""
KEEP_THE_OLD = "scf.yield %more, %old_pair, %old_array : index, !obj.ref, !obj.ref"

BODIES = {
    "stack": f"""%original = obj.alloc stack @Pair
        %pair = obj.copy stack %original
        %array = obj.alloc_array stack(144) %length : index
        {USE}
        {KEEP_THE_OLD}""",
    "reused": f"""%pair = obj.reuse %old_pair as @Pair
        %array = obj.reuse_array %old_array, %length : index
        {USE}
        scf.yield %more, %pair, %array : index, !obj.ref, !obj.ref""",
    "zone": f"""%zone = obj.zone_open
        %pair = obj.alloc zone(%zone) @Pair
        %array = obj.alloc_array zone(%zone) %length : index
        {USE}
        obj.zone_close %zone
        {KEEP_THE_OLD}""",
}


ON_THE_HEAP = f"""%pair = obj.alloc @Pair
    %array = obj.alloc_array %length : index
    {USE}
    {KEEP_THE_OLD}"""


def growth_in_kibibytes(body, iterations, pipeline="obj-verify", gc="none", **options):
    module = parse(HARNESS.replace("BODY", body))
    apply_passes(new_context(), module, parse_passes(pipeline))
    outcome = native.run(module, "main", [1000, iterations], gc=gc, **options)
    total, before, after = outcome.results
    assert total == iterations
    return after - before


@each_level
@pytest.mark.parametrize("home", BODIES)
def test_a_long_loop_takes_no_more_memory(home, optimize):
    assert growth_in_kibibytes(BODIES[home], ITERATIONS, optimize=optimize) < 2048


@each_level
@pytest.mark.parametrize(
    "pipeline", ["obj-stack-promote", "obj-reuse,obj-zone-promote", "obj-zone-promote"]
)
def test_the_passes_make_a_loop_flat(pipeline, optimize):
    assert growth_in_kibibytes(ON_THE_HEAP, ITERATIONS, pipeline, optimize=optimize) < 2048


def test_growth_would_be_seen():
    assert growth_in_kibibytes(ON_THE_HEAP, ITERATIONS // 10) > 50_000


def test_the_default_collector_keeps_the_heap_flat():
    assert growth_in_kibibytes(ON_THE_HEAP, ITERATIONS, gc="builtin") < 8192
