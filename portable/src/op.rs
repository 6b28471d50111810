//! The ops, each with its operands in order.
//!
//! Axes count from the start. Indices are `int64` and in range: a back end may do anything with
//! others, since the model that had them would have failed. Any tensor may be empty.

use std::fmt;

use graphfrost_ir::DType;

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

    /// `x, indices`.
    Gather { axis: usize },
    /// `x, indices`, whose last axis holds an index into the leading axes of `x` after the batch's.
    GatherNd { batch_axes: usize },
    /// `x, indices, updates`. Without a way to combine them, one of the updates of a place wins.
    ScatterNd(Option<Combine>),
    /// `flags`: a row with the index of each that is true, in order.
    NonZero,
    /// A vector: its distinct elements in order of first appearance, each element's place among
    /// those, and how often each appears.
    Unique,

    /// `x`. There is at least one axis, and each stays with a length of 1 if it is kept.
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

    /// `x, y`: batches of matrices, which broadcast.
    MatMul,
    /// The terms. The equation has a lower-case letter for every axis.
    Einsum { equation: String },
    /// `images, filter`: `[batch, channels, ...]` and `[outputs, channels / groups, ...]`.
    Conv { window: Window, groups: i64 },
    /// `images, filter`: the gradient of a [`Self::Conv`] with that filter and no padding.
    ConvTranspose { window: Window },
    /// `images`, channels first. Padding counts for nothing.
    MaxPool { window: Window },
    /// `images`, channels first. Padding counts for nothing.
    AveragePool { window: Window },
    /// `images, sizes`: two-dimensional, with channels first.
    ResizeLinear(Sampling),

    /// `z`: the discrete Fourier transform along an axis other than the first. The last axis holds
    /// the two parts of each number.
    Fourier { axis: usize, is_inverse: bool },
    /// `boxes, scores, most, overlap, least_score`: the indices of the best boxes whose score is above
    /// the least, and that overlap no better one by more than that share of their union.
    SuppressOverlaps,

    /// `condition`. Its two regions have no parameters, and only one of them runs.
    If,
    /// `condition, carried...`. While that holds, its region maps the carried values to the next
    /// condition and their next values.
    While,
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
    Exp,
    Floor,
    IsInf,
    IsNan,
    LeakyRelu(Real),
    Log,
    Neg,
    /// Of a `bool`, or of each bit of an integer.
    Not,
    Reciprocal,
    Relu,
    /// Halves go to the even neighbour.
    Round,
    Selu,
    Sigmoid,
    Sign,
    Sin,
    Sinh,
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
    /// Of floats, with the sign of the dividend.
    Remainder,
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

/// A window that slides over the spatial axes. Each list has an entry for each of those.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub lens: Vec<i64>,
    pub strides: Vec<i64>,
    pub dilations: Vec<i64>,
    pub padding: Padding,
}

impl Window {
    /// How many elements of an axis lie between its first tap and its last, both included.
    pub fn reach(&self, axis: usize) -> i64 {
        (self.lens[axis] - 1) * self.dilations[axis] + 1
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Padding {
    /// The margins before and after each axis.
    Fixed(Vec<[i64; 2]>),
    /// Enough for one result for each stride, with the odd element at the end. Such a window is
    /// not dilated, and is no shorter than its stride.
    Same,
}

/// Where a resized image's pixels lie in the original.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sampling {
    /// The first pixels' centres coincide.
    FromOrigin,
    /// So do the last pixels'.
    AlignedCorners,
    /// The images' edges coincide.
    HalfPixel,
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
