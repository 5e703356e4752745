"""Jobs of many processes, on one host and in clusters on loopback."""

import contextlib
import json
import os
import shutil
import socket

import pytest

import harness
import jobs

WORKERS = harness.PROGRAMS / "workers.py"
STEPPING = (*jobs.PYTHON, harness.PROGRAMS / "stepping.py")


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_the_leaking_worker_comes_first_and_the_healthy_ones_are_folded(tmp_path, method):
    capture = harness.preload(tmp_path, *jobs.PYTHON, WORKERS, method)
    pids = sorted(entry.split() for entry in capture.job.stdout.split(";") if entry)
    *healthy, leaking = [int(pid) for _, pid in pids]
    worst, *others = capture.report()["processes"]
    assert (worst["pid"], worst["verdict"], worst["ended"]) == (leaking, "leak", "exit")
    assert worst["findings"][0]["location"]["line"] == harness.marked_line(WORKERS)
    assert worst["findings"][0]["live_bytes"] < 15_000_000  # The parent's 50 MB are not its own.
    [folded] = [process for process in others if process["pid"] in healthy]
    assert folded["verdict"] == "healthy"
    assert {each["pid"] for each in (folded, *folded["alike"])} >= set(healthy)
    assert capture.job.stderr.count("tfleak report") == 1


def test_a_child_started_with_other_variables_and_directory_joins_the_capture(tmp_path):
    script = f"import subprocess; subprocess.run({list(map(str, STEPPING))}, cwd='/', check=True)"
    env = {"LD_PRELOAD": harness.LIBRARY}
    job = harness.run(*jobs.PYTHON, "-c", script, env=env, cwd=tmp_path)
    [folder] = tmp_path.iterdir()
    child, parent = harness.Capture(folder, job).report()["processes"]
    assert (child["verdict"], child["parent_pid"]) == ("leak", parent["pid"])
    assert child["run"] == parent["run"]


def test_each_program_of_an_exec_has_its_own_record(tmp_path):
    statement = "os.execv(sys.executable, [sys.executable, '-S', '-c', 'print(7)'])"
    capture = harness.preload(tmp_path, *STEPPING, statement)
    before, after = capture.report()["processes"]
    assert (before["verdict"], before["ended"], before["pid"]) == ("leak", "exit", after["pid"])
    assert capture.job.stdout == "7\n"
    assert capture.job.stderr.count("tfleak report") == 1


def test_recording_goes_on_after_an_exec_that_failed(tmp_path):
    statement = """
try: os.execv("/", ["nothing"])
except OSError: leak(100); os.kill(os.getpid(), 9)
"""
    process = harness.preload(tmp_path, *STEPPING, statement, status=-9).process()
    assert process["ended"] == "killed"
    assert process["iterations"]["count"] > 150


def test_helpers_of_a_job_leave_no_record(tmp_path):
    statement = """
import subprocess
os.system("true | cat")
subprocess.run(["sh", "-c", "ls >/dev/null"], check=True)
os.waitpid(os.posix_spawn("/bin/true", ["true"], os.environ), 0)
"""
    assert len(jobs.all_processes(harness.preload(tmp_path, *STEPPING, statement).report())) == 1


def test_other_programs_under_the_preload_leave_no_trace(tmp_path):
    script = "ls; g++ --version >/dev/null; env | grep -c ^TFLEAK_; ls /proc/self/fd | wc -l"
    plain = harness.run("bash", "-c", script, cwd=tmp_path)
    job = harness.run("bash", "-c", script, env={"LD_PRELOAD": harness.LIBRARY}, cwd=tmp_path)
    assert (job.stdout, job.stderr, os.listdir(tmp_path)) == (plain.stdout, "", [])


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [("none", 0, ""), ("overflow", 1, "heap-buffer-overflow"), ("reuse", 1, "use-after-free")],
)
def test_a_program_with_the_address_sanitizer_runs_and_is_checked(fault, status, words):
    program = jobs.compiled("sanitized.cc", "-fsanitize=address")
    # Its leak checker needs ptrace, which a container may forbid.
    env = {"LD_PRELOAD": harness.LIBRARY, "ASAN_OPTIONS": "detect_leaks=0"}
    assert words in harness.run(program, fault, env=env, status=status).stderr


def test_python_under_the_address_sanitizer_is_diagnosed(tmp_path):
    runtime = harness.run("g++", "-print-file-name=libasan.so").stdout.strip()
    env = {"LD_PRELOAD": f"{harness.LIBRARY}:{runtime}", "ASAN_OPTIONS": "detect_leaks=0"}
    script = """
import ctypes
rows = []
for _ in range(100):
    ctypes.CDLL(None).tfleak_step(None)
    rows.append(bytes(100_000))
"""
    finding = harness.preload(tmp_path, *jobs.PYTHON, "-c", script, env=env).process()["findings"][
        0
    ]
    assert (finding["kind"], finding["kept_by"]["name"]) == ("leak", "rows")
    assert finding["native_stack"]


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_the_programs_of_a_shell_script_are_one_run(tmp_path, shell):
    script = '"$@"; "$@" "leak(100)"; echo "$GREETING"'
    capture = harness.record(tmp_path, shell, "-c", script, "-", *STEPPING, env={"GREETING": "hi"})
    processes = capture.report()["processes"]
    assert capture.job.stdout == "hi\n"
    assert processes[0]["verdict"] == "leak"
    assert len({process["run"] for process in processes}) == 1


