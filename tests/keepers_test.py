"""What keeps the memory: that it is named rightly, and that the search does the job no harm."""

import signal
import sys
import sysconfig
import textwrap
import time
from pathlib import Path

import pytest

import harness
import keeper_cases as cases

LIST = cases.KEPT["global list"].source
FINELY = {"TFLEAK_SAMPLE_BYTES": 4096}


def keeper_of(capture):
    return capture.process()["findings"][0]["kept_by"]


def searches_of(capture):
    return sorted(capture.folder.glob("*.keepers"))


@pytest.mark.parametrize("name", cases.KEPT)
def test_the_keeper_is_named(record, interpreter, name):
    case = cases.KEPT[name]
    process = record(case.source, interpreter=interpreter).process()
    keeper = process["findings"][0]["kept_by"]
    assert (process["verdict"], keeper["name"], keeper["type"]) == ("leak", case.name, case.type)
    assert keeper["share"] > 0.8
    assert case.cure in process["findings"][0]["advice"]


@pytest.mark.parametrize("registration", cases.REGISTRATIONS)
def test_functions_that_python_is_to_call_keep_their_objects(record, interpreter, registration):
    source = cases.REGISTERING.format(registration)
    top = record(source, interpreter=interpreter).process()["findings"][0]
    assert (top["cause"], top["likely"]) == ("callbacks-registered", False)
    assert top["kept_by"]["name"] == "Python's list of callbacks"


@pytest.mark.parametrize("name", cases.BACKLOGS)
def test_tasks_that_wait_are_a_backlog(record, interpreter, name):
    top = record(cases.BACKLOGS[name], interpreter=interpreter).process()["findings"][0]
    assert (top["cause"], top["kept_by"]["name"]) == ("work-backlog", name)


@pytest.mark.parametrize("name", cases.NO_BACKLOGS)
def test_tasks_that_have_ended_or_are_only_one_are_no_backlog(record, name):
    assert record(cases.NO_BACKLOGS[name]).process()["findings"][0]["cause"] == "python-objects"


@pytest.mark.parametrize("container", cases.LIMITED)
def test_a_limit_gives_a_ceiling(record, interpreter, container):
    process = record(cases.LIMITED[container], interpreter=interpreter).process()
    keeper = process["findings"][0]["kept_by"]
    name = "replay.queue" if container == "queue" else "replay"
    assert (process["verdict"], keeper["name"]) == ("bounded", name)
    assert keeper["ceiling_bytes"] == pytest.approx(1000 * 100000, rel=0.25)


@pytest.mark.parametrize(
    ("arguments", "verdict"),
    [("1000", "bounded"), ("10**8, len", "bounded"), ("float('inf')", "leak")],
)
def test_the_limit_of_cachetools_is_read_in_any_unit(record, arguments, verdict):
    process = record(f"""
        sys.path.append({sysconfig.get_path("purelib")!r})
        import cachetools
        cache = cachetools.LRUCache({arguments})
        for step in STEPS:
            op()
            cache[step] = chunk()
        """).process()
    assert process["verdict"] == verdict
    if verdict == "bounded":
        assert process["findings"][0]["kept_by"]["ceiling_bytes"] == pytest.approx(1e8, rel=0.25)


def test_two_containers_filled_by_one_line_are_two_keepers(record):
    findings = record(cases.TWO_KEEPERS).process()["findings"]
    assert {finding["kept_by"]["name"] for finding in findings[:2]} == {"inputs", "outputs"}


def test_lists_that_grow_side_by_side_keep_their_names(record):
    findings = record("""
        a, b, c, d, e = kept = [], [], [], [], []
        for step in STEPS:
            op()
            for one in kept:
                one.append(chunk())
        del one
        """).process()["findings"]
    assert {finding["kept_by"]["name"] for finding in findings} == set("abcde")


@pytest.mark.parametrize("onset", [0, 400])
@pytest.mark.parametrize("neighbour", cases.NEIGHBOURS)
def test_growth_goes_to_the_container_that_grows_and_not_to_one_fed_alike(record, neighbour, onset):
    source = cases.BESIDE.format(*cases.NEIGHBOURS[neighbour], f"step >= {onset}")
    process = record(source, env=FINELY).process()
    [leak] = [finding for finding in process["findings"] if finding["kind"] == "leak"]
    assert (process["verdict"], leak["kept_by"]["name"]) == ("leak", "history")
    assert leak["bytes_per_iteration"] == pytest.approx(10000, rel=0.25)


