"""Turns one method into a function, by running its steps on a stack of SSA values.

Steps are emitted in reverse postorder, so that all the edges into a step are known when its turn
comes, apart from those that close a loop.
"""

from collections.abc import Callable

from xdsl.dialects import arith, func, ub
from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from xdsl_escape.dialects import obj

from .. import descriptors
from .. import instructions as ins
from ..analysis.control_flow import ControlFlow
from ..analysis.faults import Fault
from ..analysis.kinds import OBJECTS
from ..analysis.program import Program
from ..instructions import Instruction, Label, Step
from ..model import Method
from . import arithmetic, calls, memory, type_tests
from .builder import Builder, Edge, Fact, Join, Value
from .context import Context
from .exceptions import Exceptions
from .intrinsics import intrinsic
from .symbols import Symbols, result_types, value_type


class FunctionEmitter:
    def __init__(
        self,
        program: Program,
        symbols: Symbols,
        method: Method,
        may_throw: Callable[[Method], bool],
    ):
        self._method = method
        self._code = program.linker.code(method)
        self._edges = program.reachability.methods[method]
        self._flow = ControlFlow(self._code, self._edges)
        self._inputs = [value_type(each) for each in method.parameters]
        self._emit = Builder(method.source, self._inputs)
        self._exceptions = Exceptions(program, symbols, method, self._emit, self._go_to)
        self._context = Context(program, symbols, self._emit, self._exceptions, may_throw)
        self._waiting: dict[Label, list[Edge]] = {}
        self._open: dict[Label, Join] = {}
        # How the ints that stand for comparisons came about, so that a branch can use that.
        self._orders: dict[SSAValue, tuple[Value, SSAValue, int]] = {}
        self._class_tests: dict[SSAValue, tuple[SSAValue, set[Fact]]] = {}

    def function(self) -> func.FuncOp:
        emit, method = self._emit, self._method
        arguments = emit.region.block.args
        for slot, argument, type in zip(
            method.parameter_slots, arguments, method.parameters, strict=True
        ):
            emit.frame.locals[slot] = Value(argument, descriptors.on_stack(type))
        if not method.is_static:
            emit.never_null.add(arguments[0])
        emit.locate(self._code.steps[self._code.entry].line, 1)
        location = emit.location
        self._go_to(self._code.entry, emit.leave())
        while pending := [e for e in (*self._waiting, *self._exceptions.failing) if e is not None]:
            label = min(pending, key=self._flow.rank.__getitem__)
            self._exceptions.emit_failures(label, self._flow.live[label])
            if label in self._waiting:
                self._enter(label)
                self._run_from(label)
        self._exceptions.emit_failures(None)
        name = self._context.symbols[method]
        visibility = None if method is self._context.program.root else "private"
        function = func.FuncOp(
            name, (self._inputs, result_types(method)), emit.finish(), visibility
        )
        function.location = location
        return function

    def _go_to(self, label: Label, edge: Edge) -> None:
        if label in self._open:
            self._open[label].connect(edge)
        else:
            self._waiting.setdefault(label, []).append(edge)

    def _enter(self, label: Label) -> None:
        flow = self._flow
        carried = flow.assigned_in_loop.get(label)
        # With a loop that has two ways in, any join may yet get an edge that differs in anything.
        is_tangled = not flow.is_reducible and flow.is_join(label)
        if is_tangled:
            carried = flow.live[label]
        join = self._emit.enter(self._waiting.pop(label), flow.live[label], carried)
        if carried is not None:
            self._open[label] = join
        if is_tangled:
            self._emit.frame.facts = frozenset()

    def _run_from(self, label: Label) -> None:
        emit, reachability = self._emit, self._context.program.reachability
        while True:
            step = self._code.steps[label]
            # A class file has no columns, so the column is the bytecode offset, counted from 1.
            emit.locate(step.line, step.offset + 1)
            self._exceptions.at(label, step)
            self._context.operands = reachability.operands(self._method, label)
            following = self._step(step, [s for s in step.successors() if s in self._edges[label]])
            if following is None or emit.block is None:
                return
            if self._flow.is_join(following):
                self._go_to(following, emit.leave())
                return
            label = following

    def _step(self, step: Step, possible: list[Label]) -> Label | None:
        """Emits a step, and returns the one that follows in the same block, if any."""
        emit = self._emit
        match step.instruction:
            case other if ins.has_receiver(other) and not self._context.operands[0] & OBJECTS:
                self._fail_on_null()
            case ins.If(operands=operands) if len(set(possible)) == 1:
                emit.pop(operands)
            case ins.If() as branch:
                self._branch(branch, *possible)
                return None
            case ins.Switch(cases) if cases:
                default, edges = emit.switch(emit.pop(1)[0].ssa, list(cases))
                for target, edge in zip(possible, (default, *edges), strict=True):
                    self._go_to(target, edge)
                return None
            case ins.Switch():
                emit.pop(1)
            case ins.Return():
                results = emit.pop(len(result_types(self._method)))
                emit.end(func.ReturnOp(*(each.ssa for each in results)))
            case ins.Throw():
                (exception,) = emit.pop(1)
                self._exceptions.check_not_null(exception.ssa, built_in=False)
                self._exceptions.throw(exception.ssa)
            case ins.Stop(reason):
                emit.stop(reason)
            case other:
                self._on_stack(other)
                if not possible and emit.block is not None:
                    emit.end(ub.UnreachableOp())
        return possible[0] if possible else None

    def _fail_on_null(self) -> None:
        """Emits an access through a reference that is always null."""
        receiver = self._emit.frame.stack[-len(self._context.operands)]
        self._exceptions.check_not_null(receiver.ssa, built_in=False)
        self._emit.end(ub.UnreachableOp())

    def _branch(self, branch: ins.If, following: Label, target: Label) -> None:
        emit, test = self._emit, branch.test
        left, *rest = emit.pop(branch.operands)
        # The facts that hold if the condition does, and if it does not.
        facts: tuple[set[Fact], set[Fact]] = set(), set()
        jumps_if = True
        if descriptors.is_reference(left.descriptor):
            condition = emit(obj.SameOp(left.ssa, rest[0].ssa)) if rest else emit.is_null(left.ssa)
            jumps_if = test == "eq"
            if not rest:
                facts[1].add(Fact("not null", left.ssa))
        elif not rest and left.ssa in self._class_tests and test in ("eq", "ne"):
            condition, proved = self._class_tests[left.ssa]
            jumps_if = test == "ne"
            facts[0].update(proved)
        elif not rest and left.ssa in self._orders:
            first, second, unordered = self._orders[left.ssa]
            condition = arithmetic.test_order(emit, first, test, second, unordered)
        else:
            right = rest[0].ssa if rest else emit.number(0, i32)
            condition = arithmetic.test_order(emit, left, test, right, 0)
        labels = (target, following) if jumps_if else (following, target)
        if condition in emit.numbers:
            self._go_to(labels[not emit.numbers[condition]], emit.leave())
            return
        for label, edge, learnt in zip(labels, emit.fork(condition), facts, strict=True):
            edge.frame.facts |= learnt
            self._go_to(label, edge)

    def _on_stack(self, instruction: Instruction) -> None:
        emit, frame = self._emit, self._emit.frame
        match instruction:
            case ins.Nop():
                pass
            case ins.Push(value):
                self._context.push_constant(value)
            case ins.Load(slot):
                frame.stack.append(frame.locals[slot])
            case ins.Store(slot):
                frame.locals[slot] = frame.stack.pop()
            case ins.Increment(slot, amount):
                total = emit(arith.AddiOp(frame.locals[slot].ssa, emit.number(amount, i32)))
                frame.locals[slot] = Value(total, "I")
            case ins.Shuffle():
                instruction.apply(frame.stack, lambda value: descriptors.is_wide(value.descriptor))
            case ins.Arithmetic("neg", kind):
                emit.push(arithmetic.negate(emit, *emit.pop(1)), kind)
            case ins.Arithmetic(operator, kind):
                left, right = emit.pop(2)
                if operator in ("div", "rem") and kind in "IJ":
                    self._check_divisor(right.ssa)
                emit.push(arithmetic.binary(emit, operator, left, right.ssa), kind)
            case ins.Convert(target):
                emit.push(arithmetic.conversion(emit, emit.pop(1)[0], target), target)
            case ins.Compare(unordered):
                left, right = emit.pop(2)
                sign = arithmetic.sign_of_difference(emit, left, right.ssa, unordered)
                self._orders[sign] = left, right.ssa, unordered
                emit.push(sign, "I")
            case ins.InstanceOf(target, exact):
                (value,) = emit.pop(1)
                holds = type_tests.is_instance(self._context, value.ssa, target, exact)
                emit.push(number := emit(arith.ExtUIOp(holds, i32)), "I")
                self._class_tests[number] = holds, {Fact("not null", value.ssa)}
            case _:
                self._on_objects(instruction)

    def _check_divisor(self, divisor: SSAValue) -> None:
        emit = self._emit
        if not emit.numbers.get(divisor) and self._exceptions.is_catchable(Fault.DIVISION):
            self._exceptions.check(Fault.DIVISION, emit.compare(divisor, "eq", 0), fails_if=True)

    def _on_objects(self, instruction: Instruction) -> None:
        context, emit = self._context, self._emit
        match instruction:
            case ins.Landing():
                emit.add(obj.ColdOp())
            case ins.Initialise(used):
                calls.initialise(context, used)
            case ins.New(made):
                emit.push_new(obj.AllocOp(context.symbols[made]), made.descriptor)
            case ins.Construct(made):
                memory.construct(context, made)
            case ins.Get(field):
                memory.get(context, field)
            case ins.Put(field):
                memory.put(context, field)
            case ins.NewArray(descriptor):
                memory.new_array(context, descriptor)
            case ins.Length():
                emit.push(memory.length(context, emit.pop(1)[0].ssa), "I")
            case ins.LoadElement(element):
                memory.load_element(context, element)
            case ins.StoreElement(element):
                memory.store_element(context, element)
            case ins.Cast(target):
                type_tests.cast(context, target)
            case ins.Monitor(enters=True):
                (monitor,) = emit.pop(1)
                self._exceptions.check_not_null(monitor.ssa)
                emit.add(obj.LockOp(monitor.ssa))
            case ins.Monitor():
                emit.add(obj.UnlockOp(emit.pop(1)[0].ssa))
            case ins.Call(method):
                calls.call(context, method)
            case ins.Dispatch():
                calls.dispatch(context, instruction)
            case ins.Intrinsic(method):
                intrinsic(context, method)
            case _:
                raise AssertionError(f"{instruction} was not linked")
