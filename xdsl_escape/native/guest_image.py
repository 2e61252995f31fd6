"""Links a guest's code to the host's runtime and to libraries, and gives it a heap."""

import ctypes
from collections.abc import Callable, Mapping, Sequence

from xdsl.ir import Operation

from xdsl_escape._errors import UserError
from xdsl_escape.native.compiler import ObjectCode
from xdsl_escape.native.host import Host, compile_part
from xdsl_escape.native.linker import Image, open_libraries, resolve
from xdsl_escape.passes.convert_obj_to_llvm.symbols import RUNTIME_PREFIX

_ALLOC = "xdsl_escape_alloc"
_ADD_ROOT = "xdsl_escape_add_root"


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
        # Opening libgc again with no library would stop it from scanning those of other guests.
        search_path = open_libraries(libraries, host.gc if libraries else "none")
        try:
            outside = resolve(code, search_path, host.gc, declaration)
        except UserError as error:
            error.args = (str(error).replace("add one with --link", "see externals and libraries"),)
            raise
        self.may_print = bool(outside) or any("_print_" in name for name in code.imports)

        self._heap = _Arena(host) if host.gc == "none" else _Roots()
        try:
            imports = {**self._heap.symbols, **outside, **own}
            self._images = [Image([code], _from_host(host, code, imports), exports)]
        except BaseException:
            self._heap.release()
            raise

    def address_of(self, export: str) -> int:
        return self._images[0].address_of(export)

    def unload(self) -> None:
        self._heap.release()
        self._images.clear()


class _Arena:
    """Without a collector, each guest has an arena, so that closing it gives the memory back."""

    def __init__(self, host: Host):
        code = compile_part("heap_none")
        start, self._stop = "xdsl_escape_start_heap", "xdsl_escape_stop_heap"
        self._image = Image([code], _from_host(host, code, {}), [start, self._stop, _ALLOC])
        self.symbols = {_ALLOC: self._image.address_of(_ALLOC)}
        host.call(self._image.address_of(start))

    def release(self) -> None:
        ctypes.CFUNCTYPE(None)(self._image.address_of(self._stop))()


class _Roots:
    """The globals that the collector scans. It must forget them before they are unloaded."""

    def __init__(self) -> None:
        self._collector = ctypes.CDLL("libgc.so.1")
        self._ranges: list[tuple[ctypes.c_void_p, ctypes.c_void_p]] = []
        self._add_root = ctypes.CFUNCTYPE(None, ctypes.c_size_t, ctypes.c_size_t)(self._add)
        self.symbols = {_ADD_ROOT: ctypes.cast(self._add_root, ctypes.c_void_p).value or 0}

    def _add(self, start: int, size: int) -> None:
        self._ranges.append(bounds := (ctypes.c_void_p(start), ctypes.c_void_p(start + size)))
        self._collector.GC_add_roots(*bounds)

    def release(self) -> None:
        for bounds in self._ranges:
            self._collector.GC_remove_roots(*bounds)


def _from_host(host: Host, code: ObjectCode, known: Mapping[str, int]) -> dict[str, int]:
    """`known`, and the host's address for each other symbol of the runtime."""
    wanted = (name for name in code.imports if name.startswith(RUNTIME_PREFIX))
    return {**{name: host.address_of(name) for name in wanted if name not in known}, **known}
