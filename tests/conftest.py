"""Options and fixtures of the end-to-end tests. The plain helpers are in harness.py."""

import functools
from pathlib import Path

import pytest

import harness


def pytest_addoption(parser):
    parser.addoption(
        "--python",
        type=Path,
        default=harness.WHEEL_PYTHON,
        help="the Python whose TensorFlow to test (default: the official wheel's environment)",
    )
    parser.addoption("--envs", type=Path, help="the folder given to tools/make_envs.sh")
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


@pytest.fixture(scope="session")
def python(pytestconfig):
    """The path of a Python that has TensorFlow."""
    return pytestconfig.invocation_params.dir / pytestconfig.getoption("--python").expanduser()


@pytest.fixture(scope="session")
def tf_version(python):
    """That TensorFlow's version, such as (2, 19)."""
    printed = harness.run(python, "-c", "import tensorflow as tf; print(tf.__version__)").stdout
    return tuple(int(part) for part in printed.split(".")[:2])


@pytest.fixture(scope="session")
def recorded(python, tmp_path_factory):
    """`recorded(script, *arguments, flags=())` gives a Capture that tests share: never change it.

    A relative `script` is in tests/programs.
    """

    @functools.cache
    def record(script, *arguments, flags=()):
        folder = tmp_path_factory.mktemp(Path(script).stem) / "capture"
        return harness.record(folder, python, harness.PROGRAMS / script, *arguments, flags=flags)

    return record
