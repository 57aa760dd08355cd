"""Hold still whatever would make two runs of one program differ."""

from __future__ import annotations

import itertools
import os
import random
import sys
import time
from typing import Any

import numpy as np
import tensorflow as tf

IS_TF1 = tf.__version__.startswith("1.")

_KEY = (20_151_109, 7)


def pin(files: list[str]) -> None:
    _pin_python()
    _pin_clock(set(files))
    _pin_draws()
    _pin_order()
    _stay_on_cpu()


def _pin_python() -> None:
    random.seed(0)
    np.random.seed(0)
    # Readers reseed from entropy or from the graph's seed, which the two sides do not share.
    np.random.seed = lambda *_, **__: None
    for name, module in list(sys.modules.items()):
        if name.startswith("numpy.random.") and "randbits" in vars(module):
            vars(module)["randbits"] = random.Random(1).getrandbits  # the entropy of an unseeded generator
        elif "keras" in name.split(".") and module is not None:
            for alias in [alias for alias in ("random", "python_random") if vars(module).get(alias) is random]:
                vars(module)[alias] = _OwnRandom()  # so that Keras' seeds take nothing from the script's stream
    seed = random.seed
    random.seed = lambda a=None, version=2: seed(0 if a is None else a, version)


class _OwnRandom(random.Random):
    Random = random.Random


def _pin_clock(files: set[str]) -> None:
    """Scripts seed from the clock and feed their timings to summaries. Libraries keep the real one."""
    readings = itertools.count(1_500_000_000, 0.125)

    def stepped(clock: Any) -> Any:
        return lambda: next(readings) if os.path.abspath(sys._getframe(1).f_code.co_filename) in files else clock()

    time.time, time.perf_counter = stepped(time.time), stepped(time.perf_counter)


def _pin_draws() -> None:
    """A draw depends on its distribution and shape alone, since a rewrite builds its ops in another order."""
    from tensorflow.python.framework import random_seed
    from tensorflow.python.ops import gen_random_ops, gen_stateless_random_ops

    def keyed(name: str) -> Any:
        kernel = getattr(gen_stateless_random_ops, f"stateless_{name}")
        if name == "multinomial":
            return lambda logits, count, output_dtype=None, **_: kernel(logits, count, _KEY, output_dtype or tf.int64)
        if name == "random_uniform_int":
            return lambda shape, *bounds, **named: kernel(shape, _KEY, *(bounds or (named["minval"], named["maxval"])))
        return lambda shape, dtype=tf.float32, **_: kernel(shape, _KEY, dtype)

    draws = {
        name: keyed(name) for name in ("random_uniform", "random_uniform_int", "random_normal", "truncated_normal")
    }
    if not IS_TF1:
        from tensorflow.python.ops import gen_stateless_random_ops_v2

        vars(gen_stateless_random_ops_v2).update({f"stateless_{name}_v2": draw for name, draw in draws.items()})
    draws["random_standard_normal"], draws["multinomial"] = draws.pop("random_normal"), keyed("multinomial")
    vars(gen_random_ops).update(draws)
    random_seed.get_seed = lambda _: _KEY  # for the rest, such as the samplers of nce_loss


def _pin_order() -> None:
    """Queues and datasets shuffle by different methods, so neither side shuffles inside TensorFlow.

    The exception is TF2's own seeded shuffle. TF1's gave every iterator one order, for which no shuffle at all can
    stand. TF2's gives each another, and that difference must show.
    """
    from tensorflow.python.data.ops import dataset_ops
    from tensorflow.python.eager import context
    from tensorflow.python.ops import gen_data_flow_ops, gen_dataset_ops, gen_random_ops

    shuffle = dataset_ops.DatasetV2.shuffle

    def if_seeded(
        self: Any, buffer_size: Any, seed: Any = None, reshuffle_each_iteration: Any = None, name: Any = None
    ) -> Any:
        is_seeded = seed is not None or context.global_seed() is not None
        if IS_TF1 or not is_seeded or reshuffle_each_iteration is False:
            return self
        return shuffle(self, buffer_size, seed, True)

    def in_order(min_after_dequeue: int, seed: int, seed2: int, **options: Any) -> Any:
        return gen_data_flow_ops.fifo_queue_v2(**options)

    gen_random_ops.random_shuffle = lambda value, **_: tf.identity(value)
    gen_data_flow_ops.random_shuffle_queue_v2 = in_order
    dataset_ops.DatasetV2.shuffle = if_seeded
    gen_dataset_ops.shuffle_dataset = tf.raw_ops.ShuffleDataset = lambda input_dataset, **_: input_dataset


def _stay_on_cpu() -> None:
    """GPU kernels do not repeat their rounding, and the user's cards may be busy."""
    from tensorflow.python.client.session import BaseSession

    create = BaseSession.__init__

    def on_cpu(self: Any, target: str = "", graph: Any = None, config: Any = None) -> None:
        if target:
            raise RuntimeError("a session on a cluster would train its live variables")
        plain = tf.compat.v1.ConfigProto(device_count={"GPU": 0}, allow_soft_placement=True)
        plain.device_count["CPU"] = config.device_count.get("CPU", 1) if config else 1
        create(self, target, graph, plain)

    BaseSession.__init__ = on_cpu
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    if not IS_TF1:
        import tfgpu_keras

        tf.config.list_physical_devices()  # the list is read once, so the script cannot bring a card back
        vars(tfgpu_keras)["configure_gpus"] = lambda *_, **__: None