def ranks_by_run(folder):
    runs = {}
    for process in harness.Capture(folder, None).report()["processes"]:
        ranks = runs.setdefault(process["run"], [])
        ranks += [each["rank"] for each in (process, *process["alike"])]
    return sorted(sorted(ranks) for ranks in runs.values())


def test_slurms_variables_tie_tasks_together_and_keep_jobs_apart(tmp_path):
    for job, task in [(4711, 0), (4711, 1), (4712, 0)]:
        env = {"SLURM_JOB_ID": job, "SLURM_STEP_ID": 0, "SLURM_PROCID": task}
        harness.preload(tmp_path, *STEPPING, env=env)
    assert ranks_by_run(tmp_path) == [["0"], ["0", "1"]]


def test_a_cluster_that_is_started_again_is_another_run(tmp_path):
    config = {"cluster": {"worker": ["localhost:1"]}, "task": {"type": "worker", "index": 0}}
    for _ in range(2):
        harness.preload(tmp_path, *STEPPING, env={"TF_CONFIG": json.dumps(config)})
    assert ranks_by_run(tmp_path) == [["worker:0"], ["worker:0"]]


@pytest.mark.parametrize("shared", [True, False], ids=["one-folder", "copied-together"])
def test_hosts_with_equal_pids_keep_their_records(tmp_path, shared):
    isolated = ("unshare", "-r", "--uts", "--pid", "--fork", "--mount-proc")
    if harness.run(*isolated, "true", status=None).returncode != 0:
        pytest.skip("needs namespaces for a host name and pids of its own")
    for host in ("alpha", "beta"):
        folder = tmp_path / ("all" if shared else host)
        script = f'hostname {host} && LD_PRELOAD=$0 exec "$@"'
        env = {"TFLEAK_OUTPUT": folder, "TFLEAK_RUN_ID": "together"}
        harness.run(*isolated, "sh", "-c", script, harness.LIBRARY, *STEPPING, env=env)
        if not shared:
            shutil.copytree(folder, tmp_path / "all", dirs_exist_ok=True)
    report = harness.Capture(tmp_path / "all", None).report()
    found = sorted((each["host"], each["pid"]) for each in jobs.all_processes(report))
    assert found == [("alpha", 1), ("beta", 1)]
    assert {process["run"] for process in report["processes"]} == {"together"}


@pytest.mark.parametrize("launch", ["preload", "outside", "inside"])
def test_mpirun(tmp_path, launch):
    mpirun = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--host", "localhost:2", "-n", 2)
    tfleak = (harness.COMMAND, "run", "-o", tmp_path, "--")
    variables = ("-x", f"LD_PRELOAD={harness.LIBRARY}", "-x", f"TFLEAK_OUTPUT={tmp_path}")
    launcher = {
        "preload": (*mpirun, *variables),
        "outside": (*tfleak, *mpirun),
        "inside": (*mpirun, *tfleak),
    }[launch]
    statement = "kept *= 0; os.environ['OMPI_COMM_WORLD_RANK'] == '1' and leak(300)"
    harness.run(*launcher, *STEPPING, statement, env={"OMPI_MCA_oob_tcp_if_include": "lo"})
    processes = harness.Capture(tmp_path, None).report()["processes"]
    assert (processes[0]["rank"], processes[0]["verdict"]) == ("1", "leak")
    assert "0" in [each["rank"] for each in jobs.all_processes({"processes": processes})]
    assert len({process["run"] for process in processes}) == 1


def test_the_ranks_of_mpichs_mpiexec_are_one_run_and_the_next_job_another(tmp_path):
    mpiexec = ("mpiexec.hydra", "-launcher", "fork", "-localhost", "127.0.0.1", "-n", 2)
    statement = "kept *= 0; os.environ['PMI_RANK'] == '1' and leak(300)"
    for _ in range(2):
        harness.run(*mpiexec, harness.COMMAND, "run", "-o", tmp_path, "--", *STEPPING, statement)
    processes = harness.Capture(tmp_path, None).report()["processes"]
    assert len({process["run"] for process in processes}) == 2
    assert harness.tfleak("check", tmp_path, "--last-run", status=1)


def free_addresses(count):
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("localhost", 0))) for _ in range(count)
        ]
        return [f"localhost:{server.getsockname()[1]}" for server in servers]


def test_multi_worker_mirrored_strategy(tmp_path, python, tf_version):
    if tf_version < (2, 4):
        pytest.skip("the strategy was experimental before TensorFlow 2.4")
    script = harness.PROGRAMS / "multi_worker.py"
    cluster = {"worker": free_addresses(2)}

    def worker(index):
        config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        return jobs.background(
            python, script, env={**jobs.preloaded(tmp_path), "TF_CONFIG": config}
        )

    with worker(0) as first, worker(1) as second:
        for job in (first, second):
            printed = job.communicate(timeout=200)
            assert job.returncode == 0, printed
    worst, other = harness.Capture(tmp_path, None).report()["processes"]
    assert (worst["rank"], worst["verdict"]) == ("worker:1", "leak")
    assert (other["rank"], other["verdict"], other["run"]) == ("worker:0", "healthy", worst["run"])
    assert worst["findings"][0]["location"]["line"] == harness.marked_line(script)
