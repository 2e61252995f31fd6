"""The command as a process of its own, which is free to set Python's collector."""

import gc
import sys

# Imports and IR make very many objects that live to the end, and little garbage.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


def main() -> int:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    from xdsl_escape import cli

    status = cli.main()
    gc.freeze()  # Or Python walks them all once more as it exits.
    return status


if __name__ == "__main__":
    sys.exit(main())
