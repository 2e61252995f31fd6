"""Slots, heapification, reuse and zones behave and count as they do in the interpreter."""

import pytest

from native.programs import each_collector, failure, interpret, parse, read, run
from xdsl_escape import interpreter, native
from xdsl_escape.dialects import obj

HOMES = read("homes.mlir")

FILLING = 2**22 - 24 - 16
"""The length of the array of bytes that fills a zone after one pair."""

CALLS = [
    ("capacities", (8,)),
    *(("heapify", (depth, depth)) for depth in (0, 1, 511, 600)),
    ("reuse", (9, 2, 0)),
    ("reuse", (9, 0, 0)),
    ("fill_zone", (1, 300)),
    ("fill_zone", (FILLING, 2)),
    ("fill_zone", (FILLING + 1, 2)),
    ("fill_zone", (FILLING - 48, 4)),
    ("fill_zone", (FILLING // 2 - 100, 20)),
    ("overlapping_zones", (70,)),
]


@each_collector
@pytest.mark.parametrize(("entry", "arguments"), CALLS)
def test_engines_agree(entry, arguments, gc):
    assert run(HOMES, entry, arguments, gc=gc, count=True) == interpret(HOMES, entry, arguments)


def test_a_zone_that_turns_an_object_away_takes_no_more():
    counters = run(HOMES, "fill_zone", (FILLING + 1, 5), count=True).counters
    assert counters.zone_allocations == 2  # The first pair of each round.


@pytest.mark.parametrize("depth", [0, 3, 511, 600])
def test_a_moved_lock_is_no_deeper_than_it_was(depth):
    assert "does not hold" in failure(HOMES, "heapify", (depth, depth + 1))


def test_a_reused_object_is_unlocked():
    assert "does not hold" in failure(HOMES, "reuse", (9, 2, 1))


def test_a_reused_array_cannot_have_a_negative_length():
    assert "negative length -1" in failure(HOMES, "reuse", (9, -1, 0))


@pytest.mark.parametrize(
    ("entry", "arguments"),
    [("capacities", (8,)), ("heapify", (2, 2)), ("fill_zone", (FILLING - 48, 4))],
)
def test_what_reaches_the_heap_is_tallied(entry, arguments):
    def tallies(engine):
        module = parse(HOMES)
        ops = [op for op in module.walk() if obj.ref in op.result_types]
        outcome = engine.run(module, entry, arguments, capture=True, tallied=ops)
        return list(outcome.tallies.values())

    expected = tallies(interpreter)
    assert any(tally.allocations for tally in expected)
    assert tallies(native) == expected
