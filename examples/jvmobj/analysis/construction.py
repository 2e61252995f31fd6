"""Finds the fields that a constructor stores before anything can read them.

Such a field is never seen with its default value, so it needs no null check, and if it is final
then it is immutable. `final` alone is not enough:

    Base() { seen = peek(); }                   // The override reads `late`, and gets 0.
    Derived(int n) { super(); late = n; }

The set of stored fields at a step only shrinks.
"""

from enum import Enum, auto
from typing import NamedTuple

from .. import descriptors
from .. import instructions as ins
from ..instructions import Instruction, Label
from ..linking.linker import Linker
from ..model import Field, Method


class _Entry(Enum):
    THIS = auto()
    WIDE = auto()
    OTHER = auto()


class Summary(NamedTuple):
    late: set[Field]
    """The class's own fields that may be read before their one store, or that get no store."""
    leaks: bool
    """Other code may get hold of the object before the constructor returns."""


class Construction:
    def __init__(self, linker: Linker):
        self._linker = linker
        self._summaries: dict[Method, Summary] = {}

    def summary(self, constructor: Method) -> Summary:
        if constructor not in self._summaries:
            own = {each for each in constructor.owner.fields.values() if not each.is_static}
            # Constructors that call each other in a cycle get the safe answer.
            self._summaries[constructor] = Summary(own, leaks=True)
            self._summaries[constructor] = self._analyse(constructor, frozenset(own))
        return self._summaries[constructor]

    def _analyse(self, constructor: Method, own: frozenset[Field]) -> Summary:
        code = self._linker.code(constructor)
        late, leaks = set[Field](), False
        slots = dict(
            zip(constructor.parameter_slots, map(_entry, constructor.parameters), strict=True)
        )
        visited: dict[Label, tuple[list[_Entry], frozenset[Field]]] = {}
        pending = [(code.entry, slots | {0: _Entry.THIS}, list[_Entry](), frozenset[Field]())]
        while pending:
            label, slots, stack, stored = pending.pop()
            if label in visited:
                if visited[label][0] != stack:
                    return Summary(set(own), leaks=True)
                if visited[label][1] <= stored:
                    continue
                stored &= visited[label][1]
            visited[label] = stack, stored
            step = code.steps[label]
            if step.on_throw is not None:
                pending.append((step.on_throw, slots, [_Entry.OTHER], stored))
            slots, stack = dict(slots), list(stack)
            operands = _execute(step.instruction, slots, stack)
            is_leaked = _Entry.THIS in operands[1:]
            match step.instruction if operands[:1] == [_Entry.THIS] else None:
                case ins.Get(field):
                    late |= (own & {field}) - stored
                case ins.Put(field) if not field.is_static:
                    if field.is_final and field in stored:
                        late.add(field)
                    stored = stored if is_leaked else stored | {field}
                case ins.Call(callee) if callee.name == "<init>":
                    is_leaked |= self.summary(callee).leaks
                    # After `this(...)`, the other constructor answers for the fields.
                    stored = own if callee.owner is constructor.owner else stored
                case None:
                    pass
                case _:
                    is_leaked = True
            if step.instruction == ins.Store(0):
                return Summary(set(own), leaks=True)
            leaks |= is_leaked
            if is_leaked or isinstance(step.instruction, ins.Return):
                late |= own - stored
            pending += ((each, slots, stack, stored) for each in step.successors())
        return Summary(late, leaks)


def _entry(descriptor: str) -> _Entry:
    return _Entry.WIDE if descriptors.is_wide(descriptor) else _Entry.OTHER


def _execute(
    instruction: Instruction, slots: dict[int, _Entry], stack: list[_Entry]
) -> list[_Entry]:
    """Applies the instruction to the locals and the stack, and returns what it used up."""
    match instruction:
        case ins.Load(slot):
            stack.append(slots[slot])
            return []
        case ins.Store(slot):
            slots[slot] = stack.pop()
            return [slots[slot]]
        case ins.Shuffle():
            instruction.apply(stack, lambda entry: entry is _Entry.WIDE)
            return []
        case _:
            count, result = ins.stack_effect(instruction)
            operands = [stack.pop() for _ in range(count)][::-1]
            stack += [] if result == "V" else [_entry(result)]
            return operands
