"""Puts together the module in which some functions of the program are compiled.

It has those functions, all classes and data, and what the functions call. A callee that has valid
code elsewhere is *borrowed*, so that the passes can inline it or use its summary, or only declared.
"""

from collections import deque
from collections.abc import Collection, Iterable
from typing import TypeVar

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, IntegerAttr, ModuleOp, StringAttr, UnitAttr, i1, i64
from xdsl.ir import Operation, Region

from xdsl_escape.analysis.calls.pinned import mark_changing, pin_flow
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.failures import ASSUME_NO_ERRORS
from xdsl_escape.dialects.obj.internal import THROWS
from xdsl_escape.loading._facts import World
from xdsl_escape.loading._safepoints import VALID, FlatBody, Safepoint, resumption_of, start_after
from xdsl_escape.loading._source import Function, forwarder
from xdsl_escape.loading._speculation import method_name, speculate
from xdsl_escape.native.jit.units import REPORTER
from xdsl_escape.rewrite.exceptions.everywhere import THROWN_TYPES
from xdsl_escape.rewrite.functions import clone
from xdsl_escape.rewrite.simplify import simplify
from xdsl_escape.semantics import is_reference
from xdsl_escape.support.graphs import children
from xdsl_escape.support.origins import add_origins
from xdsl_escape.support.xdsl_versions import ub

# The passes work on borrowed functions too, and that work is thrown away. So a callee is borrowed
# only if it is small or sees objects, and only while the callees have up to so many ops in all.
_MOST_BORROWED_OPS = 4000
_SMALL_CALLEE = 40

_OpT = TypeVar("_OpT", bound=Operation)


class Safepoints:
    """The safepoints of the program, which are the same in every unit."""

    def __init__(self) -> None:
        self.numbered: list[Safepoint] = []
        self._numbers: dict[Safepoint, int] = {}
        self._bodies: dict[Function, FlatBody] = {}

    def number(self, safepoint: Safepoint) -> int:
        if safepoint not in self._numbers:
            self._numbers[safepoint] = len(self.numbered)
            self.numbered.append(safepoint)
        return self._numbers[safepoint]

    def body(self, function: Function) -> FlatBody:
        if function not in self._bodies:
            self._bodies[function] = FlatBody(function)
        return self._bodies[function]


