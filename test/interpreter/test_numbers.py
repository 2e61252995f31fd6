import math
import random
import struct

import pytest
from xdsl.dialects.builtin import f16, f32

from xdsl_escape import native
from xdsl_escape.interpreter.numbers import float_format

INF, NAN = math.inf, math.nan


@pytest.mark.parametrize(
    ("op", "inputs", "arguments", "output", "expected"),
    [
        ("arith.addi %a, %b : i8", "i8", (127, 1), "i8", -128),
        ("arith.muli %a, %b : index", "index", (2**62, 6), "index", -(2**63)),
        ("arith.addi %a, %b : i1", "i1", (0, 1), "i1", 1),
        ("arith.divsi %a, %b : i32", "i32", (-7, 2), "i32", -3),
        ("arith.floordivsi %a, %b : i32", "i32", (-7, 2), "i32", -4),
        ("arith.ceildivsi %a, %b : i32", "i32", (7, 2), "i32", 4),
        ("arith.remsi %a, %b : i32", "i32", (-7, 2), "i32", -1),
        ("arith.remsi %a, %b : i8", "i8", (-128, -1), "i8", 0),
        ("arith.divui %a, %b : i8", "i8", (-1, 2), "i8", 127),
        ("arith.shrsi %a, %b : i128", "i128", (-(2**100), 99), "i128", -2),
        ("arith.cmpi slt, %a, %b : i1", "i1", (1, 0), "i1", 1),
        ("arith.extsi %a : i1 to i32", "i1", (1,), "i32", -1),
        ("arith.addf %a, %b : f32", "f32", (2.0**24, 1), "f32", 2.0**24),
        ("arith.mulf %a, %b : f16", "f16", (300, 300), "f16", INF),
        ("arith.addf %a, %b : bf16", "bf16", (256, 3), "bf16", 260.0),
        ("arith.divf %a, %b : f64", "f64", (1, -0.0), "f64", -INF),
        ("arith.minimumf %a, %b : f64", "f64", (0.0, -0.0), "f64", -0.0),
        ("arith.maxnumf %a, %b : f64", "f64", (NAN, 1), "f64", 1.0),
        ("arith.fptosi %a : f64 to i8", "f64", (-1e9,), "i8", -128),
        ("arith.fptosi %a : f64 to i64", "f64", (NAN,), "i64", 0),
        ("arith.fptoui %a : f64 to i8", "f64", (INF,), "i8", -1),
        # Rounded to a double first, this would tie and go down.
        ("arith.sitofp %a : i64 to f32", "i64", (2**60 + 2**36 + 1,), "f32", 2.0**60 + 2.0**37),
        ("math.log %a : f64", "f64", (0,), "f64", -INF),
        ("math.sqrt %a : f64", "f64", (-1,), "f64", NAN),
        ("math.round %a : f64", "f64", (0.49999999999999994,), "f64", 0.0),
        ("math.ceil %a : f64", "f64", (-0.5,), "f64", -0.0),
        ("math.powf %a, %b : f64", "f64", (-0.0, -3), "f64", -INF),
        ("math.ipowi %a, %b : i32", "i32", (-1, -3), "i32", -1),
        ("math.fma %a, %b, %c : f64", "f64", (0.1, 10, -1), "f64", 2.0**-54),
    ],
)
def test_known_answers(run, op, inputs, arguments, output, expected):
    parameters = ", ".join(f"%{name}: {inputs}" for name in "abc"[: len(arguments)])
    text = f"func.func @main({parameters}) -> {output} {{ %r = {op}  func.return %r : {output} }}"
    assert repr(run(text, *arguments).results) == repr((expected,))


