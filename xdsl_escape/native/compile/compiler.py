# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
"""From LLVM IR to object code, for the host unless another machine is given.

The runtime comes in two parts. The inline part is optimised with each program. The support part
is the same for all, and is compiled once; a program sees only its declarations, which is what lets
LLVM treat the allocator as one. So the fast path of allocation is inlined last of all.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal

from llvmlite import binding
from llvmlite.binding.newpassmanagers import NewPassManager

from xdsl_escape.native.compile import cpus
from xdsl_escape.native.compile.anchors import ANCHOR_DEFINITION, ANCHOR_FUNCTION
from xdsl_escape.passes.convert_obj_to_llvm.symbols import RUNTIME_PREFIX
from xdsl_escape.support.errors import UserError

Collector = Literal["none", "boehm"]

FOREIGN_PREFIX = RUNTIME_PREFIX + "foreign."
"""Marks an external function whose name one of the program's own holds until it is compiled."""

ALLOC_OBJECT = RUNTIME_PREFIX + "alloc_object"

_PAD_JUMPS = "-x86-branches-within-32B-boundaries"

_SUPPORT = ("process", "output", "buffers", "zones", "monitors")
_HEAPS = {"none": ("heap_none",), "boehm": ("heap_boehm", "free_lists")}


@dataclass(frozen=True)
class ObjectCode:
    image: bytes
    imports: Sequence[str]
    """What its LLVM IR uses and does not define. Code generation may add calls to libc."""
    weak_imports: Sequence[str]
    """Those among them that are null if nothing defines them."""


@cache
def host_machine(*, optimize: bool = True) -> binding.TargetMachine:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.initialize_native_asmparser()
    return binding.Target.from_default_triple().create_target_machine(
        cpu=cpus.name_of("native"),
        features=cpus.features_of("native"),
        opt=3 if optimize else 0,
        reloc="pic",
        codemodel="small",
    )


@cache
def compile_support(gc: Collector, *, collect_every: int = 0) -> ObjectCode:
    return emit(support_module(gc, host_machine(), collect_every=collect_every))


@cache
def compile_part(name: str) -> ObjectCode:
    text = runtime_text(name)
    return emit(optimized_program(text, gc="none", count=False))


def support_module(
    gc: Collector,
    machine: binding.TargetMachine,
    *,
    collect_every: int = 0,
    further: Sequence[str] = (),
) -> binding.ModuleRef:
    """The support part, with the LLVM IR in `further`."""
    module = _parse(f"@xdsl_escape_collect_every = constant i64 {collect_every}", machine)
    for text in (*map(runtime_text, support_parts(gc)), *further):
        module.link_in(_parse(_extending_integers(text), machine))
    _optimize(module, machine, level=1)
    return module


def support_parts(gc: Collector) -> Sequence[str]:
    return (*_HEAPS[gc], *_SUPPORT)


def optimized_program(
    text: str,
    *,
    gc: Collector,
    count: bool,
    optimize: bool = True,
    machine: binding.TargetMachine | None = None,
) -> binding.ModuleRef:
    """The program with the inline runtime, at -O3 or -O0. Only what it leaves external survives."""
    machine = host_machine() if machine is None else machine
    try:
        program = _parse(text, machine)
        program.verify()
    except RuntimeError as error:
        raise UserError(f"LLVM rejects the module: {error}") from None
    for symbol in symbols_of(program):
        # Out of the way of libc, which LLVM calls on its own and recognises by name.
        if symbol.linkage == binding.Linkage.internal:
            symbol.name = f"program.{symbol.name}"
    for symbol in symbols_of(program):
        if symbol.name.startswith(FOREIGN_PREFIX):
            symbol.name = symbol.name.removeprefix(FOREIGN_PREFIX)

    module = _parse(runtime_text("inline"), machine)
    module.link_in(_parse(f"@xdsl_escape_counting = constant i1 {int(count)}", machine))
    inline = [symbol.name for symbol in symbols_of(module) if is_exported(symbol)]
    # In this direction, the runtime's declarations keep their attributes.
    module.link_in(program)
    for symbol in symbols_of(module):
        if symbol.name in inline:
            symbol.linkage = "internal"
    _optimize(module, machine, level=3 if optimize else 0)
    if any(function.name == ANCHOR_FUNCTION for function in module.functions):
        _inline_late(module, machine, ANCHOR_FUNCTION, ANCHOR_DEFINITION)
    if any(function.name == ALLOC_OBJECT for function in module.functions):
        _inline_allocation(module, machine, gc)
    return module


