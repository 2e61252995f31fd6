"""Links a guest's code to the host's runtime and to libraries, and gives it a heap."""

import ctypes
from collections.abc import Callable, Mapping, Sequence

from xdsl.ir import Operation

from xdsl_escape.native.child import libc
from xdsl_escape.native.compile.compiler import ObjectCode, compile_part
from xdsl_escape.native.jit.allocator import ALLOCATOR, install_allocator, user_allocator
from xdsl_escape.native.jit.host import Host
from xdsl_escape.native.jit.libraries import open_library
from xdsl_escape.native.jit.loader import Image, resolve
from xdsl_escape.passes.convert_obj_to_llvm.symbols import RUNTIME_PREFIX
from xdsl_escape.support.errors import UserError

_START_HEAP = "xdsl_escape_start_heap"
_STOP_HEAP = "xdsl_escape_stop_heap"
_ALLOC = "xdsl_escape_alloc"
_ALLOC_OBJECT = "xdsl_escape_alloc_object_slowly"
_LISTS_OWNER = "xdsl_escape_lists_owner"
_ADD_ROOT = "xdsl_escape_add_root"

_NO_THREAD = ctypes.c_void_p()


class GuestImage:
    def __init__(
        self,
        host: Host,
        code: ObjectCode,
        libraries: Sequence[str],
        own: Mapping[str, int],
        exports: Sequence[str],
        declaration: Callable[[str], Operation | None],
    ):
        """`own` has the addresses of the runtime's symbols that the guest defines itself."""
        # Their symbols must not reach other guests.
        search_path = [*(open_library(path, ctypes.RTLD_LOCAL) for path in libraries), libc]
        try:
            outside = resolve(code, search_path, host.gc, declaration)
        except UserError as error:
            error.args = (str(error).replace("add one with --link", "see externals and libraries"),)
            raise
        self.may_print = bool(outside) or any("_print_" in name for name in code.imports)

        imports = {**outside, **own}
        self._heap = self._roots = None
        if host.gc == "none" or user_allocator(search_path) is not None:
            self._heap = _OwnHeap(host, search_path)
            imports[_ALLOC] = imports[_ALLOC_OBJECT] = self._heap.alloc
            # So its code never takes an object from the host's free lists.
            imports[_LISTS_OWNER] = ctypes.addressof(_NO_THREAD)
        if host.gc == "boehm":
            self._roots = _Roots(host)
            imports[_ADD_ROOT] = self._roots.add
        try:
            self._image = Image([code], _from_host(host, code, imports), exports)
        except BaseException:
            self._release_memory()
            raise

    def address_of(self, export: str) -> int:
        return self._image.address_of(export)

    def unload(self) -> None:
        self._release_memory()
        del self._image

    def _release_memory(self) -> None:
        for holder in filter(None, (self._heap, self._roots)):
            holder.release()


class _OwnHeap:
    """An arena, which closing the guest gives back, or else the user's allocator."""

    def __init__(self, host: Host, libraries: Sequence[ctypes.CDLL]):
        code = compile_part("heap_none")
        exports = [_START_HEAP, _STOP_HEAP, _ALLOC, ALLOCATOR]
        self._image = Image([code], _from_host(host, code, {}), exports)
        self.alloc = self._image.address_of(_ALLOC)
        install_allocator(self._image, libraries)
        if user_allocator(libraries) is None:
            host.call(self._image.address_of(_START_HEAP))

    def release(self) -> None:
        ctypes.CFUNCTYPE(None)(self._image.address_of(_STOP_HEAP))()


class _Range(ctypes.Structure):
    """The `%range` of guest_roots.ll."""

    _fields_ = [(name, ctypes.c_void_p) for name in ("next", "previous", "start", "end")]


class _Roots:
    """The globals that the collector scans. It must forget them before they are unloaded."""

    def __init__(self, host: Host):
        self._host = host
        self._ranges: list[_Range] = []
        self._add_root = ctypes.CFUNCTYPE(None, ctypes.c_size_t, ctypes.c_size_t)(self._add)
        self.add = ctypes.cast(self._add_root, ctypes.c_void_p).value or 0

    def _add(self, start: int, size: int) -> None:
        self._ranges.append(range := _Range(start=start, end=start + size))
        self._host.call_with_collector_locked("xdsl_escape_link_roots", ctypes.byref(range))

    def release(self) -> None:
        for range in self._ranges:
            self._host.call_with_collector_locked("xdsl_escape_unlink_roots", ctypes.byref(range))


def _from_host(host: Host, code: ObjectCode, known: Mapping[str, int]) -> dict[str, int]:
    """`known`, and the host's address for each other symbol of the runtime."""
    wanted = (name for name in code.imports if name.startswith(RUNTIME_PREFIX))
    return {**{name: host.address_of(name) for name in wanted if name not in known}, **known}
