"""Cleans up when a signal ends the process, which unwinds no `with` or `finally`.

The handler raises no exception, since a finalizer or a callback could swallow one. It cleans up
and lets the signal take its course, so that the shell sees why the process ended.
"""

import os
import secrets
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType

_FATAL = [s for s in signal.Signals if s.name in ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM")]

_clean_ups: list[tuple[int, Callable[[], object]]] = []
"""The pending clean-ups, each with its process's id, since a forked child inherits the list."""


@contextmanager
def on_fatal_signal(clean_up: Callable[[], object]) -> Generator[None]:
    """Runs `clean_up` if a signal ends the process. An ignored or handled signal is left so."""
    may_handle = threading.current_thread() is threading.main_thread()
    taken = [s for s in _FATAL if may_handle and signal.getsignal(s) == signal.SIG_DFL]
    _clean_ups.append(entry := (os.getpid(), clean_up))
    try:
        for number in taken:
            signal.signal(number, _clean_up_and_end)
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        _clean_ups.remove(entry)


@contextmanager
def scratch_folder(parent: Path | None = None) -> Generator[Path]:
    """Yields a private folder in `parent`, or else among the system's temporary files."""
    # The name comes first, so that there is no moment at which a signal would leave the folder.
    name = f"xdsl-escape-{secrets.token_hex(8)}"
    folder = Path(tempfile.gettempdir(), name) if parent is None else parent / f".{name}"

    def remove() -> None:
        shutil.rmtree(folder, ignore_errors=True)

    with on_fatal_signal(remove):
        try:
            folder.mkdir(0o700)
            yield folder
        finally:
            remove()


def _clean_up_and_end(number: int, _frame: FrameType | None) -> None:
    for process, clean_up in reversed(_clean_ups):
        if process == os.getpid():
            with suppress(OSError):
                clean_up()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # The first process of a container outlives its own signal.
