"""Python's full collections, which walk all of the IR again and again while the heap grows."""

import gc
from collections.abc import Generator
from contextlib import contextmanager

_NEVER = 1 << 30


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
