"""Arbitrary `cf` graphs: irreducible, with duplicate edges and with unreachable blocks.

Blocks are numbered. Each has an edge to a later one, and takes an edge back only while the
program has fuel, so control reaches the last.
"""

from dataclasses import dataclass

from random_programs.accesses import receive
from random_programs.control import edge, execute_region, start_block
from random_programs.expressions import again, any_slots, below, pick, pick_all
from random_programs.kinds import BOOL
from random_programs.writer import Slot


@dataclass(frozen=True)
class Node:
    label: str
    slots: list
    forward: list
    back: list


def graph(w):
    if not w.allows_blocks:
        execute_region(w, graph)
        return
    nodes = _draw(w, w.random.randint(3, 7))
    dominators = _dominators(nodes)
    last = len(nodes) - 1
    # xDSL's parser wants some operands defined earlier in the text, so dominators come first.
    order = sorted(range(1, last), key=lambda block: len(dominators[block]))
    _leave(w, nodes, nodes[0])
    ends = {0: (w.scope, w.life)}
    for block in (*order, last):
        scope, life = ends[max(dominators[block], key=lambda above: len(dominators[above]))]
        # A block may run again, and its stack objects die then.
        w.scope, w.life = list(scope), life + 1
        arguments = w.values_for(nodes[block].slots)
        start_block(w, nodes[block].label, arguments)
        receive(w, arguments)
        if block != last:
            w.statements(2)
            _leave(w, nodes, nodes[block])
            ends[block] = w.scope, w.life


def _draw(w, size):
    shared = any_slots(w, 3)
    return [
        Node(
            w.name("^b"),
            shared if w.chance(0.6) else any_slots(w, 2),
            [
                min(block + w.choose([1, 1, 1, 2, 3]), size - 1)
                for _ in range(w.choose([1, 2, 2, 3]) if block < size - 1 else 0)
            ],
            [w.random.randint(1, block)] if 0 < block < size - 1 and w.chance(0.45) else [],
        )
        for block in range(size)
    ]


def _dominators(nodes):
    """The strict dominators of each block. An unreachable one is given just the entry."""

    def reached_without(removed):
        reached, pending = set(), [0]
        while pending:
            if (block := pending.pop()) not in reached and block != removed:
                reached.add(block)
                pending += nodes[block].forward + nodes[block].back
        return reached

    blocks, reachable = range(len(nodes)), reached_without(None)
    return [
        [above for above in blocks if above != block and block not in reached_without(above)]
        if block in reachable
        else [0]
        for block in blocks
    ]


def _leave(w, nodes, node):
    edges = [
        edge(nodes[target].label, pick_all(w, nodes[target].slots, 0.2))
        for target in node.back + node.forward
    ]
    if len(edges) == 1:
        w.line(f"cf.br {edges[0]}")
    elif len(edges) == 2:
        test = again(w) if node.back else pick(w, Slot(BOOL), 0.8)
        w.line(f"cf.cond_br {test}, {edges[0]}, {edges[1]}")
    else:
        flag = w.temporary(f"arith.index_cast {below(w, len(node.forward))} : index to i32")
        if node.back:
            flag = w.temporary(f"arith.select {again(w)}, {w.constant(-1, 'i32')}, {flag} : i32")
        cases = [f"{key}: {edge}" for key, edge in enumerate(edges[:-1], -len(node.back))]
        w.line(f"cf.switch {flag} : i32, [default: {edges[-1]}, {', '.join(cases)}]")
