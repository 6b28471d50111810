//! The ops, each with its operands in order.
//!
//! Axes count from the start. Indices are `int64` and in range: a back end may do anything with
//! others, since the model that had them would have failed. Any tensor may be empty.

use std::fmt;

use graphfrost_ir::DType;

use crate::Window;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Gives a parameter of a region. It is in no region's list of nodes, and nor is a constant.
    Param,
    /// See [`Graph::tensor`](crate::Graph::tensor).
    Constant(usize),

    /// `x`: the length of an axis, as an `int64` scalar.
    Measure { axis: usize },
    /// `int64` scalars, as the elements of one small tensor of integers.
    Sizes { dtype: DType, is_scalar: bool },
    /// `len`: the `int64` vector 0, 1, ...
    Iota,
    /// `len`: a list whose items have no shape yet. It stands in for zeros while a graph is built,
    /// and a back end refuses one that is left.
    UnsetList,
    /// `keys, values`: a lookup table. Like an unset list, it is gone once the graph is built.
    Table,
    /// `x, y`: the quotient of two sizes, rounded down. Both fit in an `int32`, and `y` is positive.
    Quotient,
    /// `sizes`: new random numbers on each run. Two draws differ in their `number`.
    Draw { distribution: Distribution, number: usize },

    /// `x`.
    Unary(Unary),
    /// `x, y`, of one dtype. Like all ops on several tensors' elements, it broadcasts as NumPy does.
    Binary(Binary),
    /// `x, y`. A NaN is neither less than nor equal to anything.
    Compare(Comparison),
    /// `condition, then, otherwise`. The side that is not taken may be NaN.
    Select,
    /// `x, least, most`, of which the bounds are scalars.
    Clamp,
    /// `x`. Floats are truncated, integers wrap, and all but zero is true.
    Cast(DType),
    /// `x`: its bits as another dtype. If the widths differ, the narrower has one more axis, at the end.
    Bitcast(DType),

    /// `x, sizes`. No size is negative.
    Reshape,
    /// `x, sizes`.
    Broadcast,
    /// `x`: axis `i` of the result is its axis `order[i]`.
    Transpose { order: Vec<usize> },
    /// `x`.
    Reverse { axes: Vec<usize> },
    /// The parts.
    Concat { axis: usize },
    /// `x, starts, ends`, with an entry for each of `axes`. Steps are positive, and bounds are not
    /// negative. An end may lie past the axis.
    Slice { axes: Vec<usize>, steps: Vec<i64> },
    /// `x, margins, fill`. The margins before each axis come first, and none is negative.
    Pad,
    /// `x`: deals the axes after the first, in blocks of these sides, out to the batch.
    SpaceToBatch { block: Vec<i64> },
    /// `x`: undoes [`Self::SpaceToBatch`].
    BatchToSpace { block: Vec<i64> },

    /// `x, indices`.
    Gather { axis: usize },
    /// `x, indices`, whose last axis holds an index into the leading axes of `x` after the batch's.
    GatherNd { batch_axes: usize },
    /// `x, indices, updates`. Without a way to combine them, one of the updates of a place wins.
    ScatterNd(Option<Combine>),
    /// `x, index, row`: `x` with one element of its first axis replaced. The row keeps that axis.
    SetRow,
    /// `rows, ids, count`: the rows of each id, combined. A maximum or a minimum is any finite
    /// number where no row is beyond the infinity that it would start from.
    Segments(Combine),
    /// `x, keys`: each element's place among distinct constant keys, or else their number.
    Lookup,
    /// `flags`: a row with the index of each that is true, in order.
    NonZero,
    /// A vector: its distinct elements in order of first appearance, each element's place among
    /// those, and how often each appears.
    Unique,

    /// `x`. There is at least one axis, and each stays with a length of 1 if it is kept. A maximum or a
    /// minimum may pass over a NaN.
    Reduce { combine: Combine, axes: Vec<usize>, keeps_axes: bool },
    /// `x`, of floats. It is otherwise as [`Self::Reduce`].
    Mean { axes: Vec<usize>, keeps_axes: bool },
    /// `x`: the index of the first greatest element along an axis, or of the first least.
    ArgExtreme { axis: usize, is_greatest: bool },
    /// `x`.
    CumulativeSum { axis: usize, is_exclusive: bool, is_reversed: bool },
    /// `x, k`: the greatest along the last axis, in falling order, and their indices. Of equal
    /// elements the earlier comes first.
    TopK,
    /// `x`, along its last axis.
    Softmax { is_log: bool },
    /// `x`, with a mean of 0 and a variance of 1 along its last axis, whose length is known.
    LayerNorm { epsilon: Real },

    /// `x, y`: batches of matrices, which broadcast.
    MatMul,
    /// `images, filter`, as the graph's [`Layout`](crate::Layout) orders their axes.
    Conv { window: Window, groups: i64 },
    /// `images, filter, sizes`: the gradient of a [`Self::Conv`] with that filter. Its padding is
    /// fixed, and is cut off what the windows reach. `sizes` are the result's, channels last.
    ConvTranspose { window: Window },
    /// `images`. Padding counts for nothing.
    MaxPool { window: Window },
    /// `images`. Padding counts for nothing.
    AveragePool { window: Window },
    /// `images, sizes`: two-dimensional. `sizes` are those of the result.
    ResizeLinear(Sampling),

    /// `z`: the discrete Fourier transform of each of a batch of signals, as `[batch, len, 2]`. The
    /// last axis holds the two parts of each number.
    Fourier { is_inverse: bool },
    /// `x`: the first `len / 2 + 1` terms of [`Self::Fourier`], of real signals as `[batch, len]`.
    RealFourier,
    /// `z`: the magnitude of each complex number, whose parts are along the last axis.
    Magnitude,
    /// `boxes, scores, most, overlap, least_score`, with `[batch, boxes, 4]` corners and `[batch,
    /// classes, boxes]` scores. In each class it keeps the best box above the least score, and drops
    /// those that overlap it by more than that share of their union, `most` times. With some softness,
    /// their scores fall instead. It gives the scores of the boxes that it keeps, and else -∞.
    Suppress { softness: Real },

    /// `x, input_weights, state_weights, biases, lens, states...`: a recurrent layer over `[time,
    /// batch, inputs]`. Weights have a row for each unit of each gate, and the biases of the input's
    /// products come before the state's. It gives the first state after each step that `lens` allows,
    /// and any other state after the last. Only a profile that has scans is given one.
    Recurrent(Cell),

    /// `condition`. Its two regions have no parameters, and only one of them runs.
    If,
    /// `condition, carried...`. While that holds, its region maps the carried values to the next
    /// condition and their next values.
    While,
    /// `count, carried...`. Its region maps the number of a round and the carried values to their next
    /// values, and then to rows. It gives the last values, and then each kind of row, stacked.
    Scan,
}

