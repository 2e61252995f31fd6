"""The runtime that programs in this process share: one for each collector, never unloaded.

Threads keep its keys and destructors for as long as they live, so it must outlast any program.
"""

import ctypes
import re
import threading
from functools import cache

from xdsl_escape.native.child import ReportedError, libc
from xdsl_escape.native.compile import compiler
from xdsl_escape.native.jit.libraries import open_collector, open_libraries
from xdsl_escape.native.jit.loader import Image
from xdsl_escape.support.errors import UserError

_Address = ctypes.c_void_p
_starting = threading.Lock()

# Each collection scans the data of Python and LLVM, some 5 MiB, so collections had better be rare.
_EXTRA_HEAP_BYTES = 12 << 20


class CallbackFailedError(Exception):
    """A callback gave no answer, so the call that led to it has been abandoned."""


class _Failure(ctypes.Structure):
    _fields_ = (("format", _Address), ("first", ctypes.c_int64), ("second", ctypes.c_int64))

    def message(self) -> str:
        arguments = _Address(self.format), ctypes.c_int64(self.first), ctypes.c_int64(self.second)
        size = libc.snprintf(None, ctypes.c_size_t(0), *arguments) + 1
        text = ctypes.create_string_buffer(size)
        libc.snprintf(text, ctypes.c_size_t(size), *arguments)
        return text.value.decode(errors="replace")


class Host:
    def __init__(self, gc: compiler.Collector):
        self.gc: compiler.Collector = gc
        open_libraries((), gc)
        own = ["host", "guest_roots"] if gc == "boehm" else ["host"]
        parts = [compiler.compile_support(gc), *map(compiler.compile_part, own)]
        self._image = Image(parts, {}, _exports(*compiler.support_parts(gc), *own))
        self._try = ctypes.CFUNCTYPE(ctypes.c_int, _Address, _Address, _Address)(
            self.address_of("xdsl_escape_try")
        )
        self._free = ctypes.CFUNCTYPE(None, _Address, ctypes.c_int)(
            self.address_of("xdsl_escape_free_buffer")
        )
        ctypes.CFUNCTYPE(None)(self.address_of("xdsl_escape_start_host"))()
        if gc == "boehm":
            self._start_collector()

    def _start_collector(self) -> None:
        """Other libraries may use libgc, now or later, so it keeps every root that it has."""
        collector = open_collector()
        if not collector.GC_get_all_interior_pointers():
            cause = "gc='boehm' needs interior pointers, which this process has turned off in libgc"
            raise UserError(cause)
        # Its settings belong to whoever starts it.
        if is_first := not collector.GC_is_init_called():
            _keep_python_forkable(collector)
        ctypes.CFUNCTYPE(None, _Address)(self.address_of("xdsl_escape_start_heap"))(None)
        if is_first:
            collector.GC_expand_hp(ctypes.c_size_t(_EXTRA_HEAP_BYTES))
        self.call_with_collector_locked("xdsl_escape_hook_roots", None)

    def address_of(self, symbol: str) -> int:
        return self._image.address_of(symbol)

    def call(self, function: int, argument: object = None) -> None:
        """Calls native code on this thread, without Python's lock."""
        failure = _Failure()
        if not self._try(function, argument, ctypes.byref(failure)):
            raise ReportedError(failure.message()) if failure.format else CallbackFailedError

    def call_with_collector_locked(self, symbol: str, argument: object) -> None:
        open_collector().GC_call_with_alloc_lock(_Address(self.address_of(symbol)), argument)

    def pinned_at(self, pin: int) -> int:
        return ctypes.c_size_t.from_address(pin).value

    def unpin(self, pin: int) -> None:
        self._free(pin, True)


def host_for(gc: compiler.Collector) -> Host:
    with _starting:
        return _started(gc)


_started = cache(Host)


def _exports(*parts: str) -> list[str]:
    text = "".join(map(compiler.runtime_text, parts))
    return re.findall(r"^(?:define [^@]*)?@(xdsl_escape_\w+)", text, re.M)


def _keep_python_forkable(collector: ctypes.CDLL) -> None:
    collector.GC_set_handle_fork(1)
    # Python warns of a fork in a process with threads. libgc has this setting since 8.2.
    if hasattr(collector, "GC_set_markers_count"):
        collector.GC_set_markers_count(1)
