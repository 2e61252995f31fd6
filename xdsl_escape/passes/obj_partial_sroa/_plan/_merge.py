"""Joins the states that meet at a junction, or after a split.

Each incoming state's slots are moved, one to one, into the slots of the joined state, and each
reference gets the union of its targets. Any one-to-one move is correct, whatever aliases what.
A good one lines up the objects that a reference holds on different paths, so that it stays certain:

    ^a: %x = alloc; br ^c(%x)        ^b: %y = alloc; br ^c(%y)        ^c(%z): one slot, no tag

A joined state only grows as more is added to it, so earlier moves stay valid.
"""

from collections import Counter, deque
from collections.abc import Callable, Mapping

from xdsl.ir import Operation

from xdsl_escape.passes.obj_partial_sroa._plan._parts import differing_parts
from xdsl_escape.passes.obj_partial_sroa._plan._state import SlotPool, State, TargetSet
from xdsl_escape.passes.obj_partial_sroa._plan.steps import Assign
from xdsl_escape.passes.obj_partial_sroa._plan.variables import (
    FALSE,
    IRRELEVANT,
    Holder,
    Source,
    VirtualCell,
    VirtualSlot,
)

Moves = Mapping[VirtualSlot, VirtualSlot]
"""A map from incoming slots to joined ones. A slot that is left out keeps its place."""

# A structure that gets deeper on every trip round a loop is a list or a tree, and has no bound.
# It must repeat a site on the way down, which a fixed nest of one class need not.
_LONGEST_GROWING_CHAIN = 2
# The backstop for growth of any other kind: new slots per site, beyond one per reference.
_SPARE_SLOTS = 4


class StateMerge:
    def __init__(self, pool: SlotPool):
        self.state: State = State()
        self.runaway: set[Operation] = set()
        """The sites whose objects pile up round a loop."""
        self._pool = pool
        self._is_empty = True
        self._growth = Counter[Operation]()

    def add(self, incoming: State, *, is_back_edge: bool = False) -> Moves:
        if self._is_empty or incoming == self.state:
            self.state, self._is_empty = incoming.copy(), False
            return {}
        arriving, joined = differing_parts(incoming, self.state)
        matching = _Matching(self._pool.within(joined, self.state), arriving, joined)
        if is_back_edge:
            self._watch_growth(matching, incoming)
        self.state = self.state.copy()
        self.state.replace(joined, _union(joined, arriving, matching.moves))
        return {slot: to for slot, to in matching.moves.items() if slot is not to}

    def _watch_growth(self, matching: "_Matching", incoming: State) -> None:
        references = sum(not isinstance(holder, VirtualCell) for holder in incoming.holders)
        for slot, to in matching.moves.items():
            if to not in self.state.slots:
                self._growth[slot.site] += 1
                if (
                    matching.chain_length(slot) > _LONGEST_GROWING_CHAIN
                    or self._growth[slot.site] > references + _SPARE_SLOTS
                ):
                    self.runaway.add(slot.site)


class _Matching:
    """Walks both states from their roots. Better matches are made before any worse one."""

    def __init__(self, pool: SlotPool, incoming: State, joined: State):
        self.moves: dict[VirtualSlot, VirtualSlot] = {}
        self._incoming = incoming
        self._joined = joined
        self._taken: set[VirtualSlot] = set()
        self._found_in: dict[VirtualSlot, VirtualSlot | None] = {}
        self._same_slot = deque[tuple[VirtualSlot, VirtualSlot]]()
        self._same_shape = deque[tuple[VirtualSlot, VirtualSlot]]()
        self._unmatched = deque[VirtualSlot]()

        roots = [holder for holder in incoming.holders if not isinstance(holder, VirtualCell)]
        for holder in sorted(roots, key=lambda holder: incoming.holders[holder].is_tagged):
            self._visit(holder, holder)
        while self._unmatched:
            if proposals := self._same_slot or self._same_shape:
                self._match(*proposals.popleft())
            elif (slot := self._unmatched.popleft()) not in self.moves:
                self._match(slot, slot)
                if slot not in self.moves:
                    in_use = incoming.slots, joined.slots, self._taken
                    self._match(slot, pool.unused(slot.site, slot.shape, *in_use))

    def chain_length(self, slot: VirtualSlot) -> int:
        """Returns how many objects of the slot's site lie on the path by which it was found."""
        length = 0
        current: VirtualSlot | None = slot
        while current is not None:
            length += current.site is slot.site
            current = self._found_in[current]
        return length

    def _visit(self, holder: Holder, counterpart: Holder) -> None:
        candidates = self._joined.holders.get(counterpart, TargetSet()).slots
        for slot in self._incoming.holders[holder].slots:
            if slot not in self.moves:
                container = holder.slot if isinstance(holder, VirtualCell) else None
                self._found_in.setdefault(slot, container)
                self._unmatched.append(slot)
                for to in candidates:
                    if to is slot:
                        self._same_slot.append((slot, to))
                    elif to.shape == slot.shape:
                        self._same_shape.append((slot, to))

    def _match(self, slot: VirtualSlot, to: VirtualSlot) -> None:
        if slot not in self.moves and to not in self._taken:
            self.moves[slot] = to
            self._taken.add(to)
            for link, counterpart in zip(slot.links, to.links, strict=True):
                self._visit(link, counterpart)


