"""What the HTML page says of loops, keepers, devices and deaths, and that it agrees with itself."""

import html
import re
import shlex
import sys

import pytest
from playwright.sync_api import expect

import harness

pytest_plugins = ["page_fixtures"]

TWO_PHASES = harness.PROGRAMS / "two_phases.py"
SIZE = r"-?[\d.]+ [kMG]?B"


def line_of(mark):
    return f"two_phases.py:{harness.marked_line(TWO_PHASES, mark)}"


def size(text):
    number, unit = re.search(SIZE, text)[0].split()
    return float(number) * {"B": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9}[unit]


def first_row(table):
    return table.locator("tbody tr").first.locator("td").all_inner_texts()


def test_garbage_is_one_story(show_saved):
    page, process = show_saved("dataset_rebuilt-2.19")
    expect(page.locator("h1")).to_contain_text("gc-cycles")
    expect(page.locator("main")).not_to_contain_text("runs out")
    most = re.search(SIZE, page.locator("h1").inner_text())[0]
    growth = page.locator("#verdict .facts dd").first.inner_text()
    assert f"up to {most} at once" in growth
    rate, _, line = first_row(page.get_by_role("table", name="By line"))
    assert line.endswith(f":{process['findings'][0]['location']['line']}")
    assert size(rate) == pytest.approx(size(growth), rel=0.05)


def test_a_healthy_report_has_one_figure_for_its_growth(show_saved):
    page, process = show_saved("healthy_train_loop-2.19")
    tiles = page.locator("#verdict .figures > div").filter(has_text="per pass")
    expect(tiles).to_have_text([re.compile(f"Steady growth{SIZE} per passWhat was still growing")])
    rate = process["steady_bytes_per_iteration"]
    assert size(tiles.inner_text()) == pytest.approx(rate, rel=0.01, abs=1)


def test_a_run_without_a_loop_says_so(show, tmp_path):
    page = show("report", harness.record(tmp_path / "capture", sys.executable, "-c", "pass").folder)
    expect(page.locator("#verdict .figures")).to_contain_text("No loop found")
    expect(page.locator("#verdict")).not_to_contain_text(re.compile(r"\b0 B|per pass"))


@pytest.mark.parametrize("width", [1200, 400])
def test_the_first_screen_has_verdict_rate_keeper_line_and_cure(show, two_phases, width):
    page = show("report", two_phases.folder)
    page.set_viewport_size({"width": width, "height": 800})
    for part, text in [
        ("h1", re.compile(r"Leak: 2\d\d kB per pass")),
        (".kept-by h3", "Kept by readings (list"),
        (".path .keeper", "readingslist"),
        (".source.root mark", "readings = []"),
        (".source.made mark", "# culprit"),
        (".cure", two_phases.process()["findings"][0]["advice"].replace("`", "")),
    ]:
        expect(page.locator(f"#verdict {part}")).to_contain_text(text)
        expect(page.locator(f"#verdict {part}")).to_be_in_viewport(ratio=0.9)
    assert first_row(page.get_by_role("table", name="By keeper"))[2:] == ["readings", "list"]


def test_a_long_path_unfolds_to_every_link(show_saved):
    page, process = show_saved("folds_keep_history-2.19")
    links = page.locator("#verdict .path li")
    path = process["findings"][0]["kept_by"]["path"]
    assert links.count() < len(path)
    links.get_by_role("button", name="more").click()
    assert [link.get_attribute("title") for link in links.all()] == [one["type"] for one in path]


def test_loops_are_drawn_in_time_and_inside_each_other(show_saved):
    page, _ = show_saved("folds_keep_history-2.19")
    outer, inner = (bar.bounding_box() for bar in page.locator("#loops .track span").all()[:2])
    assert outer["x"] <= inner["x"] < outer["x"] + outer["width"]
    depths = page.locator("#loops .name").evaluate_all(
        "names => names.map(name => parseFloat(getComputedStyle(name).paddingLeft))"
    )
    assert depths[0] < depths[1] < depths[2]


def test_a_click_chooses_a_loop_and_its_copied_command_reports_it(show, two_phases, tmp_path):
    page = show("report", two_phases.folder)
    details = page.locator(".loop-details")
    expect(details).to_contain_text(re.compile(f"Host leak.*{line_of('# culprit')}, kept by"))
    first, second = (bar.bounding_box() for bar in page.locator("#loops .track span").all())
    assert first["x"] + first["width"] <= second["x"] + 3

    page.locator("#loops").get_by_role("button", name="digest").click()
    expect(page.locator("#loops [aria-pressed=true]")).to_contain_text("digest")
    expect(details).to_contain_text("Host healthy Live memory stayed level")
    details.get_by_role("button", name="Copy").click()
    expect(details.get_by_role("button", name="Copied")).to_be_visible()
    command = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    harness.tfleak(*command[1:], cwd=tmp_path)
    assert "<title>tfleak: Healthy" in (tmp_path / "loop.html").read_text(encoding="utf-8")

    page.go_back()
    expect(details).to_contain_text("Host leak")


