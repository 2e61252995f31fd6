"""Opens the shared libraries that code in this process calls: the user's, and the collector."""

import ctypes
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from xdsl_escape.native.compile.compiler import Collector, compile_part, compile_support
from xdsl_escape.native.jit.dynamic_symbols import publish
from xdsl_escape.native.jit.loader import Image
from xdsl_escape.support.errors import UserError

_RETAINING = ("xdsl_escape_retain", "xdsl_escape_release")
_publishing = threading.Lock()


def open_libraries(paths: Sequence[str], gc: Collector) -> list[ctypes.CDLL]:
    """Where to look for a symbol, in order."""
    libraries = [open_library(path, ctypes.RTLD_GLOBAL) for path in paths]
    if gc == "boehm":
        open_collector()
    # Code generation calls on these for what the CPU has no instruction for.
    for name in ("libm.so.6", "libgcc_s.so.1"):
        ctypes.CDLL(name, ctypes.RTLD_GLOBAL)
    return [*libraries, ctypes.CDLL(None)]


@cache
def open_collector() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libgc.so.1", ctypes.RTLD_GLOBAL)
    except OSError:
        raise UserError("--gc boehm needs libgc: install it (Debian: libgc-dev)") from None


def open_library(path: str, mode: int) -> ctypes.CDLL:
    # The loader takes a name without a slash to mean a library of the system.
    located = os.path.abspath(path) if os.path.isfile(path) else path
    try:
        return _load(located, mode)
    except OSError as error:
        reason = str(error).removeprefix(f"{located}: ")
        raise UserError(f"cannot load the library {path}: {reason}") from None


def _load(path: str, mode: int) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(path, mode)
    except OSError as error:
        if not str(error).endswith(_RETAINING):
            raise
    with _publishing:
        _publish_retaining()
    return ctypes.CDLL(path, mode)


@cache
def _publish_retaining() -> Image:
    """One copy serves every program, and the cache keeps it loaded."""
    with suppress(UserError):  # It must find libgc now, in case a later program uses that.
        open_collector()
    image = Image([compile_support("none"), compile_part("retained")], {}, _RETAINING)
    publish({name: image.address_of(name) for name in _RETAINING})
    return image
