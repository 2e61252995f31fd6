"""A zone gives its memory back when it closes, and leaves it to the collector otherwise."""

import pytest
from xdsl.context import Context

from native.programs import each_collector, each_level, interpret, needs_cc, parse, read, run
from native.test_allocator import compiled
from xdsl_escape.passes.convert_obj_to_llvm import ConvertObjToLLVMPass

ZONES = read("zones.mlir")
MEBIBYTE = 2**20

each_call = pytest.mark.parametrize(
    ("entry", "arguments"),
    [
        ("release", (12, 3)),
        ("release", (4, 2500)),
        ("interleave", (5, 200)),
        ("recurse", (30, 12)),
        ("in_frame", (60, 0)),
    ],
)


@each_collector
@each_call
def test_results_and_counts_are_the_interpreters(entry, arguments, gc):
    assert run(ZONES, entry, arguments, gc=gc, count=True) == interpret(ZONES, entry, arguments)


@each_level
@each_call
def test_forced_collections_change_no_result(entry, arguments, optimize):
    outcome = run(ZONES, entry, arguments, collect_every=4, optimize=optimize)
    assert outcome.results == interpret(ZONES, entry, arguments).results
    assert outcome.counters.collections > 0


@needs_cc
@each_collector
def test_zones_work_beside_the_users_allocator(gc, tmp_path):
    options = {"gc": gc, "libraries": [compiled(tmp_path, "-shared")], "collect_every": 50}
    assert run(ZONES, "release", (3, 1500), **options).results == (4500,)


@pytest.mark.parametrize("gc", ["builtin", "none"])
@pytest.mark.parametrize(("rounds", "n"), [(100_000, 3), (100, 5000)])
def test_closing_gives_memory_back_without_a_collection(rounds, n, gc):
    outcome = run(ZONES, "interleave", (rounds, n), gc=gc, heap_limit=MEBIBYTE)
    assert (outcome.results, outcome.counters.collections) == ((6 * rounds * n,), 0)


def test_a_release_wastes_no_memory():
    # What is kept takes 640,000 bytes.
    outcome = run(ZONES, "release", (60_000, 1), gc="none", heap_limit=MEBIBYTE)
    assert outcome.results == (60_000 + sum(range(0, 60_000, 3)),)


@pytest.mark.parametrize(
    ("depth", "n", "mebibytes"), [(100_000, 1, 16), (100_000, 12, 16), (2000, 5000, 2)]
)
def test_a_zone_at_each_level_of_a_recursion_takes_little(depth, n, mebibytes):
    outcome = run(ZONES, "recurse", (depth, n), heap_limit=mebibytes * MEBIBYTE)
    assert outcome.results == (depth,)


def test_a_collection_may_interrupt_a_thread_anywhere_in_a_zone():
    outcome = run(ZONES, "threads", (3, 100_000), collect_every=25)
    assert outcome.results == (3 * 100_000 * 150,)
    assert outcome.counters.collections >= 3000 // 25


LOOP = """obj.class @Link { obj.field @next : !obj.ref }
obj.global @kept : !obj.ref
func.func private @call_back()
func.func private @fill(%zone: !obj.zone) {
  %link = obj.alloc zone(%zone) @Link
  func.return
}
func.func @main(%outside: !obj.ref, %again: i1) {
  %null = obj.null
  cf.br ^loop(%null : !obj.ref)
^loop(%earlier: !obj.ref):
  %zone = obj.zone_open
  %first = obj.alloc zone(%zone) @Link
  %second = obj.materialize zone(%zone) @Link(%first : !obj.ref)
  MORE
  cf.cond_br %again, ^loop(%second : !obj.ref), ^end
^end:
  func.return
}"""
CLOSE = "obj.zone_close %zone"


def lowered(text):
    ConvertObjToLLVMPass().apply(Context(), module := parse(text))
    return str(module)


@pytest.mark.parametrize(
    "more",
    [
        f"obj.store %outside, %first[@Link::@next] : !obj.ref {CLOSE}",
        f"obj.store %second, %first[@Link::@next] : !obj.ref {CLOSE}",
        "obj.store_global %second, @kept : !obj.ref",
        "%old = obj.load %earlier[@Link::@next] : !obj.ref",
        f"obj.zone_release %zone {CLOSE}",
        f"func.call @fill(%zone) : (!obj.zone) -> () {CLOSE}",
        f"scf.if %again {{ func.call @main(%null, %again) : (!obj.ref, i1) -> () }} {CLOSE}",
        f"func.call @call_back() : () -> () {CLOSE}",
    ],
    ids=["leads out", "queue", "escapes", "outlives", "released", "passed on", "recursion", "C"],
)
def test_what_keeps_a_zone_out_of_the_frame(more):
    assert "frame_zone_open" in lowered(LOOP.replace("MORE", CLOSE))
    assert "frame_zone_open" not in lowered(LOOP.replace("MORE", more))


def test_the_room_in_a_frame_stays_out_of_a_recursion():
    recursion = """func.func @deep(%outside: !obj.ref, %c: i1) {
      func.call @main(%outside, %c) : (!obj.ref, i1) -> ()
      scf.if %c { func.call @deep(%outside, %c) : (!obj.ref, i1) -> () }
      func.return
    }"""
    assert "no_inline" in lowered(LOOP.replace("MORE", CLOSE) + recursion)
    assert "no_inline" not in lowered(LOOP.replace("MORE", CLOSE))
