"""A module that is loaded into this process, to be called many times and from any thread.

It has its own globals, counters and heap. The rest of its runtime is shared.
"""

import ctypes
import sys
import threading
import weakref
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from types import MappingProxyType

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from xdsl_escape.native.child import libc
from xdsl_escape.native.compile.marshalling import Marshaller
from xdsl_escape.native.compile.runtime import COUNTERS
from xdsl_escape.native.jit._guest_code import GuestCode, compile_guest
from xdsl_escape.native.jit._libraries import open_libraries
from xdsl_escape.native.jit._loaded_program import (
    CallbackFailedError,
    LoadedProgram,
    NativeCounters,
)
from xdsl_escape.passes.convert_obj_to_llvm.symbols import symbol_of
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.heap_options import HeapOptions

Answer = Callable[[str, Marshaller, bytes], tuple[bytes, object]]
"""Turns a callback's arguments into a block of results, and what must live until those are read."""

_Trampoline = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)


class _Raised(threading.local):
    """An exception on its way past native frames, from a callback to the call that led to it."""

    error: BaseException | None = None


_raised = _Raised()


class Guest:
    answer: Answer
    """What answers the callbacks. Set it before the first call."""

    def __init__(
        self,
        code: GuestCode,
        declaration: Callable[[str], Operation | None],
        *,
        heap: HeapOptions,
        libraries: Sequence[str],
        imports: Mapping[str, int] = MappingProxyType({}),
        exports: Sequence[str] = (),
    ):
        self._public, self._entries = dict(code.public), code.entries
        self.counters = NativeCounters()

        self._numbered = list(code.callbacks.items())
        self._trampoline = _Trampoline(self._call_back)
        own = {
            "xdsl_escape_call_python": ctypes.cast(self._trampoline, ctypes.c_void_p).value or 0,
            COUNTERS: ctypes.addressof(self.counters),
            **imports,
        }
        # Their symbols must not reach other guests.
        search_path = open_libraries(libraries, ctypes.RTLD_LOCAL)
        wanted = [*code.entries.values(), *exports]
        with self._naming_the_options():
            self.loaded = LoadedProgram(code.code, heap.gc, search_path, own, wanted, declaration)
        self._unload = weakref.finalize(self, self.loaded.unload)
        self._unload.atexit = False  # A daemon thread may still be in a call.
        self.loaded.call(None)

        self._state = threading.RLock()
        self._running = 0
        self._is_closed = False

    @staticmethod
    def of(
        module: ModuleOp,
        callbacks: Collection[str],
        *,
        heap: HeapOptions,
        libraries: Sequence[str],
        count: bool,
    ) -> "Guest":
        """Compiles and consumes a module that is the whole program."""
        declarations = {symbol_of(op): op.clone_without_regions() for op in module.ops}
        code = compile_guest(module, callbacks, heap, count=count, has_libraries=bool(libraries))
        return Guest(code, declarations.get, heap=heap, libraries=libraries)

    def marshaller_of(self, name: str) -> Marshaller:
        if (marshaller := self._public.get(name)) is None:
            raise UserError(f"there is no public func.func @{name} with a body")
        if (foreign := marshaller.foreign_type) is not None:
            raise UserError(f"Python cannot call @{name}: it takes or gives {foreign}")
        return marshaller

    def call(self, name: str, cells: bytes) -> bytes:
        self._begin()
        try:
            return self._run(name, cells)
        finally:
            self._end()

    def close(self) -> None:
        with self._state:
            self._is_closed = True
            self._unload_if_done()

    def _begin(self) -> None:
        with self._state:
            if self._is_closed:
                raise UserError("the program is closed")
            self._running += 1

    def _end(self) -> None:
        with self._state:
            self._running -= 1
            self._unload_if_done()

    def _run(self, name: str, cells: bytes) -> bytes:
        return self._run_entry(self.loaded.addresses[self._entries[name]], cells)

    def _run_entry(self, address: int, cells: bytes) -> bytes:
        block = (ctypes.c_int64 * (len(cells) // 8)).from_buffer_copy(cells)
        try:
            with self._printing() if self.loaded.may_print else nullcontext():
                self.loaded.call(address, block)
            return bytes(block)
        except CallbackFailedError:
            pass
        # Only a signal can stop a callback before it is able to note the exception.
        error, _raised.error = _raised.error, None
        raise KeyboardInterrupt if error is None else error

    def _answer(self, name: str, marshaller: Marshaller, cells: bytes) -> tuple[bytes, object]:
        return self.answer(name, marshaller, cells)

    @contextmanager
    def _naming_the_options(self) -> Generator[None]:
        try:
            yield
        except UserError as error:
            error.args = (str(error).replace("add one with --link", "see externals and libraries"),)
            raise

    def _unload_if_done(self) -> None:
        if self._is_closed and not self._running:
            self._unload()

    def _call_back(self, number: int, block: int, flag: int) -> None:
        try:
            name, marshaller = self._numbered[number]
            self._flush_c()
            # A call through ctypes could turn a `RecursionError` into an `ArgumentError`.
            cells = (ctypes.c_char * marshaller.block_bytes).from_address(block)
            results, _alive = self._answer(name, marshaller, cells.raw)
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
