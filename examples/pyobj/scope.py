"""One function while it is being compiled: its variables, and what it may do."""

import ast
from dataclasses import dataclass, field
from enum import Enum, auto

from xdsl.ir import SSAValue

from xdsl_escape.dialects import obj

from .declarations import Declarations, check_not_built_in
from .emitter import Emitter
from .model import NONE, Function, Global, Type, Value, expect
from .source import Rejected, assigned_names, global_names


class Mode(Enum):
    """What a version of a function does when an integer overflows."""

    WRAPPING = auto()
    # Hands its variables to Python, which runs the current statement again, and the rest.
    SPECULATIVE = auto()
    # Called from speculative code. Gives up, and says so in an extra result.
    CHECKED = auto()

    def symbol(self, name: str) -> str:
        return f"{name}.checked" if self is Mode.CHECKED else name


@dataclass
class Scope:
    declarations: Declarations
    function: Function
    mode: Mode
    emit: Emitter
    # The functions whose checked versions this one calls.
    checked_callees: list[Function] = field(default_factory=list)

    def __post_init__(self) -> None:
        node = self.function.node
        self.statement: ast.stmt = node
        self.types: dict[str, Type] = dict(self.function.parameters)
        self.locals = (assigned_names(node) | self.types.keys()) - global_names(node)
        arguments = self.emit.path.block.args
        for name, argument in zip(self.types, arguments, strict=True):
            self.emit.bind(name, argument)
        self.receiver: SSAValue | None = None
        if self.function.owner is not None:
            self.receiver = self.emit.assume_not_none(arguments[0])

    def read(self, node: ast.Name) -> Value:
        if node.id in self.locals:
            if node.id not in self.emit.path.variables:
                raise Rejected(node, f"`{node.id}` is not assigned on every path to here")
            return Value(self.emit.path.variables[node.id], self.types[node.id])
        variable = self._global(node)
        if variable.is_constant:
            return Value(self.emit.constant(variable.initial), variable.type)
        return Value(self.emit(obj.LoadGlobalOp(node.id, variable.type.ir)), variable.type)

    def write(self, node: ast.Name, value: Value) -> None:
        check_not_built_in(node, node.id)
        if node.id in self.locals:
            type = self.types.setdefault(node.id, value.type)
            if type == NONE != value.type:
                raise Rejected(node, f"`{node.id}` starts as None, so it needs a type there")
            self.emit.bind(node.id, expect(node, value, type))
        else:
            self.emit.add(obj.StoreGlobalOp(expect(node, value, self._global(node).type), node.id))

    def annotate(self, node: ast.Name, annotation: ast.expr) -> None:
        type = self.declarations.type_of(annotation)
        if self.types.setdefault(node.id, type) != type:
            raise Rejected(node, f"`{node.id}` already has the type {self.types[node.id]}")

    def permit_store(self, node: ast.expr, target: SSAValue) -> None:
        """Python repeats the caller's statement, so a checked callee must leave no trace."""
        is_new = isinstance(target.owner, obj.AllocOp | obj.AllocArrayOp | obj.MaterializeArrayOp)
        is_initialising = self.function.node.name == "__init__" and target is self.receiver
        if self.mode is Mode.CHECKED and not (is_new or is_initialising):
            raise Rejected(node, "under speculation, a callee may change only objects that it made")

    def _global(self, node: ast.Name) -> Global:
        variable = self.declarations.names.get(node.id)
        if not isinstance(variable, Global):
            raise Rejected(node, f"`{node.id}` is not a variable")
        if self.mode is not Mode.WRAPPING and not variable.is_constant:
            raise Rejected(node, f"speculative code may not use the global variable `{node.id}`")
        return variable
