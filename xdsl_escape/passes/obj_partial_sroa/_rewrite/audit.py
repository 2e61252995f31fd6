"""Writes a plan beside the original code in place of over it, and asserts that the two agree.

Every op stays, so every object is real. The variables follow the plan as they would in earnest,
and where the plan builds an object, the one that the program already has stands in for it.
"""

from dataclasses import replace

from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.cfg.flow_graph import Segment
from xdsl_escape.dialects import obj
from xdsl_escape.passes.obj_partial_sroa._plan import steps as s
from xdsl_escape.passes.obj_partial_sroa._plan.variables import Blank, Source
from xdsl_escape.passes.obj_partial_sroa._rewrite.commit import edit_edge, finish
from xdsl_escape.passes.obj_partial_sroa._rewrite.draft import Draft, OpEdit, Scope, Writer
from xdsl_escape.rewrite.builder import Builder
from xdsl_escape.rewrite.editing import erase_unreachable_blocks
from xdsl_escape.rewrite.ssa import Assignments
from xdsl_escape.semantics.constants import has_zero
from xdsl_escape.semantics.vocabulary import Compares, Inspects, Reads


class Audit(Draft):
    def write_op(self, segment: Segment, plan: s.OpPlan, assigned: Assignments) -> None:
        writer = self.writer(segment, plan.op, assigned)
        if plan.keeps_op:
            writer.write(plan.steps[:-1])
            self.op_edits.append(OpEdit(plan.op, writer.builder, {}))
            return
        self.virtual.update(plan.op.results)
        writer.write(plan.steps)
        self.replacements.update({r: writer.value(new) for r, new in plan.bound.items()})
        if isinstance(self.graph.meanings[plan.op], Reads | Compares | Inspects):
            for result in filter(lambda result: has_zero(result.type), plan.op.results):
                planned = writer.value(plan.identities.get(result, result))
                writer.builder.insert(obj.AuditOp(result, planned))
        self.op_edits.append(OpEdit(plan.op, writer.builder, None))

    def new_writer(self, segment: Segment, builder: Builder, scope: Scope) -> Writer:
        return _Shadow(self, segment, builder, scope)

    def commit(self) -> None:
        erase_unreachable_blocks(self.graph)
        for edit in self.op_edits:
            # What stands for an op needs its results, and an op that stays may be a terminator.
            place = InsertPoint.after if edit.operands is None else InsertPoint.before
            Rewriter.insert_op(edit.before.ops, place(edit.op))
        for edge_edit in self.edge_edits:
            edit_edge(replace(edge_edit, sent={}))
        finish(self)


class _Shadow(Writer):
    def write_step(self, step: s.Step) -> None:
        match step:
            case s.Assign(values):
                self.scope.update({holder: self.read(source) for holder, source in values.items()})
            case s.Create(slot, original, is_blank):
                self.scope[slot.identity] = original
                # Native code cannot tell an undefined cell, so both sides start at zero.
                for cell in slot.cells if is_blank and not slot.shape.zeroed else ():
                    if has_zero(cell.type):
                        zero = self.value(Blank(cell.type))
                        slot.shape.store(self.builder, original, cell.place, zero)
            case s.Build(outputs=outputs, slots=slots):
                identities = (self.read(slot.identity) for slot in slots)
                self.scope.update(zip(outputs, identities, strict=True))
            case s.CallMethod(outputs=results):
                self.scope.update(zip(results, results, strict=True))
            case s.Run(op):
                self.scope.update(zip(op.results, op.results, strict=True))
            case s.Store() | s.Require() | s.Check():
                pass
            case s.Branch() | s.Load():
                super().write_step(step)

    def read(self, source: Source) -> SSAValue | None:
        return super().read(Blank(source.type) if isinstance(source, Blank) else source)
