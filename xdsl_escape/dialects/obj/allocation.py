"""Ops that make objects, and the placement that each of them takes."""

from abc import ABC
from collections.abc import Sequence
from typing import Literal, TypeAlias

from xdsl.dialects import arith
from xdsl.dialects.builtin import I64, IndexType, IntegerAttr, SymbolRefAttr, UnitAttr
from xdsl.ir import Attribute, SSAValue, TypeAttribute
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import MemoryFreeEffect, MemoryReadEffect
from xdsl.utils.exceptions import VerifyException

from xdsl_escape.dialects.obj._declarations import NamesClass
from xdsl_escape.dialects.obj._effects import AllocatesResult, MayFail
from xdsl_escape.dialects.obj._references import OnObject
from xdsl_escape.dialects.obj._syntax import Capacity, Elements
from xdsl_escape.dialects.obj._types import RefType, ZoneType, ref
from xdsl_escape.dialects.obj.symbols import reference_to

IN_MEMORY = "obj.in_memory"
"""Marks an allocation whose fields LLVM must not promote, as they would crowd a recursive frame."""

Placement: TypeAlias = Literal["heap", "stack"] | SSAValue
"""The place where an object lives. A value stands for a zone."""

_PLACEMENT = "(`stack` $stack^ custom<Capacity>($capacity))? (`zone` `(` $zone^ `)`)?"


class AllocatingOp(IRDLOperation, ABC):
    """An op whose result is a fresh object. Its own operands come before the zone."""

    zone = opt_operand_def(ZoneType)
    stack = opt_prop_def(UnitAttr)
    capacity = opt_prop_def(IntegerAttr[I64])
    """The bytes of its stack slot, which only passes set. A larger object goes to the heap."""
    result = result_def(RefType)

    traits = traits_def(AllocatesResult())

    custom_directives = (Capacity, Elements)

    def __init__(
        self,
        placement: Placement,
        operands: Sequence[SSAValue | Sequence[SSAValue]],
        **properties: Attribute,
    ):
        if isinstance(placement, str) and placement not in ("heap", "stack"):
            raise ValueError(f"a placement is 'heap', 'stack' or a zone, not {placement!r}")
        super().__init__(
            operands=[*operands, None if isinstance(placement, str) else placement],
            properties={**properties, "stack": UnitAttr() if placement == "stack" else None},
            result_types=[ref],
        )

    @property
    def placement(self) -> Placement:
        if self.zone is not None:
            return self.zone
        return "heap" if self.stack is None else "stack"

    def verify_(self) -> None:
        if self.zone is not None and self.stack is not None:
            raise VerifyException("an object is placed on the stack or in a zone, not both")
        if self.capacity is not None and (self.stack is None or self.capacity.value.data < 0):
            raise VerifyException("a capacity is a number of bytes on the stack")


@irdl_op_definition
class AllocOp(NamesClass, AllocatingOp):
    """Makes an object whose fields are zero or null."""

    name = "obj.alloc"

    assembly_format = f"{_PLACEMENT} $class_name attr-dict"

    def __init__(self, class_name: str | SymbolRefAttr, *, placement: Placement = "heap"):
        super().__init__(placement, [], class_name=reference_to(class_name))


@irdl_op_definition
class MaterializeOp(NamesClass, AllocatingOp):
    """Makes an object from a value for each field, inherited ones first."""

    name = "obj.materialize"

    values = var_operand_def()

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    assembly_format = f"{_PLACEMENT} $class_name `(` ($values^ `:` type($values))? `)` attr-dict"

    def __init__(
        self,
        class_name: str | SymbolRefAttr,
        values: Sequence[SSAValue],
        *,
        placement: Placement = "heap",
    ):
        super().__init__(placement, [values], class_name=reference_to(class_name))

    def verify_(self) -> None:
        super().verify_()
        fields = self.class_op().all_fields()
        if len(fields) != len(self.values):
            raise VerifyException(
                f"class {self.class_name} needs one value for each field: "
                f"{len(fields)}, not {len(self.values)}"
            )
        for field, value in zip(fields, self.values, strict=True):
            if field.type != value.type:
                raise VerifyException(
                    f"field {field.symbol} has type {field.type}, not {value.type}"
                )


@irdl_op_definition
class AllocArrayOp(AllocatingOp):
    """Makes an array whose elements are zero or null."""

    name = "obj.alloc_array"

    length = operand_def(IndexType)
    element_type = prop_def(TypeAttribute)

    traits = traits_def(MayFail())

    assembly_format = f"{_PLACEMENT} $length `:` $element_type attr-dict"

    def __init__(self, length: SSAValue, element_type: Attribute, *, placement: Placement = "heap"):
        super().__init__(placement, [length], element_type=element_type)

    def verify_(self) -> None:
        super().verify_()
        is_sized = self.capacity is not None or isinstance(self.length.owner, arith.ConstantOp)
        if self.stack is not None and not is_sized:
            raise VerifyException("the length of a stack array must be an arith.constant")


@irdl_op_definition
class MaterializeArrayOp(AllocatingOp):
    """Makes an array of exactly the given elements."""

    name = "obj.materialize_array"

    values = var_operand_def()
    element_type = prop_def(TypeAttribute)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    assembly_format = (
        f"{_PLACEMENT} ` ` `[` $values `]` `:` custom<Elements>($element_type, type($values)) "
        "attr-dict"
    )

    def __init__(
        self, values: Sequence[SSAValue], element_type: Attribute, *, placement: Placement = "heap"
    ):
        super().__init__(placement, [values], element_type=element_type)

    def verify_(self) -> None:
        super().verify_()
        for value in self.values:
            if value.type != self.element_type:
                raise VerifyException(f"an array of {self.element_type} cannot hold {value.type}")


@irdl_op_definition
class CopyOp(AllocatingOp):
    """Makes a shallow, unlocked copy of an object or array."""

    name = "obj.copy"

    source = operand_def(RefType)

    traits = traits_def(MemoryReadEffect(), MayFail())

    assembly_format = f"{_PLACEMENT} $source attr-dict"

    def __init__(self, source: SSAValue, *, placement: Placement = "heap"):
        super().__init__(placement, [source])


@irdl_op_definition
class ZoneOpenOp(IRDLOperation):
    """Opens a zone."""

    name = "obj.zone_open"

    result = result_def(ZoneType)

    traits = traits_def(AllocatesResult())

    assembly_format = "attr-dict"

    def __init__(self):
        super().__init__(result_types=[ZoneType()])


class _OnZone(IRDLOperation, ABC):
    zone = operand_def(ZoneType)

    assembly_format = "$zone attr-dict"

    def __init__(self, zone: SSAValue):
        super().__init__(operands=[zone])


@irdl_op_definition
class ZoneCloseOp(_OnZone):
    """Closes a zone, which ends the life of every object in it."""

    name = "obj.zone_close"

    traits = traits_def(MemoryFreeEffect())


@irdl_op_definition
class ZoneReleaseOp(_OnZone):
    """Makes heap objects of all that a zone holds, in place. The zone stays open, and empty."""

    name = "obj.zone_release"


@irdl_op_definition
class LifetimeEndOp(OnObject):
    """Ends the life of a stack object, so that it keeps nothing alive. Null is left alone."""

    name = "obj.lifetime_end"

    traits = traits_def(MemoryFreeEffect())
