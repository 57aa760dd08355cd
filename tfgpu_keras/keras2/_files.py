"""Weights in Keras 2's HDF5 layout, under any name, so that old and new scripts read one another's."""

from __future__ import annotations

import collections
import contextlib
import math
import os
import warnings
from typing import Any, TypeAlias

import h5py
import keras

from tfgpu_keras._internals.keras_models import read_weights

Path: TypeAlias = str | os.PathLike[str]


def write(model: keras.Model, path: Path, *, overwrite: bool, whole: bool) -> None:
    """A whole model's file has the weights in a group of their own, and Keras 3's account of the layers."""
    if not overwrite and os.path.exists(path) and input(f"{path} exists. Overwrite it? [y/n] ").strip() != "y":
        return
    with h5py.File(path, "w") as file:
        top = file.create_group("model_weights") if whole else file
        top.attrs.update(layer_names=[layer.name.encode() for layer in model.layers], backend=b"tensorflow")
        top.attrs["keras_version"] = keras.__version__.encode()
        for layer in model.layers:
            group, names, seen = top.create_group(layer.name), [], collections.Counter[str]()
            for weight in layer.trainable_weights + layer.non_trainable_weights:
                name = "/".join(weight.path.split("/")[-2:])
                names.append(f"{name}_{seen[name]}:0" if seen[name] else f"{name}:0")
                group[names[-1]] = weight.numpy()
                seen[name] += 1
            group.attrs["weight_names"] = [name.encode() for name in names]
        with contextlib.suppress(NotImplementedError, TypeError):  # Keras 2 asked no `get_config` of a custom layer.
            file.attrs.update({"model_config": model.to_json()} if whole else {})


def read(model: keras.Model, path: Path, *, by_name: bool, skip_mismatch: bool) -> None:
    with h5py.File(path, "r") as file:
        group = file if "layer_names" in file.attrs else file["model_weights"]
        read_weights(group, model, by_name=by_name, skip_mismatch=skip_mismatch)


class ModelCheckpoint(keras.callbacks.Callback):
    def __init__(
        self,
        filepath: Path,
        monitor: str = "val_loss",
        verbose: int = 0,
        save_best_only: bool = False,
        save_weights_only: bool = False,
        mode: str = "auto",
        period: int = 1,
    ) -> None:
        super().__init__()
        self.filepath, self.monitor, self.verbose, self.period = os.fspath(filepath), monitor, verbose, period
        self.save_best_only, self.save_weights_only = save_best_only, save_weights_only
        self._rises = mode == "max" or (mode != "min" and ("acc" in monitor or monitor.startswith("fmeasure")))
        self.best, self._epochs = -math.inf if self._rises else math.inf, 0

    def on_epoch_end(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        self._epochs, logs = self._epochs + 1, logs or {}
        if self._epochs % self.period:
            return
        path, value = self.filepath.format(epoch=epoch + 1, **logs), logs.get(self.monitor)
        news, saves = f"saving model to {path}", True
        if self.save_best_only:
            if value is None:
                warnings.warn(f"Nothing is saved, as the logs have no {self.monitor}.", RuntimeWarning, stacklevel=2)
                return
            if saves := (value > self.best if self._rises else value < self.best):
                news, self.best = f"{self.monitor} improved from {self.best:.5f} to {value:.5f}, {news}", value
            else:
                news = f"{self.monitor} did not improve from {self.best:.5f}"
        if self.verbose:
            print(f"\nEpoch {epoch + 1:05d}: {news}")
        if saves:
            write(self.model, path, overwrite=True, whole=not self.save_weights_only)
