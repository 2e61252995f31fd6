"""Watches a pipeline, one pass at a time, without changing what it does."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, OpResult, Use
from xdsl.passes import ModulePass
from xdsl.traits import IsTerminator, is_side_effect_free

from xdsl_escape.explain import remarks as _remarks
from xdsl_escape.explain._escape_paths import EscapePaths
from xdsl_escape.explain._provenance import Lineage, Origin
from xdsl_escape.explain._subjects import function_name, is_allocation, is_guard
from xdsl_escape.explain._verdicts import Fates, Loss, Site
from xdsl_escape.explain.report import Report
from xdsl_escape.passes.convert_obj_to_llvm import ConvertObjToLLVMPass
from xdsl_escape.semantics import describe
from xdsl_escape.support.graphs import nested_ops


class Recorder:
    """Make one on a valid module, apply each pass within `watching`, and then `finish`."""

    def __init__(self, module: ModuleOp):
        self._module = module
        self._lineage = lineage = Lineage(module)
        paths = EscapePaths(module)

        def origins(ops: Sequence[Operation]) -> list[Origin]:
            return list(filter(None, map(lineage.origin_of, ops)))

        self._sites = {
            origin: Site(
                origins(paths.locks(origin.op.results[0])),
                origins(paths.returned_with(origin.op)),
            )
            for origin in lineage.origins
            if is_allocation(origin.op)
        }
        self._guards = [origin for origin in lineage.origins if is_guard(origin.op)]
        self._losses: list[Loss] = []
        self._report: Report | None = None

    @contextmanager
    def watching(self, module_pass: ModulePass) -> Generator[None]:
        if isinstance(module_pass, ConvertObjToLLVMPass):
            # It leaves every allocation where it is, but in a form that says nothing.
            self._settle()
        if self._report is not None:
            yield
            return
        lineage, before = self._lineage, dict.fromkeys(nested_ops(self._module))
        sites = [
            (op, lineage.context_of(op), list(op.results[0].uses))
            for op in filter(is_allocation, before)
        ]
        with _remarks.listening(lineage.hear):
            yield
        after = dict.fromkeys(nested_ops(self._module))
        new = [op for op in after if op not in before]
        gone = [site for site in sites if site[0] not in after]
        for op, _, uses in gone:
            self._find_heir(op, [use for use in uses if use.operation in after])

        # An op that we cannot read may be what an allocation has turned into.
        obscure = [(op, lineage.origin_of(op)) for op in new if _may_allocate(op)]
        suspects = {origin or function_name(op) for op, origin in obscure}
        for op, context, _ in gone:
            for entry in lineage.entries_of(op):
                is_rewritten = entry.origin in suspects or context.function in suspects
                self._losses.append(Loss(entry, context, module_pass.name, is_rewritten))

    def finish(self) -> Report:
        """The module must be valid. Its locations are left as they would be without us."""
        report = self._settle()
        self._lineage.remove_marks()
        return report

    def _settle(self) -> Report:
        if self._report is None:
            fates = Fates(self._module, self._lineage, self._losses)
            self._report = fates.report(self._sites, self._guards)
        return self._report

    def _find_heir(self, gone: Operation, uses: Sequence[Use]) -> None:
        """xDSL's passes replace an op without handing its location on, but its users know."""
        for use in uses:
            for value in use.operation.operands[use.index : use.index + 1]:
                if (
                    isinstance(value, OpResult)
                    and is_allocation(value.op)
                    and not self._lineage.entries_of(value.op)
                ):
                    value.op.location = gone.location


def _may_allocate(op: Operation) -> bool:
    if op.regions or op.has_trait(IsTerminator, value_if_unregistered=False):
        return False
    return describe(op) is None and not is_side_effect_free(op)
