"""The machines that the tests build for, and how to run a program on each."""

import platform
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from xdsl_escape.cli import main

INPUTS = Path(__file__).parent / "Inputs"
EXAMPLES = Path(__file__).parents[2] / "examples"


@dataclass(frozen=True)
class Machine:
    options: tuple[str, ...] = ()
    cc: str = "cc"
    emulator: tuple[str, ...] = ()

    def build(self, source, output, *options):
        assert main(["build", str(source), "-o", str(output), *self.options, *options]) == 0
        return output

    def compile(self, output, *inputs):
        subprocess.run([self.cc, "-O2", "-o", output, *inputs], check=True)
        return output

    def execute(self, program, *arguments):
        """Its exit status, standard output and standard error."""
        ended = subprocess.run(
            [*self.emulator, program, *arguments], capture_output=True, text=True, errors="replace"
        )
        return ended.returncode, ended.stdout, ended.stderr

    def run_with_c(self, folder, mlir, c, *options, cc=()):
        """Links the text of a module with that of a C program, and returns what that prints."""
        (source := folder / "module.mlir").write_text(mlir)
        (host := folder / "host.c").write_text(c)
        code = self.build(source, folder / "module.o", "--emit", "obj", *options)
        program = self.compile(folder / "host", "-Wno-psabi", host, code, *cc)
        status, output, error = self.execute(program)
        assert (status, error) == (0, "")
        return output


def _emulated(architecture):
    triple = f"{architecture}-linux-gnu"
    emulator = (f"qemu-{architecture}", "-L", f"/usr/{triple}")
    machine = Machine(("--target", triple), f"{triple}-gcc", emulator)
    is_missing = not (shutil.which(machine.cc) and shutil.which(emulator[0]))
    mark = pytest.mark.skipif(is_missing, reason=f"needs {machine.cc} and {emulator[0]}")
    return pytest.param(machine, id=architecture, marks=mark)


HOST = Machine()
FOREIGN = next(name for name in ("riscv64", "aarch64") if name != platform.machine())
each_machine = pytest.mark.parametrize(
    "machine", [pytest.param(HOST, id="host"), _emulated("aarch64"), _emulated("riscv64")]
)
