"""Under `tfleak run -- pytest`, repeats each marked test and fails it if its memory grows.

@pytest.mark.tfleak(max_growth="10kB")
def test_train_step(model):
    model.train_on_batch(x, y)
"""

from __future__ import annotations

import gc
import itertools
import os
from dataclasses import dataclass
from typing import Generator

import pytest

from tfleak import _recorder

_USAGE = "tfleak(max_growth=None, *, iterations=100, warmup=10, suppressions=None)"
_FEWEST_ITERATIONS = 8
_loop_numbers = itertools.count(1)


@dataclass
class _Plan:
    iterations: int
    warmup: int
    check_flags: list[str]


def _plan(
    max_growth: int | str | None = None,
    *,
    iterations: int = 100,
    warmup: int = 10,
    suppressions: str | os.PathLike[str] | None = None,
) -> _Plan:
    if not isinstance(iterations, int) or iterations < _FEWEST_ITERATIONS:
        raise ValueError(f"iterations must be at least {_FEWEST_ITERATIONS}, not {iterations!r}")
    if not isinstance(warmup, int) or warmup < 0:
        raise ValueError(f"warmup must be 0 or more, not {warmup!r}")
    flags = {"max-growth": max_growth, "suppressions": suppressions}
    given = [f"--{name}={value}" for name, value in flags.items() if value is not None]
    return _Plan(iterations, warmup, given)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", f"{_USAGE}: repeat the test, and fail if memory grows by more per iteration"
    )


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, None]:
    marker = item.get_closest_marker("tfleak")
    if marker is None:
        yield
        return
    # `runtest` is what every kind of test has: functions, unittest methods and coroutines.
    item.runtest = lambda: _run_marked(item, marker)  # type: ignore[method-assign]
    yield
    del item.runtest


def _run_marked(item: pytest.Item, marker: pytest.Mark) -> None:
    try:
        plan = _plan(*marker.args, **marker.kwargs)
    except (TypeError, ValueError) as error:
        raise pytest.fail.Exception(f"bad marker: {error}; use {_USAGE}", pytrace=False) from None
    folder = _recorder.flush()
    if folder is None:
        pytest.fail(
            "this test checks for leaks, but tfleak is not recording. "
            'Run `tfleak run -- pytest`, or leave such tests out with -m "not tfleak".',
            pytrace=False,
        )
    loop = f"pytest-{next(_loop_numbers)}"
    # A hundred runs give too few samples otherwise, and the check could not decide.
    with _recorder.sampling_finely():
        if not _repeat(item, plan, loop):
            return
    _recorder.flush()
    check = _recorder.view("check", folder, loop, "--last-run", *plan.check_flags)
    if check.returncode != 0:
        pytest.fail(
            f"{check.stdout}{check.stderr}"
            f"To see this test's report, add --pid {os.getpid()} --loop {loop} to `tfleak report`.",
            pytrace=False,
        )


def _repeat(item: pytest.Item, plan: _Plan, loop: str) -> bool:
    """Whether the test passed every time."""

    def passes() -> bool:
        type(item).runtest(item)
        return not getattr(item, "_excinfo", None)  # unittest's failures are noted, not raised.

    if not all(passes() for _ in range(plan.warmup)):
        return False
    # Garbage is no leak. With all older objects frozen, collecting it every time costs little.
    gc.collect()
    gc.freeze()
    try:
        for _ in range(plan.iterations):
            _recorder.step(loop)
            if not passes():
                return False
            gc.collect()
    finally:
        gc.unfreeze()
    return True
