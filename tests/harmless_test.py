"""The recorder makes a job wait for nothing, and collects nothing. The benchmark has the times."""

import pytest

import harness
import jobs

SCRIPT = harness.PROGRAMS / "stepping.py"


def on_a_slow_disk(folder, statement, **options):
    disk = jobs.compiled("slow_disk.cc", "-shared", "-fPIC")
    env = {"LD_PRELOAD": f"{harness.LIBRARY}:{disk}", "TFLEAK_ROOT": "quiet"}
    return harness.preload(folder, *jobs.PYTHON, SCRIPT, statement, env=env, **options)


def test_a_job_waits_once_for_a_slow_disk_and_keeps_its_diagnosis_when_killed(tmp_path):
    capture = on_a_slow_disk(tmp_path, "time.sleep(1); os.kill(os.getpid(), 9)", status=-9)
    assert capture.job.stdout == "waited\n"
    process = capture.process()
    assert (process["verdict"], process["ended"]) == ("leak", "killed")
    assert process["iterations"]["count"] >= 90


def test_the_end_reaches_a_slow_disk(tmp_path):
    process = on_a_slow_disk(tmp_path, "").process()
    assert (process["ended"], process["iterations"]["count"]) == ("exit", 100)


def test_a_job_with_one_thread_forks_with_one_thread(tmp_path):
    statement = """
def threads(): return len(os.listdir("/proc/self/task"))
before = threads()
os.register_at_fork(after_in_parent=lambda: os.write(1, b"%d %d\\n" % (before, threads())))
if os.fork() == 0: os._exit(0)
"""
    assert "2 1" in on_a_slow_disk(tmp_path, statement).job.stdout.splitlines()


def test_the_writing_thread_does_not_outlive_the_jobs_own(tmp_path):
    on_a_slow_disk(tmp_path, "ctypes.CDLL(None).pthread_exit(0)", timeout=30)


def test_no_collection_is_forced_on_a_leak_in_a_function(tmp_path):
    statement = """
import gc
gc.set_threshold(0)
gc.callbacks.append(lambda *_: print("collected"))
leak(300)
gc.callbacks.pop()
"""
    assert harness.preload(tmp_path, *jobs.PYTHON, SCRIPT, statement).job.stdout == ""


def test_glibc_is_not_asked_about_very_many_free_chunks(tmp_path):
    script = """
import ctypes
step = ctypes.CDLL(None).tfleak_step
holes = [bytes(490) for _ in range(800_000)]
del holes[::2]
for number in range(40):
    step(None)
    holes.append(bytes(2_000_000) + b"x")
    if number % 2:
        del holes[-2]
"""
    process = harness.preload(tmp_path, *jobs.PYTHON, "-c", script).process()
    assert any("would have stalled" in warning for warning in process["warnings"])
    assert process["live_bytes_per_iteration"] == pytest.approx(1_000_000, rel=0.2)


def test_a_slow_atexit_function_hears_nothing_of_the_recorder(interpreter, tmp_path):
    statement = "import atexit; atexit.register(leak, 250)"
    assert "Error" not in harness.record(tmp_path, interpreter, SCRIPT, statement).job.stderr
