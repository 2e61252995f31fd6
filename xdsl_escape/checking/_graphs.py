"""Compares the objects that globals and constants reach after two runs, identity included.

The run of the original leads the walk. Where it left a value undefined, or a reference to a dead
object, the other run may have anything, and its memory is not read. Objects must pair off one to
one, so these differ although every field is equal:

    obj.store_global %a, @x                 obj.store_global %a, @x
    obj.store_global %a, @y                 obj.store_global %copy_of_a, @y
"""

import math
import sys
from collections import deque
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple, Protocol

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    AnyFloat,
    IndexType,
    IntegerType,
    MemRefType,
    SymbolRefAttr,
    UnrankedMemRefType,
)
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from xdsl_escape.checking._publications import is_reference
from xdsl_escape.dialects import obj
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.memref_ops import elements, global_buffer, row_major
from xdsl_escape.interpreter.numbers import number_format
from xdsl_escape.interpreter.obj_ops import constant_object, global_value
from xdsl_escape.interpreter.values import UNDEFINED, MemRef, Object, Trap, Value, identity_of

_LONGEST_PATH = 12


class Contents(NamedTuple):
    identity: Hashable
    description: str
    lock_depth: int
    cells: Sequence[Value]


class FinalMemory(Protocol):
    """The memory that a run left. Numbers and null are as the interpreter has them."""

    deepest_lock: int

    def root(self, name: str) -> Value:
        """Returns the value of a global. Raises `KeyError` if this memory cannot show it."""

    def open(self, reference: Value, type: Attribute, like: Object | MemRef) -> Contents: ...


class Interpreted:
    def __init__(self, machine: Machine, deepest_lock: int = sys.maxsize):
        self.deepest_lock = deepest_lock
        self._machine = machine

    def root(self, name: str) -> Value:
        match self._machine.symbols.get(name):
            case obj.GlobalOp() as declaration:
                return global_value(declaration, self._machine)
            case obj.ConstantOp() as declaration:
                return constant_object(declaration, self._machine)
            case memref.GlobalOp() as declaration:
                return global_buffer(declaration, self._machine)
            case _:
                raise KeyError(name)

    def open(self, reference: Value, type: Attribute, like: Object | MemRef) -> Contents:
        identity = identity_of(reference)
        assert identity is not None
        if identity.life.ended:
            return Contents(identity, f"dead, as {identity.life.ended}", 0, ())
        if isinstance(reference, MemRef):
            return Contents(identity, describe_buffer(reference.sizes), 0, elements(reference))
        depth = min(reference.lock_depth, self.deepest_lock)
        return Contents(identity, reference.shape.description, depth, reference.cells)


def describe_buffer(sizes: Sequence[int]) -> str:
    return f"a buffer of sizes {list(sizes)}"


class _AccessPath(NamedTuple):
    step: str
    parent: "_AccessPath | None" = None

    def __str__(self) -> str:
        steps: list[str] = []
        path: _AccessPath | None = self
        while path is not None:
            steps.append(path.step)
            path = path.parent
        if len(steps) > _LONGEST_PATH:
            kept = _LONGEST_PATH // 2
            steps[kept:-kept] = [f" ({len(steps) - 2 * kept} more steps) "]
        return "".join(reversed(steps))


def graph_difference(original: Machine, other: FinalMemory) -> str | None:
    """Describes the difference that is nearest to a global, if there is any."""
    comparison = _Comparison(Interpreted(original), other)
    for name, op in original.symbols.items():
        if isinstance(op, obj.GlobalOp | obj.ConstantOp | memref.GlobalOp):
            type = obj.ref if isinstance(op, obj.ConstantOp) else op.type
            # A global that the interpreter cannot initialise is one that the run did not use.
            with suppress(KeyError, Trap):
                values = comparison.original.root(name), other.root(name)
                comparison.pending.append((_AccessPath(str(SymbolRefAttr(name))), type, *values))
    while comparison.pending:
        path, type, old, new = comparison.pending.popleft()
        if (difference := comparison.compare(path, type, old, new)) is not None:
            return f"{path} {difference}"
    return None


