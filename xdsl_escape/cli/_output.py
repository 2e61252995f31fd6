"""Writes a file whole or not at all, and never over one that the command still needs."""

import os
import stat
import sys
import tempfile
from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from xdsl.passes import ModulePass

from xdsl_escape.support.errors import UserError
from xdsl_escape.support.messages import describe
from xdsl_escape.support.signals import scratch_folder

Files = Mapping[str | int, str]
"""A set of paths or descriptors, each with what a message calls it."""

_STDIN, _STDOUT, _STDERR = range(3)


def sources(file: str, libraries: Sequence[str]) -> Files:
    linked: Files = dict.fromkeys(libraries, "a library to link")
    return {**linked, _STDIN if file == "-" else file: "the input"}


def profiles(passes: Sequence[ModulePass]) -> Files:
    paths = (getattr(module_pass, "profile", None) for module_pass in passes)
    return {path: "the pipeline's profile" for path in paths if isinstance(path, str)}


def check_output(output: str, needed: Files) -> None:
    """Refuses an output that is known to be bad, before any time is spent."""
    if os.path.isdir(output) or output.endswith(os.sep):
        raise UserError(f"cannot write {output}: it is a directory")
    for file, role in needed.items():
        if _would_overwrite(output, file):
            raise UserError(f"cannot write {output}: it is {role}")


def write_report(output: str, text: str) -> None:
    _write(output, text.encode(), is_executable=False)


@contextmanager
def replacing(output: str) -> Generator[Path]:
    """Yields a path to write, which becomes `output` on success. `-` is standard output."""
    with scratch_folder() as scratch, _temporary_files_in(scratch):
        yield (draft := scratch / "output")
        content, is_executable = draft.read_bytes(), bool(draft.stat().st_mode & stat.S_IXUSR)
    if output == "-":
        write_standard_output(content)
    else:
        _write(output, content, is_executable=is_executable)


def write_standard_output(content: bytes) -> None:
    # Without a buffer, as under `python -u`, a write may take only a part.
    rest = memoryview(content)
    while rest:
        rest = rest[sys.stdout.buffer.write(rest) :]


@contextmanager
def _temporary_files_in(folder: Path) -> Generator[None]:
    """Puts all temporary files in the folder, so that they go with it even after a signal."""
    usual, tempfile.tempdir = tempfile.tempdir, str(folder)
    try:
        yield
    finally:
        tempfile.tempdir = usual


def _write(output: str, content: bytes, *, is_executable: bool) -> None:
    try:
        _install(content, Path(output), is_executable=is_executable)
    except OSError as error:
        raise UserError(f"cannot write {output}: {describe(error)}") from None


def _install(content: bytes, output: Path, *, is_executable: bool) -> None:
    if (descriptor := _stream_behind(output)) is not None:
        # Opening it again would erase what has been printed there.
        with open(descriptor, "wb", closefd=False) as stream:
            stream.write(content)
    elif output.exists() and not output.is_file():  # A device or a pipe must stay one.
        output.write_bytes(content)
    else:
        output = Path(os.path.realpath(output))
        # A rename is atomic, but only within a file system.
        with scratch_folder(output.parent) as beside:
            (draft := beside / "output").touch(0o777 if is_executable else 0o666)
            draft.write_bytes(content)
            draft.replace(output)


def _stream_behind(output: Path) -> int | None:
    """Returns the descriptor behind `/dev/stdout`, `/dev/fd/3` or a file that a stream goes to."""
    named = [int(output.name)] if output.name.isdecimal() and output.is_symlink() else []
    return next((fd for fd in (*named, _STDOUT, _STDERR) if _is_same_file(output, fd)), None)


def _would_overwrite(output: str, file: str | int) -> bool:
    if os.path.exists(output):
        return os.path.isfile(output) and _is_same_file(output, file)
    return isinstance(file, str) and os.path.realpath(output) == os.path.realpath(file)


def _is_same_file(path: str | Path, other: str | int) -> bool:
    with suppress(OSError):
        return os.path.samestat(os.stat(path), os.stat(other))
    return False
