"""Real TensorFlow programs with known, model-labelled answers.

The quick part runs on the TensorFlow under test. With --slow every case runs, and its fixed twin
too, on the version that truth.json names if --envs holds it (see tools/make_envs.sh).
"""

import json

import pytest

import harness

CORPUS = harness.ROOT / "tests" / "corpus"
QUICK = {
    "cache_after_repeat",
    "decode_ops_in_loop",
    "healthy_train_loop",
    "outputs_kept_in_list",
    "pooled_tensors_kept",
    "python_records_history",
    "shuffle_buffer_fills",
    "worker_threads_arenas",
}
# Later releases keep no scalars, and less for each XLA shape.
ONLY_2_19 = {"eager_scalar_cache", "xla_new_shapes"}
TRUTHS = json.loads((CORPUS / "truth.json").read_text())


def name_of(truth):
    return f"{truth['case']}-{truth['tensorflow']}"


def cases(quick):
    for truth in TRUTHS:
        in_ci = quick and truth["case"] in QUICK and truth["tensorflow"] == "2.19"
        yield pytest.param(truth, id=name_of(truth), marks=() if in_ci else pytest.mark.slow)


@pytest.fixture
def python_for(pytestconfig, python, tf_version):
    def find(truth):
        envs = pytestconfig.getoption("--envs")
        if envs:
            return envs.expanduser().resolve() / truth["tensorflow"] / "bin" / "python"
        if truth["tensorflow"] != "2.19" or (truth["case"] in ONLY_2_19 and tf_version != (2, 19)):
            pytest.skip(f"needs TensorFlow {truth['tensorflow']}: give --envs")
        return python

    return find


@pytest.mark.parametrize("truth", list(cases(quick=True)))
def test_case(truth, python_for, tmp_path):
    script = CORPUS / f"{truth['case']}.py"
    process = harness.record(tmp_path / "capture", python_for(truth), script).process()
    assert process["verdict"] in truth["verdict"]
    assert process["iterations"]["count"] == pytest.approx(truth["steps"], abs=2)
    top = next(iter(process["findings"]), {})
    if "cause" in truth:
        assert top["cause"] == truth["cause"]
    if "op" in truth:
        assert truth["op"] in top["kernel"]["op"]
    if "holder" in truth:
        assert top["dataset"]["holder"] == truth["holder"]
    if truth.get("line"):
        lines = script.read_text().splitlines()
        places = [top["location"], *top["python_stack"]]
        assert top["location"]["file"] == str(script)
        assert any("# culprit" in lines[p["line"] - 1] for p in places if p["file"] == str(script))
    if "bytes_per_step" in truth:
        rate = process["live_bytes_per_iteration"]
        assert rate == pytest.approx(truth["bytes_per_step"], rel=1 / 3)
        assert top["bytes_per_iteration"] >= rate / 4


@pytest.mark.parametrize("truth", list(cases(quick=False)))
def test_fixed_twin_raises_no_alarm(truth, python_for, tmp_path):
    script = CORPUS / f"{truth['case']}.py"
    if '"--fixed"' not in script.read_text():
        pytest.skip("has no twin")
    process = harness.record(tmp_path / "capture", python_for(truth), script, "--fixed").process()
    assert process["verdict"] not in ("leak", "gc-cycles")


@pytest.mark.slow
@pytest.mark.parametrize("truth", [t for t in TRUTHS if t["verdict"] == ["leak"]], ids=name_of)
def test_a_leak_has_the_same_top_finding_under_tcmalloc(truth, python_for, tmp_path):
    def top_finding(allocator):
        script, flags = CORPUS / f"{truth['case']}.py", ["--allocator", allocator]
        process = harness.record(
            tmp_path / allocator, python_for(truth), script, flags=flags
        ).process()
        assert (process["allocator"], process["verdict"]) == (allocator, "leak")
        top = process["findings"][0]
        return top["cause"], top["location"], top["kernel"] and top["kernel"]["op"], top["dataset"]

    assert top_finding("tcmalloc") == top_finding("glibc")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "cures"),
    [
        ("worker_threads_arenas", {"tcmalloc", "arena-max"}),
        ("dataset_rebuilt", {"gc"}),
        ("varying_conv_shapes", {"no-onednn"}),
        ("outputs_kept_in_list", set()),
    ],
)
def test_ab_finds_the_cure(case, cures, python_for, tmp_path):
    command = python_for({"case": case, "tensorflow": "2.19"}), CORPUS / f"{case}.py"
    flags = "-o", tmp_path, "--format", "json", "--try", "arena-max,gc,no-onednn"
    result = harness.tfleak("ab", *flags, "--", *command)
    assert set(json.loads(result.stdout)["cured_by"]) == cures


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "rate"), [("outputs_kept_in_list", 131072), ("pooled_tensors_kept", 524288)]
)
def test_exact_mode_is_within_two_percent(case, rate, python, tmp_path):
    capture = harness.record(tmp_path / "capture", python, CORPUS / f"{case}.py", flags=["--exact"])
    assert capture.process()["live_bytes_per_iteration"] == pytest.approx(rate, rel=0.02)
