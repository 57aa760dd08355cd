"""contrib.seq2seq's decoding loop."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import tensorflow as tf

from tfgpu_keras.runtime import weights
from tfgpu_keras.runtime.rnn._loops import as_loop_variable, by_row, shaped_like, swap_batch_and_time

_map = tf.nest.map_structure


class Decoder:
    """A subclass defines `batch_size`, `output_size`, `output_dtype`, `initialize` and `step`."""

    tracks_own_finished = False

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: tf.Tensor) -> tuple[Any, Any]:
        return outputs, final_state


class BasicDecoderOutput(NamedTuple):
    rnn_output: Any
    sample_id: Any


class BasicDecoder(Decoder):
    def __init__(self, cell: Any, helper: Any, initial_state: Any, output_layer: Any = None) -> None:
        self._cell, self._helper, self._initial_state, self._output_layer = cell, helper, initial_state, output_layer

    @property
    def batch_size(self) -> Any:
        return self._helper.batch_size

    def _rnn_output_size(self) -> Any:
        if self._output_layer is None:
            return self._cell.output_size
        batched = tf.TensorShape([None]).concatenate(self._cell.output_size)
        return self._output_layer.compute_output_shape(batched)[1:]

    @property
    def output_size(self) -> Any:
        return BasicDecoderOutput(self._rnn_output_size(), self._helper.sample_ids_shape)

    @property
    def output_dtype(self) -> Any:
        dtype = tf.nest.flatten(self._initial_state)[0].dtype
        return BasicDecoderOutput(_map(lambda _: dtype, self._rnn_output_size()), self._helper.sample_ids_dtype)

    def initialize(self, name: str | None = None) -> tuple[Any, ...]:
        return *self._helper.initialize(), self._initial_state

    def step(self, time: tf.Tensor, inputs: Any, state: Any, name: str | None = None) -> tuple[Any, ...]:
        outputs, state = self._cell(inputs, state)
        if self._output_layer is not None:
            outputs = self._output_layer(outputs)
        ids = self._helper.sample(time=time, outputs=outputs, state=state)
        finished, inputs, state = self._helper.next_inputs(time=time, outputs=outputs, state=state, sample_ids=ids)
        return BasicDecoderOutput(outputs, ids), state, inputs, finished


def dynamic_decode(
    decoder: Any,
    output_time_major: bool = False,
    impute_finished: bool = False,
    maximum_iterations: Any = None,
    parallel_iterations: int = 32,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, tf.Tensor]:
    """Step until every sequence has ended. Gives the outputs, the last state and the lengths."""

    def sink(size: Any, dtype: tf.DType) -> tf.TensorArray:
        batch = tf.get_static_value(tf.convert_to_tensor(decoder.batch_size))
        shape = None if tf.is_tensor(size) else tf.TensorShape([batch]).concatenate(size)
        return tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=shape)

    def body(time: tf.Tensor, sinks: Any, state: Any, inputs: Any, finished: tf.Tensor, lengths: tf.Tensor) -> Any:
        outputs, new_state, new_inputs, ended = decoder.step(time, inputs, state)
        if impute_finished:
            outputs = _map(lambda y: by_row(~finished, y, tf.zeros_like(y)), outputs)
            new_state = _map(partial(by_row, ~finished), new_state, state)
        sinks = _map(lambda each, y: each.write(time, y), sinks, outputs)
        ended = ended if decoder.tracks_own_finished else ended | finished
        carried = new_state, new_inputs, ended, tf.where(finished, lengths, time + 1)
        return time + 1, sinks, *shaped_like((state, inputs, finished, lengths), carried)

    with weights.scope(scope, "decoder"):
        finished, inputs, state = _map(as_loop_variable, decoder.initialize())
        sinks = _map(sink, decoder.output_size, decoder.output_dtype)
        _, sinks, state, _, _, lengths = tf.while_loop(
            lambda time, sinks, state, inputs, finished, lengths: ~tf.reduce_all(finished),
            body,
            (tf.constant(0), sinks, state, inputs, finished, tf.zeros_like(finished, tf.int32)),
            parallel_iterations=parallel_iterations,
            swap_memory=swap_memory,
            maximum_iterations=maximum_iterations,
        )
        outputs, state = decoder.finalize(_map(lambda each: each.stack(), sinks), state, lengths)
        return outputs if output_time_major else _map(swap_batch_and_time, outputs), state, lengths
