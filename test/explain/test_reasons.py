"""The one reason for each site, its line, and that a report speaks of the user's program."""

import re
from pathlib import Path

import pytest
from xdsl.dialects.builtin import CallSiteLoc

from xdsl_escape.passes.obj_inline import _rewrite

BOUNDS = "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n"
MAKE = """func.func private @make() -> !obj.ref attributes {no_inline} {
  %box = obj.alloc @Box
  func.return %box : !obj.ref
}
"""


def reason(site):
    line = site["reason"]["line"]
    return site["reason"]["text"], line and "{file}:{line}".format(**line["position"])


def test_each_site_has_one_reason_and_a_line(shop):
    assert {name: reason(site) for name, site in shop.sites().items()} == {
        "config": ("it may leak, since a global may keep it", "shop.toy:6"),
        "logged": ("it may leak, since a global may keep it", "shop.toy:18"),
        "key": ("it may leak, since a global may keep it", "shop.toy:20"),
        "pair": ("it is replaced by SSA values", None),
        "cart": ("it is not replaced: it escapes on every path", "shop.toy:21"),
        "item": ("it outlives its function, and gets as far as @main", "shop.toy:9"),
    }


def test_the_line_is_the_call_only_if_the_store_is_in_shared_code(shop):
    assert shop.sites()["item"]["reason"]["line"]["text"].endswith("within the call here")
    file = Path("shop.mlir")
    file.write_text(re.sub(r".*func.call @add\(%cart, %null\).*", "", file.read_text()))
    assert reason(shop.sites()["item"])[1] == "shop.toy:3"


def test_the_line_is_the_call_that_shared_code_was_inlined_through(shop, monkeypatch):
    def with_call_sites(call, source, inline=_rewrite.replace_by_body):
        for op in source.body.walk():
            op.location = CallSiteLoc(op.location, call.location)
        return inline(call, source)

    monkeypatch.setattr(_rewrite, "replace_by_body", with_call_sites)
    shop.pipeline = "obj-inline"
    callers = (
        f"""func.func @{name}(%list: !obj.ref) {{
          %{name} = obj.alloc @Box
          func.call @add(%list, %{name}) : (!obj.ref, !obj.ref) -> () loc("{name}":1:1)
          func.return
        }}"""
        for name in "abc"
    )
    shop.write(f"""func.func private @add(%list: !obj.ref, %item: !obj.ref) {{
      obj.store %item, %list[@Box::@v] : !obj.ref
      func.return
    }} {"".join(callers)}""")
    assert [reason(site)[1] for site in shop.sites().values()] == ["a:1", "b:1", "c:1"]


@pytest.mark.parametrize(("busy", "line"), [("global", "global:1"), ("unknown", "unknown:1")])
def test_a_result_is_followed_into_its_busiest_caller(shop, busy, line):
    uses = {
        "global": 'obj.store_global %p, @last : !obj.ref loc("global":1:1)',
        "unknown": 'func.call @keep(%p) : (!obj.ref) -> () loc("unknown":1:1)',
    }
    callers = (
        f"""func.func @{name}(%n: index, %c: i1) {{ {BOUNDS}
          {"scf.for %i = %c0 to %n step %c1" if name == busy else "scf.if %c"} {{
            %p = func.call @make() : () -> !obj.ref
            {use}
          }}
          func.return
        }}"""
        for name, use in uses.items()
    )
    shop.write(MAKE + "".join(callers))
    assert reason(shop.sites()["box"])[1] == line


def test_a_public_result(shop):
    shop.write(MAKE.replace("private ", ""))
    text = "it leaves @make, which is public, so any code may keep it"
    assert reason(shop.sites()["box"]) == (text, "shop.mlir:4")


def test_the_last_refusal_decides_for_what_stays(shop):
    shop.write("func.func @f() {\n%big = memref.alloc() : memref<9999xi64>\nfunc.return }")
    assert "max-cells" in reason(shop.sites()["big"])[0]
    shop.pipeline += ",obj-stack-promote"
    assert "max-object-bytes" in reason(shop.sites()["big"])[0]
    shop.pipeline = ""
    assert reason(shop.sites()["big"]) == ("no pass placed it", None)


@pytest.mark.parametrize(
    ("use", "words"),
    [
        ("%x = obj.load_element %array[%n] : i64", "is needed in memory"),
        ("func.call @keep(%array) : (!obj.ref) -> ()", "escapes"),
    ],
)
def test_an_array_that_is_only_indexed_does_not_escape(shop, use, words):
    shop.write(f"""func.func @f(%n: index) {{
      %two = arith.constant 2 : index
      %array = obj.alloc_array %two : i64
      {use}
      func.return
    }}""")
    assert f"not replaced: it {words} on every path" in shop.text()


