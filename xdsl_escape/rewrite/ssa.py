"""Puts variables in SSA form, for blocks and regions alike, and only where they are read.

    scf.if %c { x = %a } else { x = %b }      =>      %x = scf.if %c { yield %a } else { yield %b }

Code that reads a variable which its own segment has not assigned gets a `Pending` value. Once all
code is placed, those still in use are traced back through the graph. A junction gets a new
parameter only where different values meet, or where one has to leave a region.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

from xdsl.ir import Attribute, Block, SSAValue

from xdsl_escape.analysis.cfg.flow_graph import Edge, FlowGraph, Junction, Segment
from xdsl_escape.rewrite._reaching_definitions import Frontiers, Reach
from xdsl_escape.rewrite.builder import Constants, name
from xdsl_escape.rewrite.editing import replace_uses


class Variable:
    def __init__(self, type: Attribute, name_hint: str | None):
        self.type = type
        self.name_hint = name_hint


Assignable = SSAValue | Variable
"""An SSA value whose op is removed becomes a variable too."""

Assignments = dict[Assignable, SSAValue | None]
"""The value of each assigned variable, or None where it is irrelevant."""

_Phi = tuple[Junction, Assignable]


@dataclass(eq=False)
class Pending(SSAValue):
    """The value of a variable at the start of a segment."""

    segment: Segment
    variable: Assignable

    @property
    def owner(self) -> Block:
        return self.segment.block


class SSAUpdater:
    def __init__(self, graph: FlowGraph, constants: Constants):
        self._graph = graph
        self.assigned = defaultdict[Segment | Edge, Assignments](dict)
        self._constants = constants
        self._pending: dict[tuple[Segment, Assignable], Pending] = {}
        self._inputs: dict[_Phi, list[SSAValue]] = {}
        self._copies: dict[SSAValue, SSAValue] = {}

    def at_start(self, segment: Segment, variable: Assignable) -> SSAValue:
        if (segment, variable) not in self._pending:
            self._pending[segment, variable] = Pending(variable.type, segment, variable)
        return self._pending[segment, variable]

    def resolve(self) -> list[SSAValue]:
        """Replaces every pending value, and returns the parameters that were added."""
        wanted = [pending for pending in self._pending.values() if pending.uses]
        if not wanted:
            return []
        self._trace(wanted)
        same = self._collapse(())
        # Collapsing sees through regions, which lets it settle a value that only goes round an
        # scf.while. One that is made inside a region does need the gate to get out.
        if stuck := {phi for phi in self._inputs if self._is_stuck_inside(phi, same)}:
            same = self._collapse(stuck)
        return self._add_parameters(wanted, same)

    def _at_end(self, variable: Assignable, segment: Segment, edge: Edge | None = None) -> SSAValue:
        for stretch in (edge, segment):
            if stretch is not None and variable in self.assigned[stretch]:
                return self.assigned[stretch][variable] or self._any_value(variable)
        return self.at_start(segment, variable)

    def _any_value(self, variable: Assignable) -> SSAValue:
        return self._constants.blank(variable.type, zeroed=True)

    def _trace(self, wanted: list[Pending]) -> None:
        frontiers = Frontiers(self._graph)
        assigning = defaultdict[Assignable, list[Segment | Edge]](list)
        for stretch, variables in self.assigned.items():
            for variable in variables:
                assigning[variable].append(stretch)

        @cache
        def reach_of(variable: Assignable) -> Reach:
            return Reach(frontiers, assigning[variable])

        work: list[SSAValue] = [*wanted]
        while work:
            value = work.pop()
            if not isinstance(value, Pending) or value in self._copies:
                continue
            origin, variable = value.segment.origin, value.variable
            if isinstance(origin, Junction) and origin in reach_of(variable).merges:
                if (origin, variable) not in self._inputs:
                    inputs = [self._at_end(variable, edge.source, edge) for edge in origin.edges]
                    self._inputs[origin, variable] = inputs
                    work += inputs
            else:
                latest = reach_of(variable).latest_before(value.segment)
                source = self._at_end(variable, latest) if latest else self._any_value(variable)
                self._copies[value] = source
                work.append(source)

    def _collapse(self, needed: Collection[_Phi]) -> "_Sameness":
        """Equates each phi that merges a single value with that value."""
        same = _Sameness(self._copies)
        readers = defaultdict[_Phi | None, list[_Phi]](list)
        work = [phi for phi in self._inputs if phi not in needed]
        while work:
            phi = work.pop()
            junction, variable = phi
            names = [self.at_start(segment, variable) for segment in junction.segments]
            if same.find(names[0]) is not names[0]:
                continue
            distinct = list(dict.fromkeys(map(same.find, self._inputs[phi])))
            distinct = [value for value in distinct if value not in names]
            if len(distinct) > 1:
                for value in distinct:
                    readers[_phi_of(value)].append(phi)
                continue
            for value in names:
                same.parents[value] = distinct[0] if distinct else self._any_value(variable)
            work += readers.pop(phi, ())
        return same

    def _is_stuck_inside(self, phi: _Phi, same: "_Sameness") -> bool:
        junction, variable = phi
        value = same.find(self.at_start(junction.segments[0], variable))
        if junction.owner is None or _phi_of(value) == phi:
            return False
        return value.owner is not junction.owner and junction.owner.is_ancestor(value.owner)

    def _add_parameters(self, wanted: list[Pending], same: "_Sameness") -> list[SSAValue]:
        parameters: dict[SSAValue, SSAValue] = {}
        phis: list[_Phi] = []

        def real(value: SSAValue) -> SSAValue:
            value = same.find(value)
            if (phi := _phi_of(value)) is not None and value not in parameters:
                junction, variable = phi
                phis.append(phi)
                for edge in junction.edges if junction.opaque else ():
                    edge.sender.open()
                for segment in junction.segments:
                    assert segment.receiver is not None
                    parameter = segment.receiver.append(variable.type)
                    name(parameter, variable.name_hint)
                    parameters[self.at_start(segment, variable)] = parameter
            return parameters.get(value, value)

        replace_uses({pending: real(pending) for pending in wanted})
        sent = defaultdict[Edge, list[SSAValue]](list)
        for phi in phis:  # Finding one's inputs may add more.
            for edge, value in zip(phi[0].edges, self._inputs[phi], strict=True):
                sent[edge].append(real(value))
        for edge, values in sent.items():
            edge.sender.send([*edge.sender.values, *values])
        return list(parameters.values())


def _phi_of(value: SSAValue) -> _Phi | None:
    if isinstance(value, Pending) and isinstance(value.segment.origin, Junction):
        return value.segment.origin, value.variable
    return None


class _Sameness:
    def __init__(self, parents: dict[SSAValue, SSAValue]):
        self.parents = parents.copy()

    def find(self, value: SSAValue) -> SSAValue:
        path: list[SSAValue] = []
        while value in self.parents:
            path.append(value)
            value = self.parents[value]
        self.parents.update(dict.fromkeys(path, value))
        return value
