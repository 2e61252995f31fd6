"""The exception of the public API."""

from collections.abc import Generator
from contextlib import contextmanager

from xdsl_escape.support.errors import UserError, error_line
from xdsl_escape.support.messages import describe


class Error(Exception):
    """Bad input or a program error. Its text is `file:line:column: error: cause`.

    The position is left out when the op has no location.
    """


@contextmanager
def public_errors() -> Generator[None]:
    try:
        yield
    except UserError as error:
        raise Error(str(error)) from error.__cause__
    except RecursionError as error:
        raise Error(error_line(describe(error))) from None
