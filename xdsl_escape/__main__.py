"""The command as a process of its own, which is free to set Python's collector."""

import sys

from xdsl_escape.support.python_gc import collect_rarely


def main() -> int:
    collect_rarely()
    from xdsl_escape import cli

    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
