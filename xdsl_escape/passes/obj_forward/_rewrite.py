"""Replaces loads by their sources and copies by their originals, and erases dead stores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.cfg.doubts import Doubts
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph, Junction
from xdsl_escape.analysis.frames.pressure import Room
from xdsl_escape.passes.obj_forward._plan.copies import NeedlessCopy
from xdsl_escape.passes.obj_forward._plan.loads import Carried, Phi, Source, Unwritten, phis_behind
from xdsl_escape.rewrite.checks import leave_checks
from xdsl_escape.rewrite.editing import erase, erase_unreachable_blocks, replace_uses
from xdsl_escape.rewrite.frames import mark_decisions
from xdsl_escape.semantics.constants import blank_op
from xdsl_escape.support.graphs import post_order


@dataclass(frozen=True)
class ForwardingPlan:
    graph: FlowGraph
    loads: Mapping[Operation, Source]
    stores: Sequence[Operation]
    copies: Sequence[NeedlessCopy]
    doubts: Doubts
    room: Room | None

    def __bool__(self) -> bool:
        return bool(self.loads or self.stores or self.copies)


def rewrite(plan: ForwardingPlan) -> None:
    # They may branch to a junction that is about to carry more, or use what is about to go.
    erase_unreachable_blocks(plan.graph)
    leave_checks(plan.doubts)
    mark_decisions(plan.room)
    parameters = _add_parameters(phis_behind(plan.loads.values()))
    replacements: dict[SSAValue, SSAValue] = {
        **{op.results[0]: _value(s, op, op, parameters) for op, s in plan.loads.items()},
        **{needless.copy: needless.original for needless in plan.copies},
    }
    # A replacement may itself be replaced, so that one is settled first.
    settled: dict[SSAValue, SSAValue] = {}
    for old in post_order(replacements, lambda v: [replacements[v]] if v in replacements else []):
        if (new := replacements.get(old)) is not None:
            settled[old] = settled.get(new, new)
    replace_uses(settled)
    copying = (op for needless in plan.copies for op in (needless.copy.op, *needless.ops))
    erase([*plan.loads, *plan.stores, *copying], {})


def _add_parameters(phis: Sequence[Phi]) -> dict[Carried, SSAValue]:
    parameters: dict[Carried, SSAValue] = {}
    by_junction: dict[Junction, list[Phi]] = {}
    for phi in phis:
        by_junction.setdefault(phi.junction, []).append(phi)
        loaded = phi.load.results[0]
        for receiver in phi.junction.receivers:
            parameter = parameters[Carried(phi, receiver)] = receiver.append(loaded.type)
            parameter.name_hint = loaded.name_hint
    for junction, added in by_junction.items():
        for index, edge in enumerate(junction.edges):
            sender = edge.sender
            values = [_value(p.inputs[index], p.load, sender.op, parameters) for p in added]
            sender.send([*sender.values, *values])
    return parameters


def _value(
    source: Source, load: Operation, user: Operation, parameters: Mapping[Carried, SSAValue]
) -> SSAValue:
    if isinstance(source, Carried):
        return parameters[source]
    if isinstance(source, Unwritten):
        blank = blank_op(load.results[0].type, zeroed=source.zeroed)
        blank.location = load.location
        Rewriter.insert_op(blank, InsertPoint.before(user))
        return blank.results[0]
    return source