class Draft:
    def __init__(self, world: World, safepoints: Safepoints, compiled: Collection[Function]):
        """`compiled` are the functions that have valid code in other units."""
        self._world, self._safepoints, self._compiled = world, safepoints, compiled
        source = world.source
        self.originals: dict[func.FuncOp, Function] = {}
        """The functions that stand for one of the source, as opposed to helpers and variants."""
        self.imported: set[func.FuncOp] = set()
        """Those among them that are borrowed or only declared."""
        self.roots: list[func.FuncOp] = []
        self.resumptions: dict[str, int] = {}
        """The safepoint of each declaration that an exit calls."""
        self._seen: set[Function] = set()
        self._pending = deque[Function]()
        self._size = 0
        self._classes: dict[obj.ClassOp, obj.ClassOp] = {}
        self._bound: set[tuple[obj.ClassOp, str]] = set()
        self._adapters: dict[Function, str] = {}

        attributes = {key: v for key, v in source.attributes.items() if not key.startswith("obj.")}
        # Later units call old code, which must do no less than the copies that they analyse.
        if len(source.modules) == 1 and ASSUME_NO_ERRORS in source.attributes and not compiled:
            attributes[ASSUME_NO_ERRORS] = UnitAttr()
        self.module = ModuleOp([obj.GlobalOp(VALID, i1), _reporter()], attributes)
        pin_flow(self.module, pairs_locks=source.pairs_locks)
        for op in children(source.module):
            if isinstance(op, obj.ClassOp):
                self._classes[op] = self._add(_without_methods(op))
            elif not isinstance(op, func.FuncOp) or op.is_declaration:
                self._add(op.clone())

    def add_roots(self, functions: Iterable[Function]) -> None:
        self._seen.update(functions := list(functions))
        self.roots += (self._add_original(function, is_kept=True) for function in functions)
        self._add_callees()
        self._simplify()

    def add_rest(self, safepoint: Safepoint) -> func.FuncOp:
        """Adds what is left of a function after a safepoint, as a root."""
        rest, guards = self._copy(safepoint.function)
        number = self._safepoints.number(safepoint)
        rest.sym_name, rest.sym_visibility = StringAttr(f"(resumed {number})"), None
        self.roots.append(self._add(rest))
        self._add_callees()
        start_after(guards[safepoint.call], rest)
        self._simplify()
        return rest

    def _add(self, op: _OpT) -> _OpT:
        self.module.body.block.add_op(op)
        return op

    def _add_callees(self) -> None:
        while self._pending:
            function = self._pending.popleft()
            is_imported = function in self._compiled
            if is_imported and not self._is_worth_borrowing(function):
                op = self._add(declaration(function.name, self._type_of(function)))
                self.originals[op] = function
            else:
                self._size += function.size
                op = self._add_original(function, is_kept=is_imported)
            if is_imported:
                self.imported.add(op)

    def _simplify(self) -> None:
        """Removes the tests for exceptions that cannot come, before budgets are set by size."""
        for op in children(self.module):
            if isinstance(op, func.FuncOp) and not op.is_declaration:
                simplify(op.body)

    def _is_worth_borrowing(self, function: Function) -> bool:
        types = (*function.written_type.inputs, *function.written_type.outputs)
        is_useful = function.size <= _SMALL_CALLEE or any(map(is_reference, types))
        return is_useful and self._size + function.size <= _MOST_BORROWED_OPS

    def _type_of(self, function: Function) -> FunctionType:
        carries = self._world.conventions[function].carries
        return function.op.function_type if carries else function.written_type

    def _add_original(self, function: Function, *, is_kept: bool) -> func.FuncOp:
        op, _ = self._copy(function)
        if is_kept:
            op.sym_visibility = None
        self.originals[op] = function
        return self._add(op)

    def _copy(self, function: Function) -> tuple[func.FuncOp, dict[Operation, obj.GuardOp]]:
        world, guards = self._world, dict[Operation, obj.GuardOp]()
        if world.conventions[function].loads:
            loading = filter(world.may_load, function.calls)
            numbers = {op: self._safepoints.number(Safepoint(function, op)) for op in loading}
            names = {op: f"(resume {number})" for op, number in numbers.items()}
            copy, copies, guards = self._safepoints.body(function).copy(names)
            for op, guard in guards.items():
                if names[op] not in self.resumptions:
                    self.resumptions[names[op]], call = numbers[op], resumption_of(guard)
                    type = FunctionType.from_lists(call.operand_types, call.result_types)
                    self._add(declaration(names[op], type))
        else:
            copy, copies = clone(function.op)
        speculate(world, function, copy, copies)
        add_origins(copy, [function.name])
        self._bind_methods(function)
        unseen = [callee for callee in world.facts[function].callees if callee not in self._seen]
        self._seen.update(unseen)
        self._pending += unseen
        return copy, guards

    def _bind_methods(self, function: Function) -> None:
        """Gives the classes just those methods that the function's invokes can reach."""
        for invoke, receivers in self._world.facts[function].invokes.items():
            assert isinstance(invoke, obj.InvokeOp)
            name = method_name(self._world, invoke, receivers)
            for owner, target in receivers.methods.items() if len(receivers.targets) > 1 else ():
                if (owner, name) not in self._bound:
                    self._bound.add((owner, name))
                    callee = target.name if name == invoke.method.data else self._carrier(target)
                    self._classes[owner].body.block.add_op(obj.MethodOp(name, callee))

    def _carrier(self, function: Function) -> str:
        """Returns the name of a function that does the same, and gives an exception too."""
        if self._world.conventions[function].carries:
            return function.name
        if function not in self._adapters:
            plain = declaration(function.name, function.written_type)
            plain.location = function.op.location
            adapter = self._add(forwarder(f"{function.name} (throwing)", plain, THROWN_TYPES))
            adapter.attributes[THROWS] = IntegerAttr(len(function.written_type.outputs), i64)
            self._adapters[function] = adapter.sym_name.data
        return self._adapters[function]


def declaration(name: str, type: FunctionType) -> func.FuncOp:
    """Returns a declaration of the program's own code, which is in another unit or yet to come."""
    mark_changing(function := func.FuncOp(name, type, Region(), "private"))
    return function


def _without_methods(class_op: obj.ClassOp) -> obj.ClassOp:
    copy = class_op.clone()
    for method in [op for op in children(copy) if isinstance(op, obj.MethodOp)]:
        copy.body.block.erase_op(method)
    return copy


def _reporter() -> func.FuncOp:
    """Returns a stand-in that shows the passes what the real one does, as it is no unknown code."""
    reporter = func.FuncOp(REPORTER, (THROWN_TYPES, ()))
    reporter.attributes["no_inline"] = UnitAttr()
    reporter.body.block.add_ops([obj.UncaughtOp(reporter.args[0]), ub.UnreachableOp()])
    return reporter
