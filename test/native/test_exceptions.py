"""An exception that nothing catches is one error, in both engines and at each boundary."""

import pytest
from building.machines import HOST

from native.programs import INPUTS, needs_cc, parse, read
from xdsl_escape import api, interpreter, native
from xdsl_escape.api.pipeline import new_context
from xdsl_escape.passes.convert_obj_to_llvm import ConvertObjToLLVMPass
from xdsl_escape.passes.obj_lower_exceptions import ObjLowerExceptionsPass
from xdsl_escape.support.errors import UserError

THROWS = read("throws.mlir")

each_failure = pytest.mark.parametrize(
    ("entry", "argument", "report"),
    [
        ("careless", 1, "10:3: error: uncaught exception of class @Error"),
        ("careless", 2, "13:3: error: uncaught exception of class @Fatal"),
        ("careless", 3, "16:3: error: uncaught exception that is an array"),
        ("careful", 2, "39:3: error: uncaught exception of class @Fatal"),
        ("careful", 4, "19:3: error: null reference"),
    ],
)


def optimised(text):
    api.optimize(module := parse(text))
    return module


@each_failure
@pytest.mark.parametrize("prepare", [parse, optimised])
@pytest.mark.parametrize("engine", [interpreter, native])
def test_the_report_has_the_class_and_the_last_throw(engine, prepare, entry, argument, report):
    with pytest.raises(UserError) as caught:
        engine.run(prepare(THROWS), entry, [argument], capture=True)
    assert str(caught.value) == f"test.mlir:{report}"


@pytest.mark.parametrize("prepare", [parse, optimised])
def test_python_gets_an_error_and_goes_on(prepare):
    program = api.jit(prepare(THROWS))
    with pytest.raises(api.Error, match="10:3: error: uncaught exception of class @Error"):
        program["careless"](1)
    assert [program["careful"](x) for x in (1, 3, 5)] == [0, 0, 10]


def test_no_exception_passes_through_a_callback():
    text = f"""{THROWS}
    func.func private @host(i64) -> i64
    func.func @outer(%x: i64) -> i64 {{
      %v, %e = obj.catch -> i64 {{
        %r = func.call @host(%x) : (i64) -> i64
        obj.exit %r : i64
      }}
      func.return %v : i64
    }}"""
    program = api.jit(parse(text), externals={"host": lambda x: program["careless"](x)})
    assert program["outer"](5) == 10
    with pytest.raises(api.Error, match="uncaught exception of class @Error"):
        program["outer"](1)


@needs_cc
@pytest.mark.parametrize("pipeline", ["", "obj-optimize"])
def test_a_host_in_c_is_stopped(tmp_path, pipeline):
    source = INPUTS / "throws.mlir"
    (host := tmp_path / "host.c").write_text(
        """#include <stdio.h>
        long careful(long), careless(long);
        int main(void) {
          printf("%ld %ld", careful(1), careless(5));
          return careless(2);
        }"""
    )
    code = HOST.build(source, tmp_path / "code.o", "--emit", "obj", "-p", pipeline)
    ended = HOST.execute(HOST.compile(tmp_path / "host", host, code, "-pthread"))
    assert ended == (1, "0 10", f"{source}:13:3: error: uncaught exception of class @Fatal\n")


def test_code_that_cannot_throw_is_lowered_as_it_would_be_alone():
    quiet = """
    func.func @quiet(%x: i64) -> i64 {
      %r = func.call @square(%x) : (i64) -> i64
      func.return %r : i64
    }
    func.func private @square(%x: i64) -> i64 {
      %r = arith.muli %x, %x : i64
      func.return %r : i64
    }"""

    def lowered(text):
        ConvertObjToLLVMPass().apply(new_context(), module := parse(text))
        return [str(op) for op in list(module.ops)[:2]]

    assert lowered(f"{quiet}\n{THROWS}") == lowered(quiet)


def test_a_class_that_is_added_to_an_open_world_keeps_its_method():
    module = parse("""
    builtin.module attributes {obj.open_world} {
      obj.class @Wild { obj.method "run" = @wild }
      func.func private @wild(%self: !obj.ref) -> i64 { obj.throw %self }
      func.func @attempt(%any: !obj.ref) -> i64 {
        %v, %e = obj.catch -> i64 {
          %r = obj.invoke "run"(%any) : (!obj.ref) -> i64
          obj.exit %r : i64
        }
        func.return %v : i64
      }
    }""")
    ObjLowerExceptionsPass().apply(new_context(), module)
    added = """
    obj.class @Tame extends @Wild { obj.method "run" = @tame }
    func.func private @tame(%self: !obj.ref) -> i64 {
      %c7 = arith.constant 7 : i64
      func.return %c7 : i64
    }
    func.func @main() -> (i64, i64) {
      %tame = obj.alloc @Tame
      %wild = obj.alloc @Wild
      %a = func.call @attempt(%tame) : (!obj.ref) -> i64
      %b = func.call @attempt(%wild) : (!obj.ref) -> i64
      func.return %a, %b : i64, i64
    }"""
    linked = parse(str(module).rstrip().removesuffix("}") + added + "}")
    assert interpreter.run(linked, "main", []).results == (7, 0)
