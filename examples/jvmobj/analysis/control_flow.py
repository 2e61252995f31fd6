"""The order in which to emit a method's steps, and the locals that each of them needs."""

from collections import defaultdict

from .. import instructions as ins
from ..instructions import Code, Label
from .reachability import Edges


class ControlFlow:
    def __init__(self, code: Code, edges: Edges):
        self._code = code
        self._predecessors = defaultdict[Label, list[Label]](list)
        for source, targets in edges.items():
            for target in targets:
                self._predecessors[target].append(source)
        self.rank = {label: i for i, label in enumerate(_reverse_postorder(code, edges))}
        """Each step's place in an order where only the edges that close loops lead backwards."""
        self.live = self._live_locals()
        self.is_reducible = True
        """Every loop has one way in, as in all that javac writes."""
        self.assigned_in_loop = self._loops()
        """For the first step of each loop, the locals that the loop stores to."""

    def is_join(self, label: Label) -> bool:
        return len(self._predecessors[label]) > 1 or label in self.assigned_in_loop

    def _live_locals(self) -> defaultdict[Label, set[int]]:
        """Walks back from each read of a local to the stores that reach it."""
        live = defaultdict[Label, set[int]](set)
        steps = self._code.steps
        for start in self.rank:
            if not isinstance(read := steps[start].instruction, ins.Load | ins.Increment):
                continue
            pending, store = [start], ins.Store(read.slot)
            while pending:
                label = pending.pop()
                if read.slot not in live[label]:
                    live[label].add(read.slot)
                    pending += (
                        p for p in self._predecessors[label] if steps[p].instruction != store
                    )
        return live

    def _loops(self) -> dict[Label, set[int]]:
        assigned: dict[Label, set[int]] = {}
        for header, rank in self.rank.items():
            pending = [each for each in self._predecessors[header] if self.rank[each] >= rank]
            if not pending:
                continue
            body = {header}
            while pending:
                if (label := pending.pop()) not in body:
                    body.add(label)
                    pending += self._predecessors[label]
            if any(self.rank[label] < rank for label in body):
                self.is_reducible = False
            within = (self._code.steps[label].instruction for label in body)
            assigned[header] = {i.slot for i in within if isinstance(i, ins.Store | ins.Increment)}
        return assigned


def _reverse_postorder(code: Code, edges: Edges) -> list[Label]:
    def children(label: Label) -> list[Label]:
        # The last is visited first and so comes out last: handlers, and then later code.
        step = code.steps[label]
        return sorted(edges[label], key=lambda to: (to == step.on_throw, code.steps[to].offset))

    finished: list[Label] = []
    seen = {code.entry}
    path = [(code.entry, children(code.entry))]
    while path:
        label, rest = path[-1]
        if not rest:
            finished.append(label)
            path.pop()
        elif (child := rest.pop()) not in seen:
            seen.add(child)
            path.append((child, children(child)))
    return finished[::-1]
