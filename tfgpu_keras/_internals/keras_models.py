"""What Keras 3 has, but does not export, that a model with Keras 2's ways needs."""

from __future__ import annotations

from typing import Any

from tfgpu_keras._internals.lookup import imported


def functional_class() -> Any:
    """The class of `keras.Model(inputs, outputs)`."""
    return imported("keras.src.models.functional:Functional")


def read_weights(group: object, model: object, *, by_name: bool, skip_mismatch: bool) -> None:
    """From an HDF5 group in Keras 2's layout, whatever the name of its file."""
    reader = "keras.src.legacy.saving.legacy_h5_format:load_weights_from_hdf5_group"
    if by_name:
        imported(f"{reader}_by_name")(group, model, skip_mismatch)
    else:
        imported(reader)(group, model)
