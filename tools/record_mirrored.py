"""Profiles MirroredStrategy on two logical CPU devices, for tests/probes/import/tensorflow.

Usage: python record_mirrored.py OUT.xplane.pb.gz

A tf.data pipeline makes the batches, and each step writes a scalar and a histogram. What the loop timed with
its own clock is printed, so that the reader can be checked against it.
"""

import gzip
import importlib
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

tf: Any = importlib.import_module("tensorflow")
xplane: Any = importlib.import_module("tensorflow.tsl.profiler.protobuf.xplane_pb2")

STEPS = 4
WARMUP_STEPS = 6
GLOBAL_BATCH = 64
FEATURES = 256


def make_example(index: Any) -> tuple[Any, Any]:
    """A whole batch, from far more noise than it needs."""
    noise = tf.random.stateless_normal([GLOBAL_BATCH, FEATURES, 128], seed=[index, 0])
    features = tf.reduce_mean(noise, axis=2)
    return features, tf.reduce_sum(features, axis=1, keepdims=True)


def train(logs: Path) -> None:
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    with strategy.scope():
        hidden = tf.Variable(tf.random.normal([FEATURES, 512], stddev=0.05), name="hidden")
        output = tf.Variable(tf.random.normal([512, 1], stddev=0.05), name="output")
    dataset = tf.data.Dataset.range(1000).map(make_example).prefetch(1)
    batches = iter(strategy.experimental_distribute_dataset(dataset))
    writer = tf.summary.create_file_writer(str(logs))

    def replica_step(features: Any, labels: Any) -> tuple[Any, Any]:
        with tf.GradientTape() as tape:
            errors = tf.nn.relu(features @ hidden) @ output - labels
            loss = tf.reduce_sum(tf.square(errors)) / GLOBAL_BATCH
        return loss, tape.gradient(loss, [hidden, output])

    def train_step(iterator: Any, step: Any) -> None:
        losses, gradients = strategy.run(replica_step, args=next(iterator))
        for weights, gradient in zip([hidden, output], gradients, strict=True):
            weights.assign_sub(0.01 * strategy.reduce("SUM", gradient, axis=None))
        with writer.as_default():
            tf.summary.scalar("loss", strategy.reduce("SUM", losses, axis=None), step=step)
            tf.summary.histogram("hidden", hidden, step=step)

    compiled = tf.function(train_step)
    for step in range(WARMUP_STEPS):
        compiled(batches, tf.constant(step, tf.int64))
    tf.profiler.experimental.start(str(logs))
    start = time.perf_counter()
    for step in range(WARMUP_STEPS, WARMUP_STEPS + STEPS):
        with tf.profiler.experimental.Trace("train", step_num=step, _r=1):
            compiled(batches, tf.constant(step, tf.int64))
    elapsed = time.perf_counter() - start
    tf.profiler.experimental.stop()
    print(f"TensorFlow {tf.__version__}: {elapsed / STEPS * 1e3:.3f} ms a step")


def forget_machine(space: Any) -> None:
    """Takes out the host's name, and the profiler's options, which hold a path."""
    space.hostnames[:] = ["host"]
    for plane in space.planes:
        for stat in list(plane.stats):
            if plane.stat_metadata[stat.metadata_id].name == "profile_options":
                plane.stats.remove(stat)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        train(Path(folder))
        space = xplane.XSpace.FromString(next(Path(folder).rglob("*.xplane.pb")).read_bytes())
    forget_machine(space)
    Path(sys.argv[1]).write_bytes(gzip.compress(space.SerializeToString(), mtime=0))


if __name__ == "__main__":
    main()
