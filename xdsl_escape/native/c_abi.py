# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false
"""Calls to and from C. LLVM leaves part of each platform's convention to its front end.

That part is how narrow integers fill a register, and where a returned struct goes. Several
results are one struct, and so is a memref.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from llvmlite import binding, ir
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp

from xdsl_escape._errors import UserError
from xdsl_escape.native.compiler import FOREIGN_PREFIX
from xdsl_escape.passes.convert_obj_to_llvm.symbols import RUNTIME_PREFIX

_FLOATS = (ir.HalfType, ir.FloatType, ir.DoubleType)
_BOOL, _BYTE, _WORD = ir.IntType(1), ir.IntType(8), ir.IntType(64)


def portable_functions(module: ModuleOp) -> set[str]:
    """Those that follow C. An `llvm.func` is taken to be as its author wants it."""
    return {op.sym_name.data for op in module.ops if isinstance(op, func.FuncOp)}


class Convention:
    def __init__(self, machine: binding.TargetMachine, portable: Collection[str]):
        self._machine = machine
        self._portable = portable

    def adapt_calls(self, module: ir.Module) -> None:
        """Makes the module call its external functions, and answer callbacks, as C does."""
        for function in module.functions:
            if function.name.startswith((RUNTIME_PREFIX, "llvm.")):
                continue
            if not function.is_declaration:
                if function.name not in self._portable:
                    _extend(function.return_value)
                continue
            called = self._call_through_c(function) if self._gives_struct(function) else function
            for parameter in called.args:
                _extend(parameter)

    def define_wrapper(self, function: ir.Function, name: str, prologue: ir.Function) -> None:
        """A function that C can call. It calls `prologue`, and then `function`."""
        wrapper = self._declare_for_c(function, name)
        _extend(wrapper.return_value)
        b = ir.IRBuilder(wrapper.append_basic_block())
        b.call(prologue, ())
        hidden = len(wrapper.args) - len(function.args)
        for outer, inner in zip(wrapper.args[hidden:], function.args, strict=True):
            outer.attributes.update(inner.attributes)
        result = b.call(function, wrapper.args[hidden:], cconv=function.calling_convention)
        if self._gives_struct(function):
            result = _with_whole_bools(b, result)
        if hidden:
            _store(b, result, wrapper.args[0])
        if isinstance(returns := wrapper.ftype.return_type, ir.VoidType):
            b.ret_void()
        else:
            b.ret(_reinterpret(b, result, returns))

    def _gives_struct(self, function: ir.Function) -> bool:
        is_struct = isinstance(function.ftype.return_type, ir.LiteralStructType)
        return is_struct and function.name in self._portable

    def _call_through_c(self, function: ir.Function) -> ir.Function:
        """Gives the declaration a body, which calls the one returned."""
        foreign = self._declare_for_c(function, FOREIGN_PREFIX + function.name)
        function.linkage = "internal"
        b = ir.IRBuilder(function.append_basic_block())
        struct = function.ftype.return_type
        if isinstance(foreign.ftype.return_type, ir.VoidType):
            b.call(foreign, [place := b.alloca(struct), *function.args])
            b.ret(b.load(place))
        else:
            b.ret(_reinterpret(b, b.call(foreign, function.args), struct))
        return foreign

    def _declare_for_c(self, function: ir.Function, name: str) -> ir.Function:
        type = function.ftype
        if not self._gives_struct(function):
            return ir.Function(function.module, type, name)
        if (registers := self._registers(function)) is not None:
            returns = ir.LiteralStructType(registers)
            return ir.Function(function.module, ir.FunctionType(returns, type.args), name)
        inputs = [type.return_type.as_pointer(), *type.args]
        declared = ir.Function(function.module, ir.FunctionType(ir.VoidType(), inputs), name)
        declared.args[0].add_attribute("sret")
        return declared

    def _registers(self, function: ir.Function) -> Sequence[ir.Type] | None:
        """What C returns the struct in, or `None` for memory that the caller provides."""
        struct = function.ftype.return_type
        size = struct.get_abi_size(self._machine.target_data)
        members = list(self._members(struct, 0))
        types = [type for _, type in members]
        floats = [type for type in types if isinstance(type, _FLOATS)]
        words = [_WORD] * -(-size // 8) if size <= 16 else None
        target = binding.get_triple_parts(self._machine.triple)
        match target.Arch:
            case "x86_64" if target.OS == "windows":
                return words if size in (1, 2, 4, 8) else None
            case "x86_64":
                return words and [_x86_word(members, start) for start in range(0, size, 8)]
            case "aarch64":
                is_uniform = 0 < len(types) <= 4 and floats == [types[0]] * len(types)
                return types if is_uniform else words
            case "riscv64":
                integers = [t for t in types if isinstance(t, ir.IntType) and t.width <= 64]
                is_pair = floats and len(floats) + len(integers) == len(types) <= 2
                return [_BYTE if type == _BOOL else type for type in types] if is_pair else words
            case _:
                raise UserError(
                    f"cannot build for {self._machine.triple}: @{function.name} gives a struct, "
                    "and how C returns one there is not known"
                )

    def _members(self, type: ir.Type, offset: int) -> Iterator[tuple[int, ir.Type]]:
        """Each scalar in it, with where it starts."""
        if not isinstance(type, ir.LiteralStructType | ir.ArrayType):
            yield offset, type
            return
        for member in type.elements:
            offset += -offset % member.get_abi_alignment(self._machine.target_data)
            yield from self._members(member, offset)
            offset += member.get_abi_size(self._machine.target_data)


def _x86_word(members: Sequence[tuple[int, ir.Type]], start: int) -> ir.Type:
    inside = [type for offset, type in members if start <= offset < start + 8]
    is_float = inside and all(isinstance(type, (*_FLOATS, ir.VectorType)) for type in inside)
    return ir.DoubleType() if is_float else _WORD


def _extend(value: Any) -> None:
    """A signless integer is taken to be signed, as it is printed. An `i1` is a `bool`."""
    is_narrow = isinstance(value.type, ir.IntType) and value.type.width <= 32
    if is_narrow and not {"signext", "zeroext"} & set(value.attributes):
        value.add_attribute("zeroext" if value.type.width == 1 else "signext")


def _with_whole_bools(b: ir.IRBuilder, struct: Any) -> Any:
    """C reads all eight bits of a `bool`, and LLVM sets only one."""
    members: list[Any] = [b.extract_value(struct, index) for index in range(len(struct.type))]
    members = [b.zext(m, _BYTE) if m.type == _BOOL else m for m in members]
    whole = ir.LiteralStructType([member.type for member in members])(ir.Undefined)
    for index, member in enumerate(members):
        whole = b.insert_value(whole, member, index)
    return whole


def _reinterpret(b: ir.IRBuilder, value: Any, type: ir.Type) -> Any:
    """The same bytes as another type. No struct that travels in registers is larger than this."""
    if value.type == type:
        return value
    room = b.alloca(ir.ArrayType(_WORD, 4))
    _store(b, value, room)
    return b.load(b.bitcast(room, type.as_pointer()), align=8)


def _store(b: ir.IRBuilder, value: Any, place: Any) -> None:
    b.store(value, b.bitcast(place, value.type.as_pointer()), align=1)
