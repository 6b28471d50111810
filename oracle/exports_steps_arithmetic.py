"""Steps that compute: functions of each element, products, reductions and Fourier transforms."""

from typing import Any

import numpy as np

from exports_draw import (
    ANY,
    ARRAY,
    COMMON,
    DTYPES,
    FLOAT32,
    FLOATS,
    INDICES,
    INTEGERS,
    MATRICES,
    NUMBERS,
    SIGNED,
    Draw,
    step,
)
from support import tf

ops = tf.raw_ops


def operands(d: Draw, dtypes: Any, exact: bool = False) -> list[Any]:
    """Two operands that broadcast, with the larger on either side."""
    x = d.tensor(ANY, dtypes, exact)
    y = d.partner(x, exact)
    return [x, y] if d.chance() else [y, x]


def nonzero(x: Any) -> Any:
    return tf.where(tf.equal(x, 0), tf.ones_like(x), x)


def reversed_if(condition: bool, items: list[Any]) -> list[Any]:
    return items[::-1] if condition else items


@step(weight=4)
def arithmetic(d: Draw) -> Any:
    x, y = operands(d, NUMBERS)
    names = "Add AddV2 Sub Mul Maximum Minimum"
    return d.op(names if x.dtype == tf.uint8 else f"{names} SquaredDifference")(x=x, y=y)


@step()
def add_many(d: Draw) -> Any:
    x = d.tensor(ANY, SIGNED)
    return ops.AddN(inputs=[x, *(d.like(x) for _ in range(d.between(0, 3)))])


@step(weight=2)
def signs(d: Draw) -> Any:
    return d.op("Abs Neg Square")(x=d.tensor(ANY, SIGNED))


@step(weight=2)
def rounding(d: Draw) -> Any:
    x = d.tensor(ANY, SIGNED, exact=True)
    names = "Ceil Floor Round Sign" if x.dtype == tf.float16 else "Ceil Floor Rint Round Sign"
    return d.op(names if x.dtype.is_floating else "Sign")(x=x)


@step(keeps_exact=False)
def divide(d: Draw) -> Any:
    x, y = operands(d, FLOATS, exact=True)
    if d.chance():
        return d.op("Div RealDiv")(x=x, y=nonzero(y))
    return ops.Xdivy(x=x, y=y + tf.abs(x) * 9) if d.chance() else ops.DivNoNan(x=x, y=y)


@step()
def multiply_safely(d: Draw) -> Any:
    x, y = operands(d, FLOATS)
    return ops.MulNoNan(x=x, y=y)


@step(weight=2)
def divide_with_remainder(d: Draw) -> Any:
    x, y = operands(d, d.pick(FLOAT32, INDICES), exact=True)
    names = "FloorDiv FloorMod Mod TruncateMod TruncateDiv"
    return d.op(names if x.dtype.is_floating else f"{names} Div")(x=x, y=nonzero(y))


@step(keeps_exact=False)
def power(d: Draw) -> Any:
    x, y = operands(d, FLOAT32 * 3 + INDICES)
    if x.dtype.is_integer:
        return tf.pow(x, tf.abs(y) % 4 if d.chance(0.2) else d.between(0, 3))
    if d.chance():
        return tf.pow(x, d.pick(0.0, 1.0, 2.0, 3.0))
    return tf.pow(tf.abs(x) + 0.5, d.pick(tf.tanh(y), 0.5, -0.5, -1.0))


@step(weight=2)
def compare(d: Draw) -> Any:
    x, y = operands(d, DTYPES, exact=True)
    ordered = "" if x.dtype == tf.bool else "Greater GreaterEqual Less LessEqual"
    return d.op(f"Equal NotEqual {ordered}")(x=x, y=y)


@step()
def logic(d: Draw) -> Any:
    x, y = operands(d, ("bool",))
    return d.op("LogicalAnd LogicalOr")(x=x, y=d.pick(y, ops.LogicalNot(x=y)))


@step()
def bits(d: Draw) -> Any:
    x, y = operands(d, INTEGERS)
    if d.chance():
        return d.op("BitwiseAnd BitwiseOr BitwiseXor")(x=x, y=d.pick(y, ops.Invert(x=y)))
    return d.op("LeftShift RightShift")(x=x, y=ops.BitwiseAnd(x=y, y=7))


