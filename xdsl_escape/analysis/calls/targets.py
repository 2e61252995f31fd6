"""Finds the methods that an invoke may reach, given the classes that its receiver may have."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation

from xdsl_escape.dialects import obj
from xdsl_escape.semantics.obj import Instance
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.support.graphs import bits, children

# A set of classes is a bit mask. Those of the module come after these two.
UNKNOWN_CLASS = 1
"""The class of an object that unknown code may have made or changed."""
ARRAY_CLASS = 2
_FIRST_CLASS = 2


class Selector(NamedTuple):
    """The name and type that a method must have to answer an invoke."""

    method: str
    inputs: tuple[Attribute, ...]
    outputs: tuple[Attribute, ...]

    @staticmethod
    def of(invoke: Operation, method: str) -> "Selector":
        return Selector(method, tuple(invoke.operand_types), tuple(invoke.result_types))


class Targets:
    """The methods of an invoke. All invokes with the same selector and classes share one."""

    def __init__(self, classes: Mapping[FuncOp, Sequence[Shape]], *, is_open: bool, is_total: bool):
        self.classes = classes
        """Each function, and the exact classes for which it is the method."""
        self.functions = tuple(classes)
        self.is_open = is_open
        """The receiver may also be of a class that we cannot see."""
        self.is_total = is_total
        """Every object that may be the receiver has the method."""

    @cached_property
    def by_class(self) -> Mapping[Shape, FuncOp]:
        return {shape: function for function, shapes in self.classes.items() for shape in shapes}


class Hierarchy:
    """The classes of one module, as they were when it was first asked."""

    def __init__(self, module: ModuleOp):
        self.is_open = "obj.open_world" in module.attributes
        self._classes = [Instance(op) for op in children(module) if isinstance(op, obj.ClassOp)]
        self._bits: dict[Shape | None, int] = {
            shape: 1 << i for i, shape in enumerate(self._classes, _FIRST_CLASS)
        }
        self.every_class = sum(self._bits.values())
        self._targets: dict[tuple[Selector, int, bool], Targets] = {}
        self._accepted: dict[tuple[Attribute, bool], int] = {}
        self._introducing: dict[Selector, tuple[obj.ClassOp, ...]] = {}

    @property
    def has_methods(self) -> bool:
        return bool(self._answers)

    def note_unbound(self, functions: Collection[FuncOp]) -> None:
        """Forgets methods that have been unbound, as no invoke that can run reaches them."""
        for answers in self._answers.values():
            for function in [function for function in answers if function in functions]:
                del answers[function]
        known = self._targets.items()
        self._targets = {k: to for k, to in known if not any(f in functions for f in to.functions)}

    def class_of(self, shape: Shape | None) -> int:
        """Returns the bit of the class. Any shape but that of an instance is an array."""
        return self._bits.get(shape, ARRAY_CLASS)

    def members(self, classes: int) -> Iterator[Instance]:
        return (self._classes[position] for position in bits(classes >> _FIRST_CLASS))

    def accepted_by(self, test: obj.InstanceOfOp) -> int:
        """Returns the classes for which the test is true."""
        if (key := (test.class_name, test.exact is None)) not in self._accepted:
            tested = test.tested()
            self._accepted[key] = sum(
                self._bits[shape]
                for shape, supertypes in self._supertypes.items()
                if (tested in supertypes if test.exact is None else tested is shape.class_op)
            )
        return self._accepted[key]

    @cached_property
    def _supertypes(self) -> dict[Instance, set[Operation]]:
        return {shape: {*shape.class_op.supertypes()} for shape in self._classes}

    def having(self, field: Hashable) -> int:
        """Returns the classes whose objects have the field."""
        return self._owners.get(field, 0)

    def answers(self, selector: Selector) -> Mapping[FuncOp, int]:
        """Returns each function that is such a method, and the classes for which it is."""
        return self._answers.get(selector, {})

    def targets(self, selector: Selector, classes: int = UNKNOWN_CLASS) -> Targets:
        is_total = not classes & ~self._answering(selector)
        classes = UNKNOWN_CLASS if classes & UNKNOWN_CLASS else classes & self._answering(selector)
        if (selector, classes, is_total) not in self._targets:
            possible = -1 if classes == UNKNOWN_CLASS else classes
            answers = ((to, own & possible) for to, own in self.answers(selector).items())
            self._targets[selector, classes, is_total] = Targets(
                {function: list(self.members(own)) for function, own in answers if own},
                is_open=self.is_open and classes == UNKNOWN_CLASS,
                is_total=is_total,
            )
        return self._targets[selector, classes, is_total]

    def introducing(self, selector: Selector) -> tuple[obj.ClassOp, ...]:
        """Returns the topmost classes that have such a method. Their subclasses have it too."""
        if selector not in self._introducing:
            own = dict.fromkeys(shape.class_op for shape in self.members(self._answering(selector)))
            self._introducing[selector] = tuple(op for op in own if op.base_class() not in own)
        return self._introducing[selector]

    def _answering(self, selector: Selector) -> int:
        return sum(self.answers(selector).values())

    @cached_property
    def _owners(self) -> dict[Hashable, int]:
        owners: dict[Hashable, int] = {}
        for shape in self._classes:
            for field in shape.class_op.all_fields():
                owners[field.symbol] = owners.get(field.symbol, 0) | self._bits[shape]
        return owners

    @cached_property
    def _answers(self) -> dict[Selector, dict[FuncOp, int]]:
        answers: dict[Selector, dict[FuncOp, int]] = {}
        for shape in self._classes:
            for name, method in shape.class_op.all_methods().items():
                function = method.function()
                type = function.function_type
                own = answers.setdefault(Selector(name, type.inputs.data, type.outputs.data), {})
                own[function] = own.get(function, 0) | self._bits[shape]
        return answers
