"""Forward passes and their steps, as a person would write them."""

import numpy as np
import pytest
import tensorflow as tf

from tfgpu_keras.runtime import deferred, feedable, forward_pass, optimizers, pick, traced_step, weights, with_default


class Model:
    def __init__(self):
        self.traces = []
        self.forward.build(tf.TensorSpec([None]), with_default(1.0, []), self.traces.append)

    @forward_pass
    def forward(self, x, gain, count):
        count(1)
        self.weight, self.calls = weights.variable(2.0), weights.variable(0, trainable=False)
        self.hidden = feedable(x * self.weight, "hidden")
        self.loss = tf.reduce_sum(self.hidden * gain)
        self.counted = self.calls.assign_add(1)
        self.update = deferred(lambda: optimizers.GradientDescent(0.5).minimize(self.loss))
        return self

    @traced_step
    def step(self, outputs, /, **inputs):
        return pick(outputs, self.forward(**inputs))


@pytest.fixture
def model():
    with weights.Store().as_default():
        return Model()


def test_a_step_runs_only_what_its_outputs_need(model):
    assert model.step("loss", x=[1, 2]) == 6
    assert (model.weight.numpy(), model.calls.numpy()) == (2, 0)
    assert model.step(["loss", "update", "counted"], x=[1, 2]) == [6, None, 1]
    assert model.weight.numpy() == 0.5


def test_it_is_traced_for_each_choice_and_not_for_each_shape(model):
    for size in range(1, 4):
        assert model.step("loss", x=np.ones(size)) == 2 * size
        assert model.step("loss", x=np.ones(size), gain=3) == 6 * size
    assert len(model.traces) == 1 + 2


def test_gradients_go_through_a_fed_tensor(model):
    assert model.step("loss", hidden=[5]) == 5
    assert model.step(["loss", "update"], x=[1], hidden=[5])[0] == 5
    assert model.weight.numpy() == 1.5


def test_a_missing_or_unknown_input_is_named(model):
    with pytest.raises(tf.errors.InvalidArgumentError, match="needs a value for x"):
        model.step("loss")
    with pytest.raises(TypeError, match="'y'"):
        model.step("loss", x=[1], y=[1])
