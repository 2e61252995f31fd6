"""Rewrites both ends of a call to a convention. Each end packs and unpacks whole objects, and
leaves it to scalar replacement to remove them.

Arguments and results are spread in place. The cells that are written back follow the results.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from xdsl.dialects.builtin import FunctionType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.conventions import Layout
from xdsl_escape.passes._specialiser import new_call
from xdsl_escape.passes.obj_flatten_calls import _packing as packing
from xdsl_escape.passes.obj_partial_sroa._code import Code, Constants
from xdsl_escape.semantics import is_reference


@dataclass(frozen=True)
class Convention:
    """A layout for each argument and result, or None where it stays as it is."""

    arguments: tuple[Layout | None, ...]
    results: tuple[Layout | None, ...]

    def signature(self, original: FunctionType) -> FunctionType:
        layouts = filter(None, self.arguments)
        written = [type for one in layouts for type in packing.cell_types(one, packing.written)]
        return FunctionType.from_lists(
            _spread(self.arguments, original.inputs),
            _spread(self.results, original.outputs) + written,
        )


@dataclass(frozen=True)
class Packed:
    """An object that stands for some values."""

    reference: SSAValue
    flags: Sequence[SSAValue]
    sites: Sequence[Operation]


def _spread(layouts: Sequence[Layout | None], types: Iterable[Attribute]) -> list[Attribute]:
    pairs = zip(layouts, types, strict=True)
    return [
        one for layout, type in pairs for one in (packing.types_of(layout) if layout else [type])
    ]


class Editor:
    """Edits one root region. The IR is valid again after `place_constants`."""

    def __init__(self, root: Region):
        self._root = root
        self._constants = Constants()
        self._received: list[tuple[Layout, Packed]] = []

    def receive_arguments(self, convention: Convention) -> dict[int, Packed]:
        block, function = self._root.first_block, self._root.parent
        assert block is not None
        assert function is not None
        code, packed = self._code(function), dict[int, Packed]()
        for position, old in enumerate(tuple(block.args)):
            if (layout := convention.arguments[position]) is None:
                continue
            values = [block.insert_arg(type, old.index) for type in packing.types_of(layout)]
            packed[position] = self._pack(code, layout, values, old)
            self._received.append((layout, packed[position]))
            block.erase_arg(old)
        Rewriter.insert_op(code.ops, InsertPoint.at_start(block))
        return packed

    def send_results(self, convention: Convention, exit: Operation) -> None:
        code = self._code(exit)
        values = _unpack_all(code, convention.results, exit.operands)
        flat = [value for group in values for value in group]
        for layout, copy in self._received:
            flat += packing.load_cells(code, layout, copy.reference, copy.flags, packing.written)
        Rewriter.insert_op(code.ops, InsertPoint.before(exit))
        exit.operands = flat

    def call(self, old: Operation, callee: FuncOp, convention: Convention) -> list[Operation]:
        """Gives the ops that now make its results: allocations, and the call if it gives any."""
        code = self._code(old)
        sent = _unpack_all(code, convention.arguments, old.operands)
        call = code.insert(new_call(old, callee, [value for group in sent for value in group]))
        results, sites = iter(call.results), list[Operation]()
        for before, layout in zip(old.results, convention.results, strict=True):
            if layout is None:
                after = next(results)
                after.name_hint = before.name_hint
                before.replace_all_uses_with(after)
                sites += [call] if is_reference(before.type) else []
            else:
                values = _take(results, packing.types_of(layout))
                sites += self._pack(code, layout, values, before).sites
        for operand, layout, values in zip(old.operands, convention.arguments, sent, strict=True):
            if layout is not None:
                cells = _take(results, packing.cell_types(layout, packing.written))
                flags = packing.flags_among(layout, values)
                packing.write_back(code, layout, operand, flags, cells)
        Rewriter.insert_op(code.ops, InsertPoint.before(old))
        Rewriter.erase_op(old)
        return sites

    def place_constants(self) -> None:
        assert self._root.first_block is not None
        assert self._root.parent is not None
        self._constants.place(self._root.first_block, self._root.parent.location)

    def _code(self, op: Operation) -> Code:
        return Code(self._constants, [], op.location)

    def _pack(
        self, code: Code, layout: Layout, values: Sequence[SSAValue], old: SSAValue
    ) -> Packed:
        packing.name_values(layout, values, old.name_hint)
        reference, sites = packing.pack(code, layout, values, old.type)
        reference.name_hint = old.name_hint
        old.replace_all_uses_with(reference)
        return Packed(reference, packing.flags_among(layout, values), sites)


def _unpack_all(
    code: Code, layouts: Sequence[Layout | None], values: Sequence[SSAValue]
) -> list[list[SSAValue]]:
    pairs = zip(layouts, values, strict=True)
    return [packing.unpack(code, layout, value) if layout else [value] for layout, value in pairs]


def _take(values: Iterator[SSAValue], types: Sequence[Attribute]) -> list[SSAValue]:
    return list(islice(values, len(types)))
