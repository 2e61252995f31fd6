"""A state says which objects are virtual at one point, and who may refer to them.

A reference has a set of *targets*: slots, and perhaps something outside them. With one target it
is certain, and all is as in classical partial escape analysis. With several it is *maybe virtual*,
and at run time a tag per slot says which target it has.

    %p = scf.if %c { yield (alloc @Box) } else { yield %real }      one slot, or outside

Invariants:
- Only the holders listed here can refer to a virtual object. Real objects never do.
- A holder's tags are kept up only while it is uncertain, and its own variable only while it may
  be real.
- A slot may be empty at run time. What is said of its cells holds only while it is occupied.

Scalar cells are not part of the state, so a scalar store never costs the solver another round.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation

from xdsl_escape.passes.obj_partial_sroa._plan.variables import (
    FALSE,
    IRRELEVANT,
    TRUE,
    Blank,
    Choice,
    Holder,
    Integer,
    Source,
    View,
    VirtualCell,
    VirtualSlot,
)
from xdsl_escape.semantics.constants import is_nothing
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.support.graphs import post_order


class Outside(Enum):
    NOTHING = auto()
    """The reference is null, undefined or freed."""
    ESCAPED = auto()
    """An object that was virtual, which makes this the rare case."""
    FOREIGN = auto()
    """Any real object, or null."""


class TargetSet(NamedTuple):
    slots: tuple[VirtualSlot, ...] = ()
    outside: frozenset[Outside] = frozenset()
    owned: frozenset[VirtualSlot] = frozenset()
    """The slots that the holder refers to whenever they are occupied. So testing one reference
    settles its aliases too."""

    @staticmethod
    def exactly(slot: VirtualSlot) -> TargetSet:
        return TargetSet((slot,), frozenset(), frozenset((slot,)))

    @property
    def certain_slot(self) -> VirtualSlot | None:
        return self.slots[0] if len(self.slots) == 1 and not self.outside else None

    @property
    def is_tagged(self) -> bool:
        return len(self.slots) + bool(self.outside) > 1

    @property
    def may_be_real(self) -> bool:
        return bool(self.outside - NOTHING.outside)

    def without(self, gone: Collection[VirtualSlot], instead: Outside | None = None) -> TargetSet:
        slots = tuple(slot for slot in self.slots if slot not in gone)
        outside = self.outside if instead is None else self.outside | {instead}
        # No target is left only where the code cannot run.
        owned = self.owned.difference(gone)
        return TargetSet(slots, outside, owned) if slots or outside else NOTHING


NOTHING = TargetSet(outside=frozenset({Outside.NOTHING}))
ESCAPED = TargetSet(outside=frozenset({Outside.ESCAPED}))
FOREIGN = TargetSet(outside=frozenset({Outside.FOREIGN}))

_Tables = tuple[dict[VirtualSlot, int | None], dict[Holder, TargetSet]]


class SlotPool:
    """Gives out the same slots on every visit, so that the solver can tell when nothing changed."""

    def __init__(
        self,
        slots: dict[tuple[Operation, Shape], list[VirtualSlot]] | None = None,
        is_reserved: Callable[[VirtualSlot], bool] = lambda slot: False,
    ):
        self._slots = {} if slots is None else slots
        self._is_reserved = is_reserved

    def within(self, part: State, whole: State) -> SlotPool:
        """Returns a pool for work on a part, which leaves the slots of the rest alone."""
        inside, anywhere = part.slots, whole.slots
        return SlotPool(
            self._slots, lambda s: (s in anywhere and s not in inside) or self._is_reserved(s)
        )

    def unused(
        self, site: Operation, shape: Shape, *in_use: Collection[VirtualSlot]
    ) -> VirtualSlot:
        slots = self._slots.setdefault((site, shape), [])
        for slot in slots:
            if not self._is_reserved(slot) and not any(slot in used for used in in_use):
                return slot
        slots.append(VirtualSlot(site, shape))
        return slots[-1]


@dataclass
class State:
    """The virtual objects at one point. Copies share their tables until one changes."""

    slots: Mapping[VirtualSlot, int | None] = field(default_factory=dict[VirtualSlot, int | None])
    """The lock depth of each slot, or None if only its variable knows."""
    holders: Mapping[Holder, TargetSet] = field(default_factory=dict[Holder, TargetSet])
    """The live references that were ever virtual, and every reference cell of every slot."""
    _own: _Tables | None = field(default=None, compare=False)

    def copy(self) -> State:
        self._own = None
        return State(self.slots, self.holders)

    def _writable(self) -> _Tables:
        if self._own is None:
            self.slots, self.holders = self._own = dict(self.slots), dict(self.holders)
        return self._own

    def set_depth(self, slot: VirtualSlot, depth: int | None) -> None:
        self._writable()[0][slot] = depth

    def set_targets(self, holder: Holder, targets: TargetSet) -> None:
        self._writable()[1][holder] = targets

    def drop(self, holder: Holder) -> TargetSet | None:
        return self._writable()[1].pop(holder) if holder in self.holders else None

    def replace(self, old: State, new: State) -> None:
        slots, holders = self._writable()
        for slot in old.slots.keys() - new.slots.keys():
            del slots[slot]
        for holder in old.holders.keys() - new.holders.keys():
            del holders[holder]
        slots.update(new.slots)
        holders.update(new.holders)

    def targets(self, holder: Holder) -> TargetSet:
        if (known := self.holders.get(holder)) is not None:
            return known
        return NOTHING if is_nothing(holder) else FOREIGN

    def tag(self, holder: Holder, slot: VirtualSlot | None) -> Source:
        targets = self.targets(holder)
        if slot is None or slot not in targets.slots:
            return FALSE
        return slot.tag(holder) if targets.is_tagged else TRUE

    def real_value(self, holder: Holder) -> Source:
        """Returns what the holder holds when it refers to no slot."""
        targets = self.holders.get(holder)
        if targets is None or targets.may_be_real:
            return holder
        return Blank(holder.type) if targets.outside else IRRELEVANT

    def identity(self, holder: Holder) -> Source:
        """Returns what the holder holds in the original program, where every object is real."""
        value = self.real_value(holder)
        for slot in self.targets(holder).slots:
            original = View(slot.identity, slot.shape, holder.type)
            value = Choice(self.tag(holder, slot), original, value)
        return value

    def lock_depth(self, slot: VirtualSlot) -> Source:
        depth = self.slots[slot]
        return slot.lock_depth if depth is None else Integer(depth, IndexType())

    def certain_links(self, slot: VirtualSlot) -> list[VirtualSlot]:
        targets = (self.holders[link].certain_slot for link in slot.links)
        return [target for target in targets if target is not None]

    def tagged_slots(self) -> set[VirtualSlot]:
        return {slot for t in self.holders.values() if t.is_tagged for slot in t.slots}

    def surely_occupied(self) -> set[VirtualSlot]:
        roots = (targets.certain_slot for targets in self._roots())
        return set(post_order((slot for slot in roots if slot is not None), self.certain_links))

    def unreachable(self) -> list[VirtualSlot]:
        roots = (slot for targets in self._roots() for slot in targets.slots)
        reached = self._below(roots, lambda targets: targets.slots)
        return [slot for slot in self.slots if slot not in reached]

    def remove(self, slots: Iterable[VirtualSlot]) -> None:
        for slot in slots:
            del self._writable()[0][slot]
            for link in slot.links:
                self.drop(link)

    def referrers(self, slots: Collection[VirtualSlot]) -> list[Holder]:
        wanted = set(slots)
        return [holder for holder, t in self.holders.items() if not wanted.isdisjoint(t.slots)]

    def assume_target(self, holder: Holder, slot: VirtualSlot | None) -> None:
        """Narrows to the case where the holder, which must exist, refers to this slot or none."""
        targets = self.targets(holder)
        if slot is None:
            self.set_targets(holder, TargetSet(outside=targets.outside))
        else:
            self.set_targets(holder, TargetSet.exactly(slot))
            self.assume_occupied(slot)
        self.assume_empty(targets.owned - {slot})

    def assume_occupied(self, first: VirtualSlot) -> None:
        owners = defaultdict[VirtualSlot, list[Holder]](list)
        for holder, targets in self.holders.items():
            for slot in targets.owned:
                owners[slot].append(holder)
        displaced: set[VirtualSlot] = set()

        def implied(slot: VirtualSlot) -> list[VirtualSlot]:
            for owner in owners[slot]:
                displaced.update(self.holders[owner].owned - {slot})
                self.set_targets(owner, TargetSet.exactly(slot))
            containers = [owner.slot for owner in owners[slot] if isinstance(owner, VirtualCell)]
            return containers + self.certain_links(slot)

        post_order([first], implied)
        self.assume_empty(displaced)

    def assume_empty(self, slots: Iterable[VirtualSlot]) -> None:
        if empty := self._below(filter(self.slots.__contains__, slots), lambda to: to.owned):
            self.remove(empty)
            for holder in self.referrers(empty):
                self.set_targets(holder, self.holders[holder].without(empty))

    def _below(
        self, slots: Iterable[VirtualSlot], follow: Callable[[TargetSet], Iterable[VirtualSlot]]
    ) -> set[VirtualSlot]:
        def held(slot: VirtualSlot) -> Iterable[VirtualSlot]:
            return (to for link in slot.links for to in follow(self.holders[link]))

        return set(post_order(slots, held))

    def _roots(self) -> list[TargetSet]:
        return [t for holder, t in self.holders.items() if not isinstance(holder, VirtualCell)]
