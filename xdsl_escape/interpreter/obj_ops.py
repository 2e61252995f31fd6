"""The behaviour of `obj`. `translation` has its control flow, and the ends of frames."""

from collections.abc import Callable
from dataclasses import replace

from xdsl.dialects import func
from xdsl.dialects.builtin import AnyFloat
from xdsl.ir import Attribute, Operation

from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj import failures
from xdsl_escape.dialects.obj.allocation import AllocatingOp
from xdsl_escape.dialects.obj.internal import PROVISIONAL
from xdsl_escape.interpreter._arith_ops import constant_value
from xdsl_escape.interpreter.behaviour import Behaviour, Behaviours
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.numbers import INDEX, float_format
from xdsl_escape.interpreter.values import (
    UNDEFINED,
    Lifespan,
    Object,
    Reported,
    RuntimeType,
    Trap,
    Value,
    ZoneState,
    alive,
    filled,
    initial_value,
)
from xdsl_escape.support.graphs import post_order
from xdsl_escape.support.identity import HASH_MASK, MULTIPLIER
from xdsl_escape.support.layout import array_bytes, object_bytes

BEHAVIOURS = Behaviours()


def _failure(cause: str, *numbers: int) -> Reported:
    for number in numbers:
        cause = cause.replace("{}", str(INDEX.signed(number)), 1)
    return Reported(cause)


def _placed(op: AllocatingOp, machine: Machine, make: Callable[..., Object]) -> Behaviour:
    """Wraps `make`, which builds from the op's own operands, to count and place its object."""

    def on_heap(*operands: Value) -> Object:
        made = make(*operands)
        machine.count_heap_allocation(op, made.bytes)
        return made

    def on_stack(*operands: Value) -> Object:
        made = make(*operands)
        made.life = Lifespan()
        if op.capacity is not None and made.bytes > op.capacity.value.data:
            machine.count_heap_allocation(op, made.bytes)
        return made

    def in_zone(*operands: Value) -> Object:
        zone: ZoneState = operands[-1]
        if zone.life.ended:
            raise Trap("allocation in a closed zone")
        made = make(*operands[:-1])
        made.life = zone.life
        zone.objects += 1
        zone.bytes += made.bytes
        machine.zone_bytes += made.bytes
        counters = machine.counters
        counters.zone_allocations += 1
        counters.peak_zone_bytes = max(counters.peak_zone_bytes, machine.zone_bytes)
        return made

    if op.zone is not None:
        return in_zone
    return on_heap if op.stack is None else on_stack


@BEHAVIOURS.of(obj.AllocOp, obj.MaterializeOp)
def make_object(op: obj.AllocOp | obj.MaterializeOp, machine: Machine) -> Behaviour:
    seals = isinstance(op, obj.MaterializeOp) and PROVISIONAL not in op.attributes
    return _placed(op, machine, _object_maker(op.class_op(), machine, seals=seals))


def _object_maker(
    declaration: obj.ClassOp, machine: Machine, *, seals: bool = False
) -> Callable[..., Object]:
    shape, bytes = machine.class_shape(declaration), object_bytes(declaration)
    sealed = shape.immutable if seals else 0
    defaults = [initial_value(field.type) for field in declaration.all_fields()]

    def make(*values: Value) -> Object:
        return Object(shape, list(values or defaults), bytes, machine.forever, sealed=sealed)

    return make


@BEHAVIOURS.of(obj.AllocArrayOp)
def alloc_array(op: obj.AllocArrayOp, machine: Machine) -> Behaviour:
    return _placed(op, machine, _array_maker(op.element_type, machine))


def _array_maker(type: Attribute, machine: Machine) -> Callable[..., Object]:
    shape, default = machine.array_shape(type), initial_value(type)

    def make(length: int) -> Object:
        if INDEX.signed(length) < 0:
            raise _failure(failures.NEGATIVE_LENGTH, length)
        return Object(shape, filled(default, length), array_bytes(type, length), machine.forever)

    return make


@BEHAVIOURS.of(obj.MaterializeArrayOp)
def materialize_array(op: obj.MaterializeArrayOp, machine: Machine) -> Behaviour:
    shape = machine.array_shape(op.element_type)
    bytes = array_bytes(op.element_type, len(op.values))

    def make(*values: Value) -> Object:
        return Object(shape, list(values), bytes, machine.forever)

    return _placed(op, machine, make)


