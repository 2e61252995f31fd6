"""Functions, calls and returns. Several results travel as one struct."""

from collections.abc import Sequence

from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.ir import Attribute, SSAValue

from xdsl_escape.passes.convert_obj_to_llvm import signatures
from xdsl_escape.passes.convert_obj_to_llvm._context import Lowering, ModuleFacts, Rules
from xdsl_escape.passes.convert_obj_to_llvm._tail_calls import struct_of
from xdsl_escape.passes.convert_obj_to_llvm._unranked import give_result, take_result
from xdsl_escape.passes.convert_obj_to_llvm.builder import LLVMBuilder
from xdsl_escape.passes.convert_obj_to_llvm.types import (
    Unsupported,
    lower_results,
    lower_type,
    parameter_parts,
    struct,
)
from xdsl_escape.support.attributes import unlike_callee

rules = Rules()


def declare(program: ModuleFacts, op: func.FuncOp | llvm.FuncOp) -> llvm.FuncOp:
    """Returns the lowered function, without its body."""
    name = program.symbols.lowered(op.sym_name.data)
    if isinstance(op, llvm.FuncOp):
        copy = op.clone_without_regions()
        copy.sym_name = StringAttr(name)
        return copy

    signatures.refuse_llvm_attributes(op)
    linkage = signatures.linkage_of(op)
    function = signatures.declare_function(
        name,
        [part for parts in signatures.c_arguments(op) for part in parts],
        signatures.c_result(op),
        linkage,
        meets_c=linkage != "internal" or op.sym_name.data in program.addressed,
        has_body=not op.is_declaration,
        variadic=signatures.is_variadic(op),
    )
    if "no_inline" in op.attributes or op in program.frame_zones.never_inlined:
        function.no_inline = UnitAttr()
    return function


def receive(b: LLVMBuilder, types: Sequence[Attribute]) -> list[SSAValue]:
    """Returns the arguments of these types of the source, put together from the parameters."""
    parameters = iter(b.entry.args)
    arguments: list[SSAValue] = []
    for type in types:
        parts = [(position, next(parameters)) for position, _ in parameter_parts(type)]
        arguments.append(parts[0][1] if len(parts) == 1 else b.pack(lower_type(type), parts))
    return arguments


def spread(b: LLVMBuilder, value: SSAValue, type: Attribute) -> list[SSAValue]:
    """Returns the parameters that stand for a lowered value, which has this type in the source."""
    return [b.extract(value, *position) for position, _ in parameter_parts(type)]


def call(
    b: Lowering,
    symbol: str,
    arguments: Sequence[SSAValue],
    results: Sequence[SSAValue],
    *extra: SSAValue,
    variadic: bool = False,
) -> Sequence[SSAValue]:
    """Calls a lowered function with values of the source, and then the lowered ones in `extra`."""
    parts = [part for argument in arguments for part in spread(b, b[argument], argument.type)]
    returns = lower_results([result.type for result in results])
    op = llvm.CallOp(symbol, *parts, *extra, return_type=returns)
    if variadic:
        op.var_callee_type = llvm.LLVMFunctionType(op.operand_types, returns, is_variadic=True)
    returned = b.emit(op)
    if len(results) > 1:
        returned = [b.extract(returned[0], index) for index in range(len(results))]
    return [take_result(b, *pair) for pair in zip(results, returned, strict=True)]


@rules.lowers(func.CallOp)
def lower_call(b: Lowering, op: func.CallOp) -> Sequence[SSAValue]:
    callee = b.symbols.declaration(name := op.callee.string_value())
    variadic = False
    if isinstance(callee, func.FuncOp) and callee.is_declaration:
        if op.attributes and (extra := unlike_callee(op, callee)) is not None:
            raise Unsupported(f"{extra} is not supported")
        variadic = signatures.is_variadic(callee)
    return call(b, b.symbols.lowered(name), op.arguments, op.results, variadic=variadic)


@rules.lowers(func.ReturnOp)
def lower_return(b: Lowering, op: func.ReturnOp) -> None:
    values = [give_result(b, argument) for argument in op.arguments]
    if len(values) > 1:
        type = struct(*(value.type for value in values))
        whole = None if b.program.linkage is None else struct_of(values, type)
        values = [whole or b.pack(type, [((index,), value) for index, value in enumerate(values)])]
    b.emit(llvm.ReturnOp(*values))
