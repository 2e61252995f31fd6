"""What only passes write. These ops declare no effects, and most are unknown code to any pass."""

from typing import ClassVar

from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerType, SymbolRefAttr
from xdsl.ir import Attribute, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    irdl_to_attr_constraint,
    operand_def,
    prop_def,
    result_def,
)

from xdsl_escape.dialects.obj._declarations import NamesClass
from xdsl_escape.dialects.obj._types import RefType, ref

REFILL = "obj.refill"
"""Marks the allocation that a loop falls back on when it has no object to reuse."""

POOLED = "obj.pooled"
"""Marks a pool's tables, and the allocations that fill it. Lending them is no escape."""

PROVISIONAL = "obj.provisional"
"""Marks a pass's own access to an immutable field, or its build of an object that has one. It may
come before the program's store, so it says nothing about the field's final value."""

THROWS = "obj.throws"
"""Gives the position of the result of a function that is an exception. It is only a hint."""


@irdl_op_definition
class UncaughtOp(IRDLOperation):
    """Stops the program, with an error that names the class of an exception."""

    name = "obj.uncaught"

    exception = operand_def(RefType)

    assembly_format = "$exception attr-dict"

    def __init__(self, exception: SSAValue):
        super().__init__(operands=[exception])


@irdl_op_definition
class NoteThrowOp(IRDLOperation):
    """Remembers the chain of calls at a throw, for the backtrace of an `obj.uncaught`."""

    name = "obj.note_throw"

    assembly_format = "attr-dict"


@irdl_op_definition
class AuditOp(IRDLOperation):
    """Stops the program unless the two have the same bits, or the real one is undefined."""

    name = "obj.audit"

    T: ClassVar = VarConstraint(
        "T", irdl_to_attr_constraint(IntegerType | IndexType | AnyFloat | RefType)
    )
    real = operand_def(T)
    replacement = operand_def(T)

    assembly_format = "$real `,` $replacement attr-dict `:` type($real)"

    FAILURE: ClassVar = "audit failed: obj-partial-sroa would replace this by a wrong value"

    def __init__(self, real: SSAValue, replacement: SSAValue):
        super().__init__(operands=[real, replacement])


@irdl_op_definition
class HeapifyOp(IRDLOperation):
    """Moves an object to the heap, with its lock. The old one can only be compared."""

    name = "obj.heapify"

    source = operand_def(RefType)
    result = result_def(RefType)

    assembly_format = "$source attr-dict"

    def __init__(self, source: SSAValue):
        super().__init__(operands=[source], result_types=[ref])


@irdl_op_definition
class ReuseOp(NamesClass):
    """Ends the life of a heap object, and makes a fresh one of the same class in its memory."""

    name = "obj.reuse"

    old = operand_def(RefType)
    result = result_def(RefType)

    assembly_format = "$old `as` $class_name attr-dict"

    def __init__(self, old: SSAValue, class_name: SymbolRefAttr):
        super().__init__(operands=[old], properties={"class_name": class_name}, result_types=[ref])


@irdl_op_definition
class ReuseArrayOp(IRDLOperation):
    """Reuses an array's memory for a fresh one, which is no longer than the first that had it."""

    name = "obj.reuse_array"

    old = operand_def(RefType)
    length = operand_def(IndexType)
    element_type = prop_def(TypeAttribute)
    result = result_def(RefType)

    assembly_format = "$old `,` $length attr-dict `:` $element_type"

    def __init__(self, old: SSAValue, length: SSAValue, element_type: Attribute):
        super().__init__(
            operands=[old, length], properties={"element_type": element_type}, result_types=[ref]
        )
