"""Emits the spares of an object or array."""

from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, UnitAttr
from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.cfg.doubts import is_evident
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.internal import REFILL
from xdsl_escape.passes._placement.retention import SPARE_BYTES
from xdsl_escape.passes._placement.sites import Site
from xdsl_escape.passes.obj_reuse._plan import Reuse
from xdsl_escape.rewrite.builder import Builder
from xdsl_escape.rewrite.checks import emit_checks
from xdsl_escape.rewrite.editor import FunctionEditor
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.obj import Array, Instance
from xdsl_escape.semantics.requirements import requirements_of
from xdsl_escape.semantics.vocabulary import Allocates, Clones
from xdsl_escape.support.layout import size_of


def refill(builder: Builder, site: Site) -> Operation:
    op = builder.insert(site.op.clone())
    op.attributes[REFILL] = UnitAttr()
    return op


def slack_of(builder: Builder, reuse: Reuse, element_bytes: int) -> SSAValue:
    """Returns how many elements of a spare may go unused."""
    return builder.index(SPARE_BYTES // max(element_bytes, 1) if reuse.may_have_slack else 0)


def has_room(builder: Builder, length: SSAValue, room: SSAValue, slack: SSAValue) -> SSAValue:
    is_close = builder.compare(room, "ule", builder.add(length, slack))
    return builder.both(builder.compare(length, "ule", room), is_close)


def reuse_object(editor: FunctionEditor, reuse: Reuse) -> SSAValue:
    """Returns what stands for the new object."""
    site, count = reuse.site, len(reuse.earlier) + 1 + reuse.further_spares
    spares = [editor.local(obj.ref, "spare") for _ in range(count)]
    rooms = [editor.local(IndexType(), "room") for _ in range(count)]
    with editor.before(site.op) as builder:
        held = [
            (spare.get(builder), room.get(builder))
            for spare, room in zip(spares, rooms, strict=True)
        ]
        turns = _turns(builder, held, reuse)
        old, old_room = held[-1]
        for is_turn, (other, room) in zip(turns[:-1], held, strict=False):
            old, old_room = (
                builder.select(is_turn, other, old),
                builder.select(is_turn, room, old_room),
            )
        new, new_room = _renew(builder, reuse, old, old_room)
        for is_turn, spare, room in zip(turns, spares, rooms, strict=True):
            spare.set(builder, builder.select(is_turn, new, spare.get(builder)))
            room.set(builder, builder.select(is_turn, new_room, room.get(builder)))
    for op in dict.fromkeys([*reuse.drops, *reuse.escapes]):
        with editor.before(op) as builder:
            for spare in spares:
                spare.clear(builder)
    for op, given in reuse.captures.items():
        with editor.before(op) as builder:
            for spare in spares:
                is_given = builder.is_one_of(kept := spare.get(builder), given)
                spare.set(
                    builder, builder.select(is_given, builder.blank(obj.ref, zeroed=True), kept)
                )
    return new


def _turns(
    builder: Builder, held: Sequence[tuple[SSAValue, SSAValue]], reuse: Reuse
) -> list[SSAValue]:
    """Returns, for each spare and its room, whether it is the one to use."""

    def is_free(spare: SSAValue) -> SSAValue:
        is_busy = builder.both(builder.is_present(spare), builder.is_one_of(spare, reuse.earlier))
        return builder.negation(is_busy)

    if not reuse.further_spares:
        return _first_of(builder, [*(is_free(spare) for spare, _ in held[:-1]), None])
    op = reuse.site.op
    assert isinstance(op, obj.AllocArrayOp)
    longest = builder.index(SPARE_BYTES // max(size_of(op.element_type), 1))
    fitting, large, empty, free = (list[SSAValue]() for _ in range(4))
    for spare, room in held:
        free.append(is_free(spare))
        empty.append(builder.negation(is_present := builder.is_present(spare)))
        is_idle = builder.both(is_present, free[-1])
        fitting.append(builder.both(is_idle, builder.compare(room, "eq", op.length)))
        # A large one makes way first, so that there are no more of those than were ever in use.
        large.append(builder.both(is_idle, builder.compare(room, "ugt", longest)))
    chosen = _first_of(builder, [*fitting, *large, *empty, *free])
    return [builder.any_of(chosen[i :: len(held)]) for i in range(len(held))]


def _first_of(builder: Builder, conditions: Sequence[SSAValue | None]) -> list[SSAValue]:
    """Returns, for each condition, whether it is the first that holds. None always holds."""
    firsts: list[SSAValue] = []
    none_yet = builder.boolean(True)
    for condition in conditions:
        firsts.append(none_yet if condition is None else builder.both(none_yet, condition))
        none_yet = builder.both(none_yet, builder.negation(firsts[-1]))
    return firsts


def _renew(builder: Builder, reuse: Reuse, old: SSAValue, room: SSAValue) -> Sequence[SSAValue]:
    """Returns the new object, and the longest array that its memory holds."""
    site, op, has_spare = reuse.site, reuse.site.op, builder.is_present(old)
    if reuse.shape is not None:
        return builder.choose(
            has_spare,
            lambda builder: [_reset(builder, reuse, old), room],
            lambda builder: [*refill(builder, site).results, room],
        )
    assert isinstance(op, obj.AllocArrayOp)
    slack = slack_of(builder, reuse, size_of(op.element_type))

    def shorten(builder: Builder, array: SSAValue) -> SSAValue:
        return builder.insert(obj.ReuseArrayOp(array, op.length, op.element_type)).result

    def grow(builder: Builder) -> list[SSAValue]:
        # Extra room keeps a length that grows on every trip from allocating on every trip.
        most = builder.select(has_spare, slack, builder.index(0))
        extra = builder.insert(arith.MinUIOp(room, most)).result
        length = builder.insert(arith.MaxUIOp(op.length, builder.add(op.length, extra))).result
        array = refill(builder, site)
        array.operands[0] = length
        return [shorten(builder, array.results[0]), length]

    fits = builder.both(has_spare, has_room(builder, op.length, room, slack))
    return builder.choose(fits, lambda builder: [shorten(builder, old), room], grow)


def _reset(builder: Builder, reuse: Reuse, old: SSAValue) -> SSAValue:
    shape, meaning = reuse.shape, describe(reuse.site.op)
    # A copy of an object with no fields would not look at its original.
    emit_checks(builder, [need for need in requirements_of(reuse.site.op) if not is_evident(need)])
    if isinstance(shape, Instance):
        new = builder.insert(obj.ReuseOp(old, shape.class_op.symbol)).result
    else:
        assert isinstance(shape, Array)
        new = builder.insert(
            obj.ReuseArrayOp(old, builder.index(shape.length), shape.element_type)
        ).result
    if isinstance(meaning, Allocates):
        if meaning.contents:
            for place, value in zip(shape.places(), meaning.contents, strict=True):
                shape.store(builder, new, place, value)
        return new
    assert isinstance(meaning, Clones)
    if isinstance(shape, Instance):
        for place in shape.places():
            shape.store(builder, new, place, shape.load(builder, meaning.reference, place))
    else:
        start, count = builder.index(0), builder.index(shape.length)
        builder.insert(
            obj.CopyElementsOp(meaning.reference, start, new, start, count, shape.element_type)
        )
    return new
