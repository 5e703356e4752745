"""The HTML pages of real captures, clicked through in Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import harness
from harness import tfleak

SCRIPT = harness.PROGRAMS / "endless_cache.py"
CULPRIT = f"endless_cache.py:{harness.marked_line(SCRIPT)}"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser, tmp_path):
    """Opens what a tfleak command prints. Any error, dialog or request then fails the test."""
    page = browser.new_page(viewport={"width": 1200, "height": 800})
    address = (tmp_path / "page.html").as_uri()
    faults = []
    for event in "console", "pageerror":
        page.on(event, lambda fault: faults.append(str(fault)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url == address or faults.append(request.url))

    def open_page(command, *arguments):
        html = tfleak(command, "--format", "html", *arguments).stdout
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        page.goto(address)
        return page

    yield open_page
    page.close()
    assert faults == []


@pytest.fixture
def page(show, recorded):
    return show("report", recorded(SCRIPT.name).folder)


def test_verdict_rate_source_and_cure_are_at_the_top(page):
    expect(page.locator("h1")).to_have_text(re.compile(r"Leak: \d+ kB per iteration"))
    expect(page.locator("#verdict figcaption")).to_contain_text(CULPRIT)
    expect(page.locator("#verdict mark")).to_contain_text("images.cache()")
    expect(page.locator("#verdict pre")).to_contain_text(".map(load)")
    expect(page.locator("#verdict .cure")).to_be_in_viewport(ratio=1)


def test_charts_follow_pointer_and_keyboard(page):
    legend = page.locator("#rss .legend")
    expect(legend).to_contain_text(re.compile(r"After \d+ iterations.*Live heap[\d.]+ MB"))
    page.locator("#rss .plot").press("Home")
    expect(legend).to_contain_text(re.compile("After 0 iterations.*Live heap0 B"))
    page.locator("#rss .plot").hover()
    expect(legend).to_contain_text(re.compile(r"After ([89]|1[0-8])\d iterations"))
    areas = page.locator("#rss path.area").count()
    legend.get_by_role("button", name="Live heap").press("Enter")
    assert 0 < page.locator("#rss path.area").count() < areas

    page.locator("#survival .plot").press("Home")
    page.locator("#survival .plot").press("PageUp")
    expect(page.locator("#survival .legend")).to_contain_text(re.compile(r"Survived(100|[89]\d)%"))


def test_tables_sort(page):
    for caption, top in [("kernel", "ResizeBilinear"), ("line", CULPRIT), ("module", "tensorflow")]:
        table = page.get_by_role("table", name=f"By {caption}")
        expect(table.locator("tbody tr").first).to_contain_text(top)
    rows = table.locator("tbody tr")
    fastest = rows.first.text_content()
    table.get_by_role("button", name="Per iteration").click()
    expect(table.locator("[aria-sort=ascending]")).to_have_text("Per iteration")
    assert rows.last.text_content() == fastest


def test_the_pipeline_shows_maker_and_holder(page):
    stages = page.locator("#pipelines li")
    expect(stages.filter(has_text="Map")).to_contain_text(re.compile(r"made [\d.]+ MB"))
    expect(page.locator("#pipelines .holder")).to_contain_text(
        re.compile(rf"Cache{CULPRIT}.*holds [\d.]+ MB")
    )


def test_the_flame_graph_searches_unfolds_and_zooms(page):
    frames = page.get_by_role("treeitem")
    page.get_by_label("Search frames").fill("resizebilinear")
    expect(page.locator("#flame output")).to_contain_text(re.compile(r"Matches: .*(100|9\d)%"))
    expect(page.locator(".frame.match").first).to_contain_text("ResizeBilinear")
    page.get_by_label("Search frames").fill("no such frame")
    expect(page.locator("#flame output")).to_have_text("No match")

    folded = frames.count()
    page.get_by_label("Fold framework frames").uncheck()
    assert frames.count() > folded

    page.get_by_label("Width").select_option("growth in all")
    kernel = frames.filter(has_text="[kernel] ResizeBilinear").first
    whole = frames.first.bounding_box()["width"]
    assert kernel.bounding_box()["width"] < whole
    kernel.click()
    assert kernel.bounding_box()["width"] == whole
    page.get_by_role("button", name="Reset zoom").click()
    assert kernel.bounding_box()["width"] < whole


def test_the_keyboard_reaches_and_walks_the_flame_graph(page):
    focused = page.locator(".frame:focus")
    for _ in range(100):
        page.keyboard.press("Tab")
        if focused.count():
            break
    expect(focused).to_have_text("all")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(focused).to_contain_text("endless_cache.py")
    expect(page.locator(".frame[aria-level='2']")).to_have_count(1)
    page.keyboard.press("Escape")
    expect(focused).to_have_text("all")
    page.keyboard.press("/")
    expect(page.get_by_label("Search frames")).to_be_focused()


def test_every_control_of_every_process_works(page):
    for index, leaks in [(1, False), (0, True)]:
        page.get_by_label("Process").select_option(index=index)
        assert page.locator("h1").inner_text().startswith("Leak") == leaks
        for control in page.locator("summary, button").element_handles():
            control.dispatch_event("click")
        assert not re.search(r"\b(undefined|NaN|null)\b", page.locator("main").inner_text())


def test_the_theme_follows_the_system_until_one_is_chosen(page):
    root = page.locator("html")
    expect(root).to_have_css("color-scheme", "light")
    page.emulate_media(color_scheme="dark")
    expect(root).to_have_css("color-scheme", "dark")
    page.get_by_label("Theme").select_option("light")
    expect(root).to_have_css("color-scheme", "light")


def test_a_narrow_window_needs_no_sideways_scrolling(page):
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_hostile_names_stay_text(show, recorded, tmp_path_factory):
    capture = recorded("hostile_names.py", tmp_path_factory.getbasetemp(), b"<b>\x1b[31m\xff")
    page = show("report", capture.folder)
    name = "<img src=x onerror=alert(1)>\"'\\x1b[31mé\ufffd.py:2"
    for part in "#verdict figcaption", "#tables", "#flame":
        expect(page.locator(part)).to_contain_text(name)
    expect(page.locator("#flame")).to_contain_text("</script>\\x1b[2Jé")
    expect(page.locator("#verdict mark")).to_contain_text("# <!--<script> \\x1b[2Jé")
    expect(page.locator("header")).to_contain_text("<b>\\x1b[31m\ufffd")
    expect(page.locator("img")).to_have_count(0)


def test_the_ab_page_overlays_the_variants(show, python, tmp_path):
    page = show("ab", "-o", tmp_path / "ab", "--", python, SCRIPT)
    expect(page.locator("h1")).to_have_text("No variant cures this")
    expect(page.locator("#verdict")).to_contain_text(CULPRIT)
    expect(page.locator("#variants tbody th")).to_have_text(["glibc", "tcmalloc"])
    for chart in "#rss", "#live":
        expect(page.locator(f"{chart} path.line")).to_have_count(2)
    page.locator("#rss").get_by_role("button", name="tcmalloc").click()
    expect(page.locator("#rss path.line")).to_have_count(1)