@pytest.mark.parametrize(("type", "code"), [(f16, "<e"), (f32, "<f")])
def test_narrow_floats_agree_with_struct(type, code):
    format, draw = float_format(type), random.Random(0)
    for _ in range(5000):
        bits = draw.getrandbits(format.width)
        value = format.from_bits(bits)
        assert format.to_bits(value) == bits
        assert repr(value) == repr(*struct.unpack(code, bits.to_bytes(format.width // 8, "little")))
        between = value * draw.uniform(0.5, 1)
        assert repr(format.round(between)) == repr(*struct.unpack(code, struct.pack(code, between)))


def _on_all_pairs(type, values, results):
    """A program that prints each of the (op, type) results for all `%a` and `%b` of the values."""
    buffer = f"memref<{len(values)}x{type}>"
    body = "\n".join(
        f'%r{n} = {op}\n printf.print_format "{op} ({{}}, {{}}) = {{}}\\n", '
        f"%a : {type}, %b : {type}, %r{n} : {result}"
        for n, (op, result) in enumerate(results)
    )
    stores = "\n".join(
        f"%v{n} = arith.constant {value} : {type}\n %i{n} = arith.constant {n} : index\n"
        f"memref.store %v{n}, %values[%i{n}] : {buffer}"
        for n, value in enumerate(values)
    )
    return f"""func.func @main() {{
      %values = memref.alloc() : {buffer}
      {stores}
      %count = arith.constant {len(values)} : index
      scf.for %i = %i0 to %count step %i1 {{
        scf.for %j = %i0 to %count step %i1 {{
          %a = memref.load %values[%i] : {buffer}
          %b = memref.load %values[%j] : {buffer}
          {body}
        }}
      }}
      func.return
    }}"""


@pytest.fixture
def assert_engines_agree(run, parse):
    def compare(text):
        compiled = native.run(parse(text), "main", [], capture=True)
        assert run(text).output.splitlines() == compiled.output.splitlines()

    return compare


@pytest.mark.parametrize("width", [8, 64])
def test_integer_ops_agree_with_llvm(assert_engines_agree, width):
    type, least = f"i{width}", -(2 ** (width - 1))
    binary = ["addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui"]
    predicates = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
    total = [
        *((f"arith.{op} %a, %b : {type}", type) for op in binary),
        *((f"arith.cmpi {predicate}, %a, %b : {type}", "i1") for predicate in predicates),
        *((f"math.{op} %a : {type}", type) for op in ["absi", "ctlz", "cttz", "ctpop"]),
        *((f"arith.{op} %a : {type} to f32", "f32") for op in ["sitofp", "uitofp"]),
        (f"arith.index_cast %a : {type} to index", "index"),
    ]
    assert_engines_agree(_on_all_pairs(type, [0, 1, -1, 6, -7, least, ~least], total))

    divisions = ["divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui"]
    partial = [(f"arith.{op} %a, %b : {type}", type) for op in divisions]
    partial.append((f"math.ipowi %a, %b : {type}", type))
    assert_engines_agree(_on_all_pairs(type, [1, -1, 2, -2, 7, -7, least + 1, ~least], partial))


@pytest.mark.parametrize("type", ["f32", "f64"])
def test_float_ops_agree_with_llvm(assert_engines_agree, type):
    code = {"f32": ">f", "f64": ">d"}[type]
    values = [0.0, -0.0, 0.1, 1.0, -1.0, 2.5, -3.5, 3e38, 1e-44, INF, -INF, NAN]
    binary = ["addf", "subf", "mulf", "divf", "minimumf", "maximumf"]
    unary = ["absf", "ceil", "floor", "round", "roundeven", "trunc", "sqrt", "rsqrt"]
    relations = [order + name for order in "ou" for name in ["eq", "ne", "lt", "le", "gt", "ge"]]
    results = [
        *((f"arith.{op} %a, %b : {type}", type) for op in binary),
        *((f"math.{op} %a : {type}", type) for op in unary),
        *((f"arith.cmpf {p}, %a, %b : {type}", "i1") for p in [*relations, "ord", "uno"]),
        *((f"arith.{op} %a : {type} to i32", "i32") for op in ["fptosi", "fptoui"]),
        (f"math.fma %a, %b, %a : {type}", type),
    ]
    literals = [f"0x{struct.pack(code, value).hex()}" for value in values]
    assert_engines_agree(_on_all_pairs(type, literals, results))


def test_extended_arithmetic(run):
    text = """func.func @main(%a: i8, %b: i8) -> (i8, i1, i8, i8, i8) {
      %sum, %carry = arith.addui_extended %a, %b : i8, i1
      %low, %unsigned = arith.mului_extended %a, %b : i8
      %same, %signed = arith.mulsi_extended %a, %b : i8
      func.return %sum, %carry, %low, %unsigned, %signed : i8, i1, i8, i8, i8
    }"""
    assert run(text, -2, 3).results == (1, 1, -6, 2, -1)


def test_printing(run):
    text = r"""func.func @main(%i: i8, %t: i1, %d: f64, %f: f32, %nan: f64) {
      printf.print_format "{} {} {} {} {} {0} %d {",
        %i : i8, %t : i1, %d : f64, %f : f32, %nan : f64
      "printf.print_int"(%i) : (i8) -> ()
      "printf.print_char"(%i) : (i8) -> ()
      func.return
    }"""
    expected = b"-1 1 0.10000000000000001 0.100000001 nan {0} %d {-1\xff"
    assert run(text, 255, 1, 0.1, 0.1, -NAN).output == expected
