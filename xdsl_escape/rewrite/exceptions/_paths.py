"""Takes each exception from its throw or call to the catch, return or error where it ends.

An exit leaves one *frame*: the nearest scope, catch or function. So a scope that an exception
crosses gets the extra results too, and is followed by the same test as a call. An op whose results
are handed straight on needs no test, which keeps a tail call a jump:

    %r = scf.if %c {                              %r, %e = scf.if %c {
      %v = func.call @f(); scf.yield %v    =>       %v, %x = func.call @f(); scf.yield %v, %x
    } else { scf.yield %w }                       } else { scf.yield %w, %null }
    func.return %r                                func.return %r, %e
"""

from collections.abc import Sequence

from xdsl.dialects import cf, func, memref, scf
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FileLineColLoc,
    FunctionType,
    IntAttr,
    StringAttr,
    UnitAttr,
    UnknownLoc,
    UnrankedMemRefType,
    VectorType,
    i32,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.hints import isa

from xdsl_escape.analysis.cfg.doubts import is_evident
from xdsl_escape.analysis.throws import Carried, Throws
from xdsl_escape.dialects import obj
from xdsl_escape.rewrite.builder import Builder, Constants, inserting
from xdsl_escape.rewrite.editing import replace
from xdsl_escape.rewrite.exceptions._signatures import Signatures, add_results, carried_types
from xdsl_escape.rewrite.scopes import inline_straight, is_straight
from xdsl_escape.semantics.exits import exits_of, frame_of
from xdsl_escape.semantics.requirements import Present
from xdsl_escape.support.errors import Position, find_position
from xdsl_escape.support.graphs import children
from xdsl_escape.support.source_frames import debug_options
from xdsl_escape.support.xdsl_versions import ub

_YIELDING = (scf.IfOp, scf.IndexSwitchOp, scf.ExecuteRegionOp)


class Paths:
    _types = carried_types(Carried.OBJECT_AND_SITE)

    def __init__(self, throws: Throws, signatures: Signatures):
        self._throws, self._signatures = throws, signatures
        self.replaced: dict[Operation, Operation] = {}
        self.sources: dict[Operation, Operation] = {}
        self._carriers: dict[Operation, Carried] = {
            **{function: throws.carried_by(function) for function in throws.functions},
            **dict.fromkeys(throws.catches, Carried.OBJECT),
        }
        """The ops whose exits or yields give an exception too."""
        self._complete: set[Operation] = set()
        """The terminators that give one already."""
        self._pending: list[tuple[Operation, Carried, Carried]] = []
        """The ops whose new results are yet to be tested, with what they give and must pass on."""
        self._constants: dict[Block, Constants] = {}
        self._sites: dict[Position | None, int] = {}
        self._reporter: func.FuncOp | None = None

    def rewrite(self) -> None:
        throws = self._throws
        for op, callee in throws.calls.items():
            add_results(op, self._types[: throws.carried_by(callee)])
            self._pending.append((op, throws.carried_by(callee), throws.carried_from(op)))
        for throw in throws.throws:
            self._lower_throw(throw, throws.carried_from(throw))
        while self._pending:
            self._pass_on(*self._pending.pop())
        for carrier, carried in self._carriers.items():
            for end in _ends_of(carrier):
                if end not in self._complete:
                    constants = self._constants_at(end)
                    blanks = (constants.blank(type, zeroed=True) for type in self._types[:carried])
                    end.operands = (*end.operands, *blanks)

    def stop_at_boundary(self, call: func.CallOp) -> None:
        self._pass_on(call, Carried.OBJECT_AND_SITE, Carried.NOTHING)

    def finish(self, *, keep_scopes: bool) -> None:
        for block, constants in self._constants.items():
            assert block.first_op is not None
            constants.place(InsertPoint.at_start(block), block.first_op.location)
        if self._reporter is not None:
            _fill_reporter(self._reporter, list(self._sites))
        for catch in self._throws.catches:
            if not keep_scopes and is_straight(catch, exits_of(catch)):
                inline_straight(catch)
            else:
                self.replaced[catch] = obj.ScopeOp(catch.result_types, catch.detach_region(0))
                replace(catch, self.replaced[catch])

    def _lower_throw(self, throw: obj.ThrowOp, carried: Carried) -> None:
        constants = self._constants_at(throw)
        with inserting(InsertPoint.before(throw), throw.location, constants) as builder:
            if not is_evident(Present(throw.exception)):
                builder.insert(obj.CheckOp(throw.exception))
            if carried is not Carried.OBJECT and debug_options(throw).backtraces:
                builder.insert(obj.NoteThrowOp())
            thrown = [throw.exception]
            if carried is Carried.OBJECT_AND_SITE:
                site = self._sites.setdefault(find_position(throw), len(self._sites))
                thrown.append(self._site_value(builder, site))
            self.replaced[throw] = self._leave(builder, throw, thrown, carried)
        Rewriter.erase_op(throw)

    def _site_value(self, builder: Builder, site: int) -> SSAValue:
        return builder.constants.integer(site, i32)

    def _pass_on(self, op: Operation, given: Carried, carried: Carried) -> None:
        own, thrown = op.results[:-given], op.results[-given:]
        if carried and _is_handed_on(op, own):
            end = _without_detour(op.next_op)
            holder = end.parent_op() if isinstance(end, scf.YieldOp) else frame_of(end)
            assert holder is not None
            self._carry_through(holder, carried)
            end.operands = (*end.operands, *thrown[:carried])
            self._complete.add(end)
            return
        with inserting(InsertPoint.after(op), op.location, self._constants_at(op)) as builder:
            null = builder.blank(obj.ref, zeroed=True)
            is_fine, side = builder.insert(obj.SameOp(thrown[0], null)).result, builder.nested()
            self._leave(side, op, thrown, carried)
            builder.insert(obj.GuardOp(is_fine, Region(Block(side.ops))))

    def _leave(
        self, builder: Builder, at: Operation, thrown: Sequence[SSAValue], carried: Carried
    ) -> Operation:
        """Ends the builder's block with an exit or an error, and returns the op that takes it."""
        if not carried:
            if len(thrown) == Carried.OBJECT:
                error = builder.insert(obj.UncaughtOp(thrown[0]))
            else:
                error = builder.insert(func.CallOp(self._reporter_name(), thrown, []))
            builder.insert(ub.UnreachableOp())
            return error
        frame = frame_of(at)
        self._carry_through(frame, carried)
        if isinstance(frame, func.FuncOp):
            types = frame.function_type.outputs.data
        else:
            types = frame.result_types[:-carried]
        blanks = [_blank(builder, type) for type in types]
        self._complete.add(exit := builder.insert(obj.ExitOp(*blanks, *thrown[:carried])))
        self.sources[exit] = at
        return exit

    def _carry_through(self, op: Operation, carried: Carried) -> None:
        if op not in self._carriers:
            if isinstance(op, scf.IfOp) and not op.false_region.blocks:
                op.false_region.add_block(Block([scf.YieldOp()]))
            self._carriers[op] = carried
            add_results(op, self._types[:carried])
            self._pending.append((op, carried, carried))

    def _constants_at(self, op: Operation) -> Constants:
        """Returns the constants of the outermost region that is sure to see the op."""
        top = op
        while isinstance(outer := obj.ThrowOp.destination(top), obj.CatchOp):
            top = outer
        while (parent := top.parent_op()) is not outer and parent is not None:
            top = parent
        region = top.parent_region()
        assert region is not None
        if (block := region.blocks[0]) not in self._constants:
            self._constants[block] = Constants(block.ops)
        return self._constants[block]

    def _reporter_name(self) -> str:
        if self._reporter is None:
            type = FunctionType.from_lists(self._types, [])
            body, last = Region(Block(arg_types=type.inputs)), children(self._signatures.module)[-1]
            self._reporter = self._signatures.define("obj.uncaught", type, body, last)
            self._reporter.location = UnknownLoc()
            self._reporter.attributes["no_inline"] = UnitAttr()
        return self._reporter.sym_name.data


