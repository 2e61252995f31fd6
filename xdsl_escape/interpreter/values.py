"""Run-time values other than numbers. Null is `None`."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Literal, Protocol, TypeAlias

from xdsl.dialects import func
from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerType
from xdsl.ir import Attribute, Operation

from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.failures import NULL
from xdsl_escape.support.errors import UserError

Value: TypeAlias = Any
"""A run-time value. Its Python type follows from its IR type, which the verifier has checked."""

UNDEFINED: Value = object()
"""A value of any type that may be copied and computed with, but not observed. It is poison."""

MAX_CELLS = 2**28


class Trap(Exception):
    """An error of the program. Whoever catches it knows the op."""

    def at(self, op: Operation) -> UserError:
        return UserError(str(self), op)


class ProgramFailed(UserError):
    """A run that ended in an error which native code reports too, so that it can be compared."""

    def __init__(self, cause: str, op: Operation):
        super().__init__(cause, op)
        self.op = op


class Reported(Trap):
    """An error that native code reports too."""

    def at(self, op: Operation) -> UserError:
        return ProgramFailed(str(self), op)


class CannotInterpret(UserError):
    """The program may be right, but it needs more than the interpreter has."""


class Limitation(Trap):
    """A program that needs more than the interpreter has."""

    def at(self, op: Operation) -> UserError:
        return CannotInterpret(str(self), op)


def observed(value: Value) -> Value:
    if value is UNDEFINED:
        raise Trap("use of an undefined value")
    return value


def initial_value(type: Attribute) -> Value:
    """Returns what a fresh field, element or global holds."""
    if isinstance(type, IntegerType | IndexType):
        return 0
    if isinstance(type, AnyFloat):
        return 0.0
    return None if isinstance(type, obj.RefType) else UNDEFINED


def filled(value: Value, count: int) -> list[Value]:
    if count > MAX_CELLS:
        raise Limitation(
            f"cannot allocate {count} elements: the interpreter's limit is {MAX_CELLS}"
        )
    return [value] * count


@dataclass(slots=True, eq=False)
class Lifespan:
    """The span of life that is shared by all that dies at the same moment."""

    ended: str | None = None
    """The reason that it is over, which finishes the sentence "... past its life:"."""
    is_comparable: bool = False
    """True if a dead object may be compared, as that is how references to a moved one are found."""
    placement: Literal["heap", "zone", "static"] | None = None
    """The placement of its objects, unless they are on the stack or are buffers."""


@dataclass(slots=True, eq=False)
class ZoneState:
    life: Lifespan = field(default_factory=lambda: Lifespan(placement="zone"))
    """The lifespan of the objects that it holds now. Released ones keep an earlier, endless one."""
    objects: int = 0
    bytes: int = 0


@dataclass(frozen=True, slots=True, eq=False)
class RuntimeType:
    """A class, or the arrays of one element type. A run has one instance for each."""

    origin: obj.ClassOp | Attribute
    description: str
    classes: frozenset[obj.ClassOp | obj.InterfaceOp] = frozenset()
    """The class, and the classes and interfaces above it. Arrays have none."""
    methods: dict[str, func.FuncOp] = field(default_factory=dict[str, func.FuncOp])
    immutable: int = 0
    """A bit for the position of each immutable field."""


@dataclass(slots=True, eq=False)
class Object:
    """An object or an array."""

    shape: RuntimeType
    cells: list[Value]
    bytes: int
    life: Lifespan
    lock_depth: int = 0
    room: int = 0
    """The bytes of the memory that it took over, if it did."""
    sealed: int = 0
    """A bit for each immutable field that has its final value. Nonzero in an immutable array."""
    hash: int = 0
    """Its identity hash, once that has been asked for."""


def alive(reference: Object | None) -> Object:
    if reference is None:
        raise Reported(NULL)
    if reference.life.ended:
        raise Trap(f"use of an object past its life: {reference.life.ended}")
    return reference


class StorageKind(Enum):
    HEAP = "a heap buffer"
    STACK = "a stack buffer"
    GLOBAL = "a global"
    CONSTANT = "a constant global"


@dataclass(slots=True, eq=False)
class Storage:
    """One `memref` allocation, whatever the views of it."""

    kind: StorageKind
    life: Lifespan


class CellSequence(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, position: int, /) -> Value: ...
    def __setitem__(self, position: int, value: Value, /) -> None: ...


@dataclass(slots=True, eq=False)
class MemRef:
    """A strided view of a buffer's cells. Its numbers are plain signed integers."""

    buffer: Storage
    cells: CellSequence
    offset: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]


def identity_of(value: Value) -> Object | Storage | None:
    """Returns the allocation that a value refers to, or None for null and for any other value."""
    if isinstance(value, MemRef):
        return value.buffer
    return value if isinstance(value, Object) else None
