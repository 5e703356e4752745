"""Memory that does not come from malloc gets the right verdict and rate."""

import sys

import pytest

import harness

SCRIPT = harness.PROGRAMS / "other_allocators.py"


def assert_leaks_200_kilobytes(process):
    assert process["verdict"] == "leak"
    leaks = [finding for finding in process["findings"] if finding["kind"] == "leak"]
    rates = [finding["bytes_per_iteration"] for finding in leaks]
    assert sum(rates) == pytest.approx(200_000, rel=0.2)


@pytest.mark.parametrize("pool", ["mimalloc", "jemalloc", "system"])
def test_a_leak_in_arrow_is_found_at_its_line(tmp_path, pool):
    env = {"ARROW_DEFAULT_MEMORY_POOL": pool}
    process = harness.record(tmp_path, sys.executable, SCRIPT, "arrow", env=env).process()
    assert_leaks_200_kilobytes(process)
    assert process["findings"][0]["location"]["line"] == harness.marked_line(SCRIPT, "# arrow")


def test_a_leak_inside_an_old_arena_has_its_rate(tmp_path):
    assert_leaks_200_kilobytes(harness.record(tmp_path, sys.executable, SCRIPT, "arena").process())


def test_objects_in_pythons_mimalloc_count_once(interpreter, tmp_path):
    env = {"PYTHONMALLOC": "mimalloc"}
    if harness.run(interpreter, "-c", "pass", env=env, status=None).returncode != 0:
        pytest.skip("needs Python 3.13 or later")
    process = harness.record(tmp_path, interpreter, SCRIPT, "objects", env=env).process()
    assert_leaks_200_kilobytes(process)
