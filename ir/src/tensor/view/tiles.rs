//! The index arithmetic of transposing: boxes within a row-major tensor, and one box in memory.

/// A box within a tensor: its first index and its length along each axis.
#[derive(Clone, Debug)]
pub(super) struct Tile {
    pub start: Vec<usize>,
    pub len: Vec<usize>,
}

impl Tile {
    pub fn element_count(&self) -> usize {
        self.len.iter().product()
    }

    pub fn permuted(&self, order: &[usize]) -> Self {
        Self { start: permuted(&self.start, order), len: permuted(&self.len, order) }
    }

    /// How many of its elements at a time are adjacent in a tensor of `dims`, and the position at
    /// which each such run starts.
    pub fn runs(&self, dims: &[usize]) -> (usize, impl Iterator<Item = usize> + use<>) {
        let cut = (0..dims.len()).rfind(|&axis| self.len[axis] < dims[axis]).unwrap_or(0);
        let strides = strides(dims);
        let first: usize = self.start.iter().zip(&strides).map(|(at, stride)| at * stride).sum();
        let outer = (0..cut).map(|axis| (self.len[axis], strides[axis])).collect();
        (self.len[cut..].iter().product(), positions(outer).map(move |at| first + at))
    }
}

/// Cuts a tensor into tiles of at most `side * side` elements, whose runs are about `side` long
/// both before and after it is transposed.
pub(super) fn cut(dims: &[usize], order: &[usize], side: usize) -> impl Iterator<Item = Tile> {
    let mut len = vec![1; dims.len()];
    for axes in [Vec::from_iter(0..dims.len()), order.to_vec()] {
        let mut run = 1;
        for axis in axes.into_iter().rev() {
            len[axis] = len[axis].max(dims[axis].min(side / run));
            run *= len[axis];
            if len[axis] < dims[axis] {
                break;
            }
        }
    }
    let counts: Vec<_> = dims.iter().zip(&len).map(|(size, &len)| size.div_ceil(len)).collect();
    let steps = strides(&counts);
    (0..counts.iter().product()).map(move |number: usize| {
        let axes = 0..dims.len();
        let start: Vec<_> =
            axes.clone().map(|it| number / steps[it] % counts[it] * len[it]).collect();
        Tile { len: axes.map(|axis| len[axis].min(dims[axis] - start[axis])).collect(), start }
    })
}

/// Writes into `target` the elements of `source`, each `width` bytes long, with their axes in `order`.
pub(super) fn transpose(
    source: &[u8],
    target: &mut [u8],
    width: usize,
    dims: &[usize],
    order: &[usize],
) {
    // A width that the compiler knows makes each copy one instruction.
    match width {
        1 => transpose_as::<1>(source, target, dims, order),
        2 => transpose_as::<2>(source, target, dims, order),
        4 => transpose_as::<4>(source, target, dims, order),
        8 => transpose_as::<8>(source, target, dims, order),
        _ => {
            let (dims, order) = ([dims, &[width]].concat(), [order, &[order.len()]].concat());
            transpose_as::<1>(source, target, &dims, &order);
        }
    }
}

fn transpose_as<const WIDTH: usize>(
    source: &[u8],
    target: &mut [u8],
    dims: &[usize],
    order: &[usize],
) {
    /// So many rows are read side by side, each from a cache line that the next column uses again.
    const BAND: usize = 16;
    let (source, target) = (source.as_chunks::<WIDTH>().0, target.as_chunks_mut::<WIDTH>().0);
    let (from, mut to) = (strides(dims), vec![0; dims.len()]);
    for (&axis, stride) in order.iter().zip(strides(&permuted(dims, order))) {
        to[axis] = stride;
    }
    // The axes along which the source and the target have their elements adjacent.
    let (along, across) = (dims.len() - 1, order[dims.len() - 1]);
    let others = |strides: &[usize]| {
        let axes = (0..dims.len()).filter(|&axis| axis != along && axis != across);
        positions(axes.map(|axis| (dims[axis], strides[axis])).collect())
    };
    for (read, write) in others(&from).zip(others(&to)) {
        if along == across {
            target[write..][..dims[along]].copy_from_slice(&source[read..][..dims[along]]);
            continue;
        }
        for first in (0..dims[across]).step_by(BAND) {
            for column in 0..dims[along] {
                for row in first..dims[across].min(first + BAND) {
                    target[write + column * to[along] + row] =
                        source[read + row * from[across] + column];
                }
            }
        }
    }
}

pub(super) fn permuted<T: Copy>(items: &[T], order: &[usize]) -> Vec<T> {
    order.iter().map(|&axis| items[axis]).collect()
}

fn strides(dims: &[usize]) -> Vec<usize> {
    (1..=dims.len()).map(|next| dims[next..].iter().product()).collect()
}

/// The positions of a row-major walk over axes, each given by its length and its stride.
fn positions(axes: Vec<(usize, usize)>) -> impl Iterator<Item = usize> {
    (0..axes.iter().map(|&(len, _)| len).product()).map(move |mut rest: usize| {
        let mut position = 0;
        for &(len, stride) in axes.iter().rev() {
            position += rest % len * stride;
            rest /= len;
        }
        position
    })
}
