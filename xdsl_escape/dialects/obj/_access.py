"""Ops that read and write fields, elements and globals."""

from abc import ABC

from xdsl.dialects.builtin import IndexType, SymbolRefAttr
from xdsl.ir import Attribute, Operation, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect
from xdsl.utils.exceptions import VerifyException

from xdsl_escape.dialects.obj._declarations import ClassOp, FieldOp, GlobalOp
from xdsl_escape.dialects.obj._effects import MayFail
from xdsl_escape.dialects.obj._types import RefType
from xdsl_escape.dialects.obj.symbols import reference_to, resolve


def _verify_moved_type(op: Operation, what: str, declared: Attribute) -> None:
    """Checks the type of what is moved: the result of a load, or a store's first operand."""
    if declared != (used := (op.results or op.operands)[0].type):
        raise VerifyException(f"{what} has type {declared}, not {used}")


class _AccessesField(IRDLOperation, ABC):
    field = prop_def(SymbolRefAttr)

    def field_op(self) -> FieldOp:
        symbol = self.field
        if len(symbol.nested_references) != 1:
            raise VerifyException(f"a field is written @Class::@field, not {symbol}")
        owner = resolve(self, SymbolRefAttr(symbol.root_reference), ClassOp, "class")
        (name,) = symbol.nested_references
        for field in owner.own_fields():
            if field.sym_name == name:
                return field
        inherited = (field.symbol for field in owner.all_fields() if field.sym_name == name)
        hint = next((f": it is inherited, write {other}" for other in inherited), "")
        raise VerifyException(f"unknown field {symbol}{hint}")

    def verify_(self) -> None:
        _verify_moved_type(self, f"field {self.field}", self.field_op().type)


class _AccessesGlobal(IRDLOperation, ABC):
    global_name = prop_def(SymbolRefAttr)

    def global_op(self) -> GlobalOp:
        return resolve(self, self.global_name, GlobalOp, "global")

    def verify_(self) -> None:
        _verify_moved_type(self, f"global {self.global_name}", self.global_op().type)


@irdl_op_definition
class LoadOp(_AccessesField):
    """Reads a field."""

    name = "obj.load"

    object = operand_def(RefType)
    result = result_def()

    traits = traits_def(MemoryReadEffect(), MayFail())

    assembly_format = "$object `[` $field `]` attr-dict `:` type($result)"

    def __init__(self, object: SSAValue, field: SymbolRefAttr, type: Attribute):
        super().__init__(operands=[object], properties={"field": field}, result_types=[type])


@irdl_op_definition
class StoreOp(_AccessesField):
    """Writes a field."""

    name = "obj.store"

    value = operand_def()
    object = operand_def(RefType)

    traits = traits_def(MemoryWriteEffect())

    assembly_format = "$value `,` $object `[` $field `]` attr-dict `:` type($value)"

    def __init__(self, value: SSAValue, object: SSAValue, field: SymbolRefAttr):
        super().__init__(operands=[value, object], properties={"field": field})


@irdl_op_definition
class LoadElementOp(IRDLOperation):
    """Reads an element of an array."""

    name = "obj.load_element"

    array = operand_def(RefType)
    index = operand_def(IndexType)
    result = result_def()

    traits = traits_def(MemoryReadEffect(), MayFail())

    assembly_format = "$array `[` $index `]` attr-dict `:` type($result)"

    def __init__(self, array: SSAValue, index: SSAValue, type: Attribute):
        super().__init__(operands=[array, index], result_types=[type])


@irdl_op_definition
class StoreElementOp(IRDLOperation):
    """Writes an element of an array."""

    name = "obj.store_element"

    value = operand_def()
    array = operand_def(RefType)
    index = operand_def(IndexType)

    traits = traits_def(MemoryWriteEffect())

    assembly_format = "$value `,` $array `[` $index `]` attr-dict `:` type($value)"

    def __init__(self, value: SSAValue, array: SSAValue, index: SSAValue):
        super().__init__(operands=[value, array, index])


@irdl_op_definition
class LengthOp(IRDLOperation):
    """Gives the length of an array."""

    name = "obj.length"

    array = operand_def(RefType)
    result = result_def(IndexType)

    # A length never changes, but this is not Pure: hoisted over a null test, it would fail.
    traits = traits_def(MayFail())

    assembly_format = "$array attr-dict"

    def __init__(self, array: SSAValue):
        super().__init__(operands=[array], result_types=[IndexType()])


@irdl_op_definition
class CopyElementsOp(IRDLOperation):
    """Copies `count` elements from one array to another. The ranges may overlap."""

    name = "obj.copy_elements"

    source = operand_def(RefType)
    source_start = operand_def(IndexType)
    target = operand_def(RefType)
    target_start = operand_def(IndexType)
    count = operand_def(IndexType)
    element_type = prop_def(TypeAttribute)

    traits = traits_def(MemoryReadEffect(), MemoryWriteEffect())

    assembly_format = (
        "$source `[` $source_start `]` `,` $target `[` $target_start `]` `,` $count attr-dict "
        "`:` $element_type"
    )

    def __init__(
        self,
        source: SSAValue,
        source_start: SSAValue,
        target: SSAValue,
        target_start: SSAValue,
        count: SSAValue,
        element_type: Attribute,
    ):
        super().__init__(
            operands=[source, source_start, target, target_start, count],
            properties={"element_type": element_type},
        )


@irdl_op_definition
class LoadGlobalOp(_AccessesGlobal):
    """Reads a global."""

    name = "obj.load_global"

    result = result_def()

    traits = traits_def(MemoryReadEffect())

    assembly_format = "$global_name attr-dict `:` type($result)"

    def __init__(self, global_name: str | SymbolRefAttr, type: Attribute):
        super().__init__(properties={"global_name": reference_to(global_name)}, result_types=[type])


@irdl_op_definition
class StoreGlobalOp(_AccessesGlobal):
    """Writes a global."""

    name = "obj.store_global"

    value = operand_def()

    traits = traits_def(MemoryWriteEffect())

    assembly_format = "$value `,` $global_name attr-dict `:` type($value)"

    def __init__(self, value: SSAValue, global_name: str | SymbolRefAttr):
        super().__init__(operands=[value], properties={"global_name": reference_to(global_name)})
