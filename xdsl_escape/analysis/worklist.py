"""The worklist under the fixed points of the analyses and planners."""

from collections.abc import Callable, Hashable, Iterable
from heapq import heappop, heappush
from typing import TypeVar

_NodeT = TypeVar("_NodeT", bound=Hashable)


def until_stable(order: Iterable[_NodeT], visit: Callable[[_NodeT], Iterable[_NodeT]]) -> None:
    """Visits each node, and then those that a visit returns, in sweeps that keep the order."""
    nodes = list(order)
    position = {node: index for index, node in enumerate(nodes)}
    pending, waiting = [(0, index) for index in range(len(nodes))], set(nodes)
    while pending:
        sweep, index = heappop(pending)
        waiting.remove(nodes[index])
        for other in visit(nodes[index]):
            if other not in waiting:
                waiting.add(other)
                heappush(pending, (sweep + (position[other] <= index), position[other]))
