import sys
import weakref

from xdsl_escape._python_gc import run_steps


class Cycle:
    def __init__(self, blocks):
        self.itself = self
        self.ballast = [[] for _ in range(50_000)], [object() for _ in range(blocks)]


def test_old_garbage_waits_until_the_heap_has_grown_severalfold():
    is_freed = []

    def steps():
        for blocks in 0, 4 * sys.getallocatedblocks():
            garbage = weakref.ref(Cycle(blocks))
            yield
            is_freed.append(garbage() is None)

    run_steps(steps())
    assert is_freed == [False, True]
