# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false
"""Translates a module of the `llvm` dialect to LLVM IR.

xDSL's translation silently drops linkage, sections, conventions and much else. Whatever changes the
meaning of a symbol is either put back here, or refused by name.
"""

from typing import NamedTuple

from llvmlite import binding, ir
from llvmlite.binding import ffi
from xdsl.backend.llvm.convert import convert_module
from xdsl.dialects import llvm
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    IntegerType,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
)
from xdsl.ir import Operation, Region
from xdsl.utils.exceptions import LLVMTranslationException
from xdsl.utils.hints import isa

from xdsl_escape.native.compile._call_records import CallRecords
from xdsl_escape.native.compile._initializers import initializer_of
from xdsl_escape.native.compile.instructions import escaped, number, setting, translate_body
from xdsl_escape.native.compile.line_tables import LineTables
from xdsl_escape.passes.convert_obj_to_llvm.signatures import C_TYPE
from xdsl_escape.passes.convert_obj_to_llvm.symbols import RUNTIME_PREFIX
from xdsl_escape.support.attributes import convention_in, unlike_callee
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.layout import natural_alignment, size_of, splat_element
from xdsl_escape.support.source_frames import debug_options

_GLOBALS_MIB = 2000
"""Code reaches globals by 32-bit offsets, so both must fit in 2 GiB."""

_SPLAT_LANES = 4096
"""LLVM IR can repeat a value only within a vector, so a long run is an array of such vectors."""

_REFUSED_ATTRIBUTES = frozenset(
    {
        *(f"arm_{mode}" for mode in ("locally_streaming", "streaming", "streaming_compatible")),
        *(f"arm_{use}_za" for use in ("in", "inout", "new", "out", "preserves")),
        "externally_initialized",
        "garbageCollector",
        "inalloca",
        "instrument_function_entry",
        "instrument_function_exit",
        "llvm.module_asm",
        "operand_attrs",
        "personality",
        "syncscope",
    }
)
"""MLIR's `llvm` ops have these, which change what they do, and xDSL's translation has not."""


class _Splat(NamedTuple):
    size: int
    bits: int


def translate(
    module: ModuleOp,
    machine: binding.TargetMachine,
    *,
    probe_stack: bool = True,
    line_tables: LineTables | None = None,
) -> ir.Module:
    """Returns the whole program, with every definition internal, and consumes the module."""
    _refuse_other_target(module, machine)
    functions = {op.sym_name.data: op for op in module.ops if isinstance(op, llvm.FuncOp)}
    for op in module.walk():
        if (feature := _untranslatable(op, functions)) is not None:
            raise UserError(f"cannot run {op.name}: {feature} is not supported", op)
    _limit_globals(module)
    variables = [op for op in module.ops if isinstance(op, llvm.GlobalOp) and is_definition(op)]
    splats = {op: _splat_of(op) for op in variables}
    for op, splat in splats.items():
        # It is put back below, without a Python object for each element.
        if splat is not None:
            op.value = None

    try:
        translated = _declarations(module, machine)
        for name, op in functions.items():
            _restore_function(op, translated.get_global(name), probe_stack)
        records = CallRecords(translated) if debug_options(module).backtraces else None
        for name, op in functions.items():
            if is_definition(op):
                made = translate_body(op.body, function := translated.get_global(name))
                if line_tables is not None:
                    line_tables.describe(op, function, made)
                if records is not None:
                    records.keep(function, made)
    except (LLVMTranslationException, NotImplementedError, KeyError, TypeError, ValueError) as e:
        raise UserError(f"cannot translate the module to LLVM IR: {e}") from None
    for op, splat in splats.items():
        _restore_global(op, translated.get_global(op.sym_name.data), splat)
    return translated


def _declarations(module: ModuleOp, machine: binding.TargetMachine) -> ir.Module:
    """Returns xDSL's translation of the module without the bodies of its functions."""
    bodies = {op.body: Region() for op in module.ops if isinstance(op, llvm.FuncOp)}
    for body, aside in bodies.items():
        body.move_blocks(aside)
    layout = str(machine.target_data)
    translated = convert_module(module, fallback_target_triple=None, data_layout=layout)
    for body, aside in bodies.items():
        aside.move_blocks(body)
    return translated


def is_definition(op: Operation) -> bool:
    if isinstance(op, llvm.GlobalOp):
        has_value = op.value is not None or op.body.first_block is not None
        return has_value or op.linkage.linkage.data not in ("external", "extern_weak")
    return isinstance(op, llvm.FuncOp) and op.body.first_block is not None


def _refuse_other_target(module: ModuleOp, machine: binding.TargetMachine) -> None:
    """Refuses a module for another architecture, whose `llvm` ops may pass values otherwise."""
    stated = module.attributes.get("llvm.target_triple")
    if isinstance(stated, StringAttr) and stated.data:
        theirs, ours = (binding.get_triple_parts(t).Arch for t in (stated.data, machine.triple))
        if theirs != ours:
            raise UserError(f"llvm.target_triple is {stated}, and the target is {ours}", module)


def _untranslatable(op: Operation, functions: dict[str, llvm.FuncOp]) -> str | None:
    match op:
        case _ if refused := _REFUSED_ATTRIBUTES.intersection(op.attributes):
            return min(refused)
        case llvm.GlobalOp() if setting(op, "thread_local_") is not None:
            return "thread-local storage"
        case llvm.GlobalOp() if op.linkage.linkage.data == "appending":
            return "appending linkage"
        case llvm.CallOp(callee=None):
            return "an indirect call"
        case llvm.CallOp() if op.op_bundle_operands or op.op_bundle_sizes:
            return "an operand bundle"
        case llvm.CallOp() if setting(op, "CConv") != op.CConv:
            return "CConv among its attributes"
        case llvm.CallOp(callee=SymbolRefAttr() as callee) if callee.string_value() in functions:
            function = functions[callee.string_value()]
            if op.CConv != function.CConv:
                theirs, ours = function.CConv.convention.data, op.CConv.convention.data
                return f"a {ours} call of a {theirs} function"
            return unlike_callee(op, function) if op.attributes else None
        case llvm.LoadOp() | llvm.StoreOp() if number(op, "ordering"):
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


