"""The driver: flatten control flow, then build each symbol anew from the rules for its ops."""

from collections.abc import Mapping, Sequence

from xdsl.dialects import func, llvm, memref, scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr, i64
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.escape.program import ProgramEscapes
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.failures import ASSUME_NO_ERRORS
from xdsl_escape.passes.convert_obj_to_llvm import _from_arith as from_arith
from xdsl_escape.passes.convert_obj_to_llvm import _from_cf as from_cf
from xdsl_escape.passes.convert_obj_to_llvm import _from_exceptions as from_exceptions
from xdsl_escape.passes.convert_obj_to_llvm import _from_func as from_func
from xdsl_escape.passes.convert_obj_to_llvm import _from_llvm as from_llvm
from xdsl_escape.passes.convert_obj_to_llvm import _from_math as from_math
from xdsl_escape.passes.convert_obj_to_llvm import _from_memref as from_memref
from xdsl_escape.passes.convert_obj_to_llvm import _from_memref_views as from_memref_views
from xdsl_escape.passes.convert_obj_to_llvm import _from_obj as from_obj
from xdsl_escape.passes.convert_obj_to_llvm import _from_obj_allocation as from_obj_allocation
from xdsl_escape.passes.convert_obj_to_llvm import _from_printf as from_printf
from xdsl_escape.passes.convert_obj_to_llvm._context import Lowering, ModuleFacts
from xdsl_escape.passes.convert_obj_to_llvm._frame_zones import FrameZones
from xdsl_escape.passes.convert_obj_to_llvm._slots import Slots
from xdsl_escape.passes.convert_obj_to_llvm._tail_calls import return_after_calls
from xdsl_escape.passes.convert_obj_to_llvm._unranked import take_argument
from xdsl_escape.passes.convert_obj_to_llvm.builder import constant_of
from xdsl_escape.passes.convert_obj_to_llvm.c_interface import add_c_interface
from xdsl_escape.passes.convert_obj_to_llvm.globals import define_roots, lower_global
from xdsl_escape.passes.convert_obj_to_llvm.linkage import Linkage, imported
from xdsl_escape.passes.convert_obj_to_llvm.symbols import TYPES
from xdsl_escape.passes.convert_obj_to_llvm.type_table import define_type_table
from xdsl_escape.passes.convert_obj_to_llvm.types import Unsupported, blaming, lower_type
from xdsl_escape.passes.convert_obj_to_llvm.versioning import version_loops
from xdsl_escape.rewrite.clones import lower_clones
from xdsl_escape.rewrite.control import flatten
from xdsl_escape.rewrite.exceptions import lower_exceptions
from xdsl_escape.rewrite.loop_nests import lower_loop_nests
from xdsl_escape.support.attributes import refusal_of
from xdsl_escape.support.graphs import nested_ops
from xdsl_escape.support.xdsl_versions import require_llvm_dialect

# At -O3, LLVM's time grows steeply with the depth: a nest of 100 empty loops takes seconds.
_MOST_NESTED_LOOPS = 64

_DECLARATIONS = (obj.ClassOp, obj.InterfaceOp, obj.ConstantOp)

_RULES = {
    **from_arith.rules,
    **from_cf.rules,
    **from_exceptions.rules,
    **from_func.rules,
    **from_llvm.rules,
    **from_math.rules,
    **from_memref.rules,
    **from_memref_views.rules,
    **from_obj.rules,
    **from_obj_allocation.rules,
    **from_printf.rules,
}


def lower_module(
    module: ModuleOp,
    *,
    checks: bool = True,
    tallied: Sequence[Operation] = (),
    linkage: Linkage | None = None,
) -> Mapping[str, str]:
    """Lowers it in place, and gives the new name of each symbol that had to give way.

    Each allocation in `tallied` also counts itself, in a table that the host must define.
    With a `linkage`, the host defines the type table too.
    """
    require_llvm_dialect()
    with blaming(module):
        _refuse_attributes(module)
    lower_clones(module)
    lower_loop_nests(module)
    lower_exceptions(module)
    for scope in [op for op in nested_ops(module) if isinstance(op, memref.AllocaScopeOp)]:
        _open_alloca_scope(scope)
    escapes = ProgramEscapes(with_evidence=False)
    slots, frame_zones = Slots(module, escapes), FrameZones(module, escapes)
    for op in module.ops:
        if isinstance(op, func.FuncOp | llvm.FuncOp):
            flatten(op.body)
            if linkage is not None:
                return_after_calls(op.body)

    with blaming(module):
        program = ModuleFacts(
            module, slots, frame_zones, checks=checks, tallied=tallied, linkage=linkage
        )
    lowered = [_lower_symbol(program, op) for op in module.ops if not isinstance(op, _DECLARATIONS)]
    lowered += program.static_data.globals()
    define_roots(program, module)
    if linkage is not None:
        types = (op for op in module.ops if isinstance(op, obj.ClassOp | obj.InterfaceOp))
        tables = [TYPES, *(linkage.names[op.sym_name.data] for op in types)]
        lowered += (imported(name, i64) for name in tables)
    elif program.needs_type_table:
        define_type_table(program.symbols, program.type_ids)

    module.detach_region(0)
    module.add_region(Region(Block([*lowered, *program.symbols.added])))
    for name in ("obj.open_world", ASSUME_NO_ERRORS, "obj.size_before_inlining"):
        module.attributes.pop(name, None)
    return program.symbols.renamed