@BEHAVIOURS.of(obj.CopyOp)
def copy(op: obj.CopyOp, machine: Machine) -> Behaviour:
    def make(reference: Object | None) -> Object:
        source = alive(reference)
        shape, cells = source.shape, source.cells.copy()
        return Object(shape, cells, source.bytes, machine.forever, sealed=shape.immutable)

    return _placed(op, machine, make)


@BEHAVIOURS.plain(obj.HeapifyOp)
def heapify(op: obj.HeapifyOp, machine: Machine, reference: Object | None) -> Object:
    old = alive(reference)
    machine.count_heap_allocation(op, old.bytes)
    old.life = Lifespan("it was moved to the heap", is_comparable=True)
    return replace(old, life=machine.forever, room=0)


@BEHAVIOURS.of(obj.ReuseOp, obj.ReuseArrayOp)
def reuse(op: obj.ReuseOp | obj.ReuseArrayOp, machine: Machine) -> Behaviour:
    if isinstance(op, obj.ReuseOp):
        make = _object_maker(op.class_op(), machine)
    else:
        make = _array_maker(op.element_type, machine)

    def renew(reference: Object | None, *length: int) -> Object:
        old, new = alive(reference), make(*length)
        new.room = old.room or old.bytes
        if old.life.placement != "heap" or old.shape is not new.shape or new.bytes > new.room:
            raise Trap(f"this cannot take over the memory of {old.shape.description}")
        old.life = Lifespan("its memory was reused")
        return new

    return renew


@BEHAVIOURS.of(obj.AuditOp)
def audit(op: obj.AuditOp, machine: Machine) -> Behaviour:
    def compare(real: Value, replacement: Value) -> None:
        if real is not UNDEFINED and _bits(real, op) != _bits(replacement, op):
            raise Trap(op.FAILURE)

    return compare


@BEHAVIOURS.of(obj.ZoneOpenOp)
def zone_open(op: obj.ZoneOpenOp, machine: Machine) -> Behaviour:
    return ZoneState


@BEHAVIOURS.plain(obj.ZoneCloseOp)
def zone_close(op: obj.ZoneCloseOp, machine: Machine, zone: ZoneState) -> None:
    if zone.life.ended:
        raise Trap("zone closed twice")
    zone.life.ended = "its zone was closed"
    machine.zone_bytes -= zone.bytes


@BEHAVIOURS.plain(obj.ZoneReleaseOp)
def zone_release(op: obj.ZoneReleaseOp, machine: Machine, zone: ZoneState) -> None:
    if zone.life.ended:
        raise Trap("release of a closed zone")
    machine.counters.heap_allocations += zone.objects
    machine.counters.heap_bytes += zone.bytes
    machine.counters.zone_allocations -= zone.objects
    machine.zone_bytes -= zone.bytes
    zone.life.placement = "heap"
    zone.life, zone.objects, zone.bytes = Lifespan(placement="zone"), 0, 0


@BEHAVIOURS.plain(obj.LifetimeEndOp)
def lifetime_end(op: obj.LifetimeEndOp, machine: Machine, reference: Object | None) -> None:
    if reference is None:
        return
    if reference.life.placement is not None:
        raise Trap("only a stack object's lifetime can be ended")
    reference.life = Lifespan("its lifetime was ended")


@BEHAVIOURS.of(obj.LoadOp, obj.StoreOp)
def access_field(op: obj.LoadOp | obj.StoreOp, machine: Machine) -> Behaviour:
    field = op.field_op()
    owner = field.parent_op()
    assert isinstance(owner, obj.ClassOp)
    position = owner.all_fields().index(field)

    def fields_of(reference: Object | None) -> list[Value]:
        object = alive(reference)
        if owner not in object.shape.classes:
            raise Trap(f"{object.shape.description} has no field {op.field}")
        return object.cells

    def load(reference: Object | None) -> Value:
        return fields_of(reference)[position]

    def store(value: Value, reference: Object | None) -> None:
        fields_of(reference)[position] = value

    if field.immutable is None:
        return load if isinstance(op, obj.LoadOp) else store
    is_provisional, bit = PROVISIONAL in op.attributes, 1 << position

    def load_and_seal(reference: Object | None) -> Value:
        alive(reference).sealed |= 0 if is_provisional else bit
        return load(reference)

    def store_once(value: Value, reference: Object | None) -> None:
        old, object = load(reference), alive(reference)
        # A pass may write back what a field holds already, or follow an object that has moved.
        has_moved = isinstance(old, Object) and old.life.is_comparable
        is_kept = has_moved or _bits(old, op) == _bits(value, op)
        if object.sealed & bit and not (is_provisional and is_kept):
            raise Trap(f"immutable field {op.field} was already stored or loaded")
        object.sealed |= 0 if is_provisional else bit
        store(value, reference)

    return load_and_seal if isinstance(op, obj.LoadOp) else store_once


