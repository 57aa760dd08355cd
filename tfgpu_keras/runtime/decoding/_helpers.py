"""contrib.seq2seq's helpers, which tell a BasicDecoder what to feed next and when a sequence has ended."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import tensorflow as tf

from tfgpu_keras.runtime.rnn._loops import by_row, swap_batch_and_time


def embedder(embedding: Any) -> Callable[[tf.Tensor], tf.Tensor]:
    return embedding if callable(embedding) else partial(tf.compat.v1.nn.embedding_lookup, embedding)


def _draw(logits: tf.Tensor, seed: int | None) -> tf.Tensor:
    return tf.random.categorical(logits, 1, tf.int32, seed)[:, 0]


class Helper:
    """A subclass defines `initialize`, `sample` and `next_inputs`."""

    _batch_size: Any
    _sample_ids_shape: Any = ()
    _sample_ids_dtype: Any = tf.int32

    @property
    def batch_size(self) -> Any:
        return self._batch_size

    @property
    def sample_ids_shape(self) -> tf.TensorShape:
        return tf.TensorShape(self._sample_ids_shape)

    @property
    def sample_ids_dtype(self) -> tf.DType:
        return self._sample_ids_dtype


class TrainingHelper(Helper):
    """Feeds the given steps."""

    def __init__(self, inputs: Any, sequence_length: Any, time_major: bool = False, name: str | None = None) -> None:
        self.inputs = tf.nest.map_structure(tf.convert_to_tensor, inputs)
        self.sequence_length = self._sequence_length = tf.convert_to_tensor(sequence_length)
        self._batch_size = tf.size(self.sequence_length)
        steps = self.inputs if time_major else tf.nest.map_structure(swap_batch_and_time, self.inputs)
        self._zero_inputs = tf.nest.map_structure(lambda x: tf.zeros_like(x[0]), steps)
        self._input_tas = tf.nest.map_structure(
            lambda x: tf.TensorArray(x.dtype, tf.shape(x)[0], element_shape=x.shape[1:]).unstack(x), steps
        )

    def _at(self, time: Any) -> tuple[tf.Tensor, Any]:
        finished = time >= self._sequence_length
        read = partial(tf.nest.map_structure, lambda steps: steps.read(time), self._input_tas)
        return finished, tf.cond(tf.reduce_all(finished), lambda: self._zero_inputs, read)

    def initialize(self, name: str | None = None) -> tuple[tf.Tensor, Any]:
        return self._at(0)

    def sample(self, time: Any, outputs: tf.Tensor, state: Any = None, name: str | None = None) -> tf.Tensor:
        return tf.argmax(outputs, -1, tf.int32)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: Any = None) -> Any:
        return *self._at(time + 1), state


class ScheduledEmbeddingTrainingHelper(TrainingHelper):
    """Now and then feeds a draw from the output instead. The other rows' sample id is -1."""

    def __init__(
        self,
        inputs: Any,
        sequence_length: Any,
        embedding: Any,
        sampling_probability: Any,
        time_major: bool = False,
        seed: int | None = None,
        scheduling_seed: int | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(inputs, sequence_length, time_major)
        self._embedding_fn, self._probability = embedder(embedding), sampling_probability
        self._seed, self._scheduling_seed = seed, scheduling_seed

    def sample(self, time: Any, outputs: tf.Tensor, state: Any = None, name: str | None = None) -> tf.Tensor:
        chosen = tf.random.uniform([self.batch_size], seed=self._scheduling_seed) < self._probability
        return tf.where(chosen, _draw(outputs, self._seed), -1)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: Any = None) -> Any:
        finished, given = self._at(time + 1)
        return finished, by_row(sample_ids >= 0, self._embedding_fn(tf.maximum(sample_ids, 0)), given), state


class GreedyEmbeddingHelper(Helper):
    """Feeds the embedding of the likeliest symbol."""

    def __init__(self, embedding: Any, start_tokens: Any, end_token: Any) -> None:
        self._embedding_fn = embedder(embedding)
        self._start_tokens = tf.convert_to_tensor(start_tokens, tf.int32)
        self._end_token = tf.convert_to_tensor(end_token, tf.int32)
        self._batch_size = tf.size(self._start_tokens)
        self._start_inputs = self._embedding_fn(self._start_tokens)

    def initialize(self, name: str | None = None) -> tuple[tf.Tensor, Any]:
        return tf.zeros([self.batch_size], tf.bool), self._start_inputs

    def sample(self, time: Any, outputs: tf.Tensor, state: Any, name: str | None = None) -> tf.Tensor:
        return tf.argmax(outputs, -1, tf.int32)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: tf.Tensor, name: Any = None) -> Any:
        finished = tf.equal(sample_ids, self._end_token)
        inputs = tf.cond(tf.reduce_all(finished), lambda: self._start_inputs, lambda: self._embedding_fn(sample_ids))
        return finished, inputs, state


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    def __init__(
        self,
        embedding: Any,
        start_tokens: Any,
        end_token: Any,
        softmax_temperature: Any = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(embedding, start_tokens, end_token)
        self._temperature, self._seed = softmax_temperature, seed

    def sample(self, time: Any, outputs: tf.Tensor, state: Any, name: str | None = None) -> tf.Tensor:
        return _draw(outputs if self._temperature is None else outputs / self._temperature, self._seed)


class CustomHelper(Helper):
    def __init__(
        self,
        initialize_fn: Callable[..., Any],
        sample_fn: Callable[..., Any],
        next_inputs_fn: Callable[..., Any],
        sample_ids_shape: Any = None,
        sample_ids_dtype: Any = None,
    ) -> None:
        self._initialize_fn, self.sample, self.next_inputs = initialize_fn, sample_fn, next_inputs_fn
        self._sample_ids_shape, self._sample_ids_dtype = sample_ids_shape or (), sample_ids_dtype or tf.int32

    def initialize(self, name: str | None = None) -> tuple[tf.Tensor, Any]:
        finished, inputs = self._initialize_fn()
        self._batch_size = tf.size(finished)
        return finished, inputs


class InferenceHelper(CustomHelper):
    def __init__(
        self,
        sample_fn: Callable[..., Any],
        sample_shape: Any,
        sample_dtype: Any,
        start_inputs: Any,
        end_fn: Callable[..., Any],
        next_inputs_fn: Callable[..., Any] | None = None,
    ) -> None:
        def advance(time: Any, outputs: Any, state: Any, sample_ids: Any) -> Any:
            return end_fn(sample_ids), next_inputs_fn(sample_ids) if next_inputs_fn else sample_ids, state

        super().__init__(
            lambda: (tf.zeros([tf.shape(start_inputs)[0]], tf.bool), tf.convert_to_tensor(start_inputs)),
            lambda time, outputs, state: sample_fn(outputs),
            advance,
            sample_shape,
            sample_dtype,
        )
