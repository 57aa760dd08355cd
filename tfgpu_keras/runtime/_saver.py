"""`Saver`: checkpoints in TF1's format, with variables stored by name."""

from __future__ import annotations

import glob
import os
import time
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from tfgpu_keras.runtime._collections import Keys, collection
from tfgpu_keras.runtime._exported import Exported
from tfgpu_keras.runtime._store import OrTf1, current
from tfgpu_keras.runtime._variables import name_of


class Saver(OrTf1):
    """`tf.train.Saver` without the session. By default it holds the global variables that exist when it is made."""

    _tf1 = tf.compat.v1.train.Saver

    def __init__(
        self,
        var_list: Any = None,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        saver_def: None = None,
        builder: None = None,
        defer_build: bool = False,
        allow_empty: bool = False,
        write_version: int = 2,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
        filename: str | None = None,
    ) -> None:
        if saver_def is not None or builder is not None or defer_build:
            raise NotImplementedError("Saver does not support saver_def, builder or defer_build.")
        self._variables = _by_name(collection(Keys.GLOBAL_VARIABLES) if var_list is None else var_list)
        if not self._variables and not allow_empty:
            raise ValueError("No variables to save")
        self._reshape, self._max_to_keep = reshape, max_to_keep
        self._pad_step_number, self._save_relative_paths = pad_step_number, save_relative_paths
        self._keep_every = keep_checkpoint_every_n_hours * 3600
        self._keep_after = time.time() + self._keep_every
        self._saved_at: dict[str, float] = {}
        self._store, self._meta_graphs = current(), dict[int, Any]()

    @property
    def last_checkpoints(self) -> list[str]:
        """The checkpoints that `max_to_keep` still covers, oldest first."""
        return list(self._saved_at)

    def set_last_checkpoints_with_time(self, last_checkpoints_with_time: Iterable[tuple[str, float]]) -> None:
        self._saved_at = dict(last_checkpoints_with_time)

    def recover_last_checkpoints(self, checkpoint_paths: Iterable[str]) -> None:
        """Put the checkpoints of an earlier run under this saver's `max_to_keep`."""
        indexes = {path: f"{path}.index" for path in checkpoint_paths}
        self._saved_at = {
            path: tf.io.gfile.stat(index).mtime_nsec / 1e9
            for path, index in indexes.items()
            if tf.io.gfile.exists(index)
        }

    def save(
        self,
        save_path: str | os.PathLike[str],
        global_step: Any = None,
        latest_filename: str | None = None,
        meta_graph_suffix: str = "meta",
        write_meta_graph: bool = True,
        write_state: bool = True,
        strip_default_attrs: bool = False,
        save_debug_info: bool = False,
    ) -> str | None:
        """Write a checkpoint and give its path, which ends in "-STEP" if there is a `global_step`."""
        if not self._variables:
            return None
        path = os.fspath(save_path)
        if global_step is not None:
            path += f"-{int(global_step):08d}" if self._pad_step_number else f"-{int(global_step)}"
        state_name = latest_filename or "checkpoint"
        if os.path.dirname(state_name):
            raise ValueError(f"latest_filename must be a bare file name, not {state_name!r}.")
        if os.path.basename(path) == state_name:
            raise ValueError(f"{path} would be overwritten by the list of checkpoints. Choose another name.")

        names = sorted(self._variables)
        with tf.device("CPU:0"):
            values = [tf.identity(self._variables[name]) for name in names]
            # Written aside and then renamed, so that a failed save leaves an older checkpoint whole.
            staged = f"{path}_temp{os.getpid()}"
            tf.raw_ops.SaveV2(prefix=staged, tensor_names=names, shape_and_slices=[""] * len(names), tensors=values)
            tf.raw_ops.MergeV2Checkpoints(checkpoint_prefixes=[staged], destination_prefix=path, delete_old_dirs=False)
        meta = f"{path}.{meta_graph_suffix}"
        if write_meta_graph and self._store._is_exported:
            self.export_meta_graph(meta)
        elif write_meta_graph and not tf.io.gfile.exists(meta):
            # Nothing will load the graph, but programs look for this file to decide whether to resume.
            tf.io.write_file(meta, b"")
        if write_state:
            self._record(path, state_name, meta_graph_suffix)
        return path

    def export_meta_graph(self, filename: str | os.PathLike[str] | None = None, as_text: bool = False) -> Any:
        """The store's forward passes as a MetaGraphDef, whose saver restores this one's checkpoints."""
        version = self._store._scratch.version
        if version not in self._meta_graphs:
            exported = Exported(self._store, [*self._variables.values()])
            with exported.graph.as_default():
                variables = {name: exported.element(each) for name, each in self._variables.items()}
                self._meta_graphs = {version: tf.compat.v1.train.Saver(variables, allow_empty=True).export_meta_graph()}
        meta_graph = self._meta_graphs[version]
        if filename:
            tf.io.write_graph(meta_graph, *os.path.split(filename), as_text=as_text)
        return meta_graph

    def restore(self, save_path: str | os.PathLike[str] | None) -> None:
        """Load every variable from a checkpoint. If one is missing or does not fit, none is changed."""
        if not self._variables:
            return
        if save_path is None:
            raise ValueError("Can't load save_path when it is None.")
        path = os.fspath(save_path)
        if tf.io.gfile.isdir(path) and not tf.io.gfile.exists(f"{path}.index"):
            raise ValueError(f"{path} is a folder. Restore tf.train.latest_checkpoint({path!r}).")
        try:
            reader = tf.compat.v1.train.NewCheckpointReader(path)
        except tf.errors.NotFoundError:
            raise ValueError(f"The passed save_path is not a valid checkpoint: {path}") from None
        shapes, dtypes = reader.get_variable_to_shape_map(), reader.get_variable_to_dtype_map()
        missing = sorted(self._variables.keys() - shapes.keys())
        if missing:
            raise tf.errors.NotFoundError(None, None, f"The checkpoint {path} lacks {', '.join(missing)}.")
        for name, variable in self._variables.items():
            shape = tf.TensorShape(shapes[name])
            same_size = self._reshape and shape.num_elements() == variable.shape.num_elements()
            if dtypes[name] != variable.dtype or not (same_size or shape.is_compatible_with(variable.shape)):
                saved, wanted = f"{dtypes[name].name} {shape}", f"{variable.dtype.name} {variable.shape}"
                raise tf.errors.InvalidArgumentError(None, None, f"{name} is {saved} in {path}, but {wanted} here.")
        values = {name: reader.get_tensor(name) for name in self._variables}
        for name, variable in self._variables.items():
            variable.assign(np.reshape(values[name], variable.shape) if self._reshape else values[name])

    def _record(self, path: str, state_name: str, meta_graph_suffix: str) -> None:
        expired = None
        if self._max_to_keep:
            self._saved_at.pop(path, None)
            self._saved_at[path] = time.time()
            if len(self._saved_at) > self._max_to_keep:
                oldest = next(iter(self._saved_at))
                if self._saved_at.pop(oldest) > self._keep_after:
                    self._keep_after += self._keep_every
                else:
                    expired = oldest
        self._write_state(path, state_name)
        if expired is not None:
            for ending in ("index", "data-?????-of-?????", meta_graph_suffix):
                for file in tf.io.gfile.glob(f"{glob.escape(expired)}.{ending}"):
                    tf.io.gfile.remove(file)

    def _write_state(self, path: str, state_name: str) -> None:
        folder = os.path.dirname(path)
        paths = self.last_checkpoints or [path]
        if self._save_relative_paths:
            paths = [os.path.relpath(each, folder) if os.path.isabs(each) else each for each in paths]
        state = tf.compat.v1.train.generate_checkpoint_state_proto(folder, paths[-1], paths)
        if self._save_relative_paths and os.path.isabs(path):
            state.model_checkpoint_path, state.all_model_checkpoint_paths[:] = paths[-1], paths
        file = os.path.join(folder, state_name)
        tf.io.write_file(f"{file}.tmp{os.getpid()}", str(state))
        tf.io.gfile.rename(f"{file}.tmp{os.getpid()}", file, overwrite=True)


def _by_name(var_list: Any) -> dict[str, tf.Variable]:
    if isinstance(var_list, Mapping):
        pairs = list(var_list.items())
    else:
        pairs = [(name_of(each), each) for each in tf.nest.flatten(list(var_list))]
    variables: dict[str, tf.Variable] = {}
    for name, variable in pairs:
        if not isinstance(variable, tf.Variable):
            raise TypeError(f"Only variables can be saved, and {name} is a {type(variable).__name__}.")
        if variables.setdefault(name, variable) is not variable:
            raise ValueError(f"Two variables are called {name}. Create them with weights.variable() for unique names.")
    return variables
