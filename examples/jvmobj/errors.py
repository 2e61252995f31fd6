"""The one error that bad input gives."""


class Rejected(Exception):
    """The program cannot be translated. The message is one line for the user."""

    def __str__(self) -> str:
        return f"error: {super().__str__()}"


def printable(name: str) -> str:
    """Returns the name with escapes for what a terminal or UTF-8 could not take."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in name)
