"""Rewrites both ends of a call to a convention. Each end packs and unpacks whole objects, and
leaves it to scalar replacement to remove them.

Arguments and results are spread in place. The cells that are written back follow the results.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from xdsl.dialects.builtin import FunctionType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.calls.graph import CallGraph
from xdsl_escape.passes.obj_flatten_calls._plan.consumed import making_of
from xdsl_escape.passes.obj_flatten_calls._plan.conventions import Echo, Layout
from xdsl_escape.passes.obj_flatten_calls._rewrite import _packing as packing
from xdsl_escape.rewrite.builder import Builder
from xdsl_escape.rewrite.checks import emit_checks, receiver_doubts
from xdsl_escape.rewrite.dispatch import call_like
from xdsl_escape.rewrite.editor import FunctionEditor
from xdsl_escape.semantics import is_reference

_T = TypeVar("_T")


@dataclass(frozen=True)
class FlatConvention:
    """A layout for each argument and result, or None where it stays as it is."""

    arguments: tuple[Layout | None, ...]
    results: tuple[Layout | Echo | None, ...]

    def signature(self, original: FunctionType) -> FunctionType:
        layouts = filter(None, self.arguments)
        written = [type for one in layouts for type in packing.cell_types(one, packing.written)]
        return FunctionType.from_lists(
            _spread(self.arguments, original.inputs),
            _spread(self.results, original.outputs) + written,
        )

    def position_of(self, result: int, original: FunctionType) -> int:
        """Returns where the values of one of the original results start."""
        return len(_spread(self.results[:result], original.outputs.data[:result]))


class Packed(NamedTuple):
    """An object that stands for some values."""

    layout: Layout
    reference: SSAValue
    flags: Sequence[SSAValue]
    sites: Sequence[Operation]


def _travelling(
    layouts: Sequence[Layout | Echo | None], items: Iterable[_T]
) -> list[tuple[Layout | None, _T]]:
    pairs = zip(layouts, items, strict=True)
    return [(layout, item) for layout, item in pairs if not isinstance(layout, Echo)]


def _spread(layouts: Sequence[Layout | Echo | None], types: Iterable[Attribute]) -> list[Attribute]:
    pairs = _travelling(layouts, types)
    groups = (packing.types_of(layout) if layout else [type] for layout, type in pairs)
    return list(chain(*groups))


def receive_arguments(
    editor: FunctionEditor, function: FuncOp, convention: FlatConvention
) -> dict[int, Packed]:
    block, packed = function.body.blocks[0], dict[int, Packed]()
    with editor.at(InsertPoint.at_start(block), function.location) as builder:
        for position, old in enumerate(tuple(block.args)):
            if (layout := convention.arguments[position]) is not None:
                values = [block.insert_arg(type, old.index) for type in packing.types_of(layout)]
                packed[position] = _pack(builder, layout, values, old)
                block.erase_arg(old)
    return packed


def send_results(
    editor: FunctionEditor, exit: Operation, convention: FlatConvention, arguments: Iterable[Packed]
) -> None:
    with editor.before(exit) as builder:
        results = _travelling(convention.results, exit.operands)
        values = [one for layout, result in results for one in _unpack(builder, layout, result)]
        for layout, reference, flags, _ in arguments:
            values += packing.load_cells(builder, layout, reference, flags, packing.written)
    exit.operands = values


def replace_call(
    editor: FunctionEditor,
    calls: CallGraph,
    old: Operation,
    callee: FuncOp,
    convention: FlatConvention,
) -> list[Operation]:
    """Replaces the call. Returns the allocations, and any call, that now make its results."""
    makers: list[Operation] = []
    with editor.before(old) as builder:
        emit_checks(builder, receiver_doubts(old, calls))
        makings = {
            position: making
            for position, layout in enumerate(convention.arguments)
            if layout and layout.is_consumed and (making := making_of(old.operands[position], old))
        }
        sent = [
            makings[position].shape.filled(builder, makings[position].contents)
            if position in makings
            else _unpack(builder, layout, old.operands[position])
            for position, layout in enumerate(convention.arguments)
        ]
        call = builder.insert(call_like(old, callee, list(chain(*sent))))
        results = iter(call.results)
        for before, layout in zip(old.results, convention.results, strict=True):
            if layout is None:
                after = next(results)
                after.name_hint = before.name_hint
                before.replace_all_uses_with(after)
                makers += [call] if is_reference(before.type) else []
            elif isinstance(layout, Echo):
                before.replace_all_uses_with(old.operands[layout.position])
            else:
                values = _take(results, packing.types_of(layout))
                makers += _pack(builder, layout, values, before).sites
        for operand, layout, values in zip(old.operands, convention.arguments, sent, strict=True):
            if layout is not None:
                cells = _take(results, packing.cell_types(layout, packing.written))
                flags = packing.flags_among(layout, values)
                packing.write_back(builder, layout, operand, flags, cells)
    for op in (old, *(op for one in makings.values() for op in (*one.stores, one.site))):
        Rewriter.erase_op(op)
    return makers


def _pack(builder: Builder, layout: Layout, values: Sequence[SSAValue], old: SSAValue) -> Packed:
    packing.name_values(layout, values, old.name_hint)
    reference, sites = packing.pack(builder, layout, values, old.type)
    reference.name_hint = old.name_hint
    old.replace_all_uses_with(reference)
    return Packed(layout, reference, packing.flags_among(layout, values), sites)


def _unpack(builder: Builder, layout: Layout | None, value: SSAValue) -> list[SSAValue]:
    return packing.unpack(builder, layout, value) if layout else [value]


def _take(values: Iterator[SSAValue], types: Sequence[Attribute]) -> list[SSAValue]:
    return list(islice(values, len(types)))
