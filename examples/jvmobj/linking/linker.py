"""Links a method's code: names become classes, fields and methods, and implicit work becomes steps.

After linking, each first use of a class has an `Initialise` before it, a synchronized method locks
and unlocks for itself, and whatever is unsupported is a `Stop` that names it.
"""

from dataclasses import replace

from .. import descriptors
from .. import instructions as ins
from ..errors import Rejected, printable
from ..instructions import ClassName, Code, Instruction, Label
from ..loading.classes import ARRAY_SUPERTYPES, Classes, MissingClass
from ..model import Access, Class, Member, Method, Number, java_name
from . import helpers
from .assembler import MACHINE, Site, assemble, static
from .concatenation import Concatenation
from .idioms import rewrite_idioms
from .lambdas import link_lambda
from .literals import GET_CLASS, Literals
from .natives import is_intrinsic
from .refusals import refusal
from .resolution import resolve_field, resolve_method, select_method

_MONITOR_SLOT = -1
_LITERALS = Member(MACHINE, "literals", f"()[{descriptors.STRING}")
_NEW_REFERENCES = Member(MACHINE, "newReferences", f"(I)[{descriptors.OBJECT}")


class _Unsupported(Exception):
    """The instruction that is being linked has to become a `Stop`."""


class Linker:
    def __init__(self, classes: Classes):
        self.classes = classes
        self.literals = Literals(classes)
        self._concatenation = Concatenation(classes)
        self._linked: dict[Method, Code] = {}
        self._selected: dict[tuple[Class, Method], Method] = {}

    def code(self, method: Method) -> Code:
        if method not in self._linked:
            try:
                self._linked[method] = self._link(method)
            except (ValueError, LookupError) as error:
                raise Rejected(f"the code of {method} is malformed: {error}") from None
        return self._linked[method]

    def runtime(self, name: str) -> Method:
        """Returns the method of that name in the stand-in `Machine`."""
        return next(each for each in self.classes[MACHINE].methods.values() if each.name == name)

    def select(self, receiver: Class, method: Method) -> Method:
        """Returns what a call of the method runs for an object of exactly this class."""
        if method.key == GET_CLASS:
            return self.literals.class_getter(receiver)
        if (receiver, method) not in self._selected:
            reason = f"{receiver} has no one method to answer {method}"
            self._selected[receiver, method] = select_method(receiver, method) or assemble(
                Site(receiver, receiver.source),
                method.name,
                method.descriptor,
                [ins.Stop(reason)],
                Access.PUBLIC,
            )
        return self._selected[receiver, method]

    def _link(self, method: Method) -> Code:
        if method.decode is None:
            kind = "abstract" if Access.ABSTRACT in method.access else "native"
            stop = ins.Stop(f"{method} is {kind}, and has no code")
            return Code({0: ins.Step(stop, None, None, 1, 0)})
        code = method.decode()
        if Access.SYNCHRONIZED in method.access:
            self._synchronise(method, code)
        rewrite_idioms(code)
        for label, step in list(code.steps.items()):
            site = Site(method.owner, method.source, step.line, step.offset)
            linked = self._link_or_stop(step.instruction, site)
            if linked[0] is not step.instruction or len(linked) > 1:
                code.rewrite(label, linked)
        self._concatenation.fuse_chains(code)
        _skip_nops(code)
        return code

    def _synchronise(self, method: Method, code: Code) -> None:
        first = replace(code.steps[code.entry], on_throw=None)
        unlock = [ins.Load(_MONITOR_SLOT), ins.Monitor(enters=False)]
        body = dict(code.steps)
        release = code.add(first, [ins.Landing(()), *unlock, ins.Throw()], None)
        for label, step in body.items():
            if isinstance(step.instruction, ins.Return):
                code.rewrite(label, [*unlock, step.instruction])
            elif step.on_throw is None:
                code.steps[label] = replace(step, on_throw=release)
        monitor = ins.Push(self.literals.mirror(method.owner)) if method.is_static else ins.Load(0)
        lock = [monitor, ins.Shuffle("dup"), ins.Store(_MONITOR_SLOT), ins.Monitor(enters=True)]
        code.entry = code.add(first, lock, code.entry)

    def _link_or_stop(self, instruction: Instruction, site: Site) -> list[Instruction]:
        try:
            return self._instruction(instruction, site)
        except _Unsupported as unsupported:
            reason = str(unsupported)
        except MissingClass as missing:
            if not missing.name.startswith(("java/", "javax/", "jdk/", "sun/")):
                raise Rejected(
                    f"{missing.args[0]}, and {site.source}:{site.line} needs it"
                ) from None
            reason = f"{java_name(missing.name)} is not supported: it is not in java.base"
        return [ins.Stop(reason, *_stack_effect(instruction))]

    def _instruction(self, instruction: Instruction, site: Site) -> list[Instruction]:
        match instruction:
            case ins.LoadConstant(constant):
                return [self._constant(constant, site)]
            case ins.AccessField(Member("jdk/internal/misc/Unsafe", name, "I" | "J" as kind)) if (
                name.endswith("_BASE_OFFSET")
            ):
                # Later JDKs pass these about in their sorts, for the JIT compiler alone.
                return [ins.Push(Number(kind, 0))]
            case ins.AccessField(member, is_static, stores):
                field = resolve_field(self.classes[member.owner], member)
                if field is None or field.is_static != is_static:
                    raise self._absent(member, site)
                _refuse(field.owner, str(member))
                access = ins.Put(field) if stores else ins.Get(field)
                return [*(_initialise(field.owner, site) if is_static else []), access]
            case ins.Invoke():
                return self._invoke(instruction, site)
            case ins.InvokeDynamic():
                return self._invoke_dynamic(instruction, site)
            case ins.NewNamed(name):
                made = self.classes[name]
                _refuse(made, str(made))
                return [*_initialise(made, site), ins.New(made)]
            case ins.NewArrays(descriptor, dimensions):
                return [ins.Call(helpers.nested_arrays(site, descriptor, dimensions))]
            case ins.Arithmetic("rem", "F" | "D" as kind):
                return self._instruction(static(MACHINE, "remainder", f"({kind * 2}){kind}"), site)
            case ins.Cast(descriptor) | ins.InstanceOf(descriptor):
                if not descriptors.is_array(descriptor):
                    self.classes.of(descriptor)
                return [instruction]
            case _:
                return [instruction]

    def _constant(self, constant: ins.PoolConstant, site: Site) -> Instruction:
        match constant:
            case Number():
                return ins.Push(constant)
            case str():
                return ins.Push(self.literals.string(constant))
            case ClassName(name) if not descriptors.is_array(name):
                return ins.Push(self.literals.mirror(self.classes[name]))
            case ClassName(name) if site.owner.is_library and descriptors.is_reference(name[1:]):
                return ins.Push(self.literals.array_mirror())
            case ClassName():
                raise _Unsupported("the class of an array is not supported")
            case _:
                raise _Unsupported("method handles and dynamic constants are not supported")

    def _invoke(self, invoke: ins.Invoke, site: Site) -> list[Instruction]:
        member = invoke.member
        on_array = descriptors.is_array(member.owner)
        if on_array and member.name == "clone":
            return [ins.Intrinsic(self.runtime("copy"))]
        owner = self.classes["java/lang/Object" if on_array else member.owner]
        if member.owner == "java/lang/reflect/Array" and not site.owner.is_library:
            raise _Unsupported(f"{member} is not supported: jvmobj leaves out reflection")
        _refuse(owner, str(member))
        method = resolve_method(owner, member.name + member.descriptor)
        if method is None or method.is_static != (invoke.kind == "static"):
            raise self._absent(member, site)
        _refuse(method.owner, str(member))
        if member == _NEW_REFERENCES:
            return [ins.NewArray(descriptors.SOME_REFERENCES)]
        if member == _LITERALS:
            return [ins.Push(self.literals.all_strings)]
        if is_intrinsic(method):
            return [ins.Intrinsic(method)]
        if method.key == GET_CLASS:
            return [ins.Dispatch(method.owner, method, self.literals.array_class_getter(site))]
        if method.decode is None and Access.ABSTRACT not in method.access:
            raise _Unsupported(f"{member} is not supported: it is a native method")
        if method.is_static:
            return [*_initialise(method.owner, site), ins.Call(method)]
        if invoke.kind == "special" or method.access & (Access.PRIVATE | Access.FINAL):
            return [ins.Call(method)]
        if owner.descriptor in ARRAY_SUPERTYPES and method.owner.base is None:
            owner = method.owner
        return [ins.Dispatch(owner, method, method)]

    def _invoke_dynamic(self, call: ins.InvokeDynamic, site: Site) -> list[Instruction]:
        match call.bootstrap.owner, call.bootstrap.name:
            case "java/lang/invoke/LambdaMetafactory", _:
                return link_lambda(self.classes, site, call)
            case "java/lang/invoke/StringConcatFactory", _:
                return [ins.Call(self._concatenation.recipe(site, call))]
            case "java/lang/runtime/ObjectMethods", _:
                return [ins.Call(helpers.record_method(site, call))]
            case "java/lang/runtime/SwitchBootstraps", "typeSwitch" | "enumSwitch":
                if method := helpers.pattern_switch(site, call):
                    return [ins.Call(method)]
            case _:
                pass
        raise _Unsupported(f"this use of {call.bootstrap} is not supported")

    def _absent(self, member: Member, site: Site) -> Exception:
        name = f"{member}{printable(member.descriptor) if '(' in member.descriptor else ''}"
        owner = self.classes["java/lang/Object" if member.owner[0] == "[" else member.owner]
        # Every class inherits from a stand-in, so only Object's few methods tell the cases apart.
        inherits = any(each.is_library for each in owner.lineage[:-1])
        if owner.is_library or inherits:
            return _Unsupported(f"{name} is not supported: this JDK or its stand-in lacks it")
        return Rejected(f"{name} does not exist, and {site.source}:{site.line} needs it")


