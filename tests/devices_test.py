"""Device pools are reported apart from host memory, tested with no GPU on a real BFCAllocator."""

import json

import pytest

import harness
import jobs

FLAGS = """
import json, tensorflow as tf
print(json.dumps(tf.sysconfig.get_compile_flags() + tf.sysconfig.get_link_flags()))
"""


def test_a_leak_on_one_device_is_neither_the_hosts_nor_the_other_devices(
    tmp_path, python, tf_version
):
    if tf_version < (2, 15):
        pytest.skip("the test's kernel uses a newer constructor of BFCAllocator")
    flags = json.loads(harness.run(python, "-c", FLAGS).stdout)
    library = jobs.compiled("device_pool.cc", "-shared", "-fPIC", "-w", "-DNDEBUG", *flags)
    script = harness.PROGRAMS / "device_pool.py"
    process = harness.record(tmp_path, python, script, library).process()
    devices = {device["name"]: device for device in process["devices"]}
    leaking = devices.pop("GPU_1_bfc")
    assert leaking["verdict"] == "leak"
    assert leaking["bytes_per_iteration"] == pytest.approx(1 << 20, rel=0.1)
    assert leaking["by_kernel"][0]["op"] == "TakeFromPool"
    assert leaking["by_line"][0]["line"] == harness.marked_line(script)
    assert all(device["verdict"] == "healthy" for device in devices.values())
    assert process["live_bytes_per_iteration"] < 50_000
