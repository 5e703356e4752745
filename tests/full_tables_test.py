"""A large model fills the tables of stacks and loops. Later phases must still be seen."""

import pytest

import harness
import keeper_cases

LIST = keeper_cases.KEPT["global list"].source


def test_a_later_loop_and_its_line_are_seen_though_the_table_of_stacks_is_full(record, tmp_path):
    capture = record("""
    import copy, random
    for _ in range(6000):  # Each copy of the bytes is sampled, under some 90 new frames.
        nest = bytearray(1000000)
        for _ in range(50):
            nest = random.choice([[nest], (nest,), {0: nest}])
        copy.deepcopy(nest)
    outputs = []
    for step in STEPS:
        op()
        outputs.append(copy.copy(chunk()))  # culprit
    """)
    process = capture.process()
    assert "table of stacks" in " ".join(process["warnings"])
    assert (process["verdict"], process["iterations"]["count"]) == ("leak", 200)
    assert process["findings"][0]["location"]["line"] == harness.marked_line(tmp_path / "script.py")


RECURSIONS = {
    "a library's": """
        import copy, random
        class Leaf:
            def __deepcopy__(self, memo):
                op()
        for trial in range(10000):  # Each takes some 40 loops of `copy` by a new way.
            nest = Leaf()
            for _ in range(50):
                nest = random.choice([[nest], {0: nest}])
            copy.deepcopy(nest)
        """,
    "the user's": """
        import random
        def descend(depth):
            if depth == 0:
                return op()
            for left in [random.random() < 0.5]:
                descend(depth - 1) if left else descend(depth - 1)
        for trial in range(10000):
            descend(100)
        """,
}


@pytest.mark.parametrize("whose", RECURSIONS)
def test_loops_are_counted_though_a_recursion_fills_the_tables(record, whose):
    process = record(RECURSIONS[whose], LIST).process()
    assert "table of stacks" in " ".join(process["warnings"])
    assert (process["verdict"], process["iterations"]["count"]) == ("leak", 200)
    assert process["findings"][0]["python_stack"][0]["function"] == "chunk"
    assert {loop["count"] for loop in process["loops"] if loop["unit"] == "trial"} == {10000}


def test_a_models_many_inner_loops_do_not_crowd_out_a_short_phase(record):
    model = "def model():\n" + "    for layer in range(4): op(); time.sleep(0.001)\n" * 36
    train = """
    for epoch in range(30):
        model()
        weights = weights or bytearray(100000000)
    """
    process = record("weights = None\n", model, train, LIST).process()
    assert (process["verdict"], process["iterations"]["count"]) == ("leak", 200)
