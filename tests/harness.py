"""Runs programs under the tfleak that tools/build.sh left in out/, and reads their reports."""

import json
import os
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = ROOT / "tests" / "programs"
COMMAND = ROOT / "out" / "bin" / "tfleak"
LIBRARY = ROOT / "out" / "lib" / "libtfleak.so"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tfleak"
WHEEL_PYTHON = CACHE / "venv" / "bin" / "python"


def environment(extra=None):
    """The environment of a test's child, plus `extra`, in which None unsets a variable."""
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("TFLEAK_", "LD_PRELOAD"))}
    # Whether oneDNN, and with it the BFC pool, is on would otherwise depend on the processor.
    variables.update(TF_ENABLE_ONEDNN_OPTS="1", TF_CPP_MIN_LOG_LEVEL="2")
    variables.update(extra or {})
    return {k: str(v) for k, v in variables.items() if v is not None}


def run(*command, status=0, env=None, timeout=300, **options):
    """Runs a command and returns its output as text. It must exit with `status`, unless None."""
    result = subprocess.run(
        [word if isinstance(word, bytes) else str(word) for word in command],
        env=environment(env),
        timeout=timeout,
        check=False,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        **options,
    )
    assert status in (None, result.returncode), (
        f"{command} exited with {result.returncode}\n{result.stdout[-3000:]}{result.stderr[-3000:]}"
    )
    return result


def tfleak(*arguments, **options):
    """Runs the tfleak command; takes the options of `run`."""
    return run(COMMAND, *arguments, **options)


def write_script(folder, source, name="script.py"):
    """Writes dedented `source` to a file and returns its path."""
    path = folder / name
    path.write_text(textwrap.dedent(source).lstrip("\n"), encoding="utf-8")
    return path


def marked_line(script, mark="# culprit"):
    """The number of the one line of `script` that carries `mark`."""
    lines = Path(script).read_text(encoding="utf-8").splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if mark in line]
    return number


@dataclass
class Capture:
    """A finished run: its capture folder, and the job's own status and output."""

    folder: Path
    job: subprocess.CompletedProcess

    def report(self, *flags):
        """The JSON report."""
        return json.loads(tfleak("report", self.folder, "--format", "json", *flags).stdout)

    def process(self, *flags):
        """The report's worst process."""
        return self.report(*flags)["processes"][0]


def record(folder, *command, flags=(), **options):
    """Runs `command` through `tfleak run`, with its `flags`, into `folder`."""
    return Capture(folder, tfleak("run", "-o", folder, *flags, "--", *command, **options))


def preload(folder, *command, env=None, **options):
    """Runs `command` with plain LD_PRELOAD, into `folder`."""
    env = {"LD_PRELOAD": LIBRARY, "TFLEAK_OUTPUT": folder, **(env or {})}
    return Capture(folder, run(*command, env=env, **options))
