"""A unit: some functions of a program that loads modules, compiled and linked together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import FunctionType, ModuleOp

REPORTER = "(uncaught)"
"""The function that ends a call with an exception and its site. Python replaces its body."""


@dataclass(frozen=True)
class Unit:
    module: ModuleOp
    exports: Sequence[str]
    """The functions that other units may call."""
    public: Mapping[str, FunctionType]
    """Those that Python may call, with the types that they have without an exception."""
    imports: Sequence[str]
    """The declarations that stand for the newest code of a function of the program."""
    resumptions: Mapping[str, int]
    """The declarations that stand for the rest of a function, with the number of the safepoint."""
    replaceable: Mapping[str, str]
    """The exports that a call must pass by, for newer code, once this flag is false."""
    flags: Sequence[str]
    """The globals that say whether some code is still valid."""
