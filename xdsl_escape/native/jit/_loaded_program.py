"""A program's code in this process, linked to the shared runtime and to libraries."""

import ctypes
import threading
from collections.abc import Callable, Mapping, Sequence

from xdsl.ir import Operation

from xdsl_escape.native.child import ReportedError, libc
from xdsl_escape.native.compile.compiler import ObjectCode
from xdsl_escape.native.jit._host import host_file, shared_runtime
from xdsl_escape.native.jit._loader import Image
from xdsl_escape.passes.convert_obj_to_llvm.symbols import RUNTIME_PREFIX
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.heap_options import Collector
from xdsl_escape.support.outcome import Counters

_USER_ALLOC = RUNTIME_PREFIX + "user_alloc"
_RETAINED = RUNTIME_PREFIX + "retained"

_Address = ctypes.c_void_p

_PROTOTYPES = {
    "run": ctypes.CFUNCTYPE(None, _Address, _Address),
    "try": ctypes.CFUNCTYPE(ctypes.c_bool, _Address, _Address, _Address),
    "unpin": ctypes.CFUNCTYPE(None, _Address),
    "stop": ctypes.CFUNCTYPE(None),
}
"""The functions of program.c that Python calls."""


class NativeCounters(ctypes.Structure):
    """The `Counters` of runtime.h."""

    _fields_ = (("reported", ctypes.c_int64 * 9), ("zone_bytes", ctypes.c_int64))

    def read(self) -> Counters:
        return Counters(*self.reported)


class CallbackFailedError(Exception):
    """A callback gave no answer, so the call that led to it has been abandoned."""


class _NativeFailure(ctypes.Structure):
    _fields_ = (("format", _Address), ("first", ctypes.c_int64), ("second", ctypes.c_int64))

    def message(self) -> str:
        arguments = _Address(self.format), ctypes.c_int64(self.first), ctypes.c_int64(self.second)
        size = libc.snprintf(None, ctypes.c_size_t(0), *arguments) + 1
        text = ctypes.create_string_buffer(size)
        libc.snprintf(text, ctypes.c_size_t(size), *arguments)
        return text.value.decode(errors="replace")


class LoadedProgram:
    def __init__(
        self,
        code: ObjectCode,
        gc: Collector,
        libraries: Sequence[ctypes.CDLL],
        own: Mapping[str, int],
        exports: Sequence[str],
        declaration: Callable[[str], Operation | None],
    ):
        """Links the code. `own` has the addresses of what the caller itself defines for it."""
        imports = {**shared_runtime(gc), _RETAINED: shared_runtime("builtin")[_RETAINED], **own}
        self._libraries, self.may_print = libraries, False
        outside = self._resolve(code, declaration)
        outside[_USER_ALLOC] = _address_in(libraries, _USER_ALLOC)
        wanted = [*exports, *(RUNTIME_PREFIX + name for name in _PROTOTYPES)]
        image = Image([code.image, host_file("program.o")], imports | outside, wanted)
        self.addresses = image.addresses
        self._offered = {**imports, **image.addresses}
        self._kept: list[object] | None = [image]
        self._functions = {
            name: prototype(self.addresses[RUNTIME_PREFIX + name])
            for name, prototype in _PROTOTYPES.items()
        }
        # A finalizer may unpin at any moment, even on the thread that is unloading.
        self._unloading = threading.RLock()

    def link(
        self,
        code: ObjectCode,
        own: Mapping[str, int],
        exports: Sequence[str],
        declaration: Callable[[str], Operation | None],
    ) -> Image:
        """Links more code to what the program exports. It stays loaded only if it is kept."""
        offered = {**self._offered, **own, **self._resolve(code, declaration)}
        imports = {name: offered[name] for name in code.imports if name in offered}
        return Image([code.image], imports, exports)

    def require(self, name: str, declaration: Operation) -> None:
        """Raises unless code that is linked later will find the symbol."""
        if not name.startswith((RUNTIME_PREFIX, "llvm.")) and not _address_in(
            self._libraries, name
        ):
            raise _unresolved(name, declaration)

    def keep(self, memory: object) -> None:
        """Holds on to code or data until the heap has been freed."""
        assert self._kept is not None
        self._kept.append(memory)

    def run(self, entry: str, block: int) -> None:
        """Calls an entry as the main work of this process, which ends if that fails."""
        self._functions["run"](self.addresses[entry], block)

    def call(self, entry: int | None, block: object = None) -> None:
        """Calls an address on this thread, without Python's lock. None only starts the heap."""
        failure = _NativeFailure()
        if not self._functions["try"](entry, block, ctypes.byref(failure)):
            raise ReportedError(failure.message()) if failure.format else CallbackFailedError

    def unpin(self, address: int) -> None:
        with self._unloading:
            if self._kept is not None:
                self._functions["unpin"](address)

    def unload(self) -> None:
        """Frees the heap and the code. No call may be running."""
        with self._unloading:
            _kept, self._kept = self._kept, None
            self._functions["stop"]()

    def _resolve(
        self, code: ObjectCode, declaration: Callable[[str], Operation | None]
    ) -> dict[str, int]:
        outside = _resolve(code, self._libraries, declaration)
        self.may_print |= bool(outside) or any("_print_" in name for name in code.imports)
        return outside


def _resolve(
    code: ObjectCode,
    libraries: Sequence[ctypes.CDLL],
    declaration: Callable[[str], Operation | None],
) -> dict[str, int]:
    """Returns the address of each symbol that the code takes from outside the runtime."""
    addresses: dict[str, int] = {}
    for name in code.imports:
        if name.startswith(RUNTIME_PREFIX):
            continue
        if address := _address_in(libraries, name):
            addresses[name] = address
        elif name not in code.weak_imports:
            raise _unresolved(name, declaration(name))
    return addresses


def _unresolved(name: str, declaration: Operation | None) -> UserError:
    cause = f"unresolved symbol @{name}: no library defines it; add one with --link"
    return UserError(cause, declaration)


def _address_in(libraries: Sequence[ctypes.CDLL], name: str) -> int:
    """Returns the address of the first definition, or zero."""
    for library in libraries:
        try:
            return ctypes.cast(library[name], _Address).value or 0
        except AttributeError:
            continue
    return 0
