"""A capture outlives a job that is killed, and a job outlives the recorder's own faults."""

import os
import signal
import stat
import subprocess

import pytest

import harness
import jobs

SCRIPT = harness.PROGRAMS / "stepping.py"
STEPPING = (*jobs.PYTHON, SCRIPT)


def assert_diagnosed(process):
    assert process["verdict"] == "leak"
    assert process["findings"][0]["location"]["line"] == harness.marked_line(SCRIPT)


def warnings(job):
    return [line for line in job.stderr.splitlines() if "cannot write" in line]


@pytest.mark.parametrize(
    ("statement", "status", "ended"),
    [
        ("os.kill(os.getpid(), 9)", -signal.SIGKILL, "killed"),
        ("ctypes.string_at(0)", -signal.SIGSEGV, "killed"),
        ("os.abort()", -signal.SIGABRT, "killed"),
        ("os._exit(5)", 5, "exit"),
        ("os.kill(os.getpid(), 2); time.sleep(9)", -signal.SIGINT, "killed"),
    ],
)
def test_an_abrupt_end_keeps_the_diagnosis(tmp_path, statement, status, ended):
    capture = harness.record(tmp_path / "out", *STEPPING, statement, status=status, cwd=tmp_path)
    process = capture.process()
    assert_diagnosed(process)
    assert process["ended"] == ended
    assert process["iterations"]["count"] >= 90  # Each takes over a millisecond.
    assert f"stepping.py:{harness.marked_line(SCRIPT)}" in capture.job.stderr


def test_the_preload_alone_prints_the_summary_after_ctrl_c(tmp_path):
    job = harness.preload(tmp_path, *STEPPING, "raise KeyboardInterrupt", status=None).job
    assert f"stepping.py:{harness.marked_line(SCRIPT)}" in job.stderr


def test_a_capture_is_read_while_it_is_written_and_rewritten(tmp_path):
    # Each flush adds a point, so the file is coarsened and replaced many times a second.
    statement = "print(flush=True)\nwhile True: ctypes.CDLL(None).tfleak_flush()"
    with jobs.background(*STEPPING, statement, env=jobs.preloaded(tmp_path)) as job:
        job.stdout.readline()
        for _ in range(10):
            process = harness.Capture(tmp_path, None).process()
            assert process["ended"] == "running"
            assert_diagnosed(process)
    assert harness.Capture(tmp_path, None).process()["ended"] == "killed"


def test_a_folder_that_cannot_be_made_gets_one_warning_for_the_whole_job(tmp_path):
    (tmp_path / "file").touch()
    command = (*jobs.PYTHON, harness.PROGRAMS / "workers.py", "spawn")
    job = harness.preload(tmp_path / "file" / "capture", *command).job
    [warning] = job.stderr.splitlines()
    assert "it is not a folder" in warning
    assert "TFLEAK_OUTPUT" in warning


def test_a_vanished_folder_gets_one_warning(tmp_path):
    statement = "import shutil; shutil.rmtree(os.environ['TFLEAK_OUTPUT']); leak(50); print('done')"
    job = harness.preload(tmp_path / "capture", *STEPPING, statement).job
    assert job.stdout == "done\n"
    [warning] = job.stderr.splitlines()
    assert "the folder is gone" in warning


def test_a_file_size_limit_gets_one_warning_and_no_signal(tmp_path):
    statement = """
import glob, resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
[size] = map(os.path.getsize, glob.glob(os.environ["TFLEAK_OUTPUT"] + "/*.tfleak"))
resource.setrlimit(resource.RLIMIT_FSIZE, (size + 2000, resource.RLIM_INFINITY))
leak(300)
"""
    capture = harness.record(tmp_path, *STEPPING, statement)
    assert len(warnings(capture.job)) == 1
    process = capture.process()
    assert_diagnosed(process)
    assert process["ended"] == "exit"
    assert "Recording stopped early: the file size limit is reached." in process["warnings"]


@pytest.mark.parametrize(
    ("options", "reason"), [("size=8k", "the disk is full"), ("ro", "the file system is read-only")]
)
def test_a_full_or_read_only_disk_gets_one_warning(tmp_path, options, reason):
    if harness.run("unshare", "-rm", "true", status=None).returncode != 0:
        pytest.skip("needs a mount namespace for a file system of its own")
    script = f'mount -t tmpfs -o {options} none "$TFLEAK_OUTPUT" && LD_PRELOAD=$0 exec "$@"'
    command = ("sh", "-c", script, harness.LIBRARY, *STEPPING, "leak(300); print('done')")
    job = harness.run("unshare", "-rm", *command, env={"TFLEAK_OUTPUT": tmp_path})
    assert job.stdout == "done\n"
    [warning] = warnings(job)
    assert reason in warning


def test_a_warning_to_a_closed_pipe_raises_no_signal(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    env = harness.environment({**jobs.preloaded(tmp_path), "TFLEAK_ALLOCATOR": "unheard-of"})
    status = subprocess.call([*jobs.PYTHON, "-c", "pass"], env=env, stderr=writer)
    os.close(writer)
    assert status == 0


@pytest.mark.parametrize(
    "variable", ["ALLOCATOR", "SAMPLE_BYTES", "STOP_AFTER", "BETWEEN_ITERATIONS", "COLLECT"]
)
def test_a_bad_variable_is_named_and_ignored(tmp_path, variable):
    capture = harness.preload(tmp_path, *STEPPING, env={f"TFLEAK_{variable}": "-1\x1b[2J"})
    assert capture.job.stderr.count(f"TFLEAK_{variable}=-1?[2J is ignored") == 1
    assert_diagnosed(capture.process())


def test_a_second_run_neither_overwrites_the_first_nor_mixes_with_it(tmp_path):
    harness.preload(tmp_path, *STEPPING)
    [first] = tmp_path.glob("*.tfleak")
    before = first.read_bytes()
    report = harness.preload(tmp_path, *STEPPING).report()
    assert first.read_bytes() == before
    assert len({process["run"] for process in report["processes"]}) == 2


def test_a_capture_is_private_and_holds_no_variable_and_no_block(tmp_path):
    folder = tmp_path / "capture"
    statement = "kept += [(os.environ['TOKEN'] * 9999).encode() for _ in range(50)]; leak(20)"
    env = {"TOKEN": "correct-horse", "TFLEAK_SAMPLE_BYTES": 0}
    harness.preload(folder, *STEPPING, statement, env=env, umask=0)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    for file in folder.iterdir():
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert b"correct-horse" not in file.read_bytes()


def test_too_many_live_samples_coarsen_the_sampling_and_the_report_says_so(tmp_path):
    statement = "for _ in range(100): step(None); kept += [bytes(99) for _ in range(5000)]"
    process = harness.preload(
        tmp_path, *STEPPING, statement, env={"TFLEAK_SAMPLE_BYTES": 64}
    ).process()
    assert any("sampling became coarser" in warning for warning in process["warnings"])
