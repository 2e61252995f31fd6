"""Rewrites short runs of unlinked steps, so that a call on `Object` does not reach every class.

    aload_0; invokevirtual Object.getClass      reaches only the subclasses of this class
    getClass; ldc Foo.class; if_acmpne          is an exact class test, and reaches nothing
    getfield total; append(Object)              reaches only the `toString` of the field's type

A run is rewritten only if nothing jumps into the middle of it.
"""

from collections import Counter
from dataclasses import replace

from .. import descriptors
from .. import instructions as ins
from ..descriptors import OBJECT, STRING
from ..instructions import ClassName, Code, Instruction, Label
from ..model import Member, Method
from .assembler import MACHINE, Site, static
from .helpers import string_of
from .literals import Literals

_APPEND = Member("java/lang/StringBuilder", "append", f"({OBJECT})Ljava/lang/StringBuilder;")
_VALUE_OF = Member("java/lang/String", "valueOf", f"({OBJECT}){STRING}")
_NULL_CHECK = static(MACHINE, "checkNotNull", f"({OBJECT})V")


def rewrite_idioms(method: Method, code: Code, literals: Literals) -> None:
    entries = Counter(label for step in code.steps.values() for label in step.successors())
    entries[code.entry] += 1
    assigned = {
        s.instruction.slot for s in code.steps.values() if isinstance(s.instruction, ins.Store)
    }
    parameters = zip(method.parameter_slots, method.parameters, strict=True)
    declared = {slot: descriptor for slot, descriptor in parameters if slot not in assigned}

    def run_from(label: Label) -> list[Label]:
        run = [label]
        while len(run) < 3:
            step = code.steps[run[-1]]
            if step.next is None or step.successors() != [step.next] or entries[step.next] != 1:
                break
            run.append(step.next)
        return run

    for label in list(code.steps):
        run = run_from(label)
        match [code.steps[each].instruction for each in run]:
            case [ins.Invoke(_, Member(name="getClass", descriptor="()Ljava/lang/Class;")), *rest]:
                _rewrite_class_test(code, run, rest)
            case [ins.LoadConstant(str(reason)), ins.Invoke(_, Member(owner, "stop")), *_]:
                if owner == MACHINE:
                    code.rewrite(label, [ins.Stop(reason)])
            case _:
                pass
    for label in list(code.steps):
        run = run_from(label)
        pushed = _pushed_type(code.steps[label].instruction, declared)
        if len(run) > 1 and pushed is not None and pushed != OBJECT:
            step = code.steps[run[1]]
            site = Site(method.owner, method.source, step.line, step.offset)
            if narrowed := _narrow(step.instruction, pushed, site, literals):
                code.rewrite(run[1], narrowed)


def _rewrite_class_test(code: Code, run: list[Label], rest: list[Instruction]) -> None:
    match rest:
        case [ins.Shuffle("pop", 1), *_]:
            code.rewrite(run[0], [ins.Shuffle("dup"), _NULL_CHECK])
        case [ins.LoadConstant(ClassName(name)), ins.If("eq" | "ne", 2) as branch]:
            if not descriptors.is_array(name):
                code.rewrite(run[0], [ins.Shuffle("dup"), _NULL_CHECK])
                code.rewrite(run[1], [ins.InstanceOf(descriptors.of_class(name), exact=True)])
                test = "ne" if branch.test == "eq" else "eq"
                code.rewrite(run[2], [replace(branch, test=test, operands=1)])
        case _:
            pass


def _pushed_type(instruction: Instruction, declared: dict[int, str]) -> str | None:
    """Returns the static type of the reference that the instruction pushes, if that is plain."""
    match instruction:
        case ins.Load(slot):
            pushed = declared.get(slot)
        case ins.Cast(descriptor) | ins.AccessField(Member(descriptor=descriptor), stores=False):
            pushed = descriptor
        case ins.Invoke(_, member):
            pushed = descriptors.signature(member.descriptor).result
        case _:
            pushed = None
    return pushed if pushed is not None and descriptors.is_reference(pushed) else None


def _narrow(
    instruction: Instruction, pushed: str, site: Site, literals: Literals
) -> list[Instruction] | None:
    """Returns a better form of the instruction, given the type of its last operand."""
    if not isinstance(instruction, ins.Invoke):
        return None
    member = instruction.member
    if descriptors.is_array(pushed):
        # The collections ask for an array's class only to make another like it.
        asks = member.name == "getClass" and site.owner.is_library
        if asks and descriptors.is_reference(pushed[1:]):
            return [_NULL_CHECK, ins.Push(literals.array_mirror())]
        return None
    if member == _VALUE_OF:
        return [ins.Call(string_of(site, pushed))]
    if member == _APPEND:
        append = member._replace(descriptor=member.descriptor.replace(OBJECT, STRING))
        return [ins.Call(string_of(site, pushed)), ins.Invoke("virtual", append)]
    is_unary = instruction.kind == "virtual" and member.descriptor.startswith("()")
    if member.owner == "java/lang/Object" and is_unary and member.name != "clone":
        return [ins.Invoke("virtual", member._replace(owner=descriptors.class_name(pushed)))]
    return None