@pytest.mark.parametrize("neighbour", cases.NEIGHBOURS)
def test_a_container_that_stops_beside_a_full_one_is_no_leak(record, neighbour):
    source = cases.BESIDE.format(*cases.NEIGHBOURS[neighbour], "step < 400")
    assert record(source, env=FINELY).process()["verdict"] == "healthy"


def test_a_pile_is_not_given_to_the_list_that_leaks_some_of_it(record):
    capture = record("""
        hard = []
        for epoch in range(8):
            outputs = []
            for step in range(800):
                op()
                outputs.append(chunk())
            hard += outputs[::10]
        del outputs
        """)
    keepers = {
        finding["kind"]: (finding["kept_by"] or {}).get("name")
        for finding in reversed(capture.process()["findings"])
    }
    assert keepers["leak"] == "hard"
    assert keepers["bounded"] in (None, "outputs")


@pytest.mark.parametrize(
    ("flush", "name"),
    [
        ("archive += pending[::50]; pending.clear()", "archive"),
        ("del pending[step // 50 :]", "pending"),
    ],
    ids=["another-list", "the-same-list"],
)
def test_a_leak_is_found_under_a_larger_pile_from_the_same_line(record, flush, name):
    capture = record(f"""
        pending, archive = [], []
        for step in range(1, 6301):
            op()
            pending.append(chunk())
            if step % 500 == 0:
                {flush}
        """)
    leak, pile = capture.process()["findings"]
    assert (leak["kind"], leak["kept_by"]["name"], pile["kind"]) == ("leak", name, "bounded")
    # Some 70 samples give the rate a standard deviation of 10%.
    assert leak["bytes_per_iteration"] == pytest.approx(2000, rel=0.4)
    assert pile["live_bytes"] == pytest.approx(50e6, rel=0.25)


FILLED = "kept = [chunk() for _ in range(400)]\n"


@pytest.mark.parametrize(
    "replace",
    ["kept[step] = chunk()", "kept.append(chunk()); del kept[0]", "kept = kept[1:] + [chunk()]"],
)
def test_a_full_buffer_whose_items_are_replaced_does_not_leak(record, replace):
    source = f"{FILLED}for step in range(300): op(); {replace}"
    assert record(source, env=FINELY).process()["verdict"] == "healthy"


def test_items_are_replaced_in_a_later_phase_of_one_outer_loop(record):
    source = """
        for phase in ("fill", "train"):
            op()
            if phase == "fill":
                kept = [bytearray(100001) for _ in range(400)]
                continue
            for step in range(300):
                op()
                kept[step] = chunk()
        """
    assert record(source, env=FINELY).process()["verdict"] == "healthy"


@pytest.mark.parametrize("keepers", [0, 1], ids=["no search", "one at the end"])
def test_items_that_no_search_saw_replaced_are_inconclusive(record, keepers):
    source = """
        kept = [bytearray(100001) for _ in range(60)]
        for step in range(60):
            op()
            kept[step] = chunk()
        """
    process = record(source, env={"TFLEAK_KEEPERS": keepers, **FINELY}).process()
    assert process["loops"][0]["memories"][0]["rule"] == "turnover"


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("kept += [chunk(), chunk()]; del kept[0]", "kept"),
        ("kept.append(chunk()); del kept[: 300 * (step == 100)]", "kept"),
        ("kept += [chunk(), chunk(), chunk()]; del kept[:2]", "kept"),
        ("other.append(chunk()); kept.pop()", "other"),
        ("other.append(chunk()); del kept[: 400 * (step == 5)]", "other"),
        ("other.append(chunk()); kept[step] = chunk()", "other"),
    ],
    ids=[
        "two for one",
        "trimmed once",
        "the old run out",
        "another drains",
        "another is freed",
        "another turns over",
    ],
)
def test_older_blocks_that_are_freed_hide_no_leak(record, body, name):
    source = f"{FILLED}other = []\nfor step in range(300): op(); {body}"
    process = record(source, env=FINELY).process()
    top = process["findings"][0]
    assert (process["verdict"], top["kept_by"]["name"]) == ("leak", name)
    assert process["steady_bytes_per_iteration"] == pytest.approx(100000, rel=0.1)
    assert ("kept loses about as much" in top["explanation"]) == ("kept.pop()" in body)


