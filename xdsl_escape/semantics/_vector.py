"""Models of the ops that move vectors to and from buffers."""

from xdsl.ir import Operation

from xdsl_escape.semantics.memref import touches
from xdsl_escape.semantics.registry import model_by_name
from xdsl_escape.semantics.vocabulary import Touches


@model_by_name("vector.load", "vector.maskedload", "vector.transfer_read", "affine.vector_load")
def _load(op: Operation) -> Touches | None:
    return touches(op.operands, ())


@model_by_name("vector.store", "vector.maskedstore", "vector.transfer_write", "affine.vector_store")
def _store(op: Operation) -> Touches | None:
    return touches((), op.operands)
