"""`tfleak diff`, `check` and `watch` on real captures."""

import json
import subprocess
import sys

import pytest

import harness
from harness import COMMAND, PROGRAMS, record, tfleak

LOOP = (sys.executable, PROGRAMS / "marked_loop.py")

BEFORE = """
    import tensorflow as tf

    weights = tf.ones([64, 512])
    products, fills, noise = [], [], []
    for step in range(200):
        products.append(tf.matmul(tf.ones([64, 64]), weights))
        fills.append(tf.fill([256, 256], 2.0))
"""
AFTER = """
    import tensorflow as tf

    # These two lines
    # move the loop.
    weights = tf.ones([64, 512])
    products, fills, noise = [], [], []
    for step in range(200):
        noise.append(bytearray(400_000))
        tf.fill([256, 256], 2.0)
        products.append(tf.matmul(tf.ones([64, 64]), weights))
"""


@pytest.fixture(scope="module")
def edit(python, tmp_path_factory):
    """Captures of one script before and after an edit that cures one leak and adds another."""
    folder = tmp_path_factory.mktemp("edit")
    for name, source in ("before", BEFORE), ("after", AFTER):
        record(folder / name, python, harness.write_script(folder, source, "train.py"))
    return folder / "before", folder / "after"


@pytest.fixture(scope="module")
def leak(tmp_path_factory):
    """500 kB per iteration, recorded exactly."""
    folder = tmp_path_factory.mktemp("leak")
    return record(folder, *LOOP, "--leak", "500000", flags=["--exact"]).folder


def test_diff_matches_findings_across_an_edit(edit):
    result = json.loads(tfleak("diff", *edit, "--format", "json").stdout)

    def lines(change):
        sides = [(entry["before"], entry["after"]) for entry in result[change]]
        return [tuple(side and side["location"]["line"] for side in pair) for pair in sides]

    assert lines("unchanged") == [(6, 10)]
    assert lines("cured") == [(7, None)]
    assert lines("new") == [(None, 8)]
    assert "train.py:10, MatMul (was train.py:6)" in tfleak("diff", *edit).stdout


def test_diff_does_not_take_a_short_run_for_a_cure(leak, tmp_path):
    short = record(tmp_path / "short", *LOOP, "--steps", "3", "--leak", "500000").folder
    assert "Cured" not in tfleak("diff", leak, short).stdout
    assert "Cured" in tfleak("diff", leak, record(tmp_path / "fixed", *LOOP).folder).stdout


@pytest.mark.parametrize(
    ("limit", "status"),
    [("10240", 1), ("10 kB", 1), ("0", 1), ("480k", 1), ("510KiB", 0), ("1.5M", 0)],
)
def test_check_holds_growth_to_a_limit(leak, limit, status):
    result = tfleak("check", leak, "--max-growth", limit, status=status)
    assert f"marked_loop.py:{harness.marked_line(LOOP[1])}" in result.stdout


def test_check_counts_growth_too_small_for_a_leak(tmp_path):
    capture = record(tmp_path, *LOOP, "--leak", "5000", flags=["--exact"])
    assert capture.process()["verdict"] == "healthy"
    tfleak("check", tmp_path, "--max-growth", "2k", status=1)
    tfleak("check", tmp_path, status=0)


def test_an_inconclusive_run_never_passes(tmp_path):
    record(tmp_path, *LOOP, "--steps", "3")
    result = tfleak("check", tmp_path, "--max-growth", "1G", "--format", "json", status=3)
    assert json.loads(result.stdout)["result"] == "undecided"


def test_helpers_do_not_keep_a_healthy_job_from_passing(tmp_path):
    script = '"$0" -c pass; "$0" "$1"; true'
    record(tmp_path, "sh", "-c", script, *LOOP)
    result = json.loads(tfleak("check", tmp_path, "--max-growth", "10k", "--format", "json").stdout)
    assert result["helpers"]


def test_every_run_in_a_folder_must_pass_unless_told_otherwise(tmp_path):
    record(tmp_path, *LOOP, "--leak", "500000")
    record(tmp_path, *LOOP)
    assert "--last-run" in tfleak("check", tmp_path, "--max-growth", "10k", status=1).stdout
    tfleak("check", tmp_path, "--max-growth", "10k", "--last-run", status=0)


@pytest.mark.parametrize(
    ("rules", "status"),
    [
        (b"cause:tensors-kept\n", 0),
        (b"\xef\xbb\xbf op : MatMul \r\n\r\n# Known.\r\n\tline:train.py:7  \r\n", 0),
        (b"line:train.py:7\n", 1),
        (b"op:Fill\n", 1),
        (b"cause:retracing\n", 1),
        (b"casue:tensors-kept\n", 2),
    ],
)
def test_suppressions_hide_only_what_they_name(edit, tmp_path, rules, status):
    known = tmp_path / "known.txt"
    known.write_bytes(rules)
    tfleak("check", edit[0], "--max-growth", "20k", "--suppressions", known, status=status)


def test_watch_follows_a_job_from_its_start_to_its_end(tmp_path):
    folder = tmp_path / "capture"
    job = [COMMAND, "run", "-o", folder, "--", *LOOP, "--leak", "500000", "--pause", "0.03"]
    with subprocess.Popen(job, env=harness.environment()):
        screen = tfleak("watch", folder, "--interval", "0.2", timeout=60).stdout
    while_running, _, _ = screen.rpartition("still running")
    assert f"marked_loop.py:{harness.marked_line(LOOP[1])}" in while_running
    assert "exit status 0" in screen
    assert "\x1b" not in screen
