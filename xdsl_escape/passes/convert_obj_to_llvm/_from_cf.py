"""Branches and assertions. A branch that may lead to a cold block is expected not to."""

from collections.abc import Sequence

from xdsl.dialects import cf, llvm
from xdsl.dialects.builtin import AnyFloat, IntegerType
from xdsl.ir import Block, SSAValue

from xdsl_escape.dialects import obj
from xdsl_escape.passes.convert_obj_to_llvm._context import Lowering, Rules

rules = Rules()


@rules.lowers(obj.ColdOp)
def lower_cold(b: Lowering, op: obj.ColdOp) -> None:
    """Emits nothing, since the branches that lead here carry the hint."""


@rules.lowers(cf.AssertOp)
def lower_assert(b: Lowering, op: cf.AssertOp) -> None:
    b.require(b[op.arg], f"assertion failed: {op.msg.data}")


@rules.lowers(obj.AuditOp)
def lower_audit(b: Lowering, op: obj.AuditOp) -> None:
    def bits(value: SSAValue) -> SSAValue:
        if isinstance(value.type, AnyFloat):
            return b.value(llvm.BitcastOp(value, IntegerType(value.type.bitwidth)))
        return b.value(llvm.PtrToIntOp(value)) if op.real.type == obj.ref else value

    b.require(b.compare("eq", bits(b[op.real]), bits(b[op.replacement])), op.FAILURE)


@rules.lowers(cf.BranchOp, llvm.BrOp)
def lower_branch(b: Lowering, op: cf.BranchOp | llvm.BrOp) -> None:
    b.jump(b.blocks[op.successor], *b.each(op.arguments))


@rules.lowers(cf.ConditionalBranchOp, llvm.CondBrOp)
def lower_conditional(b: Lowering, op: cf.ConditionalBranchOp | llvm.CondBrOp) -> None:
    b.branch(
        b[op.cond],
        b.blocks[op.then_block],
        b.blocks[op.else_block],
        b.each(op.then_arguments),
        b.each(op.else_arguments),
        expected=_expected(op.then_block in b.cold, op.else_block in b.cold),
    )


@rules.lowers(cf.SwitchOp)
def lower_switch(b: Lowering, op: cf.SwitchOp) -> None:
    """Emits a chain of comparisons. The dialect has no switch, and LLVM rebuilds one from it."""
    values: Sequence[int] = () if op.case_values is None else op.case_values.get_values()
    cold = b.cold
    warm_targets = sum(target not in cold for target in op.successors)
    for value, target, arguments in zip(values, op.case_blocks, op.case_operand, strict=True):
        warm_targets -= target not in cold
        b.branch(
            b.compare("eq", b[op.flag], value),
            b.blocks[target],
            remaining := Block(),
            b.each(arguments),
            expected=_expected(target in cold, warm_targets == 0),
        )
        b.enter(remaining)
    b.jump(b.blocks[op.default_block], *b.each(op.default_operands))


def _expected(then_is_cold: bool, else_is_cold: bool) -> bool | None:
    return None if then_is_cold == else_is_cold else else_is_cold