@step()
def classify(d: Draw) -> Any:
    x = d.tensor(ANY, FLOATS)
    special = [0, 1, np.nan, np.inf, -np.inf]
    y = d.feed(d.sizes(x), lambda shape: d.rng.choice(np.array(special, x.dtype.name), shape))
    return d.op("IsFinite IsInf IsNan")(x=x + y)


@step(weight=3)
def cast(d: Draw) -> Any:
    x, dtype = d.tensor(ANY, DTYPES, exact=True), d.pick(*FLOAT32 * 3, *INTEGERS, "bool")
    if d.chance(0.15):
        dtype = d.pick("float16", "float64")
    # A negative float has no defined value as an unsigned integer.
    return tf.cast(tf.abs(x) if dtype == "uint8" and x.dtype.is_floating else x, dtype)


@step()
def bitcast(d: Draw) -> Any:
    x = d.tensor(range(5), FLOAT32 + INDICES, exact=True)
    # The sign of a computed zero is no part of a result.
    x = nonzero(x)
    raw = tf.bitcast(x, d.pick(tf.int32, tf.int32, tf.uint8))
    return raw, tf.bitcast(raw, x.dtype)


@step()
def clip(d: Draw) -> Any:
    x = d.tensor(ANY, SIGNED)
    low = d.pick(d.constant([], x), d.like(x))
    return ops.ClipByValue(t=x, clip_value_min=low, clip_value_max=low + d.pick(0, 1, 6))


@step(weight=2)
def select(d: Draw) -> Any:
    x = d.tensor(ANY, DTYPES)
    if d.chance():
        sizes = d.sizes(x)[: d.pick(0, 1, 5)]
        return ops.Select(condition=d.fresh(sizes, "bool"), x=x, y=d.like(x))
    condition = d.partner(d.fresh(d.sizes(x), "bool"))
    return ops.SelectV2(condition=condition, t=d.partner(x), e=x)


@step(keeps_exact=False, weight=3)
def function(d: Draw) -> Any:
    x = d.tensor(ANY, FLOATS)
    if d.chance(0.3):
        return d.op("Elu Selu Softplus Softsign")(features=x)
    return d.op("Asinh Atan Cos Sin Erf Erfc Sigmoid Tanh")(x=x)


@step(keeps_exact=False, weight=3)
def function_of_a_range(d: Draw) -> Any:
    x = d.tensor(ANY, FLOATS)
    if d.chance():
        return d.op("Acosh Inv Log Log1p Reciprocal Rsqrt Sqrt")(x=tf.abs(x) + 1.25)
    inside = tf.clip_by_value(x * 0.5, -0.875, 0.875)
    return d.op("Acos Asin Atanh Cosh Sinh Tan Exp Expm1 Log1p")(x=inside)


@step(keeps_exact=False)
def function_of_two(d: Draw) -> Any:
    x, y = operands(d, FLOATS, exact=True)
    if d.chance():
        return ops.Atan2(y=nonzero(y), x=x)
    return d.op("Xlogy Xlog1py")(x=x, y=tf.abs(y) + 0.25)


@step(weight=2)
def rectify(d: Draw) -> Any:
    x = d.tensor(ANY, SIGNED)
    if x.dtype.is_floating and d.chance(0.4):
        return ops.LeakyRelu(features=x, alpha=d.pick(0.25, 0.0, -0.5, 2.0))
    return d.op("Relu Relu6")(features=x * d.pick(1, 4))


@step(keeps_exact=False)
def fake_quantise(d: Draw) -> Any:
    x = d.tensor(d.pick("c", "?c", "???c"), exact=True)
    # Both ends are on the grid of steps, and no exact value is near the middle of a step.
    bits, narrow = d.pick(4, 8), d.chance()
    unit, steps = 3 / 16 if bits == 4 else 1 / 64, 2**bits - 1 - narrow
    low = -unit * d.between(0, steps)
    high, mode = low + unit * steps, {"num_bits": bits, "narrow_range": narrow}
    if d.chance(0.3):
        return ops.FakeQuantWithMinMaxArgs(inputs=x, min=low, max=high, **mode)
    if d.chance():
        return ops.FakeQuantWithMinMaxVars(inputs=x, min=low, max=high, **mode)
    scales = np.array([d.pick(1, 1 / 2, 1 / 4) for _ in range(x.shape[-1])], np.float32)
    ends = {"min": low * scales, "max": high * scales}
    return ops.FakeQuantWithMinMaxVarsPerChannel(inputs=x, **ends, **mode)


