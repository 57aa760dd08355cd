"""What a migrated program writes: frozen graphs, SavedModels, .meta files, and a Supervisor's checkpoints."""

import textwrap
import time

import numpy as np
import pytest
import tensorflow as tf

from codemods.lower import native
from codemods.project.programs import load
from tests.migration.support import migrate, numbers, run
from tfgpu_keras.runtime import SavedGraph, Supervisor, weights

FREEZES = """
    import tensorflow as tf

    with tf.name_scope("input"):
        x = tf.placeholder(tf.float32, [None, 2], name="x")
    y = tf.tanh(tf.layers.dense(x, 1), name="y")
    train_op = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean(tf.square(y - 1)))
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        sess.run(train_op, {x: [[1, 2]]})
        print(sess.run(y, {x: [[3, 4]]}))
        frozen = tf.graph_util.convert_variables_to_constants(sess, sess.graph_def, ["y"])
        tf.train.write_graph(frozen, ".", "model.pb", as_text=False)
"""


def test_a_frozen_graph_has_tf1s_names_and_the_trained_outputs(tmp_path):
    migrate(tmp_path, FREEZES)
    printed = numbers(run(tmp_path))
    graph_def = tf.compat.v1.GraphDef.FromString((tmp_path / "model.pb").read_bytes())
    graph = SavedGraph()
    graph.import_graph_def(graph_def, name="")
    assert np.ravel(graph.function("y:0", x="input/x:0")(x=[[3, 4]])) == pytest.approx(printed, rel=1e-5)
    assert [node.name for node in graph_def.node if node.op in ("Placeholder", "VarHandleOp")] == ["input/x"]


def test_a_supervisor_saves_on_its_timer_and_ends_with_the_input(tmp_path):
    with weights.Store().as_default():
        step = weights.global_step()
        supervisor = Supervisor(logdir=str(tmp_path), save_model_secs=0.01)
    with supervisor.managed():
        step.assign(7)
        while not tf.train.latest_checkpoint(tmp_path).endswith("-7") and not supervisor.should_stop():
            time.sleep(0.01)
        raise tf.errors.OutOfRangeError(None, None, "the end")
    assert supervisor.should_stop()
    step.assign(0)
    with pytest.raises(KeyError), supervisor.managed():
        supervisor.request_stop(KeyError())
    assert int(step) == 7


TRAINS = """
    import tensorflow as tf

    class Model:
        def __init__(self):
            self.x = tf.placeholder(tf.float32, [None, 2], name="x")
            self.gain = tf.placeholder_with_default(1.0, [], name="gain")
            with tf.name_scope("output"):
                self.y = tf.multiply(tf.layers.dense(self.x, 1), self.gain, name="y")
            self.train_op = tf.train.AdamOptimizer(0.1).minimize(tf.reduce_mean(tf.square(self.y - 1)))

    model = Model()
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    sess.run(model.train_op, {model.x: [[1, 2]], model.gain: 2.0})
    print(sess.run(model.y, {model.x: [[3, 4]]}))
"""
SAVED_MODELS = [
    'tf.saved_model.simple_save(sess, "served", {"x": model.x}, {"y": model.y})',
    'builder = tf.saved_model.builder.SavedModelBuilder("served"); '
    'signature = tf.saved_model.signature_def_utils.predict_signature_def({"x": model.x}, {"y": model.y}); '
    'builder.add_meta_graph_and_variables(sess, ["serve"], {"serving_default": signature}); builder.save()',
]
LOADS = """
    import tensorflow as tf

    with tf.Session() as sess:
        saver = tf.train.import_meta_graph("model.meta")
        saver.restore(sess, "model")
        print(sess.run("output/y:0", {"x:0": [[3, 4]]}))
"""


@pytest.mark.parametrize("export", SAVED_MODELS)
def test_tf2_loads_a_saved_model_and_gets_the_trained_outputs(export, tmp_path):
    migrate(tmp_path, TRAINS + "".join(f"    {line}\n" for line in export.split("; ")))
    printed = numbers(run(tmp_path))
    served = tf.saved_model.load(str(tmp_path / "served")).signatures["serving_default"]
    assert np.ravel(served(x=tf.constant([[3.0, 4.0]]))["y"]) == pytest.approx(printed, rel=1e-5)


def test_a_script_that_loads_the_meta_file_finds_its_names(tmp_path):
    (tmp_path / "main.py").write_text(textwrap.dedent(TRAINS) + 'tf.train.Saver().save(sess, "./model")\n')
    (tmp_path / "evaluate.py").write_text(textwrap.dedent(LOADS))
    for program in load([tmp_path]):
        for path, text in native.migrate(program).texts.items():
            path.write_text(text)
    printed = numbers(run(tmp_path))
    (tmp_path / "evaluate.py").replace(tmp_path / "main.py")
    assert numbers(run(tmp_path)) == pytest.approx(printed, rel=1e-5)
