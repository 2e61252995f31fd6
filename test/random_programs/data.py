"""Statements for interfaces, constants, immutable fields and identity hashes.

A `@Frozen` is of no kind that other statements know, so only these touch its fields.
"""

import re
from pathlib import Path

from random_programs.accesses import call, compare, observe, publish, touch
from random_programs.control import branch
from random_programs.expressions import below, integer, pick, placement
from random_programs.functions import unknown_attributes
from random_programs.kinds import ANY, BOOL, BOX, INT, INTS, LEAF, NODE, REF, REFS
from random_programs.writer import Slot

_DECLARATIONS = (Path(__file__).parent / "Inputs" / "data.mlir").read_text(encoding="utf-8")

_IMPLEMENTS = {"Pair": "@Linked", "Leaf": "@Deep, @Small", "Holder": "@Deep", "Empty": "@Small"}
_CONSTANTS = {"@ring": NODE, "@ring_leaf": LEAF, "@things": REFS, "@numbers": INTS, "@box": BOX}


def with_declarations(prelude, random, style):
    for name, interfaces in _IMPLEMENTS.items():
        prelude = re.sub(rf"(obj.class @{name} [^{{]*)", rf"\1implements [{interfaces}] ", prelude)

    def with_attributes(signature):
        # What unknown code may keep has to live for ever, and only `@thaw` keeps nothing.
        if "@thaw" in signature[1] and random.random() < 2 * style.unknown_share:
            return f"{signature[1]} attributes {{{unknown_attributes(random, [0])}}} {{"
        return f"{signature[1]}{' attributes {no_inline}' * (random.random() < 0.6)} {{"

    return re.sub(r"(func.func .*\)) {", with_attributes, _DECLARATIONS) + prelude


def identity_hash(w):
    """Asks twice, so that the object has time to move."""
    value = pick(w, Slot(ANY, w.life), 0.3)
    for _ in range(w.choose([1, 2])):
        hash = w.temporary(f"obj.identity_hash {value} : i32")
        observe(w, w.define(f"arith.extui {hash} : i32 to i64", INT))
        w.statements(2)


def interface_test(w):
    value, interface = pick(w, Slot(ANY, w.life)), w.choose(["@Linked", "@Deep", "@Small"])
    observe(w, w.define(f"obj.instance_of {value}, {interface}", BOOL))


def constant(w):
    name, kind = w.choose(_CONSTANTS.items())
    touch(w, w.define(f"obj.get_constant {name}", kind))


def immutable_element(w):
    name, kind = w.choose([("@fixed_numbers", INT), ("@fixed_things", ANY)])
    array = w.temporary(f"obj.get_constant {name}")
    index = below(w, 2) if w.chance(0.3) else w.constant(w.choose([0, 1]), "index")
    touch(w, w.define(f"obj.load_element {array}[{index}] : {kind.type}", kind))


def _read(w, frozen):
    if w.chance(0.6):
        observe(w, w.define(f"obj.load {frozen}[@Frozen::@id] : i64", INT))
    else:
        compare(w, w.define(f"obj.load {frozen}[@Frozen::@item] : {REF}", ANY, frozen.life))


def _meanwhile(w, frozen):
    if w.chance(0.5):
        w.line(f"func.call @thaw({frozen}) : ({REF}) -> ()")
    w.choose([publish, call, lambda w: w.statements(2)])(w)


def _construct(w):
    place, life = placement(w, Slot(ANY, w.life))
    id, item = integer(w), pick(w, Slot(ANY, life))
    if w.chance(0.2):
        values = f"{id}, {item}, {w.temporary('arith.constant true')} : i64, {REF}, i1"
        return w.define(f"obj.materialize {place}@Frozen({values})", ANY, life)
    frozen = w.define(f"obj.alloc {place}@Frozen", ANY, life)
    _meanwhile(w, frozen)
    w.line(f"func.call @freeze({frozen}, {id}, {item}) : ({REF}, i64, {REF}) -> ()")
    return frozen


def frozen(w):
    made = w.define("obj.get_constant @frozen", ANY) if w.chance(0.15) else _construct(w)
    for _ in range(w.choose([1, 2, 3])):
        _meanwhile(w, made)
        if w.chance(0.15):
            made = w.define(f"obj.copy {made}", ANY, made.life)
        _read(w, made)


def found_frozen(w):
    """Reads one that other code has made, and may still be making."""
    value = pick(w, Slot(ANY, w.life), 0)
    test = w.define(f"obj.instance_of {value}, @Frozen", BOOL)
    branch(w, test, lambda: w.line(f"func.call @thaw({value}) : ({REF}) -> ()"))


STATEMENTS = {
    identity_hash: 5,
    interface_test: 2,
    constant: 3,
    immutable_element: 1,
    frozen: 4,
    found_frozen: 1,
}
