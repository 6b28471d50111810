"""Random networks of the ops that OpenCV is to run, whose importer trips on their combinations."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np

from readers_cases import Case
from readers_run import Inputs
from support import tf

MOST_ELEMENTS = 3000


class Network:
    """Grows a graph by one step at a time. Each step takes a tensor and gives another."""

    def __init__(self, inputs: Inputs, seed: int) -> None:
        self.inputs = inputs
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def build(self) -> list[Any]:
        self.tensors = [self.inputs(*self.shape(self.pick([2, 3, 4, 4, 4])))]
        for _ in range(self.random.randint(1, 7)):
            x = self.pick(self.tensors[-2:])
            y = self.pick(STEPS + (IMAGE_STEPS if len(x.shape) == 4 else []))(self, x)
            if len(y.shape) > 0 and 0 < y.shape.num_elements() <= MOST_ELEMENTS:
                self.tensors.append(y)
        return [self.tensors[-1], *self.random.sample(self.tensors, self.pick([0, 0, 1]))]

    def shape(self, rank: int) -> list[int]:
        return [self.pick([1, 2, 2, 3, 4]) for _ in range(rank)]

    def axis(self, x: Any) -> int:
        return self.random.randrange(-len(x.shape), len(x.shape))

    def axes(self, x: Any) -> list[int]:
        rank = len(x.shape)
        chosen = self.random.sample(range(rank), self.random.randint(1, rank))
        return [axis - self.pick([0, rank]) for axis in chosen]

    def like(self, x: Any) -> Any:
        """A constant, an input or an earlier tensor that broadcasts to `x`."""
        dims = [self.pick([size, size, 1]) for size in x.shape]
        dims = dims[self.pick([0, 0, self.random.randrange(len(dims))]) :]
        same = [other for other in self.tensors if other.shape == x.shape]
        return self.pick(
            [
                lambda: self.inputs.weights(*dims),
                lambda: self.inputs.weights(*dims[-1:]),
                lambda: self.inputs.weights(),
                lambda: self.inputs(*dims) if 1 < len(dims) < 5 else x,
                lambda: self.pick(same),
                lambda: tf.reduce_mean(x, self.axes(x), keepdims=True),
            ]
        )()

    def unary(self, x: Any) -> Any:
        nn = tf.nn
        ops = [nn.relu, nn.relu6, nn.leaky_relu, nn.softplus, nn.softmax, tf.tanh, tf.negative]
        return self.pick([*ops, tf.abs, tf.sigmoid, lambda x: tf.maximum(0.1 * x, x)])(x)

    def binary(self, x: Any) -> Any:
        a, b = self.random.sample([x, self.like(x)], 2)
        return self.pick([tf.add, tf.subtract, tf.multiply, lambda a, b: a / (b * b + 1)])(a, b)

    def reduce(self, x: Any) -> Any:
        op = self.pick([tf.reduce_max, tf.reduce_mean, tf.reduce_min, tf.reduce_sum])
        return op(x, self.axes(x), self.pick([False, True]))

    def normalize(self, x: Any) -> Any:
        axis = self.axis(x)
        exp = tf.exp(tf.tanh(x) - tf.reduce_max(tf.tanh(x), axis, True))
        return self.pick([tf.nn.l2_normalize(x, axis), exp / tf.reduce_sum(exp, axis, True)])

    def reshape(self, x: Any) -> Any:
        dims, left = [1] * self.random.randint(1, 5), x.shape.num_elements()
        for factor in range(2, left + 1):
            while left % factor == 0:
                dims[self.random.randrange(len(dims))] *= factor
                left //= factor
        return tf.reshape(x, np.array(dims, self.pick([np.int32, np.int64])))

    def transpose(self, x: Any) -> Any:
        return tf.transpose(x, self.random.sample(range(len(x.shape)), len(x.shape)))

    def join(self, x: Any) -> Any:
        other = self.pick([x, tf.tanh(x), self.inputs.weights(*x.shape)])
        op = self.pick([tf.concat, tf.concat, tf.stack])
        return op(self.random.sample([x, other], 2), self.axis(x))

    def cut(self, x: Any) -> Any:
        axis = self.axis(x)
        size = x.shape[axis]
        ways = [tf.split(x, size, axis), tf.split(x, [1, -1], axis), tf.unstack(x, axis=axis)]
        return self.pick(self.pick(ways))

    def stride(self, x: Any) -> Any:
        if len(x.shape) == 1:
            x = x[None]
        outer = [self.pick(np.s_[:, :, ::2, 1::2, -3::3, -1]) for _ in x.shape[:-1]]
        return x[(*outer, np.s_[::2])]

    def pad(self, x: Any) -> Any:
        return tf.pad(x, [self.pick([[0, 0], [0, 0], [1, 1], [0, 1]]) for _ in x.shape])

    def dense(self, x: Any) -> Any:
        rows = tf.reshape(x, [-1, x.shape[-1]])
        y = tf.matmul(rows, self.inputs.weights(3, x.shape[-1]), transpose_b=True)
        return self.pick([y, tf.nn.bias_add(y, self.inputs.weights(3))])

    def convolve(self, x: Any) -> Any:
        size, channels = self.pick([1, 2, 3]), x.shape[3]
        weights = self.inputs.weights(size, size, channels, 2)
        if self.pick([False, True]):
            x = tf.pad(x, [self.pick([[0, 0], [0, 0], [1, 0]]), [1, 1], [1, 1], [0, 0]])
        padding = self.pick(["SAME", "VALID"]) if min(x.shape[1:3]) >= size else "SAME"
        y = self.pick(
            [
                tf.nn.conv2d(x, weights, self.pick([1, 2]), padding),
                tf.nn.conv2d(x, weights, 1, "SAME", dilations=2),
                tf.nn.atrous_conv2d(x, weights, 2, "SAME"),
                tf.nn.depthwise_conv2d(x, weights, [1] * 4, padding),
                tf.nn.conv2d_transpose(tf.nn.conv2d(x, weights, 2, "SAME"), weights, x.shape, 2),
            ]
        )
        return self.pick([y, tf.nn.bias_add(y, self.inputs.weights(y.shape[3]))])

    def pool(self, x: Any) -> Any:
        return self.pick([tf.nn.avg_pool2d, tf.nn.max_pool2d])(x, 2, self.pick([1, 2]), "SAME")

    def resize(self, x: Any) -> Any:
        return tf.image.resize(x, self.shape(2), self.pick(["bilinear", "nearest"]))


Step = Callable[[Network, Any], Any]
STEPS: list[Step] = [
    *[Network.unary, Network.binary] * 2,
    *[Network.reduce, Network.normalize, Network.reshape, Network.transpose],
    *[Network.join, Network.cut, Network.stride, Network.pad, Network.dense],
]
IMAGE_STEPS: list[Step] = [*[Network.convolve] * 4, Network.pool, Network.resize]


def random_case(seed: int) -> Case:
    return Case(lambda inputs: Network(inputs, seed).build())
