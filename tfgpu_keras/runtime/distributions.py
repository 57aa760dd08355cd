"""`tf.distributions`, which TensorFlow still ships, and contrib's normal distribution over vectors."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

__all__ = [
    "Bernoulli",
    "Beta",
    "Categorical",
    "Dirichlet",
    "DirichletMultinomial",
    "Exponential",
    "Gamma",
    "Laplace",
    "Multinomial",
    "MultivariateNormalDiag",
    "Normal",
    "StudentT",
    "Uniform",
    "kl_divergence",
]

_v1 = tf.compat.v1.distributions

Bernoulli = _v1.Bernoulli
Beta = _v1.Beta
Categorical = _v1.Categorical
Dirichlet = _v1.Dirichlet
DirichletMultinomial = _v1.DirichletMultinomial
Exponential = _v1.Exponential
Gamma = _v1.Gamma
Laplace = _v1.Laplace
Multinomial = _v1.Multinomial
Normal = _v1.Normal
StudentT = _v1.StudentT
Uniform = _v1.Uniform


class MultivariateNormalDiag:
    """Independent normal distributions along the last axis."""

    def __init__(
        self,
        loc: Any = None,
        scale_diag: Any = None,
        scale_identity_multiplier: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalDiag",
    ) -> None:
        first = tf.convert_to_tensor(scale_diag if loc is None else loc)
        terms = [] if scale_diag is None else [tf.convert_to_tensor(scale_diag, first.dtype)]
        if scale_identity_multiplier is not None:
            terms.append(tf.convert_to_tensor(scale_identity_multiplier, first.dtype)[..., None])
        self.loc, self.dtype = None if loc is None else first, first.dtype
        scale = (tf.abs(sum(terms)) if terms else 1) * tf.ones_like(first)
        self._parts = Normal(tf.zeros_like(scale) + (0 if loc is None else first), scale, validate_args)

    def sample(self, sample_shape: Any = (), seed: int | None = None, name: str = "sample") -> tf.Tensor:
        return self._parts.sample(sample_shape, seed)

    def log_prob(self, value: Any, name: str = "log_prob") -> tf.Tensor:
        return tf.reduce_sum(self._parts.log_prob(value), -1)

    def prob(self, value: Any, name: str = "prob") -> tf.Tensor:
        return tf.exp(self.log_prob(value))

    def entropy(self, name: str = "entropy") -> tf.Tensor:
        return tf.reduce_sum(self._parts.entropy(), -1)

    def kl_divergence(self, other: MultivariateNormalDiag, name: str | None = None) -> tf.Tensor:
        return tf.reduce_sum(self._parts.kl_divergence(other._parts), -1)

    def cross_entropy(self, other: MultivariateNormalDiag, name: str | None = None) -> tf.Tensor:
        return self.entropy() + self.kl_divergence(other)

    def mean(self, name: str = "mean") -> tf.Tensor:
        return self._parts.mean()

    mode = mean

    def stddev(self, name: str = "stddev") -> tf.Tensor:
        return self._parts.stddev()

    def variance(self, name: str = "variance") -> tf.Tensor:
        return self._parts.variance()

    def covariance(self, name: str = "covariance") -> tf.Tensor:
        return tf.linalg.diag(self.variance())


def kl_divergence(
    distribution_a: Any, distribution_b: Any, allow_nan_stats: bool = True, name: str | None = None
) -> tf.Tensor:
    if isinstance(distribution_a, MultivariateNormalDiag):
        return distribution_a.kl_divergence(distribution_b)
    return _v1.kl_divergence(distribution_a, distribution_b, allow_nan_stats, name)
