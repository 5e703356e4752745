"""The command line, and `tfleak run` as a stand-in for the job."""

import contextlib
import os
import pty
import select
import shutil
import signal
import stat
import subprocess
import sys
import time

import pytest

import harness
from harness import COMMAND, LIBRARY, PROGRAMS, record, tfleak

LOOP = (sys.executable, PROGRAMS / "marked_loop.py")
COMMANDS = ["run", "report", "summary", "ab", "diff", "check", "watch", "lib"]

# The wake-up descriptor gets a byte for each delivery, which a Python handler would merge.
COUNT_SIGNALS = """
import os, signal, time
reader, writer = os.pipe()
os.set_blocking(writer, False)
signal.set_wakeup_fd(writer)
for number in signal.SIGINT, signal.SIGTERM, signal.SIGUSR1:
    signal.signal(number, lambda *_: None)
print("ready", flush=True)
first = os.read(reader, 1)
time.sleep(0.3)
os.write(writer, b"\\0")
print("got", list(first + os.read(reader, 99))[:-1], flush=True)
"""


@contextlib.contextmanager
def started(folder, source):
    """`tfleak run` of Python `source`, and the first line that it printed."""
    command = [COMMAND, "run", "-o", folder, "--", sys.executable, "-c", source]
    with subprocess.Popen(
        command,
        env=harness.environment(),
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process, process.stdout.readline()
        finally:
            process.kill()


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_a_terminal_and_has_examples(command):
    text = tfleak(command, "--help").stdout
    assert f"tfleak {command}" in text.split("Examples:")[1]
    assert max(map(len, text.splitlines())) <= 80
    assert f"\n  {command} " in tfleak("--help").stdout


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "Usage"),
        (["reprot", "x"], "reprot"),
        (["run"], "command"),
        (["run", "--exactly", "--", "true"], "--exactly"),
        (["run", "--allocator", "hoard", "--", "true"], "hoard"),
        (["run", "--stop-after", "0", "--", "true"], "--stop-after"),
        (["run", "--sample-bytes", "1,5M", "--", "true"], "1,5M"),
        (["run", "--exact", "--sample-bytes", "1k", "--", "true"], "--exact"),
        (["ab", "--try", "gc,hoard", "--", "true"], "hoard"),
        (["ab", "--repeat", "0", "--", "true"], "--repeat"),
        (["report", "nowhere"], "nowhere"),
        (["report", ".", "--format", "xml"], "xml"),
        (["report", ".", "--by", "colour"], "colour"),
        (["summary", "nowhere"], "nowhere"),
        (["diff", "nowhere"], "AFTER"),
        (["check", ".", "--max-growth", "much"], "much"),
        (["check", ".", "--suppressions", "missing.txt"], "missing.txt"),
        (["watch", "nowhere", "--once"], "nowhere"),
        (["report", ".", "--by", "\x1b[2J"], "\\x1b[2J"),
    ],
)
def test_bad_usage_is_named_and_leaves_nothing(tmp_path, arguments, named):
    result = tfleak(*arguments, status=2, cwd=tmp_path)
    assert named in result.stderr
    assert not result.stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["TFLEAK_ALLOCATOR", "TFLEAK_SAMPLE_BYTES", "TFLEAK_STOP_AFTER"])
def test_a_bad_variable_is_refused_before_the_job_starts(tmp_path, name):
    result = tfleak("run", "--", "echo", "ran", env={name: "lots"}, status=2, cwd=tmp_path)
    assert f'{name}: "lots"' in result.stderr
    assert not result.stdout


def test_lib_finds_the_library_through_a_link(tmp_path):
    (tmp_path / "link").symlink_to(COMMAND)
    assert harness.run(tmp_path / "link", "lib").stdout == f"{LIBRARY}\n"


def test_run_passes_on_arguments_input_output_and_status(tmp_path):
    words = ["[a,b]", "", "--", "--help", "report", "-o", "two words"]
    source = "import sys; print(sys.argv[1:], input()); sys.exit(42)"
    job = record(tmp_path, sys.executable, "-c", source, *words, input="typed\n", status=42).job
    assert job.stdout == f"{words} typed\n"
    assert job.stderr.count("tfleak report") == 1


def test_run_needs_no_separator_and_makes_a_private_folder(tmp_path):
    assert tfleak("run", "--exact", "echo", "-n", "--", "hi", cwd=tmp_path).stdout == "-- hi"
    [folder] = tmp_path.glob("tfleak-*")
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert harness.Capture(folder, None).process()["sample_bytes"] == 0


def test_run_keeps_the_users_preloads_behind_the_library(tmp_path):
    job = record(tmp_path, "printenv", "LD_PRELOAD", env={"LD_PRELOAD": "libm.so.6 libz.so.1"}).job
    assert job.stdout == f"{LIBRARY}:libm.so.6:libz.so.1\n"


