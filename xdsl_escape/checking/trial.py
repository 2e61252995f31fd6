"""Tries a pipeline on one run of a program, and finds the pass to blame for a difference."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from xdsl_escape.analysis.cfg.verify import verify
from xdsl_escape.checking._verdicts import check_verdicts
from xdsl_escape.checking.baseline import Baseline, Difference, Failure, Invocation, cause_of
from xdsl_escape.interpreter.values import CannotInterpret
from xdsl_escape.passes.obj_optimize import ObjOptimizePass, optimize_in_steps
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.outcome import Counters


class Trial:
    """One pipeline's trial on one invocation. Every failure is a `UserError`."""

    def __init__(self, module: ModuleOp, invocation: Invocation, *, checks_verdicts: bool):
        """Runs the original. The module is then the caller's to optimise, through `judge`."""
        self._module, self._original = module, module.clone()
        self._checks_verdicts = checks_verdicts
        self.findings: list[str] = []
        """What was compared, and what could not be."""
        try:
            self.baseline = Baseline(self._original, invocation)
        except UserError as error:
            error.args = (f"{error} (before any pass, so nothing is compared)",)
            raise
        if (report := self.baseline.outcome.error) is not None:
            self.findings.append(f"the original fails: {cause_of(report)}")
        if self.baseline.uninterpreted is None:
            try:
                self.baseline.run_natively(self._original)
            except Failure as failure:
                error = failure.error
                error.args = (f"{error} (in native code before any pass, so nothing is compared)",)
                raise error from None
            except Difference as difference:
                cause = f"before any pass, native code differs from the interpreter: {difference}"
                raise UserError(cause) from None
            self._check_verdicts(self._original)

    def judge(
        self, context: Context, passes: Sequence[ModulePass], apply: Callable[[], object]
    ) -> Counters:
        """Returns the counts after `apply`, which runs these passes on the module."""

        def compare(engine: Callable[[ModuleOp], Counters], where: str) -> Counters:
            try:
                return engine(self._module)
            except Difference as difference:
                self._require_repeatable()
                culprit, first = self._blame(context, passes, engine) or ("a pass", difference)
                raise UserError(f"{culprit} changes the program {where}: {first}") from None

        try:
            apply()
        except UserError:
            if blamed := self._blame(context, passes, lambda _: None):
                raise UserError("{} breaks the module: {}".format(*blamed)) from None
            raise

        ending = "results" if self.baseline.outcome.error is None else "error"
        try:
            compare(self.baseline.interpret, "in the interpreter")
            self._check_verdicts(self._module)
            verdicts = ", and every verdict holds" if self._checks_verdicts else ""
            self.findings.append(f"interpreter: same {ending}, output and objects{verdicts}")
        except CannotInterpret as reason:
            self.findings.append(f"interpreter: not compared: {cause_of(reason)}")
        counters = compare(self.baseline.run_natively, "in native code")
        if self.baseline.uninterpreted is None and ending == "results":
            self.findings.append("native code: same results, output and objects")
        else:
            self.findings.append(f"native code: same {ending} and output; objects not compared")
        return counters

    def _require_repeatable(self) -> None:
        """Refuses an original whose runs differ, as they may if it calls a clock."""
        if self.baseline.uninterpreted is not None:
            try:
                self.baseline.run_natively(self._original)
            except Difference as difference:
                cause = f"two runs of the original differ, so no pass can be judged: {difference}"
                raise UserError(cause) from None

    def _check_verdicts(self, module: ModuleOp) -> None:
        if self._checks_verdicts:
            invocation = self.baseline.invocation
            check_verdicts(module, invocation.entry, invocation.arguments)

    def _blame(
        self, context: Context, passes: Sequence[ModulePass], engine: Callable[[ModuleOp], object]
    ) -> tuple[str, Difference] | None:
        """Replays the passes, and gives the first after which something is wrong."""
        module = self._original.clone()
        for step in _steps(context, module, passes):
            try:
                verify(module)
            except UserError as error:
                return step, Difference("failure", cause_of(error))
            try:
                with suppress(CannotInterpret):
                    engine(module)
            except Difference as difference:
                return step, difference
        return None


def _steps(context: Context, module: ModuleOp, passes: Sequence[ModulePass]) -> Iterator[str]:
    """Names each step once it has run. It ends early at a pass that raises."""
    with suppress(Exception):
        for number, module_pass in enumerate(passes, 1):
            name = f"pass {number}, {module_pass.name},"
            if isinstance(module_pass, ObjOptimizePass):
                inner = optimize_in_steps(module_pass, module)
                yield from (f"{name} in its step {n}, {step}," for n, step in enumerate(inner, 1))
            else:
                module_pass.apply(context, module)
                yield name
