"""Runs a function in a forked process, so that nothing it does can take this one down."""

import ctypes
import faulthandler
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Generator
from contextlib import contextmanager
from typing import BinaryIO, NoReturn

from xdsl.utils.exceptions import DiagnosticException

from xdsl_escape.support.errors import UserError, error_line
from xdsl_escape.support.outcome import Outcome
from xdsl_escape.support.signals import on_fatal_signal

libc = ctypes.CDLL(None)

_PR_SET_PDEATHSIG = 1


class ReportedError(UserError):
    """An error that the child has already put into words."""

    outcome: Outcome | None = None
    """The run until then, if the error is the program's own."""

    def __init__(self, report: str):
        lines = (line.strip() for line in report.splitlines())
        DiagnosticException.__init__(self, " ".join(filter(None, lines)))


def shared_file() -> BinaryIO:
    """Returns a file that a child can write and its parent can then read."""
    # Not `os.memfd_create`, which portable builds of Python, such as conda's, leave out.
    return tempfile.TemporaryFile(buffering=0)


def contents(file: BinaryIO) -> bytes:
    file.seek(0)
    return file.read()


@contextmanager
def redirected(descriptor: int, file: BinaryIO) -> Generator[None]:
    saved = os.dup(descriptor)
    os.dup2(file.fileno(), descriptor)
    try:
        yield
    finally:
        os.dup2(saved, descriptor)
        os.close(saved)


def run_in_child(work: Callable[[BinaryIO], None]) -> int:
    """Returns the child's exit status, or a signal's number negated.

    An exception in `work` is raised here, and so is whatever it writes to the file it is given.
    """
    with child_process(work) as wait:
        return wait()


@contextmanager
def child_process(work: Callable[[BinaryIO], None]) -> Generator[Callable[[], int]]:
    """Starts the child, and gives the rest of `run_in_child`. It does not outlive the block."""
    # Otherwise both processes would print what is waiting in a buffer.
    sys.stdout.flush()
    libc.fflush(None)
    status: int | None = None

    def wait() -> int:
        nonlocal status
        _, status = os.waitpid(child, 0)
        if text := contents(report):
            raise ReportedError(text.decode(errors="replace"))
        return os.waitstatus_to_exitcode(status)

    def stop() -> None:
        if status is None:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)

    with shared_file() as report:
        if (child := os.fork()) == 0:
            _live_and_exit(work, report)
        try:
            # It must not write to a folder that is being removed.
            with on_fatal_signal(stop):
                yield wait
        finally:
            stop()


def describe_status(status: int) -> str:
    if status < 0:
        return f"was stopped by a signal: {signal.strsignal(-status)}"
    return f"exited with status {status}"


def _live_and_exit(work: Callable[[BinaryIO], None], report: BinaryIO) -> NoReturn:
    # On a full disk the report is lost, and only the status tells of a failure.
    status = 1
    try:
        if sys.platform == "linux":
            libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        # Python's handlers would wait for the native code to return.
        faulthandler.disable()
        handled = (number for number in signal.Signals if callable(signal.getsignal(number)))
        for number in (*handled, signal.SIGPIPE):
            signal.signal(number, signal.SIG_DFL)
        work(report)
        status = 0
    except UserError as error:
        report.write(str(error).encode(errors="replace"))
    except BaseException as error:
        report.write(error_line(f"cannot run the module: {error!r}").encode(errors="replace"))
    finally:
        os._exit(status)
