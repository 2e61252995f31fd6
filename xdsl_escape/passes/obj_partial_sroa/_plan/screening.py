"""Screens out the sites that the solver would only demote, by their uses or an earlier run.

In a whole program most allocations are such, and most functions have no other.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator

from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.passes.obj_partial_sroa._plan.demotions import Demotions, Policy
from xdsl_escape.semantics import is_reference
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.support.graphs import post_order

_ESCAPES = v.Calls | v.Returns | v.WritesGlobal | v.Hashes
_HARMLESS = v.AccessesCell | v.Allocates | v.Checks | v.Dispatches | v.Inspects | _ESCAPES


class Obstacles:
    """The ops that keep sites in memory. Each still does until it goes or gets other operands."""

    def __init__(self) -> None:
        self._found: dict[Operation, tuple[Operation, tuple[SSAValue, ...]]] = {}

    def note(self, demotions: Demotions) -> None:
        for site in demotions.pinned.keys() & demotions.needed_by.keys():
            self._found[site] = (op := demotions.needed_by[site]), tuple(op.operands)

    def blocked_in(self, graph: FlowGraph) -> Iterator[Operation]:
        for site in filter(self._found.__contains__, graph.meanings):
            op, operands = self._found[site]
            if op in graph.meanings and tuple(op.operands) == operands:
                yield site


def promising(graph: FlowGraph, policy: Policy, sites: Collection[Operation]) -> list[Operation]:
    """Returns the sites, without those that escape where the policy leaves nothing to gain."""
    holders = defaultdict[SSAValue, list[Operation]](list)
    hopeless: list[Operation] = []
    escaping = _sent_to_an_escape(graph) if sites and policy.materialize == "never" else ()
    for site in sites:
        if site.results[0] in escaping:
            hopeless.append(site)
        for user in _decisive_users(graph, policy, site):
            meaning = graph.meanings[user]
            if _lets_escape(graph, user, site.results[0]):
                hopeless.append(site)
            elif isinstance(meaning, v.Writes) and meaning.value is site.results[0]:
                holders[_base(graph, meaning.reference)].append(site)
            elif isinstance(meaning, v.Allocates):
                holders[user.results[0]].append(site)

    candidates = set(sites)
    for holder, held in holders.items():
        if holder.owner not in candidates and _is_made_elsewhere(graph, holder):
            hopeless += held
    if policy.materialize != "never":
        # An object that must be built may still save another that it holds for a while.
        return [] if candidates == set(hopeless) else list(sites)
    lost = set(post_order(hopeless, lambda site: holders.get(site.results[0], ())))
    return [site for site in sites if site not in lost]


def _lets_escape(graph: FlowGraph, user: Operation, value: SSAValue) -> bool:
    meaning = graph.meanings.get(user)
    if isinstance(meaning, v.Writes):
        return meaning.value is value and meaning.place is None
    # A method may ignore its receiver.
    is_passed = isinstance(meaning, v.Dispatches) and value in user.operands[1:]
    return is_passed or isinstance(meaning, _ESCAPES)


def _sent_to_an_escape(graph: FlowGraph) -> Collection[SSAValue]:
    """Returns the references that some chain of junctions hands to an op that lets them escape."""
    sources = defaultdict[SSAValue, list[SSAValue]](list)
    for junction in graph.junctions:
        if any(is_reference(value.type) for value in junction.parameters):
            for sent, received in junction.transfers():
                sources[received].append(sent)
    escaping = [
        value
        for value in sources
        if is_reference(value.type)
        if any(_lets_escape(graph, use.operation, value) for use in value.uses)
    ]
    return set(post_order(escaping, sources.__getitem__))


def _decisive_users(graph: FlowGraph, policy: Policy, site: Operation) -> Iterator[Operation]:
    """Yields the users at which an escape makes the site hopeless."""
    users = [use.operation for use in site.results[0].uses if use.operation in graph.meanings]
    if policy.materialize == "never":
        yield from users
    elif all(isinstance(graph.meanings[user], _HARMLESS) for user in users):
        # An object that may move gains on any path that leaves before it escapes.
        yield from (user for user in users if graph.segment_of[user] is graph.segment_of[site])


def _base(graph: FlowGraph, reference: SSAValue) -> SSAValue:
    """Returns the object from which loads lead to this one. If that is real, so is this."""
    while isinstance(owner := reference.owner, Operation):
        meaning = graph.meanings.get(owner)
        if not isinstance(meaning, v.Reads | v.Aliases):
            break
        reference = meaning.reference
    return reference


def _is_made_elsewhere(graph: FlowGraph, reference: SSAValue) -> bool:
    if not isinstance(owner := reference.owner, Operation):
        return owner is graph.root.first_block
    meaning = graph.meanings.get(owner)
    return isinstance(
        meaning, v.Allocates | v.Calls | v.Dispatches | v.ReadsGlobal | v.NamesConstant
    )
