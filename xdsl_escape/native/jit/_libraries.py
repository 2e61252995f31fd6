"""Opens the user's shared libraries, for code in this process to call."""

import ctypes
import os
from collections.abc import Sequence

from xdsl_escape.native.child import libc
from xdsl_escape.native.jit._dynamic_symbols import publish
from xdsl_escape.native.jit._host import shared_runtime
from xdsl_escape.support.errors import UserError

_RETAINING = ("xdsl_escape_retain", "xdsl_escape_release")


def open_libraries(paths: Sequence[str], mode: int) -> list[ctypes.CDLL]:
    """Returns where to look for a symbol, in order."""
    return [*(_open(path, mode) for path in paths), libc]


def _open(path: str, mode: int) -> ctypes.CDLL:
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
    # This copy of the two serves every program, whichever collector that has.
    publish({name: shared_runtime("builtin")[name] for name in _RETAINING})
    return ctypes.CDLL(path, mode)
