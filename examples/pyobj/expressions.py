"""Expressions: each is type-checked and emitted in one step, in Python's order of evaluation."""

import ast
from collections.abc import Callable
from typing import NamedTuple

from xdsl.ir import SSAValue

from xdsl_escape.dialects import obj

from . import calls, lists, operators
from .emitter import Label
from .exceptions import is_exception
from .model import (
    BOOL,
    INT,
    Class,
    Function,
    List,
    Literal,
    Type,
    Value,
    common_type,
    expect,
    literal_type,
)
from .scope import Scope
from .source import Rejected, unsupported

# Carries the value of a conditional expression to where its paths meet.
_CHOSEN = "chosen.value"


class Place(NamedTuple):
    """A variable, field or element, with its checks done."""

    load: Callable[[], Value]
    store: Callable[[Value], object]


def _is_built_in(base: Type) -> bool:
    """Whether the `__init__` that a class has is that of a built-in exception."""
    return isinstance(base, Class) and is_exception(base) and "__init__" not in base.methods


class Expressions:
    def __init__(self, scope: Scope):
        self.scope = scope
        self.emit = scope.emit

    def value(self, node: ast.expr) -> Value:
        emit = self.emit
        with emit.at(node):
            match node:
                case ast.Constant(literal):
                    return self._literal(node, literal)
                case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
                    return self._literal(node, -number)
                case ast.Name() | ast.Attribute() | ast.Subscript():
                    return self.place(node).load()
                case ast.List(items):
                    return lists.display(emit, node, self._values(items))
                case ast.BinOp(ast.List([item]), ast.Mult(), times):
                    return lists.repeat(emit, times, self.value(item), self.value(times))
                case ast.BinOp(left, _, right):
                    return operators.binary(emit, node, self.value(left), self.value(right))
                case ast.UnaryOp(ast.Not(), operand):
                    return Value(emit.negate(self.truth(operand)), BOOL)
                case ast.UnaryOp(_, operand):
                    return operators.unary(emit, node, self.value(operand))
                case ast.Compare(left, [operator], [right]):
                    a, b = self.value(left), self.value(right)
                    return Value(operators.compare(emit, node, operator, a, b), BOOL)
                case ast.Compare():
                    return Value(self.truth(node), BOOL)
                case ast.BoolOp():
                    return self._first_decisive(node)
                case ast.IfExp(test, if_true, if_false):
                    return self._choose(node, test, if_true, if_false)
                case ast.Call(keywords=[]):
                    return self._call(node)
        raise unsupported(node)

    def place(self, node: ast.expr) -> Place:
        scope, emit = self.scope, self.emit
        match node:
            case ast.Name():
                return Place(lambda: scope.read(node), lambda value: scope.write(node, value))
            case ast.Attribute(inner, name) if ast.unparse(inner) != "math":
                owner = self.value(inner)
                if not isinstance(owner.type, Class) or name not in owner.type.fields:
                    raise Rejected(node, f"{owner.type} declares no field `{name}`")
                self._check_owner(node, owner)
                symbol, type = owner.type.fields[name].symbol, owner.type.fields[name].type
                place = Place(
                    lambda: Value(emit(obj.LoadOp(owner.ssa, symbol, type.ir)), type),
                    lambda new: emit.add(obj.StoreOp(expect(node, new, type), owner.ssa, symbol)),
                )
            case ast.Subscript(inner, subscript) if not isinstance(subscript, ast.Slice):
                owner = self.value(inner)
                array, type = owner.ssa, lists.element_type(inner, owner)
                index = lists.checked_index(emit, node, owner, self.value(subscript))
                place = Place(
                    lambda: Value(emit(obj.LoadElementOp(array, index, type.ir)), type),
                    lambda new: emit.add(obj.StoreElementOp(expect(node, new, type), array, index)),
                )
            case _:
                raise unsupported(node)
        if isinstance(node.ctx, ast.Store):
            scope.permit_store(node, owner.ssa)
        return place

    def branch(self, node: ast.expr, if_true: Label, if_false: Label) -> None:
        """Goes to one of the labels, evaluating no more of the condition than Python does."""
        emit = self.emit
        with emit.at(node):
            match node:
                case ast.UnaryOp(ast.Not(), operand):
                    self.branch(operand, if_false, if_true)
                case ast.BoolOp(operator, [*leading, last]):
                    for operand in leading:
                        undecided = Label()
                        if isinstance(operator, ast.And):
                            self.branch(operand, undecided, if_false)
                        else:
                            self.branch(operand, if_true, undecided)
                        emit.enter(undecided)
                    self.branch(last, if_true, if_false)
                case ast.Compare(left, chain, comparators):
                    a = self.value(left)
                    for operator, right in zip(chain, comparators, strict=True):
                        b, held = self.value(right), Label()
                        emit.branch(operators.compare(emit, node, operator, a, b), held, if_false)
                        emit.enter(held)
                        a = b
                    emit.jump(if_true)
                case _:
                    self._branch_on(node, self.value(node), if_true, if_false)

    def truth(self, node: ast.expr) -> SSAValue:
        yes, no = Label(), Label()
        self.branch(node, yes, no)
        return self._meet(
            node, (yes, lambda: self._literal(node, True)), (no, lambda: self._literal(node, False))
        ).ssa

    def _literal(self, node: ast.expr, literal: Literal) -> Value:
        type = literal_type(node, literal)
        return Value(self.emit.constant(literal), type)

    def _branch_on(self, node: ast.expr, value: Value, if_true: Label, if_false: Label) -> None:
        emit = self.emit
        if value.type.ir != obj.ref:
            emit.branch(operators.is_nonzero(emit, value), if_true, if_false)
        elif isinstance(value.type, List):
            exists = Label()
            emit.branch(emit.is_none(value.ssa), if_false, exists)
            emit.enter(exists)
            emit.assume_not_none(value.ssa)
            emit.branch(emit.compare(lists.length(emit, node, value), "ne", 0), if_true, if_false)
        else:
            emit.branch(emit.is_none(value.ssa), if_false, if_true)

    def _choose(self, node: ast.expr, test: ast.expr, a: ast.expr, b: ast.expr) -> Value:
        yes, no = Label(), Label()
        self.branch(test, yes, no)
        return self._meet(node, (yes, lambda: self.value(a)), (no, lambda: self.value(b)))

    def _first_decisive(self, node: ast.BoolOp) -> Value:
        """`and` and `or` give one of their operands."""
        first, *rest = node.values
        value, decided, undecided = self.value(first), Label(), Label()
        labels = (undecided, decided) if isinstance(node.op, ast.And) else (decided, undecided)
        self._branch_on(first, value, *labels)
        others = ast.copy_location(ast.BoolOp(node.op, rest), node) if rest[1:] else rest[0]
        return self._meet(node, (decided, lambda: value), (undecided, lambda: self.value(others)))

    def _meet(self, node: ast.expr, *arms: tuple[Label, Callable[[], Value]]) -> Value:
        emit, after, values = self.emit, Label(), list[Value]()
        for label, evaluate in arms:
            emit.enter(label)
            values.append(evaluate())
            emit.bind(_CHOSEN, values[-1].ssa)
            emit.jump(after)
        type = common_type(node, [value.type for value in values])
        emit.enter(after)
        return Value(emit.path.variables.pop(_CHOSEN), type)

    def _call(self, node: ast.Call) -> Value:
        scope, emit = self.scope, self.emit
        match node.func, node.args:
            case ast.Name(name), _ if name in scope.locals:
                raise Rejected(node, f"`{name}` is a variable, which cannot be called")
            case ast.Name("len"), [items]:
                return Value(lists.length(emit, items, self.value(items)), INT)
            case ast.Name("bool"), [operand]:
                return Value(self.truth(operand), BOOL)
            case callee, arguments if (name := ast.unparse(callee)) in operators.FUNCTIONS:
                return operators.built_in(emit, node, name, self._values(arguments))
            case ast.Attribute(ast.Name("math")), _:
                raise unsupported(node.func)
            case ast.Name(name), arguments:
                match scope.declarations.names.get(name):
                    case Class() as cls:
                        return calls.construct(scope, node, cls, self._values(arguments))
                    case Function() as function:
                        return calls.call(scope, node, function, self._values(arguments))
                raise Rejected(node, f"`{name}` is not a function or class of this file")
            case ast.Attribute(ast.Call(ast.Name("super"), [], [])) as member, arguments:
                receiver = self._super(member)
                if member.attr == "__init__" and not arguments and _is_built_in(receiver.type):
                    return self._literal(node, None)
                method = calls.method_of(member, receiver)
                return calls.call(scope, node, method, [receiver, *self._values(arguments)])
            case ast.Attribute(inner, name) as member, arguments if name != "__init__":
                receiver = self.value(inner)
                method = calls.method_of(member, receiver)
                self._check_owner(member, receiver)
                values = [receiver, *self._values(arguments)]
                return calls.call(scope, node, method, values, virtual=True)
        raise unsupported(node)

    def _super(self, node: ast.Attribute) -> Value:
        function = self.scope.function
        if function.owner is None or function.owner.base is None:
            raise Rejected(node, "`super()` needs a method of a class with a base")
        receiver = self.emit.path.variables[next(iter(function.parameters))]
        if node.attr == "__init__":
            self.scope.permit_store(node, receiver)
        return Value(receiver, function.owner.base)

    def _check_owner(self, node: ast.Attribute, owner: Value) -> None:
        error = f"AttributeError: 'NoneType' object has no attribute '{node.attr}'"
        self.emit.check_not_none(owner.ssa, error)

    def _values(self, nodes: list[ast.expr]) -> list[Value]:
        return [self.value(node) for node in nodes]
