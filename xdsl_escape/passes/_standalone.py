"""What a pass does before and after its own work, unless obj-optimize does so for it."""

from collections.abc import Generator
from contextlib import contextmanager, nullcontext

from xdsl.dialects.builtin import ModuleOp

from xdsl_escape.rewrite.casted_constants import casting_constants
from xdsl_escape.rewrite.exceptions import lower_exceptions
from xdsl_escape.rewrite.poison import avoiding_poison


@contextmanager
def running_alone(module: ModuleOp, *, keeps_poison: bool = False) -> Generator[None]:
    """Lowers exceptions first, and at last replaces the values that only our passes can take."""
    with casting_constants(module), nullcontext() if keeps_poison else avoiding_poison(module):
        lower_exceptions(module)
        yield
