"""The programs in corpus/, their model-labelled answers, and the captures saved of them."""

import json
import shutil
from dataclasses import dataclass

import pytest

import fake_gpu
import harness

FOLDER = harness.ROOT / "tests" / "corpus"
CAPTURES = harness.ROOT / "tests" / "captures"
MARK = "# culprit"


@dataclass
class Run:
    """One program on one TensorFlow, or its cured twin."""

    truth: dict
    fixed: bool

    @property
    def name(self):
        truth = self.truth
        parts = [truth["case"], truth["tensorflow"], *truth.get("environment", {}).values()]
        return "-".join(parts + ["fixed"] * self.fixed)

    @property
    def source(self):
        return (FOLDER / f"{self.truth['case']}.py").read_text()

    def record(self, folder, python, flags=()):
        """Runs it as `folder`/train.py, so that nothing but its behaviour tells it apart."""
        folder.mkdir(exist_ok=True)
        harness.write_script(folder, self.source.replace(f"  {MARK}", ""), "train.py")
        env = dict(self.truth.get("environment", {}))
        if self.truth.get("group") == "gpu":
            env.update(fake_gpu.environment(python))
        command = [python, "train.py", *["--fixed"] * self.fixed]
        status = 0 if self.fixed else self.truth.get("exit", 0)
        return harness.record(
            folder / "capture", *command, flags=flags, env=env, cwd=folder, status=status
        )

    def check(self, process):
        """Asserts that a report's process has this run's answers."""
        if self.fixed:
            assert process["verdict"] not in ("leak", "gc-cycles", "inconclusive")
            return
        assert process["verdict"] in self.truth.get("verdict", process["verdict"])
        top = next(iter(process["findings"]), {})
        self._check_names(top)
        self._check_sizes(process, top)
        if self.truth.get("line"):
            lines = self.source.splitlines()
            assert top["location"]["file"].endswith("train.py")
            own = [
                p for p in [top["location"], *top["python_stack"]] if p["file"].endswith("train.py")
            ]
            assert any(MARK in lines[place["line"] - 1] for place in own)

    def _check_names(self, top):
        keeper = top.get("kept_by")
        names = {
            "cause": top.get("cause"),
            "op": (top.get("kernel") or {}).get("op"),
            "holder": (top.get("dataset") or {}).get("holder"),
            "device": top.get("device"),
            "kept_by": keeper and f"{keeper['name']} ({keeper['type']})",
            "says": f"{top.get('explanation')} {top.get('advice')}",
        }
        for key in names.keys() & self.truth.keys():
            words = self.truth[key] if isinstance(self.truth[key], list) else [self.truth[key]]
            assert any(word in (names[key] or "") for word in words), f"{key} is {names[key]}"

    def _check_sizes(self, process, top):
        truth = self.truth
        if "steps" in truth:
            slack = min(2, truth["steps"] // 8)
            assert process["iterations"]["count"] == pytest.approx(truth["steps"], abs=slack)
        on_device = "device" in truth
        rate = top["bytes_per_iteration"] if on_device else process["live_bytes_per_iteration"]
        if "bytes_per_step" in truth:
            assert top["bytes_per_iteration"] >= rate * truth.get("first_share", 0.25)
        sizes = {
            "bytes_per_step": rate,
            "live_bytes": top.get("live_bytes"),
            "ceiling_bytes": (top.get("kept_by") or {}).get("ceiling_bytes"),
            "requested_bytes": (process["out_of_memory"] or {}).get("requested_bytes"),
        }
        for key in sizes.keys() & truth.keys():
            assert sizes[key] == pytest.approx(truth[key], rel=1 / 3), key


def saved(name, tmp_path):
    """A copy of the saved capture of that run, since a report may write to its folder."""
    return harness.Capture(shutil.copytree(CAPTURES / name, tmp_path / name), None)


CASES = [Run(truth, False) for truth in json.loads((FOLDER / "truth.json").read_text())]
RUNS = CASES + [Run(case.truth, True) for case in CASES if '"--fixed"' in case.source]
