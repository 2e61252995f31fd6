"""The identity hash, which both engines compute alike so that their runs can be compared.

Each object takes the next serial number when it is first asked, and its hash is that number
scrambled. Natively the number shares a word with the type id:

    serial, or zero if it was never asked | type id
"""

from xdsl.dialects.builtin import ModuleOp

from xdsl_escape.dialects.obj import ClassOp

MULTIPLIER = 0x9E3779B1
"""It is odd, so no two serial numbers have one hash, and none has zero."""

HASH_MASK = 2**31 - 1

_WORD_BITS = 32
_RESERVED_IDS = 64
"""For arrays and the runtime. Passes change the number of array types, but keep all classes."""


def type_id_bits(module: ModuleOp) -> int:
    """Returns how many low bits of the word are the type id, in a module that asks for hashes."""
    return (sum(isinstance(op, ClassOp) for op in module.ops) + _RESERVED_IDS).bit_length()


def serial_count(id_bits: int) -> int:
    """Returns the last serial number, after which they start again from one."""
    return 2 ** (_WORD_BITS - id_bits) - 1
