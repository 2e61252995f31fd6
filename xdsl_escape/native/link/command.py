# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false
"""C's `main` for a built program: it reads the entry's arguments, calls it, and prints results."""

from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import SymbolRefAttr

from xdsl_escape.native.compile.entry import result_types, unsigned_results
from xdsl_escape.native.compile.threads import admit_function
from xdsl_escape.passes.convert_obj_to_llvm.symbols import REGISTER_ROOTS, RUNTIME_PREFIX
from xdsl_escape.support.errors import error_line

EntryOp = func.FuncOp | llvm.FuncOp

C_MAIN = RUNTIME_PREFIX + "c_main"
"""It becomes `main` once the module's own `@main` is out of the way."""

_I32, _I64, _POINTER, _VOID = ir.IntType(32), ir.IntType(64), ir.PointerType(), ir.VoidType()


@dataclass(frozen=True)
class Command:
    """What the messages need to know of the entry, from before it is lowered."""

    name: str
    type_names: tuple[str, ...]
    unsigned_results: tuple[bool, ...]
    miscount: str
    """A C format for the number of arguments given."""

    @staticmethod
    def calling(entry: EntryOp) -> "Command":
        types = tuple(map(str, entry.function_type.inputs))
        needs = "1 argument" if len(types) == 1 else f"{len(types)} arguments"
        cause = f"{SymbolRefAttr(entry.sym_name)} takes ({', '.join(types)}), so it needs {needs}"
        miscount = error_line(cause, entry).replace("%", "%%") + ", not %lld"
        return Command(entry.sym_name.data, types, unsigned_results(entry), miscount)


def cell_type(entry: ir.Function) -> ir.IntType:
    """The `%cell` of command.ll."""
    types = (*entry.ftype.args, *result_types(entry))
    widest = max([64, *(type.width for type in types if isinstance(type, ir.IntType))])
    return ir.IntType(64 * -(-(widest + 4) // 64))


def define_main(entry: ir.Function, command: Command, *, admit_threads: bool) -> None:
    """With `admit_threads`, libgc lets a thread that it did not start call an export."""
    main = ir.Function(entry.module, ir.FunctionType(_I32, (_I32, _POINTER)), C_MAIN)
    b = ir.IRBuilder(main.append_basic_block())
    count, texts = main.args
    wanted, miscount = _I64(len(command.type_names)), _text(b, command.miscount)
    program = _define_program(entry, command, admit_threads)
    _runtime(b, "command", _VOID, b.sext(count, _I64), texts, wanted, miscount, program)
    b.ret(_I32(0))


def _define_program(entry: ir.Function, command: Command, admit_threads: bool) -> ir.Function:
    module, cell = entry.module, cell_type(entry)
    program = ir.Function(module, ir.FunctionType(_VOID, ()), RUNTIME_PREFIX + "program")
    program.linkage = "internal"
    b = ir.IRBuilder(program.append_basic_block())
    if admit_threads:
        b.call(admit_function(module), ())
    _runtime(b, "started", _VOID, module.globals.get(REGISTER_ROOTS, _POINTER(None)))

    arguments = []
    for index, (type, name) in enumerate(zip(entry.ftype.args, command.type_names, strict=True)):
        if isinstance(type, ir.IntType):
            read = _runtime(b, "read_integer", cell, _I64(index), cell(type.width), _text(b, name))
            arguments.append(b.trunc(read, type))
        else:
            read = _runtime(b, "read_float", ir.DoubleType(), _I64(index), _text(b, name))
            arguments.append(b.fptrunc(read, type))

    returned = b.call(entry, arguments)
    for index, type in enumerate(result_types(entry)):
        result = returned if type == returned.type else b.extract_value(returned, index)
        if isinstance(type, ir.IntType):
            extend = b.zext if command.unsigned_results[index] else b.sext
            _runtime(b, "show_integer", _VOID, extend(result, cell))
        else:
            _runtime(b, "show_float", _VOID, b.fpext(result, ir.DoubleType()))
    b.ret_void()
    return program


def _runtime(b: ir.IRBuilder, name: str, returns: ir.Type, *arguments: Any) -> Any:
    symbol = RUNTIME_PREFIX + name
    if symbol not in b.module.globals:
        # llvmlite remembers what a pointer points to, and would refuse a call with another.
        types = [_POINTER if isinstance(a.type, ir.PointerType) else a.type for a in arguments]
        ir.Function(b.module, ir.FunctionType(returns, types), symbol)
    return b.call(b.module.get_global(symbol), arguments)


def _text(b: ir.IRBuilder, text: str) -> ir.GlobalVariable:
    data = bytearray(text.encode(errors="replace") + b"\0")
    type = ir.ArrayType(ir.IntType(8), len(data))
    constant = ir.GlobalVariable(b.module, type, b.module.get_unique_name(RUNTIME_PREFIX + "text"))
    constant.linkage, constant.global_constant, constant.initializer = "private", True, type(data)
    return constant
