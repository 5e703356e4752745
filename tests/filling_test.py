"""Arrays that are allocated whole, and mapped files, which take memory as they are written."""

import pytest

import harness

PRELUDE = """
    import ctypes, os, sys
    import numpy as np
    step = ctypes.CDLL(None).tfleak_step
    ROW = 25000  # 100 kB
"""


@pytest.fixture
def process_of(tmp_path, python):
    def record(source, status=0):
        script = harness.write_script(tmp_path, PRELUDE + source)
        process = harness.record(tmp_path / "capture", python, script, status=status).process()
        return process, script

    return record


@pytest.mark.parametrize("rows", [5000, 100_000], ids=["500 MB", "10 GB"])
def test_a_replay_buffer_is_bounded_with_its_line_rate_and_ceiling(process_of, rows):
    process, script = process_of(f"""
    try:
        replay = np.zeros(({rows}, ROW), np.float32)  # culprit
    except MemoryError:
        sys.exit()
    for row in range(600):
        step(None)
        replay[row] = 1
    """)
    if process["iterations"]["count"] != 600:
        pytest.skip("this machine does not grant so large an array")
    top = process["findings"][0]
    assert (process["verdict"], top["cause"]) == ("bounded", "preallocated")
    assert top["location"]["line"] == harness.marked_line(script)
    assert top["bytes_per_iteration"] == pytest.approx(100_000, rel=0.1)
    assert top["ceiling_bytes"] == pytest.approx(rows * 100_000, rel=0.02)


def test_arrays_that_will_not_fit_together_get_a_warning(process_of):
    process, _ = process_of("""
    rows = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 400000
    fields = [np.empty((rows, ROW), np.float32) for _ in range(5)]
    for row in range(200):
        step(None)
        for field in fields:
            field[row] = 1
    """)
    assert process["verdict"] == "bounded"
    assert "does not fit" in process["warnings"][0]


def test_a_ring_that_is_full_has_stopped(process_of):
    process, _ = process_of("""
    ring = np.zeros((500, ROW), np.float32)
    for row in range(2000):
        step(None)
        ring[row % 500] = 1
    """)
    top = process["findings"][0]
    assert (process["verdict"], top["cause"], top["bound"]) == ("bounded", "preallocated", "filled")
    assert top["live_bytes"] == pytest.approx(50e6, rel=0.1)


def test_a_leak_beside_a_filling_array_is_a_leak(process_of):
    process, script = process_of("""
    replay, kept = np.zeros((5000, ROW), np.float32), []
    for row in range(600):
        step(None)
        replay[row] = 1
        kept.append(np.ones(5000))  # culprit
    """)
    leak, filling = process["findings"]
    assert (process["verdict"], filling["cause"]) == ("leak", "preallocated")
    assert leak["location"]["line"] == harness.marked_line(script)


@pytest.mark.parametrize(
    "body",
    ["pass", "if row == 300: table = None", "if row % 20 == 0: table = np.zeros((600, ROW))"],
    ids=["only read", "freed unwritten", "made anew"],
)
def test_an_array_that_takes_no_more_memory_is_healthy(process_of, body):
    process, _ = process_of(f"""
    table = np.zeros((600, ROW), np.float32)
    for row in range(600):
        step(None)
        table is None or table[row].sum()
        {body}
    """)
    assert process["verdict"] == "healthy"


def test_a_few_chunks_that_are_filled_in_turn_and_kept_are_a_leak(process_of):
    process, _ = process_of("""
    chunks = []
    for row in range(1000):
        step(None)
        if row % 400 == 0:
            chunks.append(np.empty((400, ROW), np.float32))
        chunks[-1][row % 400] = 1
    """)
    assert process["verdict"] == "leak"
    assert process["findings"][0]["bytes_per_iteration"] == pytest.approx(100_000, rel=0.1)


@pytest.fixture
def on_disk(tmp_path):
    if harness.run("stat", "-f", "-c", "%T", tmp_path).stdout.strip() == "tmpfs":
        pytest.skip("the folder for temporary files is in memory")


def host_of(process):
    return process["loops"][0]["memories"][0]


@pytest.mark.parametrize("use", ["rows[row] = 1", "rows[row].sum()"])
def test_the_pages_of_a_file_on_disk_are_no_growth(process_of, on_disk, use):
    process, _ = process_of(f"""
    np.ones((500, ROW), np.float32).tofile(__file__ + ".rows")
    rows = np.memmap(__file__ + ".rows", np.float32, shape=(500, ROW))
    for row in range(500):
        step(None)
        {use}
    """)
    assert (process["verdict"], host_of(process)["rule"]) == ("healthy", "pages-of-disk")
    assert host_of(process)["evidence"]["on_disk"] == pytest.approx(45e6, rel=0.15)


def test_a_leak_is_found_beside_a_file_on_disk(process_of, on_disk):
    process, _ = process_of("""
    rows = np.memmap(__file__ + ".rows", np.float32, "w+", shape=(500, 10 * ROW))
    kept = []
    for row in range(500):
        step(None)
        rows[row] = 1
        kept.append(rows[row, :ROW].copy())
    """)
    assert (process["verdict"], process["findings"][0]["kept_by"]["name"]) == ("leak", "kept")


def test_mappings_of_files_that_pile_up_are_not_healthy(process_of):
    process, _ = process_of("""
    np.ones(ROW, np.float32).tofile(__file__ + ".rows")
    shards = []
    for row in range(500):
        step(None)
        shards.append(np.memmap(__file__ + ".rows", np.float32, "r"))
        shards[-1].sum()
    """)
    assert process["verdict"] == "inconclusive"
    assert "MB in mapped files" in host_of(process)["reason"]


def test_a_file_in_memory_that_fills_is_neither_healthy_nor_a_leak(process_of):
    process, _ = process_of("""
    rows = np.memmap(open(os.memfd_create("rows"), "r+b"), np.float32, "w+", shape=(500, ROW))
    for row in range(500):
        step(None)
        rows[row] = 1
    """)
    assert process["verdict"] == "inconclusive"
    assert "MB in mapped files" in host_of(process)["reason"]


def test_a_file_in_memory_is_not_taken_for_a_disk_after_a_lack_of_descriptors(process_of):
    process, _ = process_of("""
    import resource
    rows = np.memmap(open(os.memfd_create("rows"), "r+b"), np.float32, "w+", shape=(600, ROW))
    np.ones((500, ROW), np.float32).tofile(__file__ + ".rows")
    table = np.memmap(__file__ + ".rows", np.float32)
    table.sum()
    step(None)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
    rows[500:] = 1
    for row in range(500):
        step(None)
        rows[row] = 1
        if row == 400:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    """)
    assert process["verdict"] == "inconclusive"


@pytest.mark.parametrize("keep", [True, False])
def test_shared_memory_that_is_kept_is_a_leak(process_of, keep):
    process, script = process_of(f"""
    from multiprocessing import shared_memory
    batches = []
    for row in range(300):
        step(None)
        batch = shared_memory.SharedMemory(create=True, size=1 << 17)  # culprit
        batch.unlink()
        batch.buf[:] = bytes(1 << 17)
        if {keep}:
            batches.append(batch)
    """)
    assert process["verdict"] == ("leak" if keep else "healthy")
    if keep:
        top = process["findings"][0]
        assert (top["cause"], top["kept_by"]["name"]) == ("mappings-kept", "batches")
        assert top["location"]["line"] == harness.marked_line(script, "# culprit")
        assert top["bytes_per_iteration"] == pytest.approx(1 << 17, rel=0.1)