def test_older_blocks_that_are_freed_and_kept_by_malloc_are_no_retention(record):
    source = f"{FILLED}last = chunk()\nfor step in range(400): op(); del kept[0]"
    assert record(source).process()["verdict"] == "healthy"


def test_a_larger_model_in_each_trial_is_no_leak_of_the_loop_that_trains_it(record):
    source = """
        def main():
            for size in (4, 8, 16, 32):
                op()
                model = bytearray(size << 20)
                for step in range(20):
                    op()
        main()
        """
    assert record(source).process()["verdict"] != "leak"


def test_a_limit_holds_for_the_loop_that_filled_it_though_a_later_one_replaced_the_items(record):
    process = record("""
        replay = collections.deque(maxlen=400)
        for step in range(400):
            op()
            replay.append(bytearray(100001))
        for step in range(300):
            op()
            replay.append(chunk())
        """).process()
    assert (process["verdict"], process["findings"][0]["bound"]) == ("bounded", "limit")


def test_a_comprehension_in_a_function_loads_for_the_loop_after_it(record):
    process = record("""
        def main():
            data = [op() or chunk() for _ in range(500)]
            for step in range(500):
                op()
                time.sleep(0.001)
            return len(data[0])
        main()
        """).process()
    assert (process["verdict"], process["findings"][0]["bound"]) == ("bounded", "loaded")


def test_blocks_that_a_pile_loses_have_no_keeper(record):
    capture = record("""
        libc = ctypes.CDLL(None)
        libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
        pending = []
        for step in range(1, 6301):
            op()
            pending.append(libc.malloc(100000))
            if step % 500 == 0:
                for block in pending[10:]:
                    libc.free(block)
                pending.clear()
        """)
    leak = capture.process()["findings"][0]
    assert (leak["kind"], leak["kept_by"]["phrase"].split(":")[0]) == ("leak", "nothing")


def test_a_local_is_seen_in_the_last_pass_however_fast_its_function_returns(record, interpreter):
    capture = record(
        """
        ballast = [[number] for number in range(1000000)]  # So that a search takes a while.
        def main():
            outputs = []
            for step in range(1000):
                op()
                outputs.append(chunk())
        main()
        """,
        interpreter=interpreter,
    )
    assert keeper_of(capture)["items"] == 999
    assert "killed" not in str(capture.process()["warnings"])


def test_objects_that_native_code_has_lost_get_no_cure_for_a_container(record):
    source = """
        for step in STEPS:
            op()
            for _ in range(200):
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(os.urandom(300)))
    """
    top = record(source).process()["findings"][0]
    assert (top["cause"], top["kept_by"]["path"]) == ("python-objects", [])
    assert "Py_DECREF" in top["explanation"]
    assert "deque" not in top["advice"]


def test_garbage_is_told_by_its_cycle(record, interpreter):
    process = record(cases.GARBAGE, interpreter=interpreter).process()
    assert process["verdict"] == "gc-cycles"
    assert all(word in process["findings"][0]["kept_by"]["name"] for word in ("parent", "children"))


def test_a_cycle_that_native_code_holds_is_no_garbage(record, interpreter):
    assert record(cases.HELD_BY_NATIVE_CODE, interpreter=interpreter).process()["verdict"] == "leak"


@pytest.mark.parametrize("allocator", ["glibc", "tcmalloc"])
def test_native_memory_is_followed_and_a_missing_free_is_told(record, allocator):
    env = {"TFLEAK_ALLOCATOR": allocator}
    process = record(LIST, cases.MISSING_FREE, env=env).process()
    assert process["allocator"] == allocator
    keepers = [row["kept_by"] for row in process["findings"] if row["kept_by"]]
    assert any(keeper["name"] == "outputs" for keeper in keepers)
    assert any(keeper["path"] == [] for keeper in keepers)


@pytest.fixture
def store(tmp_path):
    path = tmp_path / "libstore.so"
    harness.run("g++", "-shared", "-fPIC", harness.PROGRAMS / "stale_pointer.cc", "-o", path)
    return path


@pytest.mark.parametrize(
    "owner",
    ["Cache", "Shuffle", "Table", "Window"],
    ids=["vector", "vector-by-a-pointer", "map", "list"],
)
def test_a_stale_pointer_does_not_take_a_container_from_its_owner(record, store, owner):
    capture = record(f"""
        read = ctypes.CDLL({str(store)!r}).ReadThrough{owner}
        for step in STEPS:
            op()
            read()
        """)
    assert keeper_of(capture)["name"] == owner


