"""Models of `scf`. `scf.parallel` has none on purpose: its body may run on any thread."""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.ir import Block, Region, SSAValue
from xdsl.rewriter import InsertPoint

from xdsl_escape.semantics.arith import as_unsigned
from xdsl_escape.semantics.control import Gate, Receiver, RunsRegions, Sender, Trailing, Yields
from xdsl_escape.semantics.regions import yielding
from xdsl_escape.semantics.registry import known_integer, known_integers, model
from xdsl_escape.support.attributes import is_unsigned

model(scf.YieldOp)(yielding)


class _MissingElse(Sender):
    """The edge round an `scf.if` with no else region. Using it makes the region."""

    def span(self) -> range:
        return range(0)

    @property
    def values(self) -> Sequence[SSAValue]:
        return self._yield().arguments if self.op.regions[1].blocks else ()

    def send(self, values: Sequence[SSAValue]) -> None:
        if values or self.values:
            self._yield().operands = values

    def open(self) -> InsertPoint:
        return InsertPoint.before(self._yield())

    def _yield(self) -> scf.YieldOp:
        region = self.op.regions[1]
        if not region.blocks:
            terminator = scf.YieldOp()
            terminator.location = self.op.location
            region.add_block(Block([terminator]))
        assert isinstance(region.block.last_op, scf.YieldOp)
        return region.block.last_op


@model(scf.ConditionOp)
def _condition(op: scf.ConditionOp) -> Yields:
    return Yields(Trailing(op, 1))


@model(scf.IfOp)
def _if(op: scf.IfOp) -> RunsRegions:
    arms = [region for region in op.regions if region.first_block]
    bypass = None if op.regions[1].first_block else _MissingElse(op)

    def only_path() -> Region | Sender | None:
        if (condition := known_integer(op.cond)) is None:
            return None
        return op.true_region if condition else bypass or op.false_region

    return RunsRegions([Gate([Receiver(op)], arms, bypass)], arms, only_path=only_path)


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
