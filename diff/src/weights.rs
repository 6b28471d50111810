//! Compares the elements of tensors, in flat memory and on every core.

use graphfrost_base::{Result, map_in_parallel};
use graphfrost_ir::tensor::CHUNK_BYTES;
use graphfrost_ir::{DType, Element, Tensor};
use serde::Serialize;

/// Floats are equal if `|a - b| <= absolute + relative * |a|`, and then so are two NaNs.
/// With no tolerance at all, their bits must agree.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
}

/// How the elements of two tensors of one type differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct ElementDiff {
    pub total: u64,
    pub differing: u64,
    /// Among the differing elements that are finite numbers on both sides.
    pub max_difference: Option<f64>,
    pub new_nans: u64,
    pub new_infinities: u64,
}

/// Compares each pair of tensors, which must agree in dtype and shape. One that cannot be read does
/// not stop the rest.
pub fn compare_all(
    pairs: &[[&Tensor; 2]],
    tolerance: Tolerance,
) -> Result<Vec<Result<ElementDiff>>> {
    // More would only compete for memory bandwidth.
    const MOST_THREADS: usize = 8;
    map_in_parallel(pairs, MOST_THREADS, || {
        let mut comparer = Comparer::new(tolerance);
        move |&pair| Ok(comparer.compare(pair))
    })
}

struct Comparer {
    tolerance: Tolerance,
    buffers: [Vec<u8>; 2],
}

impl Comparer {
    fn new(tolerance: Tolerance) -> Self {
        Self { tolerance, buffers: [vec![0; CHUNK_BYTES], vec![0; CHUNK_BYTES]] }
    }

    fn compare(&mut self, [a, b]: [&Tensor; 2]) -> Result<ElementDiff> {
        let mut found = ElementDiff { total: a.len(), ..ElementDiff::default() };
        if a.is_opaque() {
            found.differing = if a.same_contents(b)? { 0 } else { a.len().max(1) };
            return Ok(found);
        }
        if a.is_empty() {
            return Ok(found);
        }
        // Past what either stores, both repeat their last element, perhaps a trillion times.
        let leading = [a.leading(), b.leading()];
        let stored = leading[0].len().max(leading[1].len());
        let mut last = ElementDiff::default();
        match a.dtype().width() {
            Some(width) => {
                let end = self.compare_numbers([a, b], stored * width as u64, &mut found)?;
                self.tally(a.dtype(), end - width..end, &mut last);
            }
            None => {
                let strings = [leading[0].strings()?, leading[1].strings()?];
                let at =
                    |side: usize, index: usize| strings[side].get(index).or(strings[side].last());
                let differs = |&index: &usize| at(0, index) != at(1, index);
                found.differing = (0..stored as usize).filter(differs).count() as u64;
                last.differing = differs(&usize::MAX).into();
            }
        }
        let repeats = a.len() - stored;
        found.differing += last.differing * repeats;
        found.new_nans += last.new_nans * repeats;
        found.new_infinities += last.new_infinities * repeats;
        Ok(found)
    }

    /// Compares the first `bytes`, and returns the size of the last chunk, which stays in the buffers.
    fn compare_numbers(
        &mut self,
        tensors: [&Tensor; 2],
        mut bytes: u64,
        found: &mut ElementDiff,
    ) -> Result<usize> {
        let mut readers = tensors.map(Tensor::reader);
        loop {
            let len = bytes.min(CHUNK_BYTES as u64) as usize;
            for (reader, buffer) in readers.iter_mut().zip(&mut self.buffers) {
                reader.read(&mut buffer[..len])?;
            }
            self.tally(tensors[0].dtype(), 0..len, found);
            bytes -= len as u64;
            if bytes == 0 {
                return Ok(len);
            }
        }
    }

    fn tally(&self, dtype: DType, range: std::ops::Range<usize>, found: &mut ElementDiff) {
        let (a, b) = (&self.buffers[0][range.clone()], &self.buffers[1][range]);
        if a == b {
            return;
        }
        if dtype == DType::FLOAT {
            return self.tally_singles(a, b, found);
        }
        let width = dtype.width().unwrap_or(1);
        let pairs = a.chunks_exact(width).zip(b.chunks_exact(width));
        for (a, b) in pairs.filter(|(a, b)| !dtype.same_elements(a, b)) {
            if dtype.is_integral() {
                found.count((dtype.integer(a) - dtype.integer(b)).abs() as f64);
            } else if dtype.is_complex() {
                let part = |raw: &[u8], at| dtype.component().widen(&raw[at..at + width / 2]);
                let [real, imaginary] = [0, width / 2].map(|at| part(a, at) - part(b, at));
                self.tally_float(dtype.widen(a), dtype.widen(b), real.hypot(imaginary), found);
            } else {
                let (a, b) = (dtype.widen(a), dtype.widen(b));
                self.tally_float(a, b, (a - b).abs(), found);
            }
        }
    }

    /// Nearly all weights are `float32`, and after training nearly all differ.
    fn tally_singles(&self, a: &[u8], b: &[u8], found: &mut ElementDiff) {
        let singles = |raw| <[u8]>::chunks_exact(raw, 4).map(f32::from_raw);
        let pairs = singles(a).zip(singles(b));
        if self.tolerance == Tolerance::default() {
            // The bits of floats that are not negative sort as the floats do, with NaN on top, and
            // the compiler vectorises a maximum of integers.
            let (differing, most) = pairs.clone().fold((0u32, 0i32), |(count, most), (a, b)| {
                let distance = (a - b).abs().to_bits() as i32;
                (count + u32::from(a.to_bits() != b.to_bits()), most.max(distance))
            });
            let most = f32::from_bits(most as u32);
            if most.is_finite() {
                found.count(most.into());
                found.differing += u64::from(differing) - 1;
                return;
            }
        }
        for (a, b) in pairs.filter(|(a, b)| a.to_bits() != b.to_bits()) {
            let (a, b) = (f64::from(a), f64::from(b));
            self.tally_float(a, b, (a - b).abs(), found);
        }
    }

    /// Counts two floats whose bits differ, unless they are close.
    #[inline]
    fn tally_float(&self, a: f64, b: f64, distance: f64, found: &mut ElementDiff) {
        let Tolerance { absolute, relative } = self.tolerance;
        let is_close = a.is_nan() && b.is_nan()
            || distance.is_finite() && distance <= absolute + relative * a.abs();
        if !is_close || self.tolerance == Tolerance::default() {
            found.count(distance);
            found.new_nans += u64::from(b.is_nan() && !a.is_nan());
            found.new_infinities += u64::from(b.is_infinite() && !a.is_infinite());
        }
    }
}

impl ElementDiff {
    #[inline]
    fn count(&mut self, distance: f64) {
        self.differing += 1;
        if distance.is_finite() && self.max_difference.is_none_or(|most| distance > most) {
            self.max_difference = Some(distance);
        }
    }
}