def test_a_stale_pointer_in_garbage_does_not_make_a_leak_garbage(record, store):
    capture = record(f"""
        import gc
        gc.disable()
        read = ctypes.CDLL({str(store)!r}).ReadThroughCache
        read.restype = ctypes.c_void_p
        cycle = [ctypes.c_void_p(read())]
        cycle.append(cycle)
        del cycle
        for step in STEPS:
            op()
            read()
        """)
    assert capture.process()["verdict"] == "leak"


@pytest.mark.parametrize(
    "stale",
    [
        "log = open(os.devnull, 'wb'); log.write(struct.pack('P', read()))",
        "log = collections.deque(); word(word(id(log) + 24).value + 8).value = read()",
        "log = dict.fromkeys(range(100)); last_word(word(id(log) + 32)).value = read()",
        "log = set(range(100)); last_word(word(id(log) + 40)).value = read()",
    ],
    ids=["a file's buffer", "a deque's block", "a dict's table", "a set's table"],
)
def test_unused_room_keeps_nothing(record, store, stale):
    capture = record(f"""
        import struct
        read = ctypes.CDLL({str(store)!r}).ReadThroughCache
        read.restype = ctypes.c_void_p
        word = ctypes.c_void_p.from_address
        size_of = ctypes.CDLL(None).malloc_usable_size
        last_word = lambda block: word(block.value + size_of(block) - 8)
        {stale}
        for step in STEPS:
            op()
            read()
        """)
    keeper = keeper_of(capture)
    assert keeper["name"] == "Cache"
    assert "log" not in [link["name"] for link in keeper["path"]]


def test_a_leak_with_no_keeper_is_not_taken_for_the_garbage_of_its_call(record):
    capture = record("""
        import mmap
        libc = ctypes.CDLL(None)
        libc.calloc.restype = ctypes.c_void_p
        slots = (ctypes.c_void_p * len(STEPS)).from_buffer(mmap.mmap(-1, 4096, mmap.MAP_PRIVATE))
        for step in STEPS:
            op()
            cycle = [make(100000) for make in (functools.partial(libc.calloc, 1), bytearray)]
            slots[step] = cycle[0]
            cycle.append(cycle)
            if step % 10 == 0:
                gc.collect()
        """)
    process = capture.process()
    assert process["verdict"] == "leak"
    assert process["steady_bytes_per_iteration"] == pytest.approx(100000, rel=0.15)


def test_tensorflow_is_not_the_keeper_of_what_another_library_made_by_itself(record):
    capture = record("""
        libc = ctypes.CDLL(None)
        libc.calloc.restype = ctypes.c_void_p
        stale = ctypes.c_void_p.in_dll(ctypes.CDLL(sys.argv[1]), "stale_pointer")
        stale.value = libc.calloc(len(STEPS), 8)
        for step in STEPS:
            op()
            ctypes.c_void_p.from_address(stale.value + 8 * step).value = libc.calloc(1, 100000)
        """)
    assert (capture.process()["verdict"], keeper_of(capture)) == ("leak", None)


def test_a_keeper_of_a_few_blocks_is_not_given_those_whose_keeper_has_no_name(record):
    capture = record("""
        import atexit
        examples = []
        for step in STEPS:
            op()
            block = chunk()
            atexit.register(len, block)
            examples += [block] * (step % 25 == 0)
        """)
    assert capture.process()["verdict"] == "leak"
    assert (keeper_of(capture) or {}).get("name") != "examples"


def test_a_keeper_of_a_few_blocks_is_not_given_those_that_only_raw_memory_refers_to(record):
    capture = record("""
        import mmap
        slots = (ctypes.py_object * len(STEPS)).from_buffer(mmap.mmap(-1, 4096, mmap.MAP_PRIVATE))
        examples = []
        for step in STEPS:
            op()
            block = chunk()
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(block))
            ctypes.c_void_p.from_buffer(slots, 8 * step).value = id(block)
            examples += [block] * (step % 25 == 0)
        del block
        """)
    assert capture.process()["verdict"] == "leak"
    assert (keeper_of(capture) or {}).get("name") != "examples"


