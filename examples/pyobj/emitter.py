"""Builds the body of one function: located ops, guards, and `cf` blocks in SSA form.

A variable is the SSA value last assigned to it. Where paths meet, it becomes a block argument if
they disagree, and is forgotten if one of them lacks it.
"""

import ast
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from xdsl.dialects import arith, cf
from xdsl.dialects.builtin import (
    FileLineColLoc,
    FloatAttr,
    IntAttr,
    IntegerAttr,
    StringAttr,
    f64,
    i1,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from xdsl_escape.dialects import obj

from .model import Literal
from .source import position


@dataclass
class Path:
    """What is known at the end of an unfinished block."""

    block: Block
    variables: dict[str, SSAValue] = field(default_factory=dict)
    not_none: frozenset[SSAValue] = frozenset()

    def continued_in(self, block: Block) -> "Path":
        return replace(self, block=block, variables=dict(self.variables))


# A place in the code that is yet to be emitted: the paths that lead there.
Label = list[Path]

# Carries an exception to where the paths to its handler meet.
_THROWN = "thrown.value"


def constant_attribute(number: float) -> IntegerAttr | FloatAttr:
    if isinstance(number, float):
        return FloatAttr(number, f64)
    return IntegerAttr(int(number), i1 if isinstance(number, bool) else i64)


class Emitter:
    def __init__(
        self, file: str, node: ast.AST, inputs: Sequence[Attribute], results: Sequence[Attribute]
    ):
        self.region = Region(Block(arg_types=inputs))
        self.path = Path(self.region.block)
        self.reachable = True
        self.results = results
        # Emits the way out for when an integer outgrows 64 bits. Without one, integers wrap.
        self.on_overflow: Callable[[], None] | None = None
        # Whether a failed check throws, or stops the program with a fuller message.
        self.checks_throw = False
        # Where an exception goes within this function, innermost last.
        self.handlers: list[Label] = []
        self._file = StringAttr(file)
        self._node = node

    @contextmanager
    def at(self, node: ast.AST) -> Generator[None]:
        """Ops emitted within get this position, which `explain` and run-time errors show."""
        outer, self._node = self._node, node
        yield
        self._node = outer

    def locate(self, op: Operation) -> Operation:
        op.location = FileLineColLoc(self._file, *map(IntAttr, position(self._node)))
        return op

    def add(self, op: Operation) -> Sequence[SSAValue]:
        self.path.block.add_op(self.locate(op))
        return op.results

    def __call__(self, op: Operation) -> SSAValue:
        (result,) = self.add(op)
        return result

    def constant(self, literal: Literal) -> SSAValue:
        if literal is None:
            return self(obj.NullOp())
        return self(arith.ConstantOp(constant_attribute(literal)))

    def compare(self, left: SSAValue, predicate: str, right: SSAValue | int) -> SSAValue:
        right = self.constant(right) if isinstance(right, int) else right
        return self(arith.CmpiOp(left, right, predicate))

    def negate(self, condition: SSAValue) -> SSAValue:
        return self(arith.XOrIOp(condition, self.constant(True)))

    def bind(self, name: str, value: SSAValue) -> None:
        self.path.variables[name] = value
        if value.name_hint is None and name.isascii() and name.isidentifier():
            value.name_hint = name

    def guard(self, holds: SSAValue, leave: Callable[[], None]) -> None:
        hot, cold = self.path, Block()
        self.path = hot.continued_in(cold)
        leave()
        self.path = hot
        self.add(obj.GuardOp(holds, Region(cold)))

    def abandon(self) -> None:
        """Ends a guard by leaving the function with results that are all zero."""
        zeros: dict[Attribute, Literal] = {i64: 0, f64: 0.0, i1: False, obj.ref: None}
        self.add(obj.ExitOp(*(self.constant(zeros[type]) for type in self.results)))

    def check(self, holds: SSAValue, error: str) -> None:
        """Fails where Python would raise. Passes keep such a check unless it holds."""

        def fail() -> None:
            self.add(cf.AssertOp(self.constant(False), error))
            self.abandon()

        if self.checks_throw:
            self._throw_unless(holds, lambda: self(obj.AllocOp(error.partition(":")[0])))
        else:
            self.guard(holds, fail)

    def throw(self, exception: SSAValue) -> None:
        """A handler in the same function is only a branch away."""
        if self.handlers:
            self.path.variables[_THROWN] = exception
            self.jump(self.handlers[-1])
        else:
            self.finish(obj.ThrowOp(exception))

    def call(self, op: Operation) -> Sequence[SSAValue]:
        """Adds a call. Under a handler it gets a catch of its own, and a branch to that handler."""
        if not self.handlers:
            return self.add(op)
        body = Region(Block([self.locate(op), self.locate(obj.ExitOp(*op.results))]))
        *results, exception = self.add(obj.CatchOp(op.result_types, body))
        self._throw_unless(self.is_none(exception), lambda: exception)
        return results

    def enter_handler(self, handler: Label) -> SSAValue | None:
        """Goes on from where an exception has arrived, and gives it, if any can."""
        self.enter(handler)
        return self.path.variables.pop(_THROWN) if self.reachable else None

    def _throw_unless(self, holds: SSAValue, exception: Callable[[], SSAValue]) -> None:
        fine, failed = Label(), Label()
        self.branch(holds, fine, failed)
        self.enter(failed)
        self.add(obj.ColdOp())
        self.throw(exception())
        self.enter(fine)

    def speculate(self, fits: Callable[[], SSAValue]) -> None:
        if self.on_overflow is not None:
            self.guard(fits(), self.on_overflow)

    def is_none(self, reference: SSAValue) -> SSAValue:
        return self(obj.SameOp(reference, self.constant(None)))

    def check_not_none(self, reference: SSAValue, error: str) -> None:
        if reference not in self.path.not_none:
            self.check(self.negate(self.is_none(reference)), error)
            self.assume_not_none(reference)

    def assume_not_none(self, reference: SSAValue) -> SSAValue:
        self.path.not_none |= {reference}
        return reference

    def finish(self, terminator: Operation) -> None:
        self.add(terminator)
        self.reachable = False

    def jump(self, label: Label) -> None:
        if self.reachable:
            label.append(self.path)
        self.reachable = False

    def branch(self, condition: SSAValue, if_true: Label, if_false: Label) -> None:
        yes, no = self._new_block(), self._new_block()
        self.finish(cf.ConditionalBranchOp(condition, yes, [], no, []))
        if_true.append(self.path.continued_in(yes))
        if_false.append(self.path.continued_in(no))

    def enter(self, label: Label) -> None:
        """Goes on from where the label's paths meet."""
        self.reachable = bool(label)
        if len(label) == 1:
            self.path = label[0]
        elif label:
            first = label[0].variables
            shared = [name for name in first if all(name in path.variables for path in label)]
            differing = [n for n in shared if any(p.variables[n] is not first[n] for p in label)]
            self._merge(label, {name: first[name] for name in shared}, differing)

    @contextmanager
    def loop(self, assigned: set[str]) -> Generator[Label]:
        """Starts a loop that carries these variables. Gives the label that repeats it."""
        carried = [name for name in self.path.variables if name in assigned]
        self._merge([self.path], dict(self.path.variables), carried)
        header, repeat = self.path.block, Label()
        yield repeat
        self.jump(repeat)
        self.enter(repeat)
        if self.reachable:
            self.finish(cf.BranchOp(header, *(self.path.variables[name] for name in carried)))

    def _merge(self, paths: Label, variables: dict[str, SSAValue], passed: list[str]) -> None:
        block = self._new_block([variables[name].type for name in passed])
        for path in paths:
            jump = cf.BranchOp(block, *(path.variables[name] for name in passed))
            path.block.add_op(self.locate(jump))
        not_none = paths[0].not_none.intersection(*(path.not_none for path in paths))
        self.path = Path(block, variables, not_none)
        for name, argument in zip(passed, block.args, strict=True):
            self.bind(name, argument)

    def _new_block(self, inputs: Sequence[Attribute] = ()) -> Block:
        block = Block(arg_types=inputs)
        self.region.add_block(block)
        return block
