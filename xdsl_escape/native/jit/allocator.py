"""The user's own allocator, for code that the JIT loads. In a build, the linker finds it."""

import ctypes
from collections.abc import Sequence

from xdsl_escape.native.jit.loader import Image

ALLOCATOR = "xdsl_escape_allocator"
"""A heap's variable: null, or the function that takes over its allocations."""

_USER_ALLOC = "xdsl_escape_user_alloc"


def user_allocator(libraries: Sequence[ctypes.CDLL]) -> int | None:
    """The address of the first that the libraries define."""
    found = (library[_USER_ALLOC] for library in libraries if hasattr(library, _USER_ALLOC))
    return next((ctypes.cast(function, ctypes.c_void_p).value for function in found), None)


def install_allocator(heap: Image, libraries: Sequence[ctypes.CDLL]) -> None:
    """`heap` must export `ALLOCATOR`."""
    ctypes.c_void_p.from_address(heap.address_of(ALLOCATOR)).value = user_allocator(libraries)
