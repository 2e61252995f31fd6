"""Keeps the tail calls of a unit, whose functions have two more results for an exception.

    %r, %e, %at = func.call @f()              %r, %e, %at = func.call @f()
    cf.br ^done(%r, %e, %at)          =>      func.return %r, %e, %at

LLVM sees a tail call through a struct that is taken apart and put together again only if that has
two members. So the return follows the call, and gives the callee's struct as it is.
"""

from collections.abc import Sequence

from xdsl.dialects import cf, func, llvm
from xdsl.ir import Attribute, Block, Region, SSAValue

from xdsl_escape.dialects import obj
from xdsl_escape.rewrite.editing import replace


def return_after_calls(body: Region) -> None:
    for block in body.blocks:
        end = branch = block.last_op
        if branch is None or not isinstance(branch.prev_op, func.CallOp | obj.InvokeOp):
            continue
        sent, seen = dict[SSAValue, SSAValue](), set[Block]()
        while isinstance(end, cf.BranchOp) and end.successor not in seen:
            seen.add(end.successor)
            values = [sent.get(value, value) for value in end.operands]
            sent.update(zip(end.successor.args, values, strict=True))
            end = end.successor.first_op
        if seen and isinstance(end, func.ReturnOp):
            replace(branch, func.ReturnOp(*(sent.get(value, value) for value in end.operands)))


def struct_of(members: Sequence[SSAValue], type: Attribute) -> SSAValue | None:
    """Returns the struct that these values have been taken from, each from its own place."""
    parts = [op for value in members if isinstance(op := value.owner, llvm.ExtractValueOp)]
    places = [(op.container, tuple(op.position.get_values())) for op in parts]
    if not parts or (whole := parts[0].container).type != type:
        return None
    return whole if places == [(whole, (index,)) for index in range(len(members))] else None
