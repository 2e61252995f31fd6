"""Writes the methods that no class file has, as the same steps that a class file gives."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from .. import descriptors
from .. import instructions as ins
from ..instructions import Code, Instruction, Label, Step
from ..model import Access, Class, Member, Method

MACHINE = "java/lang/Machine"

BOXES = {
    "Z": ("java/lang/Boolean", "booleanValue"),
    "B": ("java/lang/Byte", "byteValue"),
    "C": ("java/lang/Character", "charValue"),
    "S": ("java/lang/Short", "shortValue"),
    "I": ("java/lang/Integer", "intValue"),
    "J": ("java/lang/Long", "longValue"),
    "F": ("java/lang/Float", "floatValue"),
    "D": ("java/lang/Double", "doubleValue"),
}


class Site(NamedTuple):
    """The place that a written method stands for, and whose position its ops get."""

    owner: Class
    source: str
    line: int = 1
    offset: int = 0


@dataclass(frozen=True)
class Mark(Instruction):
    """Gives a label, of 1,000,000 or more, to the instruction after it."""

    label: Label


@dataclass(frozen=True)
class Goto(Instruction):
    target: Label


@dataclass(frozen=True)
class Protect(Instruction):
    """Sends what the instructions after it throw to a label, or else to the caller."""

    handler: Label | None


def label(number: int) -> Label:
    """Returns a label for a `Mark`, which differs from the position of any instruction."""
    return 1_000_000 + number


def assemble(
    site: Site,
    name: str,
    descriptor: str,
    body: Iterable[Instruction],
    access: Access = Access.STATIC,
) -> Method:
    steps: dict[Label, Step] = {}
    handler: Label | None = None
    for position, each in enumerate(body):
        following = each.target if isinstance(each, Goto) else position + 1
        if isinstance(each, Protect):
            handler = each.handler
        instruction = ins.Nop() if isinstance(each, Mark | Goto | Protect) else each
        steps[position] = Step(instruction, following, handler, site.line, site.offset)
        if isinstance(each, Mark):
            steps[each.label] = steps[position]
    return Method(site.owner, access, name, descriptor, site.source, lambda: Code(dict(steps)))


def static(owner: str, name: str, descriptor: str) -> Instruction:
    return ins.Invoke("static", Member(owner, name, descriptor))


def virtual(owner: str, name: str, descriptor: str) -> Instruction:
    return ins.Invoke("virtual", Member(owner, name, descriptor))


def load_all(types: Iterable[str], slot: int = 0) -> list[Instruction]:
    """Returns one load for each of the arguments, the first of which is in the slot."""
    loads: list[Instruction] = []
    for each in types:
        loads.append(ins.Load(slot))
        slot += 1 + descriptors.is_wide(each)
    return loads
