"""`tfleak attach` diagnoses a running job and leaves it as it was."""

import array
import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import harness

SCRIPT = harness.PROGRAMS / "attached_jobs.py"
CORPUS = harness.ROOT / "tests" / "corpus"


@contextlib.contextmanager
def started(*command, env=None, **options):
    words = [str(word) for word in command]
    with subprocess.Popen(words, env=harness.environment(env), text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def job(name, *launcher, python=sys.executable, env=None):
    """A job of attached_jobs.py that is under way. It must end well."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with started(*launcher, python, SCRIPT, name, env=env, **pipes) as process:
        assert process.stdout.readline() == "under way\n"
        yield process
        process.stdin.close()
        assert process.wait(120) == 0


def attach(process, folder, *flags):
    printed = harness.tfleak("attach", process.pid, "-o", folder, "--format", "json", *flags)
    [report] = json.loads(printed.stdout)["processes"]
    return report


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def hooks_in(process):
    """How many functions of libtfleak.so the data of the job's other modules point to."""
    rows = [line.split() for line in Path(f"/proc/{process.pid}/maps").read_text().splitlines()]
    ranges = [(*(int(n, 16) for n in row[0].split("-")), row[1], row[-1]) for row in rows]
    code = [range(a, b) for a, b, mode, path in ranges if "libtfleak.so" in path and "x" in mode]
    found = set()
    with Path(f"/proc/{process.pid}/mem").open("rb", buffering=0) as memory:
        for begin, end, mode, path in ranges:
            if code and mode in {"r--p", "rw-p"} and "/" in path and "libtfleak" not in path:
                with contextlib.suppress(OSError):  # The job has unloaded the module since.
                    words = array.array("Q", os.pread(memory.fileno(), end - begin, begin))
                    found.update(word for word in words if word in code[0])
    # The interpreter's ring of pending calls keeps the one function that it has already called.
    return max(len(found) - 1, 0)


def has_agent(process):
    names = []
    for name in Path(f"/proc/{process.pid}/task").glob("*/comm"):
        with contextlib.suppress(OSError):
            names.append(name.read_text())
    return any(name.startswith("tfleak") for name in names)


def assert_finds_the_leak(report):
    finding = report["findings"][0]
    assert (report["verdict"], report["ended"]) == ("leak", "running")
    assert finding["location"]["line"] == harness.marked_line(SCRIPT, "# leak")
    assert finding["kept_by"]["name"] == "kept"


def test_it_stops_at_a_verdict_takes_its_hooks_out_and_can_come_again(tmp_path, interpreter):
    with job("leak", python=interpreter) as process:
        report = attach(process, tmp_path)
        assert_finds_the_leak(report)
        assert any("after" in warning and "attached" in warning for warning in report["warnings"])
        assert hooks_in(process) == 0
        assert_finds_the_leak(attach(process, tmp_path, "--for", "2s"))


@pytest.mark.slow
@pytest.mark.parametrize("library", ["libjemalloc.so.2", "libmimalloc.so.2"])
def test_the_job_keeps_its_allocator(tmp_path, library):
    with job("leak", env={"LD_PRELOAD": library}) as process:
        report = attach(process, tmp_path, "--for", "2")
        assert_finds_the_leak(report)
        assert report["allocator"] in library


def test_a_full_buffer_that_turns_over_is_no_leak(tmp_path):
    with job("full_buffer") as process:
        assert attach(process, tmp_path, "--for", "2")["verdict"] == "inconclusive"


def test_sleeps_and_reads_are_not_cut_short(tmp_path):
    with job("sleep") as process:
        attach(process, tmp_path, "--for", "10ms")
        assert process.stdout.readline() == "reading\n"
        attach(process, tmp_path, "--for", "10ms")


def test_a_single_thread_that_never_sleeps_keeps_its_registers(tmp_path):
    with job("spin") as process:
        for _ in range(3):
            attach(process, tmp_path, "--for", "10ms")


def test_ctrl_c_gives_the_report(tmp_path):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with (
        job("leak") as process,
        started(harness.COMMAND, "attach", process.pid, "-o", tmp_path, **pipes) as command,
    ):
        assert "recording" in command.stderr.readline()
        assert hooks_in(process) > 0
        command.send_signal(signal.SIGINT)
        assert f"pid {process.pid}" in command.communicate()[0]
        assert command.returncode == 0


@pytest.mark.parametrize("kills", [15, pytest.param(300, marks=pytest.mark.slow)])
def test_killing_the_command_at_any_moment_leaves_the_job_running(tmp_path, kills):
    dice = random.Random(1)
    with job("busy") as process:
        for _ in range(kills):
            with started(harness.COMMAND, "attach", process.pid, "-o", tmp_path):
                time.sleep(0.2 * dice.random() ** 3)
        # The agents take turns, and a list of threads may skip one while another ends.
        wait_until(lambda: not has_agent(process) and hooks_in(process) == 0)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["busy", "busy_with_tensorflow"])
