"""Puts what the plan decided into remarks."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation, OpResult

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.analysis.points_to.reasons import Need, use_by
from xdsl_escape.explain.remarks import Remark, record
from xdsl_escape.passes.obj_partial_sroa._plan import Planner
from xdsl_escape.passes.obj_partial_sroa._plan.account import Account, Materialization
from xdsl_escape.passes.obj_partial_sroa._plan.demotions import Bar, Pin, Policy
from xdsl_escape.passes.obj_partial_sroa._plan.path import Cause
from xdsl_escape.passes.obj_partial_sroa._rewrite.draft import Draft
from xdsl_escape.rewrite.ssa import Variable
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.registry import known_integers
from xdsl_escape.semantics.vocabulary import Allocates, Clones
from xdsl_escape.support.messages import op_name

if TYPE_CHECKING:
    from xdsl_escape.passes.obj_partial_sroa import ObjPartialSROAPass


def record_decisions(
    options: ObjPartialSROAPass,
    graph: FlowGraph,
    wanted: Collection[Operation],
    planner: Planner | None,
    draft: Draft | None,
) -> None:
    """Records a remark for each wanted site, before the draft is committed."""
    born = () if draft is None or planner is None or not planner.account else planner.account.born
    for site, meaning in graph.meanings.items():
        if site not in wanted or not isinstance(meaning, Allocates | Clones):
            continue
        needs: list[Need] = []
        if planner is not None and (reason := planner.demotions.pinned.get(site)) is not None:
            why = _with_option(options, reason)
            needs = _needs(options, _to_blame(options, reason, planner.evidence.get(site, ())))
        elif site in born:
            record(Remark(site, options.name, True, "replaced by SSA values", replaces=True))
            continue
        else:
            why = _why_unsuitable(options, site, meaning)
        record(Remark(site, options.name, False, f"not replaced: {why}", needs=needs))


def record_hopeless(
    options: ObjPartialSROAPass,
    graph: FlowGraph,
    policy: Policy,
    candidates: Collection[Operation],
    hopeless: Collection[Operation],
) -> None:
    """Solves once more, for the reasons alone, so that asking for them changes no decision."""
    if hopeless:
        planner = Planner(graph, policy, candidates, explains=True)
        planner.plan()
        is_forbidden = policy.materialize == "never"
        planner.demotions.pin(hopeless, Pin.POLICY if is_forbidden else Pin.ALWAYS_ESCAPES)
        record_decisions(options, graph, hopeless, planner, None)


def needs_of(options: ObjPartialSROAPass, account: Account) -> dict[Variable, list[Need]]:
    """Returns the needs for `record_builds`, while the ops can still be described."""
    return {at: _needs(options, [build]) for at, build in account.materializations.items()}


def record_builds(
    options: ObjPartialSROAPass,
    account: Account,
    draft: Draft,
    needs: Mapping[Variable, list[Need]],
) -> None:
    """Records a remark for each new allocation and each site that it serves, after the commit."""
    order = {site: index for index, site in enumerate(account.born)}
    for pointer, build in account.materializations.items():
        result, call = draft.recipes.makers[pointer]
        assert isinstance(result, OpResult)
        # The commit removes what nothing turned out to use.
        if (call or result.op).parent is None:
            continue
        text = f"built for {op_name(build.op)}" if build.bar is None else "built before paths meet"
        remark = partial(Remark, needs=needs[pointer], built_by=result.op, built_through=call)
        for site in sorted(build.sites, key=order.__getitem__):
            record(remark(site, options.name, True, text))


def _why_unsuitable(
    options: ObjPartialSROAPass, site: Operation, meaning: Allocates | Clones
) -> str:
    if isinstance(meaning, Clones):
        return "it is a copy of an object that is not replaced"
    if meaning.shape is not None:
        return f"it has {meaning.shape.size} cells, over the limit (max-cells={options.max_cells})"
    sizes = known_integers([size for size in site.operands if size.type == IndexType()])
    if sizes is None:
        return "its size is known only at run time"
    is_negative = any(size < 0 for size in sizes)
    return "its size is negative" if is_negative else "it has a layout or memory space"


def _to_blame(
    options: ObjPartialSROAPass, reason: Pin, builds: Iterable[Materialization]
) -> list[Materialization]:
    if reason in (Pin.BUDGET, Pin.TOO_INTRICATE, Pin.FRAME):
        return []
    exits_are_fine = reason is Pin.POLICY and options.materialize == "exits"
    return [build for build in builds if not (exits_are_fine and build.in_exit)]


def _needs(options: ObjPartialSROAPass, builds: Iterable[Materialization]) -> list[Need]:
    def text(build: Materialization) -> str | None:
        if build.bar is not None:
            who = "what holds it meets" if build.cause is Cause.HELD else "it meets"
            return f"{who} other references here, and {_with_option(options, build.bar)}"
        return "indexed at run time" if build.cause is Cause.RUN_TIME_INDEX else None

    causes = dict.fromkeys((build.op, text(build)) for build in builds)
    return [Need(op, why or use_by(op, describe(op)), is_use=why is None) for op, why in causes]


def _with_option(options: ObjPartialSROAPass, reason: Pin | Bar) -> str:
    match reason:
        case Pin.POLICY:
            return f"{reason.value} (materialize={options.materialize})"
        case Bar.POLICY:
            return f"{reason.value} (maybe-virtual=false)"
        case Pin.BUDGET | Bar.BUDGET:
            return f"{reason.value} (max-growth={options.max_growth})"
        case _:
            return reason.value
