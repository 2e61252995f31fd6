"""Values that exist before the program starts: literals, and what initialisers leave behind."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypeAlias

from . import descriptors
from .model import Class, Field, Number


@dataclass(eq=False, repr=False)
class Instance:
    type: Class
    cells: dict[Field, Constant] = field(default_factory=lambda: {})
    maker: Class | None = None
    """The class whose initialiser made the object. Literals have none."""

    def get(self, member: Field) -> Constant:
        return self.cells.get(member, zero(member.descriptor))


@dataclass(eq=False, repr=False)
class Array:
    descriptor: str
    elements: list[Constant]
    maker: Class | None = None
    is_frozen: bool = False
    """No code writes to the array any more, so that any initialiser may read it."""


@dataclass(frozen=True)
class Unknown:
    """The result of something unsupported that an initialiser of the JDK asked for."""

    descriptor: str
    reason: str


Constant: TypeAlias = Number | Instance | Array | Unknown | None


def zero(descriptor: str) -> Constant:
    if descriptors.is_reference(descriptor):
        return None
    return Number(descriptors.on_stack(descriptor), 0.0 if descriptor in ("F", "D") else 0)


def reachable(roots: list[Constant]) -> list[Instance | Array | Unknown]:
    """Returns the objects among the roots, and all that they lead to."""
    found: dict[Instance | Array | Unknown, None] = {}
    pending = list(roots)
    while pending:
        value = pending.pop()
        if value is None or isinstance(value, Number) or value in found:
            continue
        found[value] = None
        if isinstance(value, Instance):
            pending += value.cells.values()
        elif isinstance(value, Array):
            pending += value.elements
    return list(found)
