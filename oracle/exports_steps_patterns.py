"""Steps of several ops that an exporter may raise to one, and near misses that it must not."""

from typing import Any

import keras
import numpy as np
import tf_keras

from exports_draw import Draw, step
from exports_steps_images import convolved, convolved_by_channel, normalised, window
from support import tf

MISS = 0.12
"""The chance that any one part of a pattern is changed."""


def nearly(d: Draw, right: Any, *wrong: Any) -> Any:
    """Mostly `right`, and with the chance `MISS` one of `wrong`, which breaks the pattern."""
    return d.pick(*wrong) if d.chance(MISS) else right


def product(d: Draw, *factors: Any) -> Any:
    """Multiplies the factors in a random order."""
    first, *rest = (factors[at] for at in d.rng.permutation(len(factors)))
    for factor in rest:
        first = first * factor
    return first


def leaked(d: Draw, result: Any, *inner: Any) -> Any:
    """The result, at times with a value from inside the pattern that must outlive it."""
    return (d.pick(*inner), result) if d.chance(MISS) else result


def with_constant_weights(d: Draw, layer: Any) -> Any:
    """Makes a Keras layer take constants where it would make variables."""

    def add_weight(*arguments: Any, shape: Any = None, **_: Any) -> Any:
        return d.weights(*(arguments[0] if shape is None else shape))

    getattr(layer, "cell", layer).add_weight = add_weight
    return layer


@step(keeps_exact=False, weight=2)
def gelu(d: Draw) -> Any:
    x = d.tensor()
    if d.chance(0.25):
        return d.pick(tf.nn.gelu, keras.activations.gelu)(x, approximate=d.chance())
    inner, root = nearly(d, x, d.like(x), -x), nearly(d, 2**0.5, 1.5, 1.4)
    form, one = d.pick("erf", "erfc", "tanh"), nearly(d, 1.0, 0.5, -1.0)
    if form == "erf":
        gate = one + tf.math.erf(d.pick(inner / root, inner * (1 / root)))
    elif form == "erfc":
        gate = tf.math.erfc(nearly(d, -inner, inner) * (1 / root))
    else:
        cube = d.pick(tf.pow(inner, nearly(d, 3.0, 2.0)), inner * inner * inner)
        scale = nearly(d, (2 / np.pi) ** 0.5, 0.75)
        gate = one + tf.tanh(scale * (inner + nearly(d, 0.044715, 0.06) * cube))
    return leaked(d, product(d, x, gate, nearly(d, 0.5, 0.25)), gate)


@step(keeps_exact=False, weight=2)
def hard_swish(d: Draw) -> Any:
    x = d.tensor() * d.pick(1, 4)
    shifted, sixth = nearly(d, x, d.like(x)) + nearly(d, 3.0, 2.0), nearly(d, 1 / 6, 0.2)
    ramp = d.pick(tf.nn.relu6(shifted), tf.clip_by_value(shifted, 0, nearly(d, 6, 5)))
    ramp = nearly(d, ramp, tf.nn.relu(shifted))
    if d.chance():
        return leaked(d, d.pick(product(d, x, ramp, sixth), x * ramp / (1 / sixth)), ramp)
    line = tf.clip_by_value(x * d.pick(0.2, 1 / 6) + 0.5, nearly(d, 0, -1), 1)
    return d.pick(ramp * sixth, ramp / 6, line, x * line, tf.nn.silu(x))


@step(keeps_exact=False, weight=2)
def layer_norm(d: Draw) -> Any:
    x = d.tensor(d.pick("?c", "??c", "?cc", "???c"))
    last = d.pick([-1], [x.shape.rank - 1], [-1], [-2, -1])
    axes, epsilon = nearly(d, last, [0], [-2]), d.pick(0.01, 0.25)
    mean, variance = tf.nn.moments(x, axes, keepdims=True)
    variance = nearly(d, variance, tf.nn.moments(x, [0], keepdims=True)[1], tf.abs(mean))
    scale, offset = (d.pick(None, *[d.weights(x.shape[-1])] * 3) for _ in range(2))
    scale, source = nearly(d, scale, d.partner(x)), nearly(d, x, d.like(x))
    if d.chance(0.7):
        y = tf.nn.batch_normalization(source, mean, variance, offset, scale, epsilon)
    else:
        y = (source - mean) / tf.sqrt(variance + epsilon)
        y = y if scale is None else y * scale
        y = y if offset is None else y + offset
    return leaked(d, y, mean, variance)


@step(keeps_exact=False)
def keras_layer_norm(d: Draw) -> Any:
    x = d.tensor(d.pick("?c", "?cc", "??cc"))
    axis = d.pick(-1, -1, [-2, -1], -2) if x.shape.rank > 2 else -1
    layer = d.pick(keras, tf_keras).layers.LayerNormalization(
        axis=axis, epsilon=d.pick(0.01, 0.25), center=d.chance(0.8), scale=d.chance(0.8)
    )
    return with_constant_weights(d, layer)(x)


