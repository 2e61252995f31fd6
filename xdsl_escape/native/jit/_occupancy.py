"""Tells when a program may take a module: when every frame of it on any stack can leave by a guard.

That is so if no other thread is inside, and each call of this thread is waiting in a callback that
may load. Whoever changes the program holds one lock, and calls wait for that before they start.
"""

import threading
from collections import Counter
from collections.abc import Generator
from contextlib import contextmanager

from xdsl_escape.support.errors import UserError


class Occupancy:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._calls = Counter[int]()
        self._safe_callbacks = Counter[int]()
        self._is_compiling = False

    def enter(self) -> None:
        with self._lock:
            self._refuse_if_compiling()
            self._calls[threading.get_ident()] += 1

    def leave(self) -> None:
        with self._lock:
            self._calls -= Counter([threading.get_ident()])

    @contextmanager
    def at_a_safepoint(self) -> Generator[None]:
        own = Counter([threading.get_ident()])
        with self._lock:
            self._safe_callbacks += own
        try:
            yield
        finally:
            with self._lock:
                self._safe_callbacks -= own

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
            thread = threading.get_ident()
            # To wait for it could be for ever: it may want a lock that this thread holds.
            if self._calls.keys() - {thread}:
                raise UserError("cannot load a module while another thread is in the program")
            if self._calls[thread] != self._safe_callbacks[thread]:
                raise UserError(
                    "cannot load a module from here: "
                    "only from an external that is not declared obj.no_callback, or between calls"
                )
            yield

    def _refuse_if_compiling(self) -> None:
        # Only a signal handler or a finalizer can get here, on the thread that is compiling.
        if self._is_compiling:
            raise UserError("the program is being compiled")
