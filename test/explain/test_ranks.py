"""Ranks and counts, by an estimate and by profiles."""

import json
from pathlib import Path

import pytest

from xdsl_escape.explain.formats._summary import percent, size

LOOP = """%c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1"""


def kept(name):
    return f"%{name} = obj.alloc @Box\nobj.store_global %{name}, @last : !obj.ref\n"


def objects(count):
    return count and count["allocations"]


def edit(path, change):
    change(document := json.loads(Path(path).read_text()))
    Path(path).write_text(json.dumps(document))


def test_the_estimate_follows_loops_branches_and_calls(shop):
    shop.pipeline = ""
    shop.write(f"""
    func.func private @unused() {{ {kept("never")} func.return }}
    func.func private @callee(%n: index) {{ {LOOP} {{ {kept("nested")} }} func.return }}
    func.func @main(%n: index, %c: i1) {{
      obj.guard %c else {{ {kept("cold")} obj.exit }}
      {LOOP} {{
        scf.if %c {{ {kept("branch")} }}
        {kept("loop")}
        func.call @callee(%n) : (index) -> ()
      }}
      {kept("once")}
      func.return
    }}""")
    assert [*shop.sites()] == ["nested", "loop", "branch", "once", "cold", "never"]


def test_the_estimate_weighs_recursion_and_size(shop):
    shop.pipeline = ""
    shop.write(f"""
    func.func private @again(%c: i1) {{
      {kept("deep")}
      scf.if %c {{ func.call @again(%c) : (i1) -> () }}
      func.return
    }}
    func.func @main(%c: i1) {{
      {kept("once")}
      %large = memref.alloc() : memref<1000xi64>
      func.call @again(%c) : (i1) -> ()
      func.return
    }}""")
    assert [*shop.sites()] == ["large", "deep", "once"]


def test_a_move_in_a_loop_is_no_busier_than_its_allocation(shop):
    shop.pipeline = "obj-stack-promote"
    shop.write(f"""func.func @main(%n: index, %c: i1) {{
      %moved = obj.alloc @Box
      {LOOP} {{ scf.if %c {{ obj.store_global %moved, @last : !obj.ref }} }}
      {kept("once")}
      func.return
    }}""")
    sites = shop.sites()
    assert sites["moved"]["verdict"] == "mixed"
    assert sites["moved"]["share"] == sites["once"]["share"]


def test_a_profile_overrules_the_estimate(shop):
    assert [*shop.sites()] == ["item", "logged", "key", "config", "cart", "pair"]
    assert [*shop.sites(shop.profile("none.json", argument=0))][:2] == ["config", "cart"]


def test_two_profiles_give_what_ran_and_what_is_left(shop):
    profiles = shop.profile("after.json"), shop.profile("before.json", "")
    counts = {
        n: (objects(s["before"]), objects(s["after"])) for n, s in shop.sites(*profiles).items()
    }
    assert counts == {
        "item": (100, 100),
        "logged": (100, 100),
        "key": (100, 99),
        "config": (1, 1),
        "cart": (1, 1),
        "pair": (100, 0),
    }
    assert shop.text(*profiles).splitlines()[:3] == [
        "6 allocation sites: 5 may still use the heap.",
        "With no pass, a run took 6.43 kB in 402 objects from the heap.",
        "With this pipeline, a run took 4.82 kB in 301 objects, which is 75% of that.",
    ]


def test_a_site_that_took_nothing_is_listed_only_on_request(shop):
    profile = shop.profile("none.json", argument=0)
    text = shop.text(profile)
    assert "\n#2 " in text
    assert "\n#3 " not in text
    assert "4 more sites, of which 3 may use the heap, though none did in this run." in text
    assert "nothing left" in shop.text(profile, "--top=3")


@pytest.mark.parametrize(
    ("then", "may_use_heap"), [("obj-verify", True), ("obj-zone-promote", False)]
)
def test_only_the_fallback_of_a_bounded_slot_can_use_the_heap(shop, then, may_use_heap):
    shop.pipeline = f"obj-stack-promote,{then}"
    shop.write(f"""func.func @main(%n: index) {{
      {LOOP} {{
        %row = obj.alloc_array %i : index
        obj.store_element %n, %row[%c0] : index
      }}
      func.return
    }}""")
    row = shop.sites()["row"]
    assert "stack" in [fate["kind"] for fate in row["fates"]]
    assert row["may_use_heap"] == may_use_heap


def test_what_is_gone_ranks_last_however_often_it_ran(shop):
    assert [*shop.sites(shop.profile("before.json", ""))][-1] == "pair"


@pytest.mark.parametrize("view", ["ranked", "full"])
def test_a_busy_site_is_not_said_to_be_allocated_only_where_needed(shop, view):
    assert "allocated only where needed" in shop.text()
    text = shop.text(shop.profile("after.json"), "--view", view, "--verdict=sunk")
    assert "only where needed" not in text
    assert "1.58 kB in 99 objects left (33%)" in text


