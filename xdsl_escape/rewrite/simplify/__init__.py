"""Cleans up after scalar replacement, on blocks and regions alike.

    %p = obj.alloc @Box
    %is = obj.instance_of %p, @Box       =>      "use"(%x)
    scf.if %is { "use"(%x) }

It leaves floating point to LLVM, and keeps every loop that might not end.
"""

from xdsl.ir import Region
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.cfg.dead_code import find_dead_code
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.analysis.cfg.sound_graphs import SoundGraphs
from xdsl_escape.rewrite.checks import leave_checks
from xdsl_escape.rewrite.editing import erase, erase_unreachable_blocks
from xdsl_escape.rewrite.simplify._sweep import Sweep
from xdsl_escape.rewrite.simplify._threading import thread_null_tests
from xdsl_escape.semantics.control import Branches

# One sweep follows a chain of any length. Only a loop, or a path that it cut, calls for another.
_MOST_SWEEPS = 8
# Relays go first, then guards are threaded, then scopes give way to branches, which go last.
_MOST_THREADINGS = 6


def simplify(root: Region, graphs: SoundGraphs | None = None) -> bool:
    """Simplifies one root region, and returns whether anything changed."""
    graphs = graphs or SoundGraphs()
    if (graph := graphs.graph_of(root)) is None:
        return False
    changed = bool(graph.unreachable)
    erase_unreachable_blocks(graph)
    for _ in range(_MOST_SWEEPS):
        for _ in range(_MOST_THREADINGS):
            if not thread_null_tests(graph):
                break
            changed, graph = True, _without_unreachable_blocks(graphs, root)
        if not (sweep := Sweep(graph)).run():
            break
        changed, graph = True, _without_unreachable_blocks(graphs, root)
        if not sweep.may_find_more:
            break
    dead = find_dead_code(graph)
    leave_checks(dead.doubts)
    erase(dead.ops, dead.parameters)
    if _merge_blocks(graph) or dead or graph.unreachable:
        graphs.note_edit(root)
        return True
    return changed


def _without_unreachable_blocks(graphs: SoundGraphs, root: Region) -> FlowGraph:
    erase_unreachable_blocks(graph := graphs.rebuilt(root))
    return graph


def _merge_blocks(graph: FlowGraph) -> bool:
    """Appends each block to the only one that leads to it, if that leads nowhere else."""
    merged = False
    for junction in graph.junctions:
        if junction.owner is not None or len(junction.edges) != 1:
            continue
        sender = junction.edges[0].sender
        jump = sender.op
        if isinstance(graph.meanings[jump], Branches) and len(jump.successors) == 1:
            block, values = jump.successors[0], tuple(sender.values)
            assert jump.parent is not None
            end = InsertPoint.at_end(jump.parent)
            Rewriter.erase_op(jump)
            Rewriter.inline_block(block, end, values)
            merged = True
    return merged
