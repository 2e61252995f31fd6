"""Converts between a reference and its values: any flags, and then the cells of each case."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext

from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from xdsl_escape.passes.obj_flatten_calls._plan.conventions import Case, Layout
from xdsl_escape.rewrite.builder import Builder, name
from xdsl_escape.semantics.shape import Place

Selection = Callable[[Case], Sequence[Place]]


def travelling(case: Case) -> Sequence[Place]:
    return case.places


def written(case: Case) -> Sequence[Place]:
    return case.written


def types_of(layout: Layout) -> list[Attribute]:
    return [i1] * _flag_count(layout) + cell_types(layout, travelling)


def cell_types(layout: Layout, selection: Selection) -> list[Attribute]:
    return [place.type for case in layout.cases for place in selection(case)]


def name_values(layout: Layout, values: Sequence[SSAValue], stem: str | None) -> None:
    flags = ["present"] * _flag_count(layout)
    cells = [case.shape.label(place) for case in layout.cases for place in case.places]
    for value, label in zip(values, flags + cells, strict=True):
        name(value, label if stem is None else f"{stem}_{label}")


def flags_among(layout: Layout, values: Sequence[SSAValue]) -> Sequence[SSAValue]:
    return values[: _flag_count(layout)]


def unpack(builder: Builder, layout: Layout, reference: SSAValue) -> list[SSAValue]:
    flags = [_test(builder, case, reference) for case in layout.cases if layout.is_flagged]
    return flags + load_cells(builder, layout, reference, flags, travelling)


def pack(
    builder: Builder, layout: Layout, values: Sequence[SSAValue], type: Attribute
) -> tuple[SSAValue, list[Operation]]:
    """Builds an object from its values. Returns it, and the op that allocates each case."""
    sites: list[Operation] = []
    flags = flags_among(layout, values)
    cells = _by_case(layout, values[len(flags) :], travelling)

    def build(builder: Builder, index: int) -> Sequence[SSAValue]:
        if index == len(layout.cases):
            return [builder.blank(type, zeroed=True)]
        if index == len(layout.cases) - 1 and not layout.nullable:
            return make(builder, index)
        return builder.choose(flags[index], lambda c: make(c, index), lambda c: build(c, index + 1))

    def make(builder: Builder, index: int) -> Sequence[SSAValue]:
        shape = layout.cases[index].shape
        made = shape.build(builder, [cells[index].get(place) for place in shape.positions])
        assert isinstance(made, OpResult)
        made.op.location = (layout.cases[index].site or made.op).location
        sites.append(made.op)
        return [shape.view(builder, made, type)]

    return build(builder, 0)[0], sites


def load_cells(
    builder: Builder,
    layout: Layout,
    reference: SSAValue,
    flags: Sequence[SSAValue],
    which: Selection,
) -> list[SSAValue]:
    def of_case(index: int, case: Case) -> Sequence[SSAValue]:
        def load(builder: Builder) -> list[SSAValue]:
            return [case.shape.load(builder, reference, place) for place in which(case)]

        def blanks(builder: Builder) -> list[SSAValue]:
            return [builder.blank(place.type, zeroed=True) for place in which(case)]

        is_tested = flags and which(case)
        return builder.choose(flags[index], load, blanks) if is_tested else load(builder)

    return [value for index, case in enumerate(layout.cases) for value in of_case(index, case)]


def write_back(
    builder: Builder,
    layout: Layout,
    reference: SSAValue,
    flags: Sequence[SSAValue],
    values: Sequence[SSAValue],
) -> None:
    for index, cells in enumerate(_by_case(layout, values, written)):
        with builder.when(flags[index]) if flags and cells else nullcontext(builder) as inner:
            for place, value in cells.items():
                layout.cases[index].shape.store(inner, reference, place, value)


def _flag_count(layout: Layout) -> int:
    return len(layout.cases) if layout.is_flagged else 0


def _by_case(
    layout: Layout, values: Sequence[SSAValue], which: Selection
) -> list[dict[Place, SSAValue]]:
    remaining = iter(values)
    return [{place: next(remaining) for place in which(case)} for case in layout.cases]


def _test(builder: Builder, case: Case, reference: SSAValue) -> SSAValue:
    # An array is the only case of its layout.
    shape = case.shape
    return builder.is_present(reference) if shape.indexed else shape.test(builder, reference)
