"""The checks that stand for what an op required, once the op has gone or requires less.

    %v = obj.load_element %a[%i] : i64      =>      %n = obj.length %a
                                                    %ok = arith.cmpi ult, %i, %n : index
                                                    obj.require %ok, "index {} is ..."(%i, %n)

None reads a cell or lets an object escape, and scalar replacement folds each.
"""

from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from xdsl_escape.analysis.calls.graph import CallGraph
from xdsl_escape.analysis.calls.targets import Selector
from xdsl_escape.analysis.cfg.doubts import Doubts, is_evident
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj import failures
from xdsl_escape.dialects.obj.symbols import enclosing_module
from xdsl_escape.rewrite.replacing import InPlace
from xdsl_escape.semantics import requirements as r
from xdsl_escape.semantics.shape import Emitter


def leave_checks(doubts: Doubts) -> None:
    """Puts them before their ops, which the caller then removes."""
    for op, needs in doubts.items():
        emit_checks(InPlace(InsertPoint.before(op), op), needs)


def check_receiver(call: Operation, calls: CallGraph) -> None:
    """For a call or an invoke that is about to become a call."""
    emit_checks(InPlace(InsertPoint.before(call), call), receiver_doubts(call, calls))


def receiver_doubts(call: Operation, calls: CallGraph) -> list[r.Requirement]:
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


def emit_checks(emitter: Emitter, needs: Sequence[r.Requirement]) -> None:
    def compare(lhs: SSAValue, predicate: str, rhs: SSAValue) -> SSAValue:
        return emitter.insert(arith.CmpiOp(lhs, rhs, predicate)).result

    for need, following in zip(needs, [*needs[1:], None], strict=False):
        match need:
            case r.Present(reference) if not _fails_for_null(following, reference):
                emitter.insert(obj.CheckOp(reference))
            case r.IsA(reference, classes, cause):
                emitter.insert(obj.CheckOp(reference, [op.symbol for op in classes], cause))
            case r.NotNegative(length):
                holds = compare(length, "sge", emitter.index(0))
                emitter.insert(obj.RequireOp(holds, failures.NEGATIVE_LENGTH, [length]))
            case r.InRange(reference, index):
                holds = compare(index, "ult", length := _length(emitter, reference))
                emitter.insert(obj.RequireOp(holds, failures.OUT_OF_RANGE, [index, length]))
            case r.Spans(reference, start, count):
                # A negative start is too large, and the count is known not to be negative.
                end = emitter.insert(arith.AddiOp(start, count)).result
                last = emitter.insert(arith.MaxUIOp(start, end)).result
                holds = compare(last, "ule", _length(emitter, reference))
                emitter.insert(obj.RequireOp(holds, failures.SPAN_OUT_OF_RANGE, [count, start]))
            case _:
                assert isinstance(need, r.Present), f"no check stands for {need}"


def _fails_for_null(need: r.Requirement | None, reference: SSAValue) -> bool:
    return isinstance(need, r.IsA | r.InRange) and need.reference is reference


def _length(emitter: Emitter, array: SSAValue) -> SSAValue:
    if (length := r.evident_length(array)) is None:
        return emitter.insert(obj.LengthOp(array)).result
    return emitter.index(length) if isinstance(length, int) else length
