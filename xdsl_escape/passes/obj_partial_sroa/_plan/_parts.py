"""Cuts a state down to the objects that matter, so that a thousand bystanders cost little.

A *part* is a state of its own: no reference leads into it or out of it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import TypeVar

from xdsl_escape.passes.obj_partial_sroa._plan._state import State
from xdsl_escape.passes.obj_partial_sroa._plan.variables import Holder, VirtualCell, VirtualSlot
from xdsl_escape.support.graphs import post_order

# In a smaller state, finding the part would take longer than it saves.
_FEWEST_HOLDERS = 12

_KeyT = TypeVar("_KeyT")
_ValueT = TypeVar("_ValueT")


def part_around(state: State, seeds: Iterable[Holder | VirtualSlot]) -> State:
    if len(state.holders) < _FEWEST_HOLDERS:
        return state.copy()
    return _cut(state, _connected([state], seeds))


def differing_parts(
    first: State, second: State, seeds: Iterable[VirtualSlot] = ()
) -> tuple[State, State]:
    """Returns the parts outside which the two states are the same."""
    if max(len(first.holders), len(second.holders)) < _FEWEST_HOLDERS:
        return first, second
    slots = _differences(first.slots, second.slots)
    holders = _differences(first.holders, second.holders)
    # Whatever refers to a slot that only one side has is among these holders already.
    known = {slot for slot in slots if slot not in first.slots or slot not in second.slots}
    members = _connected([first, second], [*holders, *slots, *seeds], known)
    return _cut(first, members), _cut(second, members)


def _differences(first: Mapping[_KeyT, _ValueT], second: Mapping[_KeyT, _ValueT]) -> list[_KeyT]:
    """Returns the keys that differ, in a fixed order. They go by `id`, as values hash slowly."""
    keys = {id(key): key for key, _ in first.items() ^ second.items()}
    if len(keys) < 2:
        return list(keys.values())
    found = filter(keys.__contains__, map(id, chain(first, second)))
    return [keys[key] for key in dict.fromkeys(found)]


def _connected(
    states: Sequence[State],
    seeds: Iterable[Holder | VirtualSlot],
    known: Collection[VirtualSlot] = (),
) -> list[Holder | VirtualSlot]:
    """Returns all that is connected to the seeds, which include the referrers of `known` slots."""

    @cache
    def referrers() -> dict[VirtualSlot, list[Holder]]:
        index = defaultdict[VirtualSlot, list[Holder]](list)
        for state in states:
            for holder, targets in state.holders.items():
                for slot in targets.slots:
                    index[slot].append(holder)
        return index

    def neighbours(member: Holder | VirtualSlot) -> Iterator[Holder | VirtualSlot]:
        if isinstance(member, VirtualSlot):
            yield from member.links
            yield from () if member in known else referrers()[member]
            return
        if isinstance(member, VirtualCell):
            yield member.slot
        for state in states:
            if (targets := state.holders.get(member)) is not None:
                yield from targets.slots

    return post_order(seeds, neighbours)


def _cut(state: State, members: Sequence[Holder | VirtualSlot]) -> State:
    slots = (member for member in members if isinstance(member, VirtualSlot))
    holders = (member for member in members if not isinstance(member, VirtualSlot))
    return State(
        {slot: state.slots[slot] for slot in slots if slot in state.slots},
        {holder: state.holders[holder] for holder in holders if holder in state.holders},
    )
