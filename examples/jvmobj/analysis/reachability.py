"""Finds the steps that may run and the classes that may have objects: rapid type analysis.

It goes step by step, and work that needs an object of some class waits until one can exist. So
the code behind `if (node instanceof TreeNode)`, or in a handler for an exception that nothing
makes, costs nothing. Every set only grows, and each step is visited once.
"""

from collections import defaultdict, deque
from collections.abc import Callable
from functools import partial

from .. import descriptors
from .. import instructions as ins
from ..constants import Array, Constant, Instance, Unknown
from ..instructions import Instruction, Label, Step
from ..linking.linker import Linker
from ..loading.classes import ARRAY_SUPERTYPES
from ..model import Class, Field, Method, Number
from .faults import may_throw
from .initialisation import Initialisation
from .numbers import TESTS

Edges = dict[Label, dict[Label, None]]
"""For each step that may run, the steps that may follow it, by a throw or otherwise."""


class Reachability:
    """The analysis and its results. Dictionaries with no values are sets that keep their order."""

    def __init__(self, linker: Linker, initialisation: Initialisation):
        self._linker = linker
        self._initialisation = initialisation
        self._work = deque[Callable[[], object]]()
        self._visited: set[tuple[Method, Label]] = set()
        self._watchers = defaultdict[Class, list[Callable[[Class], object]]](list)
        self._constants: set[Instance | Array] = set()
        self._unread = defaultdict[Field, list[Constant]](list)
        self.methods: dict[Method, Edges] = {}
        self.made = defaultdict[Class, dict[Class, None]](dict)
        """For each class or interface, its subclasses that may have objects."""
        self.array_types: dict[str, None] = {}
        self.targets: dict[ins.Dispatch, dict[Class, Method]] = {}
        self.used_fields: set[Field] = set()
        self.read_fields: set[Field] = set()

    def explore(self, root: Method) -> None:
        """Adds a method, and all that follows from it."""
        self._reach(root)
        while self._work:
            self._work.popleft()()

    def callees(self, instruction: Instruction) -> list[Method]:
        """Returns the reached methods that the instruction may call."""
        match instruction:
            case ins.Call(method) if method in self.methods:
                return [method]
            case ins.Dispatch():
                return list(dict.fromkeys(self.targets.get(instruction, {}).values()))
            case ins.Initialise(used) if lazy := self._initialisation.lazy_part(used):
                return [self._initialisation.starter(lazy)[1]]
            case _:
                return []

    def _reach(self, method: Method) -> None:
        if method not in self.methods:
            self.methods[method] = {}
            self._work.append(partial(self._visit, method, self._linker.code(method).entry))

    def _follow(self, method: Method, source: Label, target: Label | None) -> None:
        if target is not None:
            self.methods[method].setdefault(source, {})[target] = None
            self._work.append(partial(self._visit, method, target))

    def _visit(self, method: Method, label: Label) -> None:
        if (method, label) in self._visited:
            return
        self._visited.add((method, label))
        self.methods[method].setdefault(label, {})
        step = self._linker.code(method).steps[label]
        if may_throw(step.instruction):
            self._follow(method, label, step.on_throw)
        if self._settle_branch(method, label, step):
            return

        def proceed() -> None:
            self._note(step.instruction)
            for target in step.successors():
                self._follow(method, label, target)

        if (receiver := receiver_class(step.instruction)) is not None:
            self._once_made(receiver, proceed)
        elif not isinstance(self._static_value(step.instruction), Unknown):
            proceed()

    def _static_value(self, instruction: Instruction) -> Constant:
        if isinstance(instruction, ins.Get) and instruction.field.is_static:
            return self._initialisation.initial_value(instruction.field)
        return None

    def _settle_branch(self, method: Method, label: Label, step: Step) -> bool:
        """Handles a constant or a class test with the branch on it, and says whether it did."""
        branch_label = step.next
        branch = None if branch_label is None else self._linker.code(method).steps.get(branch_label)
        if branch_label is None or branch is None or not isinstance(branch.instruction, ins.If):
            return False
        jump = branch.instruction
        if jump.operands != 1:
            return False

        def take(value: float) -> None:
            self.methods[method][label][branch_label] = None
            target = jump.target if TESTS[jump.test](value, 0) else branch.next
            self._follow(method, branch_label, target)

        match step.instruction:
            case ins.Get(field) if self._initialisation.is_constant(field):
                if not isinstance(value := self._initialisation.initial_value(field), Number):
                    return False
                take(value.value)
            case ins.InstanceOf(tested) if tested[0] == "L" and tested not in ARRAY_SUPERTYPES:
                take(0)
                self._once_made(self._linker.classes.of(tested), partial(take, 1))
            case _:
                return False
        return True

    def _note(self, instruction: Instruction) -> None:
        match instruction:
            case ins.Push(value):
                self._add_constant(value)
            case ins.New(made):
                self._instantiate(made)
            case ins.Construct(made):
                self._instantiate(made)
                self.used_fields.update(made.fields.values())
            case ins.NewArray(descriptor):
                self._add_array_type(descriptor)
            case ins.Get(field):
                self.used_fields.add(field)
                self.read_fields.add(field)
                for value in (self._static_value(instruction), *self._unread.pop(field, [])):
                    self._add_constant(value)
            case ins.Put(field):
                self.used_fields.add(field)
            case ins.Call(method):
                self._reach(method)
            case ins.Dispatch(receiver) if instruction not in self.targets:
                self.targets[instruction] = {}
                self._for_each_made(receiver, partial(self._select, instruction))
            case ins.Initialise(used) if lazy := self._initialisation.lazy_part(used):
                self._reach(self._initialisation.starter(lazy)[1])
            case _:
                pass

    def _select(self, call: ins.Dispatch, receiver: Class) -> None:
        if (target := self._linker.select(receiver, call.method)) is not None:
            self.targets[call][receiver] = target
            self._reach(target)

    def _add_constant(self, value: Constant) -> None:
        if not isinstance(value, Instance | Array) or value in self._constants:
            return
        self._constants.add(value)
        if isinstance(value, Array):
            self._add_array_type(value.descriptor)
            held = value.elements if descriptors.is_reference(value.descriptor[1:]) else []
        else:
            self._instantiate(value.type)
            held = [each for field, each in value.cells.items() if field in self.read_fields]
            for field, each in value.cells.items():
                if field not in self.read_fields:
                    self._unread[field].append(each)
        self._work.extend(partial(self._add_constant, each) for each in held)

    def _add_array_type(self, descriptor: str) -> None:
        self.array_types[descriptor] = None
        # An array answers calls as a plain Object does.
        self._instantiate(self._linker.classes["java/lang/Object"])

    def _instantiate(self, made: Class) -> None:
        if made not in self.made[made]:
            for supertype in made.supertypes.values():
                self.made[supertype][made] = None
                self._work.extend(partial(watcher, made) for watcher in self._watchers[supertype])

    def _for_each_made(self, supertype: Class, action: Callable[[Class], object]) -> None:
        self._watchers[supertype].append(action)
        self._work.extend(partial(action, made) for made in self.made[supertype])

    def _once_made(self, supertype: Class, action: Callable[[], object]) -> None:
        pending = [action]
        if self.made[supertype]:
            action()
        else:
            self._watchers[supertype].append(lambda _: pending and pending.pop()())


def receiver_class(instruction: Instruction) -> Class | None:
    """Returns the class of which the instruction needs an object, to get past its null check."""
    match instruction:
        case ins.Get(member) | ins.Put(member) | ins.Call(member) if not member.is_static:
            return member.owner
        case ins.Dispatch(receiver):
            return receiver
        case _:
            return None
