"""Compiles the runtime's C to the files that the package ships, so that users need no compiler.

    python scripts/generate_runtime.py [--check] [ARCHITECTURE ...]

Each unit becomes bitcode, which a build links in, and an object, which spares the JIT from
compiling it at each start. It needs clang 22, and the headers of libgc and of each target's libc.
"""

import argparse
import hashlib
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from llvmlite import binding

from xdsl_escape.native.compile.compiler import is_exported, optimize_module, symbols_of
from xdsl_escape.native.compile.target import Target
from xdsl_escape.passes.convert_obj_to_llvm.symbols import RUNTIME_PREFIX

RUNTIME = Path(__file__).parents[1] / "xdsl_escape" / "native" / "runtime"
GENERATED = RUNTIME / "generated"
DIGEST = GENERATED / "sources.sha256"

ARCHITECTURES = ("x86_64", "aarch64", "riscv64")
CLANG = "clang-22"
C_FLAGS = ("-std=gnu23", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", "-fno-strict-aliasing")
_IR_FLAGS = (
    "-O2",
    "-fPIC",
    "-fno-ident",
    "-fno-stack-protector",
    "-Xclang",
    "-disable-llvm-passes",
)
_TARGET_FLAGS = {
    "aarch64": ("-mno-outline-atomics",),
    # Features beyond the target's own would be named in assembly, where GNU as 2.40 rejects them.
    "riscv64": ("-march=rv64imafdc", "-mno-relax"),
}


def sources_digest() -> str:
    """Returns a hash of all that the generated files are made from, but for the tools."""
    paths = [Path(__file__), *sorted(RUNTIME.rglob("*.[ch]"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest() + "\n"


def shared_sources() -> list[Path]:
    """Returns the files that every collector is linked with."""
    return sorted(set(RUNTIME.glob("*.c")) - {RUNTIME / "program.c"})


def generate(architecture: str) -> Iterator[tuple[Path, bytes]]:
    """Yields each generated file of the architecture with its contents."""
    machine = Target.named(f"{architecture}-linux-gnu").machine(None)
    context = binding.create_context()  # A shared one would number the names of types.
    program = _compile([RUNTIME / "program.c"], architecture, context)
    shared = _compile(shared_sources(), architecture, context)
    units = {"program": program}
    for collector in ("builtin", "boehm"):
        units[collector] = _compile(sorted(RUNTIME.glob(f"{collector}/*.c")), architecture, context)
        units[collector].link_in(shared, preserve=True)
    needed = {symbol.name for symbol in symbols_of(program) if symbol.is_declaration}
    crossing = needed & {s.name for s in symbols_of(units["builtin"]) if is_exported(s)}
    for name, module in units.items():
        _hide_names(module, crossing)
        optimize_module(module, machine, level=2)
        yield GENERATED / architecture / f"{name}.bc", module.as_bitcode()
        yield GENERATED / architecture / f"{name}.o", machine.emit_object(module)


def _compile(
    sources: Sequence[Path], architecture: str, context: binding.ContextRef
) -> binding.ModuleRef:
    flags = [*C_FLAGS, *_IR_FLAGS, *_TARGET_FLAGS.get(architecture, ())]
    command = [CLANG, f"--target={architecture}-linux-gnu", *flags, "-c", "-emit-llvm", "-o", "-"]
    whole, *others = (
        binding.parse_bitcode(
            subprocess.check_output([*command, source.relative_to(RUNTIME)], cwd=RUNTIME),
            context,
        )
        for source in sources
    )
    for other in others:
        whole.link_in(other)
    return whole


def _hide_names(module: binding.ModuleRef, crossing: set[str]) -> None:
    """Leaves no name that a program or its libraries could have too."""
    for symbol in symbols_of(module):
        if symbol.name.startswith(RUNTIME_PREFIX):
            continue
        if symbol.name in crossing:
            symbol.name = f"{RUNTIME_PREFIX}shared.{symbol.name}"
        elif is_exported(symbol):
            symbol.linkage = "internal"


def main() -> None:
    parser = argparse.ArgumentParser(description="Compiles the runtime's C.")
    parser.add_argument("--check", action="store_true", help="fail if a file would change")
    parser.add_argument("architectures", nargs="*", default=ARCHITECTURES, metavar="ARCHITECTURE")
    options = parser.parse_args()
    files = {path: data for name in options.architectures for path, data in generate(name)}
    if set(options.architectures) == set(ARCHITECTURES):
        files[DIGEST] = sources_digest().encode()
    for path, data in files.items():
        if not options.check:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        elif not path.exists() or path.read_bytes() != data:
            sys.exit(f"error: {path} is stale; run scripts/generate_runtime.py")


if __name__ == "__main__":
    main()
