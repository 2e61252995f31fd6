"""Slots, heapification, reuse and zones behave and count as they do in the interpreter."""

import pytest

from native.programs import each_collector, failure, interpret, parse, read, run
from xdsl_escape import interpreter, native
from xdsl_escape.dialects import obj

PLACEMENTS = read("placements.mlir")

CALLS = [
    ("capacities", (8,)),
    *(("heapify", (depth, depth)) for depth in (0, 1, 511, 600)),
    ("reuse", (9, 2, 0)),
    ("reuse", (9, 0, 0)),
    ("fill_zone", (1, 300)),
    # These are at the edges of a tag's size, of a block's share and of a block.
    *(("fill_zone", (length, 20)) for length in (1976, 1984, 8152, 8160, 2**15, 2**23)),
    ("fill_zone", (100, 5000)),
    ("overlapping_zones", (70,)),
]


@each_collector
@pytest.mark.parametrize(("entry", "arguments"), CALLS)
def test_engines_agree(entry, arguments, gc):
    assert run(PLACEMENTS, entry, arguments, gc=gc, count=True) == interpret(
        PLACEMENTS, entry, arguments
    )


@pytest.mark.parametrize(("entry", "arguments"), CALLS)
def test_forced_collections_change_nothing(entry, arguments):
    outcome = run(PLACEMENTS, entry, arguments, count=True, collect_every=2)
    assert outcome == interpret(PLACEMENTS, entry, arguments)


@pytest.mark.parametrize("depth", [0, 3, 511, 600])
def test_a_moved_lock_is_no_deeper_than_it_was(depth):
    assert "does not hold" in failure(PLACEMENTS, "heapify", (depth, depth + 1))


def test_a_reused_object_is_unlocked():
    assert "does not hold" in failure(PLACEMENTS, "reuse", (9, 2, 1))


def test_a_reused_array_cannot_have_a_negative_length():
    assert "negative length -1" in failure(PLACEMENTS, "reuse", (9, -1, 0))


@pytest.mark.parametrize(
    ("entry", "arguments"),
    [("capacities", (8,)), ("heapify", (2, 2))],
)
def test_what_reaches_the_heap_is_tallied(entry, arguments):
    def tallies(engine):
        module = parse(PLACEMENTS)
        ops = [op for op in module.walk() if obj.ref in op.result_types]
        outcome = engine.run(module, entry, arguments, capture=True, tallied=ops)
        return list(outcome.tallies.values())

    expected = tallies(interpreter)
    assert any(tally.allocations for tally in expected)
    assert tallies(native) == expected
