//! Ops on quantised numbers. `Dequantize` folds to a view, which makes each float as it is read.

use std::sync::Arc;

use graphfrost_base::{InputFile, Result};
use graphfrost_ir::tensor::{Cost, ElementReader, Stream, TensorSource};
use graphfrost_ir::{DType, Tensor};

use super::unchanged;
use crate::eval::{Operation, REJECTED};
use crate::{Attempt, OrDecline, Row, decline_unless, geometry};

pub const ROWS: &[Row] = &[
    Row::of("Dequantize").shape(unchanged).rough_kernel(dequantize).kernel(|op| {
        op.admit(DType::FLOAT, op["input"].dims())?;
        dequantize(op)
    }),
    Row::of("FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars").shape(unchanged),
];

fn dequantize(op: &Operation) -> Attempt<Tensor> {
    let (input, min, max) = (&op["input"], &op["min_range"], &op["max_range"]);
    let (dtype, dims, mode) = (input.dtype(), input.dims(), op.str("mode").or_decline(REJECTED)?);
    let is_narrow = dtype.is_quantized() && dtype.bits() <= Some(16) && !input.is_empty();
    let is_usual = is_narrow && op.dtype("dtype") == Some(DType::FLOAT);
    decline_unless(is_usual, "only 8 or 16 bits are dequantized, and only to float32")?;
    let (range_dims, run) = match op.int_attr("axis")? {
        -1 => (&[][..], input.len()),
        axis => {
            decline_unless(mode != "MIN_FIRST", "TensorFlow has no such kernel")?;
            decline_unless((0..dims.len() as i64).contains(&axis), REJECTED)?;
            let (before, after) = dims.split_at(axis as usize + 1);
            (&before[axis as usize..], geometry::product(after) as u64)
        }
    };
    decline_unless(min.dims() == range_dims && max.dims() == range_dims, REJECTED)?;
    let ranges = min.values::<f32>()?.into_iter().zip(max.values::<f32>()?);
    let lines = ranges.map(|(min, max)| Line::of(mode, dtype, op.flag("narrow_range"), min, max));
    let lines = lines.collect::<Option<_>>().or_decline("a range is subnormal or not finite")?;
    Ok(Tensor::from_source(DType::FLOAT, dims, Dequantized { input: input.clone(), lines, run })?)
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

impl TensorSource for Dequantized {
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
    reader: ElementReader<'a>,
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