def _bits(value: Value, op: Operation) -> Value:
    """Returns the value of the op's first operand in a form in which NaN equals itself."""
    is_float = isinstance(type := op.operands[0].type, AnyFloat) and value is not UNDEFINED
    return float_format(type).to_bits(value) if is_float else value


def _elements_of(reference: Object | None, shape: RuntimeType) -> list[Value]:
    array = alive(reference)
    if array.shape is not shape:
        raise Trap(f"expected {shape.description}, found {array.shape.description}")
    return array.cells


def _require_mutable(array: Object | None) -> None:
    if alive(array).sealed:
        raise Trap("store to an immutable array")


@BEHAVIOURS.of(obj.LoadElementOp, obj.StoreElementOp)
def access_element(op: obj.LoadElementOp | obj.StoreElementOp, machine: Machine) -> Behaviour:
    shape = machine.array_shape((op.result if isinstance(op, obj.LoadElementOp) else op.value).type)

    def holding(reference: Object | None, index: int) -> list[Value]:
        cells = _elements_of(reference, shape)
        if index >= len(cells):
            raise _failure(failures.OUT_OF_RANGE, index, len(cells))
        return cells

    def load(reference: Object | None, index: int) -> Value:
        return holding(reference, index)[index]

    def store(value: Value, reference: Object | None, index: int) -> None:
        cells = holding(reference, index)
        _require_mutable(reference)
        cells[index] = value

    return load if isinstance(op, obj.LoadElementOp) else store


@BEHAVIOURS.of(obj.CopyElementsOp)
def copy_elements(op: obj.CopyElementsOp, machine: Machine) -> Behaviour:
    shape = machine.array_shape(op.element_type)

    def span(cells: list[Value], start: int, count: int) -> slice:
        if start + count > len(cells):
            raise _failure(failures.SPAN_OUT_OF_RANGE, count, start)
        return slice(start, start + count)

    def move(source: Object | None, start: int, target: Object | None, to: int, count: int) -> None:
        read, written = _elements_of(source, shape), _elements_of(target, shape)
        if INDEX.signed(count) < 0:
            raise _failure(failures.NEGATIVE_LENGTH, count)
        values, place = read[span(read, start, count)], span(written, to, count)
        _require_mutable(target)
        written[place] = values

    return move


@BEHAVIOURS.plain(obj.LengthOp)
def length(op: obj.LengthOp, machine: Machine, reference: Object | None) -> int:
    array = alive(reference)
    if array.shape.classes:
        raise Trap(f"expected an array, found {array.shape.description}")
    return len(array.cells)


def global_value(declaration: obj.GlobalOp, machine: Machine) -> Value:
    """Returns the global's value, which is initialised if this is its first use."""
    given: Attribute | None = declaration.value
    return machine.globals.setdefault(
        declaration, initial_value(declaration.type) if given is None else constant_value(given)
    )


@BEHAVIOURS.of(obj.LoadGlobalOp, obj.StoreGlobalOp)
def access_global(op: obj.LoadGlobalOp | obj.StoreGlobalOp, machine: Machine) -> Behaviour:
    declaration, globals = op.global_op(), machine.globals
    global_value(declaration, machine)

    def load() -> Value:
        return globals[declaration]

    def store(value: Value) -> None:
        globals[declaration] = value

    return load if isinstance(op, obj.LoadGlobalOp) else store


