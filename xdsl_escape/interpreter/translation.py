"""Translates a function into segments. All control flow, structured or not, becomes jumps.

Each SSA value has a register of its own. An op that cannot run becomes a step that says so,
because code that is never reached is no error.
"""

from collections.abc import Callable, Iterable, Sequence

from xdsl.dialects import arith, cf, func, memref, scf
from xdsl.ir import Block, Operation, Region, SSAValue

from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj import failures
from xdsl_escape.dialects.obj.allocation import AllocatingOp
from xdsl_escape.interpreter import (
    _affine_ops,
    _arith_ops,
    _loop_nests,
    _math_ops,
    _output_ops,
    _view_ops,
    memref_ops,
    obj_ops,
)
from xdsl_escape.interpreter.behaviour import Reader, Registers, Step, bind, reader
from xdsl_escape.interpreter.code import BasicBlock, Call, Code, Leave, Return, Throw
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.numbers import integer_format
from xdsl_escape.interpreter.values import (
    UNDEFINED,
    Lifespan,
    Limitation,
    Object,
    ProgramFailed,
    Reported,
    Trap,
    alive,
    initial_value,
    observed,
)
from xdsl_escape.support import structured
from xdsl_escape.support.attributes import BAD_STEP, is_unsigned, refusal_of
from xdsl_escape.support.xdsl_versions import ub

_BEHAVIOURS = {
    op_type: factory
    for dialect in (_affine_ops, _arith_ops, _math_ops, memref_ops, obj_ops, _output_ops, _view_ops)
    for op_type, factory in dialect.BEHAVIOURS.items()
}

_Jump = Callable[[Registers], BasicBlock]


