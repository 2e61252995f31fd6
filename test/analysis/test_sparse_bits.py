"""The sets of liveness, against Python's own."""

import random
import tracemalloc

import large_programs
import pytest
from random_programs.oracle import parse

from xdsl_escape.analysis.cfg.liveness import Liveness
from xdsl_escape.analysis.cfg.sound_graphs import SoundGraphs
from xdsl_escape.support.sparse_bits import SparseBits

NUMBERS = [0, 1, 63, 1023, 1024, 1025, 2047, 2048, 10**6, 10**6 + 1]


@pytest.mark.parametrize("seed", range(5))
def test_they_behave_as_sets(seed):
    chance = random.Random(seed)
    for _ in range(200):
        left, right = (set(chance.sample(NUMBERS, chance.randrange(6))) for _ in range(2))
        ours, theirs = SparseBits.of(left), SparseBits.of(right)
        results = [(ours | theirs, left | right), (ours - theirs, left - right)]
        results += [(ours | ours, left), (ours - ours, set()), (ours, left), (theirs, right)]
        for found, expected in results:
            assert found == SparseBits.of(expected)
            assert list(found.descending()) == sorted(expected, reverse=True)
            assert {number for number in NUMBERS if number in found} == expected
        assert (ours == theirs) == (left == right)


def test_liveness_takes_room_in_proportion_to_the_function():
    def bytes_per_segment(ops):
        main = parse(large_programs.program("nested_loops", ops)).body.block.last_op
        graph = SoundGraphs().graph_of(main.body)
        tracemalloc.start()
        Liveness(graph)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak / len(graph.segments)

    assert bytes_per_segment(9_000) < 1.25 * bytes_per_segment(3_000)
