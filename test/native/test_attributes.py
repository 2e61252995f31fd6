"""What changes an op's meaning is honoured by the passes and both engines, or refused by name."""

import math
import platform
import random
import re
import struct
from fractions import Fraction

import pytest
from building.machines import FOREIGN, HOST

from native.programs import each_level, failure, interpret, needs_cc, parse, run
from xdsl_escape import interpreter, native
from xdsl_escape.api.pipeline import apply_passes, new_context, parse_passes
from xdsl_escape.support.errors import UserError


def optimized(text):
    apply_passes(new_context(), module := parse(text), parse_passes("obj-optimize"))
    return module


def outcome(text, *arguments):
    """Returns the results and the output, on which both engines agree, with passes or without."""
    first, *others = (
        engine.run(prepare(text), "main", arguments, capture=True)
        for engine in (interpreter, native)
        for prepare in (parse, optimized)
    )
    for other in others:
        assert (other.results, other.output) == (first.results, first.output)
    return first.results, first.output.decode()


def trips(keyword, bounds, *, constant):
    """Prints each loop's counts. An object carries their sum, so the passes rebuild the loop."""
    text = """obj.class @Sum { obj.field @value : i8 }
    func.func @main(%zero: i8) {"""
    for n, values in enumerate(bounds):
        for name, value in zip(("lb", "ub", "step"), values, strict=True):
            text += f"%known_{name}{n} = arith.constant {value} : i8\n"
            text += f"%{name}{n} = arith.addi %known_{name}{n}, %zero : i8\n"
        lb, ub, step = (f"%{'known_' * constant}{name}{n}" for name in ("lb", "ub", "step"))
        text += f"""%sum{n} = obj.alloc @Sum
        scf.for {keyword} %i = {lb} to {ub} step {step} : i8 {{
          %old = obj.load %sum{n}[@Sum::@value] : i8
          %new = arith.addi %old, %i : i8
          obj.store %new, %sum{n}[@Sum::@value] : i8
          printf.print_format "{{}} ", %i : i8
        }}
        %total{n} = obj.load %sum{n}[@Sum::@value] : i8
        printf.print_format "= {{}}\\n", %total{n} : i8\n"""
    return text + "func.return }"


def as_i8(value):
    return (value + 128) % 256 - 128


@pytest.mark.parametrize("constant", [True, False])
@pytest.mark.parametrize(
    ("keyword", "bounds"),
    [
        ("", [(100, 120, 100), (-128, 127, 127), (120, 127, 3), (125, 127, 1), (5, -5, 2)]),
        ("unsigned", [(0, 200, 50), (250, 255, 4), (1, 255, 200), (126, 130, 1), (200, 100, 1)]),
    ],
)
def test_a_loop_stays_in_its_range(keyword, bounds, constant):
    counts = [range(*values) for values in bounds]
    lines = ("".join(f"{as_i8(i)} " for i in each) + f"= {as_i8(sum(each))}\n" for each in counts)
    assert outcome(trips(keyword, bounds, constant=constant), 0) == ((), "".join(lines))


@pytest.mark.parametrize("engine", [run, interpret])
@pytest.mark.parametrize("step", [0, -1])
def test_a_step_must_be_positive_if_the_loop_is_entered(engine, step):
    assert engine(trips("", [(3, 3, step)], constant=False), "main", [0]).output == b"= 0\n"
    with pytest.raises(UserError, match=r"the step of scf\.for must be positive"):
        engine(trips("", [(0, 3, step)], constant=False), "main", [0])


MODES = ["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"]
FORMATS = {"f16": ("<e", "<H", 0x7C00), "f32": ("<f", "<I", 0x7F800000)}


def float_at(type, index):
    """Counts the magnitudes of a format. The one past the largest stands for infinity."""
    real, bits, infinite = FORMATS[type]
    if index == infinite:
        return 2 * float_at(type, index - 1) - float_at(type, index - 2)
    return Fraction(struct.unpack(real, struct.pack(bits, index))[0])


def rounded(type, index, value, mode):
    """The value's magnitude is between the floats at `index` and after it, or past them all."""
    below, above = (abs(abs(Fraction(value)) - float_at(type, index + k)) for k in (0, 1))
    is_raised = {
        "to_nearest_even": above < below or (above == below and index % 2 == 1),
        "downward": value < 0,
        "upward": value > 0,
        "toward_zero": False,
        "to_nearest_away": above <= below,
    }[mode]
    index += below > 0 and is_raised
    return math.copysign(math.inf if index == FORMATS[type][2] else float_at(type, index), value)


