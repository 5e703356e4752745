"""`tfleak ab` on real jobs."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time

import pytest

import harness
from harness import COMMAND, PROGRAMS, tfleak

LOOP = (sys.executable, PROGRAMS / "marked_loop.py")
KILLED_IN_EPOCH = PROGRAMS / "killed_in_epoch.py"

# Each thread's glibc arena keeps what was freed below one small block that stays.
ARENAS = """
    import concurrent.futures, ctypes

    def work():
        blocks = [bytes(2000) + b"x" for _ in range(8000)]
        return blocks[-1]

    mark = ctypes.CDLL(None).tfleak_step
    workers = [concurrent.futures.ThreadPoolExecutor(1) for _ in range(12)]
    last = []
    for worker in workers:
        mark(None)
        last.append(worker.submit(work).result())
"""


def ab(folder, *arguments, **options):
    """The JSON result, with its variants by name."""
    result = json.loads(
        tfleak("ab", "-o", folder, "--format", "json", *arguments, **options).stdout
    )
    result["variants"] = {variant["name"]: variant for variant in result["variants"]}
    return result


def test_no_allocator_cures_a_tensorflow_leak(python, tmp_path):
    script = harness.write_script(
        tmp_path,
        """
        import tensorflow as tf

        # The growth includes the first pass, so TensorFlow starts up before it.
        kept = [tf.matmul(tf.ones([256, 8]), tf.ones([8, 256]))]
        while True:
            kept.append(tf.matmul(tf.ones([256, 8]), tf.ones([8, 256])))
        """,
    )
    text = tfleak("ab", "-o", tmp_path / "ab", "--stop-after", "200", "--", python, script).stdout
    assert "No allocator helps; the leak is at script.py:6" in text
    result = json.loads((tmp_path / "ab" / "ab.json").read_text())
    assert result["cured_by"] == []
    for variant in result["variants"]:
        assert variant["verdict"] == "leak"
        assert variant["live_growth_bytes"] == pytest.approx(200 * 256 * 256 * 4, rel=0.2)
        assert variant["peak_rss_bytes"] > variant["rss_growth_bytes"] > 0
        assert variant["seconds_per_iteration"] > 0


def test_retention_is_cured_by_lines_that_work_without_tfleak(tmp_path):
    script = harness.write_script(tmp_path, ARENAS)
    result = ab(tmp_path / "ab", "--try", "arena-max,trim,gc", "--", sys.executable, script)
    assert result["variants"]["glibc"]["verdict"] == "allocator-retention"
    assert result["cured_by"] == ["tcmalloc", "arena-max", "trim"]

    plain = script.read_text().replace("ctypes.CDLL(None).tfleak_step", "id")
    plain += "print(open('/proc/self/statm').read().split()[1])"

    def resident_pages(line):
        command = f"{line}\n{shlex.join([sys.executable, '-c', plain])}"
        return int(harness.run("sh", "-c", command).stdout)

    for name in "tcmalloc", "arena-max":
        assert result["variants"][name]["remedy"] in result["conclusion"]
        assert resident_pages(result["variants"][name]["remedy"]) < resident_pages("") / 2


def test_garbage_is_cured_by_gc_alone(tmp_path):
    result = ab(tmp_path, "--try", "gc", "--", *LOOP, "--cycles", "1000000")
    assert result["variants"]["glibc"]["verdict"] == "gc-cycles"
    assert result["cured_by"] == ["gc"]


@pytest.mark.slow
def test_collecting_does_not_change_which_loop_is_judged(python, tmp_path):
    """The script's second loop is quick, but would take longest if collections counted."""
    script = harness.ROOT / "tests" / "corpus" / "outputs_kept_in_list.py"
    result = ab(tmp_path, "--try", "gc", "--", python, script, "--steps", 60)
    assert (result["variants"]["gc"]["verdict"], result["variants"]["gc"]["effect"]) == (
        "leak",
        "none",
    )


@pytest.mark.parametrize("trainer", ["keras", pytest.param("loops", marks=pytest.mark.slow)])
def test_a_run_that_outlives_the_baseline_is_compared_by_the_same_steps(python, tmp_path, trainer):
    result = ab(tmp_path, "--", python, KILLED_IN_EPOCH, trainer, "leak", "glibc")
    glibc, tcmalloc = result["variants"].values()
    assert (glibc["status"], tcmalloc["status"]) == ("failed", "finished")
    assert (tcmalloc["verdict"], tcmalloc["effect"]) == ("leak", "none")
    assert result["iterations"]["count"] > 40
    assert tcmalloc["live_growth_bytes"] == pytest.approx(glibc["live_growth_bytes"], rel=0.2)


