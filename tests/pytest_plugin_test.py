"""The pytest plugin, run as its users run it."""

import sys
from xml.etree import ElementTree

import pytest

from harness import PROGRAMS, ROOT, marked_line, record, run

SUITE = PROGRAMS / "marked_suite.py"


def failures(launch, folder):
    """Runs the suite through `launch`. Maps each test's name to why it failed, or to None."""
    results = folder / "results.xml"
    launch(
        *(sys.executable, "-m", "pytest", SUITE, f"--junitxml={results}", "--strict-markers"),
        *("-p", "tfleak.pytest_plugin", "-p", "no:cacheprovider", "--noconftest"),
        env={"PYTHONPATH": ROOT / "tools" / "python"},
        status=1,
    )
    cases = ElementTree.parse(results).iter("testcase")
    return {case.get("name"): "".join(case.itertext()) or None for case in cases}


@pytest.fixture(scope="module")
def recorded_failures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    return failures(lambda *words, **options: record(folder / "capture", *words, **options), folder)


@pytest.mark.parametrize("name", ["test_leaks", "test_method_leaks"])
def test_growth_fails_with_the_finding(recorded_failures, name):
    assert f"marked_suite.py:{marked_line(SUITE)}" in recorded_failures[name]


@pytest.mark.parametrize(
    "name",
    [
        "test_steady",
        "test_churns",
        "test_leaks_within_its_limit",
        "test_fills_a_cache_while_warming_up",
        "test_makes_cycles",
        "test_unmarked",
    ],
)
def test_no_growth_past_the_limit_passes(recorded_failures, name):
    assert recorded_failures[name] is None


def test_own_failure_is_reported_once_and_as_it_is(recorded_failures):
    assert recorded_failures["test_method_fails"].count("AssertionError: its own") == 1


def test_bad_marker_is_named(recorded_failures):
    assert "iterations must be at least 8" in recorded_failures["test_too_few_iterations"]
    assert "plenty" in recorded_failures["test_bad_size"]


def test_marked_tests_fail_without_the_preload(tmp_path):
    failed = failures(run, tmp_path)
    assert "tfleak run -- pytest" in failed["test_steady"]
    assert failed["test_unmarked"] is None
