"""Lets shared libraries call JIT code by name.

The system's loader knows only the symbols of files that it has loaded. So it is given a library
with no code, whose symbols are absolute addresses. glibc honours those since 2.28.
"""

import ctypes
import struct
import tempfile
from collections.abc import Mapping

# The structures and constants are those of the ELF gABI, for 64 bits.
_HEADER = struct.Struct("16sHHIQQQIHHHHHH")
_SEGMENT = struct.Struct("IIQQQQQQ")
_SYMBOL = struct.Struct("IBBHQQ")
_ENTRY = struct.Struct("qQ")

_ET_DYN = 3
_PT_LOAD, _PT_DYNAMIC, _PT_GNU_STACK = 1, 2, 0x6474E551
_DT_NULL, _DT_HASH, _DT_STRTAB, _DT_SYMTAB, _DT_STRSZ, _DT_SYMENT = 0, 4, 5, 6, 10, 11
_READ_WRITE = 6
_GLOBAL_FUNCTION = 0x12
_SHN_ABS = 0xFFF1

_SEGMENT_COUNT = 3
_LARGEST_PAGE = 1 << 16


def publish(addresses: Mapping[str, int]) -> None:
    """Makes the names global symbols for as long as the process lasts, and so must the code."""
    with tempfile.NamedTemporaryFile(prefix="xdsl-escape-", suffix=".so") as file:
        file.write(_library(addresses))
        file.flush()
        ctypes.CDLL(file.name, ctypes.RTLD_GLOBAL)


def _library(addresses: Mapping[str, int]) -> bytes:
    names, symbols = b"\0", bytes(_SYMBOL.size)
    for name, address in addresses.items():
        symbols += _SYMBOL.pack(len(names), _GLOBAL_FUNCTION, 0, _SHN_ABS, address, 0)
        names += name.encode() + b"\0"
    # The hash table has one bucket, which starts at the last symbol. Each leads to the one before.
    count = len(addresses)
    hashes = struct.pack(f"{count + 4}I", 1, count + 1, count, 0, *range(count))

    start = _HEADER.size + _SEGMENT_COUNT * _SEGMENT.size
    entries = {_DT_STRSZ: len(names), _DT_SYMENT: _SYMBOL.size}
    tables = b""
    for tag, table in ((_DT_SYMTAB, symbols), (_DT_HASH, hashes), (_DT_STRTAB, names)):
        entries[tag] = start + len(tables)
        tables += table + bytes(-len(table) % 8)
    dynamic = b"".join(_ENTRY.pack(*entry) for entry in (*entries.items(), (_DT_NULL, 0)))
    start += len(tables)

    segments = (
        _segment(_PT_LOAD, 0, start + len(dynamic), _LARGEST_PAGE),
        _segment(_PT_DYNAMIC, start, len(dynamic), 8),
        _segment(_PT_GNU_STACK, 0, 0, 16),  # Without it, every stack would be made executable.
    )
    return b"".join((_header(), *segments, tables, dynamic))


def _segment(kind: int, start: int, size: int, alignment: int) -> bytes:
    return _SEGMENT.pack(kind, _READ_WRITE, start, start, start, size, size, alignment)


def _header() -> bytes:
    """Returns an ELF header with the machine and the ABI of Python's own executable."""
    with open("/proc/self/exe", "rb") as python:
        header = python.read(_HEADER.size)
    identity, _, machine, version, _, _, _, flags, *_ = _HEADER.unpack(header)
    sizes = _HEADER.size, _SEGMENT.size, _SEGMENT_COUNT, 0, 0, 0
    return _HEADER.pack(identity, _ET_DYN, machine, version, 0, _HEADER.size, 0, flags, *sizes)
