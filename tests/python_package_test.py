"""The Python package: marks, the Keras callback and the running process's report."""

import json

from harness import ROOT, marked_line, record, run, write_script

PACKAGE = {"PYTHONPATH": ROOT / "tools" / "python"}


def test_without_the_preload_marks_do_nothing_and_report_says_how_to_start(python, tmp_path):
    source = "import tfleak; tfleak.step(); r = tfleak.report(); print(r.verdict, r)"
    job = run(python, "-c", source, env=PACKAGE, cwd=tmp_path)
    assert job.stdout.startswith("inconclusive")
    assert "tfleak run -- python" in job.stdout
    assert "tfleak run -- python" in job.stderr
    assert not list(tmp_path.iterdir())


def test_report_diagnoses_each_named_loop_of_the_running_process(python, tmp_path):
    script = write_script(
        tmp_path,
        """
        import json
        import tfleak

        kept = []
        for _ in range(50):
            tfleak.step("keeps")
            kept.append(b"x" * 200_000)  # culprit
        for _ in range(30):
            tfleak.step("drops")
            last = b"x" * 200_000
        keeps, drops = tfleak.report("keeps"), tfleak.report("drops")
        print(json.dumps([keeps.data, drops.verdict, str(keeps), keeps._repr_html_()]))
        """,
    )
    capture = record(tmp_path / "capture", python, script, env=PACKAGE)
    keeps, drops, text, page = json.loads(capture.job.stdout)
    assert (keeps["verdict"], keeps["ended"], drops) == ("leak", "running", "healthy")
    assert (keeps["iterations"]["source"], keeps["iterations"]["count"]) == ("marks", 50)
    assert keeps["findings"][0]["location"]["line"] == marked_line(script)
    assert f"script.py:{marked_line(script)}" in text
    assert page.startswith("<iframe")
    assert "<script" not in page
    assert "&lt;script" in page


def test_keras_callback_marks_batches_or_epochs_and_outranks_automatic_iterations(python, tmp_path):
    script = write_script(
        tmp_path,
        """
        import numpy as np
        import tensorflow as tf
        import tfleak

        model = tf.keras.Sequential([tf.keras.layers.Dense(1)])
        model.compile("sgd", "mse")
        x, y = np.ones([12, 2], "float32"), np.ones([12, 1], "float32")
        callbacks = [tfleak.keras.Callback(), tfleak.keras.Callback("epoch", loop="epochs")]
        model.fit(x, y, 4, epochs=9, validation_data=(x, y), callbacks=callbacks, verbose=0)
        model.predict(x, batch_size=1, callbacks=[tfleak.keras.Callback(loop="predict")], verbose=0)
        """,
    )
    capture = record(tmp_path / "capture", python, script, env=PACKAGE)
    assert capture.process()["iterations"]["source"] == "marks"
    assert capture.process("--loop", "epochs")["iterations"]["count"] == 9
    assert capture.process("--loop", "predict")["iterations"]["count"] == 12
    assert capture.process()["iterations"]["count"] == 27
