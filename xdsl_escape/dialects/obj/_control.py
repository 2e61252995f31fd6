"""Side exits and exceptions. None of these ops declares its effects, so stock passes keep them."""

from collections.abc import Sequence

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import IsTerminator
from xdsl.utils.exceptions import VerifyException

from xdsl_escape.dialects.obj._types import RefType, ref


def _verify_ends_in_exits(op: Operation) -> None:
    (region,) = op.regions
    if region.first_block is None or region.first_block.args:
        raise VerifyException(f"{op.name} needs a region that starts with no arguments")
    for block in region.blocks:
        last = block.last_op
        leaves = isinstance(last, ExitOp | ThrowOp) or (last and last.name == "ub.unreachable")
        if last is None or not (leaves or last.successors):
            raise VerifyException(
                f"each block of {op.name} must end in obj.exit, obj.throw, a branch "
                "or ub.unreachable"
            )


@irdl_op_definition
class GuardOp(IRDLOperation):
    """A side exit. Its region is cold, runs only when the condition is false, and exits."""

    name = "obj.guard"

    condition = operand_def(i1)
    body = region_def()

    assembly_format = "$condition `else` $body attr-dict"

    def __init__(self, condition: SSAValue, body: Region):
        super().__init__(operands=[condition], regions=[body])

    def verify_(self) -> None:
        _verify_ends_in_exits(self)


@irdl_op_definition
class ScopeOp(IRDLOperation):
    """Runs its region until an exit gives its results."""

    name = "obj.scope"

    res = var_result_def()
    body = region_def()

    assembly_format = "(`->` type($res)^)? $body attr-dict"

    def __init__(self, result_types: Sequence[Attribute], body: Region):
        super().__init__(result_types=[result_types], regions=[body])

    def verify_(self) -> None:
        _verify_ends_in_exits(self)


@irdl_op_definition
class CatchOp(IRDLOperation):
    """A scope whose last result is the object thrown within it, or null if an exit left it.

    After a throw, its other results are like fresh fields.
    """

    name = "obj.catch"

    res = var_result_def()
    exception = result_def(RefType)
    body = region_def()

    assembly_format = "(`->` type($res)^)? $body attr-dict"

    def __init__(self, result_types: Sequence[Attribute], body: Region):
        super().__init__(result_types=[result_types, ref], regions=[body])

    def verify_(self) -> None:
        _verify_ends_in_exits(self)


_CROSSABLE = (GuardOp, scf.IfOp, scf.ForOp, scf.WhileOp, scf.IndexSwitchOp, scf.ExecuteRegionOp)


@irdl_op_definition
class ExitOp(IRDLOperation):
    """Leaves the nearest scope, catch or function, with these values. It unlocks nothing."""

    name = "obj.exit"

    arguments = var_operand_def()

    traits = traits_def(IsTerminator())

    assembly_format = "attr-dict ($arguments^ `:` type($arguments))?"

    def __init__(self, *arguments: SSAValue):
        super().__init__(operands=[arguments])

    def target(self) -> ScopeOp | CatchOp | func.FuncOp:
        """Returns the op that this exit leaves."""
        parent = self.parent_op()
        while isinstance(parent, _CROSSABLE):
            parent = parent.parent_op()
        if not isinstance(parent, ScopeOp | CatchOp | func.FuncOp):
            crossed = "the top level" if parent is None else parent.name
            raise VerifyException(
                f"misplaced exit: it leaves an obj.scope or func.func, and cannot cross {crossed}"
            )
        return parent

    def verify_(self) -> None:
        target = self.target()
        expected = tuple(
            target.function_type.outputs if isinstance(target, func.FuncOp) else target.res.types
        )
        if tuple(self.operand_types) != expected:
            raise VerifyException(
                f"exit gives ({', '.join(map(str, self.operand_types))}), "
                f"but its {target.name} gives ({', '.join(map(str, expected))})"
            )


@irdl_op_definition
class ThrowOp(IRDLOperation):
    """Throws an object to the nearest catch, here or in a caller. It unlocks nothing."""

    name = "obj.throw"

    exception = operand_def(RefType)

    traits = traits_def(IsTerminator())

    assembly_format = "$exception attr-dict"

    def __init__(self, exception: SSAValue):
        super().__init__(operands=[exception])

    @staticmethod
    def destination(op: Operation) -> Operation | None:
        """Returns the op around `op` that stops whatever is thrown at `op`.

        That is a catch, the function, or an op that nothing is thrown out of.
        """
        parent = op.parent_op()
        while isinstance(parent, (*_CROSSABLE, ScopeOp)):
            parent = parent.parent_op()
        return parent

    def verify_(self) -> None:
        destination = self.destination(self)
        if not isinstance(destination, CatchOp | func.FuncOp):
            crossed = "the top level" if destination is None else destination.name
            raise VerifyException(
                f"misplaced throw: it leaves an obj.catch or func.func, and cannot cross {crossed}"
            )


@irdl_op_definition
class ColdOp(IRDLOperation):
    """Hints that its block rarely runs, and does nothing."""

    name = "obj.cold"

    assembly_format = "attr-dict"