def test_a_profile_from_before_the_optional_keys_opens_and_claims_no_more(shop):
    Path("old.json").write_text("""{"format": "xdsl-escape-profile", "version": 1, "sites": [
      {"function": "setup", "type": "@Item", "name": "config", "allocations": 9},
      {"function": "fill", "type": "@Item", "name": "item", "allocations": 3}]}""")
    sites = shop.sites("--profile=old.json")
    assert [(name, site["share"]) for name, site in sites.items()][:2] == [
        ("config", 0.75),
        ("item", 0.25),
    ]
    assert sites["logged"]["before"] is None
    text = shop.text("--profile=old.json")
    assert "9 objects in the profile (75%)" in text
    assert "no pass" not in text


def test_a_profile_of_another_pipeline_is_not_taken_for_this_one(shop):
    report = shop.json(shop.profile("other.json", "obj-optimize"))
    assert report["summary"]["after"] is None
    assert report["summary"]["warnings"] == [
        "the profile other.json is of another pipeline: obj-optimize"
    ]


def test_one_pipeline_may_be_spelled_in_two_ways(shop):
    profile = shop.profile("after.json", "obj-partial-sroa{max-cells=64}")
    assert objects(shop.json(profile)["summary"]["after"]) == 301


def test_sites_at_one_position_keep_their_own_counts(shop):
    at = 'loc("a.py":1:1)'
    shop.write(f"""func.func @main(%n: index) {{
      %0 = obj.alloc @Box {at}
      {LOOP} {{ %1 = obj.alloc @Box {at} }}
      func.return
    }}""")
    report = shop.json(shop.profile("before.json", ""))
    assert [objects(site["before"]) for site in report["allocations"]] == [1, 100]


def test_a_stale_profile_gives_a_warning_and_no_wrong_count(shop):
    profile = shop.profile("after.json")
    edit("after.json", lambda document: document["sites"][0].update(name="renamed"))
    assert shop.sites(profile)["item"]["after"] is None
    text = shop.text(profile)
    assert "Warning: the profile after.json has 1 site that fits nothing here" in text
    assert "what is left was not counted" in text


def test_a_count_for_what_is_gone_is_stale(shop):
    profile = shop.profile("before.json", "")
    edit("before.json", lambda document: document.update(pipeline=shop.pipeline))
    assert objects(shop.sites(profile)["pair"]["after"]) == 0
    assert "may be stale" in shop.text(profile)


def test_the_busiest_copy_decides(shop):
    """The estimate expects more of the loop, which does not run."""
    shop.pipeline = "obj-inline,obj-partial-sroa"
    shop.write(f"""
    func.func private @make() -> !obj.ref {{
      %box = obj.alloc @Box
      func.return %box : !obj.ref
    }}
    func.func @main(%n: index) {{
      {LOOP} {{
        %a = func.call @make() : () -> !obj.ref
        func.call @keep(%a) : (!obj.ref) -> ()
      }}
      %b = func.call @make() : () -> !obj.ref
      obj.store_global %b, @last : !obj.ref
      func.return
    }}""")
    assert "unknown code may keep it" in shop.sites()["box"]["reason"]["text"]
    box = shop.sites(shop.profile("after.json", argument=0))["box"]
    assert [objects(fate["after"]) for fate in box["fates"]] == [0, 1]
    assert "a global may keep it" in box["reason"]["text"]


def test_what_a_zone_releases_is_not_passed_off_as_saved(shop):
    shop.pipeline = "obj-zone-promote"
    shop.write(f"""func.func @main(%n: index) {{
      {kept("once")}
      %null = obj.null
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %list = scf.for %i = %c0 to %n step %c1 iter_args(%tail = %null) -> (!obj.ref) {{
        %link = obj.materialize @Box(%tail : !obj.ref)
        scf.yield %link : !obj.ref
      }}
      %any = arith.cmpi ne, %n, %c0 : index
      scf.if %any {{ obj.store_global %list, @last : !obj.ref }}
      func.return
    }}""")
    profiles = shop.profile("after.json"), shop.profile("before.json", "")
    assert [*shop.sites(*profiles)] == ["link", "once"]
    text = shop.text(*profiles)
    assert "which is 100% of that.\nNo site is charged with 1.6 kB of it" in text
    assert "only what its zone may have released is left" in text


def test_bad_profiles(shop):
    assert shop.error("--profile=missing").startswith("cannot read the profile missing: No such")
    assert shop.error("--profile=shop.toy").endswith("it is not valid JSON")
    first, second = shop.profile("a.json"), shop.profile("b.json")
    assert shop.error(first, second).startswith("cannot use both a.json and b.json")
    edit("b.json", lambda document: document["sites"][0].update(copies=[{"function": 1}]))
    assert shop.error(second).endswith('"function" must be a string')
    shop.write(f"func.func @main() {{ {kept('box')} func.return }}")
    assert shop.error(first) == "the profile a.json has no allocation of this module"


def test_figures_are_rounded_without_overstating():
    sizes = [size(bytes) for bytes in (1, 999, 1000, 999_999, 2**64)]
    assert sizes == ["1 byte", "999 bytes", "1 kB", "1 MB", "18.4 EB"]
    assert [*map(percent, (0, 0.004, 0.5, 0.996, 1))] == [
        "0%",
        "under 1%",
        "50%",
        "over 99%",
        "100%",
    ]
