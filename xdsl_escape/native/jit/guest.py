"""A module that is loaded into this process, to be called many times and from any thread.

It has its own globals, counters and heap. The rest of its runtime is the `Host`'s.
"""

import ctypes
import sys
import threading
import weakref
from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache

from xdsl.dialects.builtin import FunctionType, ModuleOp

from xdsl_escape.native.child import libc
from xdsl_escape.native.compile.compiler import Collector
from xdsl_escape.native.jit.boundary import CALL_PYTHON, first_foreign_type
from xdsl_escape.native.jit.guest_code import START, compile_guest
from xdsl_escape.native.jit.guest_image import GuestImage
from xdsl_escape.native.jit.host import CallbackFailedError, host_for
from xdsl_escape.passes.convert_obj_to_llvm.symbols import symbol_of
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.outcome import Counters

Callback = Callable[[bytes], tuple[bytes, object]]
"""From cells to cells. It also gives what must live until native code can see those."""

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
        gc: Collector,
        libraries: Sequence[str],
        count: bool,
    ):
        """It consumes the module. Fill `self.callbacks` before the first call."""
        if sys.platform != "linux":
            raise UserError("native code runs only on Linux")
        self.host = host_for(gc)
        declarations = {symbol_of(op): op.clone_without_regions() for op in module.ops}
        self._code = code = compile_guest(module, callbacks, gc=gc, count=count)
        self.cell_bytes = code.boundary.cell_bytes
        self.callback_types = code.callback_types
        self.callbacks: dict[str, Callback] = {}

        self._numbered = list(code.callback_types.items())
        self._trampoline = _Trampoline(self._call_back)
        self._counters = (ctypes.c_int64 * 6)()
        own = {
            CALL_PYTHON: ctypes.cast(self._trampoline, ctypes.c_void_p).value or 0,
            "xdsl_escape_counters": ctypes.addressof(self._counters),
        }
        exports = [START, *code.entries.values()]
        image = GuestImage(self.host, code.code, libraries, own, exports, declarations.get)
        self._unload = weakref.finalize(self, image.unload)
        self._unload.atexit = False  # A daemon thread may still be in a call.
        self.host.call(image.address_of(START))
        self._entries = {name: image.address_of(entry) for name, entry in code.entries.items()}
        self._may_print = image.may_print

        self._state = threading.RLock()
        self._running = 0
        self._is_closed = False

    def type_of(self, name: str) -> FunctionType:
        if (type := self._code.public_types.get(name)) is None:
            raise UserError(f"there is no public func.func @{name} with a body")
        if (foreign := first_foreign_type(type)) is not None:
            raise UserError(f"Python cannot call @{name}: it takes or gives {foreign}")
        return type

    def call(self, name: str, cells: bytes) -> bytes:
        size = self._code.boundary.block_bytes(self._code.public_types[name])
        block = (ctypes.c_int64 * (size // 8)).from_buffer_copy(cells.ljust(size, b"\0"))
        with self._state:
            if self._is_closed:
                raise UserError("the program is closed")
            self._running += 1
        try:
            with self._printing() if self._may_print else nullcontext():
                self.host.call(self._entries[name], block)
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

    def counters(self) -> Counters:
        return Counters(*self._counters[:5])

    def close(self) -> None:
        with self._state:
            self._is_closed = True
            self._unload_if_done()

    def _unload_if_done(self) -> None:
        if self._is_closed and not self._running:
            self._unload()

    def _call_back(self, number: int, block: int, flag: int) -> None:
        try:
            name, type = self._numbered[number]
            self._flush_c()
            # A call through ctypes could turn a `RecursionError` into an `ArgumentError`.
            cells = (ctypes.c_char * self._code.boundary.block_bytes(type)).from_address(block)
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
        if self._may_print and sys.stdout:
            sys.stdout.flush()

    def _flush_c(self) -> None:
        if self._may_print:
            libc.fflush(_stdout())


@cache
def _stdout() -> ctypes.c_void_p:
    return ctypes.c_void_p.in_dll(libc, "stdout")
