"""A global whose elements are all alike takes no Python work for each. Calls are counted."""

import cProfile
import pstats

import pytest

from native.programs import interpret, run


def table(length, type, value):
    """`@main` gives the first element and the last, after it has copied one to the middle."""
    buffer = f"memref<{length}x{type}>"
    return f"""
    "memref.global"() <{{sym_name = "t", sym_visibility = "private", type = {buffer},
      initial_value = dense<{value}> : tensor<{length}x{type}>}}> : () -> ()
    func.func @main(%first: index, %middle: index, %last: index) -> ({type}, {type}) {{
      %t = memref.get_global @t : {buffer}
      %a = memref.load %t[%first] : {buffer}
      memref.store %a, %t[%middle] : {buffer}
      %b = memref.load %t[%last] : {buffer}
      func.return %a, %b : {type}, {type}
    }}"""


@pytest.mark.parametrize("engine", [run, interpret])
@pytest.mark.parametrize(
    ("type", "text", "value"),
    [("i64", "0", 0), ("i16", "-2", -2), ("f32", "1.5", 1.5), ("i1", "true", 1)],
)
def test_the_work_does_not_grow_with_the_length(engine, type, text, value):
    def calls(length):
        with cProfile.Profile() as profile:
            outcome = engine(table(length, type, text), "main", [0, length // 2, length - 1])
        assert outcome.results == (value, value)
        return pstats.Stats(profile).total_calls

    calls(10)  # Imports.
    assert calls(1_000_001) < calls(10) + 100_000


@pytest.mark.parametrize("engine", [run, interpret])
@pytest.mark.parametrize(
    ("type", "text", "ends"),
    [("i8", "[0, 0, 1]", ("0", "1")), ("f64", "-0.0", ("-0.0", "-0.0"))],
)
def test_what_only_resembles_zeros(engine, type, text, ends):
    assert tuple(map(str, engine(table(3, type, text), "main", [0, 1, 2]).results)) == ends
