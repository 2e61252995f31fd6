"""The types and the names that Java's things have in the module."""

from typing import TypeAlias

from xdsl.dialects.builtin import SymbolRefAttr, f32, f64, i8, i16, i32, i64
from xdsl.ir import Attribute, TypeAttribute

from xdsl_escape.dialects import obj

from .. import descriptors
from ..constants import Array, Instance
from ..errors import printable
from ..instructions import Dispatch
from ..model import Class, Field, Method

_CELLS = {"Z": i8, "B": i8, "C": i16, "S": i16, "I": i32, "J": i64, "F": f32, "D": f64}

Entity: TypeAlias = Class | Method | Field | Instance | Array


def cell_type(descriptor: str) -> TypeAttribute:
    """Returns the type of a field or an element."""
    return _CELLS.get(descriptor, obj.ref)


def value_type(descriptor: str) -> Attribute:
    """Returns the type of a local, an argument or a result."""
    return cell_type(descriptors.on_stack(descriptor))


def result_types(method: Method) -> list[Attribute]:
    return [] if method.result == "V" else [value_type(method.result)]


class Symbols:
    """Gives each thing a readable name of its own, whatever it is called in its class file."""

    def __init__(self, root: Method):
        self._names: dict[Entity, str] = {root: "run"}
        self._uses: dict[str, int] = {}
        self._selectors: dict[tuple[Class, Method], str] = {}
        self.entities: dict[str, Entity] = {"run": root}
        self.targets: dict[str, dict[Class, Method]] = {}
        """For each selector, the method of each class that some call of it may meet."""

    def __getitem__(self, entity: Entity) -> str:
        if entity not in self._names:
            name = stem = _stem(entity)
            while name in self.entities:
                self._uses[stem] = self._uses.get(stem, 1) + 1
                name = f"{stem}.{self._uses[stem]}"
            self._names[entity] = name
            self.entities[name] = entity
        return self._names[entity]

    def field(self, field: Field) -> SymbolRefAttr:
        return SymbolRefAttr(self[field.owner], [self.field_name(field)])

    def field_name(self, field: Field) -> str:
        namesakes = [each for each in field.owner.fields.values() if each.name == field.name]
        # The JVM tells fields apart by type too, and no name of its own has a dot.
        return printable(field.name) + (f".{namesakes.index(field)}" if namesakes[1:] else "")

    def selector(self, call: Dispatch, targets: dict[Class, Method]) -> str:
        """Names the receiver's static type too, so that passes see only the methods it can mean."""
        if (key := (call.receiver, call.method)) not in self._selectors:
            name = f"{self[call.receiver]}.{printable(call.method.key)}"
            while name in self.targets:
                name += "'"
            self._selectors[key] = name
            self.targets[name] = {}
        self.targets[self._selectors[key]] |= targets
        return self._selectors[key]


def _stem(entity: Entity) -> str:
    match entity:
        case Instance():
            return f"constant.{_stem(entity.type).rpartition('.')[2]}"
        case Array():
            return "constant.array"
        case Class() if entity.host is not None:
            return "".join(str(entity).rsplit(".", 1))
        case Class():
            return str(entity)
        case _:
            return f"{_stem(entity.owner)}.{printable(entity.name).strip('<>')}"
