"""The source of the whole program: all its modules as one, in a form that no load changes.

Private symbols have their module's number in their names. Exceptions are results, which every
function gives and every call tests. Units are compiled from copies of these functions.
"""

from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation, Region
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph, root_regions
from xdsl_escape.analysis.cfg.verify import verify
from xdsl_escape.dialects import obj
from xdsl_escape.loading import _conflicts as conflicts
from xdsl_escape.loading._conflicts import name_of
from xdsl_escape.native.jit.units import REPORTER
from xdsl_escape.passes.obj_elide_locks import has_unpaired_unlock
from xdsl_escape.rewrite.builder import inserting
from xdsl_escape.rewrite.exceptions.everywhere import carry_everywhere
from xdsl_escape.support.errors import Position, UserError
from xdsl_escape.support.graphs import children, nested_ops

_CALLS = (func.CallOp, obj.InvokeOp)


class Function:
    """A function with a body. Make it before its exceptions are lowered."""

    def __init__(self, op: func.FuncOp, written_name: str):
        ops = list(nested_ops(op))
        self.op, self.name = op, op.sym_name.data
        self.written_name = written_name
        self.written_type = op.function_type
        self.size = len(ops)
        self.calls: list[Operation] = [one for one in ops if isinstance(one, _CALLS)]
        ends = {call: obj.ThrowOp.destination(call) for call in self.calls}
        self.caught = [call for call, end in ends.items() if isinstance(end, obj.CatchOp)]
        self.passing = [call for call, end in ends.items() if end is op]
        """The calls whose exceptions leave the function."""
        throws = (one for one in ops if isinstance(one, obj.ThrowOp))
        self.throws = any(obj.ThrowOp.destination(throw) is op for throw in throws)
        self.has_locks = any(isinstance(one, obj.LockOp | obj.UnlockOp) for one in ops)

    def __str__(self) -> str:
        return str(SymbolRefAttr(self.written_name))


class Source:
    def __init__(self) -> None:
        self.module = ModuleOp([])
        self.modules: list[Sequence[Operation]] = []
        """The symbols that each module has brought."""
        self.attributes: Mapping[str, Attribute] = {}
        """Those of the newest module."""
        self.functions: dict[str, Function] = {}
        self.classes: dict[str, obj.ClassOp] = {}
        self.sites: dict[Position | None, int] = {}
        """The number of each throw."""
        self.pairs_locks = True
        """No function lets go of a lock that it has not taken."""
        self._visible: dict[str, Operation] = {}
        """What later modules may name, as it was written but without bodies."""
        self._hidden: dict[str, Operation] = {}
        """The private symbols in the same form, under both their names."""

    @contextmanager
    def adding(self, module: ModuleOp) -> Generator[Sequence[Operation]]:
        """Consumes the module, and gives its symbols. An exception takes them out again."""
        before = {name: copy(value) for name, value in vars(self).items() if name != "module"}
        last = self.module.body.block.last_op
        try:
            self._add(module)
            yield self.modules[-1]
        except BaseException:
            while (op := self.module.body.block.last_op) is not last and op is not None:
                op.detach()
            vars(self).update(before)
            raise

    def _add(self, module: ModuleOp) -> None:
        conflicts.refuse_unloadable(module)
        conflicts.refuse_hidden(module, self._hidden, self._visible)
        for op in conflicts.restated(module, self._visible):
            Rewriter.erase_op(op)
        own = children(module)
        earlier = dict.fromkeys([*self._visible.values(), *self._hidden.values()])
        Rewriter.insert_op([op.clone() for op in earlier], InsertPoint.at_start(module.body.block))
        verify(module)
        conflicts.refuse_addresses(module)

        own += self._give_methods_bodies(module, own)
        written = {op: name_of(op) for op in own}
        self._rename_private(own)
        for op in own:
            outline = _outline(op)
            if conflicts.is_private(op):
                self._hidden[written[op]] = self._hidden[name_of(op)] = outline
            else:
                self._visible[written[op]] = outline
        bodies = [op for op in own if isinstance(op, func.FuncOp) and not op.is_declaration]
        self.functions |= {op.sym_name.data: Function(op, written[op]) for op in bodies}
        self.classes |= {op.sym_name.data: op for op in own if isinstance(op, obj.ClassOp)}
        carry_everywhere(module, bodies, self.functions.__contains__, self.sites, REPORTER)
        locking = (op for op in bodies if self.functions[op.sym_name.data].has_locks)
        roots = (root for op in locking for root in root_regions(op))
        self.pairs_locks &= not any(has_unpaired_unlock(FlowGraph(root)) for root in roots)

        for op in own:
            op.detach()
        self.module.body.block.add_ops(own)
        self.modules.append(own)
        self.attributes = module.attributes

    def _give_methods_bodies(self, module: ModuleOp, own: Sequence[Operation]) -> list[func.FuncOp]:
        """Puts a function before each method that is only declared, as all must give exceptions."""
        added: dict[func.FuncOp, func.FuncOp] = {}
        classes = (op for op in own if isinstance(op, obj.ClassOp))
        for method in (op for one in classes for op in children(one)):
            if not isinstance(method, obj.MethodOp):
                continue
            callee = method.function()
            if not callee.is_declaration or callee.sym_name.data in self.functions:
                continue
            if callee not in added:
                added[callee] = forwarder(f"{callee.sym_name.data} as a method", callee)
                module.body.block.add_op(added[callee])
            method.callee = SymbolRefAttr(added[callee].sym_name)
        return list(added.values())

    def _rename_private(self, own: Sequence[Operation]) -> None:
        private = [op for op in own if conflicts.is_private(op)]
        names = {name_of(op): f"{name_of(op)} (module {len(self.modules)})" for op in private}
        taken = {*self._visible, *map(name_of, own)}
        for op in private:
            if (name := names[name_of(op)]) in taken:
                raise UserError(f"the name {SymbolRefAttr(name)} is needed for this symbol", op)
            op.properties["sym_name"] = StringAttr(name)
        for op in (inner for symbol in own for inner in nested_ops(symbol)):
            for key, value in op.properties.items():
                if isinstance(value, SymbolRefAttr) and value.root_reference.data in names:
                    op.properties[key] = SymbolRefAttr(names[value.root_reference.data])


def forwarder(name: str, callee: func.FuncOp, extra: Sequence[Attribute] = ()) -> func.FuncOp:
    """Returns a private function that calls another, and adds zeros of the `extra` types."""
    inputs, outputs = callee.function_type.inputs.data, callee.function_type.outputs.data
    function = func.FuncOp(name, (inputs, (*outputs, *extra)), visibility="private")
    function.location = callee.location
    with inserting(InsertPoint.at_end(function.body.block), callee.location) as builder:
        call = builder.insert(func.CallOp(callee.sym_name.data, function.args, outputs))
        zeros = (builder.blank(type, zeroed=True) for type in extra)
        builder.insert(func.ReturnOp(*call.results, *zeros))
    return function


def _outline(symbol: Operation) -> Operation:
    if isinstance(symbol, func.FuncOp):
        outline = func.FuncOp(name_of(symbol), symbol.function_type, Region(), "private")
    else:
        outline = symbol.clone()
    outline.location = symbol.location
    return outline
