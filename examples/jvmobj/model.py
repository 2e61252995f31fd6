"""Classes, fields and methods, as the rest of the compiler sees them. Each equals only itself."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntFlag
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from . import descriptors
from .errors import printable

if TYPE_CHECKING:
    from .instructions import Code


class Access(IntFlag):
    NONE = 0
    PUBLIC = 0x1
    PRIVATE = 0x2
    PROTECTED = 0x4
    STATIC = 0x8
    FINAL = 0x10
    SYNCHRONIZED = 0x20
    INTERFACE = 0x200
    ABSTRACT = 0x400
    ENUM = 0x4000


class Number(NamedTuple):
    """A constant whose kind is `I`, `J`, `F` or `D`."""

    kind: str
    value: int | float


class Member(NamedTuple):
    """A field or method as an instruction names it, before it is resolved."""

    owner: str
    name: str
    descriptor: str

    def __str__(self) -> str:
        return f"{java_name(self.owner)}.{printable(self.name)}"


def java_name(name: str) -> str:
    return printable(name.replace("/", "."))


@dataclass(eq=False, repr=False)
class Field:
    owner: Class
    access: Access
    name: str
    descriptor: str
    initial: Number | str | None = None

    @property
    def is_static(self) -> bool:
        return Access.STATIC in self.access

    @property
    def is_final(self) -> bool:
        return Access.FINAL in self.access

    def __str__(self) -> str:
        return f"{self.owner}.{printable(self.name)}"


@dataclass(eq=False, repr=False)
class Method:
    owner: Class
    access: Access
    name: str
    descriptor: str
    source: str
    decode: Callable[[], Code] | None = None
    """Gives a fresh copy of the code. Abstract and native methods have none."""

    @property
    def is_static(self) -> bool:
        return Access.STATIC in self.access

    @property
    def key(self) -> str:
        return self.name + self.descriptor

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """The types of the arguments, starting with the receiver if there is one."""
        declared = descriptors.signature(self.descriptor).parameters
        return declared if self.is_static else (self.owner.descriptor, *declared)

    @cached_property
    def parameter_slots(self) -> list[int]:
        widths = [1 + descriptors.is_wide(parameter) for parameter in self.parameters]
        return [sum(widths[:position]) for position in range(len(widths))]

    @property
    def result(self) -> str:
        return descriptors.signature(self.descriptor).result

    def __str__(self) -> str:
        return f"{self.owner}.{printable(self.name)}"


@dataclass(eq=False, repr=False)
class Class:
    name: str
    access: Access
    base: Class | None
    interfaces: list[Class]
    is_library: bool
    """The class is the JDK's or a stand-in, and not the user's."""
    source: str = "unknown"
    simple_name: str = ""
    generic_signature: str = ""
    host: Class | None = None
    """For a lambda, the class whose code makes it."""
    fields: dict[tuple[str, str], Field] = field(default_factory=dict[tuple[str, str], Field])
    methods: dict[str, Method] = field(default_factory=dict[str, Method])

    @property
    def is_interface(self) -> bool:
        return Access.INTERFACE in self.access

    @property
    def descriptor(self) -> str:
        return descriptors.of_class(self.name)

    @property
    def package(self) -> str:
        return self.name.rpartition("/")[0]

    @cached_property
    def lineage(self) -> list[Class]:
        """The class and then its bases, nearest first."""
        return [self] if self.base is None else [self, *self.base.lineage]

    @cached_property
    def supertypes(self) -> dict[str, Class]:
        """By name, the lineage and then every interface."""
        parents = [*self.interfaces, *([] if self.base is None else [self.base])]
        inherited = [each for parent in parents for each in parent.supertypes.values()]
        return {each.name: each for each in (*self.lineage, *inherited)}

    def is_a(self, other: Class) -> bool:
        return other.name in self.supertypes

    def instance_fields(self) -> list[Field]:
        """Returns the fields of an object, inherited ones first."""
        declared = (each for owner in reversed(self.lineage) for each in owner.fields.values())
        return [each for each in declared if not each.is_static]

    def field_named(self, name: str) -> Field:
        return next(each for each in self.fields.values() if each.name == name)

    def __str__(self) -> str:
        return java_name(self.name)
