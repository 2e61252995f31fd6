"""Every op of `arith` and `math` gives on edge values what the interpreter gives."""

import re
import struct
from math import inf, nan

import pytest
from xdsl.dialects import arith, math

from native.programs import interpret, run

INTEGERS = {"i1": 1, "i13": 13, "i32": 32, "i64": 64, "index": 64, "i128": 128}
FLOATS = {"f16": ("e", 16), "f32": ("f", 32), "f64": ("d", 64)}
REALS = [0.0, -0.0, 0.1, 0.5, -0.5, 1.0, -1.0, 1.5, 2.0, -2.5, 3.0, 10.0, 127.5, -129.0, 65504.0]

NONZERO = "%ok = arith.cmpi ne, %b, %zero : {t}"
NO_OVERFLOW = """%nonzero = arith.cmpi ne, %b, %zero : {t}
    %not_least = arith.cmpi ne, %a, %least : {t}
    %not_minus_one = arith.cmpi ne, %b, %minus_one : {t}
    %fits = arith.ori %not_least, %not_minus_one : i1
    %ok = arith.andi %nonzero, %fits : i1"""
IN_WIDTH = "%ok = arith.cmpi ule, %b, %last_bit : {t}"
NO_POLE = """%nonzero = arith.cmpi ne, %a, %zero : {t}
    %natural = arith.cmpi sge, %b, %zero : {t}
    %ok = arith.ori %nonzero, %natural : i1"""


def edge_values(type):
    """As the text of constants. A float is given by its bits."""
    if type in FLOATS:
        code, width = FLOATS[type]
        reals = [*REALS, inf, -inf, nan, *([2.0**31, -(2.0**63), 2.0**64] if width > 16 else [])]
        bits = [int.from_bytes(struct.pack(f"<{code}", real), "little") for real in reals]
        largest = bits[reals.index(inf)] - 1
        return [signed(pattern, width) for pattern in (*bits, 1, largest)]
    width = INTEGERS[type]
    half = 1 << (width - 1)
    # The last two lie just past a tie between two floats, where rounding twice goes wrong.
    values = (
        0,
        1,
        -1,
        2,
        -2,
        3,
        7,
        -7,
        width - 1,
        half - 1,
        half,
        half + 1,
        2**63 + 2**39 + 1,
        2**63 + 1025,
    )
    return sorted({signed(value, width) for value in values})


def signed(value, width):
    return (value + (1 << (width - 1))) % (1 << width) - (1 << (width - 1))


def array_of(type):
    bits = f"i{FLOATS[type][1]}" if type in FLOATS else type
    lines = []
    for index, value in enumerate(edge_values(type)):
        name = f"%bits{index}" if type in FLOATS else f"%v{index}"
        lines.append(f"{name} = arith.constant {value} : {bits}")
        if type in FLOATS:
            lines.append(f"%v{index} = arith.bitcast {name} : {bits} to {type}")
    names = ", ".join(f"%v{index}" for index in range(len(edge_values(type))))
    return f"""func.func private @values_{type}() -> !obj.ref attributes {{no_inline}} {{
      {" ".join(lines)}
      %all = obj.materialize_array [{names}] : {type}
      func.return %all : !obj.ref
    }}"""


def case(op, inputs, outputs, valid="%ok = arith.constant true", properties=""):
    """The body of a function that prints a line for each choice of operands."""
    operands = ", ".join(f"%{name}" for name in "abc"[: len(inputs)])
    results = ", ".join(f"%r{index}" for index in range(len(outputs)))
    signature = f"({', '.join(inputs)}) -> ({', '.join(outputs)})"
    format = f"{op} {properties.strip('<{}>')} {signature}:" + " {}" * (len(inputs) + len(outputs))
    shown = [*zip("abc", inputs, strict=False), *((f"r{i}", t) for i, t in enumerate(outputs))]
    body = f"""{valid.format(t=inputs[0])}
    scf.if %ok {{
      {results} = "{op}"({operands}) {properties} : {signature}
      printf.print_format "{format}\\n", {", ".join(f"%{name} : {type}" for name, type in shown)}
    }}"""
    for name, type in zip("abc", inputs, strict=False):
        body = f"""%{name}s = func.call @values_{type}() : () -> !obj.ref
        %{name}n = obj.length %{name}s
        scf.for %{name}i = %c0 to %{name}n step %c1 {{
          %{name} = obj.load_element %{name}s[%{name}i] : {type}
          {body}
        }}"""
    return body


