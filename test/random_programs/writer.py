"""The text of one function as it is written, and the values in scope at its end.

No program touches an object past its life, because every value has a `life`: 0 if all that it
reaches lives for ever, else the depth of the function, loop body, zone or buffer scope that it
must not leave. A container only ever holds values that live at least as long as it does.
"""

from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

from random_programs.kinds import Kind


@dataclass(frozen=True)
class Slot:
    """What a block argument, a result or a cell accepts."""

    kind: Kind
    life: int = 0

    def accepts(self, value):
        return value.kind.is_a(self.kind) and value.life <= self.life


@dataclass(frozen=True)
class Value:
    name: str
    kind: Kind
    life: int = 0
    exact: bool = False
    """Whether the object itself has this life. Otherwise it might be one that lives for ever."""

    def __str__(self):
        return self.name

    @property
    def content_life(self):
        """The bound on what may be stored in it."""
        return self.life if self.exact else 0


@dataclass(frozen=True)
class Signature:
    """A parameter with a life is only borrowed. A result with one lives as long as those."""

    name: str
    """Of a function, or in quotes, of a method."""
    parameters: list
    results: list


@dataclass(frozen=True)
class Style:
    """Drawn once per program. Programs that each leave most features out are denser."""

    statements: dict
    """The weight of each function that writes a statement."""
    kinds: list
    cf_share: float
    mortal_share: float
    runtime_index_share: float
    unknown_share: float


def names(values):
    return ", ".join(map(str, values))


def types(values):
    return ", ".join(value.kind.type for value in values)


def typed(values):
    return f"{names(values)} : {types(values)}" if values else ""


def declared(values):
    return ", ".join(f"{value} : {value.kind.type}" for value in values)


class Writer:
    def __init__(self, random, style, signature, callees, budget, life=1):
        self.random = random
        self.style = style
        self.signature = signature
        self.callees = callees
        self.peers = [signature]
        """The functions that may call back, so that a call to one needs fuel."""
        self.parameters = []
        self.budget = budget
        """How many more statements the function may have."""
        self.lines = []
        self.numbers = count()
        self.scope = []
        self.life = life
        self.depth = 0
        self.allows_blocks = True
        self.exit_slots = signature.results

    def chance(self, probability):
        return self.random.random() < probability

    def choose(self, options):
        return self.random.choice(list(options))

    def recent(self, accepts):
        """A value in scope, more likely a late one, or None."""
        fitting = [value for value in self.scope if accepts(value)]
        return fitting[-1 - int(len(fitting) * self.random.random() ** 2)] if fitting else None

    def line(self, text):
        self.lines.append("  " * (self.depth + 1) + text)

    def name(self, sigil="%v"):
        return f"{sigil}{next(self.numbers)}"

    def temporary(self, text):
        """Writes an op whose result no later statement will pick."""
        name = self.name()
        self.line(f"{name} = {text}")
        return name

    def define(self, text, kind, life=0, exact=False):
        life = life if kind.is_reference else 0
        self.scope.append(Value(self.temporary(text), kind, life, exact))
        return self.scope[-1]

    def values_for(self, slots):
        return [Value(self.name(), slot.kind, slot.life) for slot in slots]

    def constant(self, number, type="i64"):
        return self.temporary(f"arith.constant {number} : {type}")

    @contextmanager
    def nested(self, values=(), *, mortal=False, **settings):
        """What is defined inside goes out of scope after. If `mortal`, it may also die then."""
        settings |= {"scope": [*self.scope, *values], "life": self.life + mortal}
        outer = {name: getattr(self, name) for name in settings}
        vars(self).update(settings)
        yield
        vars(self).update(outer)

    def region(self, values=(), *, allows_blocks=False, **settings):
        return self.nested(values, depth=self.depth + 1, allows_blocks=allows_blocks, **settings)

    def statements(self, most):
        for _ in range(self.random.randint(0, most)):
            self.statement()

    def statement(self):
        if self.budget > 0:
            self.budget -= 1
            weights = self.style.statements
            self.random.choices(list(weights), list(weights.values()))[0](self)
