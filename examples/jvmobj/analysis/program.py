"""Runs the analyses from the entry method, and holds what they found."""

from .. import descriptors
from .. import instructions as ins
from ..errors import Rejected, printable
from ..instructions import Instruction, Step
from ..linking.assembler import Site, assemble, load_all
from ..linking.linker import Linker
from ..loading.classes import Classes
from ..model import Method, Number, java_name
from .catching import Catching
from .faults import Fault
from .initialisation import Initialisation
from .reachability import Reachability

_MAIN_ARGUMENTS = (f"[{descriptors.STRING}",)
_NEVER_THROWN = "java/lang/StackOverflowError"


class Program:
    def __init__(self, classes: Classes, entry: str):
        self.classes = classes
        self.linker = Linker(classes)
        self.initialisation = Initialisation(self.linker)
        self.reachability = Reachability(self.linker, self.initialisation)
        self.root = _caller_of(_find_entry(classes, entry))
        self.reachability.explore(self.root)
        # The JVM's own exceptions are objects too, and may bring more handlers to life.
        while True:
            self.catching = Catching(self.linker, self.reachability)
            factories = map(self.factory, self.catching.catchable_faults())
            if not (new := [each for each in factories if each not in self.reachability.methods]):
                break
            for factory in new:
                self.reachability.explore(factory)
        self.warnings = list(dict.fromkeys(self._inspect_users_code()))

    def factory(self, fault: Fault) -> Method:
        return self.linker.runtime(fault.factory)

    def _inspect_users_code(self) -> list[str]:
        """Returns a warning for each stop, and rejects a handler that would be wrongly skipped."""
        warnings: list[str] = []
        for method, edges in self.reachability.methods.items():
            steps = self.linker.code(method).steps.items()
            for label, step in () if method.owner.is_library else steps:
                if isinstance(step.instruction, ins.Stop) and label in edges:
                    warnings.append(
                        f"{method.source}:{step.line}: warning: {step.instruction.reason}"
                    )
                elif isinstance(step.instruction, ins.Landing):
                    self._check_handlers(method, step, step.instruction)
        return warnings

    def _check_handlers(self, method: Method, step: Step, landing: ins.Landing) -> None:
        if _NEVER_THROWN in landing.catches:
            where = f"{method.source}:{step.line}"
            raise Rejected(f"{where} catches {java_name(_NEVER_THROWN)}, which jvmobj never throws")


def _find_entry(classes: Classes, entry: str) -> Method:
    class_name, _, name = entry.rpartition(".")
    if not class_name:
        raise Rejected(f"the entry is written Class.method, not {entry!r}")
    owner = classes[class_name.replace(".", "/")]
    named = [each for each in owner.methods.values() if each.name == name and each.is_static]
    if not named:
        raise Rejected(f"{owner} has no static method {printable(name)}")
    fitting = [
        each
        for each in named
        if not descriptors.is_reference(each.result)
        and (
            each.parameters == _MAIN_ARGUMENTS
            or not any(map(descriptors.is_reference, each.parameters))
        )
    ]
    if not fitting:
        raise Rejected(
            f"{named[0]} must take numbers or a String[], and return a number or nothing"
        )
    if len(fitting) > 1:
        raise Rejected(f"{named[0]} is overloaded, and so cannot be the entry")
    return fitting[0]


def _caller_of(entry: Method) -> Method:
    """Returns a method that initialises the entry's class and calls it."""
    arguments: list[Instruction] = load_all(entry.parameters)
    descriptor = entry.descriptor
    if entry.parameters == _MAIN_ARGUMENTS:
        arguments = [ins.Push(Number("I", 0)), ins.NewArray(_MAIN_ARGUMENTS[0])]
        descriptor = f"(){entry.result}"
    body = [ins.Initialise(entry.owner), *arguments, ins.Call(entry), ins.Return()]
    return assemble(Site(entry.owner, entry.source), "<run>", descriptor, body)
