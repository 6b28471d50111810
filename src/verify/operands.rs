//! What TensorFlow's importer demands of common ops, but shape inference has no need to: the ranks
//! of data operands, and whether axes and windows are sound.

use std::sync::LazyLock;

use graphfrost_base::{HashMap, Result, err, quoted};
use graphfrost_ir::{Attr, Function, NodeId, Shape};
use graphfrost_passes::shapes::{Fact, Facts};

/// The rank of each operand: exact, `N+` for at least, or `_` for any.
const RANKS: [(&str, &str); 11] = [
    ("0", "ReadFile DecodeJpeg DecodePng DecodeGif DecodeBmp DecodeWav"),
    ("0 0", "WriteFile"),
    ("0 1 1", "RestoreV2 SaveV2"),
    ("1", "RandomUniform RandomStandardNormal TruncatedNormal Unique InvertPermutation"),
    ("1+", "Softmax LogSoftmax"),
    ("2 1", "SparseSoftmaxCrossEntropyWithLogits"),
    ("2+", "BiasAdd Cholesky MatrixDeterminant MatrixInverse Qr Svd"),
    ("4", "LRN"),
    ("4+ 1 1", "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3"),
    ("_ 0", "Switch RefSwitch"),
    ("_ 1", "Reshape"),
];

static RANKS_BY_OP: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    RANKS.iter().flat_map(|&(ranks, ops)| ops.split(' ').map(move |op| (op, ranks))).collect()
});

struct OperandChecker<'a> {
    func: &'a Function,
    node: NodeId,
    operands: Vec<&'a Fact>,
}

/// The node has passed the verifier, and so has the operands of its op.
pub fn check(func: &Function, node: NodeId, facts: &Facts) -> Result<()> {
    let operands = func.operands(node).iter().map(|&value| &facts[value]).collect();
    let site = OperandChecker { func, node, operands };
    match site.rank_problem().or_else(|| site.problem()) {
        Some(problem) => Err(err!(Invalid, "{} {problem}", func.describe(node))),
        None => Ok(()),
    }
}

impl OperandChecker<'_> {
    fn rank_problem(&self) -> Option<String> {
        let wanted = RANKS_BY_OP.get(self.func.op(self.node))?.split(' ');
        wanted.zip(&self.operands).enumerate().find_map(|(index, (wanted, operand))| {
            let (rank, bound) = (operand.shape.rank()?, wanted[..1].parse().ok()?);
            let (fits, words) = match &wanted[1..] {
                "+" => (rank >= bound, "at least "),
                _ => (rank == bound, ""),
            };
            (!fits).then(|| {
                format!(
                    "needs input {index} to have rank {words}{bound}, but it has shape {}",
                    operand.shape
                )
            })
        })
    }

    fn problem(&self) -> Option<String> {
        let attrs = &self.func[self.node].attrs;
        let last = self.operands.len().saturating_sub(1);
        match self.func.op(self.node) {
            "FusedBatchNorm" | "FusedBatchNormV2" | "FusedBatchNormV3" => {
                self.unequal(if attrs.bool("is_training") == Some(false) { 1..5 } else { 1..3 })
            }
            "PlaceholderWithDefault" => clash(self.shape(0)?, &attrs.shape("shape")?),
            "Cholesky" | "MatrixDeterminant" | "MatrixInverse" => match self.shape(0)?.dims()? {
                &[.., rows, columns] if rows != columns && rows.min(columns) >= 0 => {
                    Some("needs square matrices".into())
                }
                _ => None,
            },
            "ArgMax" | "ArgMin" => self.stray_axis(1, 0),
            "Concat" => self.stray_axis(0, last),
            "ConcatV2" => self.stray_axis(last, 0),
            "AvgPool" | "Conv2D" | "DepthwiseConv2dNative" | "MaxPool" => self.window_problem(4),
            "AvgPool3D" | "Conv3D" | "MaxPool3D" => self.window_problem(5),
            _ => None,
        }
    }

    fn shape(&self, index: usize) -> Option<&Shape> {
        Some(&self.operands.get(index)?.shape)
    }

    fn integers(&self, index: usize) -> Option<Vec<i64>> {
        self.operands.get(index)?.constant()?.integers().ok()
    }

    fn unequal(&self, mut indices: std::ops::Range<usize>) -> Option<String> {
        let mut common = Shape::UNKNOWN;
        indices.find_map(|index| {
            let shape = self.shape(index)?;
            let problem = clash(&common, shape);
            common = common.refine(shape).unwrap_or_default();
            problem
        })
    }

    fn stray_axis(&self, axes: usize, tensor: usize) -> Option<String> {
        let shape = self.shape(tensor)?;
        let rank = shape.rank().filter(|&rank| rank > 0)? as i64;
        let axis = self.integers(axes)?.into_iter().find(|axis| !(-rank..rank).contains(axis))?;
        Some(format!("has axis {axis}, which shape {shape} lacks"))
    }

    /// The lists of a convolution or a pooling have a positive number for each axis.
    fn window_problem(&self, rank: usize) -> Option<String> {
        let attrs = &self.func[self.node].attrs;
        // This format splits the channels, and so has an axis more.
        if attrs.str("data_format") == Some("NCHW_VECT_C") {
            return None;
        }
        ["strides", "dilations", "ksize"].into_iter().find_map(|key| {
            let numbers = attrs.get(key).and_then(Attr::as_ints)?;
            let is_sound = numbers.len() == rank && numbers.iter().all(|&number| number > 0);
            (!is_sound).then(|| {
                format!("needs {rank} positive numbers in {}, but has {numbers:?}", quoted(key))
            })
        })
    }
}

fn clash(a: &Shape, b: &Shape) -> Option<String> {
    (!a.is_compatible_with(b)).then(|| format!("needs equal shapes, but has {a} and {b}"))
}
