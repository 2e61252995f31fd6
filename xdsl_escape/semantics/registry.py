"""The table of models, which are registered by op class so that no dialect has to know of us."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from xdsl_escape.semantics.vocabulary import Computes, Meaning

_Model = Callable[[Any], Meaning | None]
_ModelT = TypeVar("_ModelT", bound=_Model)

_models: dict[type[Operation], _Model] = {}
_models_by_name: dict[str, _Model] = {}
_guesses: list[Callable[[type[Operation]], _Model | None]] = []
_reference_types: dict[type[Attribute], bool] = {}

# This is enough for the index arithmetic of front ends. obj-simplify folds deeper expressions.
_EVALUATION_DEPTH = 8


def model(*op_classes: type[Operation]) -> Callable[[_ModelT], _ModelT]:
    """Registers a function that describes such ops, or gives None for one that it cannot.

    It runs during analysis, on valid IR, and must not edit it.
    """

    def register(function: _ModelT) -> _ModelT:
        _models.update(dict.fromkeys(op_classes, function))
        return function

    return register


def model_by_name(*names: str) -> Callable[[_ModelT], _ModelT]:
    """Does the same for ops that not every xDSL has, or whose dialect is slow to import."""

    def register(function: _ModelT) -> _ModelT:
        _models_by_name.update(dict.fromkeys(names, function))
        return function

    return register


def register_guess(guess: Callable[[type[Operation]], _Model | None]) -> None:
    """Registers a way to find a model for a class that has none."""
    _guesses.append(guess)


def register_reference_type(type_class: type[Attribute], *, has_views: bool = False) -> None:
    """Registers a type of reference. Two views may see one cell under different indices."""
    _reference_types[type_class] = has_views


def describe(op: Operation) -> Meaning | None:
    """Returns the op's meaning, or None if it must be taken for unknown code."""
    function = _models.get(type(op)) or _other_model(type(op))
    return None if function is None else function(op)


@cache
def _other_model(op_class: type[Operation]) -> _Model | None:
    guessed = (guess(op_class) for guess in _guesses)
    return _models_by_name.get(op_class.name) or next(filter(None, guessed), None)


def has_model(op: Operation) -> bool:
    """Returns whether the op's class has a model, which may still fail to describe the op."""
    return type(op) in _models


def is_reference(value_type: Attribute) -> bool:
    return type(value_type) in _reference_types


def may_be_a_view(reference_type: Attribute) -> bool:
    return _reference_types.get(type(reference_type), True)


def known_integer(value: SSAValue, depth: int = _EVALUATION_DEPTH) -> int | None:
    """Returns the signed value of a constant, or of a small expression over constants."""
    if not isinstance(value, OpResult) or depth < 0:
        return None
    # Operands come first: most are unknown, and describing an access evaluates its indices.
    operands: list[int] = []
    for operand in value.op.operands:
        if is_reference(operand.type) or (known := known_integer(operand, depth - 1)) is None:
            return None
        operands.append(known)
    return (
        meaning.evaluate(*operands) if isinstance(meaning := describe(value.op), Computes) else None
    )


def known_integers(values: Sequence[SSAValue | int]) -> tuple[int, ...] | None:
    numbers = (value if isinstance(value, int) else known_integer(value) for value in values)
    known = tuple(number for number in numbers if number is not None)
    return known if len(known) == len(values) else None