class Translator:
    """The translator of one function. To watch a run, wrap what `step` and `control_flow` give."""

    def __init__(self, function: func.FuncOp, machine: Machine):
        self.function = function
        self.machine = machine
        self.frame: Registers = []
        self.registers: dict[SSAValue | Operation, int] = {}
        """The register of each value. That of a function or `alloca_scope` holds a lifespan,
        and that of an `affine` or `linalg` loop its progress.
        """
        self.stack_objects: list[int] = []
        self.starts: dict[Block, BasicBlock] = {}
        self.resumptions: dict[Operation, BasicBlock] = {}
        self.pending: list[tuple[BasicBlock, Operation]] = []

    def translate(self) -> Code:
        if self.function.body.first_block is None:
            name = self.function.sym_name.data
            raise Limitation(f"the interpreter cannot call the external function @{name}")
        parameters = self.registers_of(self.function.args)
        entry = self.start_of(self.function.body.blocks[0])
        while self.pending:
            self.fill(*self.pending.pop())
        return Code(
            entry,
            self.frame[len(parameters) :],
            self.registers.get(self.function),
            self.stack_objects,
        )

    def register_of(self, value: SSAValue | Operation) -> int:
        if value not in self.registers:
            # Values that are defined together lie together, so that one slice assigns them.
            for sibling in _defined_with(value):
                self.registers[sibling] = len(self.frame)
                self.frame.append(UNDEFINED)
        return self.registers[value]

    def span_of(self, siblings: Sequence[SSAValue]) -> slice:
        start = self.register_of(siblings[0]) if siblings else 0
        return slice(start, start + len(siblings))

    def registers_of(self, values: Iterable[SSAValue]) -> list[int]:
        return [self.register_of(value) for value in values]

    def start_of(self, block: Block) -> BasicBlock:
        if block not in self.starts:
            self.starts[block] = self.segment_from(block.first_op)
        return self.starts[block]

    def after(self, op: Operation) -> BasicBlock:
        if op not in self.resumptions:
            self.resumptions[op] = self.segment_from(op.next_op)
        return self.resumptions[op]

    def segment_from(self, first: Operation | None) -> BasicBlock:
        if first is None:
            raise Trap("a block has no terminator")
        segment = BasicBlock()
        self.pending.append((segment, first))
        return segment

    def fill(self, segment: BasicBlock, first: Operation) -> None:
        op = first
        try:
            while (leave := self.control_flow(op)) is None:
                if (step := self.step(op)) is not None:
                    segment.steps.append(step)
                    segment.ops.append(op)
                if op.next_op is None:
                    raise Trap("a block has no terminator")
                op = op.next_op
        except Trap as trap:
            leave = _failure(trap)
        segment.leave = leave
        segment.ops.append(op)

    def step(self, op: Operation) -> Step | None:
        """Returns the op's step, or None if nothing is left to do at run time."""
        if (refusal := refusal_of(op)) is not None:
            raise Limitation(refusal)
        sources, targets = self.registers_of(op.operands), self.span_of(op.results)
        match op:
            case arith.ConstantOp():
                self.frame[targets.start] = _arith_ops.constant_value(op.value)
                return None
            case obj.NullOp():
                self.frame[targets.start] = None
                return None
            case ub.PoisonOp() | obj.ColdOp() | obj.NoteThrowOp():
                return None
            case memref.AllocaOp():
                sources.append(self.register_of(_allocation_scope(op)))
            case _ if op.name == structured.INDEX:
                return _loop_nests.index_step(self, op)
            case _ if type(op) not in _BEHAVIOURS:
                raise Limitation(f"the interpreter does not support {op.name}")
            case _:
                pass
        step = bind(op, _BEHAVIOURS[type(op)](op, self.machine), sources, targets)
        if isinstance(op, AllocatingOp) and op.stack is not None:
            self.stack_objects.append(targets.start)
            return _replacing_stack_object(step, targets.start)
        return step

    def control_flow(self, op: Operation) -> Leave | None:
        """Returns how the op leaves its segment, or None if it has no control flow."""
        if type(op) in _BEHAVIOURS:
            return None
        match op:
            case cf.BranchOp():
                return self.to_block(op.successor, op.arguments)
            case cf.ConditionalBranchOp():
                return self.either(
                    op.cond,
                    self.to_block(op.then_block, op.then_arguments),
                    self.to_block(op.else_block, op.else_arguments),
                )
            case cf.SwitchOp():
                return self.switch(
                    op.flag,
                    () if op.case_values is None else op.case_values.get_values(),
                    map(self.to_block, op.case_blocks, op.case_operand),
                    self.to_block(op.default_block, op.default_operands),
                )
            case scf.IfOp():
                otherwise = self.into(op.false_region) if op.false_region.blocks else self.past(op)
                return self.either(op.cond, self.into(op.true_region), otherwise)
            case scf.IndexSwitchOp():
                cases = map(self.into, op.case_regions)
                return self.switch(
                    op.arg, op.cases.get_values(), cases, self.into(op.default_region)
                )
            case scf.ExecuteRegionOp() | obj.ScopeOp() | obj.CatchOp():
                return self.into(op.regions[0])
            case scf.ForOp():
                return self.iterate(op, op.iter_args, first=True)
            case scf.WhileOp():
                return self.into(op.before_region, op.arguments)
            case scf.ConditionOp():
                loop = _parent(op)
                again = self.into(loop.regions[1], op.args)
                return self.either(op.condition, again, self.past(loop, op.args))
            case scf.YieldOp():
                return self.yield_to(_parent(op), op.arguments)
            case memref.AllocaScopeOp():
                return _opening(self.register_of(op), self.into(op.scope))
            case memref.AllocaScopeReturnOp():
                return _closing(self.register_of(_parent(op)), self.past(_parent(op), op.operands))
            case obj.GuardOp():
                return self.either(op.condition, self.past(op), self.into(op.body))
            case obj.ExitOp() if isinstance(scope := op.target(), obj.ScopeOp):
                return self.past(scope, op.arguments)
            case obj.ExitOp() if isinstance(catch := op.target(), obj.CatchOp):
                return self.past_catch(catch, reader(self.registers_of(op.arguments)), lambda: None)
            case obj.ThrowOp():
                return self.throw(op)
            case obj.UncaughtOp():
                return _reporting(self.register_of(op.exception))
            case obj.ExitOp() | func.ReturnOp():
                return _always(Return(reader(self.registers_of(op.arguments))))
            case func.CallOp():
                callee = self.machine.symbols.get(op.callee.string_value())
                if not isinstance(callee, func.FuncOp):
                    raise Trap(f"there is no function {op.callee}")
                return self.call(op, lambda _: callee)
            case obj.InvokeOp():
                dispatch, receiver = obj_ops.dispatcher(op), self.register_of(op.arguments[0])
                return self.call(op, lambda registers: dispatch(observed(registers[receiver])))
            case ub.UnreachableOp():
                raise Trap("reached ub.unreachable")
            case _:
                return _loop_nests.control_flow(self, op)

    def call(self, op: Operation, callee: Callable[[Registers], func.FuncOp]) -> Leave:
        arguments, results = reader(self.registers_of(op.operands)), self.span_of(op.results)
        unwind = BasicBlock(ops=[op])
        unwind.leave = self.unwind(op)
        return _always(Call(callee, arguments, results, self.after(op), unwind))

    def throw(self, op: obj.ThrowOp) -> Leave:
        machine, source, unwind = self.machine, self.register_of(op.exception), self.unwind(op)

        def start(registers: Registers) -> BasicBlock | Call | Return | Throw:
            machine.thrown = alive(observed(registers[source])), op
            return unwind(registers)

        return start

    def unwind(self, op: Operation) -> Leave:
        """Returns where the machine's exception goes from a throw, or from a call that it ended."""
        machine, destination = self.machine, obj.ThrowOp.destination(op)
        if isinstance(destination, func.FuncOp):
            return _always(Throw())

        def stop(_: Registers) -> BasicBlock:
            raise uncaught(machine)

        def take() -> Object:
            assert machine.thrown is not None
            (exception, _), machine.thrown = machine.thrown, None
            return exception

        if not isinstance(destination, obj.CatchOp):
            return stop
        blanks = [initial_value(type) for type in destination.res.types]
        return self.past_catch(destination, lambda _: blanks, take)

    def past_catch(
        self, catch: obj.CatchOp, read: Reader, exception: Callable[[], Object | None]
    ) -> _Jump:
        segment, results = self.after(catch), self.span_of(catch.results)

        def move(registers: Registers) -> BasicBlock:
            registers[results] = (*read(registers), exception())
            return segment

        return move

    def to_block(self, block: Block, values: Sequence[SSAValue]) -> _Jump:
        return _jump(self.start_of(block), self.registers_of(values), self.span_of(block.args))

    def into(self, region: Region, values: Sequence[SSAValue] = ()) -> _Jump:
        if region.first_block is None:
            raise Trap("a region has no block")
        return self.to_block(region.first_block, values)

    def past(self, op: Operation, values: Sequence[SSAValue] = ()) -> _Jump:
        return _jump(self.after(op), self.registers_of(values), self.span_of(op.results))

    def either(self, condition: SSAValue, if_true: _Jump, if_false: _Jump) -> _Jump:
        flag = self.register_of(condition)
        return lambda registers: (if_true if observed(registers[flag]) else if_false)(registers)

    def switch(
        self, selector: SSAValue, keys: Iterable[int], cases: Iterable[_Jump], default: _Jump
    ) -> _Jump:
        flag, format = self.register_of(selector), integer_format(selector.type)
        table: dict[int, _Jump] = {}
        for key, case in zip(keys, cases, strict=True):
            table.setdefault(format.from_python(key), case)
        return lambda registers: table.get(observed(registers[flag]), default)(registers)

    def yield_to(self, parent: Operation, values: Sequence[SSAValue]) -> _Jump:
        if isinstance(parent, scf.ForOp):
            return self.iterate(parent, values, first=False)
        if isinstance(parent, scf.WhileOp):
            return self.into(parent.before_region, values)
        return self.past(parent, values)

    def iterate(self, loop: scf.ForOp, carried: Sequence[SSAValue], *, first: bool) -> _Jump:
        """Starts the next iteration of the loop, or leaves it."""
        body = loop.body.block
        counter, arguments = self.register_of(body.args[0]), self.span_of(body.args[1:])
        lower, upper, stride = self.registers_of((loop.lb, loop.ub, loop.step))
        again = _jump(self.start_of(body), self.registers_of(carried), arguments)
        done = self.past(loop, carried)
        # With this bit flipped, numbers are in the loop's order, and a sum need not wrap.
        sign = 0 if is_unsigned(loop) else integer_format(loop.lb.type).sign

        def advance(registers: Registers) -> BasicBlock:
            if first:
                observed(registers[upper])
                observed(registers[stride])
                count = observed(registers[lower]) ^ sign
            else:
                count = (registers[counter] ^ sign) + registers[stride]
            if count >= registers[upper] ^ sign:
                return done(registers)
            if first and registers[stride] ^ sign <= sign:
                raise Trap(f"assertion failed: {BAD_STEP}")
            # The old count may be among the carried values, so it is overwritten last.
            segment = again(registers)
            registers[counter] = count ^ sign
            return segment

        return advance


