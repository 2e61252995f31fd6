# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false
"""Adapts calls to and from C, where LLVM leaves a platform's convention to its front end.

That part is how narrow integers fill a register, and where a struct goes. Several results are one
struct, and so is a memref result. The module's functions pass LLVM's values among themselves, and
a thunk stands wherever C does: behind an external function, an export, or a function's address.

    define internal void @f({i32, i32} %pair)     ; The module calls this thunk,
    declare void @foreign.f(i64)                  ; which calls C's function on x86-64.

An `llvm.func` of the source is taken to be as its author wants it.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import binding, ir
from xdsl.dialects import llvm
from xdsl.dialects.builtin import FunctionType, ModuleOp
from xdsl.ir import Attribute

from xdsl_escape.native.compile._psabi import (
    InMemory,
    Part,
    Passing,
    Platform,
    UnknownConventionError,
)
from xdsl_escape.native.compile.compiler import FOREIGN_PREFIX
from xdsl_escape.native.compile.instructions import instructions_of, repeat_parameter_attributes
from xdsl_escape.native.compile.threads import attach_function, needing_attachment
from xdsl_escape.passes.convert_obj_to_llvm.signatures import C_TYPE
from xdsl_escape.passes.convert_obj_to_llvm.symbols import RUNTIME_PREFIX
from xdsl_escape.support.attributes import is_unsigned_type
from xdsl_escape.support.errors import UserError

_CALLBACK_PREFIX = RUNTIME_PREFIX + "callback."

_BOOL, _BYTE, _WORD = ir.IntType(1), ir.IntType(8), ir.IntType(64)
_POINTER, _VOID = ir.PointerType(), ir.VoidType()


@dataclass(frozen=True)
class _Prototype:
    """A function as C sees it, and how the values of the module's own function get there."""

    function: ir.Function
    result: Passing
    arguments: Sequence[Passing]


