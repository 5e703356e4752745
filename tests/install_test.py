"""What the build leaves, and installing with pip."""

import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from harness import COMMAND, LIBRARY, ROOT, run

GLIBC = r"lib(c|m|dl|rt|pthread)\.so\.\d|ld-linux-x86-64\.so\.2"
TCMALLOC = LIBRARY.with_name("libtcmalloc_minimal.so")


def test_binaries_need_only_glibc_and_each_other():
    for binary in [COMMAND, *LIBRARY.parent.iterdir()]:
        needed = re.findall(r"NEEDED +(\S+)", run("objdump", "-p", binary).stdout)
        assert {name for name in needed if not re.fullmatch(GLIBC, name)} <= {"libtfleak_lzma.so"}
        assert "libc.so.6" in needed


def test_tcmalloc_exports_nothing_of_the_cpp_runtime():
    exports = run("nm", "-D", "--defined-only", "--just-symbols", TCMALLOC).stdout.split()
    assert {"malloc", "__libc_malloc", "tc_malloc"} <= set(exports)
    foreign = [name for name in exports if name.startswith(("_Z", "__cxa", "_Unwind", "mmap"))]
    # The search for keepers lists tcmalloc's spans with this method of its own.
    assert foreign == ["_ZN22TCMallocImplementation6RangesEPvPFvS0_PKN4base11MallocRangeEE"]


def test_tcmalloc_can_be_preloaded_by_itself(python):
    source = """
import ctypes
c = ctypes.CDLL(None)
c.malloc.restype = ctypes.c_void_p
print(c.MallocExtension_GetOwnership(ctypes.c_void_p(c.malloc(9))))
"""
    assert run(python, "-c", source, env={"LD_PRELOAD": TCMALLOC}).stdout == "1\n"  # Owned.


def test_pip_build_names_the_missing_tools(tmp_path):
    for program in ["bash", "dirname", "uname", "xargs", "echo", "head", "mktemp", "rm"]:
        (tmp_path / program).symlink_to(shutil.which(program))
    build = run(ROOT / "tools" / "python" / "stage.sh", env={"PATH": tmp_path}, status=1)
    for word in ["bazel", "patchelf", "g++", "micromamba"]:
        assert word in build.stderr


def diagnose_after_installing(requirement, python, folder):
    """Installs into a new environment, and has that tfleak explain the example's leak."""
    venv = folder / "a new venv"
    run(sys.executable, "-m", "venv", venv)
    run(venv / "bin" / "python", "-m", "pip", "install", requirement, cwd=folder, timeout=3600)
    library = Path(run(venv / "bin" / "tfleak", "lib").stdout.strip())
    assert library.is_relative_to(venv.resolve())
    example = ROOT / "examples" / "training_history.py"
    job = run(venv / "bin" / "tfleak", "run", "--", python, example, cwd=folder)
    assert re.search(r"(?is)leak.*training_history\.py:\d+", job.stderr)
    markers = run(venv / "bin" / "python", "-c", "import tfleak; print(tfleak.is_preloaded())")
    assert markers.stdout == "False\n"


@pytest.mark.slow
def test_git_url_installs_and_diagnoses_a_leak(python, tmp_path):
    diagnose_after_installing(f"git+file://{ROOT}", python, tmp_path)


@pytest.mark.slow
def test_portable_wheel_installs_and_diagnoses_a_leak(python, tmp_path):
    run(ROOT / "tools" / "wheel.sh", timeout=3600)
    [wheel] = (ROOT / "out" / "dist").glob("tfleak-*-py3-none-*manylinux_2_17_x86_64*.whl")
    names = {Path(name).name for name in zipfile.ZipFile(wheel).namelist()}
    assert {"LICENSE", "libunwind.txt", "gperftools.txt", "py.typed", TCMALLOC.name} <= names
    diagnose_after_installing(wheel, python, tmp_path)
