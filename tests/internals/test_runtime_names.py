"""What the runtime expects of TensorFlow's private names. The fallback's are in test_session_names.py."""

import numpy as np
import pytest
import tensorflow as tf

from tfgpu_keras._internals import datasets, func_graphs, nests, unexported
from tfgpu_keras._internals.direct_call import direct_runner
from tfgpu_keras._internals.lookup import Missing, attribute, imported
from tfgpu_keras._internals.op_seeds import distinct_op_seeds
from tfgpu_keras.runtime import returns_numpy


def traced(function, *specs):
    return tf.function(function, autograph=False).get_concrete_function(*specs)


@pytest.mark.parametrize(
    ("reach", "name"),
    [
        (lambda: imported("tensorflow.python.gone:name"), "tensorflow.python.gone.name"),
        (lambda: imported("tensorflow:__internal__.gone"), "tensorflow.__internal__.gone"),
        (lambda: attribute(tf.Graph(), "_gone"), "Graph._gone"),
    ],
)
def test_a_missing_name_is_named(reach, name):
    with pytest.raises(Missing, match=f"lacks `{name}`"):
        reach()


def test_only_tensors_of_a_graph_are_symbolic():
    graph = func_graphs.new_graph("empty")
    with graph.as_default():
        inside = tf.constant(1.0)
    values = [inside, tf.constant(1.0), tf.Variable(1.0), np.ones(1)]
    assert [func_graphs.is_symbolic_tensor(each) for each in values] == [True, False, False, False]


def test_a_new_graph_captures_eager_values_and_tells_which():
    variable, graph = tf.Variable(1.0), func_graphs.new_graph("empty")
    with graph.as_default():
        read = variable.read_value()
    [(placeholder, outer)] = func_graphs.captures(graph).items()
    assert outer is variable.handle
    assert placeholder is read.op.inputs[0].op.inputs[0].op


def test_a_branch_knows_the_variables_that_its_function_read():
    used, unused, seen = tf.Variable(1.0), tf.Variable(2.0), []

    def branch():
        seen.extend(func_graphs.variables_read(tf.compat.v1.get_default_graph()))
        return 0.0

    traced(lambda: tf.cond(used > 0, branch, lambda: 1.0))
    assert [id(each) for each in seen] == [id(used)]
    assert func_graphs.birth(used) < func_graphs.birth(unused)


def test_a_plain_variable_causes_no_second_trace():
    made = []

    def build():
        with tf.init_scope():
            made.append(func_graphs.plain_variable(tf.constant(3.0), name="a/b/"))

    traced(build)
    assert [(each.name, each.numpy()) for each in made] == [("a/b:0", 3)]


def test_autograph_leaves_an_exempt_package_alone():
    namespace = {"__name__": "tfgpu_keras.runtime"}
    exec("def f(): pass", namespace)
    assert imported("tensorflow.python.autograph.impl.conversion:is_allowlisted")(namespace["f"])


@pytest.mark.skipif(tf.__version__.startswith("2.10."), reason="this release has only the public call")
def test_the_direct_call_runs_a_function_that_nothing_else_holds():
    weight = tf.Variable(2.0)
    run = direct_runner(traced(lambda x: (x * weight, None), tf.TensorSpec([2])))
    assert [each.numpy().tolist() for each in run([np.ones(2, np.float32)])] == [[2, 2]]


def test_a_step_takes_the_public_call_where_the_direct_one_is_missing(monkeypatch):
    monkeypatch.setattr("tfgpu_keras._internals.direct_call.imported", lambda path: imported(path + "_gone"))
    assert returns_numpy(tf.function(lambda x: x + 1, input_signature=[tf.TensorSpec([])]))(1.0) == 2


def test_two_functions_draw_differently_under_one_seed():
    tf.random.set_seed(1)
    try:
        with distinct_op_seeds():
            first, second = (traced(lambda: tf.random.uniform([])) for _ in range(2))
        assert first() != second()
    finally:
        tf.random.set_seed(None)


def test_a_new_iterator_takes_a_dataset_of_its_structure():
    iterator = datasets.new_iterator({"x": tf.int64}, {"x": tf.TensorShape([])}, {"x": tf.Tensor})
    dataset = tf.data.Dataset.range(5, 9).map(lambda x: {"x": x})
    tf.raw_ops.MakeIterator(dataset=tf.data.experimental.to_variant(dataset), iterator=iterator)
    assert tf.raw_ops.IteratorGetNext(iterator=iterator, output_types=[tf.int64], output_shapes=[[]]) == [5]


def test_tf1s_shuffle_starts_each_iterator_alike():
    plain = tf.data.Dataset.range(20)
    shuffled = datasets.with_tf1_shuffle(plain.shuffle(20, seed=1))
    order = [*shuffled.as_numpy_iterator()]
    assert sorted(order) == [*range(20)] != order
    assert datasets.with_tf1_shuffle(plain) is plain


def test_nests_stop_at_the_shallow_structure():
    assert nests.map_up_to([0, 0], len, [[1, 2], [3]]) == [2, 1]
    assert nests.chosen_parts(lambda part: not isinstance(part, tuple), [1, (2, 3)]) == [True, False]


def test_tf1s_unexported_names_are_all_there():
    tables = [unexported.SMART_COND, unexported.TABLES, unexported.TABLES_FROM_TENSORS, unexported.EVENTS_WRITER]
    assert [len(each) for each in tables] == [2, 4, 2, 1]
    assert unexported.SMART_COND["smart_cond"](False, lambda: 1, lambda: 2) == 2


def test_the_clustering_ops_find_centres():
    points = tf.constant([[0.0], [10.0]])
    centres = unexported.clustering_op("kmeans_plus_plus_initialization")(points, 2, 0, 2)
    assert unexported.clustering_op("nearest_neighbors")(points, centres, 1)[1].numpy().tolist() == [[0], [0]]


def test_constants_take_the_place_of_variables():
    with tf.Graph().as_default() as graph:
        tf.multiply(tf.Variable(2.0, name="weight"), 3.0, name="out")
    frozen = func_graphs.with_constants(graph.as_graph_def(), ["out"], {"weight": tf.constant(5.0).numpy()}.get)
    assert tf.compat.v1.wrap_function(lambda: tf.graph_util.import_graph_def(frozen, None, ["out:0"]), [])()[0] == 15
    assert func_graphs.saved_model([]).saved_model_schema_version == 1


def test_a_converted_array_is_copied_even_if_it_is_aligned():
    memory = np.ones(32, np.float32)
    array = memory[-memory.ctypes.data % 64 // 4 :][:3]
    made = [tf.constant(array), tf.convert_to_tensor(array), tf.Variable(array)]
    array[:] = 0
    assert [each.numpy().sum() for each in made] == [3, 3, 3]
