"""The HTML report, as a local file in Chromium."""

import shutil
from pathlib import Path

import pytest

playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
expect = playwright.expect

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")

MARKUP = "</code></title></script><img src=x onerror=alert(1)><b id=x>&amp;'"


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def open_report(shop, browser):
    """Opens the page, which must load nothing else, and give no error or dialog."""
    contexts, requests, complaints = [], set(), []
    address = Path("report.html").absolute().as_uri()

    def open_report(*words, fragment="", **options):
        shop.text("-o", "report.html", *words)
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("request", lambda request: requests.add(request.url.partition("#")[0]))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(complaint))
        page.goto(address + fragment)
        return page

    yield open_report
    for context in contexts:
        context.close()
    assert (requests, complaints) == ({address}, [])


def line(page, text):
    return page.locator(".line", has_text=text)


def test_the_margin_has_each_verdict_and_count(shop, open_report):
    page = open_report(shop.profile("before.json", ""), shop.profile("after.json"))
    assert (
        page.locator(".line code").all_text_contents() == Path("shop.toy").read_text().splitlines()
    )
    expect(line(page, "key = Item()").locator(".mark span")).to_have_text(["sunk", "100 → 99"])
    expect(line(page, "pair = Item()").locator(".mark span")).to_have_text(["replaced", "100 → 0"])
    mark, code = (
        line(page, "key = Item()").locator(part).bounding_box() for part in (".mark", "code")
    )
    assert mark["x"] + mark["width"] <= code["x"]
    assert abs(mark["y"] - code["y"]) < mark["height"] / 2


def test_the_chain_is_a_click_away_and_leads_to_its_lines(open_report):
    page = open_report(viewport={"width": 1000, "height": 400})
    chain, mark = (
        page.locator("#site-1 .chain-of-site"),
        line(page, "item = Item()").locator(".mark"),
    )
    expect(chain).to_be_hidden()
    mark.click()
    expect(chain.locator("a")).to_have_text(["shop.toy:9:5", "shop.toy:3:5", "shop.toy:21:9"])
    expect(chain.locator("ol ol code")).to_have_text("list.head = item")
    chain.get_by_text("shop.toy:3:5").click()
    expect(page.locator(".line:target")).to_contain_text("list.head = item")
    expect(page.locator(".line:target")).to_be_in_viewport()
    mark.press("Enter")
    expect(chain).to_be_hidden()


def test_a_rank_opens_its_site_each_time(open_report):
    page = open_report(viewport={"width": 1000, "height": 400})
    for _ in range(2):
        page.locator("#ranks").get_by_text("shop.toy:17:18").click()
        expect(page.locator("#site-2 h3")).to_be_in_viewport()
        line(page, "logged = Item()").locator(".mark").click()
        expect(page.locator("#site-2")).to_be_hidden()


def test_an_address_opens_a_site(open_report):
    expect(open_report(fragment="#site-3").locator("#site-3 h3")).to_be_in_viewport()


def test_the_page_works_without_its_script(open_report):
    page = open_report(java_script_enabled=False)
    assert not page.locator("#site-1").is_visible()
    line(page, "item = Item()").locator(".mark").click()
    assert page.locator("#site-1").is_visible()


def test_the_page_filters(open_report):
    page = open_report()
    rows = page.locator("#ranks tbody tr:visible")
    page.get_by_label("Filter").fill("@MAIN item")
    expect(rows).to_have_count(3)
    page.get_by_label("Verdict").select_option("sunk")
    expect(rows).to_contain_text(["%key"])
    expect(page.locator("output")).to_have_text("1 of 6")
    expect(page.locator(".mark:not(.faded)")).to_have_count(1)


def test_users_text_stays_text(shop, open_report):
    file, name = '"><img src=x onerror=alert(2)>.py', f'@"{MARKUP}"'
    Path(file).write_text(f"{MARKUP} \u202e é\n", encoding="utf-8")
    at = 'loc("{}":1:1)'.format(file.replace('"', '\\"'))
    shop.write(f"""obj.class @"class {MARKUP}" {{}}
    func.func {name}() {{
      %p = obj.alloc @"class {MARKUP}" {at}
      func.call @keep(%p) : (!obj.ref) -> () {at}
      func.return
    }}""")
    page = open_report()
    page.locator(".mark").click()
    heading = f'{file}:1:1: %p = obj.alloc @"class {MARKUP}" in @{MARKUP}'
    assert page.locator(".line code").text_content() == f"{MARKUP} \\u202e é"
    assert page.locator(".file h2").text_content() == file
    assert page.locator(".panel h3").text_content() == f"#1 {heading}"
    assert page.locator(".mark").get_attribute("title").startswith(heading)
    expect(page.locator("img, b, #x")).to_have_count(0)
    expect(page.locator("script")).to_have_count(1)


def test_a_site_without_its_source_is_still_shown(shop, open_report):
    Path("shop.toy").unlink()
    page = open_report()
    expect(page.locator(".file h2")).to_have_text("shop.toy (source not found)")
    line(page, "%logged = obj.alloc @Item").locator(".mark").click()
    expect(page.locator("#site-2 .line-of-site")).to_contain_text("shop.toy:18:9: stored in")


def test_every_link_into_a_long_file_has_its_line(open_report):
    with open("shop.toy", "a") as file:
        file.write("pass\n" * 5000)
    page = open_report("--function=fill")
    assert page.locator(".line").count() < 30
    targets = "links => links.map(link => document.querySelectorAll(link.hash).length)"
    assert set(page.locator("a").evaluate_all(targets)) == {1}


def test_a_narrow_window_does_not_scroll_sideways(open_report):
    page = open_report(viewport={"width": 400, "height": 700}, fragment="#site-1")
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
