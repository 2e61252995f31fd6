"""The mutable variables that stand in for objects, and the expressions that they are given.

A plan reads and assigns these freely. The rewrite turns them into SSA values.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from xdsl.dialects.builtin import IndexType, i1
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_escape.rewrite.ssa import Variable
from xdsl_escape.semantics import is_reference
from xdsl_escape.semantics.shape import Place, Shape


class Scratch(Variable):
    """A variable that lives within the steps of one op, and is assigned as soon as it is made."""


class Identity(Variable):
    """The object that the original program has in a slot's place. Only an audit keeps it."""


class VirtualCell(Variable):
    def __init__(self, slot: VirtualSlot, position: int, place: Place):
        super().__init__(place.type, _joined(slot.name_hint, slot.shape.label(place)))
        self.slot = slot
        self.position = position
        self.place = place


Holder: TypeAlias = SSAValue | Variable
"""Anything that holds a value. An SSA value whose op is removed becomes a variable too."""


class VirtualSlot:
    """The variables for one virtual object at a time.

    A site is not an object: a loop may have several of a site's slots live, and a join moves
    other sites' objects into them. The site only names the slot.
    """

    def __init__(self, site: Operation, shape: Shape):
        self.site = site
        self.shape = shape
        self.name_hint = site.results[0].name_hint
        self.cells = [VirtualCell(self, index, place) for place, index in shape.positions.items()]
        self.links = [cell for cell in self.cells if is_reference(cell.type)]
        self.occupied = Variable(i1, _joined(self.name_hint, "virtual"))
        self.lock_depth = Variable(IndexType(), _joined(self.name_hint, "locks"))
        self.identity = Identity(shape.reference_type, self.name_hint)
        self._tags: dict[Holder, Variable] = {}

    def cell_at(self, place: Place) -> VirtualCell:
        return self.cells[self.shape.positions[place]]

    def tag(self, holder: Holder) -> Variable:
        """Returns the variable that is true while the holder refers to this slot."""
        if holder not in self._tags:
            self._tags[holder] = Variable(i1, _joined(holder.name_hint, "virtual"))
        return self._tags[holder]


def values_added_by(slots: Iterable[VirtualSlot]) -> int:
    """Returns how many more values the cells of these slots are than their references."""
    return sum(max(len(slot.cells) - 1, 0) for slot in slots)


def _joined(owner: str | None, part: str) -> str | None:
    return "_".join(name for name in (owner, part) if name) or None


@dataclass(frozen=True)
class Integer:
    value: int
    type: Attribute


@dataclass(frozen=True)
class Blank:
    """Zero or null if `zeroed` and the type has such a value, or else undefined."""

    type: Attribute
    zeroed: bool = True


@dataclass(frozen=True)
class Irrelevant:
    """Nothing depends on the variable until it is assigned again, so any value will do."""


@dataclass(frozen=True)
class Choice:
    condition: Source
    if_true: Source
    if_false: Source


@dataclass(frozen=True)
class Sum:
    variable: Variable
    addend: int


@dataclass(frozen=True)
class NotZero:
    variable: Variable


@dataclass(frozen=True)
class View:
    """A reference that `shape` built, under another type."""

    reference: Variable
    shape: Shape
    type: Attribute


Source: TypeAlias = Holder | Integer | Blank | Irrelevant | Choice | Sum | NotZero | View

TRUE = Integer(True, i1)
FALSE = Integer(False, i1)
IRRELEVANT = Irrelevant()
