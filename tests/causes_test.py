"""Causes and loop shapes that the corpus lacks, on real TensorFlow."""

import re

import pytest

import harness

SCRIPT = harness.PROGRAMS / "more_causes.py"


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


LEAKS = [
    ("parallel_map_into_cache", "dataset-buffer", 600),
    ("epochs_with_no_call_of_their_own", "arrays-kept", 12),
    ("callback_keeps_predictions", "arrays-kept", 8),
    ("graph_local_to_a_function", "graph-growth", 60),
    ("keras_callback_keeps_arrays", "arrays-kept", 15),
    ("batches_kept", "tensors-kept", 200),
    ("strings_kept", "tensors-kept", 200),
    ("named_tables", "resources-kept", 100),
    ("py_function_per_pass", "py-function-registry", None),
    ("small_leak_in_churn", "python-objects", 2000),
    ("ops_run_on_another_line", "graph-growth", 40),
    ("fused_map_and_batch", "dataset-buffer", 200),
    ("buckets_cached_to_the_end", "dataset-buffer", 200),
    ("parallel_batches_cached_to_the_end", "dataset-buffer", 200),
    ("session_per_pass", "sessions-kept", 150),
    ("variables_with_new_names", "kernel-cache", 1000),
    ("custom_gradient_per_trace", "gradient-registry", 100),
    ("model_loaded_per_request", "model-reloading", 60),
]


@pytest.mark.parametrize(("name", "cause", "count"), LEAKS[:4] + [slow(*row) for row in LEAKS[4:]])
def test_leak(recorded, tf_version, name, cause, count):
    if cause == "gradient-registry" and tf_version > (2, 19):
        pytest.skip("the newest releases let this program's graphs go")
    process = recorded(SCRIPT, name).process()
    top = process["findings"][0]
    assert (process["verdict"], top["cause"]) == ("leak", cause)
    if count is not None:
        assert process["iterations"]["count"] == count
        assert top["location"]["line"] == harness.marked_line(SCRIPT, f"# {name}")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cause", "advice"),
    [
        ("keras_saves", "kernel-cache", "tf.train.Checkpoint"),
        ("metric_per_pass", "kernel-cache", "clear_session()"),
        ("optimizer_per_pass", "kernel-cache", "Make them once"),
        ("stacks_of_each_length", "kernel-cache", "Pad the list"),
        ("training_step_retraced", "retracing", "Pass changing numbers as tensors"),
        ("dataset_reduced", "retracing", "inside one tf.function"),
    ],
)
def test_the_cure_fits_what_fills_tensorflows_cache(recorded, tf_version, name, cause, advice):
    if tf_version < (2, 16):
        pytest.skip("some of these take Keras 3")
    process = recorded(SCRIPT, name).process()
    top = process["findings"][0]
    assert (process["verdict"], top["cause"]) == ("leak", cause)
    assert top["location"]["line"] == harness.marked_line(SCRIPT, f"# {name}")
    assert advice in top["advice"]
    assert recorded(SCRIPT, name, "--fixed").process()["verdict"] == "healthy"


@pytest.mark.slow
@pytest.mark.parametrize("name", [row[0] for row in LEAKS])
def test_the_advice_cures(recorded, name):
    assert recorded(SCRIPT, name, "--fixed").process()["verdict"] == "healthy"


@pytest.mark.slow
@pytest.mark.parametrize(
    "cause",
    [
        "losses-added",
        "log-records-kept",
        "exceptions-kept",
        "interpreters-kept",
        "profiler-running",
        "dataset-saving",
        "collective-records",
        "files-in-memory",
        "library-tables",
    ],
)
def test_the_cause_follows_the_keeper_and_its_advice_cures(recorded, cause):
    process = recorded("keeper_causes.py", cause).process()
    assert (process["verdict"], process["findings"][0]["cause"]) == ("leak", cause)
    assert recorded("keeper_causes.py", cause, "--fixed").process()["verdict"] == "healthy"


def test_a_leak_in_a_script_that_another_runs_is_no_garbage(recorded):
    script = harness.ROOT / "tests" / "corpus" / "outputs_kept_in_list.py"
    process = recorded("eagerly.py", script).process()
    assert (process["verdict"], process["findings"][0]["cause"]) == ("leak", "tensors-kept")


@pytest.mark.slow
def test_tensorflows_start_up_on_the_same_line_is_no_part_of_the_leak(recorded):
    top = recorded(SCRIPT, "strings_kept").process()["findings"][0]
    assert top["live_bytes"] == pytest.approx(200 * 100 * 200 * 4, rel=0.2)


