"""MLIR's `llvm.emit_c_interface`: a second symbol, which takes each descriptor by its address.

    func.func @f(%m: memref<?xi64>) -> (i64, i64)   =>   void _mlir_ciface_f(Pair *, Descriptor *)

For a definition that symbol calls the function. For a declaration C defines the symbol, and the
function gets a body that calls it. A result that is a struct goes through the first parameter.
"""

from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_escape.passes.convert_obj_to_llvm._from_func import receive, spread
from xdsl_escape.passes.convert_obj_to_llvm.builder import LLVMBuilder
from xdsl_escape.passes.convert_obj_to_llvm.signatures import (
    c_arguments,
    c_result,
    declare_function,
    is_variadic,
    linkage_of,
)
from xdsl_escape.passes.convert_obj_to_llvm.symbols import Symbols
from xdsl_escape.passes.convert_obj_to_llvm.types import (
    Unsupported,
    lower_results,
    lower_type,
    ptr,
)
from xdsl_escape.support.layout import natural_alignment

_ATTRIBUTE = "llvm.emit_c_interface"


def c_interface_name(op: Operation) -> str | None:
    """Returns None if it has none. Nothing outside may call a private definition."""
    if not isinstance(op, func.FuncOp) or _ATTRIBUTE not in op.attributes:
        return None
    return None if linkage_of(op) == "internal" else f"_mlir_ciface_{op.sym_name.data}"


def add_c_interface(symbols: Symbols, op: func.FuncOp, function: llvm.FuncOp) -> None:
    """Adds the op's C interface if it asks for one. `function` is what the op has become."""
    if (name := c_interface_name(op)) is None:
        return
    if is_variadic(op):
        raise Unsupported(f"{_ATTRIBUTE} is not supported with func.varargs")
    if symbols.declaration(name) is not None or op.sym_name.data in symbols.renamed:
        raise Unsupported(f"{_ATTRIBUTE} cannot have the name @{name}")

    parameters = [
        ptr if _is_memref(type) else parts[0]
        for type, parts in zip(op.function_type.inputs, c_arguments(op), strict=True)
    ]
    result = c_result(op)
    if isinstance(result, llvm.LLVMStructType):
        parameters, result = [ptr, *parameters], None
    interface = declare_function(
        name, parameters, result, linkage_of(op), meets_c=True, has_body=not op.is_declaration
    )
    interface.location = op.location
    symbols.added.append(interface)
    if op.is_declaration:
        function.linkage = llvm.LinkageAttr("internal")
        _call_interface(symbols, op, function, name)
    else:
        _call_function(symbols, op, interface)


def _call_interface(symbols: Symbols, op: func.FuncOp, function: llvm.FuncOp, name: str) -> None:
    b = LLVMBuilder(symbols, function.function_type.inputs.data)
    types, returns = op.function_type.inputs.data, lower_results(op.function_type.outputs.data)
    arguments: list[SSAValue] = []
    for type, value in zip(types, receive(b, types), strict=True):
        arguments.append(b.slot(value.type) if _is_memref(type) else value)
        if _is_memref(type):
            b.store(value, arguments[-1])
    if isinstance(returns, llvm.LLVMStructType):
        b.call(name, [place := b.slot(returns, natural_alignment(returns)), *arguments], None)
        b.emit(llvm.ReturnOp(b.load(place, returns)))
    else:
        b.emit(llvm.ReturnOp(*b.call(name, arguments, returns)))
    b.finish().move_blocks(function.body)


def _call_function(symbols: Symbols, op: func.FuncOp, interface: llvm.FuncOp) -> None:
    b = LLVMBuilder(symbols, interface.function_type.inputs.data)
    types, returns = op.function_type.inputs.data, lower_results(op.function_type.outputs.data)
    hidden = len(b.entry.args) - len(types)
    parts: list[SSAValue] = []
    for type, parameter in zip(types, b.entry.args[hidden:], strict=True):
        value = b.load(parameter, lower_type(type)) if _is_memref(type) else parameter
        parts += spread(b, value, type)
    returned = b.call(op.sym_name.data, parts, returns)
    if hidden:
        b.store(returned[0], b.entry.args[0])
    b.emit(llvm.ReturnOp(*(() if hidden else returned)))
    b.finish().move_blocks(interface.body)


def _is_memref(type: Attribute) -> bool:
    return isinstance(type, MemRefType | UnrankedMemRefType)
