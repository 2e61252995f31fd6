# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false
"""One LLVM module that holds a program and its runtime, and needs no Python."""

from llvmlite import binding, ir
from xdsl.backend.llvm.convert_type import convert_type
from xdsl.dialects import llvm
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation

from xdsl_escape.native.compile import compiler
from xdsl_escape.native.compile.c_abi import CConvention
from xdsl_escape.native.compile.line_tables import LineTables
from xdsl_escape.native.compile.runtime import (
    SETTINGS,
    Launcher,
    define_settings,
    generated_file,
    unit_of,
)
from xdsl_escape.native.compile.target import Target
from xdsl_escape.native.compile.translate import translate
from xdsl_escape.native.link._exports import define_exports, is_weak, name_exports, public_symbols
from xdsl_escape.native.link.command import C_MAIN, BuiltCommand, EntryOp
from xdsl_escape.passes.convert_obj_to_llvm.module import lower_module
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.heap_options import Collector, HeapOptions
from xdsl_escape.support.layout import size_of
from xdsl_escape.support.source_frames import debug_options

_DISPLACED_MAIN = "xdsl_escape_main"


def standalone_module(
    module: ModuleOp,
    target: Target,
    machine: binding.TargetMachine,
    *,
    heap: HeapOptions,
    entry: EntryOp | None,
    exports: bool,
    exit_status: bool = False,
) -> binding.ModuleRef:
    """Returns the whole, and consumes the module. Without a runtime, calls to that stay external.

    With `exports` it has the module's public symbols. With an `entry`, the name `main` is C's.
    """
    command = None
    if entry is not None and target.has_runtime:
        command = BuiltCommand(entry, exit_status=exit_status)
    line_tables = LineTables(module) if debug_options(module).line_tables else None
    renamed = lower_module(module)
    # What an executable is linked with may replace its weak symbols.
    public = {name: op for name, op in public_symbols(module).items() if exports or is_weak(op)}
    # Other systems have their own way to guard the stack, which LLVM follows unasked.
    translated = translate(module, machine, probe_stack=target.has_runtime, line_tables=line_tables)
    _check_layout(module, machine)
    convention = CConvention(machine, module)
    if entry is not None and "main" in public:
        public[_DISPLACED_MAIN] = public.pop("main")
    exported = define_exports(translated, public, convention)
    convention.adapt_calls(translated, gc=heap.gc, exported=exported)
    define_settings(translated, Launcher.BUILT, heap)
    if command is not None:
        command.define_main(translated.get_global(renamed.get(command.name, command.name)))
    if target.has_runtime:
        _add_unwind_tables(translated)
    if line_tables is not None:
        line_tables.finish(translated)

    gc = heap.gc if target.has_runtime else None
    whole = compiler.optimized_program(str(translated), gc=gc, count=False, machine=machine)
    if gc is not None:
        _add_runtime(whole, gc)
        _drop_unused(whole, machine)
    name_exports(whole, public)
    if command is not None:
        _name_main(whole, is_replaceable=exports)
    whole.verify()
    return whole


def _check_layout(lowered: ModuleOp, machine: binding.TargetMachine) -> None:
    """Refuses a target that disagrees on a size, since lowering has fixed the offsets."""
    accessed: dict[Attribute, Operation] = {}
    for op in lowered.walk():
        if isinstance(op, llvm.LoadOp):
            accessed.setdefault(op.dereferenced_value.type, op)
        elif isinstance(op, llvm.StoreOp):
            accessed.setdefault(op.value.type, op)
    for type, op in accessed.items():
        if (size := convert_type(type).get_abi_size(machine.target_data)) != size_of(type):
            raise UserError(
                f"cannot build for {machine.triple}: {type} takes {size} bytes there, "
                f"not {size_of(type)}",
                op,
            )


def _add_unwind_tables(module: ir.Module) -> None:
    """Asks for them in every build, as C compilers do.

    Line tables would bring them anyway, and on AArch64 they change the order of instructions.
    """
    for function in module.functions:
        if function.blocks:
            function.attributes.add("uwtable")


def _add_runtime(program: binding.ModuleRef, gc: Collector) -> None:
    runtime = binding.parse_bitcode(generated_file("program.bc", program.triple))
    runtime.link_in(binding.parse_bitcode(generated_file(f"{unit_of(gc)}.bc", program.triple)))
    runtime.triple = program.triple
    own = {symbol.name for symbol in compiler.symbols_of(runtime) if compiler.is_exported(symbol)}
    for function in runtime.functions:
        # The program was optimised as if their memory were out of its reach. It must stay so if
        # the user optimises our output again.
        if function.name in own:
            function.add_function_attribute("noinline")
    program.link_in(runtime)
    # Each build has a runtime to itself, so that several can be linked together.
    for symbol in compiler.symbols_of(program):
        if symbol.name in own or symbol.name == SETTINGS:
            symbol.linkage = "internal"


def _drop_unused(module: binding.ModuleRef, machine: binding.TargetMachine) -> None:
    passes = binding.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    builder = binding.create_pass_builder(machine, binding.PipelineTuningOptions())
    compiler.run_once(passes, module, builder)


def _name_main(module: binding.ModuleRef, *, is_replaceable: bool) -> None:
    main = module.get_function(C_MAIN)
    main.name = "main"
    if main.name != "main":
        raise UserError("the module calls an external @main, and that name is the program's own")
    if is_replaceable:
        main.linkage = "weak_any"
