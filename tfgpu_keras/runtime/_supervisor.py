"""`Supervisor`: resumes a training run from its folder, and saves to it on a timer."""

import contextlib
import os
import threading
from collections.abc import Iterator
from typing import Literal

import tensorflow as tf

from tfgpu_keras.runtime import queues, weights
from tfgpu_keras.runtime._saver import Saver
from tfgpu_keras.runtime._store import current
from tfgpu_keras.runtime.summaries import FileWriter


class Supervisor:
    """`tf.train.Supervisor` without the session. As there, 0 asks for the default and None for none.

    The last four options are those of a MonitoredTrainingSession. Steps are counted when `should_stop` is called.
    """

    def __init__(
        self,
        *,
        logdir: str | None = None,
        saver: Saver | Literal[0] | None = 0,
        global_step: tf.Variable | Literal[0] | None = 0,
        save_model_secs: float = 600,
        checkpoint_basename: str = "model.ckpt",
        summary_writer: FileWriter | Literal[0] | None = 0,
        last_step: int | None = None,
        num_steps: int | None = None,
        save_model_steps: int | None = None,
        saves_at_end: bool = False,
    ) -> None:
        self.graph = current()
        self.saver = (Saver() if weights.variables() else None) if saver == 0 else saver
        self.global_step = weights.get_global_step() if isinstance(global_step, int) else global_step
        self.summary_writer = (FileWriter(logdir) if logdir else None) if summary_writer == 0 else summary_writer
        self.save_path = os.path.join(logdir, checkpoint_basename) if logdir else None
        self._logdir, self._period = logdir, save_model_secs
        self._last_step, self._num_steps, self._saves_at_end = last_step, num_steps, saves_at_end
        self._save_steps, self._saved_at, self._has_begun = save_model_steps, 0, False
        if self.global_step is None and (last_step, num_steps, save_model_steps) != (None, None, None):
            raise RuntimeError("Steps can be counted only if there is a global step: call weights.global_step().")
        self._stopped = threading.Event()
        self._timer: threading.Thread | None = None
        self._error: BaseException | None = None

    def start(self) -> None:
        """Restore the folder's latest checkpoint, if it has one, begin to save, and start the queue runners."""
        self._stopped.clear()
        self._resume()
        if self._num_steps is not None:
            self._last_step = self._step() + self._num_steps
        with self.graph.as_default():
            queues.start_queue_runners(coord=self)

    def wait_for_stop(self) -> None:
        self._stopped.wait()

    def _resume(self) -> None:
        if not (self.saver and self._logdir):
            return
        os.makedirs(self._logdir, exist_ok=True)
        if state := tf.train.get_checkpoint_state(self._logdir):
            self.saver.restore(state.model_checkpoint_path)
            self.saver.recover_last_checkpoints(state.all_model_checkpoint_paths)
        if self._period or self._save_steps:
            self._save()
        if self._period:
            self._timer = threading.Thread(target=self._keep_saving, daemon=True)
            self._timer.start()

    @contextlib.contextmanager
    def managed(self) -> Iterator[None]:
        """From `start` to `stop`. The end of the input ends the block quietly."""
        self.start()
        try:
            with contextlib.suppress(tf.errors.OutOfRangeError):
                yield
        finally:
            self.stop()
        saves = self.saver and self.save_path and (self._period or self._save_steps)
        if self._saves_at_end and saves and self._step() != self._saved_at:
            self._save()

    def should_stop(self) -> bool:
        if self.save_path and self._save_steps and self._step() >= self._saved_at + self._save_steps:
            self._save()
        if self._last_step is not None and self._has_begun and self._step() >= self._last_step:
            self.request_stop()
        self._has_begun = True  # As in TF1, a run that resumes at its last step still takes one more.
        return self._stopped.is_set()

    def request_stop(self, ex: BaseException | None = None) -> None:
        """`stop` raises the first error that is given here, unless it is the end of the input."""
        if not self._stopped.is_set() and not isinstance(ex, tf.errors.OutOfRangeError):
            self._error = ex
        self._stopped.set()

    def stop(self) -> None:
        self._stopped.set()
        if self._timer:
            self._timer.join()
        if self.summary_writer:
            self.summary_writer.flush()
        error, self._error = self._error, None
        if error:
            raise error

    def summary_computed(self, summary: bytes, global_step: int | None = None) -> None:
        if not self.summary_writer:
            raise RuntimeError("Writing a summary requires a summary writer.")
        step = self.global_step if global_step is None else global_step
        self.summary_writer.add_summary(summary, None if step is None else int(step))

    def _step(self) -> int:
        return 0 if self.global_step is None else int(self.global_step)

    def _save(self) -> None:
        assert self.saver and self.save_path
        self._saved_at = self._step()
        self.saver.save(self.save_path, self.global_step)

    def _keep_saving(self) -> None:
        try:
            while not self._stopped.wait(self._period):
                self._save()
        except Exception as error:
            self.request_stop(error)
