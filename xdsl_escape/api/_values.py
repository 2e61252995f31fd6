"""Python's values, to and from the numbers and addresses that native code takes."""

import numbers
import operator
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, final

from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerType, Signedness, i1
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from xdsl_escape.dialects import obj


@final
class Reference:
    """An object or array of one program, which stays alive for as long as this does.

    Two are equal if they are the same object. Only the program's functions can look inside.
    """

    __slots__ = ("__weakref__", "_identity")

    _identity: tuple["Codec", int]

    def __init__(self) -> None:
        raise TypeError("only a program can make a Reference")

    def __eq__(self, other: object) -> bool:
        return self._identity == other._identity if isinstance(other, Reference) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._identity)

    def __repr__(self) -> str:
        return f"<Reference {self._identity[1]:#x}>"

    def __reduce__(self) -> NoReturn:
        # A copy would not keep the object alive.
        raise TypeError("a Reference cannot be copied or pickled")


class Codec:
    """Serves one program, and takes back only the references that it gave out."""

    def __init__(self, unpin: Callable[[int], None]):
        self._unpin = unpin

    def to_native(
        self, types: Sequence[Attribute], values: Sequence[object], role: str
    ) -> list[int | float]:
        """Returns the checked values. `role` names one in messages, with `{}` for its position."""
        checked: list[int | float] = []
        for position, (type, value) in enumerate(zip(types, values, strict=True), 1):
            try:
                checked.append(self._to_native(type, value))
            except (TypeError, OverflowError) as error:
                error.args = (f"{role.replace('{}', str(position), 1)}: {error}",)
                raise
        return checked

    def to_python(self, types: Sequence[Attribute], values: Sequence[Any]) -> tuple[Any, ...]:
        """Returns the values, with a `Reference` that takes over the pin of each address."""
        return tuple(
            self._reference(value) if type == obj.ref else bool(value) if type == i1 else value
            for type, value in zip(types, values, strict=True)
        )

    def _to_native(self, type: Attribute, value: Any) -> int | float:
        if isa(type, IntegerType | IndexType):
            return _in_range(operator.index(value), type)
        if isinstance(type, AnyFloat):
            if not isinstance(value, numbers.Real):
                raise TypeError(f"{type} takes a number, not {value.__class__.__name__}")
            return float(value)
        if value is None:
            return 0
        if not isinstance(value, Reference):
            raise TypeError(f"{type} takes a Reference or None, not {value.__class__.__name__}")
        owner, address = value._identity  # pyright: ignore[reportPrivateUsage]
        if owner is not self:
            raise TypeError("the Reference belongs to another program")
        return address

    def _reference(self, address: int) -> Reference | None:
        if not address:
            return None
        reference = object.__new__(Reference)
        reference._identity = (self, address)  # pyright: ignore[reportPrivateUsage]
        weakref.finalize(reference, self._unpin, address).atexit = False
        return reference


def _in_range(value: int, type: Attribute) -> int:
    """Returns the integer if it fits. A signless one may be given signed or unsigned."""
    if isa(type, IntegerType):
        lowest, beyond = type.signedness.data.value_range(type.bitwidth)
    else:
        lowest, beyond = Signedness.SIGNLESS.value_range(64)
    if not lowest <= value < beyond:
        raise OverflowError(f"{type} takes integers from {lowest} to {beyond - 1}")
    return value
