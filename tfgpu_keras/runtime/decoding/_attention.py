"""contrib.seq2seq's attention mechanisms, and the cell that uses them."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tfgpu_keras.runtime import layers, weights
from tfgpu_keras.runtime.layers._arguments import ONES, ZEROS, known_size, sizes_of
from tfgpu_keras.runtime.rnn._base import RNNCell, zeros


class AttentionMechanism:
    """Called with (query, state), it gives (alignments, next state)."""


class _BaseAttentionMechanism(AttentionMechanism):
    """Programs extend this and its subclasses, so the private names are TF 1.15's."""

    def __init__(
        self,
        query_layer: layers.Dense | None,
        memory: tf.Tensor,
        probability_fn: Callable[[tf.Tensor, tf.Tensor], tf.Tensor],
        memory_sequence_length: tf.Tensor | None = None,
        memory_layer: layers.Dense | None = None,
        check_inner_dims_defined: bool = True,
        score_mask_value: float | None = None,
        custom_key_value_fn: Callable[[tf.Tensor, tf.Tensor], tuple[tf.Tensor, tf.Tensor]] | None = None,
        name: str | None = None,
    ) -> None:
        self._query_layer, self._memory_layer, self._name = query_layer, memory_layer, name
        self._values, mask = tf.convert_to_tensor(memory), None
        self.dtype = self._values.dtype
        if memory_sequence_length is not None:
            message = "All values in memory_sequence_length must be greater than zero."
            with tf.control_dependencies([tf.compat.v1.assert_positive(memory_sequence_length, message=message)]):
                mask = tf.sequence_mask(memory_sequence_length, tf.shape(self._values)[1])
            self._values *= tf.cast(mask, self.dtype)[:, :, None]
        self._keys = memory_layer(self._values) if memory_layer else self._values
        if custom_key_value_fn is not None:
            self._keys, self._values = custom_key_value_fn(self._keys, self._values)
        self._batch_size, self._alignments_size = sizes_of(self._keys)[:2]
        hidden = tf.cast(-math.inf if score_mask_value is None else score_mask_value, self.dtype)
        self._probability_fn = lambda score, previous: probability_fn(
            score if mask is None else tf.where(mask, score, hidden), previous
        )

    query_layer, memory_layer, keys, values, batch_size, alignments_size = (
        property(attrgetter(f"_{name}"))
        for name in ("query_layer", "memory_layer", "keys", "values", "batch_size", "alignments_size")
    )
    state_size = alignments_size

    def initial_alignments(self, batch_size: Any, dtype: Any) -> tf.Tensor:
        return zeros(batch_size, self._alignments_size, dtype)

    def initial_state(self, batch_size: int | tf.Tensor, dtype: tf.DType) -> tf.Tensor:
        return self.initial_alignments(batch_size, dtype)