def test_a_parallel_map_is_named_though_its_kernels_run_elsewhere(recorded):
    top = recorded(SCRIPT, "parallel_map_into_cache").process()["findings"][0]
    assert (top["kernel"]["op"], top["dataset"]["stage"], top["dataset"]["holder"]) == (
        "Fill",
        "Map",
        "Cache",
    )


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("cycles_in_a_function", "gc-cycles"),
        slow("cycles_behind_a_short_buffer", "gc-cycles"),
        slow("cycles_with_the_collector_off", "gc-cycles"),
        ("functions_of_garbage", "gc-cycles"),
        slow("replay_buffer", "bounded"),
        slow("flushed_every_fifty", "healthy"),
    ],
)
def test_growth_that_is_no_leak(recorded, name, verdict):
    assert recorded(SCRIPT, name).process()["verdict"] == verdict


@pytest.mark.slow
def test_a_pool_that_grows_for_larger_tensors_is_cured_by_padding(recorded):
    process = recorded(SCRIPT, "ever_larger_products").process()
    top = process["findings"][0]
    assert (process["verdict"], top["cause"]) == ("allocator-retention", "pool-reserve")
    assert recorded(SCRIPT, "ever_larger_products", "--fixed").process()["verdict"] == "healthy"


@pytest.mark.slow
def test_a_shuffle_that_has_drained_is_still_the_holder(recorded):
    top = recorded(SCRIPT, "shuffle_read_to_the_end").process()["findings"][0]
    assert (top["kind"], top["dataset"]["holder"]) == ("bounded", "Shuffle")


@pytest.mark.parametrize(
    ("name", "holder"), [("kept_from_deep_prefetch", None), slow("iterator_in_a_list", "Prefetch")]
)
def test_a_prefetch_is_blamed_only_for_what_it_still_has(recorded, name, holder):
    top = recorded(SCRIPT, name).process()["findings"][0]
    assert top["dataset"]["holder"] == holder
    assert top["location"]["line"] == harness.marked_line(SCRIPT, f"# {name}")


def test_a_list_that_keeps_less_than_a_shuffle_holds_is_still_the_leak(recorded):
    findings = recorded(SCRIPT, "kept_beside_a_shuffle").process()["findings"]
    [leak] = [finding for finding in findings if finding["kind"] == "leak"]
    assert (leak["cause"], leak["kept_by"]["name"]) == ("tensors-kept", "kept")
    assert leak["location"]["line"] == harness.marked_line(SCRIPT, "# kept_beside_a_shuffle")
    assert leak["bytes_per_iteration"] == pytest.approx(256 * 256 * 4, rel=0.1)


def test_iterators_in_a_list_are_kept_by_it_and_not_by_tensorflows_registry(recorded):
    top = recorded(SCRIPT, "prefetching_iterators_kept").process()["findings"][0]
    assert (top["cause"], top["kept_by"]["name"]) == ("dataset-buffer", "kept")
    assert top["dataset"]["holder"] == "Prefetch"
    assert "kept keeps tf.data iterators" in top["explanation"]


def test_a_shuffle_that_each_epoch_fills_anew_is_counted_once(recorded):
    top = recorded(SCRIPT, "kept_from_a_shuffle_read_anew", "--fixed").process()["findings"][0]
    assert (top["kind"], top["dataset"]["holder"]) == ("bounded", "Shuffle")
    assert "about 299 of them" in top["explanation"]


@pytest.mark.slow
def test_with_no_search_a_shuffle_is_blamed_only_while_its_iterators_live(python, tmp_path):
    def top(name):
        capture = harness.preload(tmp_path / name, python, SCRIPT, name, env={"TFLEAK_KEEPERS": 0})
        return capture.process()["findings"][0]

    elements = top("kept_from_a_shuffle_read_anew")
    assert (elements["kind"], elements["cause"]) == ("leak", "tensors-kept")
    iterators = top("iterators_kept")
    assert (iterators["kind"], iterators["dataset"]["holder"]) == ("leak", "Shuffle")
    # The last iterator's thread may not have fetched its next element as the job ends.
    count = int(re.search(r"about (\d+) of them", iterators["explanation"])[1])
    assert count == pytest.approx(600, abs=5)


def test_a_custom_op_with_a_missing_free_is_named(python, recorded, tmp_path):
    ask = (
        "from tensorflow import sysconfig as s; print(*s.get_compile_flags(), *s.get_link_flags())"
    )
    flags = harness.run(python, "-c", ask).stdout.split()
    source = harness.PROGRAMS / "leaky_op.cc"
    harness.run("g++", "-g", "-shared", "-fPIC", source, "-o", tmp_path / "op.so", *flags)
    process = recorded(SCRIPT, "custom_op", tmp_path / "op.so").process()
    top = process["findings"][0]
    assert (process["verdict"], top["cause"], top["kernel"]["op"]) == (
        "leak",
        "native-missing-free",
        "Scratch",
    )
    assert top["native_stack"][0]["function"] == "demo::FillScratchBuffer"
    assert top["native_stack"][0]["file"].endswith("leaky_op.cc")
    assert top["location"]["line"] == harness.marked_line(SCRIPT, "# custom_op")
