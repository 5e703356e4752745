"""The controls of the HTML page, clicked through in Chromium."""

import re

import pytest
from playwright.sync_api import expect

import harness

pytest_plugins = ["page_fixtures"]

SCRIPT = harness.PROGRAMS / "endless_cache.py"
CULPRIT = f"endless_cache.py:{harness.marked_line(SCRIPT)}"


# The words of the page that a line break cuts in two.
BROKEN_WORDS = """() => {
  const broken = [];
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    for (const word of texts.currentNode.data.matchAll(/[A-Za-z0-9]{2,30}/g)) {
      const range = new Range();
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(word[0]);
    }
  }
  return broken;
}"""


@pytest.fixture
def page(show, recorded):
    return show("report", recorded(SCRIPT.name).folder)


def test_verdict_rate_source_and_cure_are_at_the_top(page):
    expect(page.locator("h1")).to_have_text(re.compile(r"Leak: \d+ kB per pass"))
    expect(page.locator("#verdict .made figcaption")).to_contain_text(CULPRIT)
    expect(page.locator("#verdict .made mark")).to_contain_text("images.cache()")
    expect(page.locator("#verdict .made pre")).to_contain_text(".map(load)")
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


def test_a_chart_reads_out_absolute_rss_and_a_tap_or_click_pins_it(show, two_phases):
    page = show("report", two_phases.folder)
    plot, legend = page.locator("#rss .plot"), page.locator("#rss .legend")
    title = legend.locator(".legend-title .name")
    last = two_phases.process()["timeline"][-1]
    expect(legend).to_contain_text(f"RSS{last['rss_bytes'] / 1e6:.3g} MB (+")
    for pin in plot.tap, plot.click:
        pin()
        expect(title).to_have_text(re.compile(r"After [4-6]\d iterations"))
        pinned = title.inner_text()
        plot.hover(position={"x": 100, "y": 100})
        page.locator("#rss h2").hover()
        expect(title).to_have_text(pinned)
        legend.get_by_role("button", name="Unpin").click()
        expect(title).to_have_text(f"After {last['iteration']} iterations")
    page.locator("#survival .plot").tap()
    expect(page.locator("#survival").get_by_role("button", name="Unpin")).to_be_visible()


def test_lines_sort_by_number(show, two_phases):
    table = show("report", two_phases.folder).get_by_role("table", name="By line")
    table.get_by_role("button", name="Line").click()
    lines = [int(text.rpartition(":")[2]) for text in table.locator("td.name").all_inner_texts()]
    assert {9, 10} <= set(lines)
    assert lines == sorted(lines)


def test_tables_sort(page):
    for caption, top in [("kernel", "ResizeBilinear"), ("line", CULPRIT), ("module", "tensorflow")]:
        table = page.get_by_role("table", name=f"By {caption}")
        expect(table.locator("tbody tr").first).to_contain_text(top)
    rows = table.locator("tbody tr")
    fastest = rows.first.text_content()
    table.get_by_role("button", name="Per pass").click()
    expect(table.locator("[aria-sort=ascending]")).to_have_text("Per pass")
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


def test_a_search_gives_the_share_of_what_is_shown(page):
    search, found = page.get_by_label("Search frames"), page.locator("#flame output")
    lit_share = """(graph) => {
      const lit = [...graph.querySelectorAll(".match")].map((one) => one.getBoundingClientRect());
      const { left, width } = graph.getBoundingClientRect();
      const columns = Array.from({ length: 1000 }, (_, i) => left + ((i + 0.5) * width) / 1000);
      return columns.filter((x) => lit.some((box) => box.left <= x && x < box.right)).length / 10;
    }"""
    frames = page.get_by_role("treeitem")
    for zoom in frames.first, frames.filter(has_text="[kernel] ResizeBilinear").first:
        zoom.click()
        for query in "executor", "libtensorflow", "alloc", "resize", "native":
            search.fill(query)
            expect(page.locator(".frame.match").filter(has_not_text=query)).to_have_count(0)
            share = re.search(r"(\d+)% of what is shown|No match", found.inner_text())[1] or 0
            assert int(share) == pytest.approx(page.locator(".flame").evaluate(lit_share), abs=2)
    search.fill("executor")
    expect(found).to_contain_text("unfold")


def test_the_keyboard_reaches_and_walks_the_flame_graph(page):
    focused = page.locator(".frame:focus")
    for _ in range(200):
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
        expect(page.locator("h1")).to_contain_text("Leak" if leaks else "Inconclusive")
        for control in page.locator("summary, button").element_handles():
            control.dispatch_event("click")
        assert not re.search(r"\b(undefined|NaN|null)\b", page.locator("main").inner_text())


def test_the_controls_match_the_content_after_back(page):
    def expect_state(process, headline, theme):
        expect(page.get_by_label("Process")).to_have_value(process)
        expect(page.locator("h1")).to_contain_text(headline)
        expect(page.get_by_label("Theme")).to_have_value(theme)
        scheme = "dark" if theme == "dark" else "light"
        expect(page.locator("html")).to_have_css("color-scheme", scheme)

    page.get_by_label("Process").select_option(index=1)
    page.get_by_label("Theme").select_option("dark")
    page.goto("about:blank")
    page.go_back()
    expect_state("1", "Inconclusive", "dark")
    page.go_back()
    expect_state("1", "Inconclusive", "system")
    page.go_back()
    expect_state("0", "Leak", "system")
    page.evaluate("location.hash = 'process=99&theme=plaid&loop=x'")
    expect_state("0", "Leak", "system")


def test_the_theme_follows_the_system_until_one_is_chosen(page):
    root = page.locator("html")
    expect(root).to_have_css("color-scheme", "light")
    page.emulate_media(color_scheme="dark")
    expect(root).to_have_css("color-scheme", "dark")
    page.get_by_label("Theme").select_option("light")
    expect(root).to_have_css("color-scheme", "light")


def test_a_narrow_window_keeps_words_whole_and_needs_no_sideways_scrolling(page):
    page.set_viewport_size({"width": 360, "height": 800})
    page.locator("details").evaluate_all("all => all.forEach((one) => (one.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate(BROKEN_WORDS) == []


def test_hostile_names_stay_text(show, recorded, tmp_path_factory):
    capture = recorded("hostile_names.py", tmp_path_factory.getbasetemp(), b"<b>\x1b[31m\xff")
    page = show("report", capture.folder)
    name = "<img src=x onerror=alert(1)>\"'\\x1b[31mé\ufffd.py:2"
    for part in "#verdict .made figcaption", "#tables", "#flame":
        expect(page.locator(part)).to_contain_text(name)
    expect(page.locator("#flame")).to_contain_text("</script>\\x1b[2Jé")
    expect(page.locator("#verdict .made mark")).to_contain_text("# <!--<script> \\x1b[2Jé")
    expect(page.locator("header")).to_contain_text("<b>\\x1b[31m\ufffd")
    expect(page.locator("img")).to_have_count(0)
