"""Runs a compiled program natively, and finishes it in Python if its speculation fails."""

import re
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple, Self

from xdsl_escape import api

from .compiler import Compiled
from .model import fits_64_bits
from .rebuild import Rebuilder
from .resume import PythonSide
from .speculation import ResumePoint


class Handover(NamedTuple):
    """Where native code stopped, and its variables there, as Python objects."""

    point: ResumePoint
    variables: dict[str, Any]


class Executable:
    """Call it as you would the entry function. A context manager."""

    def __init__(
        self,
        compiled: Compiled,
        pipeline: str = "obj-optimize",
        *,
        gc: Literal["builtin", "boehm", "none"] = "builtin",
        count: bool = False,
        on_handover: Callable[[Handover], object] = lambda handover: None,
    ):
        self._compiled = compiled
        self._on_handover = on_handover
        self._python = PythonSide(compiled.file, compiled.tree)
        self._handovers: list[Handover] = []
        module = compiled.module.clone()
        api.optimize(module, pipeline)
        externals = {p.symbol: partial(self._take_variables, p) for p in compiled.resume_points}
        self.program = api.jit(module, externals=externals, gc=gc, count=count)

    def __call__(self, *arguments: float) -> int | float:
        """Raises `api.Error` where Python would raise, whichever side gets there."""
        self._check(arguments)
        try:
            result = self.program[self._compiled.entry.name](*arguments)
        except api.Error as error:
            # What follows these words already names the Python exception.
            text = re.sub(
                "assertion failed: |uncaught exception of class @", "", str(error), count=1
            )
            raise api.Error(text) from None
        return self._finish(self._handovers.pop()) if self._handovers else result

    def _finish(self, handover: Handover) -> int | float:
        self._on_handover(handover)
        try:
            return self._python.finish(handover.point.remainder, handover.variables)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{frame.filename}:{frame.lineno}:{(frame.colno or 0) + 1}"
            raise api.Error(f"{where}: error: {type(error).__name__}: {error}") from error

    def _check(self, arguments: tuple[int | float, ...]) -> None:
        entry = self._compiled.entry
        wanted = [str(type) for type in entry.parameters.values()]
        given = [type(argument).__name__ for argument in arguments]
        if given != wanted:
            takes = f"({', '.join(wanted)}), not ({', '.join(given)})"
            raise api.Error(f"error: `{entry.name}` takes {takes}")
        if any(isinstance(each, int) and not fits_64_bits(each) for each in arguments):
            raise api.Error("error: an argument does not fit in 64 bits")

    def _take_variables(self, point: ResumePoint, *values: Any) -> None:
        """Copies them at once: objects in the native frame die when the guard exits."""
        rebuilder = Rebuilder(self.program, self._compiled.classes, self._python.names)
        pairs = zip(point.variables.items(), values, strict=True)
        variables = {name: rebuilder.rebuild(value, type) for (name, type), value in pairs}
        self._handovers.append(Handover(point, variables))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.program.close()
