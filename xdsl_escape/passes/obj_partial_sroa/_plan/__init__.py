"""Decides which objects can be SSA values, and where each must become real.

This is partial escape analysis. `_solver` runs the dataflow of `_transfer` over the states of
`_state`, and `_costs` demotes what does not pay. Demotions are permanent, so the rounds are
bounded; two is usual. The outcome is the plain data of `steps`.
"""

from collections.abc import Collection, Mapping

from xdsl.ir import Operation

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.analysis.cfg.liveness import Liveness
from xdsl_escape.analysis.frames.pressure import Room
from xdsl_escape.passes.obj_partial_sroa._plan._costs import demote_unprofitable
from xdsl_escape.passes.obj_partial_sroa._plan._solver import StateSolver
from xdsl_escape.passes.obj_partial_sroa._plan.account import Account, Materialization
from xdsl_escape.passes.obj_partial_sroa._plan.demotions import (
    Demotions,
    OutOfEffort,
    Pin,
    Policy,
    TooIntricate,
)
from xdsl_escape.passes.obj_partial_sroa._plan.steps import ReplacementPlan

# How many cases of tagged references all solutions together may work through.
_CASES = 1000
_CASES_PER_OP = 4


class Planner:
    def __init__(
        self,
        graph: FlowGraph,
        policy: Policy,
        sites: Collection[Operation],
        explains: bool = False,
        room: Room | None = None,
    ):
        """Plans for the objects of `sites`, as no others may become virtual."""
        self._explains = explains
        self._graph = graph
        self._room = room
        self._liveness = Liveness(graph)
        self.demotions = Demotions(policy, sites, _CASES + _CASES_PER_OP * len(graph.meanings))
        self.account: Account | None = None
        """The account of the latest solution, if the planner `explains`."""
        self.evidence: dict[Operation, list[Materialization]] = {}
        """The builds of each site, in the last solution that had it virtual."""

    def plan(self) -> ReplacementPlan | None:
        """Returns the best plan that the demotions allow, or None if no site is left virtual."""
        while self.demotions.any_virtual():
            before = self.demotions.count
            try:
                solver = StateSolver(self._graph, self._liveness, self.demotions, self._room)
            except TooIntricate as error:
                self.demotions.pin(error.sites, Pin.TOO_INTRICATE)
                continue
            except OutOfEffort:
                continue
            if self.demotions.count == before:
                self._take_account(solver)
                demote_unprofitable(solver)
            if self.demotions.count == before:
                return solver.plan()
        return None

    def _take_account(self, solver: StateSolver) -> None:
        if self._explains:
            self.account = Account(solver)
            virtual = filter(self.demotions.is_virtual, self.account.born)
            self.evidence.update((site, self.account.of_site[site]) for site in virtual)

    def economise(self, costs: Mapping[Operation, float], excess: float) -> None:
        """Demotes the sites that cost the most ops, until they account for the excess."""
        for site in sorted(costs, key=lambda site: -costs[site]):
            if excess > 0 and self.demotions.is_virtual(site):
                self.demotions.economise(site)
                excess -= costs[site]
