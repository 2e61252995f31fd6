"""The model of `linalg`'s structured ops, whose body sees elements and never the buffers.

linalg.generic ins(%a) outs(%b) {          reads %a, %b and %table, and writes %b
  %x = memref.load %table[...]
  func.call @f(%x, %other)                 is unknown code too, which is given only %other
}
"""

from collections.abc import Callable

from xdsl.ir import Operation, SSAValue
from xdsl.traits import is_side_effect_free

from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.control import RunsRegions, Yields
from xdsl_escape.semantics.memref import holds_numbers, touches
from xdsl_escape.semantics.registry import describe, is_reference, register_guess
from xdsl_escape.support.graphs import nested_ops
from xdsl_escape.support.structured import INDEX, YIELD, is_structured, outputs_of


def _structured(op: Operation) -> v.Touches | None:
    body = list(nested_ops(op))[1:]
    own = {*body, *(inner.parent for inner in body)}
    read, written = list(op.operands), list(outputs_of(op))
    given_away, is_unknown = list[SSAValue](), False
    for inner in body:
        captured = [one for one in inner.operands if one.owner not in own]
        match meaning := describe(inner):
            case v.Reads(buffer) | v.Inspects(buffer) if _is_among(buffer, captured):
                read.append(buffer)
            case v.Writes(buffer) if _is_among(buffer, captured):
                written.append(buffer)
            case _ if _only_computes(inner, meaning):
                pass
            case _:
                is_unknown = True
                given_away += captured
    return touches(read, written, given_away if is_unknown else None)


def _is_among(buffer: SSAValue, captured: list[SSAValue]) -> bool:
    return buffer in captured and holds_numbers(buffer.type)


def _only_computes(op: Operation, meaning: v.Meaning | None) -> bool:
    if any(map(is_reference, (*op.operand_types, *op.result_types))):
        return False
    is_control = isinstance(meaning, RunsRegions | Yields) or op.name in (INDEX, YIELD)
    return is_control or is_side_effect_free(op)


def _guess(op_class: type[Operation]) -> Callable[[Operation], v.Touches | None] | None:
    return _structured if is_structured(op_class) else None


register_guess(_guess)