class CConvention:
    def __init__(self, machine: binding.TargetMachine, lowered: ModuleOp):
        self._triple = machine.triple
        self._platform = Platform.of(machine)
        self._ops = {op.sym_name.data: op for op in lowered.ops if isinstance(op, llvm.FuncOp)}

    def adapt_calls(
        self,
        module: ir.Module,
        *,
        gc: str,
        hosted: Collection[str] = (),
        exported: Mapping[ir.Function, ir.Function] | None = None,
    ) -> None:
        """Makes the module call its external functions, and answer callbacks, as C does.

        The declarations in `hosted` will be given a body, so they are not C's. An `exported`
        function has the address of its export, which C may compare it with.
        """
        addresses = [
            instruction
            for function in module.functions
            for instruction in instructions_of(function)
            if isinstance(instruction, ir.CastInstr)
            and isinstance(instruction.operands[0], ir.Function)
        ]
        addressed = list(dict.fromkeys(cast.operands[0] for cast in addresses))
        attached = needing_attachment(addressed) if gc != "none" else ()
        for_c = dict(exported or {})
        for function in module.functions:
            is_external = function.is_declaration and function.name not in hosted
            if is_external and not function.name.startswith((RUNTIME_PREFIX, "llvm.")):
                for_c[function] = self._call_c(function)
        for function in addressed:
            if function not in for_c and (function.blocks or function.name in hosted):
                prologue = attach_function(module) if function in attached else None
                for_c[function] = self._callback(function, prologue)
        for cast in addresses:
            cast.operands = [for_c.get(cast.operands[0], cast.operands[0])]

    def define_entry(
        self, function: ir.Function, name: str, prologue: ir.Function | None
    ) -> ir.Function:
        """Returns a function that C can call. It calls `prologue`, and then `function`."""
        entry = self._declare_for_c(function, name, is_definition=True)
        b = ir.IRBuilder(entry.function.append_basic_block())
        if prologue is not None:
            b.call(prologue, ())
        parameters = iter(entry.function.args)
        place = next(parameters) if entry.result is InMemory.POINTER else None
        arguments: list[Any] = []
        for type, passing in zip(function.ftype.args, entry.arguments, strict=True):
            if passing is None:
                arguments.append(next(parameters))
            elif isinstance(passing, InMemory):
                arguments.append(b.load(next(parameters), typ=type, align=1))
            else:
                arguments.append(self._join(b, type, passing, [next(parameters) for _ in passing]))
        result = repeat_parameter_attributes(b.call(function, arguments))

        if isinstance(entry.result, InMemory):
            self._store(b, result, place)
        elif entry.result:
            parts, result = (
                self._split(b, result, entry.result),
                entry.function.return_value.type(None),
            )
            for index, part in enumerate(parts):
                result = b.insert_value(result, part, index)
        b.ret_void() if entry.function.return_value.type == _VOID else b.ret(result)
        return entry.function

    def enter_directly(self, function: ir.Function, prologue: ir.Function | None) -> None:
        """Lets C call the function itself, which must have come from an `llvm.func`."""
        self._extend(function.return_value)
        if prologue is not None:
            b = ir.IRBuilder()
            b.position_at_start(function.entry_basic_block)
            b.call(prologue, ())

    def _callback(self, function: ir.Function, prologue: ir.Function | None) -> ir.Function:
        """Returns the function whose address stands for that of this one."""
        is_as_in_c = function.blocks and self._c_type(function) is None
        # Its own calls must not pay for the prologue, but nothing can forward a `...`.
        if is_as_in_c and (prologue is None or function.ftype.var_arg):
            self.enter_directly(function, prologue)
            return function
        entry = self.define_entry(function, _CALLBACK_PREFIX + function.name, prologue)
        entry.linkage = "internal"
        return entry

    def _call_c(self, function: ir.Function) -> ir.Function:
        """Returns C's function. If that takes other types, the declaration becomes a thunk."""
        if self._c_type(function) is None:
            for parameter in function.args:
                self._extend(parameter)
            return function
        foreign = self._declare_for_c(function, FOREIGN_PREFIX + function.name, is_definition=False)
        function.linkage = "internal"
        b = ir.IRBuilder(function.append_basic_block())
        returns = function.ftype.return_type
        arguments = [self._room(b, returns)] if foreign.result is InMemory.POINTER else []
        for value, passing in zip(function.args, foreign.arguments, strict=True):
            if passing is None:
                arguments.append(value)
            elif isinstance(passing, InMemory):
                arguments.append(self._room(b, value.type))
                self._store(b, value, arguments[-1])
            else:
                arguments += self._split(b, value, passing)
        result = repeat_parameter_attributes(b.call(foreign.function, arguments))

        if isinstance(foreign.result, InMemory):
            result = b.load(arguments[0], typ=returns)
        elif foreign.result is not None:
            parts = [b.extract_value(result, index) for index in range(len(foreign.result))]
            result = self._join(b, returns, foreign.result, parts)
        b.ret_void() if returns == _VOID else b.ret(result)
        return foreign.function

    def _c_type(self, function: ir.Function) -> FunctionType | None:
        type = self._ops[function.name].attributes.get(C_TYPE)
        return type if isinstance(type, FunctionType) else None

    def _classify(self, function: ir.Function) -> tuple[Passing, Sequence[Passing]]:
        if self._c_type(function) is None:
            return None, [None] * len(function.args)
        op, type = self._ops[function.name], function.ftype
        assert isinstance(type, ir.FunctionType)
        if type.var_arg and not all(map(self._platform.passes_unnamed_alike, type.args[1:])):
            raise UserError(
                f"func.varargs does not say where the `...` of @{function.name} starts, which "
                f"matters on {self._triple}: declare it with llvm.func",
                op,
            )
        try:
            return self._platform.classify(type)
        except UnknownConventionError as error:
            cause = f"cannot build for {self._triple}: @{function.name} {error}"
            raise UserError(cause, op) from None

    def _declare_for_c(
        self, function: ir.Function, name: str, *, is_definition: bool
    ) -> _Prototype:
        """Declares the function as C sees it. We extend the integers that we give, and no more."""
        result, arguments = self._classify(function)
        c_type, returns = self._c_type(function), function.ftype.return_type
        parameters: list[tuple[ir.Type, Sequence[str]]] = []
        if isinstance(result, InMemory):
            parameters.append((_POINTER, [f"sret({self._as_bytes(returns)})"]))
        if result is not None:
            in_registers = [] if isinstance(result, InMemory) else [part for _, part in result]
            returns = ir.LiteralStructType(in_registers) if in_registers else _VOID
        direct: dict[int, int] = {}
        for index, (type, passing) in enumerate(zip(function.ftype.args, arguments, strict=True)):
            if passing is None:
                direct[index] = len(parameters)
                parameters.append((type, ()))
            elif isinstance(passing, InMemory):
                copying = self._copy_of(type) if passing is InMemory.STACK else ()
                parameters.append((_POINTER, copying))
            else:
                parameters += ((part, ()) for _, part in passing)

        type = ir.FunctionType(returns, [type for type, _ in parameters], function.ftype.var_arg)
        declared = ir.Function(function.module, type, name)
        declared.calling_convention = function.calling_convention
        for parameter, (_, attributes) in zip(declared.args, parameters, strict=True):
            parameter.attributes.update(attributes)
        if c_type is None:
            for outer, inner in zip(declared.args, function.args, strict=True):
                outer.attributes = inner.attributes
            declared.return_value.attributes.update(function.return_value.attributes)
        if is_definition:
            self._extend(declared.return_value, *(() if c_type is None else c_type.outputs))
        elif c_type is not None:
            for index, position in direct.items():
                self._extend(declared.args[position], c_type.inputs.data[index])
        return _Prototype(declared, result, arguments)

    def _as_bytes(self, type: ir.Type) -> ir.Type:
        return ir.ArrayType(_BYTE, self._platform.measure(type)[0])

    def _copy_of(self, type: ir.Type) -> list[str]:
        _, alignment = self._platform.measure(type)
        return [f"byval({self._as_bytes(type)})", f"align {max(alignment, 8)}"]

    def _extend(self, value: Any, stated: Attribute | None = None) -> None:
        """Marks an integer to fill its register. By default only an `i1` is unsigned."""
        unsigned = value.type == _BOOL if stated is None else is_unsigned_type(stated)
        extension = self._platform.extension(value.type, unsigned=unsigned)
        if extension is not None and not {"signext", "zeroext"} & value.attributes:
            value.add_attribute(extension)

    def _room(self, b: ir.IRBuilder, type: ir.Type) -> Any:
        """Returns a slot for a value of the type, with room for each of its registers."""
        size, alignment = self._platform.measure(type)
        padded = ir.ArrayType(_WORD, -(-size // 16) * 2)
        room = b.alloca(padded)
        room.type, room.align = _POINTER, max(alignment, 16)
        return room

    def _split(self, b: ir.IRBuilder, value: Any, parts: Sequence[Part]) -> list[Any]:
        room = self._room(b, value.type)
        b.store(room.allocated_type(None), room)
        self._store(b, value, room)
        return [b.load(_at(b, room, offset), typ=part, align=1) for offset, part in parts]

    def _join(
        self, b: ir.IRBuilder, type: ir.Type, parts: Sequence[Part], values: Sequence[Any]
    ) -> Any:
        room = self._room(b, type)
        for (offset, _), value in zip(parts, values, strict=True):
            b.store(value, _at(b, room, offset), align=1)
        return b.load(room, typ=type)

    def _store(self, b: ir.IRBuilder, value: Any, place: Any) -> None:
        b.store(_with_whole_bools(b, value), place, align=1)


def _at(b: ir.IRBuilder, place: Any, offset: int) -> Any:
    return b.gep(place, [_WORD(offset)], source_etype=_BYTE)


def _with_whole_bools(b: ir.IRBuilder, value: Any) -> Any:
    """Returns the value with each `i1` as a byte, since C reads all eight bits of a `bool`."""
    if value.type == _BOOL:
        return b.zext(value, _BYTE)
    if not _has_bools(value.type):
        return value
    count = len(value.type)
    members = [_with_whole_bools(b, b.extract_value(value, index)) for index in range(count)]
    whole = ir.LiteralStructType([member.type for member in members])(ir.Undefined)
    for index, member in enumerate(members):
        whole = b.insert_value(whole, member, index)
    return whole


def _has_bools(type: ir.Type) -> bool:
    if isinstance(type, ir.ArrayType):
        return _has_bools(type.element)
    if isinstance(type, ir.LiteralStructType):
        return any(map(_has_bools, type.elements))
    return type == _BOOL
