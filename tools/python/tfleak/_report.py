"""The diagnosis of the running process."""

from __future__ import annotations

import html
import json
import warnings
from dataclasses import dataclass
from typing import Any

from tfleak import _recorder

_HOW_TO_START = """tfleak is not recording this process. Start it with one of
    tfleak run -- python script.py
    LD_PRELOAD=$(tfleak lib) python script.py
and a notebook with
    tfleak run -- jupyter lab"""


class ReportError(RuntimeError):
    """The process is recording, but its capture could not be reported."""


@dataclass(frozen=True, repr=False)
class Report:
    """A diagnosis at one moment. It prints as text, and shows as the page in a notebook."""

    data: dict[str, Any]
    """This process's entry in `tfleak report --format json`."""
    text: str
    html: str
    """The page, as one file that needs no network."""

    @property
    def verdict(self) -> str:
        """leak, gc-cycles, allocator-retention, bounded, healthy or inconclusive."""
        return str(self.data["verdict"])

    @property
    def findings(self) -> list[dict[str, Any]]:
        """The first explains the verdict."""
        return list(self.data["findings"])

    def __getitem__(self, key: str) -> Any:
        return self.data[key]

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and scripts apart from the notebook's.
        return (
            '<iframe title="tfleak report" sandbox="allow-scripts" '
            'style="width:100%;height:48em;border:0" '
            f'srcdoc="{html.escape(self.html)}"></iframe>'
        )


def report(loop: str | None = None) -> Report:
    """Diagnoses this process, up to now. With `loop`, the iterations are the marks of that name.

    If the process is not recording, this warns, and the report is inconclusive and says how to
    start. Raises ReportError if the viewer fails.
    """
    folder = _recorder.flush()
    if folder is None:
        warnings.warn(_HOW_TO_START, RuntimeWarning, stacklevel=2)
        page = f"<pre>{html.escape(_HOW_TO_START)}</pre>"
        return Report({"verdict": "inconclusive", "findings": []}, _HOW_TO_START, page)
    data, text, page = (_render(folder, loop, form) for form in ("json", "text", "html"))
    return Report(json.loads(data)["processes"][0], text.rstrip("\n"), page)


def _render(folder: str, loop: str | None, form: str) -> str:
    try:
        viewer = _recorder.view("report", folder, loop, f"--format={form}")
    except OSError as error:
        raise ReportError(f"cannot run the tfleak command: {error}") from error
    if viewer.returncode != 0:
        raise ReportError(viewer.stderr.strip() or f"tfleak ended with status {viewer.returncode}")
    return viewer.stdout
