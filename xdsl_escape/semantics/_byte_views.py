"""The model of `memref.view`, where its result is only accessed as numbers.

Such a view could turn a reference into a number. It also has an address and an element type of its
own, by which neither a pool nor a frame would know its buffer at a free.
"""

from xdsl.dialects import memref
from xdsl.ir import SSAValue

from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.memref import holds_numbers
from xdsl_escape.semantics.registry import describe, model
from xdsl_escape.support.structured import is_structured


@model(memref.ViewOp)
def _view(op: memref.ViewOp) -> v.Views | None:
    is_tame = holds_numbers(op.result.type) and _is_only_accessed(op.result)
    return v.Views(op.source) if is_tame else None


def _is_only_accessed(view: SSAValue) -> bool:
    names = [view]
    for name in names:
        for user in (use.operation for use in name.uses):
            # The model of an op with regions may ask for this one in turn.
            if is_structured(type(user)) or isinstance(user, memref.DimOp):
                continue
            if user.regions:
                return False
            match describe(user):
                case v.Aliases() | v.Views():
                    names.append(user.results[0])
                case v.Reads() | v.CopiesCells() | v.Touches():
                    pass
                case v.Writes(value=value) if value is not name:
                    pass
                case _:
                    return False
    return True
