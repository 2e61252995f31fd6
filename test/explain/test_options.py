"""Views, filters, source files and the output file, by command and through the API."""

import os
from pathlib import Path

import pytest
from native.programs import parse

from xdsl_escape import api

QUOTE = "| logged = Item()"


def boxes(count):
    sites = "".join(f"%b{i} = obj.alloc @Box\n" for i in range(count))
    return f"func.func @f() {{ {sites} func.return }}"


def test_a_long_report_opens_with_a_summary(shop):
    shop.write(boxes(20))
    assert shop.text() == shop.text("--view=full")
    shop.write(boxes(21))
    text = shop.text()
    assert text.startswith("21 allocation sites: 0 may still use the heap.\n")
    assert text.count("\n#") == 10
    assert "\n11 more sites" in text
    assert shop.text("--top=21").count("\n#") == 21
    assert shop.text("--view=full").count(": replaced\n") == 21


@pytest.mark.parametrize("format", ["text", "json", "dot", "html"])
def test_a_module_without_allocations(shop, format):
    shop.write(boxes(0))
    assert "%" not in shop.text("--format", format, "--top=1").partition("<style>")[0]


@pytest.mark.parametrize(
    ("words", "names"),
    [
        ("--function fill", "item"),
        ("--function @fill --function set*", "item config"),
        ("--verdict sunk --verdict replaced", "key pair"),
        ("--function main --verdict heap", "logged cart"),
        ("--function main --top 2", "logged key"),
        ("--file *.toy --top 1", "item"),
        ("--verdict zone", ""),
    ],
)
def test_filters(shop, words, names):
    whole, selected = shop.sites(), shop.sites(*words.split())
    assert selected == {name: whole[name] for name in names.split()}


def test_a_file_is_matched_by_whole_parts_of_its_path(shop):
    shop.write("""func.func @f() {
      %a = obj.alloc @Box loc("src/[id]/Map.java":1:1)
      %b = obj.alloc @Box loc("src/HashMap.java":1:1)
      func.return
    }""")
    assert [*shop.sites("--file=Map.java")] == [*shop.sites("--file=[id]/Map.java")] == ["a"]
    assert [*shop.sites("--file=src/*")] == ["a", "b"]


def test_the_summary_is_of_the_selection_whatever_the_top(shop):
    assert shop.text("--function=main", "--top=1").startswith("4 of 6 allocation sites selected: 3")


def test_a_guard_follows_its_allocations_through_a_filter(shop):
    shop.write("""func.func @f(%ok: i1) {
      %a = obj.alloc @Box loc("a":1:1)
      %b = obj.materialize @Box(%a : !obj.ref) loc("b":1:1)
      %c = obj.alloc @Box loc("c":1:1)
      obj.guard %ok else {
        func.call @keep(%b) : (!obj.ref) -> ()
        obj.exit
      }
      func.return
    }""")
    assert [guard["rebuilds"] for guard in shop.json("--file=b")["guards"]] == [[0]]
    assert "1 allocation not listed" in shop.text("--file=b")
    assert shop.json("--file=c")["guards"] == []


def test_bad_options(shop):
    assert shop.error("--function=setpu") == (
        "no allocation is in a function that matches 'setpu'; did you mean setup?"
    )
    assert shop.error("--file=x.c") == "no allocation is in a file that matches 'x.c'"
    assert shop.error("--source-dir=x") == "cannot read sources in x: it is not a directory"
    assert shop.error("--format=dot", "--view=full") == "--view is for text, and the format is dot"


@pytest.mark.parametrize("word", ["--top=0", "--top=x", "--verdict=gone"])
def test_usage_errors(shop, word):
    with pytest.raises(SystemExit, match="2"):
        shop.text(word)


def test_the_output_is_whole_or_untouched(shop):
    assert shop.text("-o", "a.html") == ""
    page = Path("a.html").read_text(encoding="utf-8")
    assert page == shop.text("--format=html")
    shop.error("-o", "a.html", "--function=none")
    assert Path("a.html").read_text(encoding="utf-8") == page
    assert shop.error("-o", "shop.mlir") == "cannot write shop.mlir: it is the input"
    assert shop.error(shop.profile("p"), "-o", "p") == "cannot write p: it is a profile"


def test_a_source_is_searched_for_unless_two_could_be_meant(shop):
    assert QUOTE in shop.text("--view=ranked")
    os.renames("shop.toy", "src/a/shop.toy")
    assert QUOTE not in shop.text("--view=ranked")
    assert QUOTE in shop.text("--view=ranked", "--source-dir=src")
    os.mkdir("src/b")
    Path("src/b/shop.toy").write_text("other\n" * 30)
    assert "|" not in shop.text("--view=ranked", "--source-dir=src")
    assert QUOTE in shop.text("--view=ranked", "--source-dir=src/a", "--source-dir=src")


@pytest.mark.parametrize("name", ["../private", "{folder}/private", "link"])
def test_nothing_outside_the_folders_is_read(shop, tmp_path, name):
    (tmp_path / "private").write_text("not for the report")
    Path("link").symlink_to(tmp_path / "private")
    location = f'loc("{name.format(folder=tmp_path)}":1:1)'
    shop.write(f"func.func @f() {{ %a = obj.alloc @Box {location} func.return }}")
    assert "not for the report" not in shop.text("--format=html", "--source-dir=.")
    assert "not for the report" in shop.text("--format=html", "--source-dir=..")


@pytest.mark.parametrize("name", ["", ".", "pipe", "binary", "a\\00b", "x" * 5000], ids=range(6))
def test_a_position_need_not_name_a_text_file(shop, name):
    os.mkfifo("pipe")
    Path("binary").write_bytes(b"\0\1")
    shop.write(f'func.func @f() {{ %a = obj.alloc @Box loc("{name}":1:1) func.return }}')
    assert "|" not in shop.text("--view=ranked", "--source-dir=.")


def test_a_quote_cannot_drive_a_terminal(shop):
    Path("a").write_bytes(b"first\x0c\r\n\tnew\x1b[2J \xff\r\n")
    shop.write('func.func @f() { %a = obj.alloc @Box loc("a":2:1) func.return }')
    assert "| new\\x1b[2J \ufffd\n" in shop.text("--view=ranked")


def test_the_api_gives_what_the_command_does(shop):
    profile, module = shop.profile("after.json"), parse(Path("shop.mlir").read_text())
    report = api.explain(module, shop.pipeline, profiles="after.json", source_dirs=[Path()])
    selected = report.select(functions="main", verdicts=["heap", "sunk"], top=2)
    words = [profile, "--function=main", "--verdict=heap", "--verdict=sunk", "--top=2"]
    assert selected.text() == shop.text(*words)
    assert selected.html("shop.mlir") == shop.text(*words, "--format=html")
    with pytest.raises(api.Error, match="unknown verdict 'gone'"):
        report.select(verdicts="gone")
    with pytest.raises(api.Error, match="the least is 1"):
        report.select(top=0)
    with pytest.raises(ValueError, match="'ranked' or 'full'"):
        report.text("brief")
