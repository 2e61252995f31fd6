"""Decides when each class is initialised (JVMS 5.5).

A class is *early* if the evaluator could run its initialiser, so that its statics start with
their values and no use needs a check. Any other is *lazy*: its uses test a flag, and the first
one calls a method that is written here.
"""

from .. import instructions as ins
from ..constants import Array, Constant, Instance, Unknown, reachable, zero
from ..instructions import Instruction
from ..linking.assembler import Mark, Protect, Site, assemble, label
from ..linking.linker import Linker
from ..model import Access, Class, Field, Method, Number
from .evaluator import Evaluator, GiveUp

_CLINIT = "<clinit>()V"
# More than this would make the module larger than the code that computes it.
_MOST_OBJECTS = 600
_MOST_ELEMENTS = 8192


class Initialisation:
    def __init__(self, linker: Linker):
        self._linker = linker
        self._early: dict[Class, dict[Field, Constant] | None] = {}
        self._starters: dict[Class, tuple[Field, Method]] = {}

    def lazy_part(self, used: Class) -> Class | None:
        """Returns the class whose flag a use of this one has to test, if any."""
        if _CLINIT in used.methods:
            return None if self._statics(used) is not None else used
        lazy = self._lazy_parents(used)
        return used if len(lazy) > 1 else next(iter(lazy), None)

    def initial_value(self, field: Field) -> Constant:
        """Returns what a static holds when the program starts."""
        statics = self._statics(field.owner) if _CLINIT in field.owner.methods else None
        return self._declared_value(field) if statics is None else statics[field]

    def is_constant(self, field: Field) -> bool:
        """Says whether a field is static and always has its initial value."""
        if not (field.is_static and field.is_final):
            return False
        return _CLINIT not in field.owner.methods or self._statics(field.owner) is not None

    def starter(self, lazy: Class) -> tuple[Field, Method]:
        """Returns a lazy class's flag, and the method to call while that is zero."""
        if lazy not in self._starters:
            self._starters[lazy] = self._write_starter(lazy)
        return self._starters[lazy]

    def _declared_value(self, field: Field) -> Constant:
        if isinstance(field.initial, str):
            return self._linker.literals.string(field.initial)
        return zero(field.descriptor) if field.initial is None else field.initial

    def _lazy_parents(self, child: Class) -> list[Class]:
        return list(dict.fromkeys(filter(None, map(self.lazy_part, _parents(child)))))

    def _statics(self, owner: Class) -> dict[Field, Constant] | None:
        """Returns the statics after the initialiser, or None if the class is lazy."""
        if owner not in self._early:
            # While it is evaluated the class counts as lazy, so initialisers in a cycle give up.
            self._early[owner] = None
            if not self._lazy_parents(owner):
                self._early[owner] = self._evaluate(owner)
        return self._early[owner]

    def _evaluate(self, owner: Class) -> dict[Field, Constant] | None:
        def require(used: Class) -> None:
            if self.lazy_part(used) not in (None, owner):
                raise GiveUp

        def constant(field: Field) -> Constant:
            if not self.is_constant(field):
                raise GiveUp
            return self.initial_value(field)

        evaluator = Evaluator(self._linker, owner, require, constant)
        statics = evaluator.statics
        statics |= {f: self._declared_value(f) for f in owner.fields.values() if f.is_static}
        try:
            evaluator.call(owner.methods[_CLINIT], [])
        except (GiveUp, LookupError):  # Malformed code is reported if it is emitted.
            return None
        found = reachable(list(statics.values()))
        made = [each for each in found if not isinstance(each, Unknown) and each.maker is owner]
        elements = sum(len(each.elements) for each in made if isinstance(each, Array))
        if len(made) > _MOST_OBJECTS or elements > _MOST_ELEMENTS:
            return None
        _freeze(made, statics)
        return {field: _spoilt(value) or value for field, value in statics.items()}

    def _write_starter(self, lazy: Class) -> tuple[Field, Method]:
        started = Field(lazy, Access.STATIC, "<started>", "I")
        failed = Field(lazy, Access.STATIC, "<failed>", "I")
        one, fresh, handler = ins.Push(Number("I", 1)), label(0), label(1)
        runtime = self._linker.runtime
        body: list[Instruction] = [
            *(ins.Get(failed), ins.If("eq", 1, fresh)),
            *(ins.Call(runtime("initialiserFailedBefore")), ins.Throw()),
            *(Mark(fresh), one, ins.Put(started), Protect(handler)),
            *map(ins.Initialise, self._lazy_parents(lazy)),
            *([ins.Call(lazy.methods[_CLINIT])] if _CLINIT in lazy.methods else []),
            *(ins.Return(), Protect(None), Mark(handler), ins.Landing((), wraps=True)),
            *(one, ins.Put(failed), ins.Push(Number("I", 0)), ins.Put(started)),
            *(ins.Call(runtime("initialiserFailed")), ins.Throw()),
        ]
        return started, assemble(Site(lazy, lazy.source), "<start>", "()V", body)


def _parents(child: Class) -> list[Class]:
    """Returns the classes to initialise first: the base, and interfaces with default methods."""
    if child.is_interface:
        return []

    def with_defaults(interface: Class) -> list[Class]:
        inherited = [each for parent in interface.interfaces for each in with_defaults(parent)]
        has_default = any(m.decode and not m.is_static for m in interface.methods.values())
        return [*inherited, interface] if has_default else inherited

    return child.lineage[1:2] + [each for own in child.interfaces for each in with_defaults(own)]


def _freeze(made: list[Instance | Array], statics: dict[Field, Constant]) -> None:
    """Marks the arrays that nothing writes to: of strings, of enum constants, and of boxes."""
    strings = (e for e in made if isinstance(e, Instance) and e.type.name == "java/lang/String")
    frozen = [value for each in strings for value in each.cells.values()]
    for field, value in statics.items():
        is_enum = field.name == "$VALUES" and Access.ENUM in field.owner.access
        if is_enum or field.owner.name.startswith("java/lang/Boxes$"):
            frozen.append(value)
    for each in frozen:
        if isinstance(each, Array):
            each.is_frozen = True


def _spoilt(value: Constant) -> Unknown | None:
    return next((each for each in reachable([value]) if isinstance(each, Unknown)), None)
