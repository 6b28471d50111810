//! Weights whose elements are converted, a buffer at a time, as they are read.

use std::sync::Arc;

use graphfrost_base::{InputFile, Result};

use crate::tensor::{CHUNK_BYTES, Cost, ElementReader, Stream, TensorSource, width};
use crate::{DType, Tensor};

impl Tensor {
    /// A tensor of `dtype` and the same shape. `convert` is given the index of a first element, the
    /// raw elements from there on, and room for as many new ones.
    pub fn converted(
        &self,
        dtype: DType,
        convert: impl Fn(u64, &[u8], &mut [u8]) + Send + Sync + 'static,
    ) -> Result<Self> {
        let widths = [width(self.dtype())?, width(dtype)?];
        let view = Converted { source: self.clone(), widths, convert: Box::new(convert) };
        Self::from_source(dtype, self.dims(), view)
    }
}

type Convert = dyn Fn(u64, &[u8], &mut [u8]) + Send + Sync;

struct Converted {
    source: Tensor,
    /// Those of an old and of a new element.
    widths: [usize; 2],
    convert: Box<Convert>,
}

impl TensorSource for Converted {
    fn open(&self) -> Result<Box<dyn Stream + '_>> {
        let reader = self.source.reader();
        Ok(Box::new(Converting { view: self, reader, old: Vec::new(), done: 0 }))
    }

    fn files(&self) -> Vec<Arc<InputFile>> {
        self.source.files()
    }

    fn cost(&self) -> Cost {
        Cost::of_view([&self.source], self.source.byte_len().min(CHUNK_BYTES as u64))
    }
}

struct Converting<'a> {
    view: &'a Converted,
    reader: ElementReader<'a>,
    old: Vec<u8>,
    done: u64,
}

impl Stream for Converting<'_> {
    fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        let [from, to] = self.view.widths;
        for new in buffer.chunks_mut(CHUNK_BYTES / from * to) {
            self.old.resize(new.len() / to * from, 0);
            self.reader.read(&mut self.old)?;
            (self.view.convert)(self.done, &self.old, new);
            self.done += (new.len() / to) as u64;
        }
        Ok(())
    }
}
