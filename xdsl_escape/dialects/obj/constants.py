"""Constants: objects and arrays that exist, with their contents, before the program starts."""

from __future__ import annotations

from collections.abc import Sequence
from math import isfinite
from typing import Self, TypeAlias

from xdsl.dialects.builtin import (
    I8,
    AnyFloat,
    ArrayAttr,
    BytesAttr,
    DenseArrayBase,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    ModuleOp,
    StringAttr,
    SymbolNameConstraint,
    SymbolRefAttr,
    UnitAttr,
    f64,
    i1,
    i8,
    i64,
)
from xdsl.ir import Attribute, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, Pure, SymbolOpInterface
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from xdsl_escape.dialects.obj._declarations import ClassOp
from xdsl_escape.dialects.obj._types import RefType, ref
from xdsl_escape.dialects.obj.symbols import reference_to, resolve

Literal: TypeAlias = int | float | str | IntegerAttr | FloatAttr | SymbolRefAttr | None
"""A number, the name of another constant, or None for null."""

Cell: TypeAlias = "IntegerAttr | FloatAttr | ConstantOp | None"
"""What a cell starts as. A number has the cell's own type."""

_LONGEST_LIST = 256
"""A longer table of numbers is printed as its bytes, which are read far faster."""


@irdl_op_definition
class ConstantOp(IRDLOperation):
    """Declares one object or array, and what its cells hold when the program starts."""

    name = "obj.constant"

    sym_name = prop_def(SymbolNameConstraint())
    class_name = opt_prop_def(SymbolRefAttr)
    element_type = opt_prop_def(TypeAttribute)
    values = prop_def(ArrayAttr | DenseArrayBase[I8])
    """An attribute for each cell, with `unit` for null. An array of numbers has their bytes."""
    immutable = opt_prop_def(UnitAttr)

    traits = traits_def(SymbolOpInterface(), HasParent(ModuleOp))

    def __init__(
        self,
        name: str,
        of: str | SymbolRefAttr | TypeAttribute,
        values: Sequence[Literal] | bytes,
        *,
        immutable: bool = False,
    ):
        """Declares an object of the class `of`, or an array if that is a type.

        Bytes are the elements of an array of numbers, each with its lowest byte first.
        """
        element_type = of if isinstance(of, TypeAttribute) else None
        if isinstance(values, bytes):
            contents = DenseArrayBase(i8, BytesAttr(values))
        elif element_type is None or element_type == ref:
            contents = ArrayAttr(map(_attribute, values))
        else:
            packed = b"".join(bytes_of(_number(value, element_type)) for value in values)
            contents = DenseArrayBase(i8, BytesAttr(packed))
        super().__init__(
            properties={
                "sym_name": StringAttr(name),
                "class_name": None if isinstance(of, TypeAttribute) else reference_to(of),
                "element_type": element_type,
                "values": contents,
                "immutable": UnitAttr() if immutable else None,
            }
        )

    @property
    def symbol(self) -> SymbolRefAttr:
        return SymbolRefAttr(self.sym_name)

    def kind(self) -> ClassOp | Attribute:
        """Returns the object's class, or the array's element type."""
        if self.class_name is not None:
            return resolve(self, self.class_name, ClassOp, "class")
        assert self.element_type is not None
        return self.element_type

    @property
    def size(self) -> int:
        """The number of cells."""
        if isinstance(self.values, ArrayAttr):
            return len(self.values)
        return len(self.values.data.data) // _width(self.element_type)

    def cell(self, position: int) -> Cell:
        kind = self.kind()
        return self._cell(
            position, kind.all_fields()[position].type if isinstance(kind, ClassOp) else kind
        )

    def cells(self) -> list[Cell]:
        if isinstance(kind := self.kind(), ClassOp):
            return [self._cell(i, field.type) for i, field in enumerate(kind.all_fields())]
        return [self._cell(position, kind) for position in range(self.size)]

    def table(self) -> bytes | None:
        """Returns the bytes of all elements, if it is an array of numbers."""
        if isinstance(self.values, ArrayAttr):
            return None
        bits, data = _bits(self.element_type), self.values.data.data
        if bits == 8 * _width(self.element_type):
            return data
        # The bits beyond a narrow integer are no part of it.
        return b"".join(bytes_of(cell) for cell in self.cells() if isa(cell, IntegerAttr))

    def references(self) -> dict[int, ConstantOp]:
        """Returns the constant that each cell refers to, by the cell's position."""
        values = self.values.data if isinstance(self.values, ArrayAttr) else ()
        return {
            position: resolve(self, value, ConstantOp, "constant")
            for position, value in enumerate(values)
            if isinstance(value, SymbolRefAttr)
        }

    def _cell(self, position: int, type: Attribute) -> Cell:
        if not isinstance(self.values, ArrayAttr):
            start = position * (width := _width(type))
            return _from_bytes(self.values.data.data[start : start + width], type)
        value = self.values.data[position]
        if type != ref:
            return _number(value, type)
        if isinstance(value, SymbolRefAttr):
            return resolve(self, value, ConstantOp, "constant")
        if not isinstance(value, UnitAttr):
            raise VerifyException(f"a reference starts as null or as a constant, not as {value}")
        return None

    def verify_(self) -> None:
        if (self.class_name is None) == (self.element_type is None):
            raise VerifyException("a constant has either a class or an element type")
        kind = self.kind()
        if isinstance(self.values, ArrayAttr) != (isinstance(kind, ClassOp) or kind == ref):
            raise VerifyException("an array of numbers is given by its bytes, and nothing else is")
        if isinstance(kind, ClassOp):
            if self.immutable is not None:
                raise VerifyException("only an array is marked immutable: a class marks its fields")
            if (fields := len(kind.all_fields())) != self.size:
                raise VerifyException(
                    f"class {self.class_name} needs one value for each field: "
                    f"{fields}, not {self.size}"
                )
        if isinstance(self.values, ArrayAttr):
            self.cells()
        elif (count := len(self.values.data.data)) % _width(self.element_type):
            raise VerifyException(f"{count} bytes are no whole number of elements of {kind}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        immutable = parser.parse_optional_keyword("immutable") is not None
        name = parser.parse_symbol_name().data
        parser.parse_punctuation("=")
        start = parser.pos
        values: Sequence[Literal] | bytes
        if (class_name := parser.parse_optional_symbol_name()) is not None:
            of, values = class_name.data, _parse_literals(parser, parser.Delimiter.PAREN)
        else:
            raw = _parse_optional_bytes(parser)
            values = _parse_literals(parser, parser.Delimiter.SQUARE) if raw is None else raw
            parser.parse_punctuation(":")
            of = parser.parse_type()
        try:
            op = cls(name, of, values, immutable=immutable)
        except VerifyException as error:
            parser.raise_error(str(error), start)
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(f"{'' if self.immutable is None else ' immutable'} {self.symbol} = ")
        if self.class_name is not None:
            printer.print_string(f"{self.class_name}({self._listed()})")
        elif isinstance(self.values, ArrayAttr):
            printer.print_string(f"[{self._listed()}]")
        elif self.element_type == i8:
            printer.print_bytes_literal(self.values.data.data)
        elif self.size > _LONGEST_LIST:
            printer.print_string(f'hex "{self.values.data.data.hex().upper()}"')
        else:
            printer.print_string(f"[{self._listed()}]")
        if self.element_type is not None:
            printer.print_string(f" : {self.element_type}")
        printer.print_op_attributes(self.attributes)

    def _listed(self) -> str:
        if isinstance(self.values, ArrayAttr):
            return ", ".join(map(_spelling, self.values.data))
        return ", ".join(_spelling(cell) for cell in self.cells() if isinstance(cell, Attribute))


@irdl_op_definition
class GetConstantOp(IRDLOperation):
    """Gives a reference to a constant, which is the same object each time."""

    name = "obj.get_constant"

    constant_name = prop_def(SymbolRefAttr)
    result = result_def(RefType)

    traits = traits_def(Pure())

    assembly_format = "$constant_name attr-dict"

    def __init__(self, constant_name: str | SymbolRefAttr):
        super().__init__(
            properties={"constant_name": reference_to(constant_name)}, result_types=[ref]
        )

    def constant_op(self) -> ConstantOp:
        return resolve(self, self.constant_name, ConstantOp, "constant")

    def verify_(self) -> None:
        self.constant_op()


def bytes_of(number: IntegerAttr | FloatAttr) -> bytes:
    """Returns the bytes of a cell that holds the number, lowest first."""
    if isinstance(number, FloatAttr):
        return number.type.pack((number.value.data,))
    bits = number.value.data & ((1 << _bits(number.type)) - 1)
    return bits.to_bytes(_width(number.type), "little")


def _from_bytes(data: bytes, type: Attribute) -> IntegerAttr | FloatAttr:
    if isinstance(type, AnyFloat):
        return FloatAttr(type.unpack(data, 1)[0], type)
    assert isa(type, IntegerType | IndexType)
    number = int.from_bytes(data, "little", signed=isinstance(type, IndexType))
    return IntegerAttr(number, type, truncate_bits=True)


def _bits(type: Attribute | None) -> int:
    if isinstance(type, IndexType):
        return i64.bitwidth
    if not (isinstance(type, IntegerType | AnyFloat) and 0 < type.bitwidth <= i64.bitwidth):
        raise VerifyException(
            f"a constant holds references and numbers of up to 64 bits, not {type}"
        )
    return type.bitwidth


def _width(type: Attribute | None) -> int:
    return 1 << ((_bits(type) - 1) // 8).bit_length()


def _attribute(value: Literal) -> Attribute:
    match value:
        case None:
            return UnitAttr()
        case str():
            return SymbolRefAttr(value)
        case bool():
            return IntegerAttr(int(value), i1)
        case int():
            return IntegerAttr(value, i64)
        case float():
            return FloatAttr(value, f64)
        case _:
            return value


def _number(value: Literal | Attribute, type: Attribute) -> IntegerAttr | FloatAttr:
    """Returns the number in the type of its cell, which it must fit."""
    bits = _bits(type)
    number = value.value.data if isa(value, IntegerAttr | FloatAttr) else value
    if isinstance(type, AnyFloat) and isinstance(number, int | float):
        try:
            return FloatAttr(float(number), type)
        except OverflowError:
            pass
    elif isinstance(number, int) and -(1 << bits - 1) <= number < 1 << bits:
        return _from_bytes((number % (1 << bits)).to_bytes(8, "little"), type)
    shown = "null" if value is None or isinstance(value, UnitAttr) else number
    raise VerifyException(f"a cell of type {type} cannot start as {shown}")


def _spelling(value: Attribute) -> str:
    if isa(value, IntegerAttr) and value.type != i1:
        return str(value.value.data)
    if isa(value, FloatAttr) and isfinite(value.value.data):
        # xDSL may print the bits of a float, which without its type would be an integer.
        digits = str(value).rpartition(" : ")[0]
        return str(value) if digits.startswith("0x") else digits
    return "null" if isinstance(value, UnitAttr) else str(value)


def _parse_literals(parser: Parser, delimiter: Parser.Delimiter) -> list[Literal]:
    def literal() -> Literal:
        start = parser.pos
        if parser.parse_optional_keyword("null"):
            return None
        if not isa(value := parser.parse_attribute(), IntegerAttr | FloatAttr | SymbolRefAttr):
            parser.raise_error("expected a number, null or the name of a constant", start)
        return value

    return parser.parse_comma_separated_list(delimiter, literal)


def _parse_optional_bytes(parser: Parser) -> bytes | None:
    start = parser.pos
    if parser.parse_optional_keyword("hex"):
        try:
            return bytes.fromhex(parser.parse_str_literal())
        except ValueError:
            parser.raise_error("expected two hex digits for each byte", start)
    if (raw := parser.parse_optional_bytes_literal()) is not None:
        return raw
    return None if (text := parser.parse_optional_str_literal()) is None else text.encode()
