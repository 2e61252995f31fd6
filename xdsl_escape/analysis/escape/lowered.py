"""A copy of a module without throws and catches, which is analysed in place of the module.

The flow graph has no edges for exceptions. So questions about code that has them are put to the
code that the passes would see, and the answers are told in terms of the user's own ops.
"""

from collections.abc import Iterable
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue

from xdsl_escape.analysis.points_to.reasons import Step
from xdsl_escape.support.graphs import nested_ops


class LoweredCopy:
    def __init__(self, top: Operation):
        # The rewrite rests on the analyses, so it cannot be imported along with them.
        from xdsl_escape.rewrite.exceptions import lower_exceptions

        self._values: dict[SSAValue, SSAValue] = {}
        blocks: dict[Block, Block] = {}
        copy = top.clone(self._values, blocks)
        copies = dict(zip(nested_ops(top), nested_ops(copy), strict=True))
        self.module = copy if isinstance(copy, ModuleOp) else ModuleOp([copy])
        lowered = lower_exceptions(self.module, for_analysis=True)
        assert lowered is not None
        self._values = {old: lowered.values.get(new, new) for old, new in self._values.items()}
        self._ops = {old: lowered.ops.get(new, new) for old, new in copies.items()}
        self._blocks = {new: old for old, new in blocks.items()}
        self._originals = {new: old for old, new in (*copies.items(), *self._ops.items())}
        for exit, source in lowered.sources.items():
            if source in self._originals:
                self._originals[exit] = self._originals[source]

    def op(self, original: Operation) -> Operation:
        return self._ops.get(original, original)

    def value(self, original: SSAValue) -> SSAValue:
        return self._values.get(original, original)

    def original(self, op: Operation) -> Operation | None:
        return self._originals.get(op)

    def original_steps(self, steps: Iterable[Step]) -> list[Step]:
        """Returns the steps at the user's ops, without those through wrappers and adapters."""
        own = (step for step in steps if step.op in self._originals)
        return [replace(step, op=self._originals[step.op]) for step in own]

    def original_blocks(self, blocks: Iterable[Block]) -> list[Block]:
        """Returns the user's blocks. The test after a call counts as part of the call's block."""
        found: dict[Block, None] = {}
        for block in blocks:
            around: Block | None = block
            while around is not None and around not in self._blocks:
                around = around.parent_block()
            if around is not None:
                found[self._blocks[around]] = None
        return list(found)
