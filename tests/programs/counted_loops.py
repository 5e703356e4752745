"""Loops of many shapes: `counted_loops.py LIBRARY`, where LIBRARY is empty_tensorflow.c.

A comment `# KIND PASSES` says what the recorder must find at that line.
"""

import asyncio
import concurrent.futures
import contextlib
import ctypes
import http.client
import http.server
import itertools
import sys
import threading

run_op = ctypes.CDLL(sys.argv[1]).run_op


def op():
    run_op(0)


def fetch(batches):
    batch = next(batches, None)
    run_op(batch is None)
    if batch is None:
        raise StopIteration


def on_threads(count, target):
    for _ in range(count):
        thread = threading.Thread(target=target)
        thread.start()
        thread.join()


def inner_loops_of_a_long_one():
    for _ in range(20):  # User 20
        for _ in range(30):  # User 600
            op()


def called_for_each_fold():
    def train():
        for _ in range(10):  # User 50
            op()

    for _ in range(5):  # User 5
        train()


def iterator_restarted():
    step, batches = 0, iter("ab")
    while step < 100:  # User 100
        try:
            fetch(batches)
        except StopIteration:
            op()
            batches = iter("ab")
            fetch(batches)
        op()
        step += 1


def iterator_restarted_in_a_for():
    batches = iter("ab")
    for _ in range(100):  # User 100
        try:
            fetch(batches)
        except StopIteration as error:
            batches = iter(type(error).__name__[:2])
            fetch(batches)


def handler_continues():
    step = 0
    while step < 100:  # User 100
        step += 1
        try:
            op()
            1 / (step % 3)
        except ZeroDivisionError:
            op()
            continue
        op()


def read_until_the_end():
    for _ in range(10):  # User 10
        batches = iter(range(7))
        try:
            while batches:  # User 70
                fetch(batches)
                op()
        except StopIteration:
            op()


def iterator_prepares_the_next_epoch():
    class Batches:
        left = 6

        def __iter__(self):
            return self

        def __next__(self):
            self.left -= 1
            if self.left < 0:
                op()
                raise StopIteration

    for _ in range(10):  # User 10
        for _ in Batches():  # User 60
            op()
    op()


def only_handlers_call():
    for step in itertools.islice(itertools.count(), 40):  # User 40
        try:
            try:
                raise KeyError(step)
            finally:
                op()
        except KeyError:
            for _ in range(3):  # User 120
                op()


def inside_with_and_finally():
    step = 0
    while step < 60:  # User 60
        step += 1
        with contextlib.suppress(ZeroDivisionError):
            try:
                op()
                1 / (step % 2)
            finally:
                op()
        op()


def same_two_calls_within_a_pass_and_across_two():
    for step in range(90):  # User 90
        if step % 3 != 2:
            op()
        if step % 3 != 1:
            op()


def same_two_calls_within_a_run_and_across_two():
    def run(first, second):
        for _ in (0,):  # User 90
            if first:
                op()
            if second:
                op()

    for step in range(90):  # User 90
        run(step % 3 != 2, step % 3 != 1)


def same_two_calls_with_and_without_the_end_of_the_data():
    batches = itertools.cycle(["a", "b", None])
    for _ in itertools.repeat(0, 90):  # User 90
        with contextlib.suppress(StopIteration):
            fetch(batches)
        op()


def serve(server_type, handler, connections, requests):
    handler.protocol_version = "HTTP/1.1"
    handler.log_message = lambda *_: None
    with server_type(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        for _ in range(connections):
            with contextlib.closing(http.client.HTTPConnection(*server.server_address)) as client:
                for _ in range(requests):
                    client.request("GET", "/")
                    client.getresponse().read()
        server.shutdown()


def threading_server():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):  # Request 30
            for _ in range(12):  # User 360
                op()
            self.send_error(404)

    serve(http.server.ThreadingHTTPServer, Handler, 30, 1)


def single_threaded_server_with_kept_connections():
    earlier = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):  # Request 30
            # Only the server's variables tell a new request from a new pass of this loop, and only
            # if they do not all get the addresses of the last request's.
            earlier.append(list(sys._getframe(1).f_locals.values()))
            for _ in itertools.repeat(0, 4):  # User 120
                op()
            self.send_response(204)
            self.end_headers()

    serve(http.server.HTTPServer, Handler, 6, 5)


def thread_pool():
    def two_loops(_):  # Request 50
        for _ in range(3):  # User 150
            op()
        for _ in range(2):  # User 100
            op()

    def no_loop(_):  # Request 40
        op()

    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        list(pool.map(two_loops, range(50)))
        list(pool.map(no_loop, range(40)))


def a_thread_for_each():
    def handle():  # Request 25
        op()
        op()

    on_threads(25, handle)


def one_long_thread():
    def work():  # Request 1
        for _ in range(80):  # User 80
            op()

    on_threads(1, work)


def interleaved_coroutines():
    async def handle():  # Request 40
        op()
        for _ in range(5):  # User 200
            await asyncio.sleep(0)
            op()

    async def accept():
        for _ in range(10):
            await asyncio.gather(*(handle() for _ in range(4)))

    asyncio.run(accept())


def one_long_coroutine():
    async def work():  # Request 1
        for _ in range(70):  # User 70
            await asyncio.sleep(0)
            op()

    asyncio.run(work())


on_threads(1, int)  # The recorder looks for TensorFlow when a thread starts.
inner_loops_of_a_long_one()
called_for_each_fold()
iterator_restarted()
iterator_restarted_in_a_for()
handler_continues()
read_until_the_end()
iterator_prepares_the_next_epoch()
only_handlers_call()
inside_with_and_finally()
same_two_calls_within_a_pass_and_across_two()
same_two_calls_within_a_run_and_across_two()
same_two_calls_with_and_without_the_end_of_the_data()
threading_server()
single_threaded_server_with_kept_connections()
thread_pool()
a_thread_for_each()
one_long_thread()
interleaved_coroutines()
one_long_coroutine()
