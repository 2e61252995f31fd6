"""The loop forest of any graph: that of a function's segments, or that of lowered blocks.

A *back edge* leads to a node that is no later in reverse post-order, and makes it a *header*. Its
loop has all the later nodes that can get back to it. So every cycle lies in a loop, and two loops
are either disjoint or nested, even where a cycle has several ways in (Havlak, 1997).

    ^outer:                            ^outer heads a loop of depth 1,
      cf.br ^inner
    ^inner:                            and ^inner one of depth 2.
      cf.cond_br %c, ^inner, ^latch
    ^latch:
      cf.cond_br %d, ^outer, ^done
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from xdsl.ir import Block, Region

from xdsl_escape.support.graphs import block_successors, post_order

_NodeT = TypeVar("_NodeT", bound=Hashable)


@dataclass(eq=False, repr=False)
class Loop(Generic[_NodeT]):
    forest: LoopForest[_NodeT]
    own: list[_NodeT]
    """The nodes that lie in no inner loop, with the header first."""
    inner: list[Loop[_NodeT]]
    is_natural: bool = True
    """Control enters it only through its header."""
    parent: Loop[_NodeT] | None = None
    depth: int = 1

    @property
    def header(self) -> _NodeT:
        return self.own[0]

    @cached_property
    def nodes(self) -> list[_NodeT]:
        """All its nodes in reverse post-order, with those of inner loops."""
        nest = [self, *post_order(self.inner, lambda loop: loop.inner)]
        return sorted((n for loop in nest for n in loop.own), key=self.forest.position.__getitem__)


class LoopForest(Generic[_NodeT]):
    def __init__(self, order: Sequence[_NodeT], predecessors: Callable[[_NodeT], Iterable[_NodeT]]):
        """`order` is a reverse post-order. Predecessors that are not in it are ignored."""
        self.order = order
        self.position = {node: index for index, node in enumerate(order)}
        self.loops: list[Loop[_NodeT]] = []
        """Each comes after the loops within it."""
        self.innermost: dict[_NodeT, Loop[_NodeT]] = {}
        """The loop of each node that lies in one."""
        self._sources = {n: [p for p in predecessors(n) if p in self.position] for n in order}
        self._merged: dict[_NodeT, _NodeT] = {}
        for header in reversed(order):
            if latches := [p for p in self._sources[header] if not self._precedes(p, header)]:
                self._add_loop(header, latches)
        for loop in reversed(self.loops):
            loop.depth += 0 if loop.parent is None else loop.parent.depth

    @staticmethod
    def of_blocks(region: Region) -> LoopForest[Block]:
        order = post_order([region.blocks[0]], block_successors)[::-1]
        return LoopForest(order, Block.predecessors)

    def depth(self, node: _NodeT) -> int:
        return self.innermost[node].depth if node in self.innermost else 0

    def _precedes(self, first: _NodeT, second: _NodeT) -> bool:
        return self.position[first] < self.position[second]

    def _add_loop(self, header: _NodeT, pending: list[_NodeT]) -> None:
        """Walks back from the latches. An inner loop has been merged into its header by now."""
        loop = Loop(self, [header], [])
        while pending:
            if (node := self._representative(pending.pop())) is header:
                continue
            if self._precedes(node, header):
                # To the loops round this one, the other way in is one more edge to its header.
                loop.is_natural = False
                self._sources[header].append(node)
                continue
            self._merged[node] = header
            pending += self._sources[node]
            if (inner := self.innermost.get(node)) is None:
                loop.own.append(node)
            else:
                inner.parent = loop
                loop.inner.append(inner)
        self.loops.append(loop)
        self.innermost.update(dict.fromkeys(loop.own, loop))

    def _representative(self, node: _NodeT) -> _NodeT:
        """Returns the header of the outermost loop found so far round the node, or the node."""
        path: list[_NodeT] = []
        while node in self._merged:
            path.append(node)
            node = self._merged[node]
        self._merged.update(dict.fromkeys(path, node))
        return node
