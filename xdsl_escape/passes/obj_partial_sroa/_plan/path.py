"""A path is a stretch of execution: a state, and the steps that keep the variables in line.

Maybe-virtual references need just one mechanism, `Path.split`: take each target in turn, do what
a certain reference would, and join the outcomes like any other paths.

    %v = obj.load %p[@Box::@v]      =>      %v = scf.if %p_virtual { %p_v } else { obj.load ... }
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from xdsl.ir import Operation

from xdsl_escape.passes.obj_partial_sroa._plan import steps as s
from xdsl_escape.passes.obj_partial_sroa._plan._merge import Moves, StateMerge, handover
from xdsl_escape.passes.obj_partial_sroa._plan._parts import part_around
from xdsl_escape.passes.obj_partial_sroa._plan._state import (
    ESCAPED,
    NOTHING,
    Outside,
    SlotPool,
    State,
    TargetSet,
)
from xdsl_escape.passes.obj_partial_sroa._plan.demotions import Demotions, Meeting, TooIntricate
from xdsl_escape.passes.obj_partial_sroa._plan.variables import (
    IRRELEVANT,
    TRUE,
    Blank,
    Choice,
    Holder,
    Scratch,
    Source,
    View,
    VirtualCell,
    VirtualSlot,
)
from xdsl_escape.semantics import is_reference
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.support.graphs import post_order

# Splits nest when an escape follows uncertain links, so their number can be exponential.
_MOST_TARGETS = 16
_DEEPEST_SPLIT = 8
_MOST_ARMS_IN_A_SPLIT = 256
_MOST_SHARERS = 5


class Cause(Enum):
    USE = auto()
    MEETING = auto()
    """The object's site is barred where it is about to meet other references."""
    HELD = auto()
    """An object that refers to it is being built."""
    RUN_TIME_INDEX = auto()
    IN_PLACE = auto()
    """The object is a pinned copy, built by the op that made it."""


class Born(NamedTuple):
    slot: VirtualSlot
    surely: bool
    """The birth is certain. Within a split, other arms may have something else in the slot."""


class Built(NamedTuple):
    slot: VirtualSlot
    cause: Cause
    pointer: Scratch


_Move = tuple[VirtualSlot, VirtualSlot]
_Crowd = tuple[Operation, list[VirtualSlot]]
Event: TypeAlias = Born | Built | Moves | Operation
"""An op comes after the events that it caused."""


@dataclass
class Trace:
    """What became of objects along a path. The cost model reads this."""

    builds: list[Built] = field(default_factory=list[Built])
    gains: list[VirtualSlot] = field(default_factory=list[VirtualSlot])
    """The slots that saved something here: the object, one that it held, a lock or a dispatch."""
    moves: list[_Move] = field(default_factory=list[_Move])
    log: list[Event] = field(default_factory=list[Event])
    """The events in order, for `account` to replay."""
    crowds: list[_Crowd] = field(default_factory=list[_Crowd])
    """The objects that are virtual across an op, where their cells could grow the frame."""