def activated(d: Draw, y: Any) -> Any:
    """A bias and a rectifier, as may be fused into the op that gave `y`."""
    offsets = d.weights(y.shape[-1])
    biased = d.pick(tf.nn.bias_add(y, offsets), y + offsets, offsets + y, y * offsets, y)
    biased = nearly(d, biased, y + d.partner(y), offsets - y, tf.nn.relu(y) + offsets)
    rectified = d.pick(
        *(tf.nn.relu(biased), tf.nn.relu6(biased), biased, tf.maximum(biased, nearly(d, 0, 1))),
        tf.clip_by_value(biased, *d.pick((-1, 1), (0, 6), (0, 1))),
    )
    return leaked(d, rectified, y, biased)


@step(weight=3)
def convolve_and_activate(d: Draw) -> Any:
    return activated(d, d.pick(convolved, convolved_by_channel)(d, d.tensor("???c")))


@step(keeps_exact=False, weight=2)
def convolve_and_normalise(d: Draw) -> Any:
    y = d.pick(convolved, convolved_by_channel)(d, d.tensor("???c"))
    biased = d.pick(y, tf.nn.bias_add(y, d.weights(y.shape[3])))
    return leaked(d, activated(d, normalised(d, biased)), y)


@step(weight=3)
def dense(d: Draw) -> Any:
    x = d.tensor(d.pick("?c", "?c", "??c", "???c"))
    kernel = d.weights(x.shape[-1], d.between(1, 5))
    products = x @ kernel, tf.tensordot(x, kernel, 1), tf.einsum("...i,ij->...j", x, kernel)
    return activated(d, d.pick(*products))


@step()
def tensordot(d: Draw) -> Any:
    x = d.tensor(range(1, 5))
    axes = [int(axis) for axis in d.rng.permutation(x.shape.rank)[: d.pick(1, 2)]]
    y = d.fresh([2, *(d.sizes(x)[axis] for axis in axes)])
    return tf.tensordot(x, y, [axes, list(range(1, len(axes) + 1))])


@step(keeps_exact=False)
def attend(d: Draw) -> Any:
    x = d.tensor(d.pick("??c", "???c"))
    logits = tf.matmul(x, d.like(x), transpose_b=True) * 0.25
    return tf.nn.softmax(logits) @ d.like(x)


@step(weight=2)
def pad_and_convolve(d: Draw) -> Any:
    x = d.tensor("???c")
    outer = [nearly(d, [0, 0], [0, 1]) for _ in range(2)]
    margins = [outer[0], d.several(2, 0, 1), d.several(2, 0, 1), outer[1]]
    padded = tf.pad(x, margins, nearly(d, "CONSTANT", "SYMMETRIC"))
    padded = nearly(d, padded, tf.pad(x, margins, constant_values=1.0))
    if d.chance(0.2):
        return tf.nn.max_pool2d(padded, window(d, padded, "VALID"), 1, "VALID")
    return leaked(d, d.pick(convolved, convolved_by_channel)(d, padded), padded)


@step()
def convolve_line(d: Draw) -> Any:
    x, padding = d.tensor("??c"), d.pick("SAME", "VALID")
    taps = d.weights(*window(d, x, padding), x.shape[2], d.between(1, 4))
    return activated(d, tf.nn.conv1d(x, taps, d.between(1, 3), padding))


@step(weight=2)
def convolve_dilated(d: Draw) -> Any:
    """TensorFlow dilates by moving blocks of the image into the batch and back."""
    x, padding = d.tensor(d.pick("??c", "???c")), d.pick("SAME", "VALID")
    rates = d.several(x.shape.rank - 2, 2, 3)
    taps = d.weights(*window(d, x, padding, rates), x.shape[-1], d.between(1, 3))
    if x.shape.rank == 4 and d.chance(0.3):
        return tf.nn.depthwise_conv2d(x, taps, [1] * 4, padding, dilations=rates)
    return tf.compat.v1.nn.convolution(x, taps, padding, dilation_rate=rates)


@step()
def convolve_between_blocks(d: Draw) -> Any:
    """The ops of a dilated convolution, with margins, crops and blocks that need not make one."""
    x = d.tensor("???c")
    margins = [[2, 2 + (x.shape[axis] or tf.shape(x)[axis]) % 2] for axis in (1, 2)]
    blocks = tf.space_to_batch(x, [2, 2], margins)
    taps = d.weights(*d.several(2, 1, 3), x.shape[3], 2)
    y = tf.nn.conv2d(blocks, taps, nearly(d, 1, 2), nearly(d, "VALID", "SAME"))
    y = d.pick(y, y, y + d.weights(2), nearly(d, tf.nn.relu(y), y[::-1]))
    crops = [d.pick([0, 0], [0, 1], [1, 0]) for _ in range(2)]
    back = tf.batch_to_space(y, nearly(d, [2, 2], [4, 1]), crops)
    return leaked(d, back, y, blocks)


