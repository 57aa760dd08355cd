"""contrib.seq2seq's beam search. Tensors here are [batch, beam, ...]; the cell sees the two axes as one."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import tensorflow as tf

from tfgpu_keras.runtime.decoding._helpers import embedder
from tfgpu_keras.runtime.decoding._loop import Decoder
from tfgpu_keras.runtime.layers._arguments import sizes_of, unsupported
from tfgpu_keras.runtime.rnn._loops import shaped_like

_map = tf.nest.map_structure


class BeamSearchDecoderOutput(NamedTuple):
    scores: Any
    predicted_ids: Any
    parent_ids: Any


class BeamSearchDecoderState(NamedTuple):
    cell_state: Any
    log_probs: Any
    finished: Any
    lengths: Any
    accumulated_attention_probs: Any = ()


class FinalBeamSearchDecoderOutput(NamedTuple):
    predicted_ids: Any
    beam_search_decoder_output: Any


def tile_batch(t: Any, multiplier: int, name: str | None = None) -> Any:
    """Repeat each row of each tensor."""
    return _map(lambda x: _regrouped(tf.stack([x] * multiplier, 1), 2, []), t)


def _regrouped(x: Any, leading: int, inner: list[int]) -> Any:
    """`x` with its first `leading` axes reshaped to [-1, *inner]."""
    if isinstance(x, tf.TensorArray) or x.shape.rank == 0:
        return x
    return tf.reshape(x, [-1, *inner, *sizes_of(x)[leading:]])


def gather_tree(step_ids: Any, parent_ids: Any, max_sequence_lengths: Any, end_token: Any, name: Any = None) -> Any:
    """[time, batch, beam]: each final beam's symbols, found through its parents. After the end token come only more."""
    steps, batch, width = tf.unstack(tf.shape(step_ids))
    inside = tf.range(steps)[:, None, None] < tf.convert_to_tensor(max_sequence_lengths)[:, None]

    def retreat(carried: tuple[tf.Tensor, tf.Tensor], step: tuple[tf.Tensor, ...]) -> tuple[tf.Tensor, tf.Tensor]:
        (_, beams), (ids, parents, valid) = carried, step
        symbols, earlier = (tf.gather(x, beams, batch_dims=1) for x in (ids, parents))
        return shaped_like(carried, (tf.where(valid, symbols, end_token), tf.where(valid, earlier, beams)))

    last = tf.broadcast_to(tf.range(width), [batch, width])
    symbols, _ = tf.scan(retreat, (step_ids, parent_ids, inside), (last, last), reverse=True)
    ended = tf.cumsum(tf.cast(tf.equal(symbols, end_token), tf.int32)) > 0
    return tf.ensure_shape(tf.where(ended, end_token, symbols), step_ids.shape, name)


class BeamSearchDecoder(Decoder):
    tracks_own_finished = True

    def __init__(
        self,
        cell: Any,
        embedding: Any,
        start_tokens: Any,
        end_token: Any,
        initial_state: Any,
        beam_width: int,
        output_layer: Any = None,
        length_penalty_weight: Any = 0.0,
        coverage_penalty_weight: Any = 0.0,
        reorder_tensor_arrays: bool = True,
    ) -> None:
        arrays = any(isinstance(part, tf.TensorArray) for part in tf.nest.flatten(initial_state))
        unsupported(
            "BeamSearchDecoder",
            coverage_penalty_weight=tf.is_tensor(coverage_penalty_weight) or coverage_penalty_weight != 0,
            reorder_tensor_arrays=reorder_tensor_arrays and arrays,
        )
        self._cell, self._embedding_fn, self._output_layer = cell, embedder(embedding), output_layer
        self._width, self._penalty = beam_width, length_penalty_weight
        self._start_tokens = tf.stack([tf.convert_to_tensor(start_tokens, tf.int32)] * beam_width, 1)
        self._end_token = tf.convert_to_tensor(end_token, tf.int32)
        self._initial_cell_state = self._split(initial_state)
        self.batch_size = tf.size(start_tokens)
        self.output_size = BeamSearchDecoderOutput(*[tf.TensorShape([beam_width])] * 3)
        self.output_dtype = BeamSearchDecoderOutput(tf.nest.flatten(initial_state)[0].dtype, tf.int32, tf.int32)

    def _split(self, values: Any) -> Any:
        return _map(lambda x: _regrouped(x, 1, [self._width]), values)

    def initialize(self, name: str | None = None) -> tuple[Any, ...]:
        """Only the first beam starts alive, or all would find the same path."""
        lengths = tf.zeros_like(self._start_tokens, tf.int64)
        finished = lengths < tf.range(self._width, dtype=tf.int64)
        log_probs = tf.cast(tf.where(finished, -math.inf, 0.0), self.output_dtype.scores)
        state = BeamSearchDecoderState(self._initial_cell_state, log_probs, finished, lengths)
        return finished, self._embedding_fn(self._start_tokens), state

    def step(self, time: tf.Tensor, inputs: Any, state: BeamSearchDecoderState, name: Any = None) -> tuple[Any, ...]:
        logits, cell_state = self._split(self._cell(*_map(lambda x: _regrouped(x, 2, []), (inputs, state.cell_state))))
        if self._output_layer is not None:
            logits = self._output_layer(logits)
        symbols = sizes_of(logits)[2]
        is_end, done = tf.equal(tf.range(symbols), self._end_token), state.finished[:, :, None]
        only_end = tf.where(is_end, tf.zeros([], logits.dtype), logits.dtype.min)
        totals = state.log_probs[:, :, None] + tf.where(done, only_end, tf.nn.log_softmax(logits))
        lengths = tf.cast(state.lengths[:, :, None] + tf.cast(~done & ~is_end, tf.int64), logits.dtype)
        penalized = totals / ((5 + lengths) / 6) ** self._penalty

        scores, best = tf.math.top_k(tf.reshape(penalized, [-1, self._width * symbols]), self._width)
        ids, parents = best % symbols, best // symbols

        def inherited(x: Any) -> Any:
            return x if isinstance(x, tf.TensorArray) or x.shape.rank == 0 else tf.gather(x, parents, batch_dims=1)

        was_done = inherited(state.finished)
        state = BeamSearchDecoderState(
            _map(inherited, cell_state),
            tf.gather(tf.reshape(totals, [-1, self._width * symbols]), best, batch_dims=1),
            was_done | tf.equal(ids, self._end_token),
            inherited(state.lengths) + tf.cast(~was_done, tf.int64),
        )
        return BeamSearchDecoderOutput(scores, ids, parents), state, self._embedding_fn(ids), state.finished

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: tf.Tensor) -> tuple[Any, Any]:
        longest = tf.cast(tf.reduce_max(final_state.lengths, 1), tf.int32)
        paths = gather_tree(outputs.predicted_ids, outputs.parent_ids, longest, self._end_token)
        return FinalBeamSearchDecoderOutput(paths, outputs), final_state
