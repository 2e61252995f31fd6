"""The two intrinsics of the kernel language, as plain Python stand-ins."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

F = TypeVar("F", bound=Callable[..., object])


class _NoLock:
    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, value: object, traceback: object) -> None:
        return None


_NO_LOCK = _NoLock()


def locked(obj: object) -> _NoLock:
    """Hold the re-entrant monitor of `obj` for a `with` block. Python takes no lock."""
    return _NO_LOCK


def noinline(function: F) -> F:
    """Forbid inlining of `function`. Python returns it unchanged."""
    return function
