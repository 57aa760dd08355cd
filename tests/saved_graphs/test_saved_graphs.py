import textwrap
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from codemods.core.notes import Refusal
from codemods.lower import native
from codemods.lower.saved_graphs import migrate
from codemods.verify.check import check
from tests.both_sides import on_tf1, on_tf2, program
from tests.saved_graphs.programs import PROGRAMS, SAVE, script
from tfgpu_keras.runtime import SavedGraph, Saver, weights

FROZEN = "tf.import_graph_def(graph_def, name='')\nsess = tf.Session()\n"
META = "sess = tf.Session()\nsaver = tf.train.import_meta_graph('m.meta')\nsaver.restore(sess, 'm')\n"


@pytest.fixture(scope="module", autouse=True)
def saved(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("saved"))
        on_tf1(SAVE)
        yield


def migrated(text):
    before = program(text)
    rewrite = native.migrate(before)
    check(before, rewrite, native=True)
    return rewrite.texts[Path("main.py")], rewrite.notes


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_results_are_those_of_tf1(name):
    expected = on_tf1(PROGRAMS[name])
    assert "[" in expected
    assert on_tf2(migrated(PROGRAMS[name])[0]) == expected


def test_a_run_becomes_a_function_above_its_loop():
    text, notes = migrated(
        script("""
            graph = tf.Graph()
            with graph.as_default():
                sess = tf.Session()
                with sess.as_default():
                    # Graph and values
                    saver = tf.train.import_meta_graph(path + ".meta")
                    saver.restore(sess, path)
                    x = graph.get_operation_by_name("x").outputs[0]
                    for batch in batches:
                        print(sess.run("output/best:0", {x: batch, "keep:0": 1.0}))
        """)
    )
    assert text.endswith(
        textwrap.dedent("""
            graph = SavedGraph()
            # Graph and values
            graph.import_meta_graph(path + ".meta")
            graph.restore(path)
            x = graph.get_operation_by_name("x").outputs[0]
            compute_best = graph.function("output/best:0", x=x, keep="keep:0")
            for batch in batches:
                print(compute_best(x=batch, keep=1.0))
        """)
    )
    assert [(note.line, ".meta file that TF1 wrote" in note.text) for note in notes] == [(9, True)]


@pytest.mark.parametrize("change", ["name = other", "wanted.append(name)", "tf.import_graph_def(graph_def)"])
def test_a_function_stays_in_a_loop_that_changes_it(change):
    text, _ = migrated(script(f"{FROZEN}wanted = []\nfor _ in items:\n    {change}\n    sess.run([name, wanted])\n"))
    assert "    compute_name = graph.function([name, wanted])\n" in text


def test_other_programs_are_not_taken():
    assert migrate(program(script("tf.Session().run(tf.constant(1))"))) is None


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (FROZEN + "sess.run(tf.argmax(y))", r"also builds or saves one \(`tf.argmax`"),
        (META + "tf.train.Saver().save(sess, 'm')", "also builds or saves one"),
        (META + "saver.save(sess, 'm')", "other than `restore`"),
        (META + "other = tf.Session()\nother.run('y:0')", "several sessions"),
        (META + "sess.run(tf.global_variables_initializer())", "may reset the variables"),
        (META + "again = tf.train.import_meta_graph('n.meta')", "several meta graphs"),
        (FROZEN + "sess.run('y:0', dict(zip(names, values)))", "decided while the program runs"),
        (FROZEN + "feed = {'x:0': 1}\nfeed['k:0'] = 2\nsess.run('y:0', feed)", "decided while the program runs"),
        (FROZEN + "[sess.run(name) for name in names]", "changes within one statement"),
        (FROZEN + "serve(sess)", "cannot be followed"),
        (FROZEN + "sess.make_callable('y:0')", "make_callable"),
        (FROZEN + "tf.reset_default_graph()", "may be reset"),
        ("tf.import_graph_def(graph_def, {'x:0': other})", "`input_map`"),
        ("def load():\n    tf.import_graph_def(d)\nwith tf.Graph().as_default():\n    load()", "a caller enters"),
    ],
)
def test_what_cannot_be_established_is_refused(text, reason):
    with pytest.raises(Refusal, match=reason):
        migrate(program(script(text)))


def test_a_checkpoint_of_a_migrated_program_has_no_graph():
    weights.reset()
    weights.variable(1.0)
    with pytest.raises(ValueError, match="holds no graph"):
        SavedGraph().import_meta_graph(Saver().save("./migrated") + ".meta")


def test_bad_calls_raise():
    graph = SavedGraph()
    graph.import_meta_graph("first.meta")
    hidden = graph.function("hidden:0", x="x:0")
    with pytest.raises(Exception, match="uninitialized"):
        hidden(x=[[1, 2]])
    with pytest.raises(ValueError, match="not a valid checkpoint"):
        graph.restore("./third")
    graph.restore("./first")
    np.testing.assert_array_equal(hidden(x=[[1, 2]]), [[7, 10]])
    with pytest.raises(ValueError, match="Cannot feed a value of shape"):
        hidden(x=[1, 2])
    with pytest.raises(TypeError, match="takes"):
        hidden(y=[[1, 2]])
    assert [each.name for each in graph.get_collection("variables", "ne")] == ["new:0"]


def test_each_frozen_graph_has_its_own_tables():
    def load(value):
        with tf.Graph().as_default() as source:
            table = tf.raw_ops.HashTableV2(key_dtype=tf.string, value_dtype=tf.int64)
            tf.raw_ops.LookupTableImportV2(table_handle=table, keys=["a"], values=np.int64([value]), name="init")
            tf.raw_ops.LookupTableFindV2(table_handle=table, keys="a", default_value=np.int64(0), name="find")
        graph = SavedGraph()
        graph.import_graph_def(source.as_graph_def(), name="")
        graph.function("init")()
        return graph.function("find:0")

    first, second = load(1), load(2)
    assert (first(), second()) == (1, 2)
