"""The functions of one program. Each calls earlier ones freely, and others only on fuel."""

from dataclasses import replace

from random_programs import accesses, control, exceptions
from random_programs.expressions import any_slots, pick_all
from random_programs.helpers import BORROWED, ROLES
from random_programs.kinds import ANY, BOX, HOLDER, INT, LEAF, NODE, PAIR
from random_programs.writer import Signature, Slot, Writer, declared, names, typed, types


def unknown_attributes(random, borrowed):
    """See unknown.py."""
    if borrowed and random.random() < 0.7:
        return f'unknown = "call", obj.no_capture = array<i64: {names(borrowed)}>'
    return f'unknown = "{random.choice(["call", "op"])}"'


def _not_kept(signature):
    if any(slot.life for slot in signature.results):
        return []
    parameters = enumerate(signature.parameters)
    return [position for position, slot in parameters if slot.life and slot.kind.is_reference]


class Functions:
    def __init__(self, random, style, *, throws=False):
        self.throws = throws
        self.random = random
        self.style = style
        self.texts = []
        self.methods = []
        """Each class that declares one, with the declaration."""
        self._callees = []

    def add_helpers(self, count):
        makers = [self._role, self._free_form, self._cycle, self._method, self._evaluator]
        weights = [5, 6, 2, 3, 2] if self.throws else [12, 3, 1, 2, 2]
        for number in range(count):
            self._callees += self.random.choices(makers, weights)[0](number)
            if self.throws and self.random.random() < 0.25:
                self._callees.append(self._forwarder(number, self._callees[-1]))

    def add_body(self, budget):
        body = Signature("@body", [Slot(NODE)], [Slot(INT), Slot(ANY)])
        self._fill(Writer(self.random, self.style, body, self._callees, budget), most_loads=5)

    def _writer(self, signature, budget=0):
        return Writer(self.random, self.style, signature, list(self._callees), budget, BORROWED + 1)

    def _signature(self, name):
        w = Writer(self.random, self.style, Signature(name, [], []), [], 0, BORROWED)
        return Signature(name, any_slots(w, 3), any_slots(w, 2))

    def _role(self, number):
        role = self.random.choice(ROLES)
        w = self._writer(Signature(f"@{role.__name__}{number}", [], []))
        results = role(w, w.choose([kind for kind in self.style.kinds if kind.contents] or [NODE]))
        if not w.signature.results:
            w.signature.parameters[:] = (Slot(value.kind, value.life) for value in w.parameters)
            w.signature.results[:] = (Slot(value.kind, value.life) for value in results)
        self._finish(w, results)
        return [w.signature]

    def _free_form(self, number):
        signature = self._signature(f"@helper{number}")
        self._fill(self._writer(signature, self.random.choice([1, 3, 6])))
        return [signature]

    def _forwarder(self, number, callee):
        w = self._writer(replace(callee, name=f"@forward{number}"))
        w.parameters = w.values_for(callee.parameters)
        w.scope += w.parameters
        self._finish(w, exceptions.hand_on(w, callee))
        return w.signature

    def _cycle(self, number):
        """Two functions that call each other."""
        pair = [self._signature(f"@{name}{number}") for name in ("ping", "pong")]
        for signature, other in (pair, pair[::-1]):
            w = self._writer(signature, 2)
            w.peers = [other]
            self._fill(w, control.recurse)
        return pair

    def _method(self, number):
        """A method of every Node, some overrides, and perhaps a namesake in an unrelated class."""
        owners = self.random.sample([PAIR, LEAF, HOLDER, BOX], self.random.randint(0, 2))
        return self._overridden(self._signature(f'"method{number}"'), [NODE, *owners])

    def _evaluator(self, number):
        """Like the `eval` of an interpreter: each class invokes it again, and returns an object."""
        result = Slot(self.random.choice([NODE, BOX]), self.random.choice([0, BORROWED]))
        base = Signature(f'"eval{number}"', [], [result])
        return self._overridden(base, [NODE, PAIR, LEAF], control.recurse)

    def _overridden(self, base, owners, first=None):
        life = self.random.choice([0, BORROWED])

        def taking(receiver):
            return replace(base, parameters=[Slot(receiver, life), *base.parameters])

        for owner in owners:
            signature = replace(taking(owner), name=f"@{base.name[1:-1]}_{owner.name}")
            w = self._writer(signature, self.random.choice([0, 1, 2]))
            w.peers = [taking(NODE)]
            self._fill(w, first)
            self.methods.append((owner, f"obj.method {base.name} = {signature.name}"))
        return [taking(owner) for owner in owners if owner in (NODE, BOX)]

    def _fill(self, w, first=None, most_loads=2):
        w.parameters = w.values_for(w.signature.parameters)
        w.scope += w.parameters
        for _ in range(w.random.randint(w.budget > 3, min(w.budget, 3))):
            accesses.allocate(w)
        if first is not None:
            first(w)
        if self.throws and w.chance(0.5):
            exceptions.throw(w)
        while w.budget > 0:
            w.statement()
        # Late reads see what went wrong earlier, and keep objects live across all of it.
        for _ in range(w.random.randint(1, most_loads)):
            accesses.load(w)
        self._finish(w, pick_all(w, w.signature.results, w.choose([0.1, 0.1, 1, 1])))

    def _finish(self, w, results):
        signature, is_helper = w.signature, w.signature.name != "@body"
        w.line(f"func.return {typed(results)}")
        visibility = "" if is_helper and w.chance(0.15) else "private "
        attributes = "attributes {no_inline} " if is_helper and w.chance(0.3) else ""
        # No exception passes through unknown code.
        if throws := self.throws and exceptions.may_throw(w.lines):
            w.lines[:] = (line.replace("%unknown", "%known") for line in w.lines)
        if is_helper and not throws and w.chance(self.style.unknown_share):
            attributes = f"attributes {{{unknown_attributes(w.random, _not_kept(signature))}}} "
        header = (
            f"func.func {visibility}{signature.name}({declared(w.parameters)}) "
            f"-> ({types(signature.results)}) {attributes}{{"
        )
        self.texts.append("\n".join([header, *w.lines, "}", ""]))
