"""Ops on a reference itself: identity, hash, class, dispatch and its monitor.

The tests have no effect but are not Pure, since testing an object past its life is an error.
Locks, hashes and invokes declare no effects, which stock passes read as "any".
"""

from abc import ABC
from collections.abc import Sequence

from xdsl.dialects.builtin import FunctionType, StringAttr, SymbolRefAttr, UnitAttr, i1, i32
from xdsl.ir import Attribute, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import NoMemoryEffect, Pure
from xdsl.utils.exceptions import VerifyException

from xdsl_escape.dialects.obj._declarations import ClassOp, InterfaceOp
from xdsl_escape.dialects.obj._syntax import MethodName
from xdsl_escape.dialects.obj._types import RefType, ref
from xdsl_escape.dialects.obj.symbols import lookup, reference_to, resolve


@irdl_op_definition
class NullOp(IRDLOperation):
    """Gives the null reference."""

    name = "obj.null"

    result = result_def(RefType)

    traits = traits_def(Pure())

    assembly_format = "attr-dict"

    def __init__(self):
        super().__init__(result_types=[ref])


@irdl_op_definition
class SameOp(IRDLOperation):
    """Tests whether two references are the same object, or both null."""

    name = "obj.same"

    lhs = operand_def(RefType)
    rhs = operand_def(RefType)
    result = result_def(i1)

    traits = traits_def(NoMemoryEffect())

    assembly_format = "$lhs `,` $rhs attr-dict"

    def __init__(self, lhs: SSAValue, rhs: SSAValue):
        super().__init__(operands=[lhs, rhs], result_types=[i1])


@irdl_op_definition
class IdentityHashOp(IRDLOperation):
    """Gives a positive number that stays the same for an object's life, or zero for null."""

    name = "obj.identity_hash"

    object = operand_def(RefType)
    result = result_def(i32)

    assembly_format = "$object attr-dict `:` type($result)"

    def __init__(self, object: SSAValue):
        super().__init__(operands=[object], result_types=[i32])


@irdl_op_definition
class InstanceOfOp(IRDLOperation):
    """Tests for a class or an interface. With `exact`, no subclass counts. Null is of none."""

    name = "obj.instance_of"

    object = operand_def(RefType)
    class_name = prop_def(SymbolRefAttr)
    exact = opt_prop_def(UnitAttr)
    result = result_def(i1)

    traits = traits_def(NoMemoryEffect())

    assembly_format = "(`exact` $exact^)? $object `,` $class_name attr-dict"

    def __init__(self, object: SSAValue, class_name: str | SymbolRefAttr, *, exact: bool = False):
        super().__init__(
            operands=[object],
            properties={
                "class_name": reference_to(class_name),
                "exact": UnitAttr() if exact else None,
            },
            result_types=[i1],
        )

    def tested(self) -> ClassOp | InterfaceOp:
        found = lookup(self, self.class_name.root_reference.data)
        if isinstance(found, InterfaceOp) and not self.class_name.nested_references:
            return found
        return resolve(self, self.class_name, ClassOp, "class")

    def accepts(self, class_op: ClassOp) -> bool:
        """Returns the answer for an object of exactly this class."""
        if isinstance(tested := self.tested(), InterfaceOp):
            return tested in class_op.supertypes()
        return tested in (class_op.lineage() if self.exact is None else [class_op])

    def verify_(self) -> None:
        if isinstance(self.tested(), InterfaceOp) and self.exact is not None:
            raise VerifyException(f"an exact test needs a class, but {self.class_name} is none")


@irdl_op_definition
class IsArrayOp(IRDLOperation):
    """Tests whether a reference is an array of this element type."""

    name = "obj.is_array"

    object = operand_def(RefType)
    element_type = prop_def(TypeAttribute)
    result = result_def(i1)

    traits = traits_def(NoMemoryEffect())

    assembly_format = "$object attr-dict `:` $element_type"

    def __init__(self, object: SSAValue, element_type: Attribute):
        super().__init__(
            operands=[object], properties={"element_type": element_type}, result_types=[i1]
        )


@irdl_op_definition
class InvokeOp(IRDLOperation):
    """Calls the method of this name in the class of the first argument."""

    name = "obj.invoke"

    method = prop_def(StringAttr)
    arguments = var_operand_def()
    res = var_result_def()

    assembly_format = (
        "custom<MethodName>($method) `(` $arguments `)` attr-dict "
        "`:` functional-type($arguments, $res)"
    )
    custom_directives = (MethodName,)

    def __init__(
        self, method: str, arguments: Sequence[SSAValue], result_types: Sequence[Attribute]
    ):
        super().__init__(
            operands=[arguments],
            properties={"method": StringAttr(method)},
            result_types=[result_types],
        )

    @property
    def signature(self) -> FunctionType:
        return FunctionType.from_lists(self.operand_types, self.result_types)

    def verify_(self) -> None:
        if not self.arguments or self.arguments[0].type != ref:
            raise VerifyException(f"the first argument of an invoke is its receiver, an {ref}")


class OnObject(IRDLOperation, ABC):
    """The base of ops that take one object and give nothing."""

    object = operand_def(RefType)

    assembly_format = "$object attr-dict"

    def __init__(self, object: SSAValue):
        super().__init__(operands=[object])


@irdl_op_definition
class LockOp(OnObject):
    """Enters an object's re-entrant monitor."""

    name = "obj.lock"


@irdl_op_definition
class UnlockOp(OnObject):
    """Leaves an object's monitor, which this thread must hold."""

    name = "obj.unlock"
