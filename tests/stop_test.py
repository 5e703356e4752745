"""--stop-after is never worse for a job than Ctrl-C, and no command overwrites a capture."""

import json
import os
import shlex
import shutil
import zipfile

import pytest

import harness
import jobs

SCRIPT = harness.PROGRAMS / "stoppable.py"
COUNT = 10


def stop(folder, *command, flags=(), **options):
    flags = ["--stop-after", COUNT, *flags]
    return harness.record(
        folder / "capture", *command, flags=flags, cwd=folder, timeout=120, **options
    )


def notes(folder):
    path = folder / "notes"
    return path.read_text().splitlines() if path.exists() else []


def line(mark):
    return harness.marked_line(SCRIPT, f"# {mark}")


def assert_stopped_at(process, mark):
    assert process["iterations"]["count"] == COUNT
    assert process["iterations"]["location"]["line"] == line(mark)


def test_a_background_thread_finishes_its_save(python, tmp_path):
    stop(tmp_path, python, SCRIPT, "background_save")
    with zipfile.ZipFile(tmp_path / "model.keras") as saved:
        assert saved.testzip() is None
        assert "model.weights.h5" in saved.namelist()


@pytest.mark.parametrize("epochs", [1000, pytest.param(3, marks=pytest.mark.slow)])
def test_a_file_that_each_epoch_rewrites_is_whole(python, tmp_path, epochs):
    capture = stop(tmp_path, python, SCRIPT, "rewritten_file", epochs)
    count = "import h5py; print(len(h5py.File('weights.h5')))"
    assert harness.run(python, "-c", count, cwd=tmp_path).stdout == "30\n"
    assert len(notes(tmp_path)) == min(epochs, COUNT)
    if epochs > COUNT:
        assert_stopped_at(capture.process(), "epochs")
    else:
        assert "--loop" in " ".join(capture.process()["warnings"])


@pytest.mark.parametrize(
    "scenario", ["loop_on_thread", pytest.param("train_and_save", marks=pytest.mark.slow)]
)
def test_a_slow_clean_up_runs_whole_despite_a_bare_except(python, tmp_path, scenario):
    capture = stop(tmp_path, python, SCRIPT, scenario)
    assert notes(tmp_path) == [str(COUNT)]
    assert (tmp_path / "log").read_text() == "step\n" * COUNT
    assert (tmp_path / "records").read_bytes().count(b"step") == COUNT
    assert (tmp_path / "checkpoint.index").exists()
    assert "Traceback" not in capture.job.stderr
    assert "swallowed" not in capture.job.stderr
    assert_stopped_at(capture.process(), "trains")


@pytest.mark.slow
def test_batches_are_counted_when_there_are_too_few_epochs(python, tmp_path):
    assert_stopped_at(stop(tmp_path, python, SCRIPT, "few_epochs").process(), "batches")
    assert (tmp_path / "log").read_text() == "step\n" * COUNT


def test_a_stop_in_a_loading_loop_is_not_called_healthy(python, tmp_path):
    process = stop(tmp_path, python, SCRIPT, "load_then_train").process()
    assert_stopped_at(process, "loads")
    assert process["verdict"] == "inconclusive"
    assert "--loop" in " ".join(process["warnings"])


def test_loop_chooses_the_loop_to_count(python, tmp_path):
    flags = ["--stop-after", 40, "--loop", f"programs/stoppable.py:{line('leaks')}"]
    command = (python, SCRIPT, "load_then_train")
    process = harness.record(tmp_path, *command, flags=flags, timeout=120).process()
    assert (process["verdict"], process["iterations"]["count"]) == ("leak", 40)


def test_a_loop_that_matches_nothing_is_named(interpreter, tmp_path):
    capture = stop(tmp_path, interpreter, "-S", SCRIPT, "swallow", flags=["--loop", "train.py:3"])
    assert notes(tmp_path) == ["finished"]
    assert "train.py:3 matched no loop" in " ".join(capture.process()["warnings"])


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--stop-after", "5", "--loop", "train.py"], "train.py:24"),
        (["--stop-after", "5", "--loop", "train.py:0"], "train.py:24"),
        (["--loop", "train.py:3"], "--stop-after"),
    ],
)
def test_a_bad_loop_is_refused(tmp_path, flags, named):
    assert named in harness.tfleak("run", *flags, "--", "true", status=2, cwd=tmp_path).stderr


def test_keras_makes_as_many_batches_as_the_report_counts(python, tmp_path):
    capture = stop(tmp_path, python, SCRIPT, "keras_fit")
    assert len(notes(tmp_path)) == capture.process()["iterations"]["count"] == COUNT


def test_a_pool_with_tensorflow_in_its_workers_stops_whole(python, tmp_path):
    stop(tmp_path, python, SCRIPT, "tensorflow_pool")
    assert notes(tmp_path) == []