def constant_object(declaration: obj.ConstantOp, machine: Machine) -> Object:
    """Returns the constant's object. All that it leads to are made before any is filled."""
    made = machine.constants
    new = post_order(
        [] if declaration in made else [declaration],
        lambda constant: (to for to in constant.references().values() if to not in made),
    )
    for constant in new:
        if isinstance(kind := constant.kind(), obj.ClassOp):
            shape, bytes = machine.class_shape(kind), object_bytes(kind)
        else:
            shape, bytes = machine.array_shape(kind), array_bytes(kind, constant.size)
        sealed = shape.immutable | (constant.immutable is not None)
        made[constant] = Object(shape, [], bytes, Lifespan(placement="static"), sealed=sealed)
    for constant in new:
        for cell in constant.cells():
            if isinstance(cell, obj.ConstantOp):
                made[constant].cells.append(made[cell])
            else:
                made[constant].cells.append(None if cell is None else constant_value(cell))
    return made[declaration]


@BEHAVIOURS.of(obj.GetConstantOp)
def get_constant(op: obj.GetConstantOp, machine: Machine) -> Behaviour:
    object = constant_object(op.constant_op(), machine)
    return lambda: object


@BEHAVIOURS.plain(obj.IdentityHashOp)
def identity_hash(op: obj.IdentityHashOp, machine: Machine, reference: Object | None) -> int:
    if reference is None:
        return 0
    if not (object := alive(reference)).hash:
        object.hash = next(machine.serials) * MULTIPLIER & HASH_MASK
    return object.hash


@BEHAVIOURS.of(obj.SameOp)
def same(op: obj.SameOp, machine: Machine) -> Callable[[Object | None, Object | None], bool]:
    def identity(reference: Object | None) -> Object | None:
        return reference if reference is None or reference.life.is_comparable else alive(reference)

    return lambda lhs, rhs: identity(lhs) is identity(rhs)


def _has_shape(shape: RuntimeType) -> Callable[[Object | None], bool]:
    return lambda reference: reference is not None and alive(reference).shape is shape


@BEHAVIOURS.of(obj.InstanceOfOp)
def instance_of(op: obj.InstanceOfOp, machine: Machine) -> Callable[[Object | None], bool]:
    wanted = op.tested()
    if op.exact is not None and isinstance(wanted, obj.ClassOp):
        return _has_shape(machine.class_shape(wanted))
    return lambda reference: reference is not None and wanted in alive(reference).shape.classes


@BEHAVIOURS.of(obj.IsArrayOp)
def is_array(op: obj.IsArrayOp, machine: Machine) -> Behaviour:
    return _has_shape(machine.array_shape(op.element_type))


@BEHAVIOURS.plain(obj.LockOp)
def lock(op: obj.LockOp, machine: Machine, reference: Object | None) -> None:
    alive(reference).lock_depth += 1
    machine.counters.lock_acquisitions += 1


@BEHAVIOURS.plain(obj.UnlockOp)
def unlock(op: obj.UnlockOp, machine: Machine, reference: Object | None) -> None:
    object = alive(reference)
    if not object.lock_depth:
        raise Reported(failures.NOT_HELD)
    object.lock_depth -= 1


@BEHAVIOURS.of(obj.CheckOp)
def check(op: obj.CheckOp, machine: Machine) -> Behaviour:
    classes, cause = op.class_ops(), op.cause

    def test(reference: Object | None) -> None:
        if alive(reference).shape.classes.isdisjoint(classes) and cause is not None:
            raise Reported(cause.data)

    return test


@BEHAVIOURS.plain(obj.RequireOp)
def require(op: obj.RequireOp, machine: Machine, condition: int, *numbers: int) -> None:
    if not condition:
        raise _failure(op.cause.data, *numbers)


def dispatcher(op: obj.InvokeOp) -> Callable[[Object | None], func.FuncOp]:
    """Returns a function that finds the op's callee for a receiver."""
    signature = op.signature
    known: dict[RuntimeType, func.FuncOp] = {}

    def dispatch(receiver: Object | None) -> func.FuncOp:
        shape = alive(receiver).shape
        if shape not in known:
            function = shape.methods.get(op.method.data)
            if function is None or function.function_type != signature:
                raise Reported(failures.no_method(op.method.data, signature))
            known[shape] = function
        return known[shape]

    return dispatch
