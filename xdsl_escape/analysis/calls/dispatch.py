"""Chooses the class tests that tell the targets of an invoke apart."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from xdsl.dialects.func import FuncOp

from xdsl_escape.analysis.calls.targets import Targets
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.dialects import obj
from xdsl_escape.semantics.shape import Shape

_MOST_CLASS_TESTS = 8


@dataclass(frozen=True)
class Dispatch:
    """A chain of class tests. Null and untested classes go to `otherwise`, which checks them."""

    tested: Sequence[tuple[FuncOp, Sequence[Shape]]]
    otherwise: FuncOp | None
    """The last target, or None where the invoke must stay for classes that we cannot see."""

    @property
    def tests(self) -> int:
        return sum(len(shapes) for _, shapes in self.tested)

    def calling(self, copies: Mapping[FuncOp, FuncOp]) -> "Dispatch":
        """Returns the same tests, with these functions in place of their originals."""
        tested = [(copies.get(target, target), shapes) for target, shapes in self.tested]
        return Dispatch(tested, self.otherwise and copies.get(self.otherwise, self.otherwise))

    def is_within(self, max_targets: int) -> bool:
        targets = len(self.tested) + (self.otherwise is not None)
        return not self.tested or (targets <= max_targets and self.tests <= _MOST_CLASS_TESTS)


def by_class_flow(targets: Targets) -> Dispatch | None:
    if len(targets.functions) > _MOST_CLASS_TESTS + 1:
        return None
    return _choose_among(targets.classes, is_complete=not targets.is_open)


def by_points_to(invoke: obj.InvokeOp, targets: Targets, points_to: PointsTo) -> Dispatch | None:
    """Returns a dispatch, if the class of every object that may be the receiver is known."""
    classes: dict[FuncOp, list[Shape]] = {}
    for node in points_to.members(points_to.objects_of(invoke.arguments[0])):
        if (shapes := points_to.settled_shapes(node)) is None:
            return None
        for shape in shapes:
            target = targets.by_class.get(shape)
            if target is not None and shape not in classes.setdefault(target, []):
                classes[target].append(shape)
    return _choose_among(classes, is_complete=True)


def among(invokes: Iterable[Targets], functions: Collection[FuncOp]) -> Dispatch:
    """Returns one dispatch for several invokes that reach only these functions."""
    methods = {shape: to for one in dict.fromkeys(invokes) for shape, to in one.by_class.items()}
    classes: dict[FuncOp, list[Shape]] = {}
    for shape, function in methods.items():
        if function in functions:
            classes.setdefault(function, []).append(shape)
    dispatch = _choose_among(classes, is_complete=True)
    assert dispatch is not None
    return dispatch


def _choose_among(
    targets: Mapping[FuncOp, Sequence[Shape]], *, is_complete: bool
) -> Dispatch | None:
    if not targets:
        return None
    # The target that the most classes share comes last, where it may need no test.
    arms = sorted(targets.items(), key=lambda arm: len(arm[1]))
    return Dispatch(arms[:-1], arms[-1][0]) if is_complete else Dispatch(arms, None)
