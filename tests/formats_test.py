"""Text, JSON, pprof and folded reports of real captures. The page is in page_test.py."""

import json
import os
import pty
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness
from harness import run, tfleak

SCRIPT = harness.PROGRAMS / "endless_cache.py"
CULPRIT = f"endless_cache.py:{harness.marked_line(SCRIPT)}"
RATE = 2 * 128 * 128 * 3 * 4
GROWTH = 200 * RATE
TABLES = ["kernel", "dataset", "line", "stack", "module", "keeper"]


@pytest.fixture(scope="module")
def capture(recorded):
    return recorded(SCRIPT.name)


@pytest.fixture(scope="module")
def hostile(recorded, tmp_path_factory):
    return recorded("hostile_names.py", tmp_path_factory.getbasetemp(), b"<b>\x1b[31m\xff")


def report(capture, *flags):
    return tfleak("report", capture.folder, *flags).stdout


def pprof(capture, folder, *flags):
    report(capture, "--format", "pprof", "-o", folder / "growth.pb.gz")
    program = shutil.which("pprof") or harness.CACHE / "bin" / "pprof"
    result = run(program, "-unit=byte", *flags, folder / "growth.pb.gz")
    assert result.stderr == ""
    return result.stdout


def assert_printable(text):
    assert all(line.isprintable() for line in text.split("\n")), text


def test_the_summary_and_the_first_screen_answer_every_question(capture):
    summary = capture.job.stderr[capture.job.stderr.index("tfleak: ") :]
    assert len(summary.splitlines()) <= 24
    assert f"tfleak report {capture.folder}\n" in summary
    advice = capture.process()["findings"][0]["advice"]
    for text in summary, report(capture):
        screen = " ".join(" ".join(text.splitlines()[:24]).split())
        assert re.search(r"Leak: \d+ kB per pass of endless_cache.py:\d+.*95% interval", screen)
        for answer in CULPRIT, "images.cache()", "ResizeBilinear", "held by Cache", advice:
            assert answer in screen


@pytest.mark.parametrize(
    ("table", "row"),
    list(
        zip(
            TABLES, ["ResizeBilinear", "Cache::", CULPRIT, "tensorflow::", "libtensorflow", "Cache"]
        )
    ),
)
def test_each_table_names_what_grew(capture, table, row):
    assert row in report(capture, "--by", table).split("Growth by")[1]


def test_text_is_printable_and_fits_80_columns(capture, hostile):
    for one in capture, hostile:
        text = report(one) + "".join(report(one, "--by", table) for table in TABLES)
        assert_printable(text)
        assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize(("no_color", "coloured"), [(None, True), ("1", False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(capture, no_color, coloured):
    screen, terminal = pty.openpty()
    env = harness.environment({"TERM": "xterm", "NO_COLOR": no_color})
    with subprocess.Popen([harness.COMMAND, "report", capture.folder], stdout=terminal, env=env):
        os.close(terminal)
        shown = b""
        while b"--format html" not in shown:
            shown += os.read(screen, 1 << 16)
    os.close(screen)
    assert (b"\x1b[" in shown) == coloured


def test_json_holds_the_diagnosis(capture):
    process = capture.process()
    finding = process["findings"][0]
    assert (process["verdict"], process["ended"]) == ("leak", "exit")
    assert finding["location"] == {"file": str(SCRIPT), "line": harness.marked_line(SCRIPT)}
    assert finding["bytes_per_iteration"] == pytest.approx(RATE, rel=1 / 3)
    assert finding["interval"][0] <= finding["bytes_per_iteration"] <= finding["interval"][1]
    assert process["by_kernel"][0]["op"] == finding["kernel"]["op"] == "ResizeBilinear"
    assert sum(process["rss_parts"].values()) == process["rss_growth_bytes"]


def test_every_json_key_is_documented(capture):
    keys = set()
    json.loads(report(capture, "--format", "json"), object_hook=keys.update)
    manual = (harness.ROOT / "docs" / "formats.md").read_text(encoding="utf-8")
    assert keys - set(re.findall(r"`(\w+)`", manual)) == set()


def test_pprof_reads_the_profile_and_filters_by_its_labels(capture, tmp_path):
    for flags, expected in [
        (["-tagfocus=holder=Cache"], GROWTH),
        (["-tagfocus=kernel=ResizeBilinear", "-sample_index=growth_per_iteration"], RATE),
    ]:
        top = pprof(capture, tmp_path, "-top", *flags)
        shown = int(re.search(r"accounting for (\d+)B", top)[1])
        assert shown == pytest.approx(expected, rel=1 / 3)
        assert "[kernel] ResizeBilinear" in top
        assert "<module> (endless_cache.py)" in top


def test_folded_stacks_run_from_python_to_native_frames(capture):
    lines = [line.rsplit(" ", 1) for line in report(capture, "--format", "folded").splitlines()]
    order = r"endless_cache\.py:\d+\);.*\[stage\] \w*Map;\[kernel\] ResizeBilinear.*;tensorflow::"
    assert all(int(size) > 0 for _, size in lines)
    grown = sum(int(size) for stack, size in lines if re.search(order, stack))
    assert grown == pytest.approx(GROWTH, rel=1 / 3)


def test_hostile_names_stay_text(hostile, tmp_path):
    escaped = r"""<img src=x onerror=alert(1)>"'\x1b[31mé\xff.py"""
    for text in (
        hostile.job.stderr,
        report(hostile),
        report(hostile, "--format", "folded"),
        pprof(hostile, tmp_path, "-top"),
    ):
        assert_printable(text)
        assert escaped in text
    assert_printable(report(hostile, "--format", "json"))
    process = hostile.process()
    frame = process["findings"][0]["python_stack"][0]
    assert frame["file"].endswith("/<img src=x onerror=alert(1)>\"'\x1b[31mé\ufffd.py")
    assert frame["function"] == "</script>\x1b[2Jé"
    assert process["command"][-1] == "<b>\x1b[31m\ufffd"


def test_a_capture_moved_away_from_tensorflow_gives_the_same_reports(python, tmp_path):
    find = "import importlib.util as u; print(u.find_spec('tensorflow').origin)"
    package = Path(run(python, "-c", find).stdout.strip()).parent

    def reports(folder):
        formats = ["text", "json", "html", "pprof", "folded"]
        texts = {name: tfleak("report", folder, "--format", name).stdout for name in formats}
        # The page offers commands for the folder that it was made from.
        return texts | {"html": texts["html"].replace(f"tfleak report {folder} ", "")}

    # The job uses a TensorFlow of hard links, which can then be deleted.
    with tempfile.TemporaryDirectory(dir=harness.CACHE) as cluster:
        skipped = shutil.ignore_patterns("include")
        shutil.copytree(package, f"{cluster}/tensorflow", copy_function=os.link, ignore=skipped)
        script = shutil.copy(SCRIPT, cluster)
        env = {"PYTHONPATH": cluster, "LD_LIBRARY_PATH": python.parents[1] / "lib"}
        folder = harness.record(tmp_path / "recorded", python, script, env=env).folder
        library = re.compile(re.escape(cluster).encode() + rb"/[\w./]*/libtensorflow")
        assert any(library.search(file.read_bytes()) for file in folder.iterdir())
        before = reports(folder)
    assert "tensorflow::" in before["text"]
    assert reports(folder.rename(tmp_path / "moved")) == before
