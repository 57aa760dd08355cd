"""The linear, DNN and combined Estimators, with TF 1.15's parameters, defaults and variable names."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import tensorflow as tf

from tfgpu_keras.estimator._columns import Column, input_layer, linear_model
from tfgpu_keras.estimator._estimator import Estimator
from tfgpu_keras.estimator._heads import Head
from tfgpu_keras.estimator._specs import EstimatorSpec, ModeKeys
from tfgpu_keras.runtime import layers, losses, optimizers, weights
from tfgpu_keras.runtime.optimizers._base import Optimizer

Choice: TypeAlias = str | Optimizer | Callable[[], Optimizer]
_OPTIMIZERS = {"SGD": "GradientDescent"} | {name: name for name in ("Adagrad", "Adam", "Ftrl", "RMSProp")}


@dataclass
class _Parts:
    linear_feature_columns: Iterable[Column] | None = None
    linear_optimizer: Choice = "Ftrl"
    linear_sparse_combiner: str = "sum"
    dnn_feature_columns: Iterable[Column] | None = None
    dnn_optimizer: Choice = "Adagrad"
    dnn_hidden_units: Sequence[int] = ()
    dnn_activation_fn: Callable[[tf.Tensor], tf.Tensor] | None = field(default_factory=lambda: tf.nn.relu)
    dnn_dropout: float | None = None
    batch_norm: bool = False

    def deep(self, features: Mapping[str, object], units: int, training: bool) -> tf.Tensor:
        with weights.scope("input_from_feature_columns"):
            net = input_layer(features, list(self.dnn_feature_columns or ()))
        for index, width in enumerate(self.dnn_hidden_units):
            net = layers.dense(net, int(width), self.dnn_activation_fn, name=f"hiddenlayer_{index}")
            if self.dnn_dropout is not None and training:
                net = layers.dropout(net, self.dnn_dropout, training=True)
            if self.batch_norm:
                name = f"hiddenlayer_{index}/batchnorm_{index}"
                net = layers.batch_normalization(net, momentum=0.999, training=training, name=name)
        return layers.dense(net, units, name="logits")


def _optimizer(choice: Choice, rate: float) -> Optimizer:
    if isinstance(choice, str):
        if choice not in _OPTIMIZERS:
            raise ValueError(f"The optimizer {choice!r} is not one of {sorted(_OPTIMIZERS)}.")
        return getattr(optimizers, _OPTIMIZERS[choice])(rate)
    return choice() if callable(choice) else choice


class _Canned(Estimator):
    _order: str
    """TF1's parameters, in order."""
    _prefix = ""
    """What its names for those of `_Parts` leave out."""
    _rates = {"dnn": 0.001, "linear": 0.005}  # noqa: RUF012

    def __init__(self, *args: object, **kwargs: object) -> None:
        names = self._order.split()
        given: dict = dict(zip(names, args, strict=False), **kwargs)
        if unknown := given.keys() - names:
            raise TypeError(f"{type(self).__name__} has no parameter {unknown.pop()}.")
        given.pop("partitioner", None), given.pop("input_layer_partitioner", None)  # For parameter servers.
        self._head = Head(
            given.pop("n_classes", 2 if "n_classes" in names else None),
            given.pop("label_dimension", 1),
            given.pop("weight_column", None),
            given.pop("label_vocabulary", None),
            given.pop("loss_reduction", losses.Reduction.SUM),
        )
        own = {name: given.pop(name, None) for name in ("model_dir", "config", "warm_start_from")}
        self._parts = _Parts(**{self._prefix * (key != "batch_norm") + key: value for key, value in given.items()})
        if not self._parts.linear_feature_columns and not self._parts.dnn_feature_columns:
            raise ValueError(f"{type(self).__name__} needs feature columns.")
        super().__init__(self._model, **own)

    def _model(self, features: Mapping[str, object], labels: tf.Tensor, mode: str) -> EstimatorSpec:
        parts, units, logits, chosen = self._parts, self._head.logits_dimension, [], {}
        if parts.dnn_feature_columns:
            with weights.scope("dnn"):
                logits.append(parts.deep(features, units, mode == ModeKeys.TRAIN))
            chosen["dnn"] = parts.dnn_optimizer, self._rates["dnn"]
        if columns := list(parts.linear_feature_columns or ()):
            with weights.scope("linear"):
                logits.append(linear_model(features, columns, units, parts.linear_sparse_combiner))
            rate = self._rates["linear"]
            chosen["linear"] = parts.linear_optimizer, rate if self._prefix else min(rate, len(columns) ** -0.5)

        def train(loss: tf.Tensor) -> object:
            updates = [_optimizer(*chosen[part]).minimize(loss, var_list=weights.trainable(part)) for part in chosen]
            with tf.control_dependencies(updates):
                return weights.global_step().assign_add(1)

        return self._head.create_estimator_spec(features, mode, tf.add_n(logits), labels, train_op_fn=train)

    def _name_in_checkpoints(self, variable: tf.Variable) -> str:
        """TF1's variables were in partitions, of which the names of their slots kept a piece."""
        piece = {"dnn_": "t_0/", "linear_": "part_0/", "": ""}[self._prefix]
        name = re.sub(r"(?<=/)(?=[A-Z]\w*$)", piece, weights.name_of(variable))
        return name if "/" in name or name == "global_step" else f"{self._prefix.replace('_', '/')}head/{name}"


_DNN = "hidden_units feature_columns model_dir {} optimizer activation_fn dropout input_layer_partitioner config"
_DNN += " warm_start_from loss_reduction batch_norm"
_LINEAR = "feature_columns model_dir {} optimizer config partitioner warm_start_from loss_reduction sparse_combiner"
_COMBINED = "model_dir linear_feature_columns linear_optimizer dnn_feature_columns dnn_optimizer dnn_hidden_units"
_COMBINED += " dnn_activation_fn dnn_dropout {} input_layer_partitioner config warm_start_from loss_reduction"
_COMBINED += " batch_norm linear_sparse_combiner"
_CLASSES, _NUMBERS = "n_classes weight_column label_vocabulary", "label_dimension weight_column"


class DNNClassifier(_Canned):
    _order, _prefix, _rates = _DNN.format(_CLASSES), "dnn_", {"dnn": 0.05}


class DNNRegressor(_Canned):
    _order, _prefix, _rates = _DNN.format(_NUMBERS), "dnn_", {"dnn": 0.05}


class LinearClassifier(_Canned):
    _order, _prefix, _rates = _LINEAR.format(_CLASSES), "linear_", {"linear": 0.2}


class LinearRegressor(_Canned):
    _order, _prefix, _rates = _LINEAR.format(_NUMBERS), "linear_", {"linear": 0.2}


class DNNLinearCombinedClassifier(_Canned):
    _order = _COMBINED.format(_CLASSES)


class DNNLinearCombinedRegressor(_Canned):
    _order = _COMBINED.format(_NUMBERS)
