"""Operators and built-in functions on numbers: which types they take, and what they become."""

import ast

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import f64, i64
from xdsl.ir import SSAValue

from xdsl_escape.dialects import obj

from . import integers
from .emitter import Emitter
from .model import BOOL, FLOAT, INT, Value
from .source import Rejected

FUNCTIONS = {"abs", "float", "int", "math.sqrt", "max", "min"}

_BITWISE = {ast.BitAnd: arith.AndIOp, ast.BitOr: arith.OrIOp, ast.BitXor: arith.XOrIOp}
_FLOATING = {ast.Add: arith.AddfOp, ast.Sub: arith.SubfOp, ast.Mult: arith.MulfOp}
# For integers and for floats. A NaN is unequal to everything, and nothing else.
_PREDICATES = {
    ast.Eq: ("eq", "oeq"),
    ast.NotEq: ("ne", "une"),
    ast.Lt: ("slt", "olt"),
    ast.LtE: ("sle", "ole"),
    ast.Gt: ("sgt", "ogt"),
    ast.GtE: ("sge", "oge"),
}


def binary(emit: Emitter, node: ast.BinOp | ast.AugAssign, a: Value, b: Value) -> Value:
    kind, types = type(node.op), {a.type, b.type}
    if kind in _BITWISE and types in ({INT}, {BOOL}):
        return Value(emit(_BITWISE[kind](a.ssa, b.ssa)), a.type)
    if kind in integers.OPERATORS and types == {INT}:
        return Value(integers.OPERATORS[kind](emit, a.ssa, b.ssa), INT)
    if kind in _FLOATING and types <= {INT, FLOAT}:
        return Value(emit(_FLOATING[kind](_rounded(emit, a), _rounded(emit, b))), FLOAT)
    if kind is ast.Div and types <= {INT, FLOAT}:
        convert = _unrounded if types == {INT} else _rounded
        emit.check(is_nonzero(emit, b), "ZeroDivisionError: division by zero")
        return Value(emit(arith.DivfOp(convert(emit, a), convert(emit, b))), FLOAT)
    raise _undefined(node, a, b)


def unary(emit: Emitter, node: ast.UnaryOp, a: Value) -> Value:
    match node.op:
        case ast.UAdd() if a.type in (INT, FLOAT):
            return a
        case ast.USub() if a.type == INT:
            return Value(integers.negative(emit, a.ssa), INT)
        case ast.USub() if a.type == FLOAT:
            return Value(emit(arith.NegfOp(a.ssa)), FLOAT)
        case ast.Invert() if a.type == INT:
            return Value(emit(arith.XOrIOp(a.ssa, emit.constant(-1))), INT)
    raise _undefined(node, a)


def compare(emit: Emitter, node: ast.expr, operator: ast.cmpop, a: Value, b: Value) -> SSAValue:
    kind, types = type(operator), {a.type, b.type}
    if kind in (ast.Is, ast.IsNot) and a.type.ir == b.type.ir == obj.ref:
        same = emit(obj.SameOp(a.ssa, b.ssa))
        return same if kind is ast.Is else emit.negate(same)
    if kind in _PREDICATES:
        on_integers, on_floats = _PREDICATES[kind]
        if types == {INT} or (types == {BOOL} and kind in (ast.Eq, ast.NotEq)):
            return emit.compare(a.ssa, on_integers, b.ssa)
        if types <= {INT, FLOAT}:
            return emit(arith.CmpfOp(_unrounded(emit, a), _unrounded(emit, b), on_floats))
    raise _undefined(node, a, b)


def is_nonzero(emit: Emitter, number: Value) -> SSAValue:
    if number.type == FLOAT:
        return emit(arith.CmpfOp(number.ssa, emit.constant(0.0), "une"))
    return number.ssa if number.type == BOOL else emit.compare(number.ssa, "ne", 0)


def built_in(emit: Emitter, node: ast.Call, name: str, arguments: list[Value]) -> Value:
    match name, arguments:
        case "int", [a] if a.type == FLOAT:
            return Value(_truncated(emit, a.ssa), INT)
        case "int", [a] if a.type in (INT, BOOL):
            return a if a.type == INT else Value(emit(arith.ExtUIOp(a.ssa, i64)), INT)
        case "float", [a] if a.type in (INT, FLOAT):
            return Value(_rounded(emit, a), FLOAT)
        case "abs", [a] if a.type == INT:
            return Value(emit(arith.MaxSIOp(a.ssa, integers.negative(emit, a.ssa))), INT)
        case "abs", [a] if a.type == FLOAT:
            return Value(emit(math.AbsFOp(a.ssa)), FLOAT)
        case "min" | "max", [a, b] if a.type == b.type:
            beats = compare(emit, node, ast.Lt() if name == "min" else ast.Gt(), b, a)
            return Value(emit(arith.SelectOp(beats, b.ssa, a.ssa)), a.type)
        case "math.sqrt", [a] if a.type in (INT, FLOAT):
            square = _rounded(emit, a)
            in_domain = emit(arith.CmpfOp(square, emit.constant(0.0), "uge"))
            emit.check(in_domain, "ValueError: math domain error")
            return Value(emit(math.SqrtOp(square)), FLOAT)
    raise _undefined(node, *arguments)


def _rounded(emit: Emitter, number: Value) -> SSAValue:
    return number.ssa if number.type == FLOAT else emit(arith.SIToFPOp(number.ssa, f64))


def _unrounded(emit: Emitter, number: Value) -> SSAValue:
    """As a float, for where Python uses an integer's exact value. Up to 2**53, they agree."""
    if number.type == INT:
        emit.speculate(
            lambda: emit.compare(emit(arith.AddiOp(number.ssa, emit.constant(2**53))), "ule", 2**54)
        )
    return _rounded(emit, number)


def _truncated(emit: Emitter, number: SSAValue) -> SSAValue:
    above = emit(arith.CmpfOp(number, emit.constant(-(2.0**63)), "oge"))
    below = emit(arith.CmpfOp(number, emit.constant(2.0**63), "olt"))
    fits = emit(arith.AndIOp(above, below))
    if emit.on_overflow is None:
        emit.check(fits, "OverflowError: cannot convert this float to a 64-bit integer")
    else:
        emit.speculate(lambda: fits)
    return emit(arith.FPToSIOp(number, i64))


def _undefined(node: ast.AST, *operands: Value) -> Rejected:
    types = " and ".join(str(operand.type) for operand in operands) or "nothing"
    return Rejected(node, f"`{ast.unparse(node)}` on {types} is outside the subset")
