"""The loops that build a model, and the copies of its variables, on real TensorFlow."""

import pytest

import harness

SCRIPT = harness.PROGRAMS / "large_models.py"


def slow(*rows):
    return [pytest.param(row, marks=pytest.mark.slow) for row in rows]


@pytest.mark.parametrize(
    "job",
    [
        "models_are_used_and_built",
        *slow(
            "trials_free_their_models",
            "lookups_are_built_and_used",
            "activations_pile_up",
            "vocabulary_is_adapted",
            "functions_are_traced_late",
        ),
    ],
)
def test_building_and_updating_a_model_is_no_growth(recorded, job):
    loops = recorded(SCRIPT, job).process()["loops"]
    verdicts = {memory["verdict"] for loop in loops for memory in loop["memories"]}
    assert verdicts <= {"healthy", "inconclusive", "allocator-retention"}


def test_only_the_loops_of_the_job_are_judged(recorded):
    loops = recorded(SCRIPT, "models_are_used_and_built").process()["loops"]
    # Epochs and their steps, rounds and their gradients, and one call's way through the layers.
    assert [loop["count"] for loop in loops] == [10, 40, 10, 120, 12]


@pytest.mark.parametrize(
    "job", ["model_gains_layers", *slow("models_are_kept", "old_values_are_kept")]
)
def test_a_loop_that_adds_to_its_models_leaks(recorded, job):
    process = recorded(SCRIPT, job).process()
    assert process["verdict"] == "leak"
    assert process["findings"][0]["location"]["line"] == harness.marked_line(SCRIPT, f"# {job}")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("job", "verdict", "cause", "passes"),
    [
        ("Comparison", "leak", "models-kept", 8),
        ("weights_are_copied", "leak", "arrays-kept", 5),
        ("predictions_pile_up", "bounded", "tensors-kept", 10),
        ("lengths_are_traced_in_turn", "bounded", "retracing", 200),
    ],
)
def test_growth_around_a_model_has_its_cause_and_loop(recorded, job, verdict, cause, passes):
    process = recorded(SCRIPT, job).process()
    assert (process["verdict"], process["findings"][0]["cause"]) == (verdict, cause)
    assert process["iterations"]["count"] == passes
