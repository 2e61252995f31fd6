"""Ops that make objects, and the placement that each of them takes."""

from abc import ABC
from collections.abc import Sequence
from typing import Literal, Self, TypeAlias

from xdsl.dialects import arith
from xdsl.dialects.builtin import I64, IndexType, IntegerAttr, SymbolRefAttr, UnitAttr, i64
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
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import MemoryFreeEffect, MemoryReadEffect
from xdsl.utils.exceptions import VerifyException

from xdsl_escape.dialects.obj._declarations import ClassOp
from xdsl_escape.dialects.obj._effects import AllocatesResult, MayFail
from xdsl_escape.dialects.obj._types import RefType, ZoneType, ref
from xdsl_escape.dialects.obj.symbols import resolve

IN_MEMORY = "obj.in_memory"
"""On an allocation: its fields would crowd the frame of a recursion, so LLVM must not hold them."""

Placement: TypeAlias = Literal["heap", "stack"] | SSAValue
"""Where an object lives. A value is a zone."""


class AllocatingOp(IRDLOperation, ABC):
    """An op whose result is a fresh object. Its own operands come before the zone."""

    zone = opt_operand_def(ZoneType)
    stack = opt_prop_def(UnitAttr)
    capacity = opt_prop_def(IntegerAttr[I64])
    """Internal: the bytes of its stack slot. An object that does not fit goes to the heap."""
    result = result_def(RefType)

    traits = traits_def(AllocatesResult())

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

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        placement: Placement = "heap"
        capacity: IntegerAttr[I64] | None = None
        if parser.parse_optional_keyword("stack"):
            placement = "stack"
            if parser.parse_optional_punctuation("("):
                start, bytes = parser.pos, parser.parse_integer(False, allow_negative=False)
                if bytes.bit_length() >= i64.bitwidth:
                    parser.raise_error("this capacity is too large", start)
                capacity = IntegerAttr(bytes, i64)
                parser.parse_punctuation(")")
        elif parser.parse_optional_keyword("zone"):
            with parser.in_parens():
                placement = _parse_operand(parser, ZoneType())
        op = cls._parse_placed(parser, placement)
        op.capacity = capacity
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        if self.stack is not None:
            printer.print_string(" stack")
        if self.capacity is not None:
            printer.print_string(f"({self.capacity.value.data})")
        if self.zone is not None:
            printer.print_string(" zone")
            with printer.in_parens():
                printer.print_operand(self.zone)
        printer.print_string(" ")
        self._print_placed(printer)
        printer.print_op_attributes(self.attributes)

    @classmethod
    def _parse_placed(cls, parser: Parser, placement: Placement) -> Self:
        raise NotImplementedError

    def _print_placed(self, printer: Printer) -> None:
        raise NotImplementedError


def _parse_operand(parser: Parser, type: Attribute) -> SSAValue:
    """Unlike `Parser.parse_operand`, this accepts a value whose block is listed later."""
    return parser.resolve_operand(parser.parse_unresolved_operand(), type)


@irdl_op_definition
class AllocOp(AllocatingOp):
    """A fresh object whose fields are zero or null."""

    name = "obj.alloc"

    class_name = prop_def(SymbolRefAttr)

    def __init__(self, class_name: str | SymbolRefAttr, *, placement: Placement = "heap"):
        super().__init__(placement, [], class_name=SymbolRefAttr.get(class_name))

    def class_op(self) -> ClassOp:
        return resolve(self, self.class_name, ClassOp, "class")

    def verify_(self) -> None:
        super().verify_()
        self.class_op()

    @classmethod
    def _parse_placed(cls, parser: Parser, placement: Placement) -> Self:
        return cls(parser.parse_symbol_name().data, placement=placement)

    def _print_placed(self, printer: Printer) -> None:
        printer.print_attribute(self.class_name)


@irdl_op_definition
class MaterializeOp(AllocatingOp):
    """A fresh object with every field given, inherited ones first."""

    name = "obj.materialize"

    class_name = prop_def(SymbolRefAttr)
    values = var_operand_def()

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def __init__(
        self,
        class_name: str | SymbolRefAttr,
        values: Sequence[SSAValue],
        *,
        placement: Placement = "heap",
    ):
        super().__init__(placement, [values], class_name=SymbolRefAttr.get(class_name))

    def class_op(self) -> ClassOp:
        return resolve(self, self.class_name, ClassOp, "class")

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

    @classmethod
    def _parse_placed(cls, parser: Parser, placement: Placement) -> Self:
        class_name = parser.parse_symbol_name().data
        values: Sequence[SSAValue] = ()
        with parser.in_parens():
            start = parser.pos
            names = parser.parse_optional_undelimited_comma_separated_list(
                parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
            )
            if names:
                parser.parse_punctuation(":")
                types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
                values = parser.resolve_operands(names, types, start)
        return cls(class_name, values, placement=placement)

    def _print_placed(self, printer: Printer) -> None:
        printer.print_attribute(self.class_name)
        with printer.in_parens():
            if self.values:
                printer.print_list(self.values, printer.print_operand)
                printer.print_string(" : ")
                printer.print_list(self.values.types, printer.print_attribute)


