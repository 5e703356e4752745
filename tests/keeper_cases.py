"""Small programs with a known keeper, for keepers_test.py. None needs TensorFlow.

`op()` stands for a call into TensorFlow, `chunk()` makes 100 kB, and a loop over `STEPS` has 200
passes. They run on every CPython from 3.7.
"""

from typing import NamedTuple

PRELUDE = """\
import collections, ctypes, functools, gc, logging, os, sys, threading, time
_run_op = ctypes.CDLL(sys.argv[1]).run_op
threading.Thread(target=int).start()  # The recorder looks for TensorFlow as a thread starts.
def op():
    _run_op(0)
def chunk():
    return bytearray(100000)
STEPS = range(200)
"""


class Case(NamedTuple):
    name: str
    type: str
    source: str
    cure: str = ""  # A part of the advice.


KEPT = {
    "global list": Case(
        "outputs",
        "list",
        """
        outputs = []
        for step in STEPS:
            op()
            output = chunk()
            outputs.append(output)
        """,
        "bound it",
    ),
    "list whose items a file's position happens to lie in": Case(
        "outputs",
        "list",
        """
        import io
        files = [io.BytesIO() for step in STEPS]
        outputs = []
        for step in STEPS:
            op()
            outputs.append(chunk())
            files[step].seek(ctypes.addressof(ctypes.c_char.from_buffer(outputs[-1], 5000)))
        """,
    ),
    "local that dies with its function": Case(
        "seen",
        "dict",
        """
        def main():
            seen = {}
            for step in STEPS:
                op()
                seen[step] = {"data": chunk(), "step": step}
        main()
        """,
    ),
    "local in a cycle that is garbage at the end": Case(
        "Trainer.log",
        "list",
        """
        class Trainer:
            def __init__(self):
                self.log = []
                self.callback = self.run
            def run(self):
                for step in STEPS:
                    op()
                    self.log.append(chunk())
        gc.disable()
        Trainer().run()
        """,
    ),
    "three big passes in a function": Case(
        "results",
        "list",
        """
        def fold():
            op()
            return [bytearray(2000000) for _ in range(10)]
        def main():
            results = []
            for step in range(4):
                result = fold()
                results.append(result)
        main()
        """,
    ),
    "class attribute": Case(
        "Meter.results",
        "list",
        """
        class Meter:
            results = []
        for step in STEPS:
            op()
            meter = Meter()
            meter.results.append(chunk())
        """,
        "__init__",
    ),
    "attribute of an attribute, and slots": Case(
        "trainer.state.batches",
        "collections.deque",
        """
        class State:
            __slots__ = ("step", "batches")
        class Trainer:
            def __init__(self):
                self.rate = 0.5
                self.state = State()
        trainer = Trainer()
        trainer.state.batches = collections.deque()
        for step in STEPS:
            op()
            trainer.state.batches.append(chunk())
        """,
    ),
    "closure": Case(
        "record.<closure>.memory",
        "list",
        """
        def recorder():
            count, memory = [0], []
            def record(item):
                count[0] += 1
                memory.append(item)
            return record
        record = recorder()
        for step in STEPS:
            op()
            record(chunk())
        """,
    ),
    "mutable default": Case(
        "remember.__defaults__[0]",
        "list",
        """
        def remember(item, items=[]):
            items.append(item)
        for step in STEPS:
            op()
            remember(chunk())
        """,
        "default None",
    ),
    "keys of a cache": Case(
        "Model.scale",
        "functools._lru_cache_wrapper",
        """
        class Model:
            @functools.lru_cache(maxsize=None)
            def scale(self):
                return 2
        for step in STEPS:
            op()
            model = Model()
            model.weights = chunk()
            model.scale()
        """,
    ),
    "log handler": Case(
        "Collector.records",
        "list",
        """
        class Collector(logging.Handler):
            def emit(self, record):
                self.records.append(record)
        def set_up():
            handler = Collector()
            handler.records = []
            logging.getLogger().addHandler(handler)
        set_up()
        for step in STEPS:
            op()
            logging.warning("batch %s", chunk())
        """,
    ),
    "stored exceptions": Case(
        "errors",
        "list",
        """
        def fail():
            batch = chunk()
            raise ValueError
        errors = []
        for step in STEPS:
            op()
            try:
                fail()
            except ValueError as error:
                errors.append(error)
        """,
    ),
    "suspended generator": Case(
        "batches.<locals>.served",
        "list",
        """
        def generate():
            served = []
            while True:
                served.append(chunk())
                yield
        batches = generate()
        for step in STEPS:
            op()
            next(batches)
        """,
    ),
    "generator with no name": Case(
        "generate.<locals>.seen",
        "set",
        """
        def generate():
            seen = set()
            while True:
                seen.add(os.urandom(100000))
                yield
        for step, _ in zip(STEPS, generate()):
            op()
        """,
    ),
    "literal key": Case(
        "state['samples']",
        "list",
        """
        state = {"step": 0, "samples": []}
        for step in STEPS:
            op()
            state["samples"].append(chunk())
        """,
    ),
    "numbered attributes": Case(
        "network",
        "Network",
        """
        class Network:
            pass
        network = Network()
        for step in STEPS:
            op()
            setattr(network, "layer%d" % step, chunk())
        """,
    ),
    "numbered globals": Case(
        "globals()",
        "dict",
        """
        for step in STEPS:
            op()
            globals()["result%d" % step] = chunk()
        """,
    ),
    "a module for each pass": Case(
        "sys.modules",
        "dict",
        """
        for step in STEPS:
            op()
            module = sys.modules["trial%d" % step] = type(sys)("trial")
            module.weights = chunk()
        """,
    ),
    "lists inside a few layers": Case(
        "layers[...].outputs",
        "list",
        """
        class Layer:
            def __init__(self):
                self.outputs = []
        layers = [Layer() for _ in range(3)]
        for step in STEPS:
            op()
            for i in range(3):
                layers[i].outputs.append(chunk())
        """,
    ),
    "deque of nothing": Case(
        "ticks",
        "collections.deque",
        """
        ticks = collections.deque()
        for step in STEPS:
            op()
            ticks.extend([None] * 10000)
        """,
    ),
    "linked list": Case(
        "state",
        "State",
        """
        class State:
            def __init__(self, previous):
                self.previous, self.data = previous, chunk()
        state = None
        for step in STEPS:
            op()
            state = State(state)
        """,
        "reference to None",
    ),
    "one block that grows": Case(
        "everything",
        "bytes",
        """
        everything = b""
        for step in STEPS:
            op()
            everything = everything + bytes(100000)
        """,
    ),
    "small objects in a set": Case(
        "names",
        "set",
        """
        names = set()
        for step in STEPS:
            op()
            names.update("example %d of %d" % (i, step) for i in range(1000))
        """,
    ),
    "local of another thread": Case(
        "backlog",
        "list",
        """
        import queue
        def consume():
            backlog = []
            while True:
                backlog.append(inbox.get())
                inbox.task_done()
        inbox = queue.Queue()
        threading.Thread(target=consume, daemon=True).start()
        for step in STEPS:
            op()
            inbox.put(chunk())
            inbox.join()
        """,
    ),
    "local of a few threads": Case(
        "results",
        "list",
        """
        def work():
            results = []
            for step in STEPS:
                op()
                results.append(chunk())
                turn.wait()
        turn = threading.Barrier(4)
        for _ in range(4):
            threading.Thread(target=work).start()
        """,
        "bound it",
    ),
    "local that a library has too": Case(
        "server.seen",
        "dict",
        """
        import types
        def main():
            server = types.SimpleNamespace(seen={})
            threading.Thread(target=threading.Event().wait, daemon=True).start()
            threading.enumerate()[-1].server = server
            for step in iter(iter(STEPS).__next__, 199):
                op()
                server.seen[step] = chunk()
        main()
        """,
    ),
    "queue that nobody reads": Case(
        "inbox.queue",
        "collections.deque",
        """
        import queue
        inbox = queue.Queue()
        for step in STEPS:
            op()
            inbox.put(chunk())
        """,
        "maxsize",
    ),
    "buffer of a library's object": Case(
        "stream",
        "_io.BytesIO",
        """
        import io
        stream = io.BytesIO()
        for step in STEPS:
            op()
            stream.write(chunk())
        """,
    ),
    "context variable": Case(
        "trail.get()",
        "list",
        """
        import contextvars
        trail = contextvars.ContextVar("trail")
        trail.set([])
        for step in STEPS:
            op()
            trail.get().append(chunk())
        """,
    ),
    "attribute of a threading.local": Case(
        "state.batches",
        "list",
        """
        state = threading.local()
        state.batches = []
        for step in STEPS:
            op()
            state.batches.append(chunk())
        """,
    ),
    "direct mappings": Case(
        "maps",
        "list",
        """
        import mmap
        maps = []
        for step in STEPS:
            op()
            memory = mmap.mmap(-1, 100000, mmap.MAP_PRIVATE)
            memory.write(chunk())
            maps.append((memory, bytearray(40000)))
        """,
    ),
}

