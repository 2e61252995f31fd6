"""Says which *constructs* a back end takes: ops, and the ways in which control flow has values."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation

from xdsl_escape.analysis.profile import function_around
from xdsl_escape.rewrite.casted_constants import cast_needed_by
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.control import RunsRegions, Yields
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.graphs import nested_ops
from xdsl_escape.support.messages import op_name
from xdsl_escape.universe import UNIVERSE

LOOP_VALUES, BRANCH_VALUES = "loop-values", "branch-values"
BLOCK_ARGUMENTS, MULTIPLE_RESULTS = "block-arguments", "multiple-results"
_FORMS = (LOOP_VALUES, BRANCH_VALUES, BLOCK_ARGUMENTS, MULTIPLE_RESULTS)
_INPUT = "input"

# The passes make ops of these, so a misspelt name would let one through.
_EMITTED_DIALECTS = ("arith", "cf", "func", "memref", "obj", "scf", "ub")

Census = Counter[tuple[str, str]]
"""The number of ops with each construct that the back end lacks, by construct and function."""


class BackEnd:
    def __init__(self, takes: Collection[str], lacks: Collection[str], module: ModuleOp):
        """`module` is the input, whose constructs the name `input` stands for."""
        self._takes, self._lacks = set(takes), set(lacks)
        if _INPUT in takes:
            self._takes.update(found for op in nested_ops(module) for found in _constructs(op))

    @property
    def is_limited(self) -> bool:
        return bool(self._takes or self._lacks)

    def lacks(self, construct: str) -> bool:
        names = {construct, construct.partition(".")[0]}
        if names & self._lacks:
            return True
        if construct in _FORMS:
            return _INPUT in self._takes and construct not in self._takes
        return bool(self._takes) and not names & self._takes and construct != "arith.constant"

    def refuses(self, op: Operation) -> bool:
        return any(map(self.lacks, _constructs(op)))

    def census(self, module: ModuleOp) -> Census:
        found = ((construct, op) for op in nested_ops(module) for construct in _constructs(op))
        return Census((name, _function_of(op)) for name, op in found if self.lacks(name))


def form_of(meaning: RunsRegions) -> str:
    """Returns the construct that a region op has once it carries values."""
    receivers = (receiver for gate in meaning.gates for receiver in gate.receivers)
    return LOOP_VALUES if any(isinstance(r.owner, Block) for r in receivers) else BRANCH_VALUES


def _constructs(op: Operation) -> Iterator[str]:
    meaning = describe(op)
    # A back end that takes a region op takes its terminator.
    if not isinstance(meaning, Yields):
        yield op_name(op)
    if (cast := cast_needed_by(op)) is not None:
        yield cast.name
    if isinstance(meaning, RunsRegions) and any(
        receiver.values for gate in meaning.gates for receiver in gate.receivers
    ):
        yield form_of(meaning)
    if any(successor.args for successor in op.successors):
        yield BLOCK_ARGUMENTS
    if isinstance(op, FuncOp) and len(op.function_type.outputs) > 1:
        yield MULTIPLE_RESULTS


def _function_of(op: Operation) -> str:
    return op.sym_name.data if isinstance(op, FuncOp) else function_around(op)


def check_names(option: str, names: Sequence[str]) -> None:
    """Raises a `ValueError` for a name that is a mistake whatever the module."""
    for name in names:
        dialect, dot, _ = name.partition(".")
        if dot:
            is_known = dialect not in _EMITTED_DIALECTS or name in _ops_of(dialect)
        elif name == _INPUT:
            is_known = option == "takes"
        else:
            is_known = name in _FORMS or name.isidentifier()
        if not is_known:
            raise ValueError(_unknown(option, name))


def check_dialects(option: str, names: Sequence[str], context: Context, module: ModuleOp) -> None:
    """Refuses the name of a dialect that is not installed, nor in the context or the module."""
    known = {_INPUT, *_FORMS, *get_all_dialects(), *UNIVERSE.all_dialects}
    known.update(context.registered_dialect_names, (it.name for it in context.loaded_dialects))
    for name in names:
        dialect = name.partition(".")[0]
        in_module = (op_name(op).partition(".")[0] for op in nested_ops(module))
        if dialect not in known and dialect not in in_module:
            raise UserError(f"obj-optimize: {_unknown(option, name)}")


def _unknown(option: str, name: str) -> str:
    words = (_INPUT, *_FORMS) if option == "takes" else _FORMS
    return f"{option} has {name!r}, which is no op, dialect or one of {', '.join(words)}"


@cache
def _ops_of(dialect: str) -> set[str]:
    load = UNIVERSE.all_dialects.get(dialect) or get_all_dialects()[dialect]
    return {op.name for op in load().operations}
