"""Writes the verdicts of the escape analysis into the IR. No pass reads them back.

%p = obj.alloc @Box {obj.escape = "callee", obj.dies_in = array<i64: 0>}
func.func @get(%b: !obj.ref) -> i64 attributes {obj.arguments = ["0: read"], ...}
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ArrayAttr, DenseArrayBase, ModuleOp, StringAttr, UnitAttr, i64
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation
from xdsl.passes import ModulePass

from xdsl_escape.analysis.calls.functions import is_defined
from xdsl_escape.analysis.cfg.flow_graph import root_regions
from xdsl_escape.analysis.escape import ArgumentSummary, Effect, EscapeAnalysis, Fate
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.vocabulary import Allocates, Clones
from xdsl_escape.support.graphs import nested_ops

__all__ = ["ObjEscapeAnalysisPass"]

_Verdicts = dict[str, Attribute | None]


@dataclass(frozen=True)
class ObjEscapeAnalysisPass(ModulePass):
    """Writes what the escape analysis finds as attributes of allocations and functions."""

    name = "obj-escape-analysis"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        analysis, numbers = EscapeAnalysis(), _block_numbers(op)
        for inner in nested_ops(op):
            if isinstance(inner, FuncOp) and is_defined(inner):
                _write(inner, _of_function(analysis, inner))
            elif isinstance(describe(inner), Allocates | Clones):
                _write(inner, _of_allocation(analysis, inner, numbers))


def _block_numbers(module: ModuleOp) -> dict[Block, int]:
    """Numbers blocks in textual order, from 0 in each function. Outer regions decide."""
    numbers: dict[Block, int] = {}
    for root in root_regions(module):
        if not isinstance(root.parent, ModuleOp):
            ops = (op for op in root.walk() if op.prev_op is None)
            numbers.update((op.parent, i) for i, op in enumerate(ops) if op.parent is not None)
    return numbers


def _write(op: Operation, verdicts: _Verdicts) -> None:
    for name, verdict in verdicts.items():
        op.attributes.pop(name, None)
        if verdict is not None:
            op.attributes[name] = verdict


def _of_allocation(analysis: EscapeAnalysis, op: Operation, numbers: dict[Block, int]) -> _Verdicts:
    life = analysis.lifetime(op)

    def blocks(blocks: Sequence[Block]) -> Attribute | None:
        return _integers(numbers[block] for block in blocks if block in numbers)

    return {
        "obj.escape": StringAttr(analysis.escape(op.results[0]).name.lower()),
        "obj.outlives_iteration": UnitAttr() if life and life.outlives_iteration else None,
        "obj.escapes_in": None if life is None else blocks(life.escapes_in),
        "obj.dies_in": None if life is None else blocks(life.dies_in),
    }


def _of_function(analysis: EscapeAnalysis, function: FuncOp) -> _Verdicts:
    summary = analysis.summary(function)
    arguments = [StringAttr(f"{i}: {_describe(one)}") for i, one in summary.arguments.items()]
    return {
        "obj.arguments": ArrayAttr(arguments) if arguments else None,
        "obj.fresh_results": _integers(summary.fresh_results),
        "obj.effects": StringAttr(", ".join(_effects(summary.effects)) or "none"),
    }


def _describe(summary: ArgumentSummary) -> str:
    """Describes an argument. What follows from its own fate is not repeated for its contents."""
    own = list(_described(summary.itself))
    contents = [word for word in _described(summary.contents) if word not in own]
    text = ", ".join([*own, *_effects(summary.itself.effects)]) or "unused"
    inner = ", ".join([*contents, *_effects(summary.contents.effects)])
    return f"{text}; contents: {inner}" if inner else text


def _described(fate: Fate) -> Iterator[str]:
    if fate.leaks:
        yield "leaks"
    if fate.thrown:
        yield "thrown"
    yield from (f"to result {position}" for position in sorted(fate.results))
    yield from (f"into argument {position}" for position in sorted(fate.stored_in))


def _effects(effects: Effect) -> list[str]:
    return [str(effect.name).lower() for effect in effects]


def _integers(values: Iterable[int]) -> Attribute | None:
    ordered = sorted(values)
    return DenseArrayBase.from_list(i64, ordered) if ordered else None