@pytest.mark.parametrize(
    "scenario",
    ["pool fork", "pool spawn", "pool forkserver", "executor", "endless_child", "marks_on_threads"],
)
def test_no_process_waits_for_ever_or_goes_on(interpreter, tmp_path, scenario):
    job = stop(tmp_path, interpreter, "-S", SCRIPT, *scenario.split()).job
    assert "Exception in thread" not in job.stderr
    assert set(notes(tmp_path)) == {"cleaned up"}


@pytest.mark.parametrize("start", [harness.record, harness.preload])
def test_a_parent_stops_once_its_child_has_cleaned_up(interpreter, tmp_path, start):
    command = (interpreter, "-S", SCRIPT, "parent", "parent")
    job = start(tmp_path / "capture", *command, env={"TFLEAK_STOP_AFTER": COUNT}, cwd=tmp_path).job
    assert notes(tmp_path) == ["cleaned up", "saved", "parent cleaned up", "parent cleaned up"]
    assert "Traceback" not in job.stderr


def test_a_shell_between_parent_and_child_stops_too(interpreter, tmp_path):
    stop(tmp_path, interpreter, "-S", SCRIPT, "system")
    assert notes(tmp_path) == ["cleaned up", "saved"]


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_shell_script_does_not_go_on(interpreter, tmp_path, shell):
    job = shlex.join([str(interpreter), str(SCRIPT), "slow_child"])
    stop(tmp_path, shell, "-c", f"{job}; echo went on >> notes")
    assert notes(tmp_path) == ["cleaned up", "saved"]
    assert not list((tmp_path / "capture").glob("*.stopped"))


def test_each_rank_under_mpiexec_stops_by_its_own_count(interpreter, tmp_path):
    if shutil.which("mpiexec") is None:
        pytest.skip("needs Open MPI")
    launcher = ("mpiexec", "--allow-run-as-root", "--oversubscribe", "-n", 2)
    report = stop(tmp_path, *launcher, interpreter, "-S", SCRIPT, "slow_child").report()
    assert sorted(notes(tmp_path)) == ["cleaned up"] * 2 + ["saved"] * 2
    assert COUNT in [process["iterations"]["count"] for process in report["processes"]]


def test_a_job_that_swallows_the_stop_runs_on_and_is_named(interpreter, tmp_path):
    capture = stop(tmp_path, interpreter, "-S", SCRIPT, "parent", "swallow")
    assert notes(tmp_path) == ["finished", "went on", "parent cleaned up"]
    assert "swallowed" in capture.job.stderr
    warnings = [text for process in capture.report()["processes"] for text in process["warnings"]]
    assert "swallowed" in " ".join(warnings)


def test_a_handler_for_ctrl_c_runs(interpreter, tmp_path):
    job = stop(tmp_path, interpreter, SCRIPT, "save_on_interrupt").job
    assert notes(tmp_path) == ["cleaned up", "saved"]
    assert "swallowed" not in job.stderr


def test_a_handler_that_only_returns_has_swallowed_the_stop(interpreter, tmp_path):
    assert "swallowed" in stop(tmp_path, interpreter, SCRIPT, "task_that_returns").job.stderr
    assert notes(tmp_path) == ["cleaned up", "went on"]


def test_a_clean_up_that_fails_keeps_its_status(interpreter, tmp_path):
    assert (
        "missing"
        in stop(tmp_path, interpreter, "-S", SCRIPT, "failing_clean_up", status=1).job.stderr
    )


def test_the_jobs_own_trace_function_is_put_back(interpreter, tmp_path):
    stop(tmp_path, interpreter, "-S", SCRIPT, "traced")
    assert notes(tmp_path) == ["cleaned up", "True"]


def test_a_native_program_is_interrupted(tmp_path):
    capture = stop(tmp_path, jobs.compiled("hostile.cc", "-Wl,-z,now"), "ten-million-iterations")
    assert capture.process()["iterations"]["count"] == COUNT


def test_ab_stops_each_run_as_a_whole(interpreter, tmp_path):
    script = shlex.join([str(interpreter), str(SCRIPT), "parent"]) + "; echo went on >> notes"
    flags = ("-o", "ab", "--format", "json", "--stop-after", COUNT)
    result = json.loads(harness.tfleak("ab", *flags, "--", "sh", "-c", script, cwd=tmp_path).stdout)
    assert notes(tmp_path) == ["cleaned up", "saved", "parent cleaned up"] * 2
    assert [variant["status"] for variant in result["variants"]] == ["finished"] * 2


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize("extension", ["tfleak", "signal"])
def test_no_report_overwrites_a_capture(tmp_path, link, extension):
    folder = tmp_path / "capture"
    command = (*jobs.PYTHON, harness.PROGRAMS / "stepping.py", "os.kill(os.getpid(), 9)")
    harness.record(folder, *command, status=-9)
    [target] = folder.glob(f"*.{extension}")
    before = target.read_bytes()
    output = target
    if link:
        link(target, output := tmp_path / "report.txt")
    assert "part of a capture" in harness.tfleak("report", folder, "-o", output, status=2).stderr
    assert target.read_bytes() == before
    for _ in range(2):
        harness.tfleak("report", folder, "-o", folder / "report.txt")