@pytest.mark.slow
def test_a_cure_shows_though_only_the_cured_run_ends_its_epochs(python, tmp_path):
    result = ab(tmp_path, "--try", "gc", "--", python, KILLED_IN_EPOCH, "loops", "cycles", "glibc")
    assert result["cured_by"] == ["gc"]


def test_other_allocators_are_used_or_skipped_by_package(tmp_path):
    result = ab(tmp_path, "--try", "jemalloc, mimalloc", "--", *LOOP, "--leak", "500000")
    assert result["cured_by"] == []
    for name in "jemalloc", "mimalloc":
        variant = result["variants"][name]
        if variant["status"] == "skipped":
            assert f"install the package lib{name}" in variant["detail"]
        else:
            assert variant["verdict"] == "leak"
            assert harness.Capture(tmp_path / name, None).process()["allocator"] == name


def test_repeats_are_interleaved_with_the_same_input_and_their_own_logs(tmp_path):
    (tmp_path / "input").write_text("typed\n")
    script = 'read word; echo "$word $TFLEAK_ALLOCATOR" >> order; exec "$0" "$1"'
    with (tmp_path / "input").open() as typed:
        result = ab(
            "ab", "--repeat", "2", "--", "sh", "-c", script, *LOOP, stdin=typed, cwd=tmp_path
        )
    assert (tmp_path / "order").read_text() == "typed glibc\ntyped tcmalloc\n" * 2
    glibc = result["variants"]["glibc"]
    low, high = glibc["spread"]["seconds_per_iteration"]
    assert low < glibc["seconds_per_iteration"] < high
    assert (tmp_path / "ab" / "tcmalloc-2.stdout.log").read_text() == "the job's output\n"
    assert (tmp_path / "ab" / "glibc.stderr.log").read_text() == "the job's errors\n"


def test_a_killed_variant_loses_none_of_the_others(tmp_path):
    result = ab(
        tmp_path, "--try", "trim", "--", *LOOP, "--leak", "500000", "--die-under", "tcmalloc"
    )
    assert result["variants"]["tcmalloc"]["status"] == "failed"
    assert "signal 9" in result["variants"]["tcmalloc"]["detail"]
    assert result["variants"]["trim"]["effect"] == "none"
    assert result["iterations"]["count"] == pytest.approx(100, abs=1)
    assert result["cured_by"] == []


def test_a_job_that_never_works_is_bad_usage(tmp_path):
    result = tfleak("ab", "-o", tmp_path, "--", sys.executable, "missing.py", status=2)
    assert "glibc.stderr.log" in result.stdout
    assert "no-such-job" in tfleak("ab", "-o", tmp_path, "--", "no-such-job", status=2).stderr


def test_ctrl_c_stops_even_a_stubborn_job_and_keeps_what_was_measured(tmp_path):
    command = [COMMAND, "ab", "-o", tmp_path, "--try", "gc", "--format", "json", "--", *LOOP]
    command += ["--leak", "500000", "--hang-under", "tcmalloc"]
    log = tmp_path / "tcmalloc.stdout.log"
    with subprocess.Popen(command, env=harness.environment(), stdout=subprocess.PIPE) as process:
        while process.poll() is None and not (log.exists() and log.read_text().endswith("\n")):
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        variants = json.loads(process.communicate(timeout=60)[0])["variants"]
    assert process.returncode == -signal.SIGINT
    assert [variant["status"] for variant in variants] == ["finished", "interrupted", "interrupted"]
    assert variants[0]["verdict"] == "leak"
    with pytest.raises(ProcessLookupError):
        os.kill(int(log.read_text().split()[-1]), 0)


def test_the_page_is_the_only_output(tmp_path):
    result = tfleak("ab", "-o", tmp_path, "--format", "html", "--", *LOOP)
    assert result.stdout == (tmp_path / "ab.html").read_text()
    assert "There is nothing to cure" in result.stdout
    assert "[2/2] tcmalloc" in result.stderr
