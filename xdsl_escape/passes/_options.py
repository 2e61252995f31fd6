"""What the options of all our passes have in common."""

from abc import ABC
from dataclasses import dataclass, fields

from xdsl.passes import ModulePass


@dataclass(frozen=True)
class PassWithLimits(ModulePass, ABC):
    """A pass whose integer options are limits."""

    def __post_init__(self) -> None:
        for limit in (field.name for field in fields(self) if type(field.default) is int):
            value, option = getattr(self, limit), f"{self.name}: {limit.replace('_', '-')}"
            if isinstance(value, bool):
                raise ValueError(f"{option} must be a number")
            if value < 0:
                raise ValueError(f"{option} cannot be negative")
