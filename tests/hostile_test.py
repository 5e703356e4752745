"""Programs that do the unexpected behave as they do without tfleak, under every allocator."""

import importlib.util
import re
import sys

import pytest

import harness
import jobs

HOSTILE = harness.PROGRAMS / "hostile.py"
MODES = {"sampled": (), "exact": ("--exact",)}


def hostile_native():
    # Binding a symbol lazily takes more stack than the tiny threads have.
    return jobs.compiled("hostile.cc", "-Wl,-z,now")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "scenario",
    [
        "short-lived-threads",
        "cancelled-threads",
        "tiny-stacks",
        "deep-recursion",
        "other-stacks",
        "load-and-unload",
        "kept-state",
        "exit-in-signal-handler",
        "failing-malloc",
        "execl",
    ],
)
def test_a_native_program_is_unharmed(tmp_path, scenario, mode):
    plugins = [
        jobs.compiled("plugin.cc", "-shared", "-fPIC", f"-DFRAME_BYTES={size}")
        for size in (8, 5000)
    ]
    capture = harness.record(
        tmp_path, hostile_native(), scenario, *plugins, flags=MODES[mode], timeout=15
    )
    # A handler that has interrupted the recorder itself cannot write the end.
    if scenario != "exit-in-signal-handler":
        assert capture.process()["ended"] == "exit"


@pytest.mark.parametrize(
    ("scenario", "printed"),
    [
        ("closed_descriptors", "0\n"),
        ("changed_directory", "[]\n"),
        ("tiny_stacks", ""),
        ("deep_recursion", ""),
        ("collections_at_the_recursion_limit", "too deep\n"),
        ("failing_malloc", ""),
        ("signals", ""),
        ("daemon_threads", ""),
    ],
)
def test_a_python_program_is_unharmed_and_diagnosed(tmp_path, scenario, printed):
    job = harness.preload("capture", *jobs.PYTHON, HOSTILE, scenario, status=7, cwd=tmp_path).job
    assert job.stdout == printed
    assert "Exception ignored" not in job.stderr
    process = harness.Capture(tmp_path / "capture", job).process()
    assert (process["verdict"], process["ended"]) == ("leak", "exit")
    assert process["findings"][0]["location"]["line"] == harness.marked_line(HOSTILE)


def test_nothing_is_written_to_a_file_that_took_the_place_of_standard_error(tmp_path):
    command = (*jobs.PYTHON, HOSTILE, "reused_standard_error")
    harness.preload("capture", *command, status=7, cwd=tmp_path)
    assert (tmp_path / "data").read_text() == ""


def test_a_short_script_finds_no_descriptor_but_its_own(tmp_path):
    script = "import os, time; time.sleep(0.02); [bytes(99999)]; print(os.listdir('/proc/self/fd'))"
    plain = harness.run(*jobs.PYTHON, "-c", script)
    assert harness.preload(tmp_path, *jobs.PYTHON, "-c", script).job.stdout == plain.stdout


def test_no_module_appears_while_the_script_iterates_over_them(tmp_path):
    script = """
import sys, time
for module in sys.modules:
    time.sleep(0.002)
    bytes(999999)
"""
    harness.preload(tmp_path, sys.executable, "-c", script)


def test_a_library_may_wait_for_threads_while_it_is_loaded(tmp_path):
    # By its path, this might be a part of TensorFlow.
    library = tmp_path / "tensorflow-plugin.so"
    library.symlink_to(jobs.compiled("threaded_constructor.cc", "-shared", "-fPIC", "-Wl,-z,now"))
    script = f"import ctypes; ctypes.CDLL({str(library)!r}); print('loaded')"
    capture = harness.preload(tmp_path / "capture", *jobs.PYTHON, "-c", script, timeout=15)
    assert capture.job.stdout == "loaded\n"


def test_a_timer_that_fires_during_the_summary_leaves_the_exit_status(tmp_path):
    script = "import os, signal; signal.setitimer(signal.ITIMER_REAL, 0.5); os._exit(7)"
    # The library launches the viewer that lies beside it; this one takes its time.
    (tmp_path / "lib").mkdir()
    (tmp_path / "bin").mkdir()
    library = tmp_path / "lib" / harness.LIBRARY.name
    library.write_bytes(harness.LIBRARY.read_bytes())
    harness.write_script(tmp_path / "bin", "#!/bin/sh\nsleep 0.7\n", "tfleak").chmod(0o755)
    env = {"LD_PRELOAD": library}
    harness.preload(tmp_path / "capture", *jobs.PYTHON, "-c", script, env=env, status=7)