def _inline_allocation(
    module: binding.ModuleRef, machine: binding.TargetMachine, gc: Collector
) -> None:
    part = "pop_object" if gc == "boehm" else "forward_object"
    _inline_late(module, machine, ALLOC_OBJECT, runtime_text(part))


def _inline_late(
    module: binding.ModuleRef, machine: binding.TargetMachine, name: str, definition: str
) -> None:
    """Defines and inlines a function of which the optimiser has seen only the declaration."""
    module.link_in(_parse(definition, machine))
    module.get_function(name).linkage = "internal"
    passes = binding.create_new_module_pass_manager()
    passes.add_always_inliner_pass()
    passes.add_global_dead_code_eliminate_pass()
    run_once(passes, module, binding.create_pass_builder(machine, binding.PipelineTuningOptions()))


def emit(module: binding.ModuleRef, *, optimize: bool = True) -> ObjectCode:
    declared = [symbol for symbol in symbols_of(module) if symbol.is_declaration]
    imports = [symbol.name for symbol in declared if not symbol.name.startswith("llvm.")]
    weak = [symbol.name for symbol in declared if symbol.linkage == binding.Linkage.external_weak]
    machine = host_machine(optimize=optimize)
    return ObjectCode(object_code(module, machine, "native"), imports, weak)


def object_code(
    module: binding.ModuleRef, machine: binding.TargetMachine, cpu: str | None
) -> bytes:
    if cpu is None or not cpus.pads_jumps(cpu):
        return machine.emit_object(module)
    # LLVM has this only as an option of the whole process.
    binding.set_option("xdsl-escape", _PAD_JUMPS)
    try:
        return machine.emit_object(module)
    finally:
        binding.set_option("xdsl-escape", f"{_PAD_JUMPS}=false")


def runtime_text(part: str) -> str:
    return (files("xdsl_escape.native") / "runtime" / f"{part}.ll").read_text(encoding="utf-8")


def _extending_integers(text: str) -> str:
    """RISC-V wants an `int` that is passed to C to fill its register with its sign."""
    c_parameters = rf"^(declare [^@\n]*@(?!{RUNTIME_PREFIX}|llvm\.)\w+)(\(.*?\))"
    return re.sub(
        c_parameters,
        lambda found: found[1] + re.sub(r"\bi32(?=[,)])", "i32 signext", found[2]),
        text,
        flags=re.M,
    )


def _parse(text: str, machine: binding.TargetMachine | None = None) -> binding.ModuleRef:
    machine = host_machine() if machine is None else machine
    # The layout must be known while parsing, since that is when default alignments are chosen.
    module = binding.parse_assembly(f'target datalayout = "{machine.target_data}"\n{text}')
    module.triple = machine.triple
    return module


def symbols_of(module: binding.ModuleRef) -> list[binding.ValueRef]:
    return [*module.functions, *module.global_variables]


def is_exported(symbol: binding.ValueRef) -> bool:
    return not symbol.is_declaration and symbol.linkage == binding.Linkage.external


def _optimize(module: binding.ModuleRef, machine: binding.TargetMachine, *, level: int) -> None:
    options = binding.create_pipeline_tuning_options(speed_level=level)
    options.slp_vectorization = True
    builder = binding.create_pass_builder(machine, options)
    run_once(builder.getModulePassManager(), module, builder)


def run_once(
    passes: binding.ModulePassManager, module: binding.ModuleRef, builder: binding.PassBuilder
) -> None:
    """It frees the passes too. llvmlite never does, as another base class hides that method."""
    try:
        passes.run(module, builder)
    finally:
        NewPassManager._dispose(passes)  # pyright: ignore[reportPrivateUsage]
        passes.detach()
