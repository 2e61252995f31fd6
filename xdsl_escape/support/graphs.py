"""Graph algorithms, bit masks and IR walks. xDSL's own are wrong or quadratic, or recurse."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache
from typing import Generic, TypeVar, cast

from xdsl.ir import Block, Operation

_NodeT = TypeVar("_NodeT", bound=Hashable)
_MaskT = TypeVar("_MaskT", bound=int)


def post_order(
    roots: Iterable[_NodeT], successors: Callable[[_NodeT], Iterable[_NodeT]]
) -> list[_NodeT]:
    """Returns each node that the roots reach, once, in the order that a depth-first search ends."""
    order: list[_NodeT] = []
    seen: set[_NodeT] = set()
    path: list[_NodeT] = []
    pending: list[Iterator[_NodeT]] = [iter(roots)]
    while pending:
        for node in pending[-1]:
            if node not in seen:
                seen.add(node)
                path.append(node)
                pending.append(iter(successors(node)))
                break
        else:
            pending.pop()
            if path:
                order.append(path.pop())
    return order


def strong_components(
    roots: Iterable[_NodeT], successors: Callable[[_NodeT], Iterable[_NodeT]]
) -> list[list[_NodeT]]:
    """Returns the strongly connected components, each after all those that it reaches."""
    order = post_order(roots, successors)
    predecessors: dict[_NodeT, list[_NodeT]] = {node: [] for node in order}
    for node in order:
        for successor in successors(node):
            predecessors[successor].append(node)
    # Kosaraju: what reaches the node that finished last is its component.
    components: list[list[_NodeT]] = []
    placed: set[_NodeT] = set()
    for node in reversed(order):
        if node not in placed:
            members = post_order([node], lambda n: (p for p in predecessors[n] if p not in placed))
            components.append(members)
            placed.update(members)
    return components[::-1]


def cycles_of(
    roots: Iterable[_NodeT], successors: Callable[[_NodeT], Iterable[_NodeT]]
) -> list[list[_NodeT]]:
    """Returns the strong components in which a node can reach itself."""
    components = strong_components(roots, successors)
    return [c for c in components if len(c) > 1 or c[0] in successors(c[0])]


def in_cycles(
    roots: Iterable[_NodeT], successors: Callable[[_NodeT], Iterable[_NodeT]]
) -> list[_NodeT]:
    return [node for cycle in cycles_of(roots, successors) for node in cycle]


def union(masks: Iterable[_MaskT]) -> _MaskT:
    total = 0
    for mask in masks:
        total |= mask
    return cast(_MaskT, total)


def bits(mask: int) -> Iterator[int]:
    """Yields the positions of the mask's ones, lowest first."""
    while mask:
        lowest = mask & -mask
        mask ^= lowest
        yield lowest.bit_length() - 1


def block_successors(block: Block) -> list[Block]:
    """Returns the successors last first, so that reverse post-order has them in their order."""
    return [] if (last := block.last_op) is None else [*iter(last.successors)][::-1]


def nested_ops(root: Operation) -> Iterator[Operation]:
    """Yields the op and all the ops within it, parents first."""
    pending = [root]
    while pending:
        op = pending.pop()
        yield op
        if op.regions:
            pending += children(op)[::-1]


def children(op: Operation) -> list[Operation]:
    ops: list[Operation] = []
    for region in op.regions:
        block = region.first_block
        while block is not None:
            ops += ops_of(block)
            block = block.next_block
    return ops


def ops_of(block: Block) -> list[Operation]:
    """Returns the block's ops, several times faster than `list(block.ops)`."""
    ops: list[Operation] = []
    op = block.first_op
    while op is not None:
        ops.append(op)
        op = op.next_op
    return ops


class Dominators(Generic[_NodeT]):
    """The dominator tree of the nodes that the entry reaches, after Cooper, Harvey and Kennedy."""

    def __init__(self, entry: _NodeT, successors: Callable[[_NodeT], Iterable[_NodeT]]):
        successors = cache(successors)
        nodes = self._nodes = post_order([entry], successors)[::-1]
        self._number = {node: number for number, node in enumerate(nodes)}
        predecessors: list[list[int]] = [[] for _ in nodes]
        # Latest first: meeting them in that order climbs each stretch of the tree only once.
        for number in reversed(range(len(nodes))):
            for successor in successors(nodes[number]):
                predecessors[self._number[successor]].append(number)
        parents = self._parents = _immediate_dominators(predecessors)

        # A node's subtree takes the positions from its own start, for its size.
        self._size = [1] * len(nodes)
        for number in range(len(nodes) - 1, 0, -1):
            self._size[parents[number]] += self._size[number]
        self._start = [0] * len(nodes)
        free = [1] * len(nodes)
        for number in range(1, len(nodes)):
            self._start[number] = free[parents[number]]
            free[parents[number]] += self._size[number]
            free[number] = self._start[number] + 1

    def reaches(self, node: _NodeT) -> bool:
        return node in self._number

    def parent(self, node: _NodeT) -> _NodeT | None:
        number = self._number[node]
        return self._nodes[self._parents[number]] if number else None

    def span(self, node: _NodeT) -> range:
        """Returns the positions, in a pre-order of the tree, of all that the node dominates."""
        number = self._number[node]
        return range(self._start[number], self._start[number] + self._size[number])

    def dominates(self, above: _NodeT, below: _NodeT) -> bool:
        """Returns whether `above` dominates `below`, as it does itself or an unreachable node."""
        if below not in self._number:
            return True
        if above not in self._number:
            return False
        top = self._number[above]
        return 0 <= self._start[self._number[below]] - self._start[top] < self._size[top]


def _immediate_dominators(predecessors: list[list[int]]) -> list[int]:
    parents = [0] + [-1] * (len(predecessors) - 1)
    changed = True
    while changed:
        changed = False
        for node in range(1, len(predecessors)):
            common, *others = (p for p in predecessors[node] if parents[p] >= 0)
            for other in others:
                while common != other:
                    if common > other:
                        common = parents[common]
                    else:
                        other = parents[other]
            changed |= parents[node] != common
            parents[node] = common
    return parents
