"""Writing a file so that a failure leaves what was there."""

import os
import shutil
import sys
import tempfile
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from xdsl_escape._errors import UserError
from xdsl_escape.api._messages import describe


@contextmanager
def replacing(output: str) -> Generator[Path]:
    """A path to write, which becomes `output` if the block succeeds. `-` is standard output."""
    if output != "-" and (os.path.isdir(output) or output.endswith(os.sep)):
        raise UserError(f"cannot write {output}: it is a directory")
    with tempfile.TemporaryDirectory(prefix="xdsl-escape-") as scratch:
        yield (draft := Path(scratch, "output"))
        if output == "-":
            sys.stdout.buffer.write(draft.read_bytes())
            return
        try:
            _install(draft, Path(output))
        except OSError as error:
            raise UserError(f"cannot write {output}: {describe(error)}") from None


def _install(draft: Path, output: Path) -> None:
    if output.exists() and not output.is_file():  # A device or a pipe must stay one.
        output.write_bytes(draft.read_bytes())
        return
    output = Path(os.path.realpath(output))
    # A rename is atomic, but only within a file system.
    with tempfile.TemporaryDirectory(prefix=".xdsl-escape-", dir=output.parent) as beside:
        os.replace(shutil.copy(draft, beside), output)