@irdl_op_definition
class AllocArrayOp(AllocatingOp):
    """A fresh array whose elements are zero or null."""

    name = "obj.alloc_array"

    length = operand_def(IndexType)
    element_type = prop_def(TypeAttribute)

    traits = traits_def(MayFail())

    def __init__(self, length: SSAValue, element_type: Attribute, *, placement: Placement = "heap"):
        super().__init__(placement, [length], element_type=element_type)

    def verify_(self) -> None:
        super().verify_()
        is_sized = self.capacity is not None or isinstance(self.length.owner, arith.ConstantOp)
        if self.stack is not None and not is_sized:
            raise VerifyException("the length of a stack array must be an arith.constant")

    @classmethod
    def _parse_placed(cls, parser: Parser, placement: Placement) -> Self:
        length = _parse_operand(parser, IndexType())
        parser.parse_punctuation(":")
        return cls(length, parser.parse_type(), placement=placement)

    def _print_placed(self, printer: Printer) -> None:
        printer.print_operand(self.length)
        printer.print_string(" : ")
        printer.print_attribute(self.element_type)


@irdl_op_definition
class MaterializeArrayOp(AllocatingOp):
    """A fresh array of exactly the given elements."""

    name = "obj.materialize_array"

    values = var_operand_def()
    element_type = prop_def(TypeAttribute)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def __init__(
        self, values: Sequence[SSAValue], element_type: Attribute, *, placement: Placement = "heap"
    ):
        super().__init__(placement, [values], element_type=element_type)

    def verify_(self) -> None:
        super().verify_()
        for value in self.values:
            if value.type != self.element_type:
                raise VerifyException(f"an array of {self.element_type} cannot hold {value.type}")

    @classmethod
    def _parse_placed(cls, parser: Parser, placement: Placement) -> Self:
        names = parser.parse_comma_separated_list(
            parser.Delimiter.SQUARE, parser.parse_unresolved_operand
        )
        parser.parse_punctuation(":")
        type = parser.parse_type()
        return cls(
            [parser.resolve_operand(name, type) for name in names], type, placement=placement
        )

    def _print_placed(self, printer: Printer) -> None:
        with printer.in_square_brackets():
            printer.print_list(self.values, printer.print_operand)
        printer.print_string(" : ")
        printer.print_attribute(self.element_type)


@irdl_op_definition
class CopyOp(AllocatingOp):
    """A shallow, unlocked copy of an object or array."""

    name = "obj.copy"

    source = operand_def(RefType)

    traits = traits_def(MemoryReadEffect(), MayFail())

    def __init__(self, source: SSAValue, *, placement: Placement = "heap"):
        super().__init__(placement, [source])

    @classmethod
    def _parse_placed(cls, parser: Parser, placement: Placement) -> Self:
        return cls(_parse_operand(parser, ref), placement=placement)

    def _print_placed(self, printer: Printer) -> None:
        printer.print_operand(self.source)


@irdl_op_definition
class ZoneOpenOp(IRDLOperation):
    """Opens a zone."""

    name = "obj.zone_open"

    result = result_def(ZoneType)

    traits = traits_def(AllocatesResult())

    assembly_format = "attr-dict"

    def __init__(self):
        super().__init__(result_types=[ZoneType()])


@irdl_op_definition
class ZoneCloseOp(IRDLOperation):
    """Closes a zone, which ends the life of every object in it."""

    name = "obj.zone_close"

    zone = operand_def(ZoneType)

    traits = traits_def(MemoryFreeEffect())

    assembly_format = "$zone attr-dict"

    def __init__(self, zone: SSAValue):
        super().__init__(operands=[zone])


@irdl_op_definition
class ZoneReleaseOp(IRDLOperation):
    """Makes heap objects of all that a zone holds, in place. The zone stays open, and empty."""

    name = "obj.zone_release"

    zone = operand_def(ZoneType)

    assembly_format = "$zone attr-dict"

    def __init__(self, zone: SSAValue):
        super().__init__(operands=[zone])


@irdl_op_definition
class LifetimeEndOp(IRDLOperation):
    """Ends the life of a stack object, so that it keeps nothing alive. Null is left alone."""

    name = "obj.lifetime_end"

    object = operand_def(RefType)

    traits = traits_def(MemoryFreeEffect())

    assembly_format = "$object attr-dict"

    def __init__(self, object: SSAValue):
        super().__init__(operands=[object])
