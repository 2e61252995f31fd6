"""Reads what the IR itself says of functions, calls and the names of symbols."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    FunctionType,
    IntegerAttr,
    IntegerType,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    UnregisteredAttr,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, ParametrizedAttribute
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError
from xdsl.utils.hints import isa

from xdsl_escape.dialects.obj.internal import THROWS
from xdsl_escape.semantics.registry import has_model
from xdsl_escape.semantics.vocabulary import Calls, Dispatches, Meaning
from xdsl_escape.support.graphs import nested_ops

_NAME_NOTHING = {DenseArrayBase, IntegerAttr, IntegerType, StringAttr}


def is_public(function: FuncOp) -> bool:
    return function.sym_visibility is None or function.sym_visibility.data != "private"


def is_defined(function: FuncOp) -> bool:
    return function.body.first_block is not None


def is_no_inline(function: FuncOp) -> bool:
    return "no_inline" in function.attributes


def thrown_position(function: Operation | None) -> int | None:
    """Returns which result of a function is said to be an exception, and so nearly always null."""
    hint = None if function is None else function.attributes.get(THROWS)
    return hint.value.data if isinstance(hint, IntegerAttr) else None


def uncaptured_arguments(declaration: FuncOp) -> Sequence[int]:
    promise = declaration.attributes.get("obj.no_capture")
    return () if promise is None else _positions_in(promise)


@lru_cache(maxsize=256)
def _positions_in(promise: Attribute) -> Sequence[int]:
    """Returns the positions in the attribute. It is cached, as `isa` is slow."""
    return promise.get_values() if isa(promise, DenseArrayBase[IntegerType]) else ()


def may_run_a_body(meaning: Meaning | None) -> bool:
    """Returns whether an op with this meaning may call a function that the module defines."""
    if isinstance(meaning, Calls):
        return is_defined(meaning.callee)
    return isinstance(meaning, Dispatches)


def signature_of(call: Operation) -> FunctionType:
    return FunctionType.from_lists(call.operand_types, call.result_types)


def functions_of(module: ModuleOp) -> list[FuncOp]:
    """Returns the functions that have a body, in nested modules too."""
    return [op for op in nested_ops(module) if isinstance(op, FuncOp) and is_defined(op)]


def symbols_named_by(op: Operation) -> Iterator[str]:
    """Yields every name that the op itself refers to, as a callee or in any other way."""
    attributes = [*op.properties.values(), *op.attributes.values()]
    # A value whose type names something starts at a signature, an attribute or an unknown op.
    if not has_model(op):
        attributes += op.result_types
    attributes += (t for region in op.regions for block in region.blocks for t in block.arg_types)
    return symbols_in(attributes)


def symbols_in(attributes: Iterable[Attribute]) -> Iterator[str]:
    pending = list(attributes)
    while pending:
        attribute = pending.pop()
        if type(attribute) in _NAME_NOTHING:
            continue
        if isinstance(attribute, SymbolRefAttr):
            yield attribute.root_reference.data
            yield from (part.data for part in attribute.nested_references.data)
        elif isinstance(attribute, UnregisteredAttr):
            yield from _symbols_in_text(attribute.value.data)
        elif isinstance(attribute, ArrayAttr):
            pending += cast(ArrayAttr[Attribute], attribute).data
        elif isinstance(attribute, DictionaryAttr):
            pending += attribute.data.values()
        elif isinstance(attribute, ParametrizedAttribute):
            pending += attribute.parameters


def _symbols_in_text(text: str) -> Iterator[str]:
    """Yields whatever looks like a symbol, since we do not know the syntax around it."""
    for start in (match.start() for match in re.finditer("@", text)):
        with suppress(ParseError):
            yield Parser(Context(), text[start:]).parse_symbol_name().data