def test_choices_and_copying_work_in_a_notebooks_frame(show, two_phases, tmp_path):
    page = show("report", two_phases.folder)
    source = html.escape((tmp_path / "page.html").read_text(encoding="utf-8"))
    page.goto("about:blank")
    page.set_content(
        f'<iframe sandbox="allow-scripts" width=900 height=700 srcdoc="{source}"></iframe>'
    )
    frame = page.frame_locator("iframe")
    frame.locator("#loops").get_by_role("button", name="digest").click()
    expect(frame.locator(".loop-details")).to_contain_text("Host healthy")
    frame.locator(".loop-details").get_by_role("button", name="Copy").click()
    expect(frame.get_by_role("button", name="Copied")).to_be_visible()


def test_a_device_has_its_verdict_use_and_tables(show_saved):
    page, process = show_saved("gpu_outputs_kept-wheel")
    [device] = process["devices"]
    expect(page.locator("h1")).to_contain_text("Leak on GPU:0")
    page.locator("#verdict").get_by_role("button", name="GPU:0").click()
    expect(page.locator("#devices .device > h3")).to_be_in_viewport()
    expect(page.locator("#devices")).to_contain_text(device["phrase"])
    used = page.locator("#devices .capacity p").inner_text()
    assert size(used) == pytest.approx(device["live_bytes"], rel=0.01)
    rate, _, _ = first_row(page.locator("#devices").get_by_role("table", name="By line"))
    assert size(rate) == pytest.approx(size(page.locator("h1").inner_text()), rel=0.05)
    expect(page.get_by_label("Memory", exact=True)).to_have_value("GPU:0")
    assert size(page.locator("#flame .status").inner_text()) == pytest.approx(size(rate), rel=0.05)
    expect(page.locator("#peaks h3")).to_contain_text(["On the host", "On GPU:0"])


def test_running_out_of_memory_is_reported_first(show_saved):
    page, process = show_saved("gpu_out_of_memory-wheel")
    expect(page.locator("h1")).to_contain_text("Out of memory on GPU:0")
    expect(page.locator(".death")).to_contain_text(process["out_of_memory"]["phrase"])
    expect(page.locator("#verdict .cure")).to_be_in_viewport(ratio=1)
    expect(page.locator("section").nth(1)).to_have_id("post-mortem")
    live, *_ = first_row(page.get_by_role("table", name="What filled the memory"))
    assert size(live) == pytest.approx(process["findings"][0]["live_bytes"], rel=0.01)
    expect(page.locator("#post-mortem .capacity")).to_contain_text("The request that failed")


def test_a_killed_job_shows_what_it_held(show, tmp_path):
    source = TWO_PHASES.read_text(encoding="utf-8")
    source = source.replace("raise SystemExit", "import os; os.kill(os.getpid(), 9)")
    script = harness.write_script(tmp_path, source, TWO_PHASES.name)
    capture = harness.record(tmp_path / "capture", sys.executable, script, status=None)
    page = show("report", capture.folder)
    expect(page.locator(".death")).to_contain_text(re.compile(f"Killed with {SIZE} live"))
    assert line_of("# culprit") in first_row(page.get_by_role("table", name="What filled"))


def test_the_ab_table_and_charts_agree(show, tmp_path):
    # Under tcmalloc the job runs twice as long, which neither the table nor the charts may count.
    script = harness.write_script(
        tmp_path,
        """
        import ctypes, os

        kept = []
        for step in range(200 if os.environ.get("TFLEAK_ALLOCATOR") == "tcmalloc" else 100):
            ctypes.CDLL(None).tfleak_step(None)
            kept.append(b"x" * (200_000 + step))
        """,
    )
    page = show("ab", "-o", tmp_path / "ab", "--", sys.executable, script)
    expect(page.locator("h1")).to_have_text("No variant cures this")
    expect(page.locator("#variants tbody th")).to_have_text(["glibc", "tcmalloc"])
    expect(page.locator("#variants > .note")).to_contain_text(
        re.compile(r"Warm-up is the first \d")
    )
    expect(page.locator("main")).not_to_contain_text("No allocator changes it")
    for chart, column in ("#rss", 5), ("#live", 6):
        expect(page.locator(f"{chart} .shade")).to_have_text("warm-up")
        cells = page.locator(f"#variants tbody td:nth-child({column}) > span").all_inner_texts()
        values = page.locator(f"{chart} .value").all_inner_texts()
        assert size(cells[1]) == pytest.approx(20e6, rel=0.3)
        assert re.findall(SIZE, values[1])[-1] == cells[1]
        page.locator(f"{chart} .plot").press("ArrowLeft")
        values = page.locator(f"{chart} .value").all_inner_texts()
        assert size(re.findall(SIZE, values[0])[-1]) == pytest.approx(size(cells[0]), rel=0.05)
    page.locator("#rss").get_by_role("button", name="tcmalloc").click()
    expect(page.locator("#rss path.line")).to_have_count(1)