def test_no_value_and_no_key_that_is_data_is_stored(record):
    capture = record(
        """
        by_user = {"".join(["alice", "_example"]): ["".join(["pass", "word"])]}
        for step in STEPS:
            op()
            for kept in by_user.values():
                kept.append(chunk())
        del kept
        """
    )
    assert keeper_of(capture)["name"] == "by_user[...]"
    stored = b"".join(path.read_bytes() for path in searches_of(capture))
    assert b"by_user" in stored and b"alice" not in stored and b"password" not in stored
    assert all(path.stat().st_mode & 0o777 == 0o600 for path in searches_of(capture))


WAIT_FOR_A_SEARCH = """
    while not any(name.endswith(".keepers") for name in os.listdir(os.environ["TFLEAK_OUTPUT"])):
        time.sleep(0.01)
"""
# Stops the search in progress, whose process id is then `searcher`.
STOP_A_SEARCH = """
    def running():
        with open("/proc/self/task/%d/children" % os.getpid()) as children:
            return children.read().split()
    objects = [[number] for number in range(500000)]
    outputs = []
    while not running():
        op()
        outputs.append(chunk())
    searcher = int(running()[0])
    os.kill(searcher, 19)
"""


def test_a_search_of_tensorflow_runs_no_finalizer_and_sees_the_whole_list(tmp_path, python):
    script = harness.write_script(
        tmp_path,
        """
        import gc, os
        import tensorflow as tf

        class Witness:
            def __del__(self, job=os.getpid(), getpid=os.getpid, mkdir=os.mkdir):
                if getpid() != job:
                    mkdir("finalized")

        tf.compat.v1.enable_eager_execution()
        outputs = []
        for step in range(100):
            outputs.append(tf.random.uniform([256, 256]))
        gc.disable()
        graphs = [tf.Graph() for _ in range(20)]
        witness = Witness()
        witness.cycle = witness
        del witness
        gc.set_threshold(1)
        import atexit
        atexit.register(gc.enable)
        """,
    )
    process = harness.preload(tmp_path / "capture", python, script, cwd=tmp_path).process()
    keeper = process["findings"][0]["kept_by"]
    assert (keeper["name"], process["why_no_keepers"]) == ("outputs", None)
    assert keeper["path"][-1]["type"].endswith("Buffer")
    assert not (tmp_path / "finalized").exists()


def test_a_job_that_is_killed_has_its_keeper(record):
    capture = record(LIST, WAIT_FOR_A_SEARCH, "os.kill(os.getpid(), 9)", status=-signal.SIGKILL)
    assert keeper_of(capture)["name"] == "outputs"


def test_a_length_names_its_pass_if_the_loop_went_on(record):
    # `os._exit` completes the capture, but runs no last search.
    keeper = keeper_of(record(LIST, WAIT_FOR_A_SEARCH, "os._exit(0)"))
    assert keeper["items_at_iteration"] == keeper["items"] < 200
    assert f"{keeper['items']} items after pass {keeper['items']}" in keeper["phrase"]


def test_a_length_from_the_end_of_the_job_names_no_pass(record):
    keeper = keeper_of(record(LIST))
    assert (keeper["items"], keeper["items_at_iteration"]) == (200, None)
    assert "after pass" not in keeper["phrase"]


def test_a_job_that_is_killed_during_its_first_search_says_so(record):
    capture = record(STOP_A_SEARCH, "os.kill(searcher, 9)\nos.kill(os.getpid(), 9)", status=-9)
    for finished in searches_of(capture):  # A quick one may have ended before it was stopped.
        finished.unlink()
    assert "killed before its first search" in capture.process()["why_no_keepers"]


def test_a_search_outlives_no_job(record):
    capture = record(
        STOP_A_SEARCH,
        "print(searcher, flush=True)\nos.kill(searcher, 18)\nos.kill(os.getpid(), 9)",
        status=-signal.SIGKILL,
    )

    def is_running():
        try:
            return ") Z " not in Path(f"/proc/{int(capture.job.stdout)}/stat").read_text()
        except OSError:
            return False

    deadline = time.monotonic() + 30
    while is_running() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not is_running()


def test_a_search_that_dies_costs_only_the_keeper_and_the_report_says_why(record):
    process = record(STOP_A_SEARCH, "os.kill(searcher, 9)\nos._exit(0)").process()
    assert process["ended"] == "exit"
    assert "killed" in process["why_no_keepers"]