def _splat_of(op: llvm.GlobalOp) -> _Splat | None:
    """Returns the element of an array that is all zeros, or long and all alike."""
    value = op.value
    if not isinstance(value, DenseIntOrFPElementsAttr) or not (element := splat_element(value)):
        return None
    # xDSL fills the bytes of a narrow integer with its sign, and a `bool` must be 0 or 1.
    type = value.get_element_type()
    mask = (1 << type.bitwidth) - 1 if isa(type, IntegerType) else -1
    splat = _Splat(len(element), int.from_bytes(element, "little") & mask)
    is_long = len(value) >= _SPLAT_LANES and len(value.data.data) == size_of(op.global_type)
    return splat if not splat.bits or (is_long and splat.size in (1, 2, 4, 8)) else None


def _restore_function(op: llvm.FuncOp, function: ir.Function, probe_stack: bool) -> None:
    function.calling_convention = op.CConv.cconv_name
    if C_TYPE in op.attributes:
        # A thunk extends what C sees, as the target wants it.
        for parameter in function.args:
            parameter.attributes.clear()
    else:
        for _, name in convention_in(op.res_attrs):
            function.return_value.attributes.update([name.removeprefix("llvm.")])
    if not function.name.startswith(RUNTIME_PREFIX):  # Its own declarations say all that.
        function.attributes.update(_passed_through(op))
    if not is_definition(op):
        if op.linkage.linkage.data == "extern_weak":
            function.linkage = "extern_weak"
        return
    function.linkage = "internal"
    _place(op, function)
    if alignment := number(op, "alignment"):
        function.attributes.update([f"align {alignment}"])
    if setting(op, "no_inline") is not None:
        function.attributes.update(["noinline"])
    if setting(op, "optimize_none") is not None:
        function.attributes.update(["noinline", "optnone"])
    # A large frame must not step over the stack's guard. llvmlite's `add` knows no such attribute.
    if probe_stack:
        function.attributes.update(['"probe-stack"="inline-asm"'])


def _passed_through(op: llvm.FuncOp) -> list[str]:
    """Returns the attributes of LLVM's that the function asks for, such as `returns_twice`."""
    words: list[str] = []
    pairs: list[tuple[str, str]] = []
    listed = setting(op, "passthrough")
    for entry in listed.data if isa(listed, ArrayAttr) else ():
        if isinstance(entry, StringAttr):
            words.append(entry.data if _is_keyword(entry.data) else f'"{escaped(entry.data)}"')
        elif isa(entry, ArrayAttr[StringAttr]) and len(entry) == 2:
            pairs.append((entry.data[0].data, entry.data[1].data))
    for name in ("target_cpu", "tune_cpu"):
        if isinstance(cpu := setting(op, name), StringAttr):
            pairs.append((name.replace("_", "-"), cpu.data))
    if isinstance(features := setting(op, "target_features"), llvm.TargetFeaturesAttr):
        pairs.append(("target-features", ",".join(each.data for each in features.features)))
    if isinstance(kind := setting(op, "frame_pointer"), llvm.FramePointerKindAttr):
        pairs.append(("frame-pointer", kind.data.value))
    for key, value in pairs:
        # The other keywords with a value are promises, and LLVM spells their values otherwise.
        if key == "alignstack" and value.isdigit():
            words.append(f"alignstack({value})")
        elif not _is_keyword(key):
            words.append(f'"{escaped(key)}"="{escaped(value)}"')
    return words


def _is_keyword(attribute: str) -> bool:
    """Returns whether LLVM takes the attribute unquoted. llvmlite has no public way to ask."""
    name = attribute.encode()
    return ffi.lib.LLVMPY_GetEnumAttributeKindForName(name, len(name)) != 0


def _place(op: Operation, symbol: ir.GlobalValue) -> None:
    if isinstance(section := setting(op, "section"), StringAttr):
        symbol.section = escaped(section.data)


def _restore_global(op: llvm.GlobalOp, variable: ir.GlobalVariable, splat: _Splat | None) -> None:
    variable.linkage = "internal"
    variable.align = number(op, "alignment") or None
    _place(op, variable)
    if op.body.first_block is not None:
        variable.initializer = initializer_of(op, variable.parent)
    elif splat is not None and splat.bits:
        variable.initializer = _repeated(splat, size_of(op.global_type) // splat.size)
        variable.value_type = variable.initializer.type
        variable.align = variable.align or natural_alignment(op.global_type)
    elif variable.initializer is None:
        variable.initializer = ir.Constant(variable.value_type, None)


def _repeated(splat: _Splat, count: int) -> ir.Constant:
    lane = ir.IntType(8 * splat.size)
    vectors, rest = divmod(count, _SPLAT_LANES)
    vector = ir.VectorType(lane, _SPLAT_LANES)
    # llvmlite has no `splat`, and takes the text of a constant only for a whole array.
    run = ", ".join([f"{vector} splat ({lane} {splat.bits})"] * vectors)
    parts = (
        ir.FormattedConstant(ir.ArrayType(vector, vectors), f"[{run}]"),
        ir.ArrayType(lane, rest)([splat.bits] * rest),
    )
    return ir.Constant.literal_struct(parts, packed=True)
