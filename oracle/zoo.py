"""Small models that between them use each common Keras layer, for `recipes.py`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import tf_keras

RELEASES = {"keras2": tf_keras, "keras3": keras}

Build = Callable[[Any, Any], Any]
"""Takes `keras.layers` and the input, and gives the output."""


@dataclass(frozen=True)
class Sample:
    build: Build
    shape: tuple[int, ...]
    beyond: tuple[str, ...]
    """The targets that must refuse it."""


SAMPLES: dict[str, Sample] = {}
IMAGE, SEQUENCE, VECTOR = (12, 16, 3), (8, 4), (24,)


def sample(shape: tuple[int, ...], beyond: tuple[str, ...] = ()) -> Callable[[Build], None]:
    def register(build: Build) -> None:
        SAMPLES[build.__name__] = Sample(build, shape, beyond)

    return register


def chain(x: Any, *layers: Any) -> Any:
    for layer in layers:
        x = layer(x)
    return x


@sample(IMAGE)
def residual(k: Any, x: Any) -> Any:
    x = chain(x, k.Rescaling(0.5, -0.1), k.ZeroPadding2D(1), k.Conv2D(8, 3, 2, use_bias=False))
    inner = chain(x, k.BatchNormalization(), k.ReLU(), k.ZeroPadding2D(1))
    inner = chain(inner, k.Conv2D(8, 3, padding="same"), k.BatchNormalization(), k.Cropping2D(1))
    x = chain(k.Add()([x, inner]), k.LeakyReLU(), k.AveragePooling2D(3, 2, "same"))
    return chain(x, k.Flatten(), k.Dropout(0.5), k.Dense(5, "softmax"))


@sample(IMAGE)
def squeeze_excite(k: Any, x: Any) -> Any:
    x = k.Normalization(mean=[0.1, 0.2, 0.3], variance=[1.0, 2.0, 3.0])(x)
    x = chain(x, k.DepthwiseConv2D(3, depth_multiplier=2), k.BatchNormalization(), k.ReLU(6.0))
    x = chain(x, k.SeparableConv2D(8, 3), k.BatchNormalization(), k.Activation("swish"))
    gate = chain(x, k.GlobalAveragePooling2D(), k.Reshape((1, 1, 8)), k.Conv2D(4, 1))
    gate = chain(gate, k.Activation("gelu"), k.Conv2D(8, 1, activation="hard_sigmoid"))
    return chain(k.Multiply()([x, gate]), k.GlobalMaxPooling2D(), k.Dense(3))


@sample(IMAGE)
def segmenter(k: Any, x: Any) -> Any:
    down = chain(x, k.Conv2D(4, 3, padding="same", dilation_rate=2), k.MaxPooling2D())
    down = k.Conv2D(4, 3, padding="same", groups=2, activation="elu")(down)
    learnt = chain(down, k.Conv2DTranspose(4, 3, 2, "same"), k.BatchNormalization())
    resized = [k.UpSampling2D(interpolation=kind)(down) for kind in ("nearest", "bilinear")]
    return k.Conv2D(3, 1, activation="softmax")(k.Concatenate()([x, learnt, *resized]))


@sample(VECTOR)
def perceptron(k: Any, x: Any) -> Any:
    deep = chain(x, k.BatchNormalization(), k.Dense(8, use_bias=False), k.BatchNormalization())
    deep = k.Add()([k.PReLU()(deep), k.Dense(8, use_bias=False)(x)])
    return chain(k.Concatenate()([x, deep]), k.Dense(6, "selu"), k.Dense(1, "sigmoid"))


@sample(VECTOR)
def generator(k: Any, x: Any) -> Any:
    x = chain(x, k.Reshape((3, 4, 2)), k.Conv2DTranspose(4, 4, 2, "same", activation="softplus"))
    return chain(x, k.Reshape((4, 4, 12)), k.Conv2D(1, 3, activation="tanh"))


@sample(SEQUENCE)
def temporal(k: Any, x: Any) -> Any:
    x = chain(x, k.Conv1D(6, 3, padding="causal"), k.BatchNormalization(), k.ReLU())
    x = chain(k.Concatenate()([x, k.Dense(2)(x)]), k.MaxPooling1D(), k.SeparableConv1D(4, 2))
    return chain(x, k.GlobalAveragePooling1D(), k.Dense(3))


@sample(SEQUENCE, beyond=("opencv",))
def recurrent(k: Any, x: Any) -> Any:
    x = k.Bidirectional(k.LSTM(4, return_sequences=True))(x)
    x = chain(x, k.GRU(5, return_sequences=True), k.TimeDistributed(k.Dense(4)))
    return chain(x, k.SimpleRNN(3), k.Dense(2))


@sample(SEQUENCE, beyond=("opencv",))
def masked(k: Any, x: Any) -> Any:
    return chain(x, k.Masking(), k.LSTM(4, return_sequences=True, go_backwards=True), k.GRU(3))


@sample(SEQUENCE, beyond=("opencv",))
def attention(k: Any, x: Any) -> Any:
    attended = k.MultiHeadAttention(2, 4, dropout=0.1)(x, x, use_causal_mask=True)
    x = k.LayerNormalization()(x + attended)
    x = x + chain(x, k.Dense(8, "gelu"), k.Dense(4))
    return chain(x, k.GlobalMaxPooling1D(), k.Dense(3))
