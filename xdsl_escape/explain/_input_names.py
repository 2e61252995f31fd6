"""Puts what passes and analyses say into the names of the input.

They speak of the module as it is by then, with copies and values that its author never wrote.

    passed to @append.zoned             passed to @append
    stored in an element of %v_items    stored in an element of an object
"""

import re
from collections.abc import Callable, Iterator, Sequence

from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from xdsl_escape.dialects import obj

# A string is matched whole, so that nothing within it is taken for a name.
_NAME = re.compile(r'@?"(?:[^"\\]|\\.)*"|@[\w$.]+|%[\w$.-]+')


class InputNames:
    def __init__(self, ops: Sequence[Operation], original: Callable[[Operation], Operation | None]):
        """`ops` are those of the input, its module first. `original` leads back to one of them."""
        self._module = ops[0]
        self._original = original
        symbols = (op.get_attr_or_prop("sym_name") for op in ops)
        names = [str(SymbolRefAttr(name)) for name in symbols if isinstance(name, StringAttr)]
        blocks = (block for op in ops for region in op.regions for block in region.blocks)
        values = [*(v for op in ops for v in op.results), *(v for b in blocks for v in b.args)]
        names += (f"%{value.name_hint}" for value in values if value.name_hint is not None)
        self._phrases = {name: name for name in names}
        self._originals: dict[str, str] = {}

    def translate(self, text: str) -> str:
        return _NAME.sub(lambda match: self._phrase(match[0]), text)

    def original_of(self, function: str) -> str | None:
        """Returns the function of the input that this one is a copy of, if it is one."""
        self._phrase(str(SymbolRefAttr(function)))
        return self._originals.get(function)

    def _phrase(self, name: str) -> str:
        if name.startswith("@") and name not in self._phrases:
            for function in _functions_in(self._module):
                if (symbol := str(SymbolRefAttr(function.sym_name))) not in self._phrases:
                    self._phrases[symbol] = self._phrase_for(function)
            self._phrases.setdefault(name, name)
        return self._phrases.get(name, "an object" if name.startswith("%") else name)

    def _phrase_for(self, function: FuncOp) -> str:
        match self._original(function):
            case FuncOp(sym_name=name):
                self._originals[function.sym_name.data] = name.data
                return str(SymbolRefAttr(name))
            case obj.InvokeOp(method=method):
                return f"the method {method}"
            case _:
                return "a function that a pass added"


def _functions_in(module: Operation) -> Iterator[FuncOp]:
    for op in module.regions[0].ops:
        if isinstance(op, FuncOp):
            yield op
        elif isinstance(op, ModuleOp):
            yield from _functions_in(op)
