"""Models of the ops that run a body many times, in any order: `linalg`'s, and parallel loops.

    linalg.generic ins(%a) outs(%b) {          reads %a, %b and %table, and writes %b
      %x = memref.load %table[...]
      func.call @f(%x, %other)                 is unknown code too, which is given only %other
    }

The body may run on any thread, but is over when the op is. So the op is described by what the body
does with the buffers of numbers that it takes from outside.
"""

from collections.abc import Callable, Sequence

from xdsl.dialects import affine, scf
from xdsl.ir import Operation, SSAValue
from xdsl.traits import is_side_effect_free

from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.control import RunsRegions, Yields
from xdsl_escape.semantics.memref import holds_numbers, touches
from xdsl_escape.semantics.registry import describe, is_reference, model, register_guess
from xdsl_escape.support.graphs import children
from xdsl_escape.support.structured import INDEX, YIELD, is_structured, outputs_of

_OWN_PARTS = (INDEX, YIELD, scf.ReduceOp.name, scf.ReduceReturnOp.name)


class _Body:
    def __init__(self, op: Operation):
        self.read: list[SSAValue] = []
        self.written: list[SSAValue] = []
        self.given_away: list[SSAValue] | None = None
        self._op = op
        pending = children(op)[::-1]
        while pending:
            pending += self._add(pending.pop())[::-1]

    def _add(self, op: Operation) -> list[Operation]:
        """Returns the ops within it that are yet to be added."""
        read: Sequence[SSAValue] = ()
        written: Sequence[SSAValue] = ()
        references = [one for one in (*op.operands, *op.results) if is_reference(one.type)]
        are_numbers = all(holds_numbers(one.type) for one in references)
        match meaning := describe(op) if are_numbers else None:
            case v.Reads(buffer) | v.Inspects(buffer):
                read = [buffer]
            case v.Writes(buffer):
                written = [buffer]
            case v.CopiesCells(source, target):
                read, written = [source], [target]
            case v.Touches(read, written, given_away=given_away):
                if given_away is not None:
                    self._give_away(given_away)
            case v.Allocates() | v.Aliases() | v.Views():
                pass
            case v.Frees(buffer) if not self._from_outside([buffer]):
                pass
            case _:
                if references or not _only_computes(op, meaning):
                    self._give_away(op.operands)
                return children(op)
        self.read += self._from_outside(read)
        self.written += self._from_outside(written)
        return []

    def _give_away(self, values: Sequence[SSAValue]) -> None:
        self.given_away = [*(self.given_away or ()), *self._from_outside(values)]

    def _from_outside(self, values: Sequence[SSAValue]) -> list[SSAValue]:
        """A buffer that the body gets in any other way has been given away, or is its own."""
        wholes = (self._viewed_by(value) for value in values if is_reference(value.type))
        return [whole for whole in wholes if not self._op.is_ancestor(whole.owner)]

    def _viewed_by(self, value: SSAValue) -> SSAValue:
        while isinstance(value.owner, Operation) and self._op.is_ancestor(value.owner):
            if not isinstance(meaning := describe(value.owner), v.Aliases | v.Views):
                break
            value = meaning.reference
        return value


def _only_computes(op: Operation, meaning: v.Meaning | None) -> bool:
    is_known = isinstance(meaning, v.Computes | RunsRegions | Yields) or op.name in _OWN_PARTS
    return is_known or is_side_effect_free(op)


def _structured(op: Operation) -> v.Touches | None:
    body = _Body(op)
    return touches([*op.operands, *body.read], [*outputs_of(op), *body.written], body.given_away)


@model(affine.ParallelOp, scf.ParallelOp)
def _parallel(op: Operation) -> v.Touches | None:
    if any(map(is_reference, (*op.operand_types, *op.result_types))):
        return None
    body = _Body(op)
    return touches(body.read, body.written, body.given_away) if body.read or body.written else None


def _guess(op_class: type[Operation]) -> Callable[[Operation], v.Touches | None] | None:
    return _structured if is_structured(op_class) else None


register_guess(_guess)
