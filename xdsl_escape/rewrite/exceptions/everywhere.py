"""Lowers exceptions as if any function might throw, and any chain of calls might have a catch.

That takes no knowledge of the rest of the program, so the result holds whatever is loaded later.
Every function that has a body gives an exception and its site as two more results.
"""

from collections.abc import Callable, Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FloatAttr, FunctionType, ModuleOp, f64
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.calls.graph import Callee
from xdsl_escape.analysis.throws import Carried, Throws
from xdsl_escape.dialects import obj
from xdsl_escape.rewrite.builder import Builder
from xdsl_escape.rewrite.exceptions._cold_paths import mark_handlers_cold, mark_throwing_paths_cold
from xdsl_escape.rewrite.exceptions._paths import Paths
from xdsl_escape.rewrite.exceptions._signatures import Signatures
from xdsl_escape.support.errors import Position
from xdsl_escape.support.graphs import nested_ops

THROWN_TYPES = (obj.ref, f64)
"""The site is a float, since LLVM makes a tail call a jump only if the results fit in registers.
x86-64 has three for integers, which the exception and two other results may take."""


def carry_everywhere(
    module: ModuleOp,
    functions: Sequence[FuncOp],
    has_body: Callable[[str], bool],
    sites: dict[Position | None, int],
    reporter: str,
) -> None:
    """Lowers these functions of the module, and numbers their throws on from those in `sites`.

    An exception that cannot leave the op around it goes to `reporter`, with its site.
    """
    throws = _Everywhere(functions, has_body)
    mark_handlers_cold(throws.catches)
    mark_throwing_paths_cold(throws.throws)
    paths = _PathsToAReporter(throws, Signatures(module, throws), sites, reporter)
    paths.rewrite()
    paths.finish(keep_scopes=False)
    for function in functions:
        inputs, outputs = function.function_type.inputs.data, function.function_type.outputs.data
        function.function_type = FunctionType.from_lists(inputs, (*outputs, *THROWN_TYPES))
        if function.res_attrs is not None:
            blanks = [DictionaryAttr({})] * len(THROWN_TYPES)
            function.res_attrs = ArrayAttr([*function.res_attrs, *blanks])


class _Everywhere(Throws):
    def __init__(self, functions: Sequence[FuncOp], has_body: Callable[[str], bool]):
        def is_handed_one(op: Operation) -> bool:
            is_call = isinstance(op, CallOp) and has_body(op.callee.string_value())
            return is_call or isinstance(op, obj.InvokeOp)

        self.functions = list(functions)
        ops = [(op, function) for function in functions for op in nested_ops(function)]
        self.catches = [op for op, _ in ops if isinstance(op, obj.CatchOp)]
        self.throws = [op for op, _ in ops if isinstance(op, obj.ThrowOp)]
        # All callees carry the same, so any function can stand for one.
        self.calls = {op: function for op, function in ops if is_handed_one(op)}
        self.methods = {}
        self._destinations = {op: obj.ThrowOp.destination(op) for op in (*self.throws, *self.calls)}

    def carried_by(self, callee: Callee) -> Carried:
        return Carried.OBJECT_AND_SITE


class _PathsToAReporter(Paths):
    _types = THROWN_TYPES

    def __init__(
        self,
        throws: Throws,
        signatures: Signatures,
        sites: dict[Position | None, int],
        reporter: str,
    ):
        super().__init__(throws, signatures)
        self._sites, self._name = sites, reporter

    def _site_value(self, builder: Builder, site: int) -> SSAValue:
        return builder.insert(arith.ConstantOp(FloatAttr(site, f64))).result

    def _reporter_name(self) -> str:
        return self._name
