"""Tunes Python's collector, which spends a sixth of a pass's time on IR that is still in use.

Its settings are those of the whole process. So they change only in a process that is there to
compile: our command, and `xdsl-opt`. In any other, such as a user of the API, they stay.
"""

import atexit
import gc
import sys

# The garbage that may wait for a collection is then about 100 MiB.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 1_000_000


def collect_rarely() -> None:
    if gc.get_threshold()[0] != _ALLOCATIONS_BETWEEN_COLLECTIONS:
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS, 2, 2)
        atexit.register(gc.freeze)  # Or Python walks every object once more as it exits.


def collect_rarely_in_xdsl_opt() -> None:
    """Tunes the collector if the process is `xdsl-opt`, as a script or under `python -m`."""
    program = sys.modules.get("__main__")
    imported_from = getattr(getattr(program, "main", None), "__module__", None)
    run_as = getattr(getattr(program, "__spec__", None), "name", None)
    if "xdsl.tools.xdsl_opt" in (imported_from, run_as):
        collect_rarely()
