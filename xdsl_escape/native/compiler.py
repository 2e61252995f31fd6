# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
"""From LLVM IR to object code for the host.

The runtime comes in two parts. The inline part is optimised with each program. The support part
is the same for all, and is compiled once; a program sees only its declarations, which is what lets
LLVM treat the allocator as one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal

from llvmlite import binding

from xdsl_escape._errors import UserError

Collector = Literal["none", "boehm"]

_SUPPORT = ("process", "output", "buffers", "zones", "monitors")


@dataclass(frozen=True)
class ObjectCode:
    image: bytes
    imports: Sequence[str]
    """What its LLVM IR uses and does not define. Code generation may add calls to libc."""


@cache
def host_machine(*, optimize: bool = True) -> binding.TargetMachine:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.initialize_native_asmparser()
    return binding.Target.from_default_triple().create_target_machine(
        cpu=binding.get_host_cpu_name(),
        features=binding.get_host_cpu_features().flatten(),
        opt=3 if optimize else 0,
        reloc="pic",
        codemodel="small",
    )


@cache
def compile_support(gc: Collector, *, collect_every: int = 0) -> ObjectCode:
    module = _parse(_runtime_text(f"heap_{gc}"))
    module.link_in(_parse(f"@xdsl_escape_collect_every = constant i64 {collect_every}"))
    for part in _SUPPORT:
        module.link_in(_parse(_runtime_text(part)))
    _optimize(module, level=1)
    return emit(module)


def optimized_program(text: str, *, count: bool, optimize: bool = True) -> binding.ModuleRef:
    """The program with the inline runtime, at -O3 or -O0. Only what it leaves external survives."""
    try:
        program = _parse(text)
        program.verify()
    except RuntimeError as error:
        raise UserError(f"LLVM rejects the module: {error}") from None
    for symbol in _symbols(program):
        # Out of the way of libc, which LLVM calls on its own and recognises by name.
        if symbol.linkage == binding.Linkage.internal:
            symbol.name = f"program.{symbol.name}"

    module = _parse(_runtime_text("inline"))
    module.link_in(_parse(f"@xdsl_escape_counting = constant i1 {int(count)}"))
    inline = [symbol.name for symbol in _symbols(module) if _is_exported(symbol)]
    # In this direction, the runtime's declarations keep their attributes.
    module.link_in(program)
    for symbol in _symbols(module):
        if symbol.name in inline:
            symbol.linkage = "internal"
    _optimize(module, level=3 if optimize else 0)
    return module


def emit(module: binding.ModuleRef, *, optimize: bool = True) -> ObjectCode:
    declared = [symbol.name for symbol in _symbols(module) if symbol.is_declaration]
    imports = [name for name in declared if not name.startswith("llvm.")]
    return ObjectCode(host_machine(optimize=optimize).emit_object(module), imports)


def host_layout() -> str:
    return str(host_machine().target_data)


def _runtime_text(part: str) -> str:
    return (files("xdsl_escape.native") / "runtime" / f"{part}.ll").read_text(encoding="utf-8")


def _parse(text: str) -> binding.ModuleRef:
    # The layout must be known while parsing, since that is when default alignments are chosen.
    module = binding.parse_assembly(f'target datalayout = "{host_layout()}"\n{text}')
    module.triple = host_machine().triple
    return module


def _symbols(module: binding.ModuleRef) -> list[binding.ValueRef]:
    return [*module.functions, *module.global_variables]


def _is_exported(symbol: binding.ValueRef) -> bool:
    return not symbol.is_declaration and symbol.linkage == binding.Linkage.external


def _optimize(module: binding.ModuleRef, *, level: int) -> None:
    options = binding.create_pipeline_tuning_options(speed_level=level)
    options.slp_vectorization = True
    builder = binding.create_pass_builder(host_machine(), options)
    builder.getModulePassManager().run(module, builder)