@step(weight=2)
def matmul(d: Draw) -> Any:
    a, flip_a, flip_b = d.tensor("??", FLOATS + INDICES), d.chance(0.3), d.chance()
    inner = d.sizes(a)[0 if flip_a else 1]
    sizes = reversed_if(flip_b, [inner, (d.between(1, 5),) * 2])
    if inner[0] == inner[1] and d.chance(0.7):
        b = d.constant([size[0] for size in sizes], a)
    else:
        b = d.fresh(sizes, a.dtype.name)
    return ops.MatMul(a=a, b=b, transpose_a=flip_a, transpose_b=flip_b)


@step(weight=2)
def batch_matmul(d: Draw) -> Any:
    x, flip_x, flip_y = d.tensor(MATRICES, FLOATS + INDICES), d.chance(0.3), d.chance()
    sizes, version = d.sizes(x), d.pick("", "V2", "V2", "V3")
    batch = sizes[:-2]
    if version:
        batch = [d.pick(size, (1, 1)) for size in batch[d.between(0, len(batch)) :]]
    matrix = reversed_if(flip_y, [sizes[-2 if flip_x else -1], *d.new_sizes("c")])
    y = d.fresh([*batch, *matrix], x.dtype.name)
    extra = {"Tout": x.dtype} if version == "V3" else {}
    return d.op(f"BatchMatMul{version}")(x=x, y=y, adj_x=flip_x, adj_y=flip_y, **extra)


@step(weight=2)
def einsum(d: Draw) -> Any:
    x = d.tensor(range(1, 5))
    sizes = dict(zip("abcd", d.sizes(x), strict=False))
    terms, inputs = ["".join(sizes)], [x]
    if d.chance(0.85):
        sizes |= {"y": (2, 2), "z": (3, 3)}
        terms.append("".join(d.rng.permutation(list(sizes))[: d.between(1, 3)]))
        inputs.append(d.fresh([sizes[letter] for letter in terms[1]]))
    letters = sorted(set("".join(terms)))
    result = "".join(d.rng.permutation(letters)[: d.between(0, 4)])
    equation = f"{','.join(terms)}->{result}"
    if all(term.startswith("a") for term in [result, *(t for t in terms if "a" in t)]):
        equation = equation.replace("a", d.pick("a", "..."))
    return ops.Einsum(inputs=inputs, equation=equation)


@step()
def sparse_matmul(d: Draw) -> Any:
    b, flip_a, flip_b = d.tensor("cc"), d.chance(), d.chance()
    shape = reversed_if(flip_a, [3, b.shape[1 if flip_b else 0]])
    count = d.new_sizes("?")[0]
    cells = d.feed([count, 2], lambda size: d.rng.integers(0, shape, size))
    return ops.SparseTensorDenseMatMul(
        a_indices=cells,
        a_values=d.fresh([count]),
        a_shape=shape,
        b=b,
        adjoint_a=flip_a,
        adjoint_b=flip_b,
    )


@step()
def bias(d: Draw) -> Any:
    x = d.tensor(MATRICES, SIGNED)
    layout = "NCHW" if x.shape.rank > 2 and d.chance(0.3) else "NHWC"
    offsets = d.fresh([d.sizes(x)[1 if layout == "NCHW" else -1]], x.dtype.name)
    if layout == "NHWC" and d.chance(0.3):
        return ops.BiasAddV1(value=x, bias=offsets)
    return ops.BiasAdd(value=x, bias=offsets, data_format=layout)


@step(keeps_exact=False, weight=2)
def softmax(d: Draw) -> Any:
    x = d.tensor(ARRAY, FLOATS)
    return d.pick(tf.nn.softmax, tf.nn.log_softmax)(x, d.pick(-1, d.axis(x)))