impl Op {
    /// Whether an operand holds data, as opposed to sizes, indices or flags. All that do have one dtype.
    pub fn takes_data_at(&self, operand: usize) -> bool {
        match self {
            Self::Select => operand > 0,
            Self::Pad | Self::ScatterNd(_) | Self::SetRow => operand != 1,
            Self::ConvTranspose { .. } => operand < 2,
            Self::Suppress { .. } => operand != 2,
            Self::Recurrent(_) => operand != 4,
            Self::Binary(_) | Self::Compare(_) | Self::Clamp | Self::Concat { .. } => true,
            Self::MatMul | Self::Conv { .. } | Self::Lookup => true,
            _ => operand == 0,
        }
    }

    /// Whether the first result has the dtype of the data.
    pub fn gives_data(&self) -> bool {
        !matches!(
            self,
            Self::Unary(Unary::IsInf | Unary::IsNan)
                | Self::Compare(_)
                | Self::Cast(_)
                | Self::Bitcast(_)
                | Self::Measure { .. }
                | Self::Lookup
                | Self::NonZero
                | Self::ArgExtreme { .. }
        )
    }

    pub fn is_elementwise(&self) -> bool {
        use Op::{Binary, Cast, Clamp, Compare, Select, Unary};
        matches!(self, Unary(_) | Binary(_) | Compare(_) | Select | Clamp | Cast(_))
    }

