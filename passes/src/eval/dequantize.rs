//! `Dequantize`, as a view: each float is made from its integer as it is read.

use std::sync::Arc;

use graphfrost_base::{InputFile, Result};
use graphfrost_ir::tensor::{Cost, Reader, Source, Stream};
use graphfrost_ir::{DType, Tensor};

use super::Operation;
use crate::shapes::geometry;

pub(super) fn dequantize(op: &Operation) -> Option<Tensor> {
    let [input, min, max] = op.operands else { return None };
    let (dtype, dims) = (input.dtype(), input.dims());
    let gives_floats = op.attrs.dtype("dtype").is_none_or(|dtype| dtype == DType::FLOAT);
    if !dtype.is_quantized() || dtype.bits()? > 16 || !gives_floats || input.is_empty() {
        return None;
    }
    let mode = op.attrs.str("mode").unwrap_or("MIN_COMBINED");
    let (range_dims, run) = match op.attrs.int("axis").unwrap_or(-1) {
        -1 => (&[][..], input.len()),
        // TensorFlow has no such kernel.
        _ if mode == "MIN_FIRST" => return None,
        axis => {
            let axis = usize::try_from(axis).ok().filter(|&axis| axis < dims.len())?;
            (&dims[axis..=axis], geometry::product(&dims[axis + 1..]) as u64)
        }
    };
    if min.dims() != range_dims || max.dims() != range_dims {
        return None;
    }
    let ranges = min.values::<f32>().ok()?.into_iter().zip(max.values::<f32>().ok()?);
    let is_narrow = op.attrs.flag("narrow_range");
    let lines = ranges.map(|(min, max)| Line::of(mode, dtype, is_narrow, min, max));
    let source = Dequantized { input: input.clone(), lines: lines.collect::<Option<_>>()?, run };
    Tensor::from_source(DType::FLOAT, dims, source).ok()
}

/// `(integer + offset) * scale + base`, with each step rounded as TensorFlow's kernel rounds it.
struct Line {
    offset: f32,
    scale: f32,
    base: f32,
}

impl Line {
    fn of(mode: &str, dtype: DType, is_narrow: bool, min: f32, max: f32) -> Option<Self> {
        let steps = (1u32 << dtype.bits()?) as f32;
        let lowest = if dtype.is_signed() { -steps / 2.0 } else { 0.0 };
        let (highest, step) = (lowest + steps - 1.0, (max - min) / (steps - 1.0));
        let line = match mode {
            "MIN_COMBINED" => Self { offset: lowest.abs(), scale: step, base: min },
            "MIN_FIRST" => {
                let rounded = if min == max { min } else { (min / step).round() * step };
                Self { offset: 0.0, scale: step, base: rounded - lowest * step }
            }
            "SCALED" => {
                let mut scale = max / highest;
                if dtype.is_signed() {
                    scale = scale.max(min / (lowest + f32::from(u8::from(is_narrow))));
                }
                // Adding -0 leaves every float as it is, zeros of both signs included.
                Self { offset: 0.0, scale, base: -0.0 }
            }
            _ => return None,
        };
        let is_plain = |value: &f32| value.is_normal() || *value == 0.0;
        [min, max, line.scale, line.base].iter().all(is_plain).then_some(line)
    }
}

struct Dequantized {
    input: Tensor,
    /// One for each channel. They repeat, each for `run` elements at a time.
    lines: Vec<Line>,
    run: u64,
}

impl Source for Dequantized {
    fn open(&self) -> Result<Box<dyn Stream + '_>> {
        Ok(Box::new(Dequantizing { source: self, reader: self.input.reader(), position: 0 }))
    }

    fn files(&self) -> Vec<Arc<InputFile>> {
        self.input.files()
    }

    fn cost(&self) -> Cost {
        Cost::of_view([&self.input], 0)
    }
}

struct Dequantizing<'a> {
    source: &'a Dequantized,
    reader: Reader<'a>,
    position: u64,
}

impl Stream for Dequantizing<'_> {
    fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        let Dequantized { input, lines, run } = self.source;
        let (dtype, floats) = (input.dtype(), buffer.as_chunks_mut::<4>().0);
        let width = dtype.width().unwrap_or(1);
        let mut integers = vec![0; floats.len() * width];
        self.reader.read(&mut integers)?;
        for (float, raw) in floats.iter_mut().zip(integers.chunks(width)) {
            let line = &lines[(self.position / run % lines.len() as u64) as usize];
            let integer = dtype.integer(raw) as f32;
            *float = ((integer + line.offset) * line.scale + line.base).to_le_bytes();
            self.position += 1;
        }
        Ok(())
    }
}
