"""Linking an object file with the system's C compiler, which compiles nothing."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from xdsl.ir import Operation

from xdsl_escape.native.compile.target import Target
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.heap_options import Collector
from xdsl_escape.support.signals import on_fatal_signal
from xdsl_escape.support.steps import step

# As GNU ld, gold and lld put it.
_UNRESOLVED = re.compile(r"undefined (?:reference to [`'](.+)'|symbol: (.+))$", re.M)
_NO_LIBRARY = re.compile(r"(?:cannot find|unable to find library) -l([^\s:]+|:[^\s:]+)")
_NO_LIBC = re.compile(r"cannot (?:find|open) S?crt\w\.o")
_OTHER_MACHINE = re.compile(r"program\.o:? .*(?:wrong format|generic ELF|incompatible)")

_LIBC_PACKAGES = {
    "x86_64": "libc6-dev-amd64-cross",
    "aarch64": "libc6-dev-arm64-cross",
    "riscv64": "libc6-dev-riscv64-cross",
}


class Linker:
    def __init__(self, target: Target, gc: Collector, libraries: Sequence[str]):
        self._target = target
        self._command = _find_compiler(target)
        # Only a weak symbol leads to the user's allocator, which does not count as a need.
        self._libraries = ["-Wl,--no-as-needed"] * bool(libraries)
        self._libraries += [flag for library in libraries for flag in _library_flags(library)]
        self._libraries += ["-lgc"] * (gc == "boehm") + ["-lm", "-pthread"]

    def link(
        self,
        code: Path,
        output: Path,
        declaration: Callable[[str], Operation | None],
        *,
        shared: bool,
    ) -> None:
        # The runtime's code runs when a thread ends, so `dlclose` must leave it loaded.
        kind = ["-shared", "-Wl,-z,nodelete"] if shared else []
        name = shlex.join(self._command)
        try:
            with step("link"):
                status, log = _run([*self._command, *kind, "-o", output, code, *self._libraries])
        except OSError as error:
            raise UserError(f"cannot run the linker {name}: {error.strerror}") from None
        if status != 0 or not output.exists():
            self._raise_known_cause(log, declaration)
            reason = log.strip() or f"it made no file, with status {status}"
            raise UserError(f"{name} cannot link the program: {reason}")

    def _raise_known_cause(self, log: str, declaration: Callable[[str], Operation | None]) -> None:
        if _OTHER_MACHINE.search(log):
            raise UserError(
                f"{shlex.join(self._command)} does not link for {self._target.triple}: "
                "unset CC, or name a cross compiler in it"
            )
        if _NO_LIBC.search(log):
            package = _libc_package(self._target)
            raise UserError(f"linking needs the C library: install it (Debian: {package})")
        if (missing := _NO_LIBRARY.search(log)) and missing[1] != "gc":
            raise UserError(f"cannot find the library {missing[1].removeprefix(':')}")
        if missing:
            package = "libgc-dev" if self._target.is_host else "libgc-dev of that architecture"
            raise UserError(
                f"--gc boehm needs libgc: install it (Debian: {package}), or build without it"
            )
        if unresolved := _UNRESOLVED.search(log):
            name = unresolved[1] or unresolved[2]
            if declaration(name) is None:  # Such as libgcc's helpers for `f16` on RISC-V.
                raise UserError(
                    f"compiled code needs {name}, which the C compiler's libraries lack: "
                    "name a newer one in CC"
                )
            cause = f"unresolved symbol @{name}: no library defines it; add one with --link"
            raise UserError(cause, declaration(name))


def _run(command: Sequence[str | Path]) -> tuple[int, str]:
    """Returns the command's status and output. If we are interrupted, nothing of it is left."""

    def stop() -> None:
        if linker.returncode is None:
            os.killpg(linker.pid, signal.SIGKILL)
            os.waitpid(linker.pid, 0)

    with (
        subprocess.Popen(
            command,
            # Its messages are read in English, and its temporary files go where ours do.
            env=os.environ | {"LC_ALL": "C", "TMPDIR": tempfile.gettempdir()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            process_group=0,  # The compiler starts other programs, which must stop with it.
        ) as linker,
        on_fatal_signal(stop),
    ):
        log, _ = linker.communicate()
    return linker.returncode, log


def _find_compiler(target: Target) -> list[str]:
    try:
        chosen = shlex.split(setting := os.environ.get("CC", ""))
    except ValueError as error:
        raise UserError(f"CC is not a command: {str(error).lower()}") from None
    if len(chosen) > 1 and shutil.which(setting):  # A path with spaces, and no quotes.
        return [setting]
    cross = f"{target.architecture}-linux-gnu"
    command = chosen or ["cc" if target.is_host else f"{cross}-gcc"]
    if shutil.which(command[0]) is None:
        gcc = "gcc" if target.is_host else f"gcc-{cross.replace('_', '-')}"
        raise UserError(
            f"cannot find {command[0]}{', which CC names,' if chosen else ''} to link with: "
            f"install a C compiler (Debian: {gcc} {_libc_package(target)}), or name one in CC"
        )
    return command


def _libc_package(target: Target) -> str:
    return "libc6-dev" if target.is_host else _LIBC_PACKAGES[target.architecture]


def _library_flags(library: str) -> list[str]:
    """Returns the flags for a file or, as under `run`, for a library of the system."""
    if os.path.isfile(library):
        path = os.path.abspath(library)
        if path.endswith((".a", ".o")):
            return [path]
        # The loader looks for a library that names itself, and must find this one.
        return [path, "-Xlinker", "-rpath", "-Xlinker", os.path.dirname(path)]
    if os.sep in library or not library:
        raise UserError(f"cannot find the library {library}")
    return [f"-l:{library}"]