    /// The op's name, without its fields.
    pub fn name(&self) -> String {
        let shown = match self {
            Self::Unary(op) => format!("{op:?}"),
            Self::Binary(op) => format!("{op:?}"),
            Self::Compare(op) => format!("{op:?}"),
            _ => format!("{self:?}"),
        };
        shown.chars().take_while(char::is_ascii_alphanumeric).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Abs,
    Acos,
    Acosh,
    Asin,
    Asinh,
    Atan,
    Atanh,
    Ceil,
    Cos,
    Cosh,
    Elu,
    Erf,
    Erfc,
    Exp,
    Expm1,
    Floor,
    /// `x · Φ(x)`, where Φ is the normal distribution's integral.
    Gelu,
    /// The usual approximation of [`Self::Gelu`], by a hyperbolic tangent.
    GeluTanh,
    /// `x / 6 + 1 / 2`, kept between 0 and 1.
    HardSigmoid,
    /// `x` times its hard sigmoid.
    HardSwish,
    IsInf,
    IsNan,
    LeakyRelu(Real),
    Log,
    Log1p,
    Neg,
    /// Of a `bool`, or of each bit of an integer.
    Not,
    Reciprocal,
    Relu,
    /// Halves go to the even neighbour.
    Round,
    Rsqrt,
    Selu,
    Sigmoid,
    Sign,
    Sin,
    Sinh,
    Softplus,
    Sqrt,
    Tan,
    Tanh,
}

/// Integers wrap. `And`, `Or` and `Xor` take a `bool`, or each bit of an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// A quotient of integers is rounded towards zero.
    Div,
    /// With the sign of the dividend.
    Remainder,
    /// With the sign of the divisor.
    Modulo,
    /// The angle of the point whose height is the first operand.
    Atan2,
    /// Of floats.
    Pow,
    Max,
    Min,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    Less,
    LessOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Combine {
    Sum,
    Product,
    Max,
    Min,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Distribution {
    /// From 0 up to 1.
    Uniform,
    Normal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cell {
    /// Its gates are the input, output and forget gates, and then the candidate.
    Lstm,
    /// Its gates are the update and reset gates, and then the candidate. The reset gate scales the
    /// state's product, or else the state itself.
    Gru { resets_after: bool },
}

/// Where a resized image's pixels lie in the original.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sampling {
    /// The first pixels' centres coincide.
    FromOrigin,
    /// The first pixels' centres coincide, and so do the last pixels'.
    AlignedCorners,
    /// The images' edges coincide.
    HalfPixel,
}

impl Combine {
    /// The op that combines two elements.
    pub fn op(self) -> Binary {
        match self {
            Self::Sum => Binary::Add,
            Self::Product => Binary::Mul,
            Self::Max => Binary::Max,
            Self::Min => Binary::Min,
        }
    }

    /// The number that changes no other when it is combined with it.
    pub fn neutral(self) -> f64 {
        match self {
            Self::Sum => 0.0,
            Self::Product => 1.0,
            Self::Max => f64::NEG_INFINITY,
            Self::Min => f64::INFINITY,
        }
    }
}

/// A `float32` that can be hashed, by its bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Real(u32);

impl Real {
    pub fn new(number: f32) -> Self {
        Self(number.to_bits())
    }

    pub fn get(self) -> f32 {
        f32::from_bits(self.0)
    }
}

impl fmt::Debug for Real {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}
