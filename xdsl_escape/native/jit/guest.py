"""A module that is loaded into this process, to be called many times and from any thread.

It has its own globals, counters and heap. The rest of its runtime is shared.
"""

import ctypes
import sys
import threading
import weakref
from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache

from xdsl.dialects.builtin import ModuleOp

from xdsl_escape.native.child import libc
from xdsl_escape.native.compile.marshalling import Marshaller
from xdsl_escape.native.compile.runtime import COUNTERS
from xdsl_escape.native.jit._guest_code import compile_guest
from xdsl_escape.native.jit._libraries import open_libraries
from xdsl_escape.native.jit._loaded_program import (
    CallbackFailedError,
    LoadedProgram,
    NativeCounters,
)
from xdsl_escape.passes.convert_obj_to_llvm.symbols import symbol_of
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.heap_options import HeapOptions

Callback = Callable[[bytes], tuple[bytes, object]]
"""Turns a block of arguments into one of results, and what must live until those are read."""

_Trampoline = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)


class _Raised(threading.local):
    """An exception on its way past native frames, from a callback to the call that led to it."""

    error: BaseException | None = None


_raised = _Raised()


class Guest:
    def __init__(
        self,
        module: ModuleOp,
        callbacks: Collection[str],
        *,
        heap: HeapOptions,
        libraries: Sequence[str],
        count: bool,
    ):
        """Compiles and consumes the module. Fill `self.callbacks` before the first call."""
        if sys.platform != "linux":
            raise UserError("native code runs only on Linux")
        declarations = {symbol_of(op): op.clone_without_regions() for op in module.ops}
        code = compile_guest(module, callbacks, heap, count=count, has_libraries=bool(libraries))
        self._public, self._entries = code.public, code.entries
        self.called_back = code.callbacks
        self.callbacks: dict[str, Callback] = {}
        self.counters = NativeCounters()

        self._numbered = list(code.callbacks.items())
        self._trampoline = _Trampoline(self._call_back)
        own = {
            "xdsl_escape_call_python": ctypes.cast(self._trampoline, ctypes.c_void_p).value or 0,
            COUNTERS: ctypes.addressof(self.counters),
        }
        # Their symbols must not reach other guests.
        search_path = open_libraries(libraries, ctypes.RTLD_LOCAL)
        try:
            self.loaded = LoadedProgram(
                code.code, heap.gc, search_path, own, [*code.entries.values()], declarations.get
            )
        except UserError as error:
            error.args = (str(error).replace("add one with --link", "see externals and libraries"),)
            raise
        self._unload = weakref.finalize(self, self.loaded.unload)
        self._unload.atexit = False  # A daemon thread may still be in a call.
        self.loaded.call(None)

        self._state = threading.RLock()
        self._running = 0
        self._is_closed = False

    def marshaller_of(self, name: str) -> Marshaller:
        if (marshaller := self._public.get(name)) is None:
            raise UserError(f"there is no public func.func @{name} with a body")
        if (foreign := marshaller.foreign_type) is not None:
            raise UserError(f"Python cannot call @{name}: it takes or gives {foreign}")
        return marshaller

    def call(self, name: str, cells: bytes) -> bytes:
        block = (ctypes.c_int64 * (len(cells) // 8)).from_buffer_copy(cells)
        with self._state:
            if self._is_closed:
                raise UserError("the program is closed")
            self._running += 1
        try:
            with self._printing() if self.loaded.may_print else nullcontext():
                self.loaded.call(self._entries[name], block)
            return bytes(block)
        except CallbackFailedError:
            pass
        finally:
            with self._state:
                self._running -= 1
                self._unload_if_done()
        # Only a signal can stop a callback before it is able to note the exception.
        error, _raised.error = _raised.error, None
        raise KeyboardInterrupt if error is None else error

    def close(self) -> None:
        with self._state:
            self._is_closed = True
            self._unload_if_done()

    def _unload_if_done(self) -> None:
        if self._is_closed and not self._running:
            self._unload()

    def _call_back(self, number: int, block: int, flag: int) -> None:
        try:
            name, marshaller = self._numbered[number]
            self._flush_c()
            # A call through ctypes could turn a `RecursionError` into an `ArgumentError`.
            cells = (ctypes.c_char * marshaller.block_bytes).from_address(block)
            results, _alive = self.callbacks[name](cells.raw)
            cells.raw = results
            self._flush_python()
            ctypes.c_bool.from_address(flag).value = True
        except BaseException as error:
            _raised.error = error

    # Python and C each have a buffer, and what they print must come out in order.

    @contextmanager
    def _printing(self) -> Generator[None]:
        self._flush_python()
        # C's mark of a failed write is for the whole process, and an earlier one is not ours.
        was_marked = libc.ferror(stdout := _stdout())
        try:
            yield
        finally:
            is_lost = libc.fflush(stdout) != 0
            if not was_marked and libc.ferror(stdout):
                libc.clearerr(stdout)
                is_lost = True
        if is_lost:
            raise UserError("cannot write all the output")

    def _flush_python(self) -> None:
        if self.loaded.may_print and sys.stdout:
            sys.stdout.flush()

    def _flush_c(self) -> None:
        if self.loaded.may_print:
            libc.fflush(_stdout())


@cache
def _stdout() -> ctypes.c_void_p:
    return ctypes.c_void_p.in_dll(libc, "stdout")