@pytest.mark.parametrize(("source", "target"), [("f64", "f32"), ("f64", "f16"), ("f32", "f16")])
def test_each_rounding_mode(source, target):
    rng, largest = random.Random(0), FORMATS[target][2] - 1
    cases = [(largest, 1e30 if source == "f32" else 1e300)]
    for index in (0, 1, largest, *(rng.randrange(largest) for _ in range(4))):
        low, high = float_at(target, index), float_at(target, index + 1)
        cases += [(index, float(low + (high - low) * Fraction(k, 64))) for k in (0, 1, 31, 32, 33)]
    cases += [(index, -value) for index, value in cases]

    text = f"func.func private @show(%x: {source}) attributes {{no_inline}} {{"
    for n, mode in enumerate(MODES):
        text += f"""%narrow{n} = arith.truncf %x {mode} : {source} to {target}
        %wide{n} = arith.extf %narrow{n} : {target} to f64
        %bits{n} = arith.bitcast %wide{n} : f64 to i64
        printf.print_format "{{}} ", %bits{n} : i64\n"""
    text += "func.return } func.func @main() {"
    infinity = "0x7F800000" if source == "f32" else "0x7FF0000000000000"
    for n, literal in enumerate([*(f"{value:.17e}" for _, value in cases), infinity]):
        text += f"""%x{n} = arith.constant {literal} : {source}
        func.call @show(%x{n}) : ({source}) -> ()"""
    wanted = [rounded(target, *case, mode) for case in cases for mode in MODES] + [math.inf] * 5
    _, output = outcome(text + "func.return }")
    assert output.split() == [str(*struct.unpack("<q", struct.pack("<d", x))) for x in wanted]


@pytest.mark.parametrize(
    ("types", "base", "exponent", "power"),
    [
        (("f32", "i32"), -1.0, 2**24 + 1, -1.0),
        (("f16", "i16"), -1.0, 2049, -1.0),
        (("f16", "i32"), -1.0, 100001, -1.0),
        (("f64", "i64"), -1.0, 2**53 + 1, -1.0),
        (("f64", "i64"), -2.0, 2**63 - 1, -math.inf),
        (("f64", "i64"), -1.0, -(2**63), 1.0),
        (("f32", "i8"), -2.0, -3, -0.125),
    ],
)
def test_the_exponent_of_fpowi_is_exact(types, base, exponent, power):
    real, integer = types
    text = f"""func.func @main(%x: {real}, %n: {integer}) -> {real} {{
      %power = math.fpowi %x, %n : {real}, {integer}
      func.return %power : {real}
    }}"""
    assert outcome(text, base, exponent) == ((power,), "")


@pytest.mark.parametrize(
    "use",
    [
        "arith.ori %poison, %x : i64",
        "arith.divsi %poison, %x : i64",
        "arith.remui %poison, %x : i64",
        "math.ipowi %poison, %x : i64",
        "math.ctpop %poison : i64",
        "arith.select %unknown, %x, %n : i64",
    ],
)
def test_poison_that_is_not_selected_does_no_harm(use):
    text = f"""func.func @main(%x: i64, %n: i64) -> i64 {{
      %width = arith.constant 64 : i64
      %poison = arith.shrui %x, %width : i64
      %unknown = arith.cmpi eq, %poison, %x : i64
      %spread = {use}
      %is_wide = arith.cmpi eq, %n, %width : i64
      %chosen = arith.select %is_wide, %x, %spread : i64
      func.return %chosen : i64
    }}"""
    assert outcome(text, 5, 64) == ((5,), "")
    with pytest.raises(UserError, match="undefined value"):
        interpret(text, "main", [5, 0])


@each_level
def test_a_loop_is_not_versioned_on_poison(optimize):
    """The flag is poison on entry, and the loop tests it only from its second trip on."""
    text = """func.func @main(%n: index) -> index {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c64 = arith.constant 64 : index
      %poison = arith.shli %n, %c64 : index
      %unknown = arith.cmpi eq, %poison, %c1 : index
      %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %c0, %f = %unknown) -> (index, i1) {
        %is_late = arith.cmpi ugt, %i, %c64 : index
        scf.if %is_late { scf.if %f { printf.print_format "late" } }
        %next = arith.addi %sum, %i : index
        %kept = arith.andi %f, %is_late : i1
        scf.yield %next, %kept : index, i1
      }
      func.return %r#0 : index
    }"""
    assert run(text, "main", [10], optimize=optimize).results == (45,)


