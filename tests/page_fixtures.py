"""Fixtures that open tfleak's HTML pages in Chromium."""

import json
import shutil
import sys

import pytest
from playwright.sync_api import sync_playwright

import harness
import known_answers


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser, tmp_path):
    """Opens what a tfleak command prints. Any error, dialog or request then fails the test."""
    page = browser.new_page(
        viewport={"width": 1200, "height": 800},
        has_touch=True,
        permissions=["clipboard-read", "clipboard-write"],
    )
    address = (tmp_path / "page.html").as_uri()
    faults = []
    for event in "console", "pageerror":
        page.on(event, lambda fault: faults.append(str(fault)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url == address or faults.append(request.url))

    def open_page(command, *arguments):
        html = harness.tfleak(command, "--format", "html", *arguments).stdout
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        page.goto(address)
        return page

    yield open_page
    page.close()
    assert faults == []


@pytest.fixture
def show_saved(show, tmp_path):
    """Opens the report of a capture in tests/captures. Returns the page and its JSON process."""

    def open_saved(name):
        page = show("report", known_answers.saved(name, tmp_path).folder)
        return page, json.loads(page.locator("#data").text_content())["report"]["processes"][0]

    return open_saved


@pytest.fixture(scope="session")
def two_phases(tmp_path_factory):
    """A capture of tests/programs/two_phases.py, in a folder whose name a shell must quote."""
    folder = tmp_path_factory.mktemp("two_phases") / "it's here"
    return harness.record(folder, sys.executable, harness.PROGRAMS / "two_phases.py")
