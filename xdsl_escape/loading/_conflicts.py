"""Refuses a module that cannot join a program, before anything of the program has changed."""

from collections.abc import Container, Iterable, Mapping

from xdsl.dialects import func, llvm, memref
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Operation

from xdsl_escape.analysis.calls.functions import is_public, symbols_named_by
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.symbols import lookup
from xdsl_escape.native.compile.translate import is_definition
from xdsl_escape.passes.convert_obj_to_llvm.symbols import symbol_of
from xdsl_escape.support.attributes import refusal_of
from xdsl_escape.support.errors import UserError, position_of
from xdsl_escape.support.graphs import children, nested_ops

DATA = (obj.GlobalOp, obj.ConstantOp, memref.GlobalOp, llvm.GlobalOp)
TYPES = (obj.ClassOp, obj.InterfaceOp)
_FUNCTIONS = (func.FuncOp, llvm.FuncOp)


def name_of(symbol: Operation) -> str:
    name = symbol_of(symbol)
    assert name is not None
    return name


def is_declaration(symbol: Operation) -> bool:
    """Returns whether the op only names something that is defined elsewhere."""
    if isinstance(symbol, llvm.GlobalOp | llvm.FuncOp):
        return not is_definition(symbol)
    return isinstance(symbol, func.FuncOp) and symbol.is_declaration


def declarations_used_by(symbols: Iterable[Operation]) -> list[Operation]:
    ops = (op for symbol in symbols for op in nested_ops(symbol))
    users = (op for op in ops if isinstance(op, func.CallOp | llvm.CallOp | llvm.AddressOfOp))
    named = (lookup(op, name) for op in users for name in symbols_named_by(op))
    return [op for op in dict.fromkeys(named) if op is not None and is_declaration(op)]


def is_private(symbol: Operation) -> bool:
    """Returns whether the op defines something that only its own module can name."""
    match symbol:
        case func.FuncOp():
            return not (symbol.is_declaration or is_public(symbol))
        case memref.GlobalOp():
            return symbol.sym_visibility.data == "private"
        case llvm.GlobalOp():
            return symbol.linkage.linkage.data in ("private", "internal")
        case _:
            return False


def refuse_unloadable(module: ModuleOp) -> None:
    """Raises for what no program that loads can hold."""
    if (refusal := refusal_of(module)) is not None:
        raise UserError(refusal, module)
    for op in children(module):
        if not isinstance(op, (*DATA, *TYPES, *_FUNCTIONS)):
            raise UserError("only functions, classes and globals may be at the top of a module", op)
        if isinstance(op, llvm.FuncOp) and not is_declaration(op):
            raise UserError("a program that loads modules cannot define an llvm.func", op)


def refuse_addresses(module: ModuleOp) -> None:
    """Raises for the address of a function, by which C could run old code, on any thread."""
    functions = {op.sym_name.data for op in children(module) if isinstance(op, func.FuncOp)}
    for op in nested_ops(module):
        if isinstance(op, llvm.AddressOfOp) and op.global_name.string_value() in functions:
            cause = f"a program that loads modules cannot take the address of {op.global_name}"
            raise UserError(cause, op)


def refuse_hidden(module: ModuleOp, hidden: Container[str], visible: Container[str]) -> None:
    """Raises for a use of what is private to an earlier module, even if it is declared.

    A declaration would otherwise find a function of C that happens to have the name.
    """
    own = {name_of(op) for op in children(module) if not is_declaration(op)}
    for op in nested_ops(module):
        for name in symbols_named_by(op):
            is_member = isinstance(op, obj.LoadOp | obj.StoreOp)
            if name in hidden and name not in own and name not in visible and not is_member:
                raise UserError(f"{SymbolRefAttr(name)} is private to an earlier module", op)


def restated(module: ModuleOp, earlier: Mapping[str, Operation]) -> list[Operation]:
    """Returns the declarations of what the program has already, and raises for any other clash."""
    clashing = [op for op in children(module) if name_of(op) in earlier]
    for op in clashing:
        first, name = earlier[name_of(op)], SymbolRefAttr(name_of(op))
        where = "" if (position := position_of(first)) is None else f", at {position}"
        if not is_declaration(op) or type(op) is not type(first):
            raise UserError(f"the program already has {name}{where}", op)
        if _type_of(op) != _type_of(first):
            raise UserError(f"the program has {name} with type {_type_of(first)}{where}", op)
    return clashing


def _type_of(symbol: Operation) -> object:
    return symbol.properties.get("function_type") or symbol.properties["global_type"]
