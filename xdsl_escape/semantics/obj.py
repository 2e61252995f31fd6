"""Models of `obj`, and the shapes of its instances and arrays."""

from abc import ABC
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar, cast

from xdsl.dialects.builtin import FunctionType, SymbolRefAttr, UnitAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.allocation import AllocatingOp
from xdsl_escape.dialects.obj.internal import PROVISIONAL
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.control import Exits, Gate, Receiver, RunsRegions, Trailing
from xdsl_escape.semantics.registry import (
    known_integer,
    known_integers,
    model,
    register_reference_type,
)
from xdsl_escape.semantics.shape import Emitter, Place, Shape
from xdsl_escape.support.layout import array_bytes, object_bytes

_OpT = TypeVar("_OpT", bound=Operation)

register_reference_type(obj.RefType)


class _Collected(Shape, ABC):
    @property
    def zeroed(self) -> bool:
        return True

    @property
    def reference_type(self) -> Attribute:
        return obj.ref

    def lock(self, emitter: Emitter, reference: SSAValue) -> None:
        emitter.insert(obj.LockOp(reference))


@dataclass(frozen=True)
class Instance(_Collected):
    class_op: obj.ClassOp

    indexed = False

    @property
    def bytes(self) -> int:
        return object_bytes(self.class_op)

    def places(self) -> Sequence[Place]:
        return [Place(field.symbol, field.type) for field in self.class_op.all_fields()]

    def alias_class(self, place: Place) -> Hashable:
        return place.key

    def label(self, place: Place) -> str:
        return _field(place).nested_references.data[0].data

    def build(self, emitter: Emitter, values: Sequence[SSAValue | None]) -> SSAValue:
        op = obj.MaterializeOp(self.class_op.symbol, self.filled(emitter, values))
        return emitter.insert(self._provisional(op, self.positions)).result

    def load(self, emitter: Emitter, reference: SSAValue, place: Place) -> SSAValue:
        op = obj.LoadOp(reference, _field(place), place.type)
        return emitter.insert(self._provisional(op, [place])).result

    def store(self, emitter: Emitter, reference: SSAValue, place: Place, value: SSAValue) -> None:
        emitter.insert(self._provisional(obj.StoreOp(value, reference, _field(place)), [place]))

    def _provisional(self, op: _OpT, places: Iterable[Place]) -> _OpT:
        """Marks the op if it touches an immutable field, whose constructor may be yet to run."""
        if not self.immutable_fields.isdisjoint(place.key for place in places):
            op.attributes[PROVISIONAL] = UnitAttr()
        return op

    @cached_property
    def immutable_fields(self) -> frozenset[Hashable]:
        fields = self.class_op.all_fields()
        return frozenset(field.symbol for field in fields if field.immutable is not None)

    def test(self, emitter: Emitter, reference: SSAValue) -> SSAValue:
        return emitter.insert(obj.InstanceOfOp(reference, self.class_op.symbol, exact=True)).result

    def method(self, name: str, signature: FunctionType) -> FuncOp | None:
        if (method := self.class_op.all_methods().get(name)) is None:
            return None
        function = method.function()
        return function if function.function_type == signature else None


@dataclass(frozen=True)
class Array(_Collected):
    element_type: Attribute
    length: int

    indexed = True

    @property
    def size(self) -> int:
        return self.length

    @property
    def bytes(self) -> int:
        return array_bytes(self.element_type, self.length)

    def places(self) -> Sequence[Place]:
        return [Place(index, self.element_type) for index in range(self.length)]

    def alias_class(self, place: Place) -> Hashable:
        return self.element_type

    def build(self, emitter: Emitter, values: Sequence[SSAValue | None]) -> SSAValue:
        op = obj.MaterializeArrayOp(self.filled(emitter, values), self.element_type)
        return emitter.insert(op).result

    def load(self, emitter: Emitter, reference: SSAValue, place: Place) -> SSAValue:
        index = emitter.index(cast(int, place.key))
        return emitter.insert(obj.LoadElementOp(reference, index, place.type)).result

    def store(self, emitter: Emitter, reference: SSAValue, place: Place, value: SSAValue) -> None:
        index = emitter.index(cast(int, place.key))
        emitter.insert(obj.StoreElementOp(value, reference, index))


def _field(place: Place) -> SymbolRefAttr:
    return cast(SymbolRefAttr, place.key)


def _element(index: SSAValue, type: Attribute) -> Place | None:
    key = known_integer(index)
    return None if key is None else Place(key, type)


def _placement_of(op: AllocatingOp) -> v.Placement:
    return v.Placement(op.placement) if isinstance(op.placement, str) else v.Placement.ZONE


@model(obj.AllocOp, obj.MaterializeOp)
def _alloc(op: obj.AllocOp | obj.MaterializeOp) -> v.Allocates:
    contents = op.values if isinstance(op, obj.MaterializeOp) else None
    return v.Allocates(Instance(op.class_op()), _placement_of(op), contents)


@model(obj.AllocArrayOp)
def _alloc_array(op: obj.AllocArrayOp) -> v.Allocates:
    length = known_integer(op.length)
    shape = None if length is None or length < 0 else Array(op.element_type, length)
    return v.Allocates(shape, _placement_of(op))


@model(obj.MaterializeArrayOp)
def _materialize_array(op: obj.MaterializeArrayOp) -> v.Allocates:
    return v.Allocates(Array(op.element_type, len(op.values)), _placement_of(op), op.values)


@model(obj.CopyOp)
def _copy(op: obj.CopyOp) -> v.Clones:
    return v.Clones(op.source, _placement_of(op))


