"""Ops that declare classes, interfaces, their members and globals."""

from __future__ import annotations

from abc import ABC
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Self

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    AnyFloat,
    ArrayAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    ModuleOp,
    StringAttr,
    SymbolNameConstraint,
    SymbolRefAttr,
    UnitAttr,
    i1,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    lazy_traits_def,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, NoTerminator, SymbolOpInterface
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from xdsl_escape.dialects.obj._syntax import MethodName
from xdsl_escape.dialects.obj._types import ref
from xdsl_escape.dialects.obj.symbols import resolve


@irdl_op_definition
class FieldOp(IRDLOperation):
    """Declares a field of the class around it. An immutable one is stored once, before any load."""

    name = "obj.field"

    sym_name = prop_def(SymbolNameConstraint())
    type = prop_def(TypeAttribute)
    immutable = opt_prop_def(UnitAttr)

    traits = lazy_traits_def(lambda: (HasParent(ClassOp),))

    assembly_format = "(`immutable` $immutable^)? $sym_name `:` $type attr-dict"

    def __init__(self, name: str, type: Attribute, *, immutable: bool = False):
        super().__init__(
            properties={
                "sym_name": StringAttr(name),
                "type": type,
                "immutable": UnitAttr() if immutable else None,
            }
        )

    @property
    def symbol(self) -> SymbolRefAttr:
        """The name by which loads and stores refer to the field, `@Class::@field`."""
        owner = self.parent_op()
        assert isinstance(owner, ClassOp)
        return _field_symbol(owner.sym_name.data, self.sym_name.data)


# The symbols are cached, since attributes are slow to make.
@lru_cache(maxsize=4096)
def _field_symbol(owner: str, field: str) -> SymbolRefAttr:
    return SymbolRefAttr(owner, [field])


@irdl_op_definition
class MethodOp(IRDLOperation):
    """Binds a method name to a function of the module, whose first argument is the receiver."""

    name = "obj.method"

    method = prop_def(StringAttr)
    callee = prop_def(SymbolRefAttr)

    traits = lazy_traits_def(lambda: (HasParent(ClassOp),))

    assembly_format = "custom<MethodName>($method) `=` $callee attr-dict"
    custom_directives = (MethodName,)

    def __init__(self, method: str, callee: str):
        super().__init__(properties={"method": StringAttr(method), "callee": SymbolRefAttr(callee)})

    def function(self) -> func.FuncOp:
        return resolve(self, self.callee, func.FuncOp, "function")

    def verify_(self) -> None:
        signature = self.function().function_type
        if signature.inputs.data[:1] != (ref,):
            raise VerifyException(
                f"method {self.method} needs a function whose first argument is {ref}, "
                f"but {self.callee} has type {signature}"
            )
        owner = self.parent_op()
        assert isinstance(owner, ClassOp)
        base = owner.base_class()
        overridden = None if base is None else base.all_methods().get(self.method.data)
        if overridden is not None and overridden.function().function_type != signature:
            raise VerifyException(
                f"bad override of {self.method}: {self.callee} has type {signature}, "
                f"but {overridden.callee} has type {overridden.function().function_type}"
            )


@irdl_op_definition
class InterfaceOp(IRDLOperation):
    """Declares an interface: a name that classes implement and tests ask for. It has no members."""

    name = "obj.interface"

    sym_name = prop_def(SymbolNameConstraint())
    bases = opt_prop_def(ArrayAttr[SymbolRefAttr])

    traits = traits_def(SymbolOpInterface(), HasParent(ModuleOp))

    assembly_format = "$sym_name (`extends` $bases^)? attr-dict"

    def __init__(self, name: str, *, extends: Sequence[str] = ()):
        super().__init__(properties={"sym_name": StringAttr(name), "bases": _symbols(extends)})

    @property
    def symbol(self) -> SymbolRefAttr:
        return SymbolRefAttr(self.sym_name)

    def verify_(self) -> None:
        if self in _interfaces_from(self, self.bases):
            raise VerifyException(f"inheritance cycle: {self.symbol} extends itself")


def _symbols(names: Sequence[str]) -> ArrayAttr[SymbolRefAttr] | None:
    return ArrayAttr(map(SymbolRefAttr, names)) if names else None


def _interfaces_from(user: Operation, names: Iterable[SymbolRefAttr] | None) -> list[InterfaceOp]:
    """Returns the named interfaces, and all that they extend."""
    found: dict[InterfaceOp, None] = {}
    pending = list(names or ())
    for name in pending:
        if (interface := resolve(user, name, InterfaceOp, "interface")) not in found:
            found[interface] = None
            pending += interface.bases or ()
    return list(found)


