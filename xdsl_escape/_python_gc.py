"""Python's full collections, which walk all of the IR again and again while the heap grows.

The collector's settings are those of the whole process. So they change only in a process that is
there to compile: our command, and `xdsl-opt`. In any other, such as a user of the API, they stay.
"""

import gc
import sys
from collections.abc import Generator, Iterable
from contextlib import contextmanager

from xdsl_escape._steps import reporting_parts

_NEVER = 1 << 30
# With fewer, most objects of a flow graph are still in use, and are searched in vain.
_YOUNG_OBJECTS = 50_000
_GROWTH_BETWEEN_COLLECTIONS = 4
# The modules whose `main` is such a command.
_COMMANDS = ("xdsl_escape.__main__", "xdsl.tools.xdsl_opt")


@contextmanager
def full_collections_deferred() -> Generator[None]:
    """For work that keeps most of what it makes until it ends. Young garbage still goes."""
    if not _is_a_command():
        yield
        return
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young and max(young, _YOUNG_OBJECTS), middle, _NEVER)
    try:
        yield
    finally:
        gc.set_threshold(young, middle, old)


@full_collections_deferred()
def run_steps(steps: Iterable[str]) -> None:
    """A command collects between steps, when little is live, and once the heap has grown a lot."""
    may_collect = _is_a_command() and gc.isenabled()
    blocks = sys.getallocatedblocks()
    for _ in reporting_parts(steps):
        if may_collect and sys.getallocatedblocks() > _GROWTH_BETWEEN_COLLECTIONS * blocks:
            gc.collect()
            blocks = sys.getallocatedblocks()


def _is_a_command() -> bool:
    """An installed script imports the command's `main`, and `python -m` runs its module."""
    program = sys.modules.get("__main__")
    imported_from = getattr(getattr(program, "main", None), "__module__", None)
    run_as = getattr(getattr(program, "__spec__", None), "name", None)
    return imported_from in _COMMANDS or run_as in _COMMANDS
