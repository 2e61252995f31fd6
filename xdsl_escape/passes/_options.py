"""What the options of all our passes have in common."""

from abc import ABC
from dataclasses import dataclass

from xdsl.passes import ModulePass


@dataclass(frozen=True)
class PassWithLimits(ModulePass, ABC):
    """A pass whose integer options are limits."""

    def __post_init__(self) -> None:
        for option, value in vars(self).items():
            if isinstance(value, int) and value < 0:
                raise ValueError(f"{self.name}: {option.replace('_', '-')} cannot be negative")
