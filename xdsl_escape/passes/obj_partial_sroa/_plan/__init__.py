"""Partial escape analysis: which objects can be SSA values, and where each must become real.

`solver` runs the dataflow of `transfer` over the states of `state`. `costs` judges the outcome
and demotes what does not pay. Demotions are permanent, so the rounds are bounded; two is usual.
docs/partial-sroa.md walks through the algorithm.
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
_CASES = 5000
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
        """Only the objects made by `sites` may become virtual."""
        self._explains = explains
        self._graph = graph
        self._room = room
        self._liveness = Liveness(graph)
        self.demotions = Demotions(policy, sites, _CASES + _CASES_PER_OP * len(graph.meanings))
        self.account: Account | None = None
        """Of the latest solution, if it `explains`."""
        self.evidence: dict[Operation, list[Materialization]] = {}
        """Where each site would have been built, in the last solution that had it virtual."""

    def plan(self) -> ReplacementPlan | None:
        """The best plan that the demotions so far allow. None if it would change nothing."""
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
        """Demote the sites that cost the most ops, until they account for the excess."""
        for site in sorted(costs, key=lambda site: -costs[site]):
            if excess > 0 and self.demotions.is_virtual(site):
                self.demotions.economise(site)
                excess -= costs[site]
