//! Weights that are scaled as they are read, so that they never have to be in memory.

use std::sync::Arc;

use graphfrost_base::{InputFile, Result};

use crate::tensor::{Cost, ElementReader, Stream, TensorSource};
use crate::{DType, Element, Tensor};

impl Tensor {
    /// These `float32` elements times `factors`, which repeat, each for `run` elements at a time.
    pub fn scaled(&self, factors: Vec<f32>, run: u64) -> Result<Self> {
        Self::from_source(DType::FLOAT, self.dims(), Scaled { weights: self.clone(), factors, run })
    }
}

struct Scaled {
    weights: Tensor,
    factors: Vec<f32>,
    run: u64,
}

impl TensorSource for Scaled {
    fn open(&self) -> Result<Box<dyn Stream + '_>> {
        Ok(Box::new(Scaling { source: self, reader: self.weights.reader(), channel: 0, done: 0 }))
    }

    fn files(&self) -> Vec<Arc<InputFile>> {
        self.weights.files()
    }

    fn cost(&self) -> Cost {
        Cost::of_view([&self.weights], 0)
    }
}

struct Scaling<'a> {
    source: &'a Scaled,
    reader: ElementReader<'a>,
    channel: usize,
    /// How many elements of the current run have been scaled.
    done: u64,
}

impl Stream for Scaling<'_> {
    fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.reader.read(buffer)?;
        let Scaled { factors, run, .. } = self.source;
        for raw in buffer.chunks_exact_mut(size_of::<f32>()) {
            raw.copy_from_slice(&(f32::from_raw(raw) * factors[self.channel]).to_le_bytes());
            self.done += 1;
            if self.done == *run {
                self.done = 0;
                self.channel = if self.channel + 1 == factors.len() { 0 } else { self.channel + 1 };
            }
        }
        Ok(())
    }
}
