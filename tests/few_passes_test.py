"""Jobs that keep much on only a few occasions: some trials, the last epochs, calls and reruns."""

import textwrap

import pytest

PRELUDE = """
import numpy as np
import tensorflow as tf

weights = tf.Variable(tf.zeros([64, 64]))
kept = {}


def train():
    for _ in range(20):
        weights.assign_add(tf.ones([64, 64]))


def result():
    return np.ones(12_000_000, np.uint8)

"""
SHELL = """
from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance(user_ns=dict(globals()))
"""
LOOK = "print(float(tf.reduce_max(weights)))"


@pytest.fixture
def process_of(process_of, tmp_path):
    return lambda source: process_of(PRELUDE + textwrap.dedent(source), {"IPYTHONDIR": tmp_path})


def notebook(cells):
    """With no loop around the cells, which would be judged too."""
    return SHELL + "".join(f"shell.run_cell({cell!r}, True).raise_error()\n" for cell in cells)


def summary(process):
    top = process["findings"][0]
    return process["verdict"], process["iterations"]["count"], top["kept_by"]["name"]


@pytest.mark.parametrize(
    ("winners", "verdict"), [((0, 1, 3, 4), "leak"), ((0, 2), "inconclusive")], ids=str
)
def test_trials_of_which_only_some_keep_are_not_healthy(process_of, winners, verdict):
    process = process_of(f"""
    for trial in range(6):
        scores = result()
        train()
        if trial in {winners}:
            kept[trial] = scores
    """)
    assert summary(process) == (verdict, 6, "kept")


@pytest.mark.slow
def test_trials_of_which_only_the_best_is_kept_are_healthy(process_of):
    process = process_of("""
    for trial in range(6):
        scores = result()
        train()
        if trial in (0, 1, 3, 4):
            kept["best"] = scores
    """)
    assert process["verdict"] == "healthy"


@pytest.mark.parametrize(("key", "verdict"), [("fold", "inconclusive"), ("0", "healthy")])
def test_two_folds_that_both_keep_are_not_healthy(process_of, key, verdict):
    process = process_of(f"""
    for fold in range(2):
        for epoch in range(10):
            train()
            if epoch == 0:
                kept[{key}] = [result(), result()]
    """)
    assert process["verdict"] == verdict


@pytest.mark.parametrize(
    ("rounds", "pause", "verdict"),
    [
        (1, 0, "leak"),
        pytest.param(1, 3, "bounded", marks=pytest.mark.slow),
        pytest.param(4, 0, "bounded", marks=pytest.mark.slow),
    ],
)
def test_a_function_with_no_loop_of_ops_can_leak_until_it_returns(
    process_of, rounds, pause, verdict
):
    process = process_of(f"""
    import time

    def main():
        rows = []
        for _ in range(240 // {rounds}):
            rows.append(np.ones(1_000_000, np.uint8))
            time.sleep(0.02)
        time.sleep({pause})

    for _ in range({rounds}):
        main()
    len(np.empty(70_000_000, np.uint8))  # So large a block is measured at once.
    """)
    assert process["verdict"] == verdict


def test_an_evaluation_in_the_middle_and_one_in_the_last_step_are_not_healthy(process_of):
    process = process_of("""
    for step in range(1000):
        weights.assign_add(tf.ones([64, 64]))
        if (step + 1) % 500 == 0:
            kept[step] = [result(), result()]
    """)
    assert summary(process) == ("inconclusive", 1000, "kept")


@pytest.mark.slow
def test_the_last_few_epochs_can_leak(process_of):
    process = process_of("""
    for epoch in range(50):
        train()
        if epoch >= 45:
            kept[epoch] = result()
    """)
    assert summary(process) == ("leak", 50, "kept")


@pytest.mark.slow
def test_a_grid_of_two_by_two_can_leak(process_of):
    process = process_of("""
    for rate in (0.1, 0.01):
        for size in (32, 64):
            train()
            kept[rate, size] = result()
    """)
    assert summary(process) == ("leak", 4, "kept")


@pytest.mark.parametrize("store", ["kept[name]", pytest.param("kept[0]", marks=pytest.mark.slow)])
def test_calls_from_line_after_line_are_judged_together(process_of, store):
    process = process_of(f"""
    def experiment(name):
        train()
        {store} = result()

    experiment("a")
    experiment("b")
    experiment("c")
    experiment("d")
    experiment("e")
    """)
    if store == "kept[0]":
        assert process["verdict"] == "healthy"
        return
    assert summary(process) == ("leak", 5, "kept")
    assert process["iterations"]["unit"] == "call"
    assert process["findings"][0]["bytes_per_iteration"] == pytest.approx(12e6, rel=0.05)


@pytest.mark.parametrize(
    ("runs", "looks_between"),
    [(3, 1), pytest.param(6, 0, marks=pytest.mark.slow)],
    ids=["between other cells", "before other cells"],
)
def test_a_cell_that_is_rerun_is_judged_by_itself(process_of, runs, looks_between):
    cells = ["train()\nkept[len(kept)] = result()", *[LOOK] * looks_between] * runs
    process = process_of(notebook(cells + [LOOK] * (4 - 4 * looks_between)))
    assert (process["verdict"], process["iterations"]["count"]) == ("leak", runs)
    assert process["iterations"]["unit"] == "rerun"
    assert process["findings"][0]["bytes_per_iteration"] == pytest.approx(12e6, rel=0.05)


def test_the_values_of_cells_are_kept_by_ipython(process_of):
    process = process_of(notebook(["train()\nresult()"] * 10))
    assert (process["verdict"], process["findings"][0]["cause"]) == ("leak", "notebook-outputs")


@pytest.mark.slow
def test_different_cells_may_each_add_to_one_container(process_of):
    cells = [f"{LOOK}\nkept[{number}] = result()" for number in range(3)]
    process = process_of(notebook(["train()", *cells, LOOK]))
    assert process["verdict"] == "healthy"


@pytest.mark.slow
def test_a_backlog_that_drains_is_a_pile(process_of):
    process = process_of("""
    import collections
    waiting = collections.deque()
    for step in range(1200):
        waiting.extend(np.ones(100_000, np.uint8) for _ in range(2 if step < 600 else 0))
        weights.assign_add(tf.ones([64, 64]))
        waiting.popleft()
    """)
    assert process["verdict"] == "bounded"
    assert process["findings"][0]["live_bytes"] == pytest.approx(60e6, rel=0.15)
