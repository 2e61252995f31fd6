"""Copies native objects into Python.

Their layout is private to xdsl-escape, so the module gets small public functions that read them.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import IndexType, f64, i1, i64
from xdsl.ir import Attribute, Block, Operation, Region

from xdsl_escape import api
from xdsl_escape.dialects import obj

from .model import Class, Field, List, Type

_LENGTH = "pyobj.length"


def _is_instance(cls: Class) -> str:
    return f"pyobj.is.{cls}"


def _getter(field: Field) -> str:
    return f"pyobj.get.{field.owner}.{field.name}"


def _element(type: Attribute) -> str:
    return f"pyobj.element.{'ref' if type == obj.ref else type}"


def accessors(classes: list[Class]) -> Iterator[func.FuncOp]:
    yield _accessor(_LENGTH, [obj.ref], obj.LengthOp)
    for type in (i64, f64, i1, obj.ref):
        yield _accessor(_element(type), [obj.ref, IndexType()], obj.LoadElementOp, type)
    is_exactly = partial(obj.InstanceOfOp, exact=True)
    for cls in classes:
        yield _accessor(_is_instance(cls), [obj.ref], is_exactly, cls.name)
        for field in cls.fields.values():
            if field.owner is cls:
                yield _accessor(_getter(field), [obj.ref], obj.LoadOp, field.symbol, field.type.ir)


def _accessor(
    name: str, inputs: list[Attribute], build: Callable[..., Operation], *details: object
) -> func.FuncOp:
    """A function of one op, which is built from the function's arguments and the details."""
    block = Block(arg_types=inputs)
    op = build(*block.args, *details)
    block.add_ops([op, func.ReturnOp(op)])
    return func.FuncOp(name, (inputs, op.result_types), Region(block))


class Rebuilder:
    """Keeps sharing and cycles: each native object gets one Python object."""

    def __init__(self, program: api.Program, classes: list[Class], names: Mapping[str, Any]):
        self._program = program
        self._classes = {cls: names[cls.name] for cls in classes}
        self._copies: dict[api.Reference, Any] = {}
        # A worklist, since a linked list may be longer than Python's stack is deep.
        self._unfilled: list[tuple[api.Reference, Class | List]] = []

    def rebuild(self, value: Any, type: Type) -> Any:
        copy = self._copy(value, type)
        while self._unfilled:
            self._fill(*self._unfilled.pop())
        return copy

    def _copy(self, value: Any, type: Type) -> Any:
        if value is None or not isinstance(type, Class | List):
            return value
        if value not in self._copies:
            if isinstance(type, Class):
                type = next(c for c in self._classes if self._program[_is_instance(c)](value))
                self._copies[value] = object.__new__(self._classes[type])
            else:
                self._copies[value] = []
            self._unfilled.append((value, type))
        return self._copies[value]

    def _fill(self, reference: api.Reference, type: Class | List) -> None:
        program, copy = self._program, self._copies[reference]
        if isinstance(type, List):
            read = program[_element(type.element.ir)]
            for index in range(program[_LENGTH](reference)):
                copy.append(self._copy(read(reference, index), type.element))
        else:
            for name, field in type.fields.items():
                setattr(copy, name, self._copy(program[_getter(field)](reference), field.type))
