# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false
"""From the `llvm` dialect to LLVM IR, putting back what xDSL's translation silently drops."""

from llvmlite import ir
from xdsl.backend.llvm.convert import convert_module
from xdsl.dialects import llvm
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, ModuleOp
from xdsl.ir import Operation
from xdsl.utils.exceptions import LLVMTranslationException

from xdsl_escape._errors import UserError
from xdsl_escape._layout import size_of
from xdsl_escape.native.hints import describe_accesses, single_out_instances

_GLOBALS_MIB = 2000
"""Code reaches globals by 32-bit offsets, so both must fit in 2 GiB."""


def translate(module: ModuleOp, data_layout: str, *, probe_stack: bool = True) -> ir.Module:
    """The whole program, with every definition internal. It consumes the module."""
    for op in module.walk():
        if (feature := _untranslatable(op)) is not None:
            raise UserError(f"cannot run {op.name}: {feature} is not supported", op)
    _limit_globals(module)
    single_out_instances(module)
    definitions = {op for op in module.ops if is_definition(op)}
    for op in definitions:
        # Zeros are put back below, without a Python object for each element.
        if isinstance(op, llvm.GlobalOp) and _is_all_zeros(op):
            op.value = None

    try:
        translated = convert_module(module, fallback_target_triple=None, data_layout=data_layout)
    except (LLVMTranslationException, NotImplementedError, KeyError, TypeError, ValueError) as e:
        raise UserError(f"cannot translate the module to LLVM IR: {e}") from None

    for op in module.ops:
        if isinstance(op, llvm.FuncOp):
            _restore_function(op, translated.get_global(op.sym_name.data), probe_stack)
        elif isinstance(op, llvm.GlobalOp) and op in definitions:
            _restore_global(op, translated.get_global(op.sym_name.data))
    describe_accesses(module, translated)
    return translated


def is_definition(op: Operation) -> bool:
    if isinstance(op, llvm.GlobalOp):
        return op.value is not None or op.linkage.linkage.data not in ("external", "extern_weak")
    return isinstance(op, llvm.FuncOp) and op.body.first_block is not None


def _untranslatable(op: Operation) -> str | None:
    match op:
        case llvm.GlobalOp() if op.body.first_block is not None:
            return "an initializer region"
        case llvm.GlobalOp() if op.thread_local_ is not None:
            return "thread-local storage"
        case llvm.CallOp(callee=None):
            return "an indirect call"
        case llvm.LoadOp() | llvm.StoreOp() if op.ordering:
            return "an atomic access"
        case _:
            return None


def _limit_globals(module: ModuleOp) -> None:
    total = 0
    for op in module.ops:
        if isinstance(op, llvm.GlobalOp) and is_definition(op):
            total += size_of(op.global_type)
            if total > _GLOBALS_MIB * 2**20:
                raise UserError(f"globals may take at most {_GLOBALS_MIB} MiB in all", op)


def _is_all_zeros(op: llvm.GlobalOp) -> bool:
    return isinstance(op.value, DenseIntOrFPElementsAttr) and not op.value.data.data.strip(b"\0")


def _restore_function(op: llvm.FuncOp, function: ir.Function, probe_stack: bool) -> None:
    function.calling_convention = op.CConv.cconv_name
    if not is_definition(op):
        return
    function.linkage = "internal"
    if op.no_inline is not None or "no_inline" in op.attributes:
        function.attributes.add("noinline")
    if op.optimize_none is not None:
        function.attributes.update(["noinline", "optnone"])
    # A large frame must not step over the stack's guard. llvmlite's `add` knows no such attribute.
    if probe_stack:
        function.attributes.update(['"probe-stack"="inline-asm"'])


def _restore_global(op: llvm.GlobalOp, variable: ir.GlobalVariable) -> None:
    variable.linkage = "internal"
    if op.alignment is not None:
        variable.align = op.alignment.value.data
    if variable.initializer is None:
        variable.initializer = ir.Constant(variable.value_type, None)
