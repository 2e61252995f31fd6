"""The errors of `obj` ops, in the words of both engines and of the checks that passes leave."""

from xdsl.dialects.builtin import FunctionType, StringAttr
from xdsl.ir import Operation

from xdsl_escape.dialects.obj.symbols import enclosing_module

ASSUME_NO_ERRORS = "obj.assume_no_errors"
"""Marks a module whose front end writes its own checks, so passes need not keep those of ops."""

NULL = "null reference"
OUT_OF_RANGE = "index {} is out of range for length {}"
SPAN_OUT_OF_RANGE = "{} elements from index {} are out of range"
NEGATIVE_LENGTH = "negative length {}"
NOT_HELD = "unlock of an object that this thread does not hold"


def no_method(name: str, signature: FunctionType) -> str:
    return f"the object has no method {StringAttr(name)} of type {signature}"


def keeps_errors(op: Operation) -> bool:
    """Returns whether passes must keep the op's errors: no module around it says otherwise."""
    module = enclosing_module(op)
    while module is not None and ASSUME_NO_ERRORS not in module.attributes:
        module = enclosing_module(module)
    return module is None