def test_200_attaches_change_nothing_that_a_busy_job_computes(tmp_path, python, name):
    def resident():
        return int(Path(f"/proc/{process.pid}/status").read_text().split("RssAnon:")[1].split()[0])

    with job(name, python=python) as process:
        for count in range(200):
            # A search for keepers takes seconds, and so does naming functions anew.
            env = {"TFLEAK_KEEPERS": int(count % 50 == 0)}
            harness.tfleak("attach", process.pid, "-o", tmp_path, "--for", "50ms", env=env)
            for capture in tmp_path.glob("*.tfleak"):
                capture.unlink()
            if count == 20:
                kilobytes = resident()
        assert resident() - kilobytes < 50000


def test_a_job_that_records_already_gets_a_fresh_look(tmp_path):
    env = {"LD_PRELOAD": harness.LIBRARY, "TFLEAK_OUTPUT": tmp_path / "own"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with started(sys.executable, SCRIPT, "leak", env=env, **pipes) as process:
        process.stdout.readline()
        time.sleep(2)
        reports = [attach(process, tmp_path / name) for name in ("own", "copy")]
    for report in reports:
        assert_finds_the_leak(report)


def test_a_job_whose_files_are_not_ours(tmp_path):
    unshare = ("unshare", "--mount", *(() if os.geteuid() == 0 else ("--map-root-user",)))
    if harness.run(*unshare, "true", status=None).returncode != 0:
        pytest.skip("mount namespaces are not permitted")
    hide = f"mount -t tmpfs none {harness.LIBRARY.parent} && mount -t tmpfs none {tmp_path}"
    with job("leak", *unshare, "sh", "-c", f'{hide} && exec "$@"', "sh") as process:
        for _ in range(2):
            assert_finds_the_leak(attach(process, tmp_path / "capture", "--for", "2"))


def refusal(pid):
    return harness.tfleak("attach", pid, status=2).stderr


def test_a_process_that_is_still_starting_is_not_called_static(tmp_path):
    source = """
        #include <unistd.h>
        int main() { usleep(100000); return execlp("sleep", "sleep", "60", NULL); }
    """
    source = harness.write_script(tmp_path, source, "starting.c")
    harness.run("gcc", "-static", source, "-o", tmp_path / "starting")
    with started(tmp_path / "starting") as process:
        assert "static binary" not in refusal(process.pid)


def test_refusals_name_the_cause(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    assert "no such process" in refusal(Path("/proc/sys/kernel/pid_max").read_text().strip())
    with started("sh", "-c", "echo; read line", **pipes) as process:
        process.stdout.readline()
        assert "is not CPython" in refusal(process.pid)
    source = harness.write_script(tmp_path, "int pause(); int main() { pause(); }", "static.c")
    harness.run("gcc", "-static", source, "-o", tmp_path / "static")
    with started(tmp_path / "static") as process:
        assert "static binary" in refusal(process.pid)
    traced = "import ctypes; ctypes.CDLL(None).ptrace(0, 0, 0, 0); print(flush=True); input()"
    with started(sys.executable, "-c", traced, **pipes) as process:
        process.stdout.readline()
        assert "already tracing" in refusal(process.pid)
    assert "90s" in harness.tfleak("attach", os.getpid(), "--for", "soon", status=2).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")
def test_another_users_process_is_refused():
    nobody = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
    with job("leak") as process, harness.COMMAND.open("rb") as command:
        words = (*nobody, f"/proc/self/fd/{command.fileno()}", "attach", process.pid)
        assert "another user" in harness.run(*words, status=2, pass_fds=[command.fileno()]).stderr


@pytest.mark.parametrize(
    ("case", "verdict"),
    [
        pytest.param("outputs_kept_in_list", "leak", marks=pytest.mark.slow),
        ("cache_after_repeat", "leak"),
        pytest.param("retrace_python_scalar", "leak", marks=pytest.mark.slow),
        pytest.param("healthy_train_loop", "healthy", marks=pytest.mark.slow),
    ],
)
def test_it_finds_what_a_preloaded_run_finds(tmp_path, python, recorded, case, verdict):
    script = CORPUS / f"{case}.py"
    launcher = (python, harness.PROGRAMS / "paced.py", script, "--steps", 10**6)
    with started(*launcher, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == "under way\n"
        report = attach(process, tmp_path)
        assert process.poll() is None
    preloaded = recorded(script).process()
    assert report["verdict"] == preloaded["verdict"] == verdict
    assert report["iterations"]["location"] == preloaded["iterations"]["location"]
    if verdict == "leak":
        found, expected = report["findings"][0], preloaded["findings"][0]
        for key in ("cause", "location", "kernel", "dataset"):
            assert found[key] == expected[key]
        assert found["kept_by"]["name"] == expected["kept_by"]["name"]
        assert found["bytes_per_iteration"] == pytest.approx(expected["bytes_per_iteration"], 0.25)
