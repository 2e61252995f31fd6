"""The `xdsl-escape` command. Each subcommand is a module with `add_arguments` and `execute`."""

import argparse
import os
import signal
import sys
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from importlib.metadata import version

from xdsl_escape.cli import _build, _check, _explain, _run
from xdsl_escape.cli._entry import attach_argument_values
from xdsl_escape.cli._progress import showing_progress
from xdsl_escape.cli._reader import RECURSION_LIMIT
from xdsl_escape.cli._timing import Timer
from xdsl_escape.support.errors import UserError, error_line
from xdsl_escape.support.messages import describe, one_line
from xdsl_escape.support.steps import watched_by

__all__ = ["main"]

_COMMANDS = {"run": _run, "build": _build, "explain": _explain, "check": _check}


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command line and gives its exit status. A usage error raises `SystemExit(2)`."""
    options = _parser().parse_args(attach_argument_values(sys.argv[1:] if argv is None else argv))
    if sys.stdout is None:
        print(error_line("standard output is closed"), file=sys.stderr)
        return 1
    timer = Timer()
    try:
        with _process_settings(), watched_by(timer), showing_progress():
            _COMMANDS[options.command].execute(options)
            sys.stdout.flush()
    except Exception as error:
        _flush_or_drop_output()
        if not isinstance(error, BrokenPipeError):  # A reader that has gone is no news.
            message = str(error) if isinstance(error, UserError) else error_line(describe(error))
            backtrace = error.backtrace if isinstance(error, UserError) else ()
            print(one_line(message), *backtrace, sep="\n", file=sys.stderr)
        return 1
    if options.time_passes:
        print(timer.table(), end="", file=sys.stderr)
    return 0


def _flush_or_drop_output() -> None:
    """Flushes the output, or drops it so that Python does not fail again as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="xdsl-escape",
        description="Partial escape analysis and scalar replacement for xDSL.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=_versions())
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, command in _COMMANDS.items():
        command.add_arguments(
            commands.add_parser(
                name, help=command.SUMMARY, description=command.SUMMARY, allow_abbrev=False
            )
        )
    return parser


def _versions() -> str:
    """Returns ours, and those that decide what it can do."""
    ours, *others = (f"{name} {version(name)}" for name in ("xdsl-escape", "xdsl", "llvmlite"))
    return f"{ours} ({', '.join(others)})"


@contextmanager
def _process_settings() -> Generator[None]:
    recursion_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(recursion_limit, RECURSION_LIMIT))
    # Python's own handler can't interrupt native code, and ends in a traceback.
    if (on_interrupt := signal.getsignal(signal.SIGINT)) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
        sys.setrecursionlimit(recursion_limit)