def test_run_works_from_a_path_with_a_space(tmp_path):
    shutil.copytree(COMMAND.parents[1] / "lib", tmp_path / "my tools" / "lib")
    shutil.copytree(COMMAND.parent, tmp_path / "my tools" / "bin")
    job = harness.run(tmp_path / "my tools/bin/tfleak", "run", "-o", tmp_path / "c", "--", *LOOP)
    assert "Healthy" in job.stderr


def test_a_missing_command_is_named(tmp_path):
    assert "no-such-job" in tfleak("run", "--", "no-such-job", status=127, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_an_unwritable_folder_costs_one_warning(tmp_path):
    (tmp_path / "file").touch()
    job = record(tmp_path / "file" / "capture", sys.executable, "-c", "print(1); exit(5)", status=5)
    assert job.job.stdout == "1\n"
    [warning] = job.job.stderr.splitlines()
    assert "file/capture" in warning


def test_a_folder_that_the_job_removes_costs_one_warning(tmp_path):
    source = "import os, shutil; shutil.rmtree(os.environ['TFLEAK_OUTPUT'])"
    [warning] = record(tmp_path / "capture", sys.executable, "-c", source).job.stderr.splitlines()
    assert "the folder is gone" in warning


def test_a_killed_job_gets_its_summary_and_run_dies_alike(tmp_path):
    arguments = ["--leak", "500000", "--die-under", "glibc"]
    capture = record(tmp_path, *LOOP, *arguments, flags=["--allocator", "glibc"], status=-9)
    assert "SIGKILL" in capture.job.stderr
    assert f"marked_loop.py:{harness.marked_line(LOOP[1])}" in capture.job.stderr
    assert capture.process()["ended"] == "killed"


def test_stop_after_ends_an_endless_job(tmp_path):
    capture = record(tmp_path, *LOOP, "--steps", "0", flags=["--stop-after", "50"], timeout=60)
    assert capture.process()["iterations"]["count"] == pytest.approx(50, abs=1)


def test_the_summary_covers_only_its_own_launch(tmp_path):
    record(tmp_path, *LOOP, "--leak", "500000")
    second = record(tmp_path, *LOOP)
    assert "Healthy" in second.job.stderr
    assert "Leak" not in second.job.stderr
    assert [process["verdict"] for process in second.report()["processes"]] == ["healthy", "leak"]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_arrives_exactly_once(tmp_path, send, number):
    with started(tmp_path, COUNT_SIGNALS) as (process, _):
        send(process.pid, number)
        assert process.communicate(timeout=30)[0] == f"got [{int(number)}]\n"
        assert process.returncode == 0


def test_ctrl_c_from_a_terminal_arrives_exactly_once(tmp_path):
    pid, terminal = pty.fork()
    if pid == 0:
        words = [COMMAND, "run", "-o", tmp_path, "--", sys.executable, "-c", COUNT_SIGNALS]
        os.execve(COMMAND, words, harness.environment())
    screen = b""
    with contextlib.suppress(OSError):  # EIO, once the last process has closed the terminal.
        while select.select([terminal], [], [], 30)[0]:
            screen += os.read(terminal, 4096)
            if screen == b"ready\r\n":
                os.write(terminal, b"\x03")
    os.close(terminal)
    assert os.waitpid(pid, 0)[1] == 0
    assert b"got [2]" in screen


def test_the_job_does_not_outlive_a_killed_run(tmp_path):
    with started(tmp_path, "import time; print(flush=True); time.sleep(300)") as (process, _):
        process.kill()
        # The pipe closes only when the job has gone too.
        assert process.communicate(timeout=30)[0] == ""


def test_a_stopped_run_stops_the_job_until_it_is_continued(tmp_path):
    source = "import os, time; print(os.getpid(), flush=True); time.sleep(1); print('done')"
    with started(tmp_path, source) as (process, _):
        os.killpg(process.pid, signal.SIGSTOP)
        time.sleep(0.1)
        process.send_signal(signal.SIGCONT)
        assert process.communicate(timeout=30)[0] == "done\n"


def test_report_writes_each_format_to_a_file(tmp_path):
    capture = record(tmp_path / "capture", *LOOP, "--leak", "500000")
    starts = {"json": b"{", "html": b"<!", "pprof": b"\x1f\x8b", "text": b"", "folded": b""}
    for name, start in starts.items():
        output = tmp_path / name
        assert not tfleak("report", capture.folder, "--format", name, "-o", output).stdout
        assert output.read_bytes().startswith(start)
        assert name == "pprof" or b"marked_loop.py" in output.read_bytes()
    line = f"marked_loop.py:{harness.marked_line(LOOP[1])}"
    assert line in tfleak("report", capture.folder, "--by", "line").stdout
    assert "/dev/full" in tfleak("report", capture.folder, "-o", "/dev/full", status=2).stderr
    assert "12345678" in tfleak("report", capture.folder, "--pid", "12345678", status=2).stderr