# Loads and stores are the commonest ops, and the named accessors of operands are slow.
@model(obj.LoadOp)
def _load(op: obj.LoadOp) -> v.Reads:
    (reference,), (result,), field = iter(op.operands), op.results, op.field
    return v.Reads(reference, Place(field, result.type), alias_class=field)


@model(obj.StoreOp)
def _store(op: obj.StoreOp) -> v.Writes:
    (value, reference), field = iter(op.operands), op.field
    return v.Writes(reference, Place(field, value.type), value, alias_class=field)


@model(obj.LoadElementOp)
def _load_element(op: obj.LoadElementOp) -> v.Reads:
    type = op.result.type
    return v.Reads(op.array, _element(op.index, type), alias_class=type, indices=[op.index])


@model(obj.StoreElementOp)
def _store_element(op: obj.StoreElementOp) -> v.Writes:
    type = op.value.type
    return v.Writes(
        op.array, _element(op.index, type), op.value, alias_class=type, indices=[op.index]
    )


@model(obj.CopyElementsOp)
def _copy_elements(op: obj.CopyElementsOp) -> v.CopiesCells:
    type = op.element_type
    known = known_integers((op.source_start, op.target_start, op.count))
    if known is None:
        return v.CopiesCells(op.source, op.target, None, type)
    source, target, count = known

    def pairs(shape: Shape) -> Sequence[tuple[Place, Place]] | None:
        if not isinstance(shape, Array) or not 0 <= count <= shape.length:
            return None
        return [(Place(source + i, type), Place(target + i, type)) for i in range(count)]

    return v.CopiesCells(op.source, op.target, pairs, type)


@model(obj.LoadGlobalOp)
def _load_global(op: obj.LoadGlobalOp) -> v.ReadsGlobal:
    return v.ReadsGlobal(op.global_name)


@model(obj.StoreGlobalOp)
def _store_global(op: obj.StoreGlobalOp) -> v.WritesGlobal:
    return v.WritesGlobal(op.global_name, op.value)


def shape_of(constant: obj.ConstantOp) -> Shape:
    kind = constant.kind()
    return Instance(kind) if isinstance(kind, obj.ClassOp) else Array(kind, constant.size)


@model(obj.GetConstantOp)
def _get_constant(op: obj.GetConstantOp) -> v.NamesConstant:
    return v.NamesConstant(op.constant_name, shape_of(op.constant_op()))


@model(obj.LifetimeEndOp)
def _lifetime_end(op: obj.LifetimeEndOp) -> v.Frees:
    return v.Frees(op.object)


@model(obj.ZoneOpenOp, obj.ZoneReleaseOp)
def _zone_open_or_release(op: obj.ZoneOpenOp | obj.ZoneReleaseOp) -> v.LeavesMemoryAlone:
    return v.LeavesMemoryAlone()


@model(obj.ZoneCloseOp)
def _zone_close(op: obj.ZoneCloseOp) -> v.ClosesZone:
    return v.ClosesZone()


@model(obj.NullOp)
def _null(op: obj.NullOp) -> v.Nothing:
    return v.Nothing(is_null=True)


@model(obj.SameOp)
def _same(op: obj.SameOp) -> v.Compares:
    return v.Compares(op.lhs, op.rhs)


@model(obj.IdentityHashOp)
def _identity_hash(op: obj.IdentityHashOp) -> v.Hashes:
    return v.Hashes(op.object)


@model(obj.InstanceOfOp)
def _instance_of(op: obj.InstanceOfOp) -> v.Inspects:
    def answer(shape: Shape) -> int:
        return isinstance(shape, Instance) and op.accepts(shape.class_op)

    return v.Inspects(op.object, answer, answer_for_null=False)


@model(obj.IsArrayOp)
def _is_array(op: obj.IsArrayOp) -> v.Inspects:
    def answer(shape: Shape) -> int:
        return isinstance(shape, Array) and shape.element_type == op.element_type

    return v.Inspects(op.object, answer, answer_for_null=False)


@model(obj.LengthOp)
def _length(op: obj.LengthOp) -> v.Inspects:
    return v.Inspects(op.array, lambda shape: shape.length if isinstance(shape, Array) else None)


@model(obj.InvokeOp)
def _invoke(op: obj.InvokeOp) -> v.Dispatches:
    return v.Dispatches(op.arguments[0], op.method.data)


@model(obj.LockOp, obj.UnlockOp)
def _lock(op: obj.LockOp | obj.UnlockOp) -> v.Locks:
    return v.Locks(op.object, 1 if isinstance(op, obj.LockOp) else -1)


@model(obj.CheckOp)
def _check(op: obj.CheckOp) -> v.Checks:
    return v.Checks(op.operands[0], op.classes is not None)


@model(obj.RequireOp)
def _require(op: obj.RequireOp) -> v.Asserts:
    return v.Asserts(op.operands[0])


@model(obj.GuardOp)
def _guard(op: obj.GuardOp) -> RunsRegions:
    bypass = Trailing(op, 1)
    return RunsRegions(
        [],
        op.regions,
        side_exit=True,
        only_path=lambda: bypass if known_integer(op.condition) else None,
    )


@model(obj.ScopeOp)
def _scope(op: obj.ScopeOp) -> RunsRegions:
    return RunsRegions([Gate([Receiver(op)], [])], op.regions, only_path=lambda: op.body)


@model(obj.ExitOp)
def _exit(op: obj.ExitOp) -> Exits | v.Returns:
    target = op.target()
    return v.Returns() if isinstance(target, FuncOp) else Exits(Trailing(op), target)


@model(obj.ColdOp)
def _cold(op: obj.ColdOp) -> v.MarksCold:
    return v.MarksCold()
