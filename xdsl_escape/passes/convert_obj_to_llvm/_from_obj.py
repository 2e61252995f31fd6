"""Accesses, tests, locks and dispatch on objects that already exist."""

from collections.abc import Callable, Sequence
from functools import partial

from xdsl.dialects import llvm
from xdsl.dialects.builtin import ArrayAttr, StringAttr, i1, i8, i32, i64
from xdsl.ir import Attribute, Block, SSAValue

from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj import failures
from xdsl_escape.dialects.obj.allocation import AllocatingOp
from xdsl_escape.passes.convert_obj_to_llvm._context import Lowering, ModuleFacts, Rules
from xdsl_escape.passes.convert_obj_to_llvm._from_func import call
from xdsl_escape.passes.convert_obj_to_llvm.builder import LLVMBuilder, Operand
from xdsl_escape.passes.convert_obj_to_llvm.cells import GLOBAL, LENGTH, TYPE_ID
from xdsl_escape.passes.convert_obj_to_llvm.types import (
    lower_parameters,
    lower_results,
    lower_type,
    ptr,
)
from xdsl_escape.support import identity
from xdsl_escape.support.layout import ELEMENTS_OFFSET, LENGTH_OFFSET, LOCK_OFFSET, size_of

rules = Rules()

_MOST_INLINED_CASES = 12
"""Of a dispatch that is repeated at each call, where it is predicted and its methods inlined."""

_NEVER_NULL = (AllocatingOp, obj.HeapifyOp, obj.ReuseOp, obj.ReuseArrayOp, obj.GetConstantOp)


def dereference(b: Lowering, reference: SSAValue) -> SSAValue:
    """Returns the address of an object, which must not be null."""
    if reference not in b.null_checked and not isinstance(reference.owner, _NEVER_NULL):
        b.check(lambda: is_object(b, b[reference]), failures.NULL)
        b.null_checked.add(reference)
    return b[reference]


def type_id_of(b: Lowering, object: SSAValue) -> SSAValue:
    return _type_id_in(b.program, b, object)


def _type_id_in(program: ModuleFacts, b: LLVMBuilder, object: SSAValue) -> SSAValue:
    word, bits = b.load(object, i32, TYPE_ID), program.type_id_bits
    return word if bits is None else b.binary(llvm.AndOp, word, (1 << bits) - 1)


def forget_hash(b: Lowering, object: SSAValue) -> None:
    """Makes a new object of memory that has another's header."""
    if b.program.type_id_bits is not None:
        b.store(type_id_of(b, object), object, TYPE_ID)


def length_of(b: LLVMBuilder, array: SSAValue) -> SSAValue:
    return b.load(b.advance(array, LENGTH_OFFSET), i64, LENGTH)


def element_of(b: LLVMBuilder, array: SSAValue, index: Operand, type: Attribute) -> SSAValue:
    return b.advance(b.advance(array, ELEMENTS_OFFSET), index, lower_type(type))


def is_object(b: LLVMBuilder, pointer: SSAValue) -> SSAValue:
    return b.compare("ne", b.value(llvm.PtrToIntOp(pointer)), 0)


# Fields, elements and globals


def _field(b: Lowering, op: obj.LoadOp | obj.StoreOp) -> SSAValue:
    return b.advance(dereference(b, op.object), b.program.field_offsets[op.field_op()])


@rules.lowers(obj.LoadOp)
def lower_load(b: Lowering, op: obj.LoadOp) -> SSAValue:
    return b.load(_field(b, op), lower_type(op.result.type), b.program.cells.field(op.field_op()))


@rules.lowers(obj.StoreOp)
def lower_store(b: Lowering, op: obj.StoreOp) -> None:
    store = b.store_link if op.value.type == obj.ref else b.store
    store(b[op.value], _field(b, op), b.program.cells.field(op.field_op()))


def _element(b: Lowering, op: obj.LoadElementOp | obj.StoreElementOp, type: Attribute) -> SSAValue:
    array, index = dereference(b, op.array), b[op.index]
    if b.program.checks:
        length = length_of(b, array)
        b.require(b.compare("ult", index, length), failures.OUT_OF_RANGE, index, length)
    return element_of(b, array, index, type)


@rules.lowers(obj.LoadElementOp)
def lower_load_element(b: Lowering, op: obj.LoadElementOp) -> SSAValue:
    type = op.result.type
    return b.load(_element(b, op, type), lower_type(type), b.program.cells.element(type))


@rules.lowers(obj.StoreElementOp)
def lower_store_element(b: Lowering, op: obj.StoreElementOp) -> None:
    b.store(b[op.value], _element(b, op, op.value.type), b.program.cells.element(op.value.type))


