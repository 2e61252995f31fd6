"""The collector sees all that frames, zones and reused objects hold, and nothing that they held."""

import pytest

from native.programs import each_collector, each_level, each_real_collector, failure, read, run

MEBIBYTE = 2**20
BALLAST = 2**29

# The built-in collector reports only the most that it has found alive. So the last collection is
# made to find a ballast too, which is larger than all else and is never touched.
HOLDERS = f"""{read("holders.mlir")}
obj.global @ballast : !obj.ref
func.func private @in_use() -> index attributes {{no_inline}} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %length = arith.constant {BALLAST} : index
  scf.for %i = %c0 to %c3 step %c1 {{
    %array = obj.alloc_array %length : i8
    func.call @replace_ballast(%array) : (!obj.ref) -> ()
  }}
  func.return %c0 : index
}}
func.func private @replace_ballast(%array: !obj.ref) attributes {{no_inline}} {{
  %old = obj.load_global @ballast : !obj.ref
  obj.store_global %array, @ballast : !obj.ref
  %same = obj.same %old, %array
  scf.if %same {{ printf.print_format "two arrays at one address" }}
  func.return
}}"""

UNDER_LIBGC = f"""{read("holders.mlir")}
func.func private @GC_gcollect()
func.func private @GC_get_heap_size() -> index
func.func private @GC_get_free_bytes() -> index
func.func @in_use() -> index {{
  func.call @GC_gcollect() : () -> ()
  %heap = func.call @GC_get_heap_size() : () -> index
  %free = func.call @GC_get_free_bytes() : () -> index
  %bytes = arith.subi %heap, %free : index
  func.return %bytes : index
}}"""


def live_bytes_at_the_end(entry, n, gc):
    if gc == "builtin":
        peak = run(HOLDERS, entry, [n]).counters.peak_live_bytes
        assert peak > BALLAST
        return peak % BALLAST
    # A run inherits this process's libgc, which other tests may have used.
    (before,) = run(UNDER_LIBGC, "in_use", gc=gc).results
    return run(UNDER_LIBGC, entry, [n], gc=gc).results[0] - before


@each_real_collector
@each_level
@pytest.mark.parametrize("holder", ["frame", "heapified", "reused", "zone"])
def test_a_held_object_survives_forced_collections(holder, optimize, gc):
    outcome = run(HOLDERS, holder, [500], gc=gc, collect_every=7, optimize=optimize)
    assert outcome.results == (500,)


@each_real_collector
@pytest.mark.parametrize(
    ("entry", "n"),
    [
        ("after_shortening", 50),
        ("after_closing", 14),
        ("after_many_zones", 50_000),
        ("after_lifetime_end", 50),
        ("after_any_lifetime_end", 20),
        ("after_heapify", 50),
        ("in_an_open_zone", 50),
        ("with_numbers", 50),
        ("under_unused_slots", 50),
    ],
)
def test_what_has_ended_keeps_no_memory(entry, n, gc):
    # Stacks are scanned conservatively, so stale words may keep a few arrays.
    assert live_bytes_at_the_end(entry, n, gc) < 10 * MEBIBYTE


@each_real_collector
def test_what_is_held_would_be_seen(gc):
    assert live_bytes_at_the_end("while_held", 50, gc) > 45 * MEBIBYTE


CHAINS = read("chains.mlir")


@each_level
@pytest.mark.parametrize(("n", "period"), [(100_000, 0), (300, 1), (2000, 20)])
def test_chains_survive(n, period, optimize):
    outcome = run(CHAINS, "chain", [n], collect_every=period, optimize=optimize)
    assert outcome.results == (n * (n - 1),)
    assert outcome.counters.collections > (n // period if period else 1)


def test_the_counters_tell_of_collections():
    counters = run(read("roots.mlir"), arguments=[1_000_000], count=True).counters
    assert counters.collections >= 2
    assert counters.pause_nanoseconds > 0
    assert 0 < counters.peak_live_bytes < 1000
    assert counters.heap_bytes / 2 < counters.collected_bytes <= counters.heap_bytes * 1.01


def test_holes_that_nothing_fits_bring_no_flood_of_collections():
    counters = run(read("sieve.mlir"), arguments=[200_000, 100_000], count=True).counters
    assert 2 < counters.collections < 20


def test_the_heap_limit_bounds_what_is_alive_and_not_what_is_allocated():
    assert run(CHAINS, "chain", [20_000], heap_limit=8 * MEBIBYTE).results == (20_000 * 19_999,)
    message = failure(CHAINS, "chain", [40_000], heap_limit=8 * MEBIBYTE)
    assert message == "error: out of memory: the heap is limited to 8388608 bytes"


@each_real_collector
@each_level
def test_every_kind_of_cell_is_traced(optimize, gc):
    outcome = run(read("traced.mlir"), arguments=[700], gc=gc, collect_every=5, optimize=optimize)
    assert outcome.output == b"7 700 7 7 7 2 7 7 "


def test_a_field_may_refer_to_what_has_died():
    assert run(read("traced.mlir"), "stale", [300], collect_every=3).results == (300,)


@each_real_collector
def test_references_pass_to_and_from_a_thread(gc):
    assert run(read("traced.mlir"), "relay", [20], gc=gc, collect_every=2).results == (20 * 7,)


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
}}"""


@each_collector
def test_each_thread_has_zones_of_its_own(gc):
    outcome = run(ZONES_IN_THREADS, "threads", [2, 4, 300], gc=gc, count=True, collect_every=20_000)
    boxes = 2 * 4 * sum(range(300))
    assert outcome.results == (boxes,)
    assert outcome.counters.zone_allocations == 2 * boxes


def test_threads_are_stopped_in_the_middle_of_their_zones():
    outcome = run(ZONES_IN_THREADS, "threads", [1, 4, 60], collect_every=200)
    assert outcome.results == (4 * sum(range(60)),)
    assert outcome.counters.collections > 100


def test_threads_that_end_leave_no_memory_behind():
    outcome = run(ZONES_IN_THREADS, "threads", [300, 2, 2], heap_limit=MEBIBYTE)
    assert outcome.results == (600,)


@pytest.mark.parametrize("entry", ["in_a_global", "in_a_private_object"])
def test_a_short_queue_runs_in_a_small_heap(entry):
    outcome = run(read("queues.mlir"), entry, [20_000_000], heap_limit=64 * MEBIBYTE)
    assert outcome.results == (True,)