def _union(joined: State, incoming: State, moves: Moves) -> State:
    result = joined.copy()
    for slot, to in moves.items():
        depth = incoming.slots[slot]
        result.set_depth(to, depth if joined.slots.get(to, depth) == depth else None)

    arriving: dict[Holder, TargetSet] = {}
    for holder, targets in incoming.holders.items():
        if isinstance(holder, VirtualCell):
            holder = moves[holder.slot].cells[holder.position]
        if any(moves[slot] is not slot for slot in targets.slots):
            slots = tuple(moves[slot] for slot in targets.slots)
            targets = TargetSet(slots, targets.outside, frozenset(moves[s] for s in targets.owned))
        arriving[holder] = targets

    filled = set(moves.values())
    for holder in {**joined.holders, **arriving}:
        old, new = joined.holders.get(holder), arriving.get(holder)
        if old == new:
            continue
        # A cell with no counterpart belongs to a slot that is empty on that side.
        missing = TargetSet() if isinstance(holder, VirtualCell) else State().targets(holder)
        old, new = old or missing, new or missing
        owned = {slot for slot in old.owned if slot in new.owned or slot not in filled}
        owned.update(slot for slot in new.owned if slot not in joined.slots)
        slots = tuple(dict.fromkeys(old.slots + new.slots))
        result.set_targets(holder, TargetSet(slots, old.outside | new.outside, frozenset(owned)))
    return result


def handover(
    incoming: State, joined: State, moves: Moves, already_set: Callable[[VirtualSlot], bool]
) -> Assign:
    """Returns what an edge must assign for `joined` to hold after it.

    `already_set` says of a slot that is empty on this edge that its variables all have values
    here. They are then left alone, which spares a parameter for each.
    """
    values: dict[Holder, Source] = {}
    if not moves and incoming == joined:
        return Assign(values)
    incoming, joined = differing_parts(incoming, joined, [*moves, *moves.values()])
    origins = {moves.get(slot, slot): slot for slot in incoming.slots}

    for slot, depth in joined.slots.items():
        origin = origins.get(slot)
        if origin is None:
            values[slot.occupied] = FALSE
            if not already_set(slot):
                tags = [to.tag(link) for link in slot.links for to in joined.holders[link].slots]
                values.update(dict.fromkeys((*slot.cells, *tags, slot.lock_depth), IRRELEVANT))
            continue
        if origin is not slot:
            values[slot.occupied] = origin.occupied
            values[slot.identity] = origin.identity
            for cell, source in zip(slot.cells, origin.cells, strict=True):
                values[cell] = incoming.real_value(source)
        if depth is None:
            values[slot.lock_depth] = incoming.lock_depth(origin)

    for holder, targets in joined.holders.items():
        source = holder
        if isinstance(holder, VirtualCell):
            if holder.slot not in origins:
                continue
            source = origins[holder.slot].cells[holder.position]
        if not moves and incoming.holders.get(holder) == targets:
            continue
        if targets.may_be_real:
            values[holder] = incoming.real_value(source)
        if targets.is_tagged:
            for slot in targets.slots:
                values[slot.tag(holder)] = incoming.tag(source, origins.get(slot))
    return Assign({holder: source for holder, source in values.items() if holder is not source})