@rules.lowers(obj.LengthOp)
def lower_length(b: Lowering, op: obj.LengthOp) -> SSAValue:
    return length_of(b, dereference(b, op.array))


@rules.lowers(obj.CopyElementsOp)
def lower_copy_elements(b: Lowering, op: obj.CopyElementsOp) -> None:
    source, target, count = dereference(b, op.source), dereference(b, op.target), b[op.count]
    b.check(lambda: b.compare("sge", count, 0), failures.NEGATIVE_LENGTH, count)

    def first_of_range(array: SSAValue, start: SSAValue) -> SSAValue:
        b.check(
            lambda: b.compare("ule", b.intrinsic("uadd.sat", start, count), length_of(b, array)),
            failures.SPAN_OUT_OF_RANGE,
            count,
            start,
        )
        return element_of(b, array, start, op.element_type)

    b.move(
        source=first_of_range(source, b[op.source_start]),
        target=first_of_range(target, b[op.target_start]),
        size=b.multiply(count, size_of(op.element_type)),
    )


def _global(b: Lowering, op: obj.LoadGlobalOp | obj.StoreGlobalOp) -> SSAValue:
    return b.address_of(b.symbols.lowered(op.global_name.string_value()))


@rules.lowers(obj.LoadGlobalOp)
def lower_load_global(b: Lowering, op: obj.LoadGlobalOp) -> SSAValue:
    return b.load(_global(b, op), lower_type(op.result.type), GLOBAL)


@rules.lowers(obj.StoreGlobalOp)
def lower_store_global(b: Lowering, op: obj.StoreGlobalOp) -> None:
    b.store(b[op.value], _global(b, op), GLOBAL)


@rules.lowers(obj.GetConstantOp)
def lower_get_constant(b: Lowering, op: obj.GetConstantOp) -> SSAValue:
    symbol, offset = b.program.static_data.addresses[op.constant_op()]
    return b.advance(b.address_of(symbol), offset)


# Identity and type


@rules.lowers(obj.NullOp)
def lower_null(b: Lowering, op: obj.NullOp) -> SSAValue:
    return b.value(llvm.ZeroOp(result_types=[ptr]))


@rules.lowers(obj.SameOp)
def lower_same(b: Lowering, op: obj.SameOp) -> SSAValue:
    return b.compare("eq", *(b.value(llvm.PtrToIntOp(side)) for side in b.each(op.operands)))


@rules.lowers(obj.IdentityHashOp)
def lower_identity_hash(b: Lowering, op: obj.IdentityHashOp) -> SSAValue:
    object, bits = b[op.object], b.program.type_id_bits
    assert bits is not None

    def hash() -> SSAValue:
        numbers = (b.integer(number, i32) for number in (bits, identity.serial_count(bits)))
        serial = b.runtime_value("serial_of", i32, object, *numbers)
        return b.binary(llvm.AndOp, b.multiply(serial, identity.MULTIPLIER), identity.HASH_MASK)

    return b.choose(is_object(b, object), hash, lambda: b.integer(0, i32))


def _is_among(b: Lowering, id: SSAValue, ids: range) -> SSAValue:
    if len(ids) == 1:
        return b.compare("eq", id, ids.start)
    return b.compare("ult", b.add(id, -ids.start), len(ids))


