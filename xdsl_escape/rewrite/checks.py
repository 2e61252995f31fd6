"""Emits the checks that stand for what an op required, once it has gone or requires less.

    %v = obj.load_element %a[%i] : i64      =>      %n = obj.length %a
                                                    %ok = arith.cmpi ult, %i, %n : index
                                                    obj.require %ok, "index {} is ..."(%i, %n)

None reads a cell or lets an object escape, and scalar replacement folds each.
"""

from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.calls.graph import CallGraph
from xdsl_escape.analysis.calls.targets import Selector
from xdsl_escape.analysis.cfg.doubts import Doubts, is_evident
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj import failures
from xdsl_escape.dialects.obj.symbols import enclosing_module
from xdsl_escape.rewrite.builder import Builder, inserting_before
from xdsl_escape.semantics import requirements as r


def leave_checks(doubts: Doubts) -> None:
    """Puts the checks before their ops, which the caller then removes."""
    for op, needs in doubts.items():
        with inserting_before(op) as builder:
            emit_checks(builder, needs)


def receiver_doubts(call: Operation, calls: CallGraph) -> list[r.Requirement]:
    """Returns what must be checked of a call or an invoke that is to become a direct call."""
    needs: list[r.Requirement] = []
    for need in r.requirements_of(call):
        if isinstance(need, r.Answers):
            if calls.targets(call, need.method).is_total:
                continue
            module = enclosing_module(call)
            assert module is not None
            classes = calls.hierarchy_of(module).introducing(Selector.of(call, need.method))
            need = r.IsA(need.reference, classes, need.cause)
        if not is_evident(need):
            needs.append(need)
    return needs


def emit_checks(builder: Builder, needs: Sequence[r.Requirement]) -> None:
    for need, following in zip(needs, [*needs[1:], None], strict=False):
        match need:
            case r.Present(reference) if not _fails_for_null(following, reference):
                builder.insert(obj.CheckOp(reference))
            case r.IsA(reference, classes, cause):
                builder.insert(obj.CheckOp(reference, [op.symbol for op in classes], cause))
            case r.NotNegative(length):
                holds = builder.compare(length, "sge", builder.index(0))
                builder.insert(obj.RequireOp(holds, failures.NEGATIVE_LENGTH, [length]))
            case r.InRange(reference, index):
                holds = builder.compare(index, "ult", length := _length(builder, reference))
                builder.insert(obj.RequireOp(holds, failures.OUT_OF_RANGE, [index, length]))
            case r.Spans(reference, start, count):
                # A negative start is too large, and the count is known not to be negative.
                end = builder.add(start, count)
                last = builder.insert(arith.MaxUIOp(start, end)).result
                holds = builder.compare(last, "ule", _length(builder, reference))
                builder.insert(obj.RequireOp(holds, failures.SPAN_OUT_OF_RANGE, [count, start]))
            case _:
                assert isinstance(need, r.Present), f"no check stands for {need}"


def _fails_for_null(need: r.Requirement | None, reference: SSAValue) -> bool:
    return isinstance(need, r.IsA | r.InRange) and need.reference is reference


def _length(builder: Builder, array: SSAValue) -> SSAValue:
    if (length := r.evident_length(array)) is None:
        return builder.insert(obj.LengthOp(array)).result
    return builder.index(length) if isinstance(length, int) else length
