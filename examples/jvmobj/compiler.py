"""The driver: loads classes, analyses the whole program, and emits one module."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp

from xdsl_escape import api

from .analysis.program import Program
from .emission.module import emit_module
from .errors import Rejected
from .loading.classes import Classes
from .loading.jdk import Jdk


class Compiled(NamedTuple):
    module: ModuleOp
    """Its one public function, `@run`, calls the entry."""
    parameters: tuple[str, ...]
    """The descriptors of the numbers that `@run` takes."""
    warnings: list[str]
    """One for each place where the user's own code would stop for lack of support."""


def compile_classes(
    classpath: Sequence[str | os.PathLike[str]], entry: str, *, jdk: Path | None = None
) -> Compiled:
    """Translates all that the static method `Class.method` reaches, or raises `Rejected`."""
    classes = Classes([Path(each) for each in classpath], Jdk(jdk))
    program = Program(classes, entry)
    module = emit_module(program)
    try:
        # With no passes this only verifies, and unlike xDSL's own verifier in linear time.
        api.optimize(module, "")
    except api.Error as error:
        cause = str(error).strip().splitlines()[0].replace("error: ", "", 1)
        raise Rejected(f"the code that {entry} reaches is ill-typed: {cause}") from None
    return Compiled(module, program.root.parameters, program.warnings)
