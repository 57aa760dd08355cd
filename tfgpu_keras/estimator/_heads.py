"""From a model's logits to its predictions, loss and metrics."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import tensorflow as tf

from tfgpu_keras.estimator._columns import Column, input_layer
from tfgpu_keras.estimator._export import ClassificationOutput, PredictOutput, RegressionOutput
from tfgpu_keras.estimator._inputs import index_table_from_tensor
from tfgpu_keras.estimator._specs import EstimatorSpec, ExportOutput, Metrics, ModeKeys
from tfgpu_keras.runtime import losses, metrics, summaries, weights
from tfgpu_keras.runtime.optimizers._base import Optimizer


@dataclass
class Head:
    n_classes: int | None = None
    """None for regression."""
    label_dimension: int = 1
    weight_column: str | Column | None = None
    label_vocabulary: Sequence[str] | None = None
    loss_reduction: str = losses.Reduction.SUM

    @property
    def logits_dimension(self) -> int:
        return {None: self.label_dimension, 2: 1}.get(self.n_classes) or self.n_classes or 0

    def create_estimator_spec(
        self,
        features: Mapping[str, object],
        mode: str,
        logits: tf.Tensor,
        labels: tf.Tensor | None = None,
        optimizer: Optimizer | None = None,
        train_op_fn: Callable[[tf.Tensor], object] | None = None,
        regularization_losses: Sequence[tf.Tensor] | None = None,
    ) -> EstimatorSpec:
        logits = tf.ensure_shape(tf.cast(logits, tf.float32), [None, self.logits_dimension])
        predictions, outputs = self._predictions(logits)
        if mode == ModeKeys.PREDICT:
            return EstimatorSpec(mode, predictions, export_outputs={**outputs, "predict": PredictOutput(predictions)})
        labels = self._labels(labels)
        if self.n_classes is None:
            each = tf.math.squared_difference(logits, labels)
        elif self.n_classes == 2:
            each = tf.nn.sigmoid_cross_entropy_with_logits(labels, logits)
        else:
            each = tf.nn.sparse_softmax_cross_entropy_with_logits(labels[:, 0], logits)[:, None]
        share = tf.ones_like(each) * self._weights(features)
        loss = losses.compute_weighted_loss(each, share, reduction=self.loss_reduction)
        penalty = tf.add_n(regularization_losses) if regularization_losses else None
        loss = loss if penalty is None else loss + penalty
        if mode == ModeKeys.EVAL:
            found = {"average_loss": metrics.mean(each, share), **self._metrics(labels, predictions, share)}
            found |= {} if penalty is None else {"regularization_loss": metrics.mean(penalty)}
            return EstimatorSpec(mode, predictions, loss, eval_metric_ops=found)
        summaries.scalar("average_loss", tf.reduce_sum(each * share) / tf.reduce_sum(share))
        if optimizer and not train_op_fn:
            update: object = optimizer.minimize(loss, weights.global_step())
        elif train_op_fn and not optimizer:
            update = train_op_fn(loss)
        else:
            raise ValueError("To train, a head needs an optimizer or a train_op_fn, and not both.")
        return EstimatorSpec(mode, predictions, loss, tf.group(update, *weights.collection(weights.Keys.UPDATE_OPS)))

    def _predictions(self, logits: tf.Tensor) -> tuple[dict[str, tf.Tensor], dict[str, ExportOutput]]:
        if self.n_classes is None:
            return {"predictions": logits}, dict.fromkeys(["serving_default", "regression"], RegressionOutput(logits))
        binary = {"logistic": tf.sigmoid(logits)} if self.n_classes == 2 else {}
        scores = tf.concat([tf.zeros_like(logits), logits], -1) if binary else logits
        ids, every = tf.argmax(scores, -1)[:, None], tf.tile([tf.range(self.n_classes)], [tf.shape(logits)[0], 1])
        names = tf.constant(self.label_vocabulary or [str(index) for index in range(self.n_classes)])
        predictions = {"logits": logits, **binary, "probabilities": tf.nn.softmax(scores), "class_ids": ids}
        predictions |= {
            "classes": tf.gather(names, ids),
            "all_class_ids": every,
            "all_classes": tf.gather(names, every),
        }
        classes = ClassificationOutput(predictions["probabilities"], predictions["all_classes"])
        outputs = dict.fromkeys(["serving_default", "classification"], classes)
        return predictions, outputs | ({"regression": RegressionOutput(binary["logistic"])} if binary else {})

    def _labels(self, labels: tf.Tensor) -> tf.Tensor:
        labels = labels[:, None] if labels.shape.rank == 1 else labels
        labels = tf.ensure_shape(labels, [None, 1 if self.n_classes else self.label_dimension])
        if self.label_vocabulary:
            labels = index_table_from_tensor(list(self.label_vocabulary)).lookup(labels)  # type: ignore[attr-defined]
        labels = tf.cast(labels, tf.float32) if self.n_classes in (None, 2) else labels
        if self.n_classes:
            inside = tf.reduce_all((labels >= 0) & (labels <= self.n_classes - 1))
            with tf.control_dependencies([tf.Assert(inside, ["Labels must be from 0 to n_classes - 1.", labels])]):
                return tf.identity(labels)
        return labels

    def _weights(self, features: Mapping[str, object]) -> tf.Tensor | float:
        if (column := self.weight_column) is None:
            return 1.0
        if not isinstance(column, str):
            return input_layer(features, [column])
        given = tf.cast(features[column], tf.float32)
        return given[:, None] if given.shape.rank == 1 else given

    def _metrics(self, labels: tf.Tensor, predictions: Mapping[str, tf.Tensor], share: tf.Tensor) -> Metrics:
        found, guess = {}, predictions.get("predictions", predictions.get("logistic"))
        if guess is not None:
            found = {"label/mean": metrics.mean(labels, share), "prediction/mean": metrics.mean(guess, share)}
        if self.n_classes:
            found["accuracy"] = metrics.accuracy(labels, predictions["class_ids"], share)
        if self.n_classes == 2:
            mean, update = found["label/mean"]
            found |= {
                "accuracy_baseline": (tf.maximum(mean, 1 - mean), update),
                "precision": metrics.precision(labels, predictions["class_ids"], share),
                "recall": metrics.recall(labels, predictions["class_ids"], share),
                "auc": metrics.auc(labels, guess, share),
                "auc_precision_recall": metrics.auc(labels, guess, share, curve="PR"),
            }
        return found
