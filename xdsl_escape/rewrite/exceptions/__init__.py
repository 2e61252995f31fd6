"""Turns throws and catches into results, guards and exits, so that no pass need know of them.

    func.func private @f() -> i64 {              func.func private @f() -> (i64, !obj.ref) {
      %v = func.call @g()                          %v, %e = func.call @g()
                                                   %ok = obj.same %e, %null
                                          =>       obj.guard %ok else { obj.exit %zero, %e }
      obj.guard %c else { obj.throw %x }           obj.guard %c else { obj.exit %zero, %x }
      func.return %v                               func.return %v, %null

Whatever gives an exception that is not null gives zero or null for its other results, as a catch
must. So results that are only handed on need no test. `analysis.throws` decides who carries what,
`_signatures` changes the functions and their calls, and `_paths` the code between.
"""

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.throws import Throws, has_exceptions
from xdsl_escape.rewrite.exceptions._cold_paths import mark_handlers_cold, mark_throwing_paths_cold
from xdsl_escape.rewrite.exceptions._paths import Paths
from xdsl_escape.rewrite.exceptions._signatures import Signatures
from xdsl_escape.support.graphs import nested_ops


class Lowered:
    """What has become of the ops and values that the lowering did not leave in place."""

    def __init__(self) -> None:
        self.ops: dict[Operation, Operation] = {}
        """The exit for each throw, the scope for each catch, and who has each function's body."""
        self.values: dict[SSAValue, SSAValue] = {}
        self.sources: dict[Operation, Operation] = {}
        """The throw, call or scope whose exception each new exit takes."""


def lower_exceptions(module: ModuleOp, *, for_analysis: bool = False) -> Lowered | None:
    """Lowers the module in place, or returns None if it has nothing to lower.

    With `for_analysis`, each catch leaves a scope, and even an exception that nothing can catch
    is handed from caller to caller.
    """
    if not has_exceptions(module):
        return None
    lowered = Lowered()
    for one in [op for op in nested_ops(module) if isinstance(op, ModuleOp)]:
        throws = Throws(one, may_all_be_caught=for_analysis)
        mark_handlers_cold(throws.catches)
        mark_throwing_paths_cold(filter(throws.carried_from, throws.throws))
        signatures = Signatures(one, throws)
        paths = Paths(throws, signatures)
        paths.rewrite()
        lowered.ops |= signatures.rewrite(paths.stop_at_boundary)
        paths.finish(keep_scopes=for_analysis)
        lowered.ops |= paths.replaced
        lowered.sources |= paths.sources
        for catch in throws.catches if for_analysis else ():
            lowered.values.update(zip(catch.results, lowered.ops[catch].results, strict=True))
    return lowered
