"""Functions, calls and returns. Several results travel as one struct."""

from collections.abc import Sequence

from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, StringAttr, UnitAttr, i1
from xdsl.ir import Attribute, Block, SSAValue

from xdsl_escape.passes.convert_obj_to_llvm.context import Lowering, Program, Rules
from xdsl_escape.passes.convert_obj_to_llvm.types import (
    lower_parameters,
    lower_results,
    lower_type,
    parameter_parts,
    struct,
)

rules = Rules()


def declare(program: Program, op: func.FuncOp | llvm.FuncOp) -> llvm.FuncOp:
    """The lowered function, without its body."""
    name = StringAttr(program.symbols.lowered(op.sym_name.data))
    if isinstance(op, llvm.FuncOp):
        copy = op.clone_without_regions()
        copy.sym_name = name
        return copy

    inputs = lower_parameters(op.function_type.inputs.data)
    is_internal = op.sym_visibility == StringAttr("private") and not op.is_declaration
    properties: dict[str, Attribute | None] = {}
    if "no_inline" in op.attributes or op in program.frame_zones.never_inlined:
        properties["no_inline"] = UnitAttr()
    if i1 in inputs and not is_internal:
        # C reads all eight bits of a `bool`.
        properties["arg_attrs"] = ArrayAttr(
            DictionaryAttr({"llvm.zeroext": UnitAttr()} if type == i1 else {}) for type in inputs
        )
    return llvm.FuncOp(
        name,
        llvm.LLVMFunctionType(inputs, lower_results(op.function_type.outputs.data)),
        llvm.LinkageAttr("internal" if is_internal else "external"),
        other_props=properties,
    )


def receive(b: Lowering, entry: Block) -> list[SSAValue]:
    """The arguments of the source's entry block, put together from the parameters."""
    parameters = iter(b.entry.args)
    arguments: list[SSAValue] = []
    for type in entry.arg_types:
        parts = [(position, next(parameters)) for position, _ in parameter_parts(type)]
        arguments.append(parts[0][1] if len(parts) == 1 else b.pack(lower_type(type), parts))
    return arguments


def call(
    b: Lowering,
    symbol: str,
    arguments: Sequence[SSAValue],
    result_types: Sequence[Attribute],
    *extra: SSAValue,
) -> Sequence[SSAValue]:
    """Calls a lowered function with values of the source, and then the lowered ones in `extra`."""
    parts = [
        b.extract(b[argument], *position)
        for argument in arguments
        for position, _ in parameter_parts(argument.type)
    ]
    returned = b.call(symbol, [*parts, *extra], lower_results(result_types))
    if len(result_types) <= 1:
        return returned
    return [b.extract(returned[0], index) for index in range(len(result_types))]


@rules.lowers(func.CallOp)
def lower_call(b: Lowering, op: func.CallOp) -> Sequence[SSAValue]:
    return call(b, b.symbols.lowered(op.callee.string_value()), op.arguments, op.result_types)


@rules.lowers(func.ReturnOp)
def lower_return(b: Lowering, op: func.ReturnOp) -> None:
    values = b.each(op.arguments)
    if len(values) > 1:
        type = struct(*(value.type for value in values))
        values = [b.pack(type, [((index,), value) for index, value in enumerate(values)])]
    b.emit(llvm.ReturnOp(*values))
