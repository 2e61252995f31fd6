"""The options of each stage: what the user gave, less what the back end has ruled out."""

from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError

from xdsl_escape.universe import UNIVERSE

_PassT = TypeVar("_PassT", bound=ModulePass)

SROA, SIMPLIFY, INLINE = "obj-partial-sroa", "obj-simplify", "obj-inline"
STACK = "obj-stack-promote"

_RETREATS: Mapping[str, tuple[Mapping[str, Any], ...]] = {
    SROA: ({"maybe_virtual": False}, {"materialize": "never"}),
    SIMPLIFY: (),
    INLINE: ({"max_targets": 1},),
    "obj-elide-locks": (),
    "obj-flatten-calls": (),
    "obj-forward": (),
    STACK: ({"bounded_bytes": 0}, {"max_growth": 0}),
    "obj-reuse": (),
    "obj-zone-promote": (),
}
"""For each stage, the options that make it emit less, in order. After the last, it is off."""

_REFUSED = {"audit": "it replaces nothing", "profile": "give it to obj-optimize itself"}


class Stages:
    def __init__(self, skip: Collection[str], stage_options: str | None):
        """Raises a `ValueError` for a bad name or option."""
        self._given = _parse(stage_options or "")
        for name in skip:
            _check_stage("skip", name)
        self._skipped = set(skip)
        self._retreats: dict[tuple[str, str | None], int] = {}
        """How far each stage has retreated, in one function or in all."""
        self.causes: dict[tuple[str, str | None], str] = {}
        """The construct that made each last retreat."""

    def has(self, stage: str) -> bool:
        return stage in _RETREATS

    def runs(self, stage: str, function: str | None = None) -> bool:
        return stage not in self._skipped and self._level(stage, function) <= len(_RETREATS[stage])

    def options(self, kind: type[_PassT], function: str | None = None, **fixed: Any) -> _PassT:
        """Returns a stage's options. `fixed` is what the rounds allow, which the user may lower."""
        options = dict(self._given.get(kind.name, {}))
        for limits in (*_RETREATS[kind.name][: self._level(kind.name, function)], fixed):
            for name, most in limits.items():
                options[name] = min(most, options.get(name, most)) if type(most) is int else most
        return kind(**options)

    def retreat(self, stage: str, function: str | None, cause: str) -> None:
        self._retreats[stage, function] = self._level(stage, function) + 1
        self.causes[stage, function] = cause

    def _level(self, stage: str, function: str | None) -> int:
        return max(self._retreats.get((stage, where), 0) for where in (function, None))


def _parse(text: str) -> dict[str, dict[str, Any]]:
    try:
        specs = list(parse_pipeline(text))
    except ArgSpecParseError:
        raise ValueError(f"stage-options is not written as a pipeline: {text!r}") from None
    given: dict[str, dict[str, Any]] = {}
    for spec in specs:
        _check_stage("stage-options", spec.name)
        try:
            options = UNIVERSE.all_passes[spec.name]().from_spec(spec)
        except ValueError as error:
            cause = str(error).removeprefix(f"{spec.name}: ")
            raise ValueError(f"{spec.name}: {cause}") from None
        for name in spec.normalize_parameter_names().parameters:
            if name in _REFUSED:
                raise ValueError(f"stage-options cannot have {name}: {_REFUSED[name]}")
            given.setdefault(spec.name, {})[name] = getattr(options, name)
    return given


def _check_stage(option: str, name: str) -> None:
    if name not in _RETREATS:
        raise ValueError(f"{option} has {name!r}, but the stages are {', '.join(_RETREATS)}")
