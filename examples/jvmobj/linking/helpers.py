"""Writes static methods for records, pattern switches and nested arrays."""

from collections.abc import Iterator

from .. import descriptors
from .. import instructions as ins
from ..descriptors import OBJECT, STRING, is_reference, signature
from ..instructions import ClassName, Dynamic, Handle, Instruction
from ..model import Member, Method, Number
from .assembler import BOXES, MACHINE, Goto, Mark, Site, assemble, label, static, virtual

_BUILDER = "java/lang/StringBuilder"
_NEW_BUILDER = [
    ins.NewNamed(_BUILDER),
    ins.Shuffle("dup"),
    ins.Invoke("special", Member(_BUILDER, "<init>", "()V")),
]
_RETURN_STRING = [virtual(_BUILDER, "toString", f"(){STRING}"), ins.Return()]


def _int(value: int) -> Instruction:
    return ins.Push(Number("I", value))


def _append(descriptor: str) -> Instruction:
    if is_reference(descriptor) and descriptor != STRING:
        descriptor = OBJECT
    elif descriptor in ("B", "S"):
        descriptor = "I"
    return virtual(_BUILDER, "append", f"({descriptor})L{_BUILDER};")


def _append_text(text: str) -> list[Instruction]:
    return [ins.LoadConstant(text), _append(STRING)] if text else []


def record_method(site: Site, call: ins.InvokeDynamic) -> Method:
    """Returns `toString`, `hashCode` or `equals` of the record that the site is in."""
    components = [each.member for each in call.arguments if isinstance(each, Handle)]
    write = {"toString": _record_string, "hashCode": _record_hash, "equals": _record_equals}
    return assemble(site, f"<{call.name}>", call.descriptor, write[call.name](site, components))


def _component(slot: int, member: Member) -> list[Instruction]:
    return [ins.Load(slot), ins.AccessField(member, is_static=False, stores=False)]


def _record_string(site: Site, components: list[Member]) -> Iterator[Instruction]:
    yield from (*_NEW_BUILDER, *_append_text(f"{site.owner.simple_name}["))
    for position, member in enumerate(components):
        yield from _append_text(f"{', ' if position else ''}{member.name}=")
        yield from (*_component(0, member), _append(member.descriptor))
    yield from (*_append_text("]"), *_RETURN_STRING)


def _record_hash(site: Site, components: list[Member]) -> Iterator[Instruction]:
    yield _int(0)
    for position, member in enumerate(components):
        yield from (_int(31), ins.Arithmetic("mul", "I"), *_component(0, member))
        if is_reference(member.descriptor):
            null = label(position)
            yield from (ins.If("eq", 1, null), *_component(0, member))
            yield virtual(descriptors.class_name(member.descriptor), "hashCode", "()I")
            yield from (ins.Arithmetic("add", "I"), Mark(null))
        else:
            yield static(BOXES[member.descriptor][0], "hashCode", f"({member.descriptor})I")
            yield ins.Arithmetic("add", "I")
    yield ins.Return()


def _record_equals(site: Site, components: list[Member]) -> Iterator[Instruction]:
    differs = label(len(components))
    yield from (ins.Load(1), ins.InstanceOf(site.owner.descriptor), ins.If("eq", 1, differs))
    for position, member in enumerate(components):
        kind, both = member.descriptor, _component(0, member) + _component(1, member)
        yield from both
        if is_reference(kind):
            same = label(position)
            yield from (ins.If("eq", 2, same), *_component(0, member), ins.If("eq", 1, differs))
            yield from (*both, virtual(descriptors.class_name(kind), "equals", f"({OBJECT})Z"))
            yield from (ins.If("eq", 1, differs), Mark(same))
        elif descriptors.on_stack(kind) == "I":
            yield ins.If("ne", 2, differs)
        else:
            yield from (
                static(BOXES[kind][0], "compare", f"({kind}{kind})I"),
                ins.If("ne", 1, differs),
            )
    yield from (_int(1), ins.Return(), Mark(differs), _int(0), ins.Return())


def pattern_switch(site: Site, call: ins.InvokeDynamic) -> Method | None:
    """Returns a method that finds the first case to match, or None if a case is unsupported."""
    body = [ins.Load(0), ins.If("ne", 1, label(0)), _int(-1), ins.Return(), Mark(label(0))]
    for position, case in enumerate(call.arguments):
        if (test := _matches(case, call)) is None:
            return None
        skip = label(position + 1)
        # The second argument is the case to start from, after a guard has failed.
        body += [ins.Load(1), _int(position), ins.If("gt", 2, skip), ins.Load(0), *test]
        body += [ins.If("eq", 1, skip), _int(position), ins.Return(), Mark(skip)]
    body += [_int(len(call.arguments)), ins.Return()]
    return assemble(site, "<switch>", call.descriptor, body)


def _matches(case: ins.PoolConstant, call: ins.InvokeDynamic) -> list[Instruction] | None:
    """Returns what turns the value on the stack into whether it matches the case."""
    match case:
        case ClassName(name):
            return [ins.InstanceOf(descriptors.of_class(name))]
        case Number("I"):
            return [ins.Push(case), static(MACHINE, "isBoxOf", f"({OBJECT}I)Z")]
        case str() if call.bootstrap.name == "typeSwitch":
            equals = virtual("java/lang/String", "equals", f"({OBJECT})Z")
            return [ins.LoadConstant(case), ins.Shuffle("swap", 1, 1), equals]
        case str(name):
            enum = signature(call.descriptor).parameters[0]
        case Dynamic((Handle(), Dynamic((Handle(), str(class_name))), str(name))):
            enum = descriptors.of_class(class_name.replace(".", "/"))
        case _:
            return None
    names = [ins.LoadConstant(ClassName(descriptors.class_name(enum))), ins.LoadConstant(name)]
    return [*names, static(MACHINE, "isConstant", f"({OBJECT}Ljava/lang/Class;{STRING})Z")]


def nested_arrays(site: Site, descriptor: str, dimensions: int) -> Method:
    """Returns a method that does what `multianewarray` does."""
    body: list[Instruction] = []
    # A negative length fails even if an outer one is zero, and the first to be negative fails.
    for level in range(dimensions):
        body += [ins.Load(level), ins.If("ge", 1, label(level)), ins.Load(level)]
        body += [ins.NewArray(descriptor), ins.Return(), Mark(label(level))]

    def fill(level: int) -> list[Instruction]:
        make: list[Instruction] = [ins.Load(level), ins.NewArray(descriptor[level:])]
        if level == dimensions - 1:
            return make
        index = dimensions + level
        again, done = label(dimensions + 2 * level), label(dimensions + 2 * level + 1)
        return [
            *(*make, _int(0), ins.Store(index), Mark(again)),
            *(ins.Load(index), ins.Load(level), ins.If("ge", 2, done)),
            *(ins.Shuffle("dup"), ins.Load(index), *fill(level + 1), ins.StoreElement(OBJECT)),
            *(ins.Increment(index, 1), Goto(again), Mark(done)),
        ]

    body += [*fill(0), ins.Return()]
    return assemble(site, "<arrays>", f"({'I' * dimensions}){descriptor}", body)
