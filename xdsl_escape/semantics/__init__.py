"""What ops mean. Analyses and passes ask `describe`, and so name no dialect. Private."""

from xdsl_escape.semantics import _affine as affine
from xdsl_escape.semantics import _cf as cf
from xdsl_escape.semantics import _func as func
from xdsl_escape.semantics import _printf as printf
from xdsl_escape.semantics import _scf as scf
from xdsl_escape.semantics import arith, memref, obj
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
