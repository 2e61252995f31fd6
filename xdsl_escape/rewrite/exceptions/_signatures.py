"""Gives the functions, methods and calls that carry an exception their extra results.

Whatever unknown code can name keeps its type. So a public function becomes a wrapper round its
body, and a throwing invoke asks for a method of another name:

    obj.method "eval" = @add                obj.method "eval.obj.throws" = @add
    obj.method "eval" = @one        =>      obj.method "eval" = @one
                                            obj.method "eval.obj.throws" = @one.throwing

There `@one` cannot throw and stays as it was, behind an adapter that adds the null.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import count

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    IntegerAttr,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    i32,
    i64,
)
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.calls.functions import is_no_inline
from xdsl_escape.analysis.calls.targets import Targets
from xdsl_escape.analysis.throws import Carried, Throws
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.failures import throwing_method
from xdsl_escape.dialects.obj.internal import THROWS
from xdsl_escape.dialects.obj.symbols import remember
from xdsl_escape.rewrite.builder import Builder, inserting
from xdsl_escape.semantics.control import Receiver
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.support.graphs import children


def carried_types(carried: int) -> Sequence[Attribute]:
    return (obj.ref, i32)[:carried]


def add_results(op: Operation, types: Sequence[Attribute]) -> None:
    for type, name in zip(types, ("thrown", "site"), strict=False):
        Receiver(op).append(type).name_hint = name


def _only_for(classes: Iterable[Shape], invoke: obj.InvokeOp, carried: Carried) -> None:
    """Leaves any other receiver to the method of the old name.

    A class that other code adds would lack the new one, or inherit it despite its own override.
    """
    following, location = invoke.next_op, invoke.location
    assert following is not None
    uses = [
        (use.operation, use.index, value.index) for value in invoke.results for use in value.uses
    ]

    def carrying(builder: Builder) -> Sequence[SSAValue]:
        invoke.detach()
        return builder.insert(invoke).results

    def plain(builder: Builder) -> Sequence[SSAValue]:
        old = obj.InvokeOp(invoke.method.data, invoke.operands, invoke.result_types[:-carried])
        blanks = (builder.blank(extra, zeroed=True) for extra in carried_types(carried))
        return [*builder.insert(old).results, *blanks]

    with inserting(InsertPoint.before(following), location) as builder:
        is_known = builder.any_of(shape.test(builder, invoke.operands[0]) for shape in classes)
        results = builder.choose(is_known, carrying, plain)
    for user, index, position in uses:
        user.operands[index] = results[position]


class Signatures:
    def __init__(self, module: ModuleOp, throws: Throws):
        self._throws = throws
        self._symbols = {op.get_attr_or_prop("sym_name") for op in children(module)}
        self._method_names = {method.method.data for method in throws.methods}
        self._carriers: dict[tuple[FuncOp, Carried], FuncOp] = {}
        self.module = module

    def rewrite(self, stop_at_boundary: Callable[[CallOp], None]) -> dict[Operation, Operation]:
        """Returns the function that has the body of each wrapper. Calls have their results already.

        `stop_at_boundary` makes an error of what a wrapper's call may give.
        """
        throws, moved = self._throws, dict[Operation, Operation]()
        for function in throws.functions:
            carrier = function
            if function in throws.entries:
                moved[function] = carrier = self._wrap(function, stop_at_boundary)
            self._extend(function, carrier, throws.carried_by(function))
        for op, callee in throws.calls.items():
            if isinstance(op, CallOp) and isinstance(callee, FuncOp) and callee in moved:
                op.callee = SymbolRefAttr(self._carrier(callee, throws.carried_by(callee)).sym_name)
        self._rebind_methods()
        return moved

    def define(self, stem: str, type: FunctionType, body: Region, after: Operation) -> FuncOp:
        """Adds a private function under a name that is not taken."""
        names = (StringAttr(f"{stem}.{number}" if number else stem) for number in count())
        self._symbols.add(name := next(name for name in names if name not in self._symbols))
        function = FuncOp(name.data, type, body, visibility="private")
        function.location = after.location
        Rewriter.insert_op(function, InsertPoint.after(after))
        remember(function)
        return function

    def _beside(self, function: FuncOp, body: Region) -> FuncOp:
        stem = f"{function.sym_name.data}.throwing"
        return self.define(stem, function.function_type, body, function)

    def _wrap(self, function: FuncOp, stop_at_boundary: Callable[[CallOp], None]) -> FuncOp:
        """Moves the body to a new function, and calls that."""
        function.body.move_blocks(body := Region())
        carrier, type = self._beside(function, body), function.function_type
        if is_no_inline(function):
            carrier.attributes["no_inline"] = UnitAttr()
        function.body.add_block(block := Block(arg_types=type.inputs.data))
        with inserting(InsertPoint.at_end(block), function.location) as builder:
            call = builder.insert(CallOp(carrier.sym_name.data, block.args, type.outputs.data))
            builder.insert(ReturnOp(*call.results))
        add_results(call, carried_types(Carried.OBJECT_AND_SITE))
        stop_at_boundary(call)
        return carrier

    def _extend(self, function: FuncOp, carrier: FuncOp, carried: Carried) -> None:
        inputs, outputs = function.function_type.inputs.data, function.function_type.outputs.data
        carrier.function_type = FunctionType.from_lists(inputs, (*outputs, *carried_types(carried)))
        carrier.attributes[THROWS] = IntegerAttr(len(outputs), i64)
        if carrier.res_attrs is not None:
            carrier.res_attrs = ArrayAttr([*carrier.res_attrs, *[DictionaryAttr({})] * carried])
        self._carriers[function, carried] = carrier

    def _carrier(self, function: FuncOp, carried: Carried) -> FuncOp:
        """Returns the function that does the same, and has the extra results."""
        if (function, carried) not in self._carriers:
            type = function.function_type
            block = Block(arg_types=type.inputs.data)
            with inserting(InsertPoint.at_end(block), function.location) as builder:
                call = builder.insert(CallOp(function.sym_name.data, block.args, type.outputs.data))
                blanks = (builder.blank(extra, zeroed=True) for extra in carried_types(carried))
                builder.insert(ReturnOp(*call.results, *blanks))
            self._extend(function, self._beside(function, Region(block)), carried)
        return self._carriers[function, carried]

    def _rebind_methods(self) -> None:
        throws = self._throws
        reached: dict[str, dict[Carried, set[FuncOp]]] = {}
        for op, targets in throws.calls.items():
            if isinstance(op, obj.InvokeOp) and isinstance(targets, Targets):
                name, carried = op.method.data, throws.carried_by(targets)
                functions = targets.functions
                if targets.is_open:
                    functions = list(filter(throws.carried_by, functions))
                    shapes = (
                        shape for function in functions for shape in targets.classes[function]
                    )
                    _only_for(shapes, op, carried)
                reached.setdefault(name, {}).setdefault(carried, set()).update(functions)
                op.method = StringAttr(throwing_method(name, carried, self._method_names))
        for method, function in throws.methods.items():
            for carried, functions in reached.get(method.method.data, {}).items():
                if function in functions:
                    name = throwing_method(method.method.data, carried, self._method_names)
                    added = obj.MethodOp(name, self._carrier(function, carried).sym_name.data)
                    added.location = method.location
                    Rewriter.insert_op(added, InsertPoint.before(method))
            # No invoke that can run asks for it by its old name, and its type has changed.
            if throws.carried_by(function) and function not in throws.entries:
                Rewriter.erase_op(method)