def test_a_call_that_was_inlined_later_is_not_blamed(shop):
    shop.pipeline = "obj-partial-sroa,obj-inline"
    shop.write("""func.func private @init(%p: !obj.ref) { func.return }
    func.func @f() {
      %box = obj.alloc @Box
      func.call @init(%box) : (!obj.ref) -> ()
      obj.store_global %box, @last : !obj.ref
      func.return
    }""")
    text = shop.text()
    assert "stored in the global @last" in text
    assert "passed to @init" not in text


def test_a_copy_of_a_function_goes_by_its_users_name(shop):
    shop.pipeline = "obj-zone-promote"
    shop.write("""func.func @fill(%holder: !obj.ref, %item: !obj.ref) {
      %link = obj.materialize @Box(%item : !obj.ref)
      obj.store %link, %holder[@Box::@v] : !obj.ref
      func.return
    }
    func.func @f() {
      %holder = obj.alloc stack @Box
      func.call @fill(%holder, %holder) : (!obj.ref, !obj.ref) -> ()
      func.return
    }""")
    text = shop.text()
    assert "kept in a zone in a copy of @fill\n" in text
    assert "passed to @fill\n" in text
    assert "@fill." not in text
    copies = {fate["function"]: fate["copy_of"] for fate in shop.sites()["link"]["fates"]}
    assert copies == {"fill": None, "fill.zoned": "fill"}


def test_an_op_that_a_pass_added_is_said_to_be_one(shop):
    """The caller stores the field that the flattened callee gives back."""
    shop.pipeline = "obj-flatten-calls"
    shop.write("""func.func private @fill(%holder: !obj.ref) attributes {no_inline} {
      %item = obj.alloc @Box
      obj.store %item, %holder[@Box::@v] : !obj.ref
      func.return
    }
    func.func @f() {
      %holder = obj.alloc @Box
      func.call @fill(%holder) : (!obj.ref) -> ()
      %item = obj.load %holder[@Box::@v] : !obj.ref
      obj.store_global %item, @last : !obj.ref loc("mine":1:1)
      func.return
    }""")
    site = shop.sites()["item"]
    assert reason(site)[1] == "mine:1"
    assert any(s["text"].endswith("a pass added for func.call") for s in site["reason"]["chain"])


def test_a_shared_reason_is_told_once(shop):
    shop.write("""func.func @f() {
      %inner = obj.alloc @Box
      %outer = obj.materialize @Box(%inner : !obj.ref)
      obj.store_global %outer, @last : !obj.ref loc("a":7:1)
      func.return
    }""")
    text = shop.text("--view=ranked")
    assert text.count("a global may keep it") == 1
    assert "why:  as for #1, at a:7:1\n" in text
    assert "a:7:1 (2 sites, 100%): stored in the global @last\n" in text


def test_copies_that_ended_alike_are_listed_once_with_each_path(shop):
    shop.pipeline = "obj-inline,obj-partial-sroa"
    uses = (
        f"%p{i} = func.call @make() : () -> !obj.ref\nfunc.call @keep(%p{i}) : (!obj.ref) -> ()\n"
        for i in range(3)
    )
    make = MAKE.replace("attributes {no_inline}", "")
    shop.write(f"{make} func.func @f() {{ {''.join(uses)} func.return }}")
    text = shop.text()
    assert (text.count("not replaced"), text.count("passed to @keep")) == (1, 3)


PUT = """obj.global @cache : !obj.ref
obj.global @other : !obj.ref
func.func private @put(%holder: !obj.ref, %item: !obj.ref) {
  obj.store %item, %holder[@Box::@v] : !obj.ref
  func.return
}
func.func private @cached() -> !obj.ref {
  %cached = obj.load_global @cache : !obj.ref loc("callee":1:1)
  func.return %cached : !obj.ref
}
func.func private @publish(%p: !obj.ref) {
  obj.store_global %p, @cache : !obj.ref loc("publish":1:1)
  func.return
}
"""
INNER = "%holder = obj.load %mine[@Box::@v] : !obj.ref"


