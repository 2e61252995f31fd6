"""Peels the first trip off an innermost loop that reads the lengths of several invariant arrays.

    scf.for %i ... {
      %x = obj.load_element %a[%i]      // may stop the program,
      %y = obj.load_element %b[%i]      // so LLVM dare not read the length of %b before the loop
    }

After a first trip, that length is known. LLVM can then tell on which trip a check would fail, and
vectorise those before it. LLVM peels for this reason only a loop that writes no memory.
"""

from xdsl.dialects import llvm
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from xdsl_escape.analysis.cfg.loops import Loop, LoopForest
from xdsl_escape.passes.convert_obj_to_llvm.builder import CELL
from xdsl_escape.passes.convert_obj_to_llvm.cells import LENGTH
from xdsl_escape.passes.convert_obj_to_llvm.versioning._loops import natural_loops
from xdsl_escape.passes.convert_obj_to_llvm.versioning.copies import can_copy, peel

_MOST_OPS = 300
"""In a larger loop, a few loads do not show."""

_LENGTH = StringAttr(LENGTH)
_PURE = (llvm.ConstantOp, llvm.GEPOp, llvm.BitcastOp, llvm.AddressOfOp)


def peel_loops(body: Region, forest: LoopForest[Block]) -> bool:
    """Returns whether it has peeled any. They are innermost, so no two have a block in common."""
    innermost = (loop for loop in natural_loops(forest, _MOST_OPS) if not loop.inner)
    loops = [loop for loop in innermost if _gains(loop) and can_copy(loop.nodes)]
    for loop in loops:
        peel(body, loop.nodes)
    return bool(loops)


def _gains(loop: Loop[Block]) -> bool:
    """Returns whether the loop makes no call, and reads the lengths of several invariant arrays."""
    ops = [op for block in loop.nodes for op in block.ops]
    written = {op.attributes.get(CELL) for op in ops if isinstance(op, llvm.StoreOp)}
    if any(isinstance(op, llvm.CallOp) for op in ops):
        return False
    varying: set[SSAValue] = {argument for block in loop.nodes for argument in block.args}
    for op in ops:
        if not (_is_invariant(op, written) and varying.isdisjoint(op.operands)):
            varying.update(op.results)
    arrays = {
        address.ptr
        for op in ops
        if isinstance(op, llvm.LoadOp) and op.attributes.get(CELL) == _LENGTH
        if op.results[0] not in varying and isinstance(address := op.ptr.owner, llvm.GEPOp)
    }
    return len(arrays) > 1


def _is_invariant(op: Operation, written: set[Attribute | None]) -> bool:
    if isinstance(op, llvm.LoadOp):
        return CELL in op.attributes and op.attributes[CELL] not in written
    return isinstance(op, _PURE)
