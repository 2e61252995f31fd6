"""What lit cannot show of obj-inline: budgets, generated inputs, remarks and profiles."""

import json

import pytest
from xdsl.dialects import func
from xdsl.parser import Parser

from xdsl_escape import interpreter
from xdsl_escape.analysis.cfg.verify import verify
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.api.pipeline import new_context
from xdsl_escape.cli import main
from xdsl_escape.explain import remarks
from xdsl_escape.passes.obj_inline import ObjInlinePass
from xdsl_escape.passes.obj_inline.driver import Inliner

BOX = "obj.class @Box { obj.field @v : i64 }\n"


def parse(text):
    """As stock xdsl-opt does: without locations."""
    return Parser(new_context(), text).parse_module()


def inline(options, module):
    return Inliner(options, Analyses(module)).run()


def size_of(module):
    return len(list(module.walk()))


def calls_in(module, name):
    (function,) = (op for op in module.ops if isinstance(op, func.FuncOp) and named(op) == name)
    return [op.callee.string_value() for op in function.walk() if isinstance(op, func.CallOp)]


def named(function):
    return function.sym_name.data


def reader(name, size, attributes=""):
    adds = "\n".join(f"%v{i + 1} = arith.addi %v{i}, %v0 : i64" for i in range(size - 2))
    return f"""func.func @{name}(%box: !obj.ref) -> i64 {attributes} {{
      %v0 = obj.load %box[@Box::@v] : i64
      {adds}
      func.return %v{size - 2} : i64
    }}\n"""


def user(name, callee="read"):
    return f"""func.func @{name}(%n: i64) -> i64 {{
      %c1 = arith.constant 1 : i64
      %last = scf.for %i = %c1 to %n step %c1 iter_args(%x = %n) -> (i64) : i64 {{
        %box = obj.materialize @Box(%i : i64)
        %v = func.call @{callee}(%box) : (!obj.ref) -> i64
        scf.yield %v : i64
      }}
      func.return %last : i64
    }}\n"""


def chain(length, link):
    links = (
        f"func.func private @f{i}(%box: !obj.ref, %c: i1) {{\n"
        + link.replace("NEXT", f"func.call @f{i + 1}(%box, %c) : (!obj.ref, i1) -> ()")
        + "\nfunc.return }\n"
        for i in range(length)
    )
    return f"""{BOX}{"".join(links)}
    func.func private @f{length}(%box: !obj.ref, %c: i1) {{
      %v = obj.load %box[@Box::@v] : i64
      func.return
    }}
    func.func @main(%c: i1) {{
      %box = obj.alloc @Box
      func.call @f0(%box, %c) : (!obj.ref, i1) -> ()
      func.return
    }}"""


def test_a_long_chain_goes_in_one_run():
    module = parse(chain(1200, "NEXT"))
    assert inline(ObjInlinePass(), module)
    assert size_of(module) < 10
    assert not inline(ObjInlinePass(), module)


def test_deep_nesting_still_parses():
    module = parse(chain(300, "scf.if %c { NEXT }"))
    inline(ObjInlinePass(), module)
    verify(parse(str(module)))


def test_repeated_runs_share_one_budget():
    module = parse(chain(30, "NEXT\n%v = obj.load %box[@Box::@v] : i64\nNEXT"))
    most = size_of(module) + 300
    for _ in range(4):
        inline(ObjInlinePass(max_growth=10), module)
        module = parse(str(module))
        assert most - 250 < size_of(module) <= most
    verify(module)


@pytest.mark.parametrize(
    ("check", "is_inlined"),
    [
        ('cf.assert %c{}, "bad"', True),
        ('obj.guard %c{} else {{ printf.print_format "bad"\n obj.exit }}', True),
        ("obj.guard %c{} else {{" + 'printf.print_format "bad"\n' * 4 + "obj.exit }}", False),
    ],
)
def test_a_short_guard_is_as_small_as_an_assertion(check, is_inlined):
    names, types = ", ".join(f"%c{i}" for i in range(10)), ", ".join(["i1"] * 10)
    parameters = ", ".join(f"%c{i}: i1" for i in range(10))
    module = parse(f"""
    func.func @checked({parameters}) {{
      {" ".join(map(check.format, range(10)))}
      func.return
    }}
    func.func @main({parameters}) {{
      func.call @checked({names}) : ({types}) -> ()
      func.return
    }}""")
    assert inline(ObjInlinePass(), module) == is_inlined