class _Comparison:
    def __init__(self, original: FinalMemory, other: FinalMemory):
        self.original = original
        self.pending = deque[tuple[_AccessPath, Attribute, Value, Value]]()
        self._other = other
        self._first_paths: tuple[dict[Hashable, _AccessPath], dict[Hashable, _AccessPath]] = {}, {}
        self._compared: set[tuple[Value, Value]] = set()
        self._fields = cache(_fields)

    def compare(self, path: _AccessPath, type: Attribute, old: Value, new: Value) -> str | None:
        identity = identity_of(old)
        if old is UNDEFINED or (identity is not None and identity.life.ended):
            return None
        if new is UNDEFINED:
            return "is now undefined"
        if not is_reference(type):
            if not isa(type, IntegerType | IndexType | AnyFloat):
                return None  # Each engine holds other values, such as zones, in its own way.
            # As text, NaN equals itself and the two zeros differ.
            was, now = (repr(number_format(type).to_python(value)) for value in (old, new))
            return None if was == now else f"was {was} and is now {now}"
        if old is None:
            return None if new is None else "is no longer null"
        if new is None:
            return "is now null"
        if identity is None or (old, new) in self._compared:
            return None
        self._compared.add((old, new))
        return self._compare_objects(path, type, old, new)

    def _compare_objects(
        self, path: _AccessPath, type: Attribute, old: Object | MemRef, new: Value
    ) -> str | None:
        try:
            was = self.original.open(old, type, old)
        except Trap:
            return None  # A view that reaches outside its buffer may be held, but not read.
        now = self._other.open(new, type, old)
        first_old = self._first_paths[0].setdefault(was.identity, path)
        first_new = self._first_paths[1].setdefault(now.identity, path)
        if first_old is not first_new:
            if first_old is path:
                return f"is now the same object as {first_new}"
            return f"is no longer the same object as {first_old}"
        if was.description != now.description:
            return f"was {was.description} and is now {now.description}"
        if len(was.cells) != len(now.cells):
            return f"had length {len(was.cells)} and now has length {len(now.cells)}"
        if min(was.lock_depth, self._other.deepest_lock) != now.lock_depth:
            return f"was locked {was.lock_depth} deep and is now locked {now.lock_depth} deep"
        for position, (a, b) in enumerate(zip(was.cells, now.cells, strict=True)):
            # Most cells need no second look, and naming one takes far longer than this test.
            if a is not UNDEFINED and not _is_same_plain_value(a, b):
                step, cell_type = self._cell(old, type, position)
                self.pending.append((_AccessPath(step, path), cell_type, a, b))
        return None

    def _cell(
        self, reference: Object | MemRef, type: Attribute, position: int
    ) -> tuple[str, Attribute]:
        """Returns the text that names a cell within its object, and the cell's type."""
        if isinstance(reference, MemRef):
            axes = zip(row_major(reference.sizes), reference.sizes, strict=True)
            return str([position // stride % size for stride, size in axes]), element_type_of(type)
        if isinstance(origin := reference.shape.origin, obj.ClassOp):
            return self._fields(origin)[position]
        return f"[{position}]", origin


def _fields(declaration: obj.ClassOp) -> list[tuple[str, Attribute]]:
    return [(f".{field.sym_name.data}", field.type) for field in declaration.all_fields()]


def _is_same_plain_value(a: Value, b: Value) -> bool:
    if isinstance(a, float):
        return a == b and math.copysign(1, a) == math.copysign(1, b)
    return (a is None or isinstance(a, int)) and a == b


def element_type_of(type: Attribute) -> Attribute:
    assert isa(type, MemRefType) or isa(type, UnrankedMemRefType)
    return type.element_type
