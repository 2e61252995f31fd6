"""What ops mean. Analyses and passes ask `describe`, and so name no dialect. Private."""

from xdsl_escape.semantics import affine, arith, cf, func, memref, obj, printf, scf
from xdsl_escape.semantics.registry import describe, is_reference, known_integer

__all__ = [
    "affine",
    "arith",
    "cf",
    "describe",
    "func",
    "is_reference",
    "known_integer",
    "memref",
    "obj",
    "printf",
    "scf",
]