def _is_listed(b: Lowering, id: SSAValue, ids: Sequence[int]) -> SSAValue:
    """Tests a set of ids, which are in order, by a table with a bit for each type if need be."""
    if not ids or ids[-1] - ids[0] < len(ids):
        return _is_among(b, id, range(ids[0], ids[-1] + 1)) if ids else b.integer(0, i1)
    mask, count = sum(1 << listed for listed in ids), b.program.type_ids.count
    index = b.resize(id, i64, signed=False)
    if count <= i64.bitwidth:
        return b.resize(b.binary(llvm.LShrOp, mask, index), i1, signed=False)
    return _bit_at(b, b.text(mask.to_bytes(count // 8 + 1, "little")), index)


def _bit_at(b: Lowering, table: SSAValue, index: SSAValue) -> SSAValue:
    byte = b.resize(
        b.load(b.advance(table, b.binary(llvm.LShrOp, index, 3)), i8), i64, signed=False
    )
    return b.resize(b.binary(llvm.LShrOp, byte, b.binary(llvm.AndOp, index, 7)), i1, signed=False)


def _is_instance(
    b: Lowering, id: SSAValue, tested: Sequence[obj.ClassOp | obj.InterfaceOp]
) -> SSAValue:
    """Tests whether the type is an instance of any of these."""
    known = {own for op in tested for own in b.program.type_ids.implementing(op)}
    is_known = _is_listed(b, id, sorted(known))
    if b.program.linkage is None:
        return is_known

    def is_a_later_one() -> SSAValue:
        """Asks the tables, which each load brings up to date."""
        index, found = b.resize(id, i64, signed=False), b.integer(0, i1)
        for op in tested:
            table = b.address_of(b.symbols.lowered(op.sym_name.data))
            found = b.binary(llvm.OrOp, found, _bit_at(b, table, index))
        return found

    return b.choose(is_known, lambda: b.integer(1, i1), is_a_later_one)


def _has_type(b: Lowering, reference: SSAValue, test: Callable[[SSAValue], SSAValue]) -> SSAValue:
    return b.choose(
        is_object(b, reference), lambda: test(type_id_of(b, reference)), lambda: b.integer(0, i1)
    )


@rules.lowers(obj.InstanceOfOp)
def lower_instance_of(b: Lowering, op: obj.InstanceOfOp) -> SSAValue:
    if isinstance(tested := op.tested(), obj.InterfaceOp) or op.exact is None:
        return _has_type(b, b[op.object], lambda id: _is_instance(b, id, [tested]))
    own = b.program.type_ids.classes[tested][:1]
    return _has_type(b, b[op.object], lambda id: _is_among(b, id, own))


@rules.lowers(obj.IsArrayOp)
def lower_is_array(b: Lowering, op: obj.IsArrayOp) -> SSAValue:
    own = b.program.type_ids.arrays[op.element_type]
    return _has_type(b, b[op.object], lambda id: b.compare("eq", id, own))


# Checks that passes leave


@rules.lowers(obj.CheckOp)
def lower_check(b: Lowering, op: obj.CheckOp) -> None:
    object = dereference(b, op.object)
    if op.cause is not None and b.program.checks:
        b.require(_is_instance(b, type_id_of(b, object), op.class_ops()), op.cause.data)


@rules.lowers(obj.RequireOp)
def lower_require(b: Lowering, op: obj.RequireOp) -> None:
    b.check(lambda: b[op.condition], op.cause.data, *b.each(op.numbers))


# Monitors


@rules.lowers(obj.LockOp)
def lower_lock(b: Lowering, op: obj.LockOp) -> None:
    b.runtime("lock", b.advance(dereference(b, op.object), LOCK_OFFSET))


@rules.lowers(obj.UnlockOp)
def lower_unlock(b: Lowering, op: obj.UnlockOp) -> None:
    was_held = b.runtime_value("unlock", i1, b.advance(dereference(b, op.object), LOCK_OFFSET))
    b.check(lambda: was_held, failures.NOT_HELD)


# Dispatch


@rules.lowers(obj.InvokeOp)
def lower_invoke(b: Lowering, op: obj.InvokeOp) -> Sequence[SSAValue]:
    dereference(b, op.arguments[0])
    dispatcher = b.program.helper(
        f"invoke.{op.method.data}", partial(_define_dispatcher, b.program, op), op.signature
    )
    cause = failures.no_method(op.method.data, op.signature)
    complaint = [b.message(cause)] if b.program.checks else []
    return call(b, dispatcher, op.arguments, op.results, *complaint)


def _define_dispatcher(program: ModuleFacts, op: obj.InvokeOp, name: str) -> None:
    """Defines a function that picks the method by type id, since `-t llvm` has no indirect call.

    With checks, its last parameter is the message for an object that has no such method.
    """
    forwarded = lower_parameters(op.operand_types)
    parameters = [*forwarded, ptr] if program.checks else forwarded
    returns = lower_results(op.result_types)
    b = LLVMBuilder(program.symbols, parameters)

    targets: dict[str, Block] = {}
    cases = 0
    id = _type_id_in(program, b, b.entry.args[0])
    for class_op, ids in program.type_ids.classes.items():
        method = class_op.all_methods().get(op.method.data)
        if method is not None and method.function().function_type == op.signature:
            cases += 1
            target = targets.setdefault(method.callee.string_value(), Block())
            b.branch(b.compare("eq", id, ids.start), target, remaining := Block())
            b.enter(remaining)
    if program.checks:
        b.fail(b.entry.args[-1])
    else:
        b.emit(llvm.UnreachableOp())

    for callee, block in targets.items():
        b.enter(block)
        arguments = b.entry.args[: len(forwarded)]
        b.emit(llvm.ReturnOp(*b.call(program.symbols.lowered(callee), arguments, returns)))
    signature = llvm.LLVMFunctionType(parameters, returns)
    dispatcher = llvm.FuncOp(name, signature, body=b.finish())
    if cases <= _MOST_INLINED_CASES:
        # LLVM would inline the methods into it first, and then find it too large for any caller.
        dispatcher.attributes["passthrough"] = ArrayAttr([StringAttr("alwaysinline")])
    program.symbols.added.append(dispatcher)
