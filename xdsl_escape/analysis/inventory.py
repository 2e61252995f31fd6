"""Caches what each function holds and names, so that questions walk only what was edited."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region

from xdsl_escape.analysis.calls.functions import symbols_named_by
from xdsl_escape.analysis.cfg.flow_graph import roots_among
from xdsl_escape.dialects import obj
from xdsl_escape.support.graphs import children, nested_ops

# Enough to report an error and leave.
_SHORT_EXIT = 4


def weight_of(ops: Iterable[Operation]) -> int:
    """Returns the number of ops. A guard with a short exit counts as one, as an assertion does."""
    weight = 0
    for op in ops:
        weight += 1
        if isinstance(op, obj.GuardOp):
            inner = len(list(islice(nested_ops(op), 1, _SHORT_EXIT + 2)))
            weight -= inner if inner <= _SHORT_EXIT else 0
    return weight


class OpInventory:
    def __init__(self, op: Operation):
        self.ops = list(nested_ops(op))

    @cached_property
    def weight(self) -> int:
        return weight_of(self.ops)

    @cached_property
    def roots(self) -> Sequence[Region]:
        """The root regions, outer ones first."""
        return roots_among(self.ops)

    @cached_property
    def names(self) -> Counter[str]:
        return Counter(name for op in self.ops for name in symbols_named_by(op))

    @cached_property
    def symbols(self) -> Sequence[str]:
        """The names that are defined."""
        names = (op.properties.get("sym_name") or op.attributes.get("sym_name") for op in self.ops)
        return [name.data for name in names if isinstance(name, StringAttr)]


class Inventory:
    def __init__(self, module: ModuleOp):
        self._module = module
        self._contents: dict[Operation, OpInventory] = {}

    def of(self, op: Operation) -> OpInventory:
        if (contents := self._contents.get(op)) is None:
            contents = OpInventory(op)
            # Any other op can change with the code around it.
            if isinstance(op, FuncOp | obj.ClassOp | obj.ConstantOp):
                self._contents[op] = contents
        return contents

    def parts(self) -> list[OpInventory]:
        """Returns the inventory of each op at the top of the module."""
        return list(map(self.of, children(self._module)))

    def size_of(self, op: Operation) -> int:
        """Returns the number of ops in the op, itself included."""
        if op is self._module:
            return 1 + sum(len(part.ops) for part in self.parts())
        return len(self.of(op).ops)

    def names(self) -> Counter[str]:
        names = Counter(symbols_named_by(self._module))
        for part in self.parts():
            names.update(part.names)
        return names

    def note_edit(self, op: Operation) -> None:
        self._contents.pop(op, None)