def test_a_job_that_ends_its_children_does_not_wait_long_for_a_search(record):
    """This is how psutil waits for a process that wait() does not see."""
    after = """
        os.kill(searcher, 15)
        os.kill(searcher, 18)
        deadline = time.monotonic() + 20
        while os.path.exists("/proc/%d" % searcher) and time.monotonic() < deadline:
            time.sleep(0.01)
        print(running(), flush=True)
        os._exit(0)
    """
    capture = record(STOP_A_SEARCH, after)
    assert capture.job.stdout == "[]\n"
    assert "killed" in capture.process()["why_no_keepers"]


def test_the_job_sees_no_child_no_signal_and_no_fork(record):
    before = """
        import signal
        signal.signal(signal.SIGCHLD, lambda *_: print("SIGCHLD"))
        os.register_at_fork(before=lambda: print("fork"))
    """
    after = """
        try:
            print(os.wait())
        except ChildProcessError:
            print("no child")
    """
    assert record(before, LIST, WAIT_FOR_A_SEARCH, after).job.stdout == "no child\n"


def test_a_job_near_its_memory_limit_is_not_searched(tmp_path, library):
    if harness.run("unshare", "-rm", "true", status=None).returncode != 0:
        pytest.skip("no mount namespace can be made here")
    figures = harness.write_script(tmp_path, "MemAvailable: 100000 kB\n", "meminfo")
    script = harness.write_script(tmp_path, cases.PRELUDE + textwrap.dedent(LIST))
    wrapper = ("unshare", "-rm", "sh", "-c", 'mount --bind "$0" /proc/meminfo && exec "$@"')
    capture = harness.preload(
        tmp_path / "capture", *wrapper, figures, sys.executable, script, library
    )
    assert not searches_of(capture)
    assert "memory limit" in capture.process()["why_no_keepers"]


def test_a_job_that_does_not_grow_is_not_searched(record):
    assert not searches_of(record("for step in STEPS:\n    op()\n    batch = chunk()"))


def test_the_search_can_be_turned_off(record):
    capture = record(LIST, env={"TFLEAK_KEEPERS": 0})
    assert not searches_of(capture)
    assert (capture.process()["verdict"], keeper_of(capture)) == ("leak", None)


def test_a_damaged_search_costs_only_the_keeper(record):
    capture = record(LIST)
    for path in searches_of(capture):
        path.write_bytes(path.read_bytes()[:-1])
    assert (capture.process()["verdict"], keeper_of(capture)) == ("leak", None)


def test_the_end_is_watched_though_only_another_thread_ran_the_loop(record):
    source = """
        def work(mark=ctypes.CDLL(None).tfleak_step):
            for _ in range(20):
                mark(b"steps")

        worker = threading.Thread(target=work)
        worker.start()
        worker.join()
        for _ in range(4):
            bytearray(1 << 20)
        print(len(gc.callbacks))
    """
    assert record(source).job.stdout == "1\n"


@pytest.mark.parametrize("runs", [2, pytest.param(200, marks=pytest.mark.slow)])
def test_a_threaded_forking_job_gives_the_same_result(tmp_path, runs):
    command = (sys.executable, "-S", harness.PROGRAMS / "busy_job.py")
    expected = [harness.run(*command, seed).stdout for seed in range(2)]
    searched = 0
    for run in range(runs):
        env = {"TFLEAK_ROOT": "test", "TFLEAK_ALLOCATOR": ("glibc", "tcmalloc")[run % 2]}
        capture = harness.preload(tmp_path / str(run), *command, run // 2 % 2, env=env, timeout=90)
        assert (capture.job.stdout, capture.job.stderr) == (expected[run // 2 % 2], "")
        assert not any(b"crashed" in path.read_bytes() for path in capture.folder.glob("*.tfleak"))
        searched += bool(searches_of(capture))
    assert searched >= 0.9 * runs


def test_a_pointer_to_a_freed_tuple_does_not_keep_pythons_spare_ones(record):
    capture = record(
        """
        addresses = (ctypes.c_size_t * 4000)()
        for step in STEPS:
            op()
            for size in list(range(11, 20)) * 9:
                addresses[20 * step + size] = id(tuple(item for item in range(size)))
        """,
        env=FINELY,
    )
    assert searches_of(capture)
    assert [f["kept_by"] for f in capture.process()["findings"] if f["kept_by"]] == []