@pytest.mark.parametrize("allocator", jobs.ALLOCATORS)
def test_every_form_of_allocation_works_and_is_counted(tmp_path, allocator):
    name, env = jobs.ALLOCATORS[allocator]
    program = jobs.compiled("allocation_forms.cc")
    capture = harness.record(tmp_path, program, flags=["--exact"], env=env)
    process = capture.process()
    assert process["allocator"] == name
    assert process["live_bytes_per_iteration"] == pytest.approx(int(capture.job.stdout), rel=0.01)


@pytest.mark.parametrize("chosen", ["glibc", "tcmalloc"])
@pytest.mark.parametrize("preloaded", jobs.SYSTEM_ALLOCATORS.values())
def test_the_chosen_allocator_overrides_a_preloaded_one(tmp_path, preloaded, chosen):
    program = jobs.compiled("allocation_forms.cc")
    flags = ["--allocator", chosen]
    capture = harness.record(tmp_path, program, flags=flags, env={"LD_PRELOAD": preloaded})
    assert capture.process()["allocator"] == chosen


@pytest.mark.parametrize(
    "front",
    [*jobs.SYSTEM_ALLOCATORS.values(), str(harness.LIBRARY.with_name("libtcmalloc_minimal.so"))],
    ids=[*jobs.SYSTEM_ALLOCATORS, "bundled"],
)
def test_an_allocator_in_front_does_no_harm_and_is_named(tmp_path, front):
    env = {"LD_PRELOAD": f"{front}:{harness.LIBRARY}"}
    # mimalloc's own operator new aborts when it fails.
    harness.run(jobs.compiled("allocation_forms.cc"), "--no-failures", env=env)
    capture = harness.preload(tmp_path, *jobs.PYTHON, "-c", "pass", env=env)
    assert f"{front} comes before libtfleak.so" in capture.job.stderr
    assert capture.process()["verdict"] != "healthy"


def test_stacks_go_on_above_a_frame_that_realigns_the_stack(tmp_path):
    program = jobs.compiled("realigned.cc", "-O2", "-fno-ipa-cp")
    process = harness.record(tmp_path, program, flags=["--exact"]).process()
    stacks = {
        tuple(process["frames"][frame]["function"] for frame in row["native_frames"][:2])
        for row in process["by_stack"]
    }
    assert stacks == {("Realigned", "main"), ("Realigned", "Detour")}


def test_a_program_may_replace_new_and_delete(tmp_path):
    harness.record(tmp_path, jobs.compiled("replaced_new.cc"))


@pytest.mark.parametrize("runs", [3, pytest.param(200, marks=pytest.mark.slow)])
@pytest.mark.parametrize("allocator", jobs.ALLOCATORS)
def test_threads_that_fork_neither_crash_nor_hang(tmp_path, allocator, runs):
    env = jobs.ALLOCATORS[allocator][1]
    for seed in range(runs):
        flags = MODES["exact" if seed % 3 == 2 else "sampled"]
        program = jobs.compiled("stress.cc")
        harness.record(tmp_path / str(seed), program, seed, flags=flags, env=env, timeout=15)


def test_ten_million_iterations_leave_a_small_capture(tmp_path):
    capture = harness.record(tmp_path, hostile_native(), "ten-million-iterations")
    process = capture.process()
    assert (process["verdict"], process["iterations"]["count"]) == ("healthy", 10_000_000)
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 32 << 20
    assert process["peak_rss_bytes"] < 32 << 20


def outcomes(suite, folder, env):
    result = harness.run(
        sys.executable, "-m", "test", "-v", suite, status=None, env=env, cwd=folder, timeout=900
    )
    failures = re.findall(r"^(?:FAIL|ERROR): .*", result.stdout, re.MULTILINE)
    totals = re.findall(r"^(?:Ran \d+ tests|OK.*|FAILED.*)", result.stdout, re.MULTILINE)
    return result.returncode, failures, totals


@pytest.mark.parametrize(
    "suite",
    [
        "test_os",
        *(
            pytest.param(f"test_{name}", marks=pytest.mark.slow)
            for name in ("ctypes", "gc", "threading", "subprocess")
        ),
    ],
)
def test_cpythons_own_suites_agree_with_and_without_the_preload(tmp_path, suite):
    if importlib.util.find_spec(f"test.{suite}") is None:
        pytest.skip("this Python comes without its tests; Debian has them in libpython3-testsuite")
    plain = outcomes(suite, tmp_path, {})
    assert plain[2], "the suite did not run"
    assert outcomes(suite, tmp_path, jobs.preloaded(tmp_path / "capture")) == plain
