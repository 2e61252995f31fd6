"""The JVM's two hundred opcodes as some thirty instructions, and code as a graph of them.

Each step names the step after it and the step that a throw leads to, so that `goto` and exception
tables are gone, and a rewrite can add steps without renumbering any.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from .constants import Constant
from .descriptors import OBJECT
from .model import Class, Field, Member, Method, Number

Label: TypeAlias = int
Test: TypeAlias = Literal["eq", "ne", "lt", "ge", "gt", "le"]
InvokeKind: TypeAlias = Literal["virtual", "special", "static", "interface"]
T = TypeVar("T")


class ClassName(NamedTuple):
    """A class in the constant pool, as distinct from a string."""

    name: str


class Handle(NamedTuple):
    """A method handle in the constant pool. The JVM specification numbers the kinds from 1 to 9."""

    kind: int
    member: Member


class Dynamic(NamedTuple):
    """A constant that a bootstrap method computes from these arguments."""

    arguments: tuple[PoolConstant, ...]


PoolConstant: TypeAlias = Number | str | ClassName | Handle | Dynamic


class Instruction:
    """The base of all instructions."""


# These mean the same before and after linking.


@dataclass(frozen=True)
class Nop(Instruction):
    pass


@dataclass(frozen=True)
class Push(Instruction):
    value: Constant


@dataclass(frozen=True)
class Load(Instruction):
    slot: int


@dataclass(frozen=True)
class Store(Instruction):
    slot: int


@dataclass(frozen=True)
class Increment(Instruction):
    slot: int
    amount: int


@dataclass(frozen=True)
class Shuffle(Instruction):
    """Drops the top words of the stack, copies them beneath some more, or swaps the two groups."""

    action: Literal["pop", "dup", "swap"]
    top: int = 1
    beneath: int = 0

    def apply(self, stack: list[T], is_wide: Callable[[T], bool]) -> None:
        def take(words: int) -> list[T]:
            taken: list[T] = []
            while words > 0:
                taken.insert(0, stack.pop())
                words -= 1 + is_wide(taken[0])
            return taken

        top, beneath = take(self.top), take(self.beneath)
        if self.action != "pop":
            stack += top + beneath + (top if self.action == "dup" else [])


@dataclass(frozen=True)
class Arithmetic(Instruction):
    """Applies `add`, `ushr`, `neg` or the like to numbers of one kind."""

    operator: str
    kind: str


@dataclass(frozen=True)
class Convert(Instruction):
    target: str


@dataclass(frozen=True)
class Compare(Instruction):
    """Pushes the sign of the difference of two numbers, or `unordered` if one is NaN."""

    unordered: int


@dataclass(frozen=True)
class If(Instruction):
    """Compares two values, or one with zero or null, and goes to the target if the test holds."""

    test: Test
    operands: int
    target: Label


@dataclass(frozen=True)
class Switch(Instruction):
    """Goes to the case for the key, or else to the next step."""

    cases: dict[int, Label]


@dataclass(frozen=True)
class Return(Instruction):
    pass


@dataclass(frozen=True)
class Throw(Instruction):
    pass


@dataclass(frozen=True)
class Landing(Instruction):
    """Starts the search for a handler, with the exception alone on the stack.

    `catches` leaves out the handlers that do nothing visible unless a caller catches too: those
    that only unlock, and the one that `wraps` the failure of an initialiser.
    """

    catches: tuple[str, ...]
    wraps: bool = False


@dataclass(frozen=True)
class NewArray(Instruction):
    descriptor: str


@dataclass(frozen=True)
class Length(Instruction):
    pass


@dataclass(frozen=True)
class LoadElement(Instruction):
    element: str


@dataclass(frozen=True)
class StoreElement(Instruction):
    element: str


@dataclass(frozen=True)
class InstanceOf(Instruction):
    descriptor: str
    exact: bool = False


@dataclass(frozen=True)
class Cast(Instruction):
    descriptor: str


@dataclass(frozen=True)
class Monitor(Instruction):
    enters: bool


# Linking replaces these.


@dataclass(frozen=True)
class LoadConstant(Instruction):
    constant: PoolConstant


@dataclass(frozen=True)
class AccessField(Instruction):
    member: Member
    is_static: bool
    stores: bool


@dataclass(frozen=True)
class Invoke(Instruction):
    kind: InvokeKind
    member: Member


@dataclass(frozen=True)
class InvokeDynamic(Instruction):
    bootstrap: Member
    arguments: tuple[PoolConstant, ...]
    name: str
    descriptor: str


@dataclass(frozen=True)
class NewNamed(Instruction):
    name: str


@dataclass(frozen=True)
class NewArrays(Instruction):
    descriptor: str
    dimensions: int


# Only linking makes these.


@dataclass(frozen=True)
class Get(Instruction):
    field: Field


@dataclass(frozen=True)
class Put(Instruction):
    field: Field


@dataclass(frozen=True)
class Call(Instruction):
    method: Method


@dataclass(frozen=True)
class Dispatch(Instruction):
    """Calls what overrides the method in the class of the receiver, which is a `receiver`."""

    receiver: Class
    method: Method
    on_array: Method
    """What runs if the receiver is an array, which in `obj` has no methods."""


@dataclass(frozen=True)
class Intrinsic(Instruction):
    """Calls a method that the compiler knows by name, and emits in place."""

    method: Method


@dataclass(frozen=True)
class New(Instruction):
    type: Class


@dataclass(frozen=True)
class Construct(Instruction):
    """Makes an object whose fields are the top of the stack."""

    type: Class


@dataclass(frozen=True)
class Initialise(Instruction):
    type: Class


@dataclass(frozen=True)
class Stop(Instruction):
    """Ends the program, in place of something unsupported that has this effect on the stack."""

    reason: str
    operands: int = 0
    result: str | None = None


def stack_effect(instruction: Instruction) -> tuple[int, str]:
    """Returns how many values a linked instruction uses up, and the type of its result or `V`.

    Loads, stores, shuffles and returns depend on their context, and count as doing nothing.
    """
    match instruction:
        case Push(value):
            return 0, value.kind if isinstance(value, Number) else OBJECT
        case Arithmetic(operator, kind):
            return 1 if operator == "neg" else 2, kind
        case Convert(type) | NewArray(type) | Cast(type):
            return 1, type
        case Compare():
            return 2, "I"
        case If(operands=operands):
            return operands, "V"
        case Switch() | Throw() | Monitor():
            return 1, "V"
        case Length() | InstanceOf():
            return 1, "I"
        case LoadElement(element):
            return 2, element
        case StoreElement():
            return 3, "V"
        case Get(member):
            return 0 if member.is_static else 1, member.descriptor
        case Put(member):
            return 1 if member.is_static else 2, "V"
        case Call(method) | Dispatch(method=method) | Intrinsic(method):
            return len(method.parameters), method.result
        case New(made):
            return 0, made.descriptor
        case Construct(made):
            return len(made.fields), made.descriptor
        case _:
            return 0, "V"


def has_receiver(instruction: Instruction) -> bool:
    """Says whether the first operand is an object or an array, and must not be null."""
    match instruction:
        case Get(member) | Put(member) | Call(member):
            return not member.is_static
        case Intrinsic(method):
            return method.name in ("copy", "checkNotNull", "arraycopy")
        case Monitor(enters):
            return enters
        case _:
            return isinstance(instruction, Dispatch | Length | LoadElement | StoreElement | Throw)


@dataclass(frozen=True)
class Step:
    instruction: Instruction
    next: Label | None
    on_throw: Label | None
    line: int
    offset: int

    def successors(self) -> list[Label]:
        """Returns the steps that can follow if nothing is thrown."""
        following = [] if self.next is None else [self.next]
        match self.instruction:
            case If(target=target):
                return [*following, target]
            case Switch(cases):
                return [*following, *cases.values()]
            case Return() | Throw() | Stop():
                return []
            case _:
                return following


@dataclass
class Code:
    steps: dict[Label, Step] = field(default_factory=dict[Label, Step])
    entry: Label = 0
    _last_added: Label = 0

    @cached_property
    def last_slot(self) -> int:
        instructions = (step.instruction for step in self.steps.values())
        return max((i.slot for i in instructions if isinstance(i, Store)), default=0)

    def add(self, like: Step, instructions: Sequence[Instruction], then: Label | None) -> Label:
        """Adds a chain of steps with the position and handler of `like`, and returns its start."""
        for each in reversed(instructions):
            # Bytecode offsets label the original steps, so negative labels are free.
            self._last_added -= 1
            self.steps[self._last_added] = replace(like, instruction=each, next=then)
            then = self._last_added
        assert then is not None
        return then

    def rewrite(self, label: Label, instructions: Sequence[Instruction]) -> None:
        """Puts the instructions in place of one step."""
        step = self.steps[label]
        first, *rest = instructions
        then = self.add(step, rest, step.next) if rest else step.next
        self.steps[label] = replace(step, instruction=first, next=then)