def _refuse(owner: Class, name: str) -> None:
    if topic := refusal(owner):
        raise _Unsupported(f"{name} is not supported: jvmobj leaves out {topic}")


def _initialise(used: Class, site: Site) -> list[Instruction]:
    """Returns a step to initialise the class, unless this code could not run before that."""
    running = site.owner.host or site.owner
    return [] if used in running.lineage else [ins.Initialise(used)]


def _stack_effect(instruction: Instruction) -> tuple[int, str | None]:
    """Returns how many values the instruction takes and the type that it gives, if it is plain."""
    match instruction:
        case ins.Invoke(kind, member):
            parameters, result = descriptors.signature(member.descriptor)
            return len(parameters) + (kind != "static"), result
        case ins.AccessField(member, is_static=True, stores=False):
            return 0, member.descriptor
        case ins.NewNamed() | ins.LoadConstant():
            return 0, descriptors.OBJECT
        case _:
            return 0, None


def _skip_nops(code: Code) -> None:
    """Makes each jump go straight to where its chain of `goto`s leads."""

    def skip(label: Label) -> Label:
        seen: set[Label] = set()
        while label not in seen and (step := code.steps.get(label)) is not None:
            if not isinstance(step.instruction, ins.Nop) or step.next is None:
                break
            seen.add(label)
            label = step.next
        return label

    for label, step in code.steps.items():
        instruction = step.instruction
        if isinstance(instruction, ins.If):
            instruction = replace(instruction, target=skip(instruction.target))
        elif isinstance(instruction, ins.Switch):
            instruction = ins.Switch({key: skip(to) for key, to in instruction.cases.items()})
        following = None if step.next is None else skip(step.next)
        landing = None if step.on_throw is None else skip(step.on_throw)
        code.steps[label] = ins.Step(instruction, following, landing, step.line, step.offset)
