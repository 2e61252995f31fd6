"""Models of `scf`. `scf.parallel` is among the kernels, as its body may run on any thread."""

from xdsl.dialects import scf
from xdsl.ir import Region

from xdsl_escape.semantics.arith import as_unsigned
from xdsl_escape.semantics.control import Gate, Receiver, RunsRegions, Trailing, Yields
from xdsl_escape.semantics.regions import conditional, yielding
from xdsl_escape.semantics.registry import known_integer, known_integers, model
from xdsl_escape.support.attributes import is_unsigned

model(scf.YieldOp)(yielding)


@model(scf.ConditionOp)
def _condition(op: scf.ConditionOp) -> Yields:
    return Yields(Trailing(op, 1))


@model(scf.IfOp)
def _if(op: scf.IfOp) -> RunsRegions:
    return conditional(op, scf.YieldOp, lambda: known_integer(op.cond))


@model(scf.IndexSwitchOp)
def _index_switch(op: scf.IndexSwitchOp) -> RunsRegions:
    def only_path() -> Region | None:
        if (flag := known_integer(op.arg)) is None:
            return None
        cases = op.cases.get_values()
        return op.case_regions[cases.index(flag)] if flag in cases else op.default_region

    return RunsRegions([Gate([Receiver(op)], op.regions)], op.regions, only_path=only_path)


@model(scf.ExecuteRegionOp)
def _execute_region(op: scf.ExecuteRegionOp) -> RunsRegions:
    gate = Gate([Receiver(op)], op.regions)
    return RunsRegions([gate], op.regions, needs_a_result=True, only_path=lambda: op.region)


@model(scf.ForOp)
def _for(op: scf.ForOp) -> RunsRegions:
    entry = Trailing(op, 3)
    bounds = known_integers((op.lb, op.ub))
    if bounds is not None and is_unsigned(op):
        bounds = tuple(as_unsigned(bound, op.lb.type) for bound in bounds)
    return RunsRegions(
        [Gate([Receiver(op.body.block, 1), Receiver(op)], [op.body], entry)],
        always_loops=bounds is not None and bounds[0] < bounds[1],
        only_path=lambda: entry if bounds is not None and bounds[0] >= bounds[1] else None,
    )


@model(scf.WhileOp)
def _while(op: scf.WhileOp) -> RunsRegions:
    top = Gate([Receiver(op.before_region.block)], [op.after_region], Trailing(op))
    test = Gate([Receiver(op.after_region.block), Receiver(op)], [op.before_region])
    return RunsRegions([top, test], may_hang=True)
