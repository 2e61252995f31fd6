"""Ops that are already as good as LLVM's: the `llvm` dialect itself, `ub`, and casts."""

from collections.abc import Sequence

from xdsl.dialects import llvm
from xdsl.dialects.builtin import AnyFloat, SymbolRefAttr, UnrealizedConversionCastOp
from xdsl.ir import Operation, SSAValue

from xdsl_escape.passes.convert_obj_to_llvm._context import Lowering, Rules
from xdsl_escape.passes.convert_obj_to_llvm._unranked import is_unranked
from xdsl_escape.passes.convert_obj_to_llvm.types import Unsupported, lower_type, ptr
from xdsl_escape.semantics.constants import has_zero
from xdsl_escape.support.xdsl_versions import op_class, ub

rules = Rules()


@rules.lowers(*(kind for kind in llvm.LLVM.operations if kind not in (llvm.BrOp, llvm.CondBrOp)))
def copy(b: Lowering, op: Operation) -> Sequence[SSAValue]:
    if op.regions:
        raise Unsupported("it belongs at the top of the module")
    properties = {
        name: SymbolRefAttr(b.symbols.lowered(value.string_value()))
        if isinstance(value, SymbolRefAttr)
        else value
        for name, value in op.properties.items()
    }
    return b.emit(
        type(op).create(
            operands=b.each(op.operands),
            result_types=[lower_type(type) for type in op.result_types],
            properties=properties,
            attributes=op.attributes,
        )
    )


@rules.lowers(llvm.AllocaOp, llvm.AddressOfOp)
def lower_address(b: Lowering, op: llvm.AllocaOp | llvm.AddressOfOp) -> SSAValue:
    (address,) = copy(b, op)
    if all(isinstance(use.operation, llvm.BitcastOp) for use in op.results[0].uses):
        return address
    return b.untyped(address)


_FLOAT_INTRINSICS = (
    *("FAbs", "FCeil", "FCopySign", "FCos", "FExp2", "FExp", "FFloor", "FLog2", "FLog", "FPow"),
    *("FSin", "FSqrt", "VectorFMax", "VectorFMin"),
)


@rules.lowers(*(op_class(llvm, f"{name}Op") for name in _FLOAT_INTRINSICS))
def lower_float_intrinsic(b: Lowering, op: Operation) -> SSAValue:
    """Calls the intrinsic by its full name. `-t llvm` would declare it for only one type."""
    if not isinstance(op.result_types[0], AnyFloat):
        return copy(b, op)[0]
    return b.intrinsic(op.name.removeprefix("llvm.intr."), *b.each(op.operands))


@rules.lowers(op_class(llvm, "StackSaveOp"))
def lower_stack_save(b: Lowering, op: Operation) -> SSAValue:
    return b.value(llvm.CallIntrinsicOp("llvm.stacksave.p0", (), [ptr]))


@rules.lowers(op_class(llvm, "StackRestoreOp"))
def lower_stack_restore(b: Lowering, op: Operation) -> None:
    b.emit(llvm.CallIntrinsicOp("llvm.stackrestore.p0", b.each(op.operands), []))


@rules.lowers(ub.PoisonOp)
def lower_poison(b: Lowering, op: ub.PoisonOp) -> SSAValue:
    type = lower_type(op.result.type)
    if is_unranked(op.result):  # Returning it copies the descriptor, unless there is none.
        return b.value(llvm.ZeroOp(result_types=[type]))
    # An audit branches on values that the program only copies, so it needs them defined.
    if not (b.program.is_audited and has_zero(op.result.type)):
        return b.value(llvm.UndefOp(type))
    if type == ptr:
        return b.value(llvm.ZeroOp(result_types=[ptr]))
    return b.real(0.0, type) if isinstance(type, AnyFloat) else b.integer(0, type)


@rules.lowers(ub.UnreachableOp)
def lower_unreachable(b: Lowering, op: ub.UnreachableOp) -> None:
    if b.program.checks:
        b.fail(b.message("reached ub.unreachable"))
    else:
        b.emit(llvm.UnreachableOp())


@rules.lowers(UnrealizedConversionCastOp)
def lower_cast(b: Lowering, op: UnrealizedConversionCastOp) -> Sequence[SSAValue]:
    """Returns the inputs, which the driver refuses unless they have the results' types in LLVM."""
    return b.each(op.inputs)
