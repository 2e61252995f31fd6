"""Which zones need no clearing when they close, because nothing in them leads anywhere else.

What is left in such a zone keeps nothing alive. Its objects must also be of one class, so that no
cell changes its kind from one use of the room to the next.
"""

from collections.abc import Iterable, Iterator

from xdsl.dialects import arith, cf
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from xdsl_escape.dialects import obj
from xdsl_escape.passes.convert_obj_to_llvm.types import holds_references
from xdsl_escape.support.graphs import post_order

_INSTANCES = (obj.AllocOp, obj.MaterializeOp)
_BRANCHES = (cf.BranchOp, cf.ConditionalBranchOp)
_HARMLESS = (
    *_BRANCHES,
    arith.SelectOp,
    obj.InstanceOfOp,
    obj.IsArrayOp,
    obj.LengthOp,
    obj.LoadElementOp,
    obj.LoadOp,
    obj.SameOp,
)


def is_sealed(zone: SSAValue, while_open: Iterable[Operation]) -> bool:
    users = [use.operation for use in zone.uses if not isinstance(use.operation, obj.ZoneCloseOp)]
    sites = {op: op.class_op() for op in users if isinstance(op, _INSTANCES)}
    if len(sites) < len(users) or len(classes := set(sites.values())) != 1:
        return False
    types = (field.type for field in classes.pop().all_fields())
    if any(holds_references(type) and type != obj.ref for type in types):
        return False

    linked: list[SSAValue] = []
    for op in while_open:
        references = [operand for operand in op.operands if operand.type == obj.ref]
        if isinstance(op, obj.StoreOp):
            linked += references if op.value.type == obj.ref else ()
        elif op in sites:
            linked += references
        elif references and not isinstance(op, _HARMLESS):
            return False
    return all(
        value.owner in sites or isinstance(value.owner, obj.NullOp) or _sources(value)
        for value in post_order(linked, _sources)
    )


def _sources(value: SSAValue) -> list[SSAValue]:
    """If these are all the zone's own or null, so is the value. There are none if it is unknown."""
    if isinstance(value, BlockArgument):
        is_known = all(isinstance(use.operation, _BRANCHES) for use in value.block.uses)
        return list(_incoming(value.block, value.index)) if is_known else []
    match owner := value.owner:
        case obj.LoadOp():
            return [owner.object]
        case arith.SelectOp():
            return [owner.lhs, owner.rhs]
        case _:
            return []


def _incoming(block: Block, index: int) -> Iterator[SSAValue]:
    for use in block.uses:
        if isinstance(end := use.operation, cf.ConditionalBranchOp):
            yield (end.then_arguments, end.else_arguments)[use.index][index]
        else:
            yield end.operands[index]