@needs_cc
def test_an_unsigned_type_is_printed_unsigned(tmp_path):
    text = """func.func @main(%a: ui8, %b: ui64, %c: ui128, %d: i8) -> (ui8, ui64, ui128, i8) {
      printf.print_format "{} {} {} {}\\n", %a : ui8, %b : ui64, %c : ui128, %d : i8
      func.return %a, %b, %c, %d : ui8, ui64, ui128, i8
    }"""
    values = (200, 2**64 - 1, 2**128 - 2, -56)
    line = " ".join(texts := [*map(str, values)]) + "\n"
    assert outcome(text, *values) == (values, line)
    (source := tmp_path / "in.mlir").write_text(text)
    program = HOST.build(source, tmp_path / "program")
    assert HOST.execute(program, *texts) == (0, line + line.replace(" ", "\n"), "")


@pytest.mark.parametrize("stride", [16, 4])
def test_the_type_of_a_subview_says_which_axis_it_drops(stride):
    row, any_row = (f"memref<1x4xi64, strided<[{each}, 1]>>" for each in (stride, "?"))
    text = f"""func.func @main() -> index {{
      %cube = memref.alloca() : memref<4x4x4xi64>
      %row = memref.subview %cube[0, 0, 0] [1, 1, 4] [1, 1, 1] : memref<4x4x4xi64> to {row}
      %any = "memref.cast"(%row) : ({row}) -> {any_row}
      %parts:6 = "memref.extract_strided_metadata"(%any)
        : ({any_row}) -> (memref<i64>, index, index, index, index, index)
      func.return %parts#4 : index
    }}"""
    assert outcome(text) == ((stride,), "")


@pytest.fixture
def llvm_ir(tmp_path):
    def llvm_ir(text):
        (source := tmp_path / "in.mlir").write_text(text)
        return HOST.build(source, tmp_path / "out.ll", "--emit", "llvm").read_text()

    return llvm_ir


def test_volatile_accesses_stay(llvm_ir):
    code = llvm_ir("""func.func @poll(%p: !llvm.ptr) {
      %a = llvm.load volatile %p : !llvm.ptr -> i16
      %b = "llvm.load"(%p) <{ordering = 0 : i64, volatile_}> : (!llvm.ptr) -> i16
      llvm.store volatile %a, %p {alignment = 1 : i64} : i16, !llvm.ptr
      llvm.store volatile %a, %p {alignment = 1 : i64} : i16, !llvm.ptr
      func.return
    }""")
    assert (code.count("load volatile i16"), code.count("store volatile i16")) == (2, 2)


def test_an_access_may_be_less_aligned_than_its_type(llvm_ir):
    code = llvm_ir("""func.func @move(%from: memref<i16>, %to: memref<i16>) {
      %v = "memref.load"(%from) <{alignment = 1 : i64}> : (memref<i16>) -> i16
      memref.store %v, %to[] {alignment = 1 : i64} : memref<i16>
      func.return
    }""")
    assert re.search(r"load i16, .* align 1\n +store i16 .* align 1\n", code)


def test_a_weak_declaration_is_null_if_nothing_defines_it():
    text = """llvm.func extern_weak @defined_nowhere()
    llvm.func extern_weak @getpid() -> i32
    func.func @main() -> (i64, i64) {
      %p = llvm.mlir.addressof @defined_nowhere : !llvm.ptr
      %q = llvm.mlir.addressof @getpid : !llvm.ptr
      %missing = llvm.ptrtoint %p : !llvm.ptr to i64
      %present = llvm.ptrtoint %q : !llvm.ptr to i64
      func.return %missing, %present : i64, i64
    }"""
    assert [address != 0 for address in run(text).results] == [False, True]


def test_the_settings_of_llvm_symbols_stay(llvm_ir):
    code = llvm_ir("""
    llvm.mlir.global external @table(1 : i8)
      {alignment = 64 : i64, section = ".own", visibility_ = 1 : i64} : i8
    llvm.func @jump(!llvm.ptr) -> i32 attributes {passthrough = ["returns_twice", ["a", "b"]]}
    llvm.func @f(%p: !llvm.ptr) -> i32 {
      %r = llvm.call notail @jump(%p) : (!llvm.ptr) -> i32
      "llvm.inline_asm"() <{asm_string = "# \\"x\\"", constraints = "", has_side_effects,
        is_align_stack}> : () -> ()
      llvm.return %r : i32
    }""")
    assert '@table = hidden local_unnamed_addr global i8 1, section ".own", align 64' in code
    for words in ('returns_twice "a"="b"', "notail call", r'sideeffect alignstack "# \22x\22"'):
        assert words in code