REGISTERING = """
    import atexit, signal
    class Run:
        def __init__(self):
            self.data = chunk()
            self.previous = {}
        def close(self, *arguments):
            pass
    for step in STEPS:
        op()
        Run()
"""
REGISTRATIONS = [
    "atexit.register(self.close)",
    "atexit.register(lambda: self.close())",
    "atexit.register(len, self.data)",
    "os.register_at_fork(before=self.close)",
    "signal.signal(signal.SIGUSR1, self.close)",
]

BACKLOGS = {
    "pool": """
        import concurrent.futures
        pool = concurrent.futures.ThreadPoolExecutor(1)
        done = threading.Event()
        def save(data):
            done.wait()
        for step in STEPS:
            op()
            pool.submit(save, chunk())
        ctypes.CDLL(None).tfleak_flush()
        os._exit(0)
    """,
    "the event loop": """
        import asyncio
        async def upload(data):
            await asyncio.sleep(3600)
        async def main():
            for step in STEPS:
                op()
                asyncio.ensure_future(upload(chunk()))
                await asyncio.sleep(0)
        asyncio.run(main())
    """,
}

NO_BACKLOGS = {
    "results of tasks": """
        import asyncio
        async def fetch():
            return chunk()
        async def main():
            tasks = []
            for step in STEPS:
                op()
                tasks.append(asyncio.ensure_future(fetch()))
                await tasks[-1]
        asyncio.run(main())
    """,
    "a library's task that gathers": r"""
        import asyncio
        GATHER = "async def gather(items):\n while True: items.append(chunk()); await sleep(0)"
        library = {"chunk": chunk, "sleep": asyncio.sleep}
        exec(compile(GATHER, "/lib/site-packages/client.py", "exec"), library)
        async def main():
            asyncio.ensure_future(library["gather"]([]))
            for step in STEPS:
                op()
                await asyncio.sleep(0)
        asyncio.run(main())
    """,
}

