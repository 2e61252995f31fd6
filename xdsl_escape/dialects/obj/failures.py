"""The errors of `obj` ops, in the words of both engines and of the checks that passes leave."""

import re
from collections.abc import Container

from xdsl.dialects.builtin import FunctionType, StringAttr, SymbolRefAttr
from xdsl.ir import Operation

from xdsl_escape.dialects.obj.symbols import enclosing_module

ASSUME_NO_ERRORS = "obj.assume_no_errors"
"""Marks a module whose front end writes its own checks, so passes need not keep those of ops."""

NULL = "null reference"
OUT_OF_RANGE = "index {} is out of range for length {}"
SPAN_OUT_OF_RANGE = "{} elements from index {} are out of range"
NEGATIVE_LENGTH = "negative length {}"
NOT_HELD = "unlock of an object that this thread does not hold"

_THROWING_METHOD = re.compile(r"(.*)\.obj\.throws(_at)?'*", re.DOTALL)


def throwing_method(name: str, extra_results: int, taken: Container[str]) -> str:
    """Returns the name of the method that also gives an exception, and perhaps its site."""
    name += ".obj.throws" if extra_results == 1 else ".obj.throws_at"
    while name in taken:
        name += "'"
    return name


def _written_method(name: str) -> tuple[str, int]:
    """Undoes `throwing_method`: returns the front end's name, and the number of extra results."""
    match = _THROWING_METHOD.fullmatch(name)
    return (name, 0) if match is None else (match[1], 2 if match[2] else 1)


def uncaught(class_name: SymbolRefAttr | None) -> str:
    kind = "that is an array" if class_name is None else f"of class {class_name}"
    return f"uncaught exception {kind}"


def no_method(name: str, signature: FunctionType) -> str:
    name, extra_results = _written_method(name)
    if extra_results:
        outputs = signature.outputs.data[:-extra_results]
        signature = FunctionType.from_lists(signature.inputs.data, outputs)
    return f"the object has no method {StringAttr(name)} of type {signature}"


def keeps_errors(op: Operation) -> bool:
    """Returns whether passes must keep the op's errors: no module around it says otherwise."""
    module = enclosing_module(op)
    while module is not None and ASSUME_NO_ERRORS not in module.attributes:
        module = enclosing_module(module)
    return module is None