def test_negative_option():
    with pytest.raises(ValueError, match="max-freeing-size cannot be negative"):
        ObjInlinePass(max_freeing_size=-1)


RECURSIVE = """func.func @read(%box: !obj.ref) -> i64 {
  %v = func.call @read(%box) : (!obj.ref) -> i64
  func.return %v : i64
}"""


@pytest.mark.parametrize(
    ("callee", "options", "reason"),
    [
        (reader("read", 50, "attributes {no_inline}"), {}, "it is marked no_inline"),
        (RECURSIVE, {}, "it is recursive"),
        (reader("read", 50), {"max_freeing_size": 49}, "it has 50 ops, and max-freeing-size is 49"),
        (reader("read", 50), {"max_growth": 0}, "the module would grow past max-growth=0"),
        (reader("read", 50), {}, None),
    ],
    ids=["no_inline", "recursion", "size", "growth", "inlined"],
)
def test_remarks(callee, options, reason):
    heard = []
    with remarks.listening(heard.append):
        inline(ObjInlinePass(**options), parse(BOX + callee + user("main")))
    expected = [("obj.materialize", f"the call to @read is not inlined: {reason}")]
    assert [(remark.op.name, remark.text) for remark in heard] == (expected if reason else [])


def test_a_remark_on_a_result_names_the_allocation_in_the_callee():
    module = parse(f"""{BOX}
    func.func @make() -> !obj.ref attributes {{no_inline}} {{
      %box = obj.alloc @Box
      func.return %box : !obj.ref
    }}
    func.func @main() {{
      %box = func.call @make() : () -> !obj.ref
      func.return
    }}""")
    heard = []
    with remarks.listening(heard.append):
        inline(ObjInlinePass(), module)
    assert [remark.op.name for remark in heard] == ["obj.alloc"]


# With max-growth=5, there is room for one copy of @read.
TWO_USERS = BOX + reader("read", 80) + user("first") + user("second") + user("third")


def record(tmp_path, text, entry, *options):
    (source := tmp_path / "input.mlir").write_text(text)
    path = tmp_path / "profile.json"
    words = ["run", str(source), "--entry", entry, "--arg", "6", "--profile", str(path)]
    return main([*words, "--engine", "interp", "-p", "", *options]), path


def inlined_into(text, **options):
    module = parse(text)
    inline(ObjInlinePass(**options), module)
    return [name for name in ("first", "second", "third") if not calls_in(module, name)]


@pytest.mark.parametrize("hot", ["first", "second", "third"])
def test_the_budget_goes_to_the_hot_site(tmp_path, hot):
    _, path = record(tmp_path, TWO_USERS, hot)
    assert inlined_into(TWO_USERS, max_growth=5, profile=str(path)) == [hot]


def test_churn_earns_a_larger_allowance(tmp_path):
    _, path = record(tmp_path, TWO_USERS, "second")
    assert inlined_into(TWO_USERS, max_freeing_size=30) == []
    assert inlined_into(TWO_USERS, max_freeing_size=30, profile=str(path)) == ["second"]


def test_a_profile_outlives_an_edit_above_its_sites(tmp_path, capsys):
    _, path = record(tmp_path, TWO_USERS, "second")
    source = tmp_path / "input.mlir"
    # Now @first has the very lines that @second had.
    source.write_text("\n" * user("").count("\n") + TWO_USERS)
    words = ["run", str(source), "--entry", "second", "--arg", "6", "--engine", "interp", "--stats"]
    assert (
        main([*words, "-p", f'obj-inline{{max-growth=5 profile="{path}"}},obj-partial-sroa']) == 0
    )
    assert "heap_allocations: 0" in capsys.readouterr().err


def test_a_profile_of_another_program_changes_nothing(tmp_path):
    _, path = record(tmp_path, TWO_USERS.replace("Box", "Crate"), "second")
    with_profile = inlined_into(TWO_USERS, max_growth=5, profile=str(path))
    assert with_profile == inlined_into(TWO_USERS, max_growth=5)