def _fill_reporter(reporter: func.FuncOp, sites: Sequence[Position | None]) -> None:
    """Gives it a block for each site, which fails at the position of that throw."""
    entry, blocks = reporter.body.block, list[Block]()
    exception, site = entry.args
    exception.name_hint, site.name_hint = "thrown", "site"
    for position in sites or [None]:
        blocks.append(Block([error := obj.UncaughtOp(exception), ub.UnreachableOp()]))
        if position is not None:
            file, line, column = position
            error.location = FileLineColLoc(StringAttr(file), IntAttr(line), IntAttr(column))
    reporter.body.add_block(blocks)
    *cases, last = blocks
    if cases:
        keys = DenseIntOrFPElementsAttr.from_list(VectorType(i32, [len(cases)]), range(len(cases)))
        entry.add_op(cf.SwitchOp(site, last, (), keys, cases, [()] * len(cases)))
    else:
        entry.add_op(cf.BranchOp(last))


def _blank(builder: Builder, type: Attribute) -> SSAValue:
    if not isa(type, UnrankedMemRefType):
        return builder.blank(type, zeroed=True)
    # A return copies the descriptor of an unranked buffer, so there has to be one.
    empty = builder.insert(memref.AllocaOp.get(type.element_type, shape=[0]))
    return builder.insert(memref.CastOp.get(empty.memref, type)).dest


def _ends_of(carrier: Operation) -> Sequence[Operation]:
    if not isinstance(carrier, _YIELDING):
        return exits_of(carrier)
    return [op for op in children(carrier) if isinstance(op, scf.YieldOp)]


def _is_handed_on(op: Operation, results: Sequence[SSAValue]) -> bool:
    """Returns whether the frame is left straight after the op, with nothing but its results."""
    while True:
        end = op.next_op
        if end is None or not all(operand in results for operand in end.operands):
            return False
        if isinstance(end, cf.BranchOp):
            results, end = end.successor.args, end.successor.first_op
            is_exit = isinstance(end, obj.ExitOp | func.ReturnOp)
            return is_exit and all(operand in results for operand in end.operands)
        parent = op.parent_op()
        if not (isinstance(end, scf.YieldOp) and isinstance(parent, _YIELDING)):
            return isinstance(end, obj.ExitOp | func.ReturnOp)
        op, results = parent, parent.results


def _without_detour(end: Operation | None) -> Operation:
    """Returns the terminator. A branch to a block that only leaves becomes a copy of that exit."""
    assert end is not None
    if not isinstance(end, cf.BranchOp):
        return end
    last = end.successor.first_op
    assert last is not None
    sent = dict[SSAValue, SSAValue](zip(end.successor.args, end.operands, strict=True))
    replace(end, copy := type(last).create(operands=[sent[value] for value in last.operands]))
    return copy
