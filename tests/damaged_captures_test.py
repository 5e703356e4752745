"""Old, new, damaged and large captures, read by the command under a cap on memory and time."""

import json
import os
import random
import subprocess

import pytest

import harness
import jobs

VERSION_1 = (harness.ROOT / "capture" / "testdata" / "version_1.tfleak").read_bytes()


def report(folder, content, status=None):
    (folder / "a.tfleak").write_bytes(content)
    command = (harness.COMMAND, "report", folder, "--format", "json")
    return harness.run("prlimit", f"--as={512 << 20}", *command, status=status, timeout=20)


def test_a_capture_of_version_1_gives_its_diagnosis(tmp_path):
    [process] = json.loads(report(tmp_path, VERSION_1, status=0).stdout)["processes"]
    assert (process["verdict"], process["iterations"]["count"]) == ("leak", 100)
    assert process["findings"][0]["location"]["file"].endswith("train.py")


def test_a_newer_version_is_refused_by_name(tmp_path):
    result = report(tmp_path, VERSION_1[:8] + b"\x09" + VERSION_1[9:], status=2)
    assert "format version 9" in result.stderr


@pytest.mark.parametrize("damage", ["cut", "corrupt"])
def test_damage_gives_a_partial_report_with_a_warning_or_status_2(tmp_path, damage):
    statuses = set()
    for seed, at in enumerate([0, 11, 30, *random.Random(1).sample(range(len(VERSION_1)), 20)]):
        rest = b"" if damage == "cut" else random.Random(seed).randbytes(8) + VERSION_1[at + 8 :]
        result = report(tmp_path, VERSION_1[:at] + rest)
        statuses.add(result.returncode)
        if result.returncode == 2:
            assert "a.tfleak" in result.stderr
        else:
            [process] = json.loads(result.stdout)["processes"]
            assert any("partial" in warning for warning in process["warnings"]), at
    assert statuses == {0, 2}


def test_an_unreadable_file_does_not_hide_the_others(tmp_path):
    (tmp_path / "b.tfleak").write_bytes(VERSION_1)
    os.mkfifo(tmp_path / "c.tfleak")
    result = json.loads(report(tmp_path, b"nonsense", status=0).stdout)
    assert len(result["processes"]) == 1
    assert "a.tfleak" in result["warnings"][0]


def cost_of_report(folder, lines):
    """The capture's size, and the report's peak memory and processor time."""
    script = harness.PROGRAMS / "many_lines.py"
    harness.record(folder, *jobs.PYTHON, script, lines, flags=["--exact"])
    command = [harness.COMMAND, "report", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as viewer:
        _, status, usage = os.wait4(viewer.pid, 0)
    assert status == 0
    [capture] = folder.glob("*.tfleak")
    return capture.stat().st_size, usage.ru_maxrss << 10, usage.ru_utime + usage.ru_stime


@pytest.mark.slow
def test_ten_times_the_capture_takes_about_ten_times_the_memory(tmp_path):
    small, large = (cost_of_report(tmp_path / str(lines), lines) for lines in (5_000, 50_000))
    print("bytes of capture, bytes of memory, seconds:", small, large)
    assert large[0] > 8 * small[0]
    assert large[1] < 12 * small[1]
