"""An immutable field is stored at most once, before any load. An immutable array never is."""

import pytest

from xdsl_escape.support.errors import UserError

ALLOC = "%o = obj.alloc @C"
STORE = "obj.store %x, %o[@C::@f] : i64"
LOAD = "%early = obj.load %o[@C::@f] : i64"
TABLE = "%t = obj.get_constant @table"


def program(*lines):
    body = "\n".join(lines)
    return f"""
    obj.class @C {{ obj.field immutable @f : i64 }}
    obj.constant @c = @C(1)
    obj.constant immutable @table = [1] : i64
    func.func @main(%x: i64) -> i64 {{
      %c0 = arith.constant 0 : index
      {body}
      %v = obj.load %o[@C::@f] : i64
      func.return %v : i64
    }}"""


def provisional(access):
    return access.replace(" : i64", " {obj.provisional} : i64")


@pytest.mark.parametrize(
    "lines",
    [
        [ALLOC, STORE],
        [ALLOC, provisional(LOAD), STORE],
        ["%o = obj.materialize @C(%x : i64) {obj.provisional}", STORE],
        [ALLOC, STORE, provisional(STORE)],
        [ALLOC, STORE, TABLE, "%a = obj.copy %t", "obj.store_element %x, %a[%c0] : i64"],
    ],
)
def test_allowed(run, lines):
    assert run(program(*lines), 5).results == (5,)


@pytest.mark.parametrize(
    "lines",
    [
        [ALLOC, STORE, STORE],
        [ALLOC, LOAD, STORE],
        [ALLOC, LOAD, provisional(STORE)],
        ["%o = obj.materialize @C(%x : i64)", STORE],
        ["%p = obj.alloc @C", "%o = obj.copy %p", STORE],
        ["%o = obj.get_constant @c", STORE],
    ],
)
def test_a_late_store(run, lines):
    with pytest.raises(UserError, match="immutable field @C::@f was already stored or loaded"):
        run(program(*lines), 5)


@pytest.mark.parametrize(
    "write",
    ["obj.store_element %x, %t[%c0] : i64", "obj.copy_elements %t[%c0], %t[%c0], %c0 : i64"],
)
def test_a_store_to_an_immutable_array(run, write):
    with pytest.raises(UserError, match="store to an immutable array"):
        run(program(ALLOC, TABLE, write), 5)
