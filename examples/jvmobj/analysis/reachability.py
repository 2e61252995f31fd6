"""Finds the steps that may run, by following which kinds of value can get to each.

This is type flow analysis. Locals and the stack have a set of values at each step. A field, the
elements of a kind of array, and a method's result and exceptions each have one set for the whole
program, in a *cell*. So `key.hashCode()` in a map reaches only the classes that are used as keys,
and a branch that no value takes costs nothing. Every set only grows.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from .. import descriptors
from .. import instructions as ins
from ..constants import Array, Constant, Instance, Unknown
from ..errors import Rejected
from ..instructions import Instruction, Label, Step
from ..linking import natives
from ..linking.linker import Linker
from ..model import Field, Method, Number
from .construction import Construction
from .faults import Fault, faults_of
from .initialisation import Initialisation
from .kinds import NONZERO, OBJECTS, WIDE, ZERO, Arrays, Kind, Kinds, Values, any_number, default
from .numbers import TESTS

Edges = dict[Label, dict[Label, None]]
"""For each step that may run, the steps that may follow it, by a throw or otherwise."""


class _Test(NamedTuple):
    """Says that the top of the stack is a variable or, with a class test, is about one."""

    slot: int | None
    """The variable is this local, or else the entry beneath the top."""
    class_test: ins.InstanceOf | None = None


class State(NamedTuple):
    """What may be in the locals and on the stack before a step."""

    locals: tuple[Values, ...]
    stack: tuple[Values, ...]
    test: _Test | None = None

    def join(self, other: "State") -> "State":
        if len(self.stack) != len(other.stack):
            raise IndexError("paths meet with stacks of different heights")
        locals = tuple(map(int.__or__, self.locals, other.locals))
        stack = tuple(map(int.__or__, self.stack, other.stack))
        return State(locals, stack, self.test if self.test == other.test else None)

    def with_local(self, slot: int, values: Values) -> tuple[Values, ...]:
        changed = list(self.locals)
        changed[slot] = values
        return tuple(changed)

    def after(self, operands: int, *results: Values) -> "State":
        if operands > len(self.stack):
            raise IndexError("the stack is empty")
        return State(self.locals, (*self.stack[: len(self.stack) - operands], *results))


class Reachability:
    """The analysis and its results. Dictionaries with no values are sets that keep their order."""

    def __init__(self, linker: Linker, initialisation: Initialisation):
        self._linker = linker
        self._initialisation = initialisation
        self._construction = Construction(linker)
        self._states: dict[Method, dict[Label, State]] = {}
        self._pending: dict[Method, dict[Label, None]] = {}
        self._cells = defaultdict[Hashable, Values](int)
        self._readers = defaultdict[Hashable, dict[tuple[Method, Label], None]](dict)
        self._constants: set[Instance | Array] = set()
        self._changing: set[Field] = set()
        self._here: tuple[Method, Label]
        self.kinds = Kinds(linker.classes)
        self.methods: dict[Method, Edges] = {}
        self.callees = defaultdict[tuple[Method, Label], dict[Method, None]](dict)
        self.faults: dict[tuple[Method, Label], list[Fault]] = {}
        self.read_fields: set[Field] = set()

    def explore(self, root: Method) -> None:
        """Adds a method that takes only numbers, and all that follows from it."""
        self._enter(root, [any_number(each) for each in root.parameters])
        while self._pending:
            method = next(iter(self._pending))
            labels = self._pending[method]
            try:
                while labels:
                    self._here = method, labels.popitem()[0]
                    self._visit(*self._here)
            except LookupError:
                # There is no bytecode verifier, so this is how an empty stack shows.
                raise Rejected(f"the code of {method} is malformed") from None
            del self._pending[method]

    def operands(self, method: Method, label: Label) -> tuple[Values, ...]:
        """Returns what may be in the entries of the stack that the step uses up."""
        count, _ = ins.stack_effect(self._linker.code(method).steps[label].instruction)
        return self._states[method][label].stack[-count:] if count else ()

    def is_immutable(self, field: Field) -> bool:
        return field.is_final and field not in self._changing

    def select(self, call: ins.Dispatch, receivers: Values) -> dict[Kind, Method]:
        """Returns the method that each kind of receiver gets."""
        fitting = self.kinds.each(self.kinds.narrow(receivers, call.receiver.descriptor))
        return {
            kind: call.on_array
            if isinstance(kind, Arrays)
            else self._linker.select(kind, call.method)
            for kind in fitting
        }

    def _read(self, cell: Hashable) -> Values:
        self._readers[cell][self._here] = None
        return self._cells[cell]

    def _write(self, cell: Hashable, values: Values) -> None:
        if values & ~self._cells[cell]:
            self._cells[cell] |= values
            for method, label in self._readers[cell]:
                self._pending.setdefault(method, {})[label] = None

    def _enter(self, method: Method, arguments: Sequence[Values]) -> None:
        code = self._linker.code(method)
        if method not in self.methods:
            self.methods[method], self._states[method] = {}, {}
            if method.name == "<init>":
                for field in self._construction.summary(method).late:
                    self._changing.add(field)
                    self._write(field, default(field.descriptor))
        # The last is the local, numbered -1, in which a synchronized method keeps its monitor.
        slots = [0] * (max([code.last_slot, *method.parameter_slots]) + 2)
        for slot, values, type in zip(
            method.parameter_slots, arguments, method.parameters, strict=True
        ):
            slots[slot] = self.kinds.narrow(values, type)
        self._merge(method, code.entry, State(tuple(slots), ()))

    def _merge(self, method: Method, label: Label, state: State) -> None:
        states = self._states[method]
        if (old := states.get(label)) is None:
            self.methods[method][label] = {}
        elif (state := old.join(state)) == old:
            return
        states[label] = state
        self._pending.setdefault(method, {})[label] = None

    def _follow(self, target: Label | None, state: State) -> None:
        method, source = self._here
        if target is not None:
            self._merge(method, target, state)
            self.methods[method][source][target] = None

    def _throw(self, exceptions: Values) -> None:
        method, label = self._here
        if not exceptions:
            return
        if (landing := self._linker.code(method).steps[label].on_throw) is None:
            self._write((method, "throws"), exceptions)
        else:
            self._follow(landing, State(self._states[method][label].locals, (exceptions,)))

    def _visit(self, method: Method, label: Label) -> None:
        step, state = self._linker.code(method).steps[label], self._states[method][label]
        match instruction := step.instruction:
            case ins.Load(slot):
                loaded = State(state.locals, (*state.stack, state.locals[slot]), _Test(slot))
                self._follow(step.next, loaded)
            case ins.Store(slot):
                test = _Test(slot) if state.test == _Test(None) else None
                locals = state.with_local(slot, state.stack[-1])
                self._follow(step.next, State(locals, state.stack[:-1], test))
            case ins.Increment(slot):
                self._follow(step.next, State(state.with_local(slot, ZERO | NONZERO), state.stack))
            case ins.Shuffle():
                stack = list(state.stack)
                instruction.apply(stack, lambda values: bool(values & WIDE))
                test = _Test(None) if instruction == ins.Shuffle("dup") else None
                self._follow(step.next, State(state.locals, tuple(stack), test))
            case ins.If():
                self._branch(instruction, step, state)
            case ins.Return() if method.result == "V":
                self._write((method, "returns"), ZERO)
            case ins.Return():
                self._write((method, "returns"), self.kinds.narrow(state.stack[-1], method.result))
            case _:
                self._operate(step, state)

    def _branch(self, branch: ins.If, step: Step, state: State) -> None:
        after = state.after(branch.operands)
        left, right = (*state.stack[-branch.operands :], ZERO)[:2]
        if left == right == ZERO:
            self._follow(branch.target if TESTS[branch.test](0, 0) else step.next, after)
        elif branch.test not in ("eq", "ne"):
            self._follow(branch.target, after)
            self._follow(step.next, after)
        else:
            equal, different = branch.target, step.next
            if branch.test == "ne":
                equal, different = different, equal
            test = state.test if branch.operands == 1 else None
            if left & right:
                self._follow(equal, self._refine(after, test, holds=False))
            self._follow(different, self._refine(after, test, holds=True))

    def _refine(self, state: State, test: _Test | None, holds: bool) -> State:
        """Returns the state with what a branch has shown about the variable that it tested."""
        if test is None:
            return state
        values = state.stack[-1] if test.slot is None else state.locals[test.slot]
        if (tested := test.class_test) is None:
            values &= ~ZERO if holds else ZERO
        else:
            values = self.kinds.partition(values, tested.descriptor, tested.exact)[not holds]
        if test.slot is None:
            return state.after(1, values)
        return State(state.with_local(test.slot, values), state.stack)

    def _operate(self, step: Step, state: State) -> None:
        instruction = step.instruction
        count, type = ins.stack_effect(instruction)
        rest = state.after(count)
        operands = state.stack[len(rest.stack) :]
        if faults := faults_of(instruction, operands, self.kinds):
            self.faults[self._here] = faults
            for fault in faults:
                self._throw(self.kinds.bit(self._linker.classes[fault.exception]))
        if ins.has_receiver(instruction) and not operands[0] & OBJECTS:
            return
        if not (result := self._result(instruction, operands, type)):
            return
        after = rest if type == "V" else rest.after(0, result)
        if state.test is not None and state.test.class_test is None:
            if isinstance(instruction, ins.InstanceOf):
                after = after._replace(test=state.test._replace(class_test=instruction))
            elif isinstance(instruction, ins.Cast) and state.test.slot is not None:
                after = after._replace(locals=after.with_local(state.test.slot, result))
        for target in step.successors():
            self._follow(target, after)

    def _result(self, instruction: Instruction, operands: Sequence[Values], type: str) -> Values:
        """Notes the effects, and returns the result. No value at all means that nothing follows."""
        kinds = self.kinds
        match instruction:
            case ins.Push(value):
                return self._constant(value)
            case ins.Throw():
                self._throw(operands[0] & OBJECTS)
            case ins.InstanceOf(descriptor, exact):
                passing, failing = kinds.partition(operands[0], descriptor, exact)
                return (NONZERO if passing else 0) | (ZERO if failing else 0)
            case ins.Cast(descriptor):
                return kinds.narrow(operands[0], descriptor)
            case ins.New(made):
                return kinds.bit(made)
            case ins.Construct(made):
                for field, values in zip(made.fields.values(), operands, strict=True):
                    self._write(field, values)
                return kinds.bit(made)
            case ins.NewArray(descriptor):
                return self._arrays(descriptor, self._here)
            case ins.LoadElement(descriptors.OBJECT):
                return ZERO | self._elements(operands[0])
            case ins.StoreElement(descriptors.OBJECT):
                self._store_elements(operands[0], operands[2])
            case ins.Get(field):
                return self._get(field)
            case ins.Put(field):
                self._write(field, kinds.narrow(operands[-1], field.descriptor))
                if self._here[0].name != "<init>":
                    self._changing.add(field)
            case ins.Call(method):
                return self._call(method, operands)
            case ins.Dispatch():
                receivers = defaultdict[Method, Values](int)
                for kind, target in self.select(instruction, operands[0]).items():
                    receivers[target] |= kinds.bit(kind)
                result = 0
                for target, values in receivers.items():
                    result |= self._call(target, [values, *operands[1:]])
                return result
            case ins.Initialise(used) if lazy := self._initialisation.lazy_part(used):
                flag, starter = self._initialisation.starter(lazy)
                self.read_fields.add(flag)
                self._call(starter, [])
            case ins.Intrinsic(method) if natives.full_name(method) == natives.ARRAY_COPY:
                self._store_elements(operands[2], self._elements(operands[0]))
            case ins.Intrinsic(method) if descriptors.is_reference(method.result):
                return operands[0] & OBJECTS  # A copy is of the same kind.
            case _:
                pass
        return any_number(type)

    def _call(self, method: Method, arguments: Sequence[Values]) -> Values:
        self.callees[self._here][method] = None
        if not method.is_static:
            arguments = [arguments[0] & OBJECTS, *arguments[1:]]
        self._enter(method, arguments)
        self._throw(self._read((method, "throws")))
        result = self._read((method, "returns"))
        return arguments[0] & OBJECTS if result and natives.keeps_kind(method) else result

    def _get(self, field: Field) -> Values:
        self.read_fields.add(field)
        if field.is_static:
            initial = self._initialisation.initial_value(field)
            if isinstance(initial, Unknown):
                return 0
            self._write(field, self._constant(initial))
        return self._read(field)

    def _arrays(self, descriptor: str, maker: Hashable) -> Values:
        holds_references = descriptors.is_reference(descriptor[1:])
        return self.kinds.bit(Arrays(descriptor, maker if holds_references else None))

    def _elements(self, arrays: Values) -> Values:
        values = 0
        for kind in self.kinds.arrays(arrays):
            values |= self._read(kind)
        return values

    def _store_elements(self, arrays: Values, values: Values) -> None:
        for kind in self.kinds.arrays(arrays):
            if kind.descriptor == descriptors.SOME_REFERENCES:
                self._write(kind, values)
            elif descriptors.is_reference(element := kind.descriptor[1:]):
                self._write(kind, self.kinds.narrow(values, element))

    def _constant(self, root: Constant) -> Values:
        """Returns a constant's kind, and adds all that it holds to the cells."""
        pending = [root]
        while pending:
            value = pending.pop()
            if not isinstance(value, Instance | Array) or value in self._constants:
                continue
            self._constants.add(value)
            if isinstance(value, Instance):
                for field in value.type.instance_fields():
                    self._write(field, self._kind_of(value.get(field)))
                pending += value.cells.values()
            elif descriptors.is_reference(value.descriptor[1:]):
                held = 0
                for each in value.elements:
                    held |= self._kind_of(each)
                self._store_elements(self._kind_of(value), held)
                pending += value.elements
        return self._kind_of(root)

    def _kind_of(self, value: Constant) -> Values:
        match value:
            case Instance():
                return self.kinds.bit(value.type)
            case Array():
                return self._arrays(value.descriptor, value.maker)
            case Number(kind, number):
                return default(kind) if number == 0 else any_number(kind) & ~ZERO
            case _:
                return ZERO
