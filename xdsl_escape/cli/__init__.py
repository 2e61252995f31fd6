"""The `xdsl-escape` command. Each subcommand is a module with `add_arguments` and `execute`."""

import argparse
import os
import signal
import sys
from collections.abc import Generator, Sequence
from contextlib import contextmanager

from xdsl_escape._errors import UserError, error_line
from xdsl_escape.api._messages import describe, one_line
from xdsl_escape.cli import _build, _check, _explain, _run
from xdsl_escape.cli._entry import attach_argument_values
from xdsl_escape.cli._reader import RECURSION_LIMIT

__all__ = ["main"]

_COMMANDS = {"run": _run, "build": _build, "explain": _explain, "check": _check}


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command line and gives its exit status. A usage error raises `SystemExit(2)`."""
    options = _parser().parse_args(attach_argument_values(sys.argv[1:] if argv is None else argv))
    if sys.stdout is None:
        print(error_line("standard output is closed"), file=sys.stderr)
        return 1
    try:
        with _process_settings():
            _COMMANDS[options.command].execute(options)
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone. Without this, Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        message = str(error) if isinstance(error, UserError) else error_line(describe(error))
        print(one_line(message), file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="xdsl-escape",
        description="Partial escape analysis and scalar replacement for xDSL.",
        allow_abbrev=False,
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, command in _COMMANDS.items():
        command.add_arguments(
            commands.add_parser(
                name, help=command.SUMMARY, description=command.SUMMARY, allow_abbrev=False
            )
        )
    return parser


@contextmanager
def _process_settings() -> Generator[None]:
    recursion_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(recursion_limit, RECURSION_LIMIT))
    # Python's own handler can't interrupt native code, and ends in a traceback.
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
        sys.setrecursionlimit(recursion_limit)
