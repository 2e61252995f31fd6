"""Records what the planner has given up on, and why. The record only ever grows."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Literal, TypeAlias

from xdsl.ir import Operation

from xdsl_escape.analysis.cfg.flow_graph import Junction

Meeting: TypeAlias = Junction | Operation
"""A place where references merge: a junction or a select."""


@dataclass(frozen=True)
class Policy:
    materialize: Literal["anywhere", "exits", "never"]
    maybe_virtual: bool


class Pin(Enum):
    """The reason why an allocation stays where it is."""

    ALWAYS_ESCAPES = "it escapes on every path"
    NEARLY_ALWAYS_ESCAPES = "it escapes on every path that is not cold"
    POLICY = "it escapes where the policy allows no materialisation"
    IMMOVABLE = "it escapes, and a stack or zone allocation cannot move"
    TOO_INTRICATE = "a reference to it has too many cases"
    BUDGET = "the function would grow past its budget"
    FRAME = "each level of a recursion would have to hold its fields"


class Bar(Enum):
    """The reason why an object is made real on the way into a meeting."""

    RUNAWAY = "a loop may keep any number of these objects alive"
    USELESS_TAG = "keeping it virtual under a tag would save nothing"
    POLICY = "the policy allows no tags"
    BUDGET = "tags would grow the function past its budget"
    EFFORT = "tags in this function have too many cases to work through"


class OutOfEffort(Exception):
    """Tags have had too many cases and are now off, so the planner must solve again."""


class TooIntricate(Exception):
    def __init__(self, sites: Collection[Operation]):
        self.sites = sites


class Demotions:
    def __init__(self, policy: Policy, sites: Collection[Operation], most_cases: int):
        self.policy = policy
        self._cases_left = most_cases
        self.count = 0
        self.pinned: dict[Operation, Pin] = {}
        """The sites whose objects are real from the start."""
        self.needed_by: dict[Operation, Operation] = {}
        """One op that needs the real objects, for each site whose objects would be built."""
        self._sites = set(sites)
        self._untagged = set[Operation]() if policy.maybe_virtual else set(sites)
        self._barred: dict[Meeting, dict[Operation, Bar]] = {}

    def is_virtual(self, site: Operation) -> bool:
        return site in self._sites and site not in self.pinned

    def any_virtual(self) -> bool:
        return len(self.pinned) < len(self._sites)

    def may_tag(self, site: Operation) -> bool:
        return site not in self._untagged

    @property
    def forbids_tags(self) -> bool:
        return bool(self._untagged)

    def barred_at(self, meeting: Meeting) -> Mapping[Operation, Bar]:
        """Returns the sites whose objects are made real on the way into this meeting."""
        return self._barred.get(meeting, {})

    def pin(self, sites: Iterable[Operation], reason: Pin) -> None:
        for site in sites:
            if self.is_virtual(site):
                self.pinned[site] = reason
                self.count += 1

    def bar(self, meeting: Meeting, sites: Iterable[Operation], why: Bar) -> bool:
        """Bars the sites from the meeting, and returns whether any was not yet barred."""
        if news := set(sites).difference(self.barred_at(meeting)):
            self._barred.setdefault(meeting, {}).update(dict.fromkeys(news, why))
            self.count += 1
        return bool(news)

    @property
    def why_untagged(self) -> Bar:
        if not self.policy.maybe_virtual:
            return Bar.POLICY
        return Bar.BUDGET if self._cases_left > 0 else Bar.EFFORT

    def count_case(self) -> None:
        self._cases_left -= 1
        if not self._cases_left:
            self._untagged.update(self._sites)
            raise OutOfEffort

    def economise(self, site: Operation) -> None:
        """Takes the next cheaper treatment: first no tags, then no replacement."""
        if self.may_tag(site):
            self._untagged.add(site)
            self.count += 1
        else:
            self.pin([site], Pin.BUDGET)
