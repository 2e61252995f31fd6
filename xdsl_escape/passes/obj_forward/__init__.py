"""Removes needless loads, stores and copies of the objects that stay real.

    obj.store %x, %p[@Box::@v]
    %old = obj.load %p[@Box::@v]       =>      obj.store %y, %p[@Box::@v]
    obj.store %y, %p[@Box::@v]                 "use"(%x)
    "use"(%old)

It adds no access to any path, so a load that is needless on only some paths stays.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from xdsl_escape.analysis.cfg.doubts import find_doubts
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.explain.remarks import Remark, record
from xdsl_escape.passes._placement.retention import Retention
from xdsl_escape.passes._standalone import running_alone
from xdsl_escape.passes.obj_forward._plan.callees import Callees
from xdsl_escape.passes.obj_forward._plan.cells import CellMap
from xdsl_escape.passes.obj_forward._plan.copies import find_needless_copies
from xdsl_escape.passes.obj_forward._plan.immutables import ImmutableFields
from xdsl_escape.passes.obj_forward._plan.loads import find_sources, may_be_first_access
from xdsl_escape.passes.obj_forward._plan.stores import find_dead_stores
from xdsl_escape.passes.obj_forward._rewrite import ForwardingPlan, rewrite
from xdsl_escape.semantics import vocabulary as v

__all__ = ["ObjForwardPass"]

_ACCESSES = v.AccessesCell | v.ReadsGlobal | v.WritesGlobal | v.Clones | v.CopiesCells


@dataclass(frozen=True)
class ObjForwardPass(ModulePass):
    """Forwards stores to loads, and drops dead stores and copies of dying objects."""

    name = "obj-forward"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with running_alone(op):
            forward_with(Analyses(op))


def forward_with(analyses: Analyses) -> bool:
    """Applies the pass, and returns whether anything changed."""
    if not analyses.has(lambda meaning: isinstance(meaning, _ACCESSES)):
        return False
    callees, retention = Callees(analyses.program), Retention(analyses.program)
    immutable = ImmutableFields()
    analysed = filter(None, map(analyses.program.of, analyses.roots))
    # An edit only takes effects away from a function, so the plans of its callers stay right.
    plans = [_plan(escapes, callees, retention, analyses, immutable) for escapes in analysed]
    for plan in plans:
        for needless in plan.copies:
            text = "replaced by its original, which nothing uses afterwards"
            record(Remark(needless.copy.op, ObjForwardPass.name, True, text))
    for plan in filter(None, plans):
        rewrite(plan)
        analyses.note_edit(plan.graph.root)
    return any(plans)


def _plan(
    escapes: FunctionEscapes,
    callees: Callees,
    retention: Retention,
    analyses: Analyses,
    immutable: ImmutableFields,
) -> ForwardingPlan:
    cells, room = CellMap(escapes), analyses.frames.room(escapes.graph)
    sealed = immutable.within(escapes.graph.root)
    loads = find_sources(cells, room, sealed, analyses.program.calls.read_only)
    stores = find_dead_stores(cells, callees, retention, loads)
    copies = find_needless_copies(escapes, callees, {*loads, *stores})
    first_reads = (op for op, source in loads.items() if may_be_first_access(source))
    going = [*first_reads, *stores, *(needless.copy.op for needless in copies)]
    return ForwardingPlan(cells.graph, loads, stores, copies, find_doubts(cells.graph, going), room)
