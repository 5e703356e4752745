"""A user's test suite, for pytest_plugin_test.py. Some of it is meant to fail."""

import unittest

import pytest

kept = []
cache = []
unmarked_runs = []


def leak():
    kept.append(b"x" * 20_000)  # culprit


@pytest.mark.tfleak(max_growth="5kB")
def test_leaks():
    leak()


@pytest.mark.tfleak("5kB")
def test_steady():
    assert len(b"x" * 20_000 + bytes(len(kept))) >= 20_000


@pytest.mark.tfleak("5kB")
def test_churns():
    assert [bytes(400) for _ in range(5000)]


@pytest.mark.tfleak(max_growth=100_000)
def test_leaks_within_its_limit():
    leak()


@pytest.mark.tfleak("5kB", warmup=60, iterations=40)
def test_fills_a_cache_while_warming_up():
    if len(cache) < 60:
        cache.append(b"x" * 100_000)


@pytest.mark.tfleak("5kB")
def test_makes_cycles():
    cycle = [b"x" * 100_000]
    cycle.append(cycle)


@pytest.mark.tfleak(iterations=3)
def test_too_few_iterations():
    pass


@pytest.mark.tfleak("plenty")
def test_bad_size():
    pass


def test_unmarked():
    unmarked_runs.append(None)
    assert len(unmarked_runs) == 1


@pytest.mark.tfleak("5kB")
class Methods(unittest.TestCase):
    def test_method_leaks(self):
        leak()

    def test_method_fails(self):
        self.fail("its own")