GARBAGE = """
    class Node:
        def __init__(self):
            self.children, self.data = [], chunk()
    gc.disable()
    for step in STEPS:
        op()
        parent, child = Node(), Node()
        parent.children.append(child)
        child.parent = parent
"""

# The same cycles, but native code has a reference to each.
HELD_BY_NATIVE_CODE = GARBAGE + "        ctypes.pythonapi.Py_IncRef(ctypes.py_object(parent))\n"

MISSING_FREE = """
    libc = ctypes.CDLL(None)
    libc.calloc.restype = ctypes.c_void_p
    for step in STEPS:
        op()
        ctypes.memset(libc.calloc(1, 100000), 1, 100000)
"""

LIMITED = {
    "queue": """
        import queue
        replay = queue.Queue(1000)
        for step in STEPS:
            op()
            replay.put(chunk())
    """,
    "asyncio's queue": """
        import asyncio
        async def main():
            replay = asyncio.Queue(1000)
            for step in STEPS:
                op()
                await replay.put(chunk())
        asyncio.run(main())
    """,
    "multiprocessing's queue": """
        import multiprocessing
        replay = multiprocessing.Queue(1000)
        replay.cancel_join_thread()
        for step in STEPS:
            op()
            replay.put(chunk())
    """,
    "deque": """
        replay = collections.deque(maxlen=1000)
        for step in STEPS:
            op()
            replay.append(chunk())
        """,
    "lru_cache": """
        @functools.lru_cache(maxsize=1000)
        def replay(step):
            return chunk()
        for step in STEPS:
            op()
            replay(step)
        """,
}

TWO_KEEPERS = """
    inputs, outputs = [], []
    for step in STEPS:
        op()
        for kept in (inputs, outputs):
            kept.append(chunk())
"""

# Each pass makes one block, `block`. These take it and stop growing, while `history` keeps every
# tenth for good, in the passes that meet a condition.
NEIGHBOURS = {
    "deque": ("collections.deque(maxlen=150)", "other.append(block)"),
    "sliding window": ("[]", "other.append(block); del other[:-150]"),
    "ring": ("[None] * 150", "other[step % 150 if step < 150 else step * step % 149] = block"),
    "first few": ("[]", "other += [block] * (step < 150)"),
}
BESIDE = """
    other, history = {0}, []
    for step in range(1000):
        op()
        block = chunk()
        {1}
        if step % 10 == 0 and {2}:
            history.append(block)
"""
