"""Which function a call may reach, and who may call a function."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    FunctionType,
    IntegerAttr,
    IntegerType,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
)
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Attribute, Operation, ParametrizedAttribute
from xdsl.utils.hints import isa

from xdsl_escape.analysis.graphs import in_cycles, nested_ops
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj._symbols import enclosing_module
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.obj import Instance
from xdsl_escape.semantics.vocabulary import Calls, Dispatches, Meaning

_NAME_NOTHING = {DenseArrayBase, IntegerAttr, IntegerType, StringAttr}


def is_public(function: FuncOp) -> bool:
    return function.sym_visibility is None or function.sym_visibility.data != "private"


def is_defined(function: FuncOp) -> bool:
    return function.body.first_block is not None


def is_no_inline(function: FuncOp) -> bool:
    return "no_inline" in function.attributes


def uncaptured_arguments(declaration: FuncOp) -> Sequence[int]:
    promise = declaration.attributes.get("obj.no_capture")
    return () if promise is None else _positions_in(promise)


@lru_cache(maxsize=256)
def _positions_in(promise: Attribute) -> Sequence[int]:
    """Cached, as `isa` builds a constraint every time."""
    return promise.get_values() if isa(promise, DenseArrayBase[IntegerType]) else ()


def may_run_a_body(meaning: Meaning | None) -> bool:
    """Whether it may call a function that the module defines."""
    return (
        is_defined(meaning.callee)
        if isinstance(meaning, Calls)
        else isinstance(meaning, Dispatches)
    )


def signature_of(call: Operation) -> FunctionType:
    return FunctionType.from_lists(call.operand_types, call.result_types)


def functions_of(module: ModuleOp) -> list[FuncOp]:
    """Those with a body, in nested modules too."""
    return [op for op in nested_ops(module) if isinstance(op, FuncOp) and is_defined(op)]


class Hierarchy:
    """The classes of one module, as they were when it was first asked."""

    def __init__(self, module: ModuleOp):
        self._module = module
        self.is_open = "obj.open_world" in module.attributes
        """Classes that we cannot see may answer any method name."""

    @cached_property
    def _answers(self) -> dict[tuple[str, FunctionType], dict[FuncOp, list[Instance]]]:
        answers: dict[tuple[str, FunctionType], dict[FuncOp, list[Instance]]] = {}
        for op in self._module.ops:
            if isinstance(op, obj.ClassOp):
                for name, method in op.all_methods().items():
                    function = method.function()
                    targets = answers.setdefault((name, function.function_type), {})
                    targets.setdefault(function, []).append(Instance(op))
        return answers

    def targets(self, method: str, signature: FunctionType) -> dict[FuncOp, list[Instance]]:
        """Each function that an invoke may reach, and the exact classes for which it does."""
        return self._answers.get((method, signature), {})


class CallGraph:
    """It reads a function only when asked, and remembers nothing but the classes."""

    def __init__(self) -> None:
        self._hierarchies: dict[ModuleOp, Hierarchy] = {}

    def hierarchy_at(self, op: Operation) -> Hierarchy:
        module = enclosing_module(op)
        assert module is not None, "a call is resolved in the module around it"
        if module not in self._hierarchies:
            self._hierarchies[module] = Hierarchy(module)
        return self._hierarchies[module]

    def targets(self, op: Operation, meaning: Meaning | None) -> Sequence[FuncOp]:
        """The functions of the module that the op itself may call, declarations included."""
        match meaning:
            case Calls(callee):
                return [callee]
            case Dispatches(method=method):
                return list(self.hierarchy_at(op).targets(method, signature_of(op)))
            case _:
                return ()

    def callees(self, op: Operation) -> list[FuncOp]:
        """The functions with a body that anything within the op may call."""
        called = (to for inner in nested_ops(op) for to in self.targets(inner, describe(inner)))
        return list(filter(is_defined, dict.fromkeys(called)))

    def recursive(self, functions: Sequence[FuncOp]) -> set[FuncOp]:
        """Those that may call themselves, directly or not."""
        callees = cache(self.callees)
        return set(in_cycles(functions, callees))


def symbols_named_by(op: Operation) -> Iterator[str]:
    """Every name that the op itself refers to, as a callee or in any other way."""
    if isinstance(op, CallOp) and not op.attributes and not op.callee.nested_references:
        yield op.callee.root_reference.data
        return
    pending: list[Attribute] = [*op.properties.values(), *op.attributes.values()]
    while pending:
        attribute = pending.pop()
        if type(attribute) in _NAME_NOTHING:
            continue
        if isinstance(attribute, SymbolRefAttr):
            yield attribute.root_reference.data
            yield from (part.data for part in attribute.nested_references.data)
        elif isa(attribute, ArrayAttr):
            pending += attribute.data
        elif isinstance(attribute, DictionaryAttr):
            pending += attribute.data.values()
        elif isinstance(attribute, ParametrizedAttribute):
            pending += attribute.parameters
