"""Options and fixtures of the end-to-end tests. The plain helpers are in harness.py."""

import functools
import signal
import sys
import textwrap
from pathlib import Path

import pytest

import harness
import keeper_cases

pytest.register_assert_rewrite("known_answers")


def pytest_addoption(parser):
    parser.addoption(
        "--python",
        type=Path,
        default=harness.WHEEL_PYTHON,
        help="the Python whose TensorFlow to test (default: the official wheel's environment)",
    )
    parser.addoption("--envs", type=Path, help="the folder given to tools/make_envs.sh")
    parser.addoption(
        "--save-captures", action="store_true", help="save the corpus's runs in tests/captures"
    )
    parser.addoption("--gpu", action="store_true", help="use the real GPU, not the stand-in driver")
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_configure():
    # A shell's background job ignores these, and the jobs that the tests signal would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)


def pytest_generate_tests(metafunc):
    """Runs a test that asks for `interpreter` with the Python under test, or each one in --envs."""
    if "interpreter" not in metafunc.fixturenames:
        return
    envs = metafunc.config.getoption("--envs")
    if envs:
        pythons = sorted(envs.expanduser().resolve().glob("*/bin/python"))
        if not pythons:
            raise pytest.UsageError(f"{envs} holds no environment; tools/make_envs.sh makes them")
    else:
        pythons = [python_under_test(metafunc.config)]
    metafunc.parametrize("interpreter", pythons, ids=lambda path: path.parents[1].name)


def python_under_test(config):
    return config.invocation_params.dir / config.getoption("--python").expanduser()


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


@pytest.fixture(scope="session")
def python(pytestconfig):
    """The path of a Python that has TensorFlow."""
    return python_under_test(pytestconfig)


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


@pytest.fixture
def process_of(tmp_path, python):
    """`process_of(source, env=None)` records a script, and gives its report's worst process."""

    def record(source, env=None):
        script = harness.write_script(tmp_path, source)
        return harness.record(tmp_path / "capture", python, script, env=env).process()

    return record


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("library") / "libtensorflow.so"
    harness.run("gcc", "-shared", "-fPIC", harness.PROGRAMS / "empty_tensorflow.c", "-o", path)
    return path


@pytest.fixture
def record(tmp_path, library):
    """Runs pieces of source after keeper_cases.PRELUDE, with no TensorFlow and no summary."""

    def run(*pieces, interpreter=sys.executable, env=None, **options):
        source = keeper_cases.PRELUDE + "".join(map(textwrap.dedent, pieces))
        command = (interpreter, "-S", harness.write_script(tmp_path, source), library)
        env = {"TFLEAK_ROOT": "test", **(env or {})}
        return harness.preload(tmp_path / "capture", *command, env=env, **options)

    return run
