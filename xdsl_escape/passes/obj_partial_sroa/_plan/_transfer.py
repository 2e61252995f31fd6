"""The transfer function says what each kind of op does to a path.

Each rule is written for certain references, as in classical partial escape analysis, and
`Path.split` extends it to the rest. Any op that no rule can settle takes `_run`: its operands
escape, and it stays. A case in which the op would fail becomes a test of the tags, and no object
is made real for it.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cached_property

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.calls.functions import signature_of
from xdsl_escape.analysis.calls.pinned import may_change
from xdsl_escape.analysis.cfg.doubts import is_evident
from xdsl_escape.dialects.obj.failures import NEGATIVE_LENGTH, NULL
from xdsl_escape.passes.obj_partial_sroa._plan import steps as s
from xdsl_escape.passes.obj_partial_sroa._plan._state import NOTHING, TargetSet
from xdsl_escape.passes.obj_partial_sroa._plan.path import Cause, Path
from xdsl_escape.passes.obj_partial_sroa._plan.variables import (
    FALSE,
    IRRELEVANT,
    TRUE,
    Blank,
    Choice,
    Holder,
    Integer,
    NotZero,
    Scratch,
    Source,
    Sum,
    VirtualSlot,
)
from xdsl_escape.semantics import is_reference
from xdsl_escape.semantics import requirements as r
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.shape import Place


def transfer(
    path: Path,
    op: Operation,
    meaning: v.Meaning | None,
    uses: Sequence[SSAValue],
    dying: Sequence[SSAValue],
) -> s.OpPlan | None:
    """Advances the path over the op. Returns None if no virtual object concerns the op."""
    holders = path.state.holders
    creates = isinstance(meaning, v.Allocates) and path.demotions.is_virtual(op)
    if not creates and not any(value in holders for value in uses):
        return None
    given = [holders.get(value, NOTHING) for value in uses]
    sites = [slot.site for targets in given for slot in targets.slots]
    may_fork = isinstance(meaning, v.Selects) or any(targets.is_tagged for targets in given)
    with path.narrowed_to([*uses, *op.results]) if may_fork else nullcontext():
        _Transfer(op, uses, dying).apply(path, meaning)

    state = path.state
    bound: dict[SSAValue, Source] = {}
    identities: dict[SSAValue, Source] = {}
    for result in op.results:
        targets = state.targets(result) if result in state.holders else TargetSet()
        if targets.slots:
            identities[result] = state.identity(result)
        else:
            bound[result] = state.real_value(result)
            if targets != NOTHING:
                path.forget([result])
    plan = s.OpPlan(op, path.take_steps(), bound, identities, sites)
    path.forget(dying)
    return plan


class _Transfer:
    def __init__(self, op: Operation, uses: Sequence[SSAValue], dying: Sequence[SSAValue]):
        self.op = op
        self.uses = uses
        self.dying = dying

    @property
    def result(self) -> SSAValue:
        return self.op.results[0]

    def apply(self, path: Path, meaning: v.Meaning | None) -> None:
        match meaning:
            case v.Allocates(shape=shape) if shape and path.demotions.is_virtual(self.op):
                path.create(self.op, shape, meaning.contents)
            case v.Reads(place=None) | v.Writes(place=None):
                path.escape(meaning.reference, Cause.RUN_TIME_INDEX)
                self._run(path)
            case v.CopiesCells(pairs=None):
                self._run(path, Cause.RUN_TIME_INDEX)
            case v.Reads(reference, Place() as place):
                self._access(path, reference, place, lambda cell: {self.result: cell})
            case v.Writes(reference, Place() as place, value):
                self._access(path, reference, place, lambda cell: {cell: value})
            case v.CopiesCells(source, target):
                path.split(source, lambda p: p.split(target, lambda q: self._copy(q, meaning)))
            case v.Clones(reference, placement) if (
                placement is v.Placement.HEAP or path.demotions.is_virtual(self.op)
            ):
                self._on(path, reference, self._clone)
            case v.Aliases(reference):
                self._alias(path, reference)
            case v.Selects():
                self._select(path, meaning)
            case v.Compares(lhs, rhs):
                path.split(lhs, lambda p: p.split(rhs, lambda q: self._compare(q, lhs, rhs)))
            case v.Inspects():
                self._inspect(path, meaning)
            case v.Checks(reference):
                self._check(path, reference)
            case v.Locks():
                self._lock(path, meaning)
            case v.Frees(reference):
                self._on(path, reference, Path.free)
            case v.Dispatches():
                self._dispatch(path, meaning)
            case _:
                self._run(path)

    def _run(self, path: Path, cause: Cause = Cause.USE) -> None:
        for value in self.uses:
            path.escape(value, cause)
        state = path.state
        operands = {value: state.real_value(value) for value in self.uses if value in state.holders}
        path.steps.append(s.Run(self.op, operands))

    def _on(
        self,
        path: Path,
        reference: SSAValue,
        if_virtual: Callable[[Path, VirtualSlot], None],
        accepts: Callable[[VirtualSlot], bool] = lambda slot: True,
        if_null: Callable[[Path], None] | None = None,
    ) -> None:
        """Settles the op for each target. A slot that is not accepted, or null, is an error."""

        def is_legal(target: VirtualSlot | None) -> bool:
            return if_null is not None if target is None else accepts(target)

        def settle(arm: Path) -> None:
            if (slot := arm.slot_of(reference)) is not None:
                if_virtual(arm, slot)
            elif if_null is not None and arm.state.targets(reference) == NOTHING:
                if_null(arm)
            else:
                self._run(arm)

        is_reported = self._rule_out(path, reference, is_legal)
        if path.cases(reference, is_legal):
            path.split(reference, settle, is_legal)
        elif is_reported:
            self._give_nothing(path)
        else:
            # The op is wrong whenever it runs, and is kept so that the interpreter says so.
            self._run(path)

    @cached_property
    def _needs(self) -> Sequence[r.Requirement]:
        return r.requirements_of(self.op)

    def _report(self, reference: SSAValue, slot: VirtualSlot) -> r.ErrorMessage | None:
        needs = (n for n in self._needs if isinstance(n, r.OfObject) and n.reference is reference)
        return next(filter(None, (need.failure(slot.shape) for need in needs)), None)

    def _rule_out(
        self, path: Path, reference: SSAValue, is_legal: Callable[[VirtualSlot | None], bool]
    ) -> bool:
        """Fails for each illegal target. Returns whether any of them is a reported error."""
        state, steps = path.state, len(path.steps)
        targets = state.targets(reference)
        if targets.outside == NOTHING.outside and r.Present(reference) in self._needs:
            is_present: Source = FALSE
            for slot in targets.slots:
                is_present = Choice(state.tag(reference, slot), TRUE, is_present)
            path.steps.append(s.Require(is_present, r.ErrorMessage(NULL)))
        for slot in targets.slots:
            if not is_legal(slot) and (report := self._report(reference, slot)) is not None:
                is_another = Choice(state.tag(reference, slot), FALSE, TRUE)
                path.steps.append(s.Require(is_another, report))
        return len(path.steps) > steps

    def _give_nothing(self, path: Path) -> None:
        for result in self.op.results:
            if is_reference(result.type):
                path.point(result, NOTHING)
            path.assign(result, Blank(result.type))

    def _check(self, path: Path, reference: SSAValue) -> None:
        report = self._report
        self._on(path, reference, lambda arm, slot: None, lambda slot: not report(reference, slot))

    def _answer(self, path: Path, value: int | None) -> None:
        assert value is not None
        path.assign(self.result, Integer(value, self.result.type))

    def _access(
        self,
        path: Path,
        reference: SSAValue,
        place: Place,
        moves: Callable[[Holder], dict[Holder, Holder]],
    ) -> None:
        def access(arm: Path, slot: VirtualSlot) -> None:
            self._move(arm, slot, moves(slot.cell_at(place)))

        self._on(path, reference, access, lambda slot: place in slot.shape.positions)

    def _move(self, path: Path, slot: VirtualSlot, moves: dict[Holder, Holder]) -> None:
        # Were this object real, the one that it lets go of would have had to be real too.
        if any(path.state.holders.get(holder, NOTHING).slots for holder in moves):
            path.trace.gains.append(slot)
        path.move(moves)

    def _copy(self, path: Path, copy: v.CopiesCells) -> None:
        source, target = path.slot_of(copy.source), path.slot_of(copy.target)
        either = source or target
        pairs = None if either is None or copy.pairs is None else copy.pairs(either.shape)
        if either is not None and not self._check_copy(path):
            return
        if either is None or pairs is None or not _fits(pairs, source, target):
            self._run(path)
            return

        values: list[Scratch] = []
        for place, _ in pairs:
            if source is not None:
                values.append(path.borrow(source.cell_at(place)))
            else:
                values.append(Scratch(place.type, None))
                reference = path.state.real_value(copy.source)
                path.steps.append(s.Load(either.shape, reference, place, values[-1]))
        writes = [(place, value) for (_, place), value in zip(pairs, values, strict=True)]
        if target is not None:
            self._move(path, target, {target.cell_at(at): value for at, value in writes})
        else:
            for place, value in writes:
                path.escape(value)
                reference, real = map(path.state.real_value, (copy.target, value))
                path.steps.append(s.Store(either.shape, reference, place, real))
        path.forget(values)

    def _check_copy(self, path: Path) -> bool:
        """Checks a constant range with one virtual end. Returns False if it fails for certain."""
        for need in self._needs:
            report = None
            if isinstance(need, r.NotNegative) and not is_evident(need):
                report = r.ErrorMessage(NEGATIVE_LENGTH, [need.length])
            elif isinstance(need, r.OfObject):
                if (slot := path.slot_of(need.reference)) is None:
                    path.steps.append(s.Check(need, path.state.real_value(need.reference)))
                else:
                    report = need.failure(slot.shape)
            if report is not None:
                path.steps.append(s.Require(FALSE, report))
                return False
        return True

    def _clone(self, path: Path, original: VirtualSlot) -> None:
        copy = path.create(self.op, original.shape, original.cells)
        if path.demotions.is_virtual(self.op):
            # Were the original real, its copy would be too.
            path.trace.gains.append(original)
        else:
            path.materialize(copy, Cause.IN_PLACE)

    def _alias(self, path: Path, reference: SSAValue) -> None:
        def point(arm: Path, targets: TargetSet) -> None:
            arm.point(self.result, targets)
            arm.assign(self.result, IRRELEVANT)

        slots = path.state.targets(reference).slots
        if all(slot.shape.can_view_as(self.result.type) for slot in slots):
            self._on(
                path,
                reference,
                lambda arm, slot: point(arm, TargetSet.exactly(slot)),
                if_null=lambda arm: point(arm, NOTHING),
            )
        else:
            self._run(path)

    def _select(self, path: Path, select: v.Selects) -> None:
        if not any(path.state.targets(value).slots for value in self.uses):
            self._run(path)
            return
        arms: list[tuple[Source, Path, bool]] = []
        for chosen in (select.if_true, select.if_false):
            arm = path.fork()
            arm.move({self.result: chosen})
            # With the operands gone, the join can give their two objects one slot.
            arm.forget(value for value in self.dying if value is not self.result)
            arms.append((select.condition, arm, False))
        path.join(arms, at=self.op)

    def _compare(self, path: Path, lhs: SSAValue, rhs: SSAValue) -> None:
        left, right = path.state.targets(lhs), path.state.targets(rhs)
        if left.slots or right.slots or left == right == NOTHING:
            self._answer(path, left.slots == right.slots)
        else:
            self._run(path)

    def _inspect(self, path: Path, query: v.Inspects) -> None:
        for_null = query.answer_for_null
        self._on(
            path,
            query.reference,
            lambda arm, slot: self._answer(arm, query.answer(slot.shape)),
            lambda slot: query.answer(slot.shape) is not None,
            None if for_null is None else lambda arm: self._answer(arm, for_null),
        )

    def _lock(self, path: Path, lock: v.Locks) -> None:
        def count(arm: Path, slot: VirtualSlot) -> None:
            if (depth := arm.state.slots[slot]) is None:
                if (report := self._report(lock.reference, slot)) is not None:
                    arm.steps.append(s.Require(NotZero(slot.lock_depth), report))
                arm.assign(slot.lock_depth, Sum(slot.lock_depth, lock.change))
            else:
                arm.state.set_depth(slot, depth + lock.change)
            if lock.change < 0:
                arm.trace.gains.append(slot)

        depths = path.state.slots
        self._on(path, lock.reference, count, lambda slot: lock.change > 0 or depths[slot] != 0)

    def _dispatch(self, path: Path, dispatch: v.Dispatches) -> None:
        signature = signature_of(self.op)
        shapes = {slot.shape for slot in path.state.targets(dispatch.receiver).slots}

        def callee_of(slot: VirtualSlot) -> FuncOp | None:
            return slot.shape.method(dispatch.method, signature)

        def call(arm: Path, slot: VirtualSlot) -> None:
            callee = callee_of(slot)
            assert callee is not None
            if len(shapes) > 1:
                arm.trace.gains.append(slot)
            # Later code may test the receiver's class, which no summary records.
            body = None if may_change(callee) else callee.body.first_block
            ignores_receiver = body is not None and not body.args[0].uses
            passed = self.op.operands[1:] if ignores_receiver else self.op.operands[:]
            for value in passed:
                arm.escape(value)
            receiver = [Blank(dispatch.receiver.type)] if ignores_receiver else []
            arguments = [*receiver, *map(arm.state.real_value, passed)]
            arm.steps.append(s.CallMethod(callee, arguments, self.op.results))

        self._on(path, dispatch.receiver, call, lambda slot: callee_of(slot) is not None)


def _fits(
    pairs: Sequence[tuple[Place, Place]], source: VirtualSlot | None, target: VirtualSlot | None
) -> bool:
    return all(
        slot is None or place in slot.shape.positions
        for pair in pairs
        for slot, place in zip((source, target), pair, strict=True)
    )