@step(keeps_exact=False)
def sparse_cross_entropy(d: Draw) -> Any:
    x = d.tensor("??")
    labels = d.indices(d.sizes(x)[:1], d.least(x, 1))
    return ops.SparseSoftmaxCrossEntropyWithLogits(features=x, labels=labels)[: d.pick(1, 1, 1, 2)]


@step(keeps_exact=False)
def cross_entropy(d: Draw) -> Any:
    x = d.tensor("??")
    results = ops.SoftmaxCrossEntropyWithLogits(features=x, labels=tf.abs(d.like(x)))
    return results[: d.pick(1, 2)]


@step(weight=0.5)
def l2_loss(d: Draw) -> Any:
    return ops.L2Loss(t=d.tensor())


@step(weight=3)
def reduce(d: Draw) -> Any:
    x = d.tensor(ANY, d.pick(FLOAT32, FLOAT32, FLOAT32 * 8 + INTEGERS + ("float64",), ("bool",)))
    op = d.op("All Any" if x.dtype == tf.bool else "Max Min Sum")
    axes = d.axis(x) if x.shape.rank and d.chance(0.3) else d.axes(x)
    return op(input=x, axis=tf.constant(axes, d.pick(*INDICES)), keep_dims=d.chance())


@step(keeps_exact=False, weight=2)
def mean_or_product(d: Draw) -> Any:
    x = d.tensor(ANY, COMMON)
    axes, keep = tf.constant(d.axes(x), tf.int32), d.chance()
    if d.chance(0.7):
        return ops.Mean(input=x, axis=axes, keep_dims=keep)
    return ops.Prod(input=tf.clip_by_value(x, -1, 1), axis=axes, keep_dims=keep)


@step(keeps_exact=False)
def accumulate(d: Draw) -> Any:
    x = d.tensor(ARRAY, COMMON)
    op, x = (ops.Cumsum, x) if d.chance() else (ops.Cumprod, tf.clip_by_value(x, -1, 1))
    return op(x=x, axis=d.axis(x), exclusive=d.chance(), reverse=d.chance())


@step()
def arg_extreme(d: Draw) -> Any:
    x = d.tensor(ARRAY, NUMBERS, exact=True)
    return d.op("ArgMax ArgMin")(input=x, dimension=d.axis(x), output_type=d.pick(*INDICES))


@step()
def top_k(d: Draw) -> Any:
    x = d.tensor(ARRAY, NUMBERS, exact=True)
    k = d.pick(d.between(1, d.least(x, -1)), tf.shape(x)[-1])
    return tuple(ops.TopKV2(input=x, k=k))


def parts(d: Draw, z: Any) -> Any:
    """Real tensors that stand for the complex `z`: its two parts, or its magnitude."""
    return d.pick((tf.math.real(z), tf.math.imag(z)), tf.abs(z))


@step(keeps_exact=False)
def real_fourier(d: Draw) -> Any:
    length = d.pick(2, 4, 8, 8, 5, 6)
    if d.chance(0.3):
        return parts(d, tf.signal.rfft2d(d.tensor(range(2, 5)), [d.pick(2, 4, 3), length]))
    spectrum = tf.signal.rfft(d.tensor(range(1, 5)), [length])
    return parts(d, spectrum) if d.chance() else tf.signal.irfft(spectrum, [d.pick(length, 4)])


@step(keeps_exact=False, weight=0.5)
def complex_parts(d: Draw) -> Any:
    x = d.tensor(exact=True)
    z = tf.complex(x, nonzero(d.like(x, exact=True)))
    return tf.math.angle(z), parts(d, z)


@step(keeps_exact=False)
def complex_fourier(d: Draw) -> Any:
    x = d.tensor(d.pick("c", "?c", "??c"))
    z = tf.cast(x, tf.complex64) if d.chance() else tf.complex(x, d.like(x))
    z = d.pick(tf.signal.fft, tf.signal.ifft)(z)
    turn = tf.exp(tf.complex(0.25, d.partner(x)))
    z = d.pick(tf.add, tf.subtract, tf.multiply)(d.pick(z, tf.math.conj(z)), turn)
    return parts(d, d.pick(z, tf.signal.ifft(z)))
