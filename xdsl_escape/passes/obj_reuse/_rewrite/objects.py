"""The spares of an object or array."""

from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, UnitAttr
from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.cfg.doubts import is_evident
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.internal import REFILL
from xdsl_escape.passes.obj_reuse._plan import Reuse
from xdsl_escape.passes.placement.sites import Site
from xdsl_escape.rewrite.builder import (
    Builder,
    Variable,
    boolean,
    both,
    choose,
    is_one_of,
    is_present,
    negation,
)
from xdsl_escape.rewrite.checks import emit_checks
from xdsl_escape.rewrite.code import Code
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.obj import Array, Instance
from xdsl_escape.semantics.requirements import requirements_of
from xdsl_escape.semantics.vocabulary import Allocates, Clones


def refill(code: Code, site: Site) -> Operation:
    op = code.insert(site.op.clone())
    op.attributes[REFILL] = UnitAttr()
    return op


def forget(code: Code, spares: Sequence[Variable]) -> None:
    for spare in spares:
        spare.set(code, code.blank(spare.type, zeroed=True))


def reuse_object(builder: Builder, reuse: Reuse) -> tuple[SSAValue, list[Variable]]:
    """The new object, and what to clear when it escapes."""
    site, count = reuse.site, len(reuse.rivals) + 1
    spares = [builder.variable(obj.ref, "spare") for _ in range(count)]
    rooms = [builder.variable(IndexType(), "room") for _ in range(count)]
    with builder.before(site.op) as code:
        held = [
            (spare.get(code), room.get(code)) for spare, room in zip(spares, rooms, strict=True)
        ]
        turns = _turns(code, [old for old, _ in held], reuse.rivals)
        old, old_room = held[-1]
        for is_turn, (other, room) in zip(turns[:-1], held, strict=False):
            old, old_room = code.select(is_turn, other, old), code.select(is_turn, room, old_room)
        new, new_room = _renew(code, reuse, old, old_room)
        for is_turn, spare, room in zip(turns, spares, rooms, strict=True):
            spare.set(code, code.select(is_turn, new, spare.get(code)))
            room.set(code, code.select(is_turn, new_room, room.get(code)))
    for op in reuse.recursions:
        with builder.before(op) as code:
            forget(code, spares)
    return new, spares


def _turns(code: Code, spares: list[SSAValue], rivals: Sequence[SSAValue]) -> list[SSAValue]:
    """For each spare, whether it is the first that no rival holds. Just one is."""
    turns: list[SSAValue] = []
    all_busy = boolean(code, True)
    for spare in spares[:-1]:
        is_busy = both(code, is_present(code, spare), is_one_of(code, spare, rivals))
        turns.append(both(code, all_busy, negation(code, is_busy)))
        all_busy = both(code, all_busy, is_busy)
    return [*turns, all_busy]


def _renew(code: Code, reuse: Reuse, old: SSAValue, room: SSAValue) -> Sequence[SSAValue]:
    """The new object, and the longest array that its memory holds."""
    site, op, has_spare = reuse.site, reuse.site.op, is_present(code, old)
    if reuse.shape is not None:
        return choose(
            code,
            has_spare,
            lambda code: [_reset(code, reuse, old), room],
            lambda code: [*refill(code, site).results, room],
        )
    assert isinstance(op, obj.AllocArrayOp)

    def shorten(code: Code, array: SSAValue) -> SSAValue:
        return code.insert(obj.ReuseArrayOp(array, op.length, op.element_type)).result

    def grow(code: Code) -> list[SSAValue]:
        # Doubling keeps a length that grows on every trip from allocating on every trip.
        doubled = code.select(has_spare, code.insert(arith.AddiOp(room, room)).result, op.length)
        length = code.insert(arith.MaxUIOp(op.length, doubled)).result
        array = refill(code, site)
        array.operands[0] = length
        return [shorten(code, array.results[0]), length]

    fits = both(code, has_spare, code.insert(arith.CmpiOp(op.length, room, "ule")).result)
    return choose(code, fits, lambda code: [shorten(code, old), room], grow)


def _reset(code: Code, reuse: Reuse, old: SSAValue) -> SSAValue:
    shape, meaning = reuse.shape, describe(reuse.site.op)
    # A copy of an object with no fields would not look at its original.
    emit_checks(code, [need for need in requirements_of(reuse.site.op) if not is_evident(need)])
    if isinstance(shape, Instance):
        new = code.insert(obj.ReuseOp(old, shape.class_op.symbol)).result
    else:
        assert isinstance(shape, Array)
        new = code.insert(
            obj.ReuseArrayOp(old, code.index(shape.length), shape.element_type)
        ).result
    if isinstance(meaning, Allocates):
        if meaning.contents:
            for place, value in zip(shape.places(), meaning.contents, strict=True):
                shape.store(code, new, place, value)
        return new
    assert isinstance(meaning, Clones)
    if isinstance(shape, Instance):
        for place in shape.places():
            shape.store(code, new, place, shape.load(code, meaning.reference, place))
    else:
        start, count = code.index(0), code.index(shape.length)
        code.insert(
            obj.CopyElementsOp(meaning.reference, start, new, start, count, shape.element_type)
        )
    return new