class _Mechanism(_BaseAttentionMechanism):
    _scope: str
    _projects_query = True

    def __init__(self, given: dict[str, Any]) -> None:
        """`given` holds the subclass constructor's arguments."""
        self._num_units, plain = given["num_units"], given.get("probability_fn") or tf.nn.softmax
        project = partial(layers.Dense, self._num_units, use_bias=False, dtype=given["dtype"] or tf.float32)
        super().__init__(
            project(name="query_layer") if self._projects_query else None,
            given["memory"],
            given.get("probabilities", lambda score, _: plain(score)),
            given["memory_sequence_length"],
            project(name="memory_layer"),
            score_mask_value=given["score_mask_value"],
            custom_key_value_fn=given.get("custom_key_value_fn"),
            name=given["name"],
        )

    def _score(self, query: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def __call__(self, query: tf.Tensor, state: Any) -> tuple[tf.Tensor, tf.Tensor]:
        with weights.scope(None, self._scope):
            score = self._score(query)
        alignments = self._probability_fn(score, state)
        return alignments, alignments


def _luong_score(query: tf.Tensor, keys: tf.Tensor, scale: tf.Tensor | None) -> tf.Tensor:
    return tf.linalg.matvec(keys, query) * (1 if scale is None else scale)


def _bahdanau_score(
    processed_query: tf.Tensor,
    keys: tf.Tensor,
    attention_v: tf.Tensor,
    attention_g: tf.Tensor | None = None,
    attention_b: tf.Tensor | None = None,
) -> tf.Tensor:
    mixed = keys + processed_query[:, None]
    if attention_g is not None and attention_b is not None:
        attention_v, mixed = attention_v * attention_g / tf.norm(attention_v), mixed + attention_b
    return tf.reduce_sum(attention_v * tf.tanh(mixed), 2)


def hardmax(logits: tf.Tensor, name: str | None = None) -> tf.Tensor:
    logits = tf.convert_to_tensor(logits)
    return tf.one_hot(tf.argmax(logits, -1), sizes_of(logits)[-1], dtype=logits.dtype)


def safe_cumprod(x: tf.Tensor, *args: object, **kwargs: object) -> tf.Tensor:
    x = tf.convert_to_tensor(x)
    logs = tf.math.log(tf.clip_by_value(x, np.finfo(x.dtype.as_numpy_dtype).tiny, 1))
    return tf.exp(tf.cumsum(logs, *args, **kwargs))


def monotonic_attention(p_choose_i: tf.Tensor, previous_attention: tf.Tensor, mode: str) -> tf.Tensor:
    """The chance of stopping at each place, going on from where the last step stopped."""
    stop, start = tf.convert_to_tensor(p_choose_i), tf.convert_to_tensor(previous_attention)
    if mode == "parallel":
        passed = safe_cumprod(1 - stop, 1, exclusive=True)
        return stop * passed * tf.cumsum(start / tf.clip_by_value(passed, 1e-10, 1), 1)
    if mode == "hard":
        stop *= tf.cumsum(start, 1)
        return stop * tf.math.cumprod(1 - stop, 1, exclusive=True)
    if mode != "recursive":
        raise ValueError(f"The mode must be 'recursive', 'parallel' or 'hard', and is {mode!r}.")
    columns = tf.transpose(1 - tf.pad(stop[:, :-1], [[0, 0], [1, 0]])), tf.transpose(start)
    return stop * tf.transpose(tf.scan(lambda here, x: here * x[0] + x[1], columns, tf.zeros_like(stop[:, 0])))


class LuongAttention(_Mechanism):
    """Multiplicative attention."""

    _scope, _projects_query = "luong_attention", False

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        scale: bool = False,
        probability_fn: Any = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        custom_key_value_fn: Any = None,
        name: str = "LuongAttention",
    ) -> None:
        super().__init__(locals())
        self._scale = scale

    def _score(self, query: tf.Tensor) -> tf.Tensor:
        return _luong_score(
            query, self.keys, weights.get("attention_g", [], query.dtype, ONES) if self._scale else None
        )


class BahdanauAttention(_Mechanism):
    """Additive attention."""

    _scope = "bahdanau_attention"

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        normalize: bool = False,
        probability_fn: Any = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        custom_key_value_fn: Any = None,
        name: str = "BahdanauAttention",
    ) -> None:
        super().__init__(locals())
        self._normalize = normalize

    def _score(self, query: tf.Tensor) -> tf.Tensor:
        projected, units = self.query_layer(query), self._num_units
        vector, extras = weights.get("attention_v", [units], query.dtype), []
        if self._normalize:
            gain = weights.get("attention_g", [], query.dtype, tf.compat.v1.constant_initializer(units**-0.5))
            extras = [gain, weights.get("attention_b", [units], query.dtype, ZEROS)]
        return _bahdanau_score(projected, self.keys, vector, *extras)


class BahdanauMonotonicAttention(BahdanauAttention):
    """Additive attention that starts at the first place, and never goes back."""

    _scope = "bahdanau_monotonic_attention"

    def __init__(
        self,
        num_units: int,
        memory: tf.Tensor,
        memory_sequence_length: tf.Tensor | None = None,
        normalize: bool = False,
        score_mask_value: float | None = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: int | None = None,
        score_bias_init: float = 0.0,
        mode: str = "parallel",
        dtype: tf.DType | None = None,
        name: str = "BahdanauMonotonicAttention",
    ) -> None:
        def probabilities(score: tf.Tensor, previous: tf.Tensor) -> tf.Tensor:
            if sigmoid_noise > 0:
                score += tf.random.normal(tf.shape(score), 0, sigmoid_noise, score.dtype, sigmoid_noise_seed)
            stop = tf.cast(score > 0, score.dtype) if mode == "hard" else tf.sigmoid(score)
            return monotonic_attention(stop, previous, mode)

        _Mechanism.__init__(self, locals())
        self._normalize, self._score_bias_init = normalize, score_bias_init

    def _score(self, query: tf.Tensor) -> tf.Tensor:
        return super()._score(query) + weights.get("attention_score_bias", None, query.dtype, self._score_bias_init)

    def initial_alignments(self, batch_size: int | tf.Tensor, dtype: tf.DType) -> tf.Tensor:
        return tf.one_hot(tf.zeros([batch_size], tf.int32), self._alignments_size, dtype=dtype)


class AttentionWrapperState(NamedTuple):
    cell_state: Any
    attention: Any
    time: Any
    alignments: Any
    alignment_history: Any
    attention_state: Any

    def clone(self, **kwargs: Any) -> AttentionWrapperState:
        return self._replace(**kwargs)


