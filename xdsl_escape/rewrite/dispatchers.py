"""Gives an invoke with several targets one callee, which a pass can then copy.

    %r = obj.invoke "eval"(%node)      =>      %r = func.call @eval.dispatch(%node)

The new function tests the class and calls the method, as the lowering of the invoke would. Each
caller checks its own receiver, so that an error has the position of its invoke.
"""

from collections.abc import Callable, Iterator

from xdsl.dialects import cf
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Block, Operation
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.calls.dispatch import Dispatch, among
from xdsl_escape.analysis.calls.graph import Callee
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.symbols import remember
from xdsl_escape.rewrite.dispatch import is_any_of
from xdsl_escape.rewrite.functions import Cloner
from xdsl_escape.rewrite.replacing import InPlace
from xdsl_escape.rewrite.specialiser import budget_of, redirect
from xdsl_escape.support.graphs import post_order

_Choice = tuple[str, frozenset[FuncOp]]


def add_dispatchers(
    analyses: Analyses,
    gains: Callable[[FunctionEscapes, obj.InvokeOp, frozenset[FuncOp]], bool],
    max_growth: int,
) -> bool:
    """Whether anything changed. `gains` is given the invoke's targets too.

    All invokes of a method that choose among the same functions go with the one that gains. So do
    those within its targets, or a method that hands on another's result would stand in the way.
    """
    program, edits = analyses.program, analyses.edits
    groups: dict[_Choice, list[obj.InvokeOp]] = {}
    within: dict[tuple[str, Operation | None], list[_Choice]] = {}
    gaining: dict[_Choice, None] = {}
    for escapes, invoke, targets in _invokes(analyses):
        choice = invoke.method.data, targets
        groups.setdefault(choice, []).append(invoke)
        within.setdefault((choice[0], escapes.points_to.graph.root.parent), []).append(choice)
        if len(targets) > 1 and choice not in gaining and gains(escapes, invoke, targets):
            gaining[choice] = None
    if not gaining:
        return False

    def below(choice: _Choice) -> Iterator[_Choice]:
        method, targets = choice
        in_order = sorted(targets, key=lambda target: target.sym_name.data)
        return (inner for target in in_order for inner in within.get((method, target), ()))

    names, budget = Cloner(analyses), budget_of(analyses, max_growth)
    for method, targets in post_order(gaining, below):
        first, *_ = invokes = groups[method, targets]
        dispatch = among((program.calls.targets(invoke, method) for invoke in invokes), targets)
        if len(targets) == 1:
            (callee,) = targets
        elif (size := 2 * dispatch.tests + 2 * len(targets) + 1) <= budget:
            budget -= size
            callee = _define(names.new_name(f"{method}.dispatch"), first, dispatch)
            analyses.note_edit(callee.body)
        else:
            continue
        for invoke in invokes:
            analyses.note_edit_at(invoke)
            redirect(program.calls, invoke, callee)
    return analyses.edits > edits


def _invokes(
    analyses: Analyses,
) -> Iterator[tuple[FunctionEscapes, obj.InvokeOp, frozenset[FuncOp]]]:
    """Those with targets, none of them unknown code. A wide set is built once for all."""
    known: dict[tuple[Callee, ...], frozenset[FuncOp]] = {}
    for escapes in filter(None, map(analyses.program.of, reversed(analyses.roots))):
        points_to = escapes.points_to
        for op, bindings in points_to.bindings.items():
            if isinstance(op, obj.InvokeOp) and bindings and op not in points_to.opaque:
                if (key := tuple(binding.callee for binding in bindings)) not in known:
                    known[key] = frozenset(points_to.callees(op))
                yield escapes, op, known[key]


def _define(name: str, invoke: obj.InvokeOp, dispatch: Dispatch) -> FuncOp:
    """In blocks, since an `scf.if` for each class would nest as deep as there are classes."""
    assert dispatch.otherwise is not None
    function = FuncOp(name, invoke.signature, visibility="private")
    function.location = invoke.location
    arguments = function.args
    emitter = InPlace(InsertPoint.at_end(function.body.block), invoke)

    def enter(block: Block) -> None:
        function.body.add_block(block)
        emitter.point = InsertPoint.at_end(block)

    def call(target: FuncOp) -> None:
        op = CallOp(SymbolRefAttr(target.sym_name), arguments, invoke.result_types)
        emitter.insert(ReturnOp(*emitter.insert(op).results))

    for target, shapes in dispatch.tested:
        taken, other = Block(), Block()
        condition = is_any_of(emitter, arguments[0], shapes)
        emitter.insert(cf.ConditionalBranchOp(condition, taken, (), other, ()))
        enter(taken)
        call(target)
        enter(other)
    call(dispatch.otherwise)
    Rewriter.insert_op(function, InsertPoint.after(dispatch.otherwise))
    remember(function)
    return function