@irdl_op_definition
class ClassOp(IRDLOperation):
    """Declares a class, which may extend one other and implement any interfaces."""

    name = "obj.class"

    sym_name = prop_def(SymbolNameConstraint())
    base = opt_prop_def(SymbolRefAttr)
    interfaces = opt_prop_def(ArrayAttr[SymbolRefAttr])
    body = region_def("single_block")

    # A class is no SymbolTable, since that would hide the module's functions from its methods.
    traits = traits_def(SymbolOpInterface(), NoTerminator(), HasParent(ModuleOp))

    def __init__(
        self,
        name: str,
        members: Sequence[FieldOp | MethodOp] = (),
        *,
        extends: str | None = None,
        implements: Sequence[str] = (),
    ):
        base = None if extends is None else SymbolRefAttr(extends)
        super().__init__(
            properties={
                "sym_name": StringAttr(name),
                "base": base,
                "interfaces": _symbols(implements),
            },
            regions=[Region(Block(members))],
        )

    @property
    def symbol(self) -> SymbolRefAttr:
        return SymbolRefAttr(self.sym_name)

    def base_class(self) -> ClassOp | None:
        return None if self.base is None else resolve(self, self.base, ClassOp, "class")

    def lineage(self) -> list[ClassOp]:
        """Returns the class's ancestors from the root down, ending with the class itself."""
        seen: dict[ClassOp, None] = {}
        current: ClassOp | None = self
        while current is not None:
            if current in seen:
                cycle = " extends ".join(str(member.symbol) for member in (*seen, current))
                raise VerifyException(f"inheritance cycle: {cycle}")
            seen[current] = None
            current = current.base_class()
        return list(reversed(seen))

    def supertypes(self) -> list[ClassOp | InterfaceOp]:
        """Returns each class and interface that an object of this class is an instance of."""
        lineage = self.lineage()
        names = (name for member in lineage for name in member.interfaces or ())
        return [*lineage, *_interfaces_from(self, names)]

    def own_fields(self) -> list[FieldOp]:
        return [op for op in self.body.ops if isinstance(op, FieldOp)]

    def all_fields(self) -> list[FieldOp]:
        """Returns the fields of an instance, inherited ones first."""
        return [field for member in self.lineage() for field in member.own_fields()]

    def all_methods(self) -> dict[str, MethodOp]:
        """Returns what each method name means for an object of exactly this class."""
        return {
            op.method.data: op
            for member in self.lineage()
            for op in member.body.ops
            if isinstance(op, MethodOp)
        }

    def verify_(self) -> None:
        self.supertypes()
        if self.body.block.args:
            raise VerifyException("a class body takes no arguments")
        members = Counter[str]()
        for op in self.body.ops:
            if isinstance(op, FieldOp):
                members[f"field {SymbolRefAttr(op.sym_name)}"] += 1
            elif isinstance(op, MethodOp):
                members[f"method {op.method}"] += 1
            else:
                raise VerifyException(f"a class holds only fields and methods, not {op.name}")
        for member, count in members.items():
            if count > 1:
                raise VerifyException(f"class {self.symbol} declares {member} twice")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties: dict[str, Attribute] = {"sym_name": parser.parse_symbol_name()}
        if parser.parse_optional_keyword("extends"):
            properties["base"] = SymbolRefAttr(parser.parse_symbol_name())
        if parser.parse_optional_keyword("implements"):
            names = parser.parse_comma_separated_list(
                parser.Delimiter.SQUARE, parser.parse_symbol_name
            )
            properties["interfaces"] = ArrayAttr(map(SymbolRefAttr, names))
        attributes = parser.parse_optional_attr_dict_with_keyword()
        body = parser.parse_region()
        if not body.blocks:
            body.add_block(Block())
        return cls.create(
            properties=properties,
            attributes={} if attributes is None else attributes.data,
            regions=[body],
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.symbol}")
        if self.base is not None:
            printer.print_string(f" extends {self.base}")
        if self.interfaces is not None:
            printer.print_string(f" implements {self.interfaces}")
        printer.print_op_attributes(self.attributes, print_keyword=True)
        printer.print_string(" ")
        if self.body.block.is_empty:
            printer.print_string("{}")
        else:
            printer.print_region(self.body)


class NamesClass(IRDLOperation, ABC):
    """The base of ops that refer to a class, which must be declared."""

    class_name = prop_def(SymbolRefAttr)

    def class_op(self) -> ClassOp:
        return resolve(self, self.class_name, ClassOp, "class")

    def verify_(self) -> None:
        super().verify_()
        self.class_op()


@irdl_op_definition
class GlobalOp(IRDLOperation):
    """Declares a global variable. It starts as `value`, or else as a fresh field does."""

    name = "obj.global"

    sym_name = prop_def(SymbolNameConstraint())
    type = prop_def(TypeAttribute)
    value = opt_prop_def(IntegerAttr | FloatAttr)

    traits = traits_def(SymbolOpInterface(), HasParent(ModuleOp))

    def __init__(self, name: str, type: Attribute, value: IntegerAttr | FloatAttr | None = None):
        super().__init__(properties={"sym_name": StringAttr(name), "type": type, "value": value})

    def verify_(self) -> None:
        if self.value is not None and self.value.type != self.type:
            raise VerifyException(f"a global of type {self.type} cannot start as {self.value}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_symbol_name().data
        parser.parse_punctuation(":")
        type = parser.parse_type()
        value = _parse_number(parser, type) if parser.parse_optional_punctuation("=") else None
        op = cls(name, type, value)
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {SymbolRefAttr(self.sym_name)} : ")
        printer.print_attribute(self.type)
        if self.value is not None:
            printer.print_string(" = ")
            self.value.print_without_type(printer)
        printer.print_op_attributes(self.attributes)


def _parse_number(parser: Parser, type: Attribute) -> IntegerAttr | FloatAttr:
    start = parser.pos
    try:
        if isa(type, IntegerType | IndexType):
            value = parser.parse_integer(allow_boolean=type == i1)
            if isinstance(type, IndexType):
                i64.verify_value(value)  # xDSL puts no bound on an index.
            return IntegerAttr(value, type)
        # xDSL can't print constants of the widest floats.
        if isinstance(type, AnyFloat) and type.bitwidth <= 64:
            # Infinities and NaNs are printed as their bits.
            if parser.lexer.input.slice(start, start + 2) in ("0x", "0X"):
                bits = parser.parse_integer().to_bytes(type.compile_time_size, "little")
                return FloatAttr(type.unpack(bits, 1)[0], type)
            return FloatAttr(float(parser.parse_number()), type)
    except (VerifyException, OverflowError):
        parser.raise_error(f"this value does not fit in {type}", start)
    parser.raise_error(f"a global of type {type} takes no initial value", start)
