"""The types of a program that loads modules: their ids, and the tables that all its units read.

Objects keep their ids, and code has the addresses of the tables. So both have room to grow:

    0 | classes, in the order of their modules | free | arrays | free
"""

import ctypes
import mmap
from collections import defaultdict
from collections.abc import Mapping, Sequence

from xdsl.ir import Attribute

from xdsl_escape.dialects import obj
from xdsl_escape.passes.convert_obj_to_llvm.type_ids import number_classes
from xdsl_escape.passes.convert_obj_to_llvm.type_table import HEADING_WORDS, MAP_WORDS, layout_of
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.layout import WORD_BYTES

# Each bit of a type id is one less for identity hashes.
_LATER_CLASSES = 2048
_ARRAY_TYPES = 256
# Only the pages that are written take memory.
_OFFSET_WORDS = 1 << 20


class SharedTypes:
    def __init__(self, first_classes: int):
        self.id_bits = (first_classes + _LATER_CLASSES + _ARRAY_TYPES + 1).bit_length()
        self._count = (1 << self.id_bits) - 1
        self.first_array = self._count - _ARRAY_TYPES
        self._classes: list[obj.ClassOp] = []
        self._arrays: dict[Attribute, int] = {}
        self._instances = defaultdict[str, ctypes.Array[ctypes.c_uint8]](
            ctypes.c_uint8 * (self._count // 8 + 1)
        )
        self._next_word = HEADING_WORDS + MAP_WORDS * self._count
        size = self._next_word + _OFFSET_WORDS
        memory = mmap.mmap(-1, size * WORD_BYTES, mmap.MAP_PRIVATE)
        self._table = (ctypes.c_uint64 * size).from_buffer(memory)
        self._table[:HEADING_WORDS] = self._count, self.first_array

    @property
    def table_address(self) -> int:
        return ctypes.addressof(self._table)

    def instances_address(self, name: str) -> int:
        """Returns the address of the bits that tell the instances of a class or an interface."""
        return ctypes.addressof(self._instances[name])

    def class_at(self, address: int) -> obj.ClassOp | None:
        """Returns the class of an object, or None for an array."""
        id = ctypes.c_uint32.from_address(address).value & self._count
        return self._classes[id - 1] if id < self.first_array else None

    def ids_with(self, new: Sequence[obj.ClassOp]) -> Mapping[str, int]:
        """Returns the id that each class will have, if there is room to add these."""
        room = self.first_array - 1
        if len(self._classes) + len(new) > room:
            raise UserError(f"the program has room for only {room} classes", new[-1])
        self._require_words(sum(len(layout_of(op)[1]) for op in new))
        classes = [*self._classes, *number_classes(new)]
        return {op.sym_name.data: id for id, op in enumerate(classes, 1)}

    def add(self, new: Sequence[obj.ClassOp]) -> None:
        for op in number_classes(new):
            self._classes.append(op)
            self._describe(id := len(self._classes), op)
            for supertype in op.supertypes():
                self._instances[supertype.sym_name.data][id // 8] |= 1 << id % 8

    def array_id(self, element_type: Attribute) -> int:
        """Returns the id of such arrays. A refused load may leave it taken, which is harmless."""
        if element_type not in self._arrays:
            if len(self._arrays) == _ARRAY_TYPES:
                raise UserError(f"the program has room for only {_ARRAY_TYPES} types of array")
            self._describe(id := self.first_array + len(self._arrays), element_type)
            self._arrays[element_type] = id
        return self._arrays[element_type]

    def _describe(self, id: int, kind: obj.ClassOp | Attribute) -> None:
        size, offsets = layout_of(kind)
        self._require_words(len(offsets))
        first, self._next_word = self._next_word, self._next_word + len(offsets)
        self._table[first : self._next_word] = offsets
        map = HEADING_WORDS + MAP_WORDS * id
        self._table[map : map + MAP_WORDS] = size, first, self._next_word

    def _require_words(self, count: int) -> None:
        if self._next_word + count > len(self._table):
            raise UserError(f"the program's types have room for only {_OFFSET_WORDS} references")