def _open_alloca_scope(op: memref.AllocaScopeOp) -> None:
    """Makes it an `scf.execute_region` between a save and a restore of the stack pointer."""
    for block in op.scope.blocks:
        if isinstance(end := block.last_op, memref.AllocaScopeReturnOp):
            Rewriter.replace_op(end, scf.YieldOp(*end.operands))
    save = llvm.StackSaveOp()
    region = scf.ExecuteRegionOp(op.result_types, op.detach_region(0))
    Rewriter.replace_op(op, [save, region, llvm.StackRestoreOp(save)], region.results)


def _refuse_attributes(op: Operation) -> None:
    if (refusal := refusal_of(op)) is not None:
        raise Unsupported(refusal)


def _lower_symbol(program: ModuleFacts, op: Operation) -> Operation:
    with blaming(op):
        if isinstance(op, func.FuncOp | llvm.FuncOp):
            lowered = _lower_function(program, op)
        elif isinstance(op, obj.GlobalOp | memref.GlobalOp | llvm.GlobalOp):
            lowered = lower_global(program, op)
        else:
            raise Unsupported("only functions, classes and globals may be at the top of a module")
    lowered.location = op.location
    return lowered


def _lower_function(program: ModuleFacts, op: func.FuncOp | llvm.FuncOp) -> llvm.FuncOp:
    function = from_func.declare(program, op)
    if isinstance(op, func.FuncOp):
        add_c_interface(program.symbols, op, function)
    if op.body.first_block is None:
        return function

    b = Lowering(program, op, function.function_type.inputs.data)
    entry = op.body.first_block
    if entry.first_use is not None:
        raise Unsupported("a branch leads to its entry block")
    for block in b.loop_forest.order[1:]:
        b.blocks[block] = Block(arg_types=map(lower_type, block.arg_types))
    for block in b.loop_forest.order:
        arguments = _receive(b, entry) if block is entry else b.enter(b.blocks[block])
        _define(b, block.args, arguments)
        b.null_checked.clear()
        for inner in block.ops:
            _lower_op(b, inner)
    b.finish().move_blocks(function.body)
    if isinstance(op, llvm.FuncOp):  # It is taken to be as its author wants it.
        return function
    if any(loop.depth > _MOST_NESTED_LOOPS and loop.is_natural for loop in b.loop_forest.loops):
        function.optimize_none = function.no_inline = UnitAttr()
    elif b.loop_forest.loops:
        version_loops(function.body)
    return function


def _receive(b: Lowering, entry: Block) -> list[SSAValue]:
    received = from_func.receive(b, entry.arg_types)
    return [take_argument(b, *pair) for pair in zip(entry.args, received, strict=True)]


def _lower_op(b: Lowering, op: Operation) -> None:
    b.op, b.location = op, op.location
    with blaming(op):
        if (rule := _RULES.get(type(op))) is None:
            raise Unsupported("there is no lowering for this op")
        _refuse_attributes(op)
        expected = [lower_type(type) for type in op.result_types]
        lowered = rule(b, op)
        values = [lowered] if isinstance(lowered, SSAValue) else lowered or ()
        if [value.type for value in values] != expected:
            raise Unsupported("the types of its results do not fit its operands")
    _define(b, op.results, values)


def _define(b: Lowering, sources: Sequence[SSAValue], values: Sequence[SSAValue]) -> None:
    for source, value in zip(sources, values, strict=True):
        b.values[source] = value
        if constant_of(value) is None:  # A constant is shared, so no name fits it.
            value.name_hint = value.name_hint or source.name_hint
