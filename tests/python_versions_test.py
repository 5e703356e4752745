"""Stacks, loops and pymalloc, on the Python under test or on each in the folder of --envs."""

import functools
import re

import pytest

import harness
from capture_records import Records

SCRIPT = harness.PROGRAMS / "small_objects.py"
BYTES_PER_ITERATION = 200 * (433 + 8)


def evaluate(interpreter, expression):
    return harness.run(interpreter, "-c", f"import sys, sysconfig; print({expression})").stdout


@functools.cache
def row_of(interpreter):
    """The numbers and the opcodes of the version's row, or None."""
    minor = int(evaluate(interpreter, "sys.version_info[1]"))
    source = (harness.ROOT / "interpose" / "probes" / "python" / "layout.cc").read_text()
    row = re.search(rf'\{{({minor}, [^"]*)([^}}]*)\}}', source)
    return row and (re.findall(r"-?\d+", row[1]), re.sub(r'["\s]', "", row[2]))


def test_the_layout_matches_the_headers_and_the_opcode_tables(tmp_path, interpreter):
    if row_of(interpreter) is None:
        pytest.skip("this version has no row")
    numbers, opcodes = row_of(interpreter)
    headers = evaluate(interpreter, "sysconfig.get_path('include')").strip()
    harness.run("gcc", f"-I{headers}", harness.PROGRAMS / "python_layout.c", cwd=tmp_path)
    assert harness.run(tmp_path / "a.out").stdout.split() == numbers
    assert (
        harness.run(interpreter, harness.PROGRAMS / "python_opcodes.py").stdout.strip() == opcodes
    )


def check_counts(tmp_path, interpreter, program, launcher=()):
    if row_of(interpreter) is None:
        pytest.skip("this version has no row")
    script, library = harness.PROGRAMS / program, tmp_path / "libtensorflow.so"
    harness.run("gcc", "-shared", "-fPIC", harness.PROGRAMS / "empty_tensorflow.c", "-o", library)
    harness.preload(tmp_path, interpreter, *launcher, script, library)
    expected = [
        (number, comment[1], int(comment[2]))
        for number, line in enumerate(script.read_text().splitlines(), 1)
        if (comment := re.search(r"# (\w+) (\d+)$", line))
    ]
    loops = Records(tmp_path).loops()
    assert sorted((loop.line, loop.kind, loop.passes) for loop in loops if loop.line) == expected


@pytest.mark.parametrize("launcher", [(), ("-m", "cProfile", "-o", "/dev/null")], ids=["", "run"])
def test_every_loop_and_request_gets_its_true_count(tmp_path, interpreter, launcher):
    check_counts(tmp_path, interpreter, "counted_loops.py", launcher)


def test_greenlets_that_take_turns_are_counted_apart(tmp_path, interpreter):
    if harness.run(interpreter, "-c", "import greenlet", status=None).returncode != 0:
        pytest.skip("this Python has no greenlet")
    check_counts(tmp_path, interpreter, "counted_greenlets.py")


@pytest.mark.parametrize(
    ("options", "tool", "env"),
    [
        pytest.param((), "", {}, id="plain"),
        pytest.param((), "", {"PYTHONMALLOC": "malloc"}, id="malloc"),
        pytest.param((), "", {"PYTHONMALLOC": "debug"}, id="debug"),
        pytest.param(("-X", "dev"), "", {}, id="dev"),
        pytest.param(("-X", "tracemalloc"), "", {}, id="tracemalloc-at-start"),
        pytest.param((), "tracemalloc", {}, id="tracemalloc"),
        pytest.param((), "tracing", {}, id="tracing"),
    ],
)
def test_small_objects_get_their_stack(tmp_path, interpreter, options, tool, env):
    capture = harness.preload(tmp_path, interpreter, "-S", *options, SCRIPT, tool, env=env)
    # 3.7 has no way to call the collector's callback at the recursion limit, and says so.
    if evaluate(interpreter, "sys.version_info[1]") != "7\n":
        assert "Exception ignored" not in capture.job.stderr
    process = capture.process()
    if row_of(interpreter) is None:
        assert any("unknown to tfleak" in warning for warning in process["warnings"])
        assert process["verdict"] != "healthy"
        return
    finding = process["findings"][0]
    assert process["verdict"] == "leak"
    # tracemalloc keeps a record of each object, on the same line.
    assert 0.7 < finding["bytes_per_iteration"] / BYTES_PER_ITERATION < 1.6
    assert [(frame["function"], frame["line"]) for frame in finding["python_stack"]] == [
        ("größen", harness.marked_line(SCRIPT)),
        ("fill", harness.marked_line(SCRIPT, "# caller")),
        ("<module>", harness.marked_line(SCRIPT, "# outermost")),
    ]


def test_garbage_is_seen_in_a_program_that_never_imports_gc(tmp_path, interpreter):
    script = harness.write_script(
        tmp_path,
        """
        import sys, time

        for _ in range(250):
            block = [b"x" * (len(sys.argv) << 19)]
            block.append(block)
            time.sleep(0.008)
        print(*{"gc", "atexit"} & set(sys.modules))
        """,
    )
    capture = harness.preload(tmp_path / "capture", interpreter, "-S", script)
    if row_of(interpreter) is not None:
        assert capture.process()["verdict"] == "gc-cycles"
    # Importing them would move the collector's schedule, and with it the job's peak.
    if int(evaluate(interpreter, "sys.version_info[1]")) >= 10:
        assert capture.job.stdout.split() == []


LEAKING_LOOP = """
import ctypes, time

step = ctypes.PyDLL(None).tfleak_step  # It keeps the GIL.
kept = []
for _ in range(100):
    step(None)
    kept.append(bytearray(1 << 20))
    time.sleep(0.02)
print("done", flush=True)
"""


def script_with_subinterpreter(folder, interpreter, inside, after=""):
    if harness.run(interpreter, "-c", "import _testcapi", status=None).returncode != 0:
        pytest.skip("this Python comes without _testcapi")
    source = f"import _testcapi\nassert _testcapi.run_in_subinterp({inside!r}) == 0\n{after}"
    return harness.write_script(folder, source)


@pytest.mark.parametrize("flags", [(), ("--stop-after", "50")], ids=["", "stop"])
def test_a_leak_in_a_subinterpreter_does_not_hang_the_job(tmp_path, interpreter, flags):
    script = script_with_subinterpreter(tmp_path, interpreter, LEAKING_LOOP)
    capture = harness.record(tmp_path / "out", interpreter, "-S", script, flags=flags, timeout=30)
    assert capture.job.stdout == "done\n"
    process = capture.process()
    assert process["verdict"] == "leak"
    assert "subinterpreter" in process["why_no_keepers"]
    assert any("--stop-after waits" in text for text in process["warnings"]) == bool(flags)


def test_a_subinterpreter_that_has_ended_costs_no_keeper(tmp_path, interpreter):
    inside = "import atexit, gc\nblocks = [bytearray(1 << 20) for _ in range(100)]"
    script = script_with_subinterpreter(tmp_path, interpreter, inside, after=LEAKING_LOOP)
    capture = harness.record(tmp_path / "out", interpreter, "-S", script, timeout=30)
    assert capture.job.stdout == "done\n"
    assert capture.process()["findings"][0]["kept_by"]["name"] == "kept"
