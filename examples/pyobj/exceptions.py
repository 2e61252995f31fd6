"""Python's built-in exceptions, and the tests of `except` clauses."""

import ast

from xdsl.dialects import arith
from xdsl.ir import SSAValue

from xdsl_escape.dialects import obj

from .emitter import Emitter, Label
from .model import Class, Declaration, Type, Value, common_type
from .source import Rejected

# Each comes after its base.
_BASES = {
    "Exception": None,
    **dict.fromkeys(["ArithmeticError", "AssertionError", "AttributeError"], "Exception"),
    **dict.fromkeys(["LookupError", "RuntimeError", "StopIteration"], "Exception"),
    **dict.fromkeys(["TypeError", "ValueError"], "Exception"),
    **dict.fromkeys(["OverflowError", "ZeroDivisionError"], "ArithmeticError"),
    **dict.fromkeys(["IndexError", "KeyError"], "LookupError"),
}


def first_use(tree: ast.Module) -> ast.AST | None:
    """The first `try`, `raise` or exception class. With none, a failed check can just stop."""
    for node in ast.walk(tree):
        bases = map(ast.unparse, node.bases) if isinstance(node, ast.ClassDef) else ()
        if isinstance(node, ast.Try | ast.Raise) or any(base in _BASES for base in bases):
            return node
    return None


def built_in_classes() -> dict[str, Class]:
    classes: dict[str, Class] = {}
    for name, base in _BASES.items():
        classes[name] = Class(name, None if base is None else classes[base])
    return classes


def is_exception(type: Type | Declaration | None) -> bool:
    return isinstance(type, Class) and type.ancestry()[-1].name == "Exception"


def caught_classes(clause: ast.ExceptHandler, names: dict[str, Declaration]) -> list[Class]:
    match clause.type:
        case None:
            nodes = [ast.Name("Exception")]
        case ast.Tuple([_, *_] as nodes):
            pass
        case node:
            nodes = [node]
    classes: list[Class] = []
    for node in nodes:
        found = names.get(node.id) if isinstance(node, ast.Name) else None
        if not isinstance(found, Class) or not is_exception(found):
            raise Rejected(node, f"`{ast.unparse(node)}` is not a class of exceptions")
        classes.append(found)
    return classes


def narrow(
    emit: Emitter, clause: ast.AST, thrown: SSAValue, classes: list[Class], otherwise: Label
) -> Value:
    """Goes on if the exception is of one of the classes, and gives it with that type."""
    matches, *others = (emit(obj.InstanceOfOp(thrown, cls.name)) for cls in classes)
    for other in others:
        matches = emit(arith.OrIOp(matches, other))
    emit.branch(matches, taken := Label(), otherwise)
    emit.enter(taken)
    return Value(emit.assume_not_none(thrown), common_type(clause, [*classes]))
