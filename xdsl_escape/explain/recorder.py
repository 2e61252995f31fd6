"""Watches a pipeline, one pass at a time, without changing what it does."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, OpResult, Use
from xdsl.passes import ModulePass
from xdsl.traits import IsTerminator, is_side_effect_free

from xdsl_escape.analysis.escape.lowered import LoweredCopy
from xdsl_escape.analysis.throws import has_exceptions
from xdsl_escape.explain import remarks as _remarks
from xdsl_escape.explain._blind_spots import blind_spots
from xdsl_escape.explain._escape_paths import EscapePaths
from xdsl_escape.explain._provenance import Origin, Provenance
from xdsl_escape.explain._subjects import function_name, is_allocation, is_guard
from xdsl_escape.explain._verdicts import Loss, SiteFacts, Verdicts
from xdsl_escape.explain.report import Explanation, Totals
from xdsl_escape.semantics import describe
from xdsl_escape.support.graphs import nested_ops


class Recorder:
    """A watcher of a valid module. Apply each pass within `watching`, and then call `finish`."""

    def __init__(self, module: ModuleOp):
        self._module = module
        self._provenance = provenance = Provenance(module)
        copy = LoweredCopy(module) if has_exceptions(module) else None
        paths = EscapePaths(module if copy is None else copy.module)

        def origins(ops: Sequence[Operation]) -> list[Origin]:
            return list(filter(None, map(provenance.origin_of, ops)))

        def facts_of(site: Operation) -> SiteFacts:
            return SiteFacts(
                origins(paths.locks(site.results[0])), origins(paths.returned_with(site))
            )

        self._sites = {
            origin: facts_of(origin.op if copy is None else copy.op(origin.op))
            for origin in provenance.origins
            if is_allocation(origin.op)
        }
        self._guards = [origin for origin in provenance.origins if is_guard(origin.op)]
        self._warnings = blind_spots(module)
        self._losses: list[Loss] = []
        self._report: Explanation | None = None

    @contextmanager
    def watching(self, module_pass: ModulePass) -> Generator[None]:
        if module_pass.name == "convert-obj-to-llvm":
            # The lowering leaves every allocation where it is, but in a form that says nothing.
            self._settle()
        if self._report is not None:
            yield
            return
        provenance, before = self._provenance, dict.fromkeys(nested_ops(self._module))
        sites = [
            (op, provenance.context_of(op), list(op.results[0].uses))
            for op in filter(is_allocation, before)
        ]
        with _remarks.listening(provenance.hear):
            yield
        after = dict.fromkeys(nested_ops(self._module))
        new = [op for op in after if op not in before]
        gone = [site for site in sites if site[0] not in after]
        for op, _, uses in gone:
            self._hand_location_on(op, [use for use in uses if use.operation in after])

        # An op that we cannot read may be what an allocation has turned into.
        obscure = [(op, provenance.origin_of(op)) for op in new if _may_allocate(op)]
        suspects = {origin or function_name(op) for op, origin in obscure}
        for op, context, _ in gone:
            for history in provenance.histories_of(op):
                is_rewritten = history.origin in suspects or context.function in suspects
                self._losses.append(Loss(history, context, module_pass.name, is_rewritten))

    def finish(self) -> Explanation:
        """Returns the report on the module, which must be valid, and removes the marks."""
        report = self._settle()
        self._provenance.remove_marks()
        return report

    def _settle(self) -> Explanation:
        if self._report is None:
            # A copy has the same marks, so it tells the same story.
            module = self._module
            module = LoweredCopy(module).module if has_exceptions(module) else module
            verdicts = Verdicts(module, self._provenance, self._losses)
            report = verdicts.report(self._sites, self._guards)
            self._report = replace(report, totals=Totals(warnings=self._warnings))
        return self._report

    def _hand_location_on(self, gone: Operation, uses: Sequence[Use]) -> None:
        """Hands a location on to the op that replaced `gone`, which xDSL's passes fail to do."""
        for use in uses:
            for value in use.operation.operands[use.index : use.index + 1]:
                if (
                    isinstance(value, OpResult)
                    and is_allocation(value.op)
                    and not self._provenance.histories_of(value.op)
                ):
                    value.op.location = gone.location


def _may_allocate(op: Operation) -> bool:
    if op.regions or op.has_trait(IsTerminator, value_if_unregistered=False):
        return False
    return describe(op) is None and not is_side_effect_free(op)