def test_version_1_stays_readable(tmp_path):
    """Users have files like this one. Never edit it."""
    (path := tmp_path / "profile.json").write_text("""
    {"format": "xdsl-escape-profile", "version": 1, "from": "a later release", "sites": [
      {"function": "second", "type": "@Box", "name": "box", "occurrence": 0,
       "position": "input.mlir:96:9", "allocations": 5, "bytes": 80, "unknown": []},
      {"function": "first", "type": "@Box", "name": "box", "allocations": 0},
      {"function": "third", "type": "@Box", "name": "box", "allocations": 0}
    ]}""")
    assert inlined_into(TWO_USERS, max_growth=5, profile=str(path)) == ["second"]


EVERY_KIND = f"""{BOX}
obj.global @kept : !obj.ref
func.func private @make(%keep: i1) {{
  %rare = obj.alloc @Box loc("same.py":1:1)
  scf.if %keep {{ obj.store_global %rare, @kept : !obj.ref }}
  func.return
}}
func.func @main(%n: index) {{
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {{
    %first = arith.cmpi eq, %i, %c1 : index
    func.call @make(%first) : (i1) -> ()
    func.call @make(%first) : (i1) -> ()
    %array = obj.alloc_array %i : i64 loc("same.py":1:1)
    %copy = obj.copy %array
    obj.store_global %copy, @kept : !obj.ref
    %buffer = memref.alloc(%i) : memref<?xi8>
    %framed = obj.alloc stack @Box
  }}
  func.return
}}"""


@pytest.mark.parametrize(("pipeline", "rare"), [("", 10), ("obj-inline,obj-partial-sroa", 2)])
def test_engines_agree_and_charge_the_sites_of_the_input(tmp_path, pipeline, rare):
    texts = []
    for engine in ("interp", "native"):
        status, path = record(tmp_path, EVERY_KIND, "main", "-p", pipeline, "--engine", engine)
        assert status == 0
        texts.append(path.read_text())
    assert texts[0] == texts[1]
    sites = json.loads(texts[0])["sites"]
    assert {(s["function"], s["name"], s["type"]): s["allocations"] for s in sites} == {
        ("make", "rare", "@Box"): rare,
        ("main", "array", "array of i64"): 5,
        ("main", "copy", "copy"): 5,
        ("main", "buffer", "memref<?xi8>"): 5,
    }
    if not pipeline:
        counters = interpreter.run(parse(EVERY_KIND), "main", [6]).counters
        assert sum(site["bytes"] for site in sites) == counters.heap_bytes


def test_a_failed_run_keeps_the_old_profile(tmp_path):
    _, path = record(tmp_path, TWO_USERS, "first")
    before = path.read_text()
    failing = TWO_USERS.replace("obj.materialize @Box(%i : i64)", "obj.null")
    assert record(tmp_path, failing, "first")[0] == 1
    assert path.read_text() == before


HEAD = b'{"format": "xdsl-escape-profile", "version": '


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file or directory"),
        (b"", "it is not valid JSON"),
        (b"\xff\xfe\xfd", "it is not valid JSON"),
        (b"[]", "it was not written by xdsl-escape run --profile"),
        (b'{"heap_allocations": 1}', "it was not written by xdsl-escape run --profile"),
        (HEAD + b"2}", "it has version 2, and this release reads version 1"),
        (HEAD + b"1}", '"sites" must be a list'),
        (HEAD + b'1, "sites": [3]}', '"function" must be a string'),
        (
            HEAD + b'1, "sites": [{"function": "f", "type": "copy", "allocations": -1}]}',
            '"allocations" must be a count',
        ),
    ],
)
def test_a_bad_profile_is_one_line(tmp_path, capsys, content, cause):
    (source := tmp_path / "input.mlir").write_text("func.func @main() { func.return }")
    path = tmp_path / "profile.json"
    if content is not None:
        path.write_bytes(content)
    assert main(["run", str(source), "-p", f'obj-inline{{profile="{path}"}}']) == 1
    assert capsys.readouterr().err == f"error: cannot read the profile {path}: {cause}\n"
