"""Symbol lookup in constant time. xDSL's own scans the module for every use."""

from typing import TypeVar, cast
from weakref import WeakKeyDictionary, WeakValueDictionary

from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Operation
from xdsl.utils.exceptions import VerifyException

_OpT = TypeVar("_OpT", bound=Operation)

_indexes = WeakKeyDictionary[ModuleOp, WeakValueDictionary[str, Operation]]()


def reference_to(symbol: str | StringAttr | SymbolRefAttr) -> SymbolRefAttr:
    return symbol if isinstance(symbol, SymbolRefAttr) else SymbolRefAttr(symbol)


def enclosing_module(op: Operation) -> ModuleOp | None:
    # Every lookup comes this way, and `parent_op` and `isinstance` are each several calls.
    while (block := op.parent) and (region := block.parent) and (parent := region.parent):
        if parent.name == ModuleOp.name:
            return cast(ModuleOp, parent)
        op = parent
    return None


def _name_of(op: Operation) -> str | None:
    name = op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


def lookup(user: Operation, name: str) -> Operation | None:
    """Returns the symbol of this name in the module around `user`."""
    if (module := enclosing_module(user)) is None:
        return None
    found = _indexes[module].get(name) if module in _indexes else None
    # The index is only a hint. Checking each hit keeps it right however the module is edited.
    if found is not None and found.parent_op() is module and _name_of(found) == name:
        return found
    _indexes[module] = WeakValueDictionary(
        (symbol, op) for op in module.ops if (symbol := _name_of(op)) is not None
    )
    return _indexes[module].get(name)


def remember(symbol: Operation) -> None:
    """Indexes a new symbol, so that its first lookup need not search the whole module."""
    module, name = enclosing_module(symbol), _name_of(symbol)
    if module is not None and module in _indexes and name is not None:
        _indexes[module][name] = symbol


def resolve(user: Operation, symbol: SymbolRefAttr, kind: type[_OpT], noun: str) -> _OpT:
    """Returns the op that `symbol` names, which must be a `kind`. An error calls it a `noun`."""
    found = None if symbol.nested_references else lookup(user, symbol.root_reference.data)
    if found is None:
        raise VerifyException(f"unknown {noun} {symbol}")
    if not isinstance(found, kind):
        article = "an" if noun[0] in "aeiou" else "a"
        raise VerifyException(f"{symbol} is not {article} {noun}: it is declared by {found.name}")
    return found
