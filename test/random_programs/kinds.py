"""The generator's own types. They know more than the IR's, which is what keeps accesses valid."""

from dataclasses import dataclass

REF = "!obj.ref"


@dataclass(frozen=True, eq=False)
class Kind:
    type: str
    parent: "Kind | None" = None

    def is_a(self, other):
        return self is other or (self.parent is not None and self.parent.is_a(other))

    @property
    def is_reference(self):
        return self.type.startswith(("!", "memref"))

    @property
    def contents(self):
        """The kinds of the cells that any statement may use."""
        if isinstance(self, Class):
            return [kind for kind in self.fields.values() if kind is not LOCK_COUNT]
        return [self.element] if isinstance(self, Array | Buffer) else []


@dataclass(frozen=True, eq=False, kw_only=True)
class Class(Kind):
    """An object, never null, of this class or one below it."""

    name: str
    own_fields: dict

    @property
    def fields(self):
        inherited = self.parent.fields if isinstance(self.parent, Class) else {}
        return inherited | {
            f"@{self.name}::@{name}": kind for name, kind in self.own_fields.items()
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class Array(Kind):
    """An array, never null, of at least `MIN_LENGTH` elements."""

    element: Kind


@dataclass(frozen=True, eq=False, kw_only=True)
class Buffer(Kind):
    """A memref whose cells are all defined. A size of None is at least `MIN_LENGTH`."""

    shape: tuple
    element: Kind


def _buffer(element, *shape):
    sizes = "".join(f"{size or '?'}x" for size in shape)
    return Buffer(f"memref<{sizes}{element.type}>", shape=shape, element=element)


MIN_LENGTH = 2

INT = Kind("i64")
BOOL = Kind("i1")
REAL = Kind("f64")
LOCK_COUNT = Kind("i8")
ZONE = Kind("!obj.zone")
ANY = Kind(REF)

INTS = Array(REF, ANY, element=INT)
REFS = Array(REF, ANY, element=ANY)

TRIPLE = _buffer(INT, 3)
DYNAMIC = _buffer(INT, None)
SCALAR = _buffer(INT)

NODE = Class(REF, ANY, name="Node", own_fields={"value": INT, "next": ANY, "held": LOCK_COUNT})
PAIR = Class(REF, NODE, name="Pair", own_fields={"first": NODE})
LEAF = Class(REF, PAIR, name="Leaf", own_fields={"flag": BOOL})
HOLDER = Class(REF, NODE, name="Holder", own_fields={"items": INTS, "buffer": TRIPLE})
BOX = Class(REF, ANY, name="Box", own_fields={"real": REAL})
EMPTY = Class(REF, ANY, name="Empty", own_fields={})

CONTAINERS = (
    *(NODE, PAIR, LEAF, HOLDER, BOX, EMPTY, INTS, REFS, TRIPLE, DYNAMIC, SCALAR),
    _buffer(REAL, 2, 2),
    _buffer(ANY, 2),
    _buffer(NODE),
    _buffer(TRIPLE),
    _buffer(SCALAR, 2),
)

GLOBALS = {"@anything": ANY, "@node": NODE, "@buffer": TRIPLE}