def in_main(*ops):
    return f"func.func @main(%x: f64) {{ {' '.join(ops)} func.return }}"


def with_attributes(attributes):
    return f"module attributes {{{attributes}}} {{ {in_main()} }}"


def with_layout(entries):
    return with_attributes(f"dlti.dl_spec = #dlti.dl_spec<{entries}>")


@pytest.mark.parametrize("engine", [run, interpret])
@pytest.mark.parametrize(
    ("text", "name"),
    [
        (in_main('"arith.truncf"(%x) {roundingmode = 9 : i32} : (f64) -> f32'), "roundingmode"),
        (in_main("arith.addf %x, %x {roundingmode = 1 : i32} : f64"), "roundingmode"),
        (in_main('"arith.cmpf"(%x, %x) <{predicate = 16}> : (f64, f64) -> i1'), "predicate = 16"),
        (with_layout("index = 32 : i64"), "index = 32 : i64 in dlti.dl_spec"),
        (with_layout("!llvm.ptr = dense<32> : vector<4xi64>"), "llvm.ptr = .* in dlti.dl_spec"),
        (with_layout('"dlti.endianness" = "big"'), "dlti.endianness"),
        (with_attributes('llvm.data_layout = "e-p:32:32"'), "p:32:32 in llvm.data_layout"),
        (with_attributes('llvm.data_layout = "E-i64:64"'), "E in llvm.data_layout"),
    ],
)
def test_both_engines_refuse(engine, text, name):
    with pytest.raises(UserError, match=name):
        engine(text, "main", [1.0])


@pytest.mark.parametrize(
    "text",
    [
        with_layout('index = 64, "dlti.endianness" = "little"'),
        with_layout("!llvm.ptr = dense<64> : vector<4xi64>"),
        with_attributes('llvm.data_layout = "e-p:64:64-p270:32:32"'),
        with_attributes(f'llvm.target_triple = "{platform.machine()}-pc-linux-gnu"'),
    ],
)
def test_a_module_may_describe_the_machine_that_it_runs_on(text):
    assert outcome(text, 1.0) == ((), "")


def test_a_module_for_another_architecture_is_refused():
    text = with_attributes(f'llvm.target_triple = "{FOREIGN}-unknown-linux-gnu"')
    assert f'llvm.target_triple is "{FOREIGN}' in failure(text, arguments=[1.0])


def test_an_unknown_predicate_is_not_folded():
    text = """func.func @main() -> i1 {
      %one = arith.constant 1 : i64
      %holds = "arith.cmpi"(%one, %one) <{predicate = -1}> : (i64, i64) -> i1
      func.return %holds : i1
    }"""
    with pytest.raises(UserError, match="predicate = -1"):
        interpreter.run(optimized(text), "main", [])


NULL = "%p = llvm.mlir.zero : !llvm.ptr"


@pytest.mark.parametrize(
    ("symbol", "op", "name"),
    [
        ("func.func private @f(!llvm.ptr {llvm.byval = i64})", "", "llvm.byval"),
        ("func.func private @f() attributes {llvm.bareptr}", "", "llvm.bareptr"),
        ("func.func @f() attributes {func.varargs = true} { return }", "", "func.varargs"),
        ('func.func @f() attributes {llvm.linkage = #llvm.linkage<"weak">} { return }', "", "weak"),
        ("func.func private @f(memref<i8, 256>)", "", "memory space 256"),
        ("llvm.func @f() attributes {personality = @f}", "", "personality"),
        ("llvm.mlir.global internal thread_local @g(0 : i8) : i8", "", "thread-local"),
        ("llvm.mlir.global appending @g(0 : i8) : i8", "", "appending"),
        ("", "llvm.load %p atomic acquire : !llvm.ptr -> i8", "atomic"),
        ("", "llvm.store %x, %p {ordering = 5 : i64} : f64, !llvm.ptr", "atomic"),
        (
            "func.func private @f(!llvm.ptr)",
            "func.call @f(%p) {arg_attrs = [{llvm.inreg}]} : (!llvm.ptr) -> ()",
            "llvm.inreg on the call alone",
        ),
        ("llvm.func fastcc @f()", "llvm.call @f() : () -> ()", "ccc call of a fastcc function"),
        (
            "llvm.func @f(!llvm.ptr)",
            "llvm.call @f(%p) {arg_attrs = [{llvm.byval = i8}]} : (!llvm.ptr) -> ()",
            "llvm.byval on the call alone",
        ),
    ],
)
def test_native_code_refuses(symbol, op, name):
    assert name in failure(f"{symbol}\n{in_main(NULL, op)}", arguments=[1.0])
