"""One plain use of each op, in any dtype. `readers.py` makes the tables of dtypes from these."""

from functools import partial
from typing import Any

import numpy as np

from readers_run import Build, Inputs
from support import tf

raw = tf.raw_ops
IMAGE, VOLUME = (2, 4, 6, 4), (1, 4, 4, 4, 2)
ONES: dict[str, Any] = {"strides": [1] * 4, "padding": "SAME"}
ONES_3D: dict[str, Any] = {"strides": [1] * 5, "padding": "SAME"}
PADS = [[1, 0], [1, 2]]
OPS: dict[str, Build] = {}


def add(names: str, build: Any) -> None:
    """`build` takes the op, as a function of its arguments in order, and an `Inputs`."""
    for name in names.split():
        # The wrapper in `tf.raw_ops` takes only keywords.
        OPS[name] = partial(build, getattr(raw, name).__wrapped__)


def product_type(dtype: Any) -> Any:
    return tf.int32 if dtype.size == 1 else dtype


def indices(x: Inputs, *values: Any) -> Any:
    return x.given(np.array(values, np.int32))


add(
    """Abs Angle Asinh Atan Ceil ComplexAbs Conj Cos Cosh Elu Erf Erfc Exp Expm1 Floor Imag
    Inv Invert IsFinite IsInf IsNan L2Loss LeakyRelu LogSoftmax LogicalNot MatrixDiag
    Neg Real Reciprocal Relu Relu6 Rint Round Selu Sigmoid Sign Sin Sinh
    Softmax Softplus Softsign Square Tan Tanh FFT FFT2D IFFT MatrixDeterminant MatrixInverse""",
    lambda op, x: op(x(5, 5)),
)
add("Acos Asin Atanh", lambda op, x: op(x(3, 4, low=-0.9, high=0.9)))
add("Acosh Lgamma Log Log1p Rsqrt Sqrt", lambda op, x: op(x(3, 4, low=1, high=5)))
add(
    """Add AddV2 Atan2 BitwiseAnd BitwiseOr BitwiseXor Div DivNoNan Equal FloorDiv FloorMod Greater
    GreaterEqual Less LessEqual LogicalAnd LogicalOr Mod Mul MulNoNan NotEqual
    RealDiv SquaredDifference Sub TruncateDiv TruncateMod Xdivy ApproximateEqual Complex""",
    lambda op, x: op(x(4, 9), x(4, 9)),
)
add(
    "LeftShift Pow RightShift Xlog1py Xlogy",
    lambda op, x: op(x(3, 4, low=1, high=4), x(3, 4, low=1, high=3)),
)
# A reader may turn a maximum or a minimum with zero into an activation, so that form is here too.
add("Maximum Minimum", lambda op, x: op(op(x(4, 9), x(4, 9)), tf.zeros([], x.dtype)))
add("All Any ArgMax ArgMin EuclideanNorm Max Mean Min Prod Sum", lambda op, x: op(x(8, 3), 1))
add("Cumprod Cumsum ExpandDims", lambda op, x: op(x(3, 5), 1))
add("MatrixDiagPart", lambda op, x: op(x(2, 4, 4)))
add("AddN Pack", lambda op, x: op([x(3, 4), x(3, 4)]))
add("MatMul", lambda op, x: op(x(3, 4), x.weights(4, 5)))
add("BatchMatMul BatchMatMulV2", lambda op, x: op(x(2, 3, 4), x(2, 4, 5)))
add("BatchMatMulV3", lambda op, x: op(x(2, 3, 4), x(2, 4, 5), product_type(x.dtype)))
add("Einsum", lambda op, x: op([x(2, 3, 4), x.weights(4, 5)], "abc,cd->abd"))
add("BiasAdd", lambda op, x: op(x(3, 4), x.weights(4)))
add("Conv2D DepthwiseConv2dNative", lambda op, x: op(x(*IMAGE), x.weights(3, 3, 4, 2), **ONES))
add("Conv2DBackpropInput", lambda op, x: op(IMAGE, x.weights(3, 3, 4, 4), x(*IMAGE), **ONES))
add("Conv3D", lambda op, x: op(x(*VOLUME), x.weights(3, 3, 3, 2, 2), **ONES_3D))
add(
    "Conv3DBackpropInputV2",
    lambda op, x: op(VOLUME, x.weights(3, 3, 3, 2, 2), x(*VOLUME), **ONES_3D),
)
add(
    "AvgPool MaxPool MaxPoolV2 MaxPoolWithArgmax",
    lambda op, x: op(x(*IMAGE), [1, 2, 2, 1], [1, 2, 2, 1], "SAME"),
)
add("AvgPool3D MaxPool3D", lambda op, x: op(x(*VOLUME), [1, 2, 2, 2, 1], **ONES_3D))
add(
    "FusedBatchNorm FusedBatchNormV3",
    lambda op, x: op(x(*IMAGE), *[[0.5, 1.0, 1.5, 2.0]] * 4, is_training=False)[0],
)
add("LRN", lambda op, x: op(x(*IMAGE), 1))
add("DepthToSpace SpaceToDepth", lambda op, x: op(x(*IMAGE), 2))
add("BatchToSpaceND SpaceToBatchND", lambda op, x: op(x(*IMAGE), [1, 2], [[0, 0], [1, 1]]))
add("ResizeArea", lambda op, x: op(x(*IMAGE), [2, 3]))
add(
    "ResizeBicubic ResizeBilinear ResizeNearestNeighbor",
    lambda op, x: op(x(*IMAGE), [8, 12], half_pixel_centers=True),
)
add("CropAndResize", lambda op, x: op(x(*IMAGE), [[0.1, 0.2, 0.8, 0.9]], [1], [3, 3]))
add("ExtractImagePatches", lambda op, x: op(x(*IMAGE), [1, 2, 2, 1], [1] * 4, [1] * 4, "VALID"))
add("FakeQuantWithMinMaxArgs", lambda op, x: op(x(3, 4), -1.0, 1.5))
add("FakeQuantWithMinMaxVars", lambda op, x: op(x(3, 4), -1.0, 1.5))
add("FakeQuantWithMinMaxVarsPerChannel", lambda op, x: op(x(3, 2), [-1.0, -0.5], [1.5, 1.0]))
add("Bucketize", lambda op, x: op(x(3, 4), [-1.0, 1.0, 5.0]))
add("Cast", lambda op, x: op(x(3, 5), tf.float64 if x.dtype == tf.float32 else tf.float32))
add("ClipByValue", lambda op, x: op(x(3, 4), tf.zeros([], x.dtype), tf.ones([], x.dtype)))
add("Reshape", lambda op, x: op(x(4, 5), [2, 10]))
add("Squeeze", lambda op, x: op(x(3, 1, 5)))
add("Transpose", lambda op, x: op(x(3, 4), [1, 0]))
add("Tile", lambda op, x: op(x(3, 4), [2, 2]))
add("BroadcastTo", lambda op, x: op(x(1, 5), [3, 5]))
add("Fill", lambda op, x: op([2, 3], x()))
add("ConcatV2", lambda op, x: op([x(3, 4), x(3, 2)], 1))
add("Split", lambda op, x: op(1, x(3, 4), 2))
add("SplitV", lambda op, x: op(x(3, 4), [1, 3], 1, 2))
add("Unpack", lambda op, x: op(x(2, 4), 2))
add("Slice", lambda op, x: op(x(3, 4), [1, 1], [2, 2]))
add("StridedSlice", lambda op, x: op(x(3, 4), [1, 0], [3, 4], [1, 2]))
add("Pad", lambda op, x: op(x(3, 4), PADS))
add("PadV2", lambda op, x: op(x(3, 4), PADS, x.weights()))
add("MirrorPad", lambda op, x: op(x(3, 4), PADS, "REFLECT"))
add("ReverseV2", lambda op, x: op(x(3, 4), [1]))
add("ReverseSequence", lambda op, x: op(x(2, 4), indices(x, 2, 3), 1))
add("Roll", lambda op, x: op(x(3, 4), 1, 1))
add("Gather", lambda op, x: op(x(5), indices(x, 2, 0)))
add("GatherV2", lambda op, x: op(x(5), indices(x, 2, 0), 0))
add("GatherNd", lambda op, x: op(x(3, 4), indices(x, [2, 1], [0, 3])))
add("ScatterNd", lambda op, x: op(indices(x, [2], [0], [2]), x(3, 4), [4, 4]))
add("TensorScatterUpdate", lambda op, x: op(x(3, 4), indices(x, [2], [0]), x(2, 4)))
add(
    "TensorScatterAdd TensorScatterMax TensorScatterMin TensorScatterSub",
    lambda op, x: op(x(3, 4), indices(x, [2], [0], [2]), x(3, 4)),
)
add("OneHot", lambda op, x: op(indices(x, 2, 0, 1), 3, x.weights(), x.weights()))
add("Select SelectV2", lambda op, x: op(x.given(np.eye(3, dtype=bool)), x(3, 3), x(3, 3)))
add("Where", lambda op, x: op(x(3, 4)))
add("Unique", lambda op, x: op(tf.gather(x(3), [2, 0, 2, 1])))
add("TopKV2", lambda op, x: op(x(3, 5), 2))
add("MatrixBandPart", lambda op, x: op(x(4, 4), np.int64(-1), np.int64(0)))
add(
    "SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum",
    lambda op, x: op(x(3, 4), [0, 0, 1]),
)
add(
    "UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum",
    lambda op, x: op(x(3, 4), indices(x, 1, 0, 1), 2),
)
add("Range", lambda op, x: op(tf.zeros([], x.dtype), x(low=3, high=6), tf.ones([], x.dtype)))
