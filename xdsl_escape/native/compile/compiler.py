# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
"""Compiles LLVM IR to object code, for the host unless another machine is given.

The runtime's fast paths are optimised with each program. Of the rest a program sees only
declarations, which is what lets LLVM treat the allocator as one and remove calls to it. So the fast
path of allocation is inlined last of all.
"""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from llvmlite import binding
from llvmlite.binding.newpassmanagers import NewPassManager

from xdsl_escape.native.compile import _cpus as cpus
from xdsl_escape.native.compile._anchors import anchored
from xdsl_escape.native.compile.runtime import inline_text
from xdsl_escape.passes.convert_obj_to_llvm.symbols import RUNTIME_PREFIX
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.heap_options import Collector

FOREIGN_PREFIX = RUNTIME_PREFIX + "foreign."
"""Marks an external function whose name one of the program's own holds until it is compiled."""

SERIALS_TAKEN = RUNTIME_PREFIX + "serials_taken"
"""The count of the objects that have been asked for an identity hash."""

_ALLOC = RUNTIME_PREFIX + "alloc"

_WRAPPED = ("pthread_create", "pthread_join", "pthread_exit")
"""The collector must see a thread from its start, and the references that pass through libc."""

_INLINING_THRESHOLD = 800
"""LLVM's own 250 suits C. A method here carries its checks and allocations, so one that would be
small in C, such as a comparison of strings, is well past that. llvmlite's tuning option for this
keeps only one byte of the number, so we raise the threshold for functions with a hint."""


@dataclass(frozen=True)
class ObjectCode:
    image: bytes
    imports: Sequence[str]
    """The symbols that its LLVM IR uses and does not define. Code generation may add more."""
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


def optimized_program(
    text: str,
    *,
    gc: Collector | None,
    count: bool,
    optimize: bool = True,
    machine: binding.TargetMachine | None = None,
    is_whole: bool = True,
) -> binding.ModuleRef:
    """Returns the program with the fast paths, at -O3 or -O0. Only what is external survives.

    `gc` is None for a target on which the user supplies the runtime. Unless the program is whole,
    it imports the state of the fast paths, which its other parts share.
    """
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
    for function in (function for function in program.functions if not function.is_declaration):
        function.add_function_attribute("inlinehint")
    for symbol in symbols_of(program):
        if symbol.name.startswith(FOREIGN_PREFIX):
            symbol.name = symbol.name.removeprefix(FOREIGN_PREFIX)
        elif gc is not None and symbol.is_declaration and symbol.name in _WRAPPED:
            symbol.name = RUNTIME_PREFIX + symbol.name

    flags = {"counting": count, "bumping": gc in ("builtin", "none")}
    constants = [f"@{RUNTIME_PREFIX}{name} = constant i1 {int(on)}" for name, on in flags.items()]
    state = [f"@{SERIALS_TAKEN} = global i64 0"] if is_whole else []
    fast_paths = inline_text("bump", "early", "stack_check", "backtrace")
    module = _with_fast_paths(program, fast_paths, [*constants, *state], machine)
    optimize_module(module, machine, level=3 if optimize else 0)
    module = anchored(module) if optimize else module
    if not any(function.name == _ALLOC for function in module.functions):
        return module
    allocator = "" if gc is None else inline_text("bump", "late")
    module = _with_fast_paths(module, allocator, constants, machine)
    passes = binding.create_new_module_pass_manager()
    passes.add_always_inliner_pass()
    if optimize:
        passes.add_jump_threading_pass()
        passes.add_simplify_cfg_pass()
        passes.add_dead_store_elimination_pass()
    passes.add_global_dead_code_eliminate_pass()
    run_once(passes, module, binding.create_pass_builder(machine, binding.PipelineTuningOptions()))
    return module


def _with_fast_paths(
    program: binding.ModuleRef,
    text: str,
    variables: Sequence[str],
    machine: binding.TargetMachine,
) -> binding.ModuleRef:
    """Returns a module of the program and the fast paths in `text`, which are internal to it."""
    module = _parse(text, machine)
    module.link_in(_parse("\n".join(variables), machine))
    inline = {symbol.name for symbol in symbols_of(module) if is_exported(symbol)}
    # In this direction, the runtime's declarations keep their attributes.
    module.link_in(program)
    for symbol in symbols_of(module):
        if symbol.name in inline:
            symbol.linkage = "internal"
    return module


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
    with _llvm_option("x86-branches-within-32B-boundaries", True, usual=False):
        return machine.emit_object(module)


def _parse(text: str, machine: binding.TargetMachine) -> binding.ModuleRef:
    # The layout must be known while parsing, since that is when default alignments are chosen.
    module = binding.parse_assembly(f'target datalayout = "{machine.target_data}"\n{text}')
    module.triple = machine.triple
    return module


def symbols_of(module: binding.ModuleRef) -> list[binding.ValueRef]:
    return [*module.functions, *module.global_variables]


def is_exported(symbol: binding.ValueRef) -> bool:
    return not symbol.is_declaration and symbol.linkage == binding.Linkage.external


def optimize_module(
    module: binding.ModuleRef, machine: binding.TargetMachine, *, level: int
) -> None:
    options = binding.create_pipeline_tuning_options(speed_level=level)
    options.slp_vectorization = True
    builder = binding.create_pass_builder(machine, options)
    with _llvm_option("inlinehint-threshold", _INLINING_THRESHOLD, usual=325):
        run_once(builder.getModulePassManager(), module, builder)


@contextmanager
def _llvm_option(name: str, value: object, *, usual: object) -> Generator[None]:
    """Sets what LLVM has only as an option of the whole process, for a while."""
    binding.set_option("xdsl-escape", f"-{name}={value}")
    try:
        yield
    finally:
        binding.set_option("xdsl-escape", f"-{name}={usual}")


def run_once(
    passes: binding.ModulePassManager, module: binding.ModuleRef, builder: binding.PassBuilder
) -> None:
    """Runs the passes and frees them, which llvmlite never does: a base class hides that method."""
    try:
        passes.run(module, builder)
    finally:
        NewPassManager._dispose(passes)  # pyright: ignore[reportPrivateUsage]
        passes.detach()
