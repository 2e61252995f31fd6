"""Writes the class for a lambda or method reference, as `LambdaMetafactory` does in a JVM.

The class has a field for each captured value, and a method that forwards to the lambda's body.
"""

from .. import descriptors
from .. import instructions as ins
from ..constants import Instance
from ..descriptors import is_reference, on_stack, signature
from ..instructions import ClassName, Handle, Instruction, InvokeKind, PoolConstant
from ..loading.classes import Classes
from ..model import Access, Class, Field, Number
from .assembler import BOXES, Site, assemble, load_all, static, virtual

_CONSTRUCTOR = 8
_KINDS: dict[int, InvokeKind] = {
    5: "virtual",
    6: "static",
    7: "special",
    _CONSTRUCTOR: "special",
    9: "interface",
}
_SERIALIZABLE = 1
_UNBOXED = {descriptors.of_class(box): primitive for primitive, (box, _) in BOXES.items()}


def link_lambda(classes: Classes, site: Site, call: ins.InvokeDynamic) -> list[Instruction]:
    """Returns the instructions that turn the captured values into the lambda's object."""
    match call.arguments:
        case (str(erased), Handle() as target, str(exact), *extras) if target.kind in _KINDS:
            pass
        case _:
            raise ValueError("a lambda has the wrong arguments")
    captured, interface = signature(call.descriptor)
    made = Class(
        f"{site.owner.name}$$Lambda",
        Access.FINAL,
        classes["java/lang/Object"],
        [classes.of(interface), *(classes[name] for name in _markers(extras))],
        site.owner.is_library,
        site.source,
        host=site.owner,
    )
    classes.define(made)
    for position, descriptor in enumerate(captured):
        field = Field(made, Access.FINAL, f"captured{position}", descriptor)
        made.fields[field.name, descriptor] = field
    bridges = [each for each in extras if isinstance(each, str)]
    for descriptor in (erased, *bridges):
        body = _forward(made, descriptor, exact, target)
        method = assemble(site._replace(owner=made), call.name, descriptor, body, Access.PUBLIC)
        made.methods[method.key] = method
    # As in a JVM, a lambda that captures nothing is one object however often it is evaluated.
    return [ins.Initialise(made), ins.Construct(made) if captured else ins.Push(Instance(made))]


def _markers(extras: list[PoolConstant]) -> list[str]:
    names = [each.name for each in extras if isinstance(each, ClassName)]
    if extras and isinstance(extras[0], Number) and int(extras[0].value) & _SERIALIZABLE:
        names.append("java/io/Serializable")
    return names


def _forward(made: Class, descriptor: str, exact: str, target: Handle) -> list[Instruction]:
    owner = descriptors.of_class(target.member.owner)
    wanted, returned = signature(target.member.descriptor)
    body: list[Instruction] = []
    if target.kind == _CONSTRUCTOR:
        body += [ins.NewNamed(target.member.owner), ins.Shuffle("dup")]
        returned = owner
    elif _KINDS[target.kind] != "static":
        wanted = (owner, *wanted)
    for field in made.fields.values():
        body += [ins.Load(0), ins.Get(field)]
    given, result = signature(descriptor)
    arguments = given, signature(exact).parameters, wanted[len(made.fields) :]
    for load, erased, precise, parameter in zip(load_all(given, 1), *arguments, strict=True):
        body += [load, *_adapt(erased, precise), *_adapt(precise, parameter)]
    body.append(ins.Invoke(_KINDS[target.kind], target.member))
    if result != "V":
        body += _adapt(returned, result)
    return [*body, ins.Return()]


def _adapt(source: str, target: str) -> list[Instruction]:
    """Returns the cast, boxing, unboxing or widening that takes a value to the target type."""
    if source == target:
        return []
    if is_reference(source) and is_reference(target):
        return [ins.Cast(target)]
    if is_reference(target):
        box = BOXES[source][0]
        return [static(box, "valueOf", f"({source})L{box};")]
    if not is_reference(source):
        return [] if on_stack(source) == on_stack(target) else [ins.Convert(target)]
    primitive = _UNBOXED.get(source, target)
    box, unbox = BOXES[primitive]
    if source not in _UNBOXED and target not in ("Z", "C"):
        box = "java/lang/Number"
    unboxed = [ins.Cast(f"L{box};"), virtual(box, unbox, f"(){primitive}")]
    return [*unboxed, *_adapt(primitive, target)]