@pytest.mark.parametrize(
    ("holder", "line", "noun"),
    [
        ('%holder = obj.load_global @cache : !obj.ref loc("read":1:1)', "read:1", "read of"),
        ("%holder = func.call @cached() : () -> !obj.ref", "callee:1", "read of the global @cache"),
        (f"func.call @publish(%mine) : (!obj.ref) -> ()\n{INNER}", "publish:1", "store in"),
        (
            f'func.call @keep(%mine) : (!obj.ref) -> () loc("call":1:1)\n{INNER}',
            "call:1",
            "call of @keep",
        ),
    ],
)
def test_a_leak_through_a_holder_goes_back_to_its_source(shop, holder, line, noun):
    shop.pipeline = ""
    shop.write(f"""{PUT} func.func @f() {{
      %innocent = obj.load_global @other : !obj.ref
      %mine = obj.alloc @Box
      {holder}
      %item = obj.alloc @Box
      func.call @put(%holder, %item) : (!obj.ref, !obj.ref) -> ()
      func.return
    }}""")
    item = shop.sites()["item"]
    assert reason(item) == (
        "it may leak, since a global or unknown code may reach what holds it",
        line,
    )
    assert item["reason"]["line"]["text"].startswith(f"the leak goes back to a {noun}")


@pytest.mark.parametrize("op", ["obj.heapify %holder", "obj.reuse %holder as @Box"])
def test_what_a_pass_adds_to_place_one_object_leaks_no_other(shop, op):
    shop.pipeline = ""
    shop.write(f"""func.func @f() {{
      %holder = obj.alloc @Box
      %again = {op}
      %item = obj.alloc @Box
      obj.store %item, %again[@Box::@v] : !obj.ref
      func.return
    }}""")
    assert reason(shop.sites()["item"]) == ("no pass placed it", None)
    assert "has no model" not in shop.text()


def test_many_releases_of_a_zone_share_a_line(shop):
    shop.pipeline = ""
    releases = (f'scf.if %c {{ obj.zone_release %zone loc("r":{i}:1) }}\n' for i in range(1, 6))
    shop.write(f"""func.func @f(%c: i1) {{
      %zone = obj.zone_open
      %box = obj.alloc zone(%zone) @Box
      {"".join(releases)}
      obj.zone_close %zone
      func.return
    }}""")
    text = shop.text()
    assert text.count("its zone is released here") == 3
    assert text.endswith("  also released to the heap at r:4:1, r:5:1\n")
    assert len(shop.sites()["box"]["fates"]) == 6


def test_the_refusal_of_a_zone_decides_for_what_dies_in_a_caller(shop):
    shop.pipeline = "obj-stack-promote,obj-zone-promote{max-growth=0}"
    shop.write("""func.func @fill(%holder: !obj.ref) {
      %link = obj.alloc @Box
      obj.store %link, %holder[@Box::@v] : !obj.ref loc("store":1:1)
      func.return
    }
    func.func @f() {
      %holder = obj.alloc stack @Box
      func.call @fill(%holder) : (!obj.ref) -> ()
      func.return
    }""")
    sites = shop.sites()
    text, line = reason(sites["link"])
    assert (sites["link"]["reason"]["pass"], line) == ("obj-zone-promote", "store:1")
    assert "max-growth" in text
    assert "obj-zone-promote: is not in a zone" in shop.text()
    assert reason(sites["holder"]) == ("the IR says where it goes, and no pass gave a reason", None)


def test_what_was_moved_and_stays_points_at_the_op_that_needs_it(shop):
    shop.write("""func.func private @look(%p: !obj.ref) { func.return }
    func.func @f(%c: i1) {
      %box = obj.alloc @Box
      scf.if %c { func.call @look(%box) : (!obj.ref) -> () loc("call":1:1) }
      func.return
    }""")
    assert reason(shop.sites()["box"]) == ("no pass placed it", "call:1")


def test_being_kept_in_a_pool_is_no_escape(shop):
    shop.write(f"""func.func private @scratch(%i: index) attributes {{no_inline}} {{
      %large = memref.alloc() : memref<9000xi64>
      %x = arith.constant 1 : i64
      linalg.fill ins(%x : i64) outs(%large : memref<9000xi64>)
      memref.dealloc %large : memref<9000xi64>
      func.return
    }}
    func.func @f(%n: index) {{
      {BOUNDS}
      scf.for %i = %c0 to %n step %c1 {{
        func.call @scratch(%i) : (index) -> ()
      }}
      func.return
    }}""")
    shop.pipeline = "obj-reuse"
    assert "obj-reuse: is reused through a pool" in shop.text()
    assert "seen outside" not in shop.text()