def _compute_attention(
    attention_mechanism: _Mechanism,
    cell_output: tf.Tensor,
    attention_state: object,
    attention_layer: layers.Dense | None,
) -> tuple[tf.Tensor, tf.Tensor, object]:
    alignments, state = attention_mechanism(cell_output, state=attention_state)
    context = tf.linalg.matvec(attention_mechanism.values, alignments, transpose_a=True)
    return attention_layer(tf.concat([cell_output, context], 1)) if attention_layer else context, alignments, state


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


class AttentionWrapper(RNNCell):
    """With a list of mechanisms, the fields of the state that belong to one are tuples."""

    def __init__(
        self,
        cell: Any,
        attention_mechanism: Any,
        attention_layer_size: Any = None,
        alignment_history: bool = False,
        cell_input_fn: Any = None,
        output_attention: bool = True,
        initial_cell_state: Any = None,
        name: str | None = None,
        attention_layer: Any = None,
        attention_fn: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(name=name, dtype=dtype)
        self._cell, self._initial_cell_state = cell, initial_cell_state
        self._is_multi = isinstance(attention_mechanism, list | tuple)
        self._attention_mechanisms = _listed(attention_mechanism)
        self._alignment_history, self._output_attention = alignment_history, output_attention
        self._cell_input_fn = cell_input_fn or (lambda inputs, attention: tf.concat([inputs, attention], -1))
        self._attention_fn = attention_fn or _compute_attention
        if attention_layer_size is not None:
            if attention_layer is not None:
                raise ValueError("Give attention_layer_size or attention_layer, not both.")
            attention_layer = [
                layers.Dense(n, use_bias=False, name="attention_layer") for n in _listed(attention_layer_size)
            ]
        self._attention_layers = _listed(attention_layer or [None] * len(self._attention_mechanisms))
        self._attention_layer_size = 0
        for mechanism, layer in zip(self._attention_mechanisms, self._attention_layers, strict=True):
            size = known_size(mechanism.values.shape, -1)
            self._attention_layer_size += (
                known_size(layer.compute_output_shape([None, cell.output_size + size]), -1) if layer else size
            )

    def _per_mechanism(self, values: Any) -> Any:
        return tuple(values) if self._is_multi else next(iter(values))

    @property
    def output_size(self) -> Any:
        return self._attention_layer_size if self._output_attention else self._cell.output_size

    @property
    def state_size(self) -> Any:
        sizes = [each.alignments_size for each in self._attention_mechanisms]
        return AttentionWrapperState(
            self._cell.state_size,
            self._attention_layer_size,
            tf.TensorShape([]),
            self._per_mechanism(sizes),
            self._per_mechanism(size if self._alignment_history else () for size in sizes),
            self._per_mechanism(each.state_size for each in self._attention_mechanisms),
        )

    def zero_state(self, batch_size: Any, dtype: Any) -> AttentionWrapperState:
        alignments = [each.initial_alignments(batch_size, dtype) for each in self._attention_mechanisms]
        return AttentionWrapperState(
            self._cell.zero_state(batch_size, dtype) if self._initial_cell_state is None else self._initial_cell_state,
            zeros(batch_size, self._attention_layer_size, dtype),
            tf.constant(0),
            self._per_mechanism(alignments),
            self._per_mechanism(
                tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=each.shape) if self._alignment_history else ()
                for each in alignments
            ),
            self._per_mechanism(each.initial_state(batch_size, dtype) for each in self._attention_mechanisms),
        )

    def call(self, inputs: Any, state: AttentionWrapperState) -> tuple[tf.Tensor, AttentionWrapperState]:
        if not isinstance(state, AttentionWrapperState):
            raise TypeError(f"The state must be an AttentionWrapperState, not {type(state).__name__}.")
        output, cell_state = self._cell(self._cell_input_fn(inputs, state.attention), state.cell_state)
        previous, histories = (x if self._is_multi else [x] for x in (state.attention_state, state.alignment_history))
        rows = zip(self._attention_mechanisms, previous, self._attention_layers, strict=True)
        parts, alignments, states = zip(*(self._attention_fn(m, output, s, layer) for m, s, layer in rows), strict=True)
        if self._alignment_history:
            histories = [history.write(state.time, row) for history, row in zip(histories, alignments, strict=True)]
        attention = tf.concat(parts, 1)
        rest = map(self._per_mechanism, (alignments, histories, states))
        new_state = AttentionWrapperState(cell_state, attention, state.time + 1, *rest)
        return attention if self._output_attention else output, new_state
