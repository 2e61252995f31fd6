"""Copies a loop of a lowered function: as a second version, or as its first trip.

A value that is used after the loop goes through a slot, which is right whichever copy defined it
last, and however the exits meet again. LLVM turns the slot into phis.

    ^loop: %x = ...              ^loop: %x = ...; store %x, %slot
    ^after: use %x        =>     ^copy: %y = ...; store %y, %slot
                                 ^after: use (load %slot)
"""

from collections.abc import Sequence

from xdsl.dialects import llvm
from xdsl.dialects.builtin import IntegerAttr, UnitAttr, i1, i64
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.passes.convert_obj_to_llvm.types import ptr
from xdsl_escape.passes.convert_obj_to_llvm.versioning._flags import Flag
from xdsl_escape.passes.convert_obj_to_llvm.versioning._loops import entries_of, redirect
from xdsl_escape.support.layout import WORD_BYTES

FREEZE = "obj_freeze"
"""The attribute of a branch that may go either way on poison. The dialect has no `freeze`."""


def can_copy(loop: Sequence[Block]) -> bool:
    """Returns whether it may be copied: assembly has labels, and an `alloca` has its markers."""
    unique = llvm.InlineAsmOp | llvm.AllocaOp
    return not any(isinstance(op, unique) for block in loop for op in block.ops)


def version(body: Region, loop: Sequence[Block], flags: Sequence[Flag]) -> list[Block]:
    """Gives the loop a version for each state of the flags, and returns the new blocks.

    Each flag splits every version so far in two. The original runs until the flag has settled, and
    then hands over to the copy for good, so each is a natural loop of its own.
    """
    if not flags:
        return []
    header, flag, entries = loop[0], flags[0], entries_of(loop)
    settled = _copy(body, loop)
    for start, value in ((header, not flag.settled), (settled[0], flag.settled)):
        constant = llvm.ConstantOp(IntegerAttr(int(value), i1), i1)
        Rewriter.insert_op(constant, InsertPoint.at_start(start))
        start.args[flag.index].replace_all_uses_with(constant.result)
    enter, latch = (_choice(flag, header, settled[0]) for _ in range(2))
    body.add_block([enter, latch])
    redirect(entries, header, enter)
    redirect(loop, header, latch)
    further = version(body, [*loop, latch], flags[1:]) + version(body, settled, flags[1:])
    return [enter, latch, *settled, *further]


def peel(body: Region, loop: Sequence[Block]) -> None:
    """Puts a copy of the first trip in front of the loop."""
    entries, first_trip = entries_of(loop), _copy(body, loop)
    redirect(first_trip, first_trip[0], loop[0])
    redirect(entries, loop[0], first_trip[0])


def _choice(flag: Flag, unsettled: Block, settled: Block) -> Block:
    """Returns a block that passes the arguments of the header on to the right version."""
    test = _like(settled)
    if_true, if_false = (settled, unsettled) if flag.settled else (unsettled, settled)
    branch = llvm.CondBrOp(test.args[flag.index], if_true, test.args, if_false, test.args)
    branch.attributes[FREEZE] = UnitAttr()
    test.add_op(branch)
    return test


def _like(block: Block) -> Block:
    new = Block(arg_types=block.arg_types)
    for argument, original in zip(new.args, block.args, strict=True):
        argument.name_hint = original.name_hint
    return new


def _copy(body: Region, loop: Sequence[Block]) -> list[Block]:
    """Adds a copy of the loop that has the same exits and no way in, and returns its blocks."""
    inside = set(loop)
    for block in loop:
        for value in [*block.args, *(result for op in block.ops for result in op.results)]:
            _export(body, value, inside)
    twins = {block: _like(block) for block in loop}
    values: dict[SSAValue, SSAValue] = {}
    clones: list[tuple[Operation, Operation]] = []
    for block, twin in twins.items():
        values.update(zip(block.args, twin.args, strict=True))
        for op in block.ops:
            twin.add_op(clone := op.clone_without_regions(values, twins, clone_operands=False))
            clones.append((op, clone))
    # Operands come last, because the versions of an inner loop are listed in no useful order.
    for op, clone in clones:
        clone.operands = [values.get(operand, operand) for operand in op.operands]
    body.add_block(twins.values())
    return list(twins.values())


def _export(body: Region, value: SSAValue, inside: set[Block]) -> None:
    """Makes the code after the loop read the value from a slot."""
    uses = [use for use in value.uses if use.operation.parent not in inside]
    if not uses:
        return
    owner, entry = value.owner, InsertPoint.at_start(body.blocks[0])
    if isinstance(owner, llvm.ConstantOp):  # An intrinsic may insist on seeing it.
        owner.detach()
        Rewriter.insert_op(owner, entry)
        return
    one = llvm.ConstantOp(IntegerAttr(1, i64), i64)
    alloca = llvm.AllocaOp(one, value.type, WORD_BYTES)
    Rewriter.insert_op([one, alloca, slot := llvm.BitcastOp(alloca, ptr)], entry)
    for use in uses:
        load = llvm.LoadOp(slot, value.type, WORD_BYTES)
        Rewriter.insert_op(load, InsertPoint.before(use.operation))
        use.operation.operands[use.index] = load.results[0]
    place = InsertPoint.at_start(owner) if isinstance(owner, Block) else InsertPoint.after(owner)
    Rewriter.insert_op(llvm.StoreOp(value, slot, WORD_BYTES), place)