@step(keeps_exact=False, weight=0.8)
def keras_recurrent(d: Draw) -> Any:
    x, units, kind = d.tensor("??c"), d.between(1, 4), d.pick("LSTM", "GRU")
    layer = getattr(d.pick(keras, tf_keras).layers, kind)(
        units,
        activation=nearly(d, "tanh", "softsign", "sigmoid"),
        recurrent_activation=nearly(d, "sigmoid", "hard_sigmoid"),
        use_bias=d.chance(0.8),
        go_backwards=d.chance(0.3),
        # Otherwise Keras writes one item many times, which a TensorFlow 1 array forbids.
        return_sequences=d.chance() or not tf.compat.v1.control_flow_v2_enabled(),
        return_state=d.chance(),
        zero_output_for_mask=d.chance(0.2),
        **({"reset_after": d.chance(0.7)} if kind == "GRU" else {}),
    )
    batch, time = d.sizes(x)[:2]
    states = [d.fresh([batch, units]) for _ in range(2 if kind == "LSTM" else 1)]
    return with_constant_weights(d, layer)(
        x,
        mask=d.fresh([batch, time], "bool") if d.chance(0.4) else None,
        initial_state=states if d.chance(0.4) else None,
    )


def lstm_cell(d: Draw, channels: int, units: int) -> Any:
    kernel, recurrent = d.weights(channels, 4 * units), d.weights(units, 4 * units)
    bias, order = d.weights(4 * units), nearly(d, [0, 1, 2, 3], [0, 2, 1, 3], [1, 0, 2, 3])
    forget_bias, squash = nearly(d, 0, 1), nearly(d, tf.tanh, tf.nn.softsign)
    reads_old_cell = d.chance(MISS)

    def cell(x: Any, h: Any, c: Any) -> Any:
        gates = tf.split(tf.nn.bias_add(x @ kernel + h @ recurrent, bias), 4, 1)
        i, f, g, o = (gates[at] for at in order)
        new = tf.sigmoid(f + 1 if forget_bias else f) * c + tf.sigmoid(i) * tf.tanh(g)
        return tf.sigmoid(o) * squash(c if reads_old_cell else new), new

    return cell


def gru_cell(d: Draw, channels: int, units: int) -> Any:
    kernel, recurrent = d.weights(channels, 3 * units), d.weights(units, 3 * units)
    biases = d.weights(3 * units), d.weights(3 * units)
    swaps_mix, swaps_gates = d.chance(MISS), d.chance(MISS)

    def cell(x: Any, h: Any) -> Any:
        x_z, x_r, x_h = tf.split(tf.nn.bias_add(x @ kernel, biases[0]), 3, 1)
        h_z, h_r, h_h = tf.split(tf.nn.bias_add(h @ recurrent, biases[1]), 3, 1)
        z, r = tf.sigmoid(x_z + (h_r if swaps_gates else h_z)), tf.sigmoid(x_r + h_r)
        candidate = tf.tanh(x_h + r * h_h)
        return (z * candidate + (1 - z) * h if swaps_mix else z * h + (1 - z) * candidate,)

    return cell


@step(keeps_exact=False, weight=1.5)
def written_recurrent(d: Draw) -> Any:
    """The loop that Keras makes, written out so that any part of it can be changed."""
    x, units = d.tensor("??c"), d.between(1, 4)
    make_cell, count = d.pick((lstm_cell, 2), (gru_cell, 1))
    cell, length = make_cell(d, x.shape[2], units), tf.shape(x)[1]
    zeros = tf.zeros([tf.shape(x)[0], units])
    start = [zeros if d.chance() else d.like(zeros) for _ in range(count)]
    inputs = tf.TensorArray(x.dtype, length, clear_after_read=False)
    inputs = inputs.unstack(tf.transpose(x, [1, 0, 2]))
    reads_backwards, writes_backwards, kept = d.chance(MISS), d.chance(MISS), nearly(d, 0, -1)
    stop = nearly(d, length, tf.maximum(length - 1, 1))

    def body(time: Any, outputs: Any, *states: Any) -> Any:
        new = cell(inputs.read(length - 1 - time if reads_backwards else time), *states)
        for after, before in zip(new, states, strict=True):
            after.set_shape(before.shape)
        outputs = outputs.write(stop - 1 - time if writes_backwards else time, new[kept])
        return time + 1, outputs, *new

    first = (tf.constant(0), tf.TensorArray(x.dtype, stop), *start)
    _, outputs, *states = tf.while_loop(lambda time, *_: time < stop, body, first)
    return d.pick([tf.transpose(outputs.stack(), [1, 0, 2]), *states], states[0])
