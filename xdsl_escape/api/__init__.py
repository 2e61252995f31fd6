"""The public Python API: optimise a module, explain the result, and run it in this process.

Build the module with `xdsl_escape.dialects.obj`. docs/manual/embedding.md is the guide.
"""

from collections.abc import Callable, Mapping
from types import MappingProxyType

from xdsl.ir import Dialect
from xdsl.passes import ModulePass

from xdsl_escape.api._error import Error
from xdsl_escape.api._program import Program, Recompiled, jit
from xdsl_escape.api._values import Reference
from xdsl_escape.api.passes import Report, explain, optimize
from xdsl_escape.universe import UNIVERSE as _UNIVERSE

__all__ = [
    "DIALECTS",
    "PASSES",
    "Error",
    "Program",
    "Recompiled",
    "Reference",
    "Report",
    "explain",
    "jit",
    "optimize",
]

DIALECTS: Mapping[str, Callable[[], Dialect]] = MappingProxyType(_UNIVERSE.all_dialects)
"""By name, a function that imports the dialect and gives it."""

PASSES: Mapping[str, Callable[[], type[ModulePass]]] = MappingProxyType(_UNIVERSE.all_passes)
"""By name, a function that imports the pass and gives its class."""
