"""The collector sees all that frames, zones and reused objects hold, and nothing that they held."""

import pytest

from native.programs import each_collector, each_level, needs_boehm, read, run

HOLDERS = read("holders.mlir")
MEBIBYTE = 2**20


def bytes_added(text, entry, arguments):
    """A run inherits this process's collector, which other tests may have used."""
    baseline = """func.func @baseline() -> index {
      %bytes = func.call @in_use() : () -> index
      func.return %bytes : index
    }"""
    (before,) = run(HOLDERS + baseline, "baseline", gc="boehm").results
    (after,) = run(text, entry, arguments, gc="boehm").results
    return after - before


@needs_boehm
@each_level
@pytest.mark.parametrize("holder", ["frame", "heapified", "reused", "zone"])
def test_a_held_object_survives_forced_collections(holder, optimize):
    outcome = run(HOLDERS, holder, [500], gc="boehm", collect_every=7, optimize=optimize)
    assert outcome.results == (500,)


@needs_boehm
def test_collections_are_forced():
    text = f"""{HOLDERS}
    func.func private @GC_get_gc_no() -> index
    func.func @collections() -> index {{
      %before = func.call @GC_get_gc_no() : () -> index
      func.call @churn() : () -> ()
      %after = func.call @GC_get_gc_no() : () -> index
      %count = arith.subi %after, %before : index
      func.return %count : index
    }}"""
    assert run(text, "collections", gc="boehm").results[0] < 10
    assert run(text, "collections", gc="boehm", collect_every=10).results[0] >= 100


@needs_boehm
@pytest.mark.parametrize(
    ("entry", "n"), [("after_shortening", 50), ("after_closing", 14), ("after_many_zones", 50_000)]
)
def test_what_has_ended_keeps_no_memory(entry, n):
    # The collector is conservative, so stale words on the stack may keep a few arrays.
    assert bytes_added(HOLDERS, entry, [n]) < 10 * MEBIBYTE


ZONES_IN_THREADS = f"""{read("threads.mlir")} {HOLDERS}
func.func private @use_zones(%counter: !obj.ref) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rounds = obj.load %counter[@Counter::@rounds] : index
  scf.for %length = %c0 to %rounds step %c1 {{
    %boxes = func.call @zone(%length) : (index) -> index
    %status = func.call @sched_yield() : () -> i32
    obj.lock %counter
    %total = obj.load %counter[@Counter::@total] : index
    %more = arith.addi %total, %boxes : index
    obj.store %more, %counter[@Counter::@total] : index
    obj.unlock %counter
  }}
  func.return
}}
func.func @threads(%waves: index, %threads: index, %rounds: index) -> index {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %counter = obj.materialize @Counter(%rounds, %c0 : index, index)
  %work = llvm.mlir.addressof @use_zones : !llvm.ptr
  scf.for %wave = %c0 to %waves step %c1 {{
    func.call @in_threads(%threads, %work, %counter) : (index, !llvm.ptr, !obj.ref) -> ()
  }}
  %total = obj.load %counter[@Counter::@total] : index
  func.return %total : index
}}
func.func @after_threads(%waves: index, %threads: index, %rounds: index) -> index {{
  %total = func.call @threads(%waves, %threads, %rounds) : (index, index, index) -> index
  %bytes = func.call @in_use() : () -> index
  func.return %bytes : index
}}"""


@each_collector
def test_each_thread_has_zones_of_its_own(gc):
    outcome = run(ZONES_IN_THREADS, "threads", [2, 4, 300], gc=gc, count=True, collect_every=20_000)
    boxes = 2 * 4 * sum(range(300))
    assert outcome.results == (boxes,)
    assert outcome.counters.zone_allocations == 2 * boxes


@needs_boehm
def test_a_thread_that_ends_frees_its_spare_chunks():
    assert bytes_added(ZONES_IN_THREADS, "after_threads", [1000, 1, 7]) < 1000 * (128 + 256) // 2