def uncaught(machine: Machine) -> ProgramFailed:
    """Returns the error for the machine's exception, which has got to where nothing catches it."""
    assert machine.thrown is not None
    exception, throw = machine.thrown
    return ProgramFailed(_cause_of(exception), throw)


def _cause_of(exception: Object) -> str:
    origin = exception.shape.origin
    return failures.uncaught(origin.symbol if isinstance(origin, obj.ClassOp) else None)


def _reporting(source: int) -> Leave:
    def report(registers: Registers) -> BasicBlock:
        raise Reported(_cause_of(alive(observed(registers[source]))))

    return report


def _defined_with(value: SSAValue | Operation) -> Sequence[SSAValue | Operation]:
    if isinstance(value, Operation):
        return (value,)
    return value.owner.args if isinstance(value.owner, Block) else value.owner.results


def _parent(op: Operation) -> Operation:
    parent = op.parent_op()
    assert parent is not None
    return parent


def _allocation_scope(op: Operation) -> Operation:
    while not isinstance(op, memref.AllocaScopeOp | func.FuncOp):
        op = _parent(op)
    return op


def _jump(segment: BasicBlock, sources: Sequence[int], targets: slice) -> _Jump:
    if not sources:
        return lambda _: segment
    read = reader(sources)

    def move(registers: Registers) -> BasicBlock:
        # All are read before any is written: a back edge may permute its block's arguments.
        registers[targets] = read(registers)
        return segment

    return move


def _always(transfer: Call | Return | Throw) -> Leave:
    return lambda _: transfer


def _failure(trap: Trap) -> Leave:
    def fail(_: Registers) -> BasicBlock:
        raise trap

    return fail


def _opening(life: int, jump: _Jump) -> _Jump:
    def open_scope(registers: Registers) -> BasicBlock:
        registers[life] = Lifespan()
        return jump(registers)

    return open_scope


def _closing(life: int, jump: _Jump) -> _Jump:
    def close_scope(registers: Registers) -> BasicBlock:
        registers[life].ended = "its alloca_scope ended"
        return jump(registers)

    return close_scope


def _replacing_stack_object(allocate: Step, target: int) -> Step:
    def replace(registers: Registers) -> None:
        previous = registers[target]
        allocate(registers)
        if previous is not UNDEFINED:
            previous.life.ended = "the op that put it on the stack ran again"

    return replace
