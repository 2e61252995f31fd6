"""Tells when a program may take a module: when every frame of it on any stack can leave by a guard.

That is so if no other thread is inside, and each call of this thread is waiting in a callback that
may load. Whoever changes the program holds one lock, and calls wait for that before they start.
"""

import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager
from typing import TypeVar

from xdsl_escape.support.errors import UserError

_T = TypeVar("_T")


class _Depths(threading.local):
    calls = 0
    safe_callbacks = 0


class Occupancy:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._calls = 0
        self._own = _Depths()
        self._is_compiling = False

    def enter(self) -> None:
        with self._lock:
            self._refuse_if_compiling()
            self._calls += 1
            self._own.calls += 1

    def leave(self) -> None:
        with self._lock:
            self._calls -= 1
            self._own.calls -= 1

    def at_a_safepoint(self, callback: Callable[..., _T], *arguments: object) -> _T:
        """Runs a callback that may load. It is no context manager, as a loop may call it often."""
        self._own.safe_callbacks += 1
        try:
            return callback(*arguments)
        finally:
            self._own.safe_callbacks -= 1

    @contextmanager
    def compiling(self) -> Generator[None]:
        with self._lock:
            self._refuse_if_compiling()
            self._is_compiling = True
            try:
                yield
            finally:
                self._is_compiling = False

    @contextmanager
    def alone(self) -> Generator[None]:
        with self.compiling():
            # To wait for it could be for ever: it may want a lock that this thread holds.
            if self._calls != self._own.calls:
                raise UserError("cannot load a module while another thread is in the program")
            if self._own.calls != self._own.safe_callbacks:
                raise UserError(
                    "cannot load a module from here: "
                    "only from an external that is not declared obj.no_callback, or between calls"
                )
            yield

    def _refuse_if_compiling(self) -> None:
        # Only a signal handler or a finalizer can get here, on the thread that is compiling.
        if self._is_compiling:
            raise UserError("the program is being compiled")
