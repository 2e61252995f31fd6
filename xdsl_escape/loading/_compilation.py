"""Optimises a draft, and finds what each function that is left has come to assume.

A function that survives as itself is an *entry*: other units can call it, and it can be replaced.
A variant, a dispatcher or a small private function is a *helper*: it serves only its callers in the
unit, so they assume all that it does.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import IntegerAttr, SymbolRefAttr, i1
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.calls.functions import is_public
from xdsl_escape.analysis.calls.graph import CallGraph
from xdsl_escape.analysis.cfg.verify import verify
from xdsl_escape.analysis.escape.witness import Witness
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.symbols import lookup
from xdsl_escape.loading._assumptions import Assumptions
from xdsl_escape.loading._drafts import Draft, declaration
from xdsl_escape.loading._facts import World
from xdsl_escape.loading._helpers import small_helpers
from xdsl_escape.loading._safepoints import VALID
from xdsl_escape.loading._source import Function
from xdsl_escape.loading._summaries import detached
from xdsl_escape.native.jit.units import REPORTER, Unit
from xdsl_escape.passes.obj_optimize import ObjOptimizePass
from xdsl_escape.support.graphs import children, nested_ops, post_order
from xdsl_escape.support.origins import origins_of


@dataclass(frozen=True, eq=False)
class Code:
    """One compiled function."""

    name: str
    entry: Function | None
    flag: str | None
    """The global that is true for as long as it is valid, if anything tests that."""
    assumptions: Assumptions


class Compilation:
    def __init__(self, world: World, draft: Draft):
        """Runs the passes on the draft. A witness must watch this, and the lowering of `unit`."""
        self._world, self._draft = world, draft
        module = draft.module
        types = {op: op.function_type for op in draft.originals}
        ObjOptimizePass().apply(Context(), module)
        verify(module)

        self._callees = cache(self._find_callees)
        self._calls = CallGraph()
        used = post_order(draft.roots, self._callees)
        self._defined = [op for op in used if not (op.is_declaration or op in draft.imported)]
        self._defined = [op for op in self._defined if op.sym_name.data != REPORTER]
        small = small_helpers(self._defined, self._callees)
        self._entries = {
            op: draft.originals[op]
            for op in self._defined
            if types.get(op) == op.function_type and op not in small
        }
        self._origins = {op: origins_of(op) for op in self._defined}
        self._flags: dict[func.FuncOp, str] = {}
        for op in self._defined:
            self._give_a_flag(op)
        self._erase_all_but(used)
        imports = [op for op in used if op in draft.imported]
        for op in imports:
            Rewriter.replace_op(op, declaration(op.sym_name.data, op.function_type))

        public = (op for op, entry in self._entries.items() if is_public(entry.op))
        self.unit = Unit(
            module,
            exports=_names(dict.fromkeys([*draft.roots, *self._entries])),
            public={op.sym_name.data: self._entries[op].written_type for op in public},
            imports=_names(imports),
            resumptions={n: draft.resumptions[n] for n in _names(used) if n in draft.resumptions},
            replaceable={
                op.sym_name.data: flag for op, flag in self._flags.items() if op in self._entries
            },
            flags=list(self._flags.values()),
        )

    def codes(self, witness: Witness) -> list[Code]:
        """Returns the compiled functions, once the unit has been lowered."""
        world, originals = self._world, self._draft.originals
        summaries = {
            function: [detached(summary, world.source) for summary in witness.summaries[op]]
            for op, function in originals.items()
            if function in world.speculative and op in witness.summaries
        }

        def helpers(op: func.FuncOp) -> Iterable[func.FuncOp]:
            return (
                to for to in self._callees(op) if to in self._origins and to not in self._entries
            )

        codes: list[Code] = []
        for op in self._defined:
            sources: dict[Function, None] = {}
            callees: dict[Function, None] = {}
            for part in reversed(post_order([op], helpers)):
                own = dict.fromkeys(world.source.functions[name] for name in self._origins[part])
                sources |= own
                callees |= {to: None for f in own for to in world.facts[f].callees if to not in own}
                # One that is inlined here may be called too, and has been optimised on its own.
                called = (originals[to] for to in self._callees(part) if to in originals)
                callees |= dict.fromkeys(called)
            assumptions = Assumptions(
                {function: world.facts[function] for function in sources},
                {callee: summaries[callee] for callee in callees if callee in summaries},
                len(world.source.modules),
            )
            entry, flag = self._entries.get(op), self._flags.get(op)
            codes.append(Code(op.sym_name.data, entry, flag, assumptions))
        return codes

    def _find_callees(self, function: func.FuncOp) -> list[func.FuncOp]:
        if function in self._draft.imported:
            return []
        called: list[Operation | None] = []
        for op in nested_ops(function):
            if isinstance(op, func.CallOp):
                called.append(lookup(op, op.callee.string_value()))
            elif isinstance(op, obj.InvokeOp):
                called += self._calls.targets(op, op.method.data).functions
        return [op for op in dict.fromkeys(called) if isinstance(op, func.FuncOp)]

    def _give_a_flag(self, function: func.FuncOp) -> None:
        """Points the function's guards at a flag of its own, if it has any or may be replaced."""
        accesses = [
            op
            for op in nested_ops(function)
            if isinstance(op, obj.LoadGlobalOp | obj.StoreGlobalOp)
            and op.global_name.string_value() == VALID
        ]
        if accesses or self._entries.get(function) in self._world.speculative:
            name = self._flags[function] = f"(valid {len(self._flags)})"
            self._draft.module.body.block.add_op(obj.GlobalOp(name, i1, IntegerAttr(1, i1)))
            for op in accesses:
                op.global_name = SymbolRefAttr(name)

    def _erase_all_but(self, used: Iterable[func.FuncOp]) -> None:
        kept, symbols = set(used), children(self._draft.module)
        methods = (op for one in symbols if isinstance(one, obj.ClassOp) for op in children(one))
        unused: list[Operation] = [
            op for op in methods if isinstance(op, obj.MethodOp) and op.function() not in kept
        ]
        unused += (op for op in symbols if isinstance(op, func.FuncOp) and op not in kept)
        for op in unused:
            op.detach()
            op.drop_all_references()


def _names(functions: Iterable[func.FuncOp]) -> list[str]:
    return [op.sym_name.data for op in functions]