class Path:
    def __init__(self, state: State, pool: SlotPool, demotions: Demotions):
        self.state = state.copy()
        self.pool = pool
        self.demotions = demotions
        self.steps: list[s.Step] = []
        self.trace = Trace()
        self._released: list[VirtualSlot] = []
        self._depth = 0
        self._arms = [0]
        """The number of arms in the whole split that the path is in. Its forks share the list."""

    def take_steps(self) -> list[s.Step]:
        steps, self.steps = self.steps, []
        return steps

    def slot_of(self, holder: Holder) -> VirtualSlot | None:
        return self.state.targets(holder).certain_slot

    def assign(self, holder: Holder, source: Source) -> None:
        self.steps.append(s.Assign({holder: source}))

    def point(self, holder: Holder, targets: TargetSet) -> None:
        if (old := self.state.holders.get(holder)) is not None:
            self._released += old.slots
        self.state.set_targets(holder, targets)

    def move(self, sources: Mapping[Holder, Holder]) -> None:
        """Copies values, virtual or not, all at once."""
        values: dict[Holder, Source] = {}
        pointers: dict[Holder, TargetSet] = {}
        for holder, source in sources.items():
            values[holder] = self.state.real_value(source)
            if is_reference(holder.type):
                targets = self.state.targets(source)
                if (slot := targets.certain_slot) is not None:
                    targets = TargetSet.exactly(slot)
                elif targets.is_tagged:
                    values.update((slot.tag(holder), slot.tag(source)) for slot in targets.slots)
                pointers[holder] = targets
        for holder, targets in pointers.items():
            self.point(holder, targets)
        self.steps.append(s.Assign(values))

    def borrow(self, source: Holder) -> Scratch:
        scratch = Scratch(source.type, None)
        self.move({scratch: source})
        return scratch

    def forget(self, holders: Iterable[Holder]) -> None:
        for holder in holders:
            if (targets := self.state.drop(holder)) is not None:
                self._released += targets.slots
        # Garbage is harmless for a while. Waiting for enough of it pays for the search.
        if len(self._released) > len(self.state.holders) + _MOST_TARGETS:
            self.collect()

    def collect(self) -> None:
        """Drops the objects that nothing reaches. Each is an allocation saved."""
        suspects, self._released = self._released, []
        if not all(map(self._is_obviously_settled, suspects)):
            dead = part_around(self.state, suspects).unreachable()
            self.trace.gains += dead
            self.state.remove(dead)

    def _is_obviously_settled(self, slot: VirtualSlot) -> bool:
        first_name = self.state.holders.get(slot.site.results[0])
        return slot not in self.state.slots or (first_name is not None and slot in first_name.slots)

    def create(
        self, site: Operation, shape: Shape, contents: Sequence[Holder] | None
    ) -> VirtualSlot:
        slot = self.pool.unused(site, shape, self.state.slots)
        self.state.set_depth(slot, 0)
        self.trace.log.append(Born(slot, not self._depth))
        self.point(site.results[0], TargetSet.exactly(slot))
        values: dict[Holder, Source] = {slot.occupied: TRUE, site.results[0]: IRRELEVANT}
        if contents is None:
            values.update((cell, Blank(cell.type, shape.zeroed)) for cell in slot.cells)
            for link in slot.links:
                self.state.set_targets(link, NOTHING)
        else:
            self.move(dict(zip(slot.cells, contents, strict=True)))
        self.steps += s.Assign(values), s.Create(slot, site.results[0], contents is None)
        return slot

    @contextmanager
    def narrowed_to(self, holders: Iterable[Holder]) -> Generator[None]:
        """Hides for a while all that is not connected to the holders, to make splits cheap."""
        self.collect()
        whole, pool, part = self.state, self.pool, part_around(self.state, holders)
        self.state, self.pool = part.copy(), pool.within(part, whole)
        yield
        whole.replace(part, self.state)
        self.state, self.pool = whole, pool

    def split(
        self,
        holder: Holder,
        body: Callable[[Path], None],
        accepts: Callable[[VirtualSlot | None], bool] = lambda target: True,
    ) -> None:
        """Runs `body` for each target, with the holder certain to refer to that slot or to none.

        `accepts` is False of a slot, or of None for null, if that would be an error. The caller
        rules such cases out. There must be some other.
        """
        targets = self.state.targets(holder)
        if not targets.is_tagged:
            body(self)
            return
        cases = self.cases(holder, accepts)
        if len(cases) == 1:
            self._assume(holder, cases[0])
            body(self)
            return
        self._admit(targets.slots, len(cases))
        arms: list[tuple[Source, Path, bool]] = []
        for slot in cases:
            arm = self.fork()
            arm._assume(holder, slot)
            body(arm)
            is_rare = slot is None and targets.outside == ESCAPED.outside
            arms.append((self.state.tag(holder, slot), arm, is_rare))
        self.join(arms)

    def cases(
        self, holder: Holder, accepts: Callable[[VirtualSlot | None], bool]
    ) -> list[VirtualSlot | None]:
        targets = self.state.targets(holder)
        outside = targets.may_be_real or (bool(targets.outside) and accepts(None))
        return [*filter(accepts, targets.slots), *([None] if outside else [])]

    def _assume(self, holder: Holder, slot: VirtualSlot | None) -> None:
        self._released += self.state.slots
        self.state.assume_target(holder, slot)

    def _admit(self, slots: Collection[VirtualSlot], arms: int) -> None:
        self._arms[0] = arms + (self._arms[0] if self._depth else 0)
        if (
            len(slots) > _MOST_TARGETS
            or self._depth >= _DEEPEST_SPLIT
            or self._arms[0] > _MOST_ARMS_IN_A_SPLIT
        ):
            raise TooIntricate([slot.site for slot in slots])

    def fork(self) -> Path:
        self.demotions.count_case()
        self.collect()
        arm = Path(self.state, self.pool, self.demotions)
        arm.trace, arm._arms, arm._depth = self.trace, self._arms, self._depth + 1
        return arm

    def join(self, arms: Sequence[tuple[Source, Path, bool]], at: Meeting | None = None) -> None:
        """Goes on from wherever these forks, each with its condition and coldness, end."""
        paths = [path for _, path, _ in arms]
        while True:
            merge = StateMerge(self.pool)
            for path in paths:
                path.prepare_to_meet(at)
            moves = [merge.add(path.state) for path in paths]
            arrivals = [(path.state, moved) for path, moved in zip(paths, moves, strict=True)]
            if at is None or not self.demotions.bar(
                at, untaggable(merge, arrivals, self.demotions), self.demotions.why_untagged
            ):
                break
        for path, moved in zip(paths, moves, strict=True):
            path.steps.append(handover(path.state, merge.state, moved, lambda slot: False))
            self.trace.moves += moved.items()
            self.trace.log.append(moved)
        self.state = merge.state.copy()
        self.steps.append(s.Branch([s.Arm(when, path.steps, cold) for when, path, cold in arms]))

    def prepare_to_meet(self, meeting: Meeting | None) -> None:
        self.collect()
        barred = () if meeting is None else self.demotions.barred_at(meeting)
        while barred and (slot := next((o for o in self.state.slots if o.site in barred), None)):
            self._evict(slot)
            self.collect()

    def _evict(self, slot: VirtualSlot) -> None:
        if slot in self.state.surely_occupied():
            self.materialize(slot, Cause.MEETING)
            return
        self._admit([slot], 2)
        occupied, empty = self.fork(), self.fork()
        occupied.state.assume_occupied(slot)
        empty.state.assume_empty([slot])
        for arm in (occupied, empty):
            arm._released += self.state.slots
        if slot in occupied.state.slots:
            occupied.materialize(slot, Cause.MEETING)
        self.join([(slot.occupied, occupied, False), (TRUE, empty, False)])

    def compact(self) -> None:
        """Shares a slot between objects that are never there at once.

        Without this, `best = c ? fresh : best` could need one more slot on each trip of a loop.
        """
        for holder in [h for h, targets in self.state.holders.items() if len(targets.slots) > 1]:
            slots = self.state.holders.get(holder, TargetSet()).slots
            if len({slot.shape for slot in slots}) == len(slots):
                continue
            if self._exists(holder) and self._try_to_compact([holder]):
                continue
            # With `lo` and `hi` both among three slots, it takes both tests to find one empty.
            group = self._ways_to(slots)
            if 1 < len(group) <= _MOST_SHARERS:
                with suppress(TooIntricate):
                    self._try_to_compact(group)

    def _exists(self, holder: Holder) -> bool:
        return not isinstance(holder, VirtualCell) or holder.slot in self.state.surely_occupied()

    def _ways_to(self, slots: Collection[VirtualSlot]) -> list[Holder]:
        """Returns the tagged holders that lead to these slots, outer ones before their cells."""
        state = self.state

        def ways_in(holder: Holder) -> list[Holder]:
            return state.referrers([holder.slot]) if isinstance(holder, VirtualCell) else []

        holders = post_order(state.referrers(slots), ways_in)
        return [holder for holder in holders if state.holders[holder].is_tagged]

    def _try_to_compact(self, holders: Sequence[Holder]) -> bool:
        def settle(path: Path, rest: Sequence[Holder]) -> None:
            if rest and path._exists(rest[0]):
                path.split(rest[0], lambda arm: settle(arm, rest[1:]))
            elif rest:
                settle(path, rest[1:])

        trial = Path(self.state, self.pool, self.demotions)
        settle(trial, holders)
        if len(trial.state.slots) >= len(self.state.slots):
            return False
        self.state = trial.state
        self.steps += trial.steps
        self.trace.gains += trial.trace.gains
        self.trace.moves += trial.trace.moves
        self.trace.log += trial.trace.log
        return True

    def escape(self, holder: Holder, cause: Cause = Cause.USE) -> None:
        """Makes the holder's object real, with all that it reaches."""

        def make_real(path: Path) -> None:
            if (slot := path.slot_of(holder)) is not None:
                path.materialize(slot, cause)

        self.split(holder, make_real)

    def materialize(self, root: VirtualSlot, cause: Cause) -> None:
        """Builds a surely occupied slot and all that it surely reaches, then what it may reach."""
        state = self.state
        group = {slot: i for i, slot in enumerate(post_order([root], state.certain_links))}
        pointers = {slot: Scratch(slot.shape.reference_type, slot.name_hint) for slot in group}
        recipe: list[s.Member] = []
        inputs: list[Source] = []
        unsettled: list[tuple[VirtualCell, Scratch]] = []
        for slot in group:
            links: list[int | None] = []
            for cell in slot.cells:
                targets = state.holders.get(cell, TargetSet())
                links.append(None if targets.certain_slot is None else group[targets.certain_slot])
                if targets.is_tagged:
                    unsettled.append((cell, self.borrow(cell)))
                    inputs.append(Blank(cell.type, slot.shape.zeroed))
                elif links[-1] is None:
                    inputs.append(state.real_value(cell))
            if state.slots[slot] is None:
                inputs.append(slot.lock_depth)
            recipe.append(s.Member(slot.shape, tuple(links), state.slots[slot]))
            built = Built(slot, cause if slot is root else Cause.HELD, pointers[slot])
            self.trace.builds.append(built)
            self.trace.log.append(built)

        self.steps.append(s.Build(tuple(recipe), inputs, list(pointers.values()), list(group)))
        self._retire(pointers, Outside.ESCAPED)
        for cell, link in unsettled:
            self.escape(link, Cause.HELD)
            value = self.state.real_value(link)
            self.steps.append(s.Store(cell.slot.shape, pointers[cell.slot], cell.place, value))
            self.forget([link])

    def free(self, slot: VirtualSlot) -> None:
        self.trace.gains.append(slot)
        self._released += (to for link in slot.links for to in self.state.holders[link].slots)
        self._retire({slot: None}, Outside.NOTHING)

    def _retire(self, pointers: Mapping[VirtualSlot, Scratch | None], fate: Outside) -> None:
        """Empties the slots, and gives whoever refers to one of them its pointer instead."""
        state = self.state
        state.remove(pointers)
        values: dict[Holder, Source] = {}
        for holder in state.referrers(pointers):
            value = state.real_value(holder)
            for slot in state.holders[holder].slots:
                if slot in pointers:
                    real, type = pointers[slot], holder.type
                    new = Blank(type) if real is None else View(real, slot.shape, type)
                    value = Choice(state.tag(holder, slot), new, value)
            values[holder] = value
            state.set_targets(holder, state.holders[holder].without(pointers, fate))
        self.steps.append(s.Assign(values))


def untaggable(
    merge: StateMerge, arrivals: Iterable[tuple[State, Moves]], demotions: Demotions
) -> set[Operation]:
    """Returns the sites whose objects this merge would tag against the demotions."""
    tagged = merge.state.tagged_slots() if demotions.forbids_tags else ()
    return {
        slot.site
        for state, moves in (arrivals if tagged else ())
        for slot in state.slots
        if moves.get(slot, slot) in tagged and not demotions.may_tag(slot.site)
    }
