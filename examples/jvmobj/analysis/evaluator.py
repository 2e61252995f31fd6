"""Runs one class initialiser at compile time, provided that no one could tell when it ran.

That holds if it writes only its own statics and objects, reads nothing else that can change,
prints nothing and throws nothing. At the first step that breaks a rule the evaluator gives up, and
the initialiser runs at its class's first use instead.
"""

import math
from collections.abc import Callable
from dataclasses import replace

from .. import descriptors
from .. import instructions as ins
from ..constants import Array, Constant, Instance, Unknown, zero
from ..instructions import Instruction
from ..linking import natives
from ..linking.linker import Linker
from ..model import Class, Field, Method, Number
from . import numbers

# Longer work is done faster by the compiled program.
_MOST_STEPS = 60_000
_MOST_DEPTH = 40


class GiveUp(Exception):
    """The initialiser has to run with the program."""


class Evaluator:
    def __init__(
        self,
        linker: Linker,
        initialised: Class,
        require: Callable[[Class], None],
        constant: Callable[[Field], Constant],
    ):
        """`require` initialises another class, `constant` reads its field, and both may give up."""
        self._linker = linker
        self._class = initialised
        self._require = require
        self._constant = constant
        self._fuel = _MOST_STEPS
        self.statics: dict[Field, Constant] = {}

    def call(self, method: Method, arguments: list[Constant], depth: int = 0) -> list[Constant]:
        """Runs a method, and returns a list of its one result or none."""
        if depth > _MOST_DEPTH:
            raise GiveUp
        code = self._linker.code(method)
        slots = dict(zip(method.parameter_slots, arguments, strict=True))
        stack: list[Constant] = []
        label = code.entry
        while label is not None:
            self._spend(1)
            step = code.steps[label]
            label = step.next
            match step.instruction:
                case ins.Load(slot):
                    stack.append(slots[slot])
                case ins.Store(slot):
                    slots[slot] = stack.pop()
                case ins.Increment(slot, amount):
                    slots[slot] = numbers.fit("I", _number(slots[slot]).value + amount)
                case ins.If(test, operands, target):
                    label = target if _holds(test, _take(stack, operands)) else label
                case ins.Switch(cases):
                    label = cases.get(_integer(stack.pop()), label)
                case ins.Return():
                    return [] if method.result == "V" else stack[-1:]
                case ins.Call(callee) | ins.Dispatch(method=callee):
                    given = _take(stack, len(callee.parameters))
                    target = self._target(step.instruction, callee, given)
                    stack += self.call(target, given, depth + 1)
                    if natives.keeps_kind(target) and isinstance(original := given[0], Array):
                        _array(stack[-1]).descriptor = original.descriptor
                case ins.Stop() if depth == 0 and self._class.is_library:
                    stack += self._unsupported(step.instruction, stack)
                case other:
                    stack += self._compute(other, stack)
        raise GiveUp

    def _spend(self, steps: int) -> None:
        self._fuel -= steps
        if self._fuel < 0:
            raise GiveUp

    def _target(self, call: Instruction, callee: Method, given: list[Constant]) -> Method:
        if callee.is_static:
            return callee
        receiver = given[0]
        if not isinstance(receiver, Instance):
            raise GiveUp
        return self._linker.select(receiver.type, callee) if type(call) is ins.Dispatch else callee

    def _compute(self, instruction: Instruction, stack: list[Constant]) -> list[Constant]:
        """Takes the instruction's operands off the stack, and returns its results."""
        match instruction:
            case ins.Nop():
                return []
            case ins.Push(value):
                return [value]
            case ins.Shuffle():
                instruction.apply(stack, _is_wide)
                return []
            case ins.Arithmetic("neg", kind):
                return [numbers.fit(kind, -_number(stack.pop()).value)]
            case ins.Arithmetic(operator):
                try:
                    return [numbers.calculate(operator, *map(_number, _take(stack, 2)))]
                except ZeroDivisionError:
                    raise GiveUp from None
            case ins.Convert(target):
                return [numbers.convert(_number(stack.pop()), target)]
            case ins.Compare(unordered):
                left, right = map(_number, _take(stack, 2))
                return [numbers.compare(left, right, unordered)]
            case ins.Initialise(used):
                self._require(used)
                return []
            case ins.Intrinsic(method):
                return self._intrinsic(method, _take(stack, len(method.parameters)))
            case ins.Monitor():
                if not isinstance(stack.pop(), Instance | Array):
                    raise GiveUp
                return []
            case ins.InstanceOf(descriptor, exact):
                tested = stack.pop()
                if isinstance(tested, Array) and tested.descriptor == descriptors.SOME_REFERENCES:
                    raise GiveUp
                return [Number("I", int(self._is_instance(tested, descriptor, exact)))]
            case ins.Cast(descriptor):
                if stack[-1] is not None and not self._is_instance(stack[-1], descriptor):
                    raise GiveUp
                return []
            case _:
                return self._on_memory(instruction, stack)

    def _on_memory(self, instruction: Instruction, stack: list[Constant]) -> list[Constant]:
        match instruction:
            case ins.New(made):
                return [Instance(made, maker=self._class)]
            case ins.Construct(made):
                values = _take(stack, len(made.fields))
                return [
                    Instance(
                        made, dict(zip(made.fields.values(), values, strict=True)), self._class
                    )
                ]
            case ins.NewArray(descriptor) if (length := _integer(stack.pop())) >= 0:
                self._spend(length)
                return [Array(descriptor, [zero(descriptor[1:])] * length, self._class)]
            case ins.Length():
                return [Number("I", len(_array(stack.pop()).elements))]
            case ins.LoadElement():
                array, index = _take(stack, 2)
                return self._readable(array)[_span(array, _integer(index), 1)]
            case ins.StoreElement():
                array, index, value = _take(stack, 3)
                cell = _stored(element := _array(array).descriptor[1:], value)
                is_checked = _array(array).descriptor != descriptors.SOME_REFERENCES
                if (
                    is_checked
                    and isinstance(value, Instance | Array)
                    and not self._is_instance(value, element)
                ):
                    raise GiveUp
                self._writable(array)[_span(array, _integer(index), 1)] = [cell]
                return []
            case ins.Get(field) if field.is_static:
                own = field.owner is self._class
                return [self.statics[field] if own else self._constant(field)]
            case ins.Put(field) if field.is_static and field.owner is self._class:
                self.statics[field] = _stored(field.descriptor, stack.pop())
                return []
            case ins.Get(field) if isinstance(holder := stack.pop(), Instance):
                # The fields of a literal never change.
                if field.is_final or holder.maker in (self._class, None):
                    return [holder.get(field)]
                if field.owner.name == "java/lang/String":
                    return [holder.get(field)]  # Its hash is only a cache.
                raise GiveUp
            case ins.Put(field) if not field.is_static:
                holder, value = _take(stack, 2)
                if not isinstance(holder, Instance) or holder.maker is not self._class:
                    raise GiveUp
                holder.cells[field] = _stored(field.descriptor, value)
                return []
            case _:
                raise GiveUp

    def _readable(self, value: Constant) -> list[Constant]:
        array = _array(value)
        return array.elements if array.is_frozen else self._writable(array)

    def _writable(self, value: Constant) -> list[Constant]:
        if _array(value).maker is not self._class:
            raise GiveUp
        return _array(value).elements

    def _is_instance(self, value: Constant, descriptor: str, exact: bool = False) -> bool:
        if value is None:
            return False
        actual = value.type.descriptor if isinstance(value, Instance) else _array(value).descriptor
        if actual == descriptor or exact:
            return actual == descriptor
        return self._linker.classes.is_assignable(actual, descriptor)

    def _intrinsic(self, method: Method, given: list[Constant]) -> list[Constant]:
        name = natives.full_name(method)
        if name in natives.BIT_CASTS:
            return [numbers.reinterpret(_number(given[0]), method.result)]
        if name == natives.ARRAY_COPY or method.name == "copyChars":
            source, start, target, at, count = given
            if _cell(source) != _cell(target):
                raise GiveUp
            self._spend(max(_integer(count), 0))
            copied = self._readable(source)[_span(source, _integer(start), _integer(count))]
            self._writable(target)[_span(target, _integer(at), len(copied))] = copied
            return []
        match method.name, given:
            case "checkNotNull", [Instance() | Array()]:
                return []
            case "copy", [Array() as array]:
                self._spend(len(array.elements))
                return [Array(array.descriptor, list(self._readable(array)), self._class)]
            case "copy", [Instance() as original] if original.maker is self._class:
                return [replace(original, cells=dict(original.cells))]
            case "sqrt", [Number(kind, value)] if value >= 0:
                return [Number(kind, math.sqrt(value))]
            case _ if method.decode is not None and "D" not in method.descriptor:
                return self.call(method, given, _MOST_DEPTH // 2)
            case _:
                raise GiveUp

    def _unsupported(self, stop: ins.Stop, stack: list[Constant]) -> list[Constant]:
        """Skips a call by which a JDK class registers with the JVM, or looks up its own fields.

        The result is unknown, and the program stops if it ever reads a static that holds it.
        """
        if any(map(_could_change, _take(stack, stop.operands))):
            raise GiveUp
        if stop.result is None:
            raise GiveUp
        return [] if stop.result == "V" else [Unknown(stop.result, stop.reason)]


def _could_change(value: Constant) -> bool:
    if isinstance(value, Instance):
        return bool(value.maker and value.cells) and value.type.name != "java/lang/Class"
    return isinstance(value, Array)


def _take(stack: list[Constant], count: int) -> list[Constant]:
    return [stack.pop() for _ in range(count)][::-1]


def _number(value: Constant) -> Number:
    if not isinstance(value, Number):
        raise GiveUp
    return value


def _integer(value: Constant) -> int:
    return int(_number(value).value)


def _array(value: Constant) -> Array:
    if not isinstance(value, Array):
        raise GiveUp
    return value


def _cell(array: Constant) -> str:
    element = _array(array).descriptor[1:]
    return descriptors.OBJECT if descriptors.is_reference(element) else element


def _span(array: Constant, start: int, count: int) -> slice:
    if not 0 <= start <= start + count <= len(_array(array).elements):
        raise GiveUp
    return slice(start, start + count)


def _stored(descriptor: str, value: Constant) -> Constant:
    narrows = isinstance(value, Number) and descriptor in numbers.BITS
    return numbers.fit(descriptor, _integer(value)) if narrows else value


def _is_wide(value: Constant) -> bool:
    if isinstance(value, Unknown):
        return descriptors.is_wide(value.descriptor)
    return isinstance(value, Number) and descriptors.is_wide(value.kind)


def _holds(test: str, operands: list[Constant]) -> bool:
    if any(isinstance(each, Unknown) for each in operands):
        raise GiveUp
    left, right = (*operands, None)[:2]
    if isinstance(left, Number):
        return numbers.TESTS[test](left.value, 0 if right is None else _number(right).value)
    return (left is right) == (test == "eq")
