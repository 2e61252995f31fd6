"""Python's full collections, which walk all of the IR again and again while the heap grows."""

import gc
import sys
from collections.abc import Generator, Iterable
from contextlib import contextmanager

_NEVER = 1 << 30
_GROWTH_BETWEEN_COLLECTIONS = 4


@contextmanager
def full_collections_deferred() -> Generator[None]:
    """For work that keeps most of what it makes until it ends. Young garbage still goes."""
    young, middle, old = gc.get_threshold()
    if old == _NEVER:  # Whoever set that, perhaps on another thread, will restore it.
        yield
        return
    gc.set_threshold(young, middle, _NEVER)
    try:
        yield
    finally:
        gc.set_threshold(young, middle, old)


@full_collections_deferred()
def run_steps(steps: Iterable[object]) -> None:
    """Collects only between steps, when little is live, and once the heap has grown a lot."""
    blocks = sys.getallocatedblocks()
    for _ in steps:
        if gc.isenabled() and sys.getallocatedblocks() > _GROWTH_BETWEEN_COLLECTIONS * blocks:
            gc.collect()
            blocks = sys.getallocatedblocks()