def integer_cases(t):
    binary = dict.fromkeys(
        ["addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui"], ()
    )
    binary |= dict.fromkeys(["divui", "remui", "ceildivui", "remsi"], (NONZERO,))
    binary |= dict.fromkeys(["divsi", "floordivsi", "ceildivsi"], (NO_OVERFLOW,))
    binary |= dict.fromkeys(["shli", "shrui", "shrsi"], (IN_WIDTH,))
    for name, valid in binary.items():
        yield case(f"arith.{name}", [t, t], [t], *valid)
    for code in range(len(arith.CMPI_COMPARISON_OPERATIONS)):
        yield case("arith.cmpi", [t, t], ["i1"], properties=f"<{{predicate = {code}}}>")
    yield case("arith.select", ["i1", t, t], [t])
    yield case("arith.mului_extended", [t, t], [t, t])
    yield case("arith.mulsi_extended", [t, t], [t, t])
    yield case("math.ipowi", [t, t], [t], NO_POLE)
    for name in ("absi", "ctlz", "cttz", "ctpop"):
        yield case(f"math.{name}", [t], [t])
    if t == "index":
        return
    yield case("arith.addui_extended", [t, t], [t, "i1"])
    yield case("arith.index_cast", [t], ["index"])
    yield case("arith.index_cast", ["index"], [t])
    if INTEGERS[t] < 128:
        yield case("arith.extsi", [t], ["i128"])
        yield case("arith.extui", [t], ["i128"])
        yield case("arith.trunci", ["i128"], [t])
    for real in FLOATS:
        yield case("arith.sitofp", [t], [real])
        yield case("arith.uitofp", [t], [real])
        yield case("arith.fptosi", [real], [t])
        yield case("arith.fptoui", [real], [t])


def float_cases(t):
    for name in ("addf", "subf", "mulf", "divf", "minimumf", "maximumf", "minnumf", "maxnumf"):
        yield case(f"arith.{name}", [t, t], [t])
    for code in range(len(arith.CMPF_COMPARISON_OPERATIONS)):
        yield case("arith.cmpf", [t, t], ["i1"], properties=f"<{{predicate = {code}}}>")
    yield case("arith.negf", [t], [t])
    yield case("arith.bitcast", [t], [f"i{FLOATS[t][1]}"])
    for wider in FLOATS:
        if FLOATS[wider][1] > FLOATS[t][1]:
            yield case("arith.extf", [t], [wider])
            yield case("arith.truncf", [wider], [t])
    yield case("math.fpowi", [t, "i32"], [t])
    for kind in math.Math.operations:
        definition = kind.get_irdl_definition()
        if "fastmath" in definition.properties and kind is not math.FPowIOp:
            yield case(kind.name, [t] * len(definition.operands), [t])


def program(type):
    constants = "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index"
    if type in INTEGERS:
        width = INTEGERS[type]
        named = {"zero": 0, "minus_one": -1, "least": -(1 << (width - 1)), "last_bit": width - 1}
        constants += "".join(f"\n%{k} = arith.constant {v} : {type}" for k, v in named.items())
    cases = integer_cases(type) if type in INTEGERS else float_cases(type)
    body = "\n".join(f"obj.scope {{ {text}\nobj.exit }}" for text in cases)
    arrays = "\n".join(array_of(t) for t in (*INTEGERS, *FLOATS) if f"@values_{t}(" in body)
    return f"{arrays}\nfunc.func @main() {{ {constants}\n{body}\nfunc.return }}"


@pytest.mark.parametrize("type", [*INTEGERS, *FLOATS])
def test_engines_agree(type):
    text = program(type)
    expected, actual = interpret(text).output.splitlines(), run(text).output.splitlines()
    assert len(actual) > 100
    assert [pair for pair in zip(expected, actual, strict=True) if pair[0] != pair[1]] == []


def test_every_op_is_compared():
    compared = set(re.findall(r"(?:arith|math)\.\w+", program("i32") + program("f32")))
    assert {kind.name for kind in (*arith.Arith.operations, *math.Math.operations)} <= compared


def test_a_product_and_a_sum_are_not_fused():
    text = """func.func @main(%a: f64, %b: f64) -> f64 {
      %square = arith.mulf %a, %a : f64
      %rest = arith.subf %square, %b : f64
      func.return %rest : f64
    }"""
    assert run(text, arguments=[0.1, 0.1 * 0.1]).results == (0.0,)


def test_numbers_of_every_kind_pass_through_the_entry():
    types = "i1, i8, index, i128, f16, f32, f64"
    parameters = ", ".join(f"%p{i}: {type}" for i, type in enumerate(types.split(", ")))
    text = f"""func.func @main({parameters}) -> ({types}) {{
      func.return %p0, %p1, %p2, %p3, %p4, %p5, %p6 : {types}
    }}"""
    arguments = 1, 255, -(2**63), -(2**100), 0.5, 0.1, 0.1
    assert run(text, arguments=arguments).results == (
        *(1, -1, -(2**63), -(2**100)),
        *(0.5, 0.10000000149011612, 0.1),
    )
