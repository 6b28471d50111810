//! Reads a tensor's raw elements in order, in flat memory, wherever they are stored.

use std::any::Any;
use std::sync::Arc;

use graphfrost_base::{InputFile, Result};

use super::{Data, Tensor, width};

/// A buffer size that stays in the processor's cache, and holds whole elements of every dtype.
pub const CHUNK_BYTES: usize = 256 << 10;

/// Produces the raw elements of a tensor that is not one plain range of a file.
pub trait TensorSource: Any + Send + Sync {
    fn open(&self) -> Result<Box<dyn Stream + '_>>;

    /// Every file that a stream reads.
    fn files(&self) -> Vec<Arc<InputFile>>;

    fn cost(&self) -> Cost {
        Cost::default()
    }
}

/// What it takes to read a view.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// The most bytes that it holds in memory at once.
    pub buffer_bytes: u64,
    /// How many views lie one on another.
    pub depth: usize,
}

impl Cost {
    /// The cost of a view that holds `buffer_bytes` of its own, and reads its `sources` in turn.
    pub fn of_view<'a>(sources: impl IntoIterator<Item = &'a Tensor>, buffer_bytes: u64) -> Self {
        let mut cost = Self { buffer_bytes, depth: 1 };
        for below in sources.into_iter().map(Tensor::cost) {
            cost.buffer_bytes = cost.buffer_bytes.max(buffer_bytes + below.buffer_bytes);
            cost.depth = cost.depth.max(below.depth + 1);
        }
        cost
    }
}

/// One pass over a tensor's raw elements.
pub trait Stream {
    /// Fills `buffer`, which holds whole elements and does not reach past the last.
    /// The call that delivers the last element verifies whatever checksums remain.
    fn fill(&mut self, buffer: &mut [u8]) -> Result<()>;
}

/// Made by [`Tensor::reader`].
pub struct ElementReader<'a> {
    tensor: &'a Tensor,
    stream: Option<Box<dyn Stream + 'a>>,
    remaining: u64,
}

impl Tensor {
    /// Starts reading raw elements. Nothing read is known to be sound until the last has been.
    pub fn reader(&self) -> ElementReader<'_> {
        ElementReader { tensor: self, stream: None, remaining: self.byte_len() }
    }

    /// Hands all raw elements to `visit`, at most [`CHUNK_BYTES`] at a time.
    pub fn for_each_chunk(&self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let (mut reader, mut buffer) = (self.reader(), self.chunk_buffer());
        loop {
            match reader.read(&mut buffer)? {
                0 => return Ok(()),
                len => visit(&buffer[..len])?,
            }
        }
    }

    /// The same raw elements, to be written in full. Their repeats are made only as they are read.
    pub fn spelled_out(&self) -> Result<Self> {
        Self::from_source(self.dtype(), self.dims(), self.clone())
    }

    fn chunk_buffer(&self) -> Vec<u8> {
        vec![0; self.byte_len().min(CHUNK_BYTES as u64) as usize]
    }

    fn open(&self, width: usize) -> Result<Box<dyn Stream + '_>> {
        Ok(match &self.0.data {
            Data::Inline(raw) => {
                Box::new(Repeating { rest: raw, last: &raw[raw.len().saturating_sub(width)..] })
            }
            Data::Stored(range) => Box::new(range.stream()),
            Data::Lazy(source) => source.open()?,
            Data::Strings(_) | Data::Opaque(_) => unreachable!("such elements have no width"),
        })
    }
}

impl TensorSource for Tensor {
    fn open(&self) -> Result<Box<dyn Stream + '_>> {
        self.open(width(self.dtype())?)
    }

    fn files(&self) -> Vec<Arc<InputFile>> {
        self.files()
    }

    fn cost(&self) -> Cost {
        self.cost()
    }
}

impl ElementReader<'_> {
    /// Reads as many whole elements as fit and remain, and returns their size: 0 at the end.
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let width = width(self.tensor.dtype())?;
        let len = self.remaining.min((buffer.len() / width * width) as u64) as usize;
        if len > 0 {
            let stream = match &mut self.stream {
                Some(stream) => stream,
                unopened => unopened.insert(self.tensor.open(width)?),
            };
            stream.fill(&mut buffer[..len])?;
            self.remaining -= len as u64;
        }
        Ok(len)
    }

    /// Bytes not yet read.
    pub fn remaining(&self) -> u64 {
        self.remaining
    }
}

struct Repeating<'a> {
    rest: &'a [u8],
    last: &'a [u8],
}

impl Stream for Repeating<'_> {
    fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        let (taken, rest) = self.rest.split_at(self.rest.len().min(buffer.len()));
        let (stored, repeats) = buffer.split_at_mut(taken.len());
        stored.copy_from_slice(taken);
        for element in repeats.chunks_exact_mut(self.last.len()) {
            element.copy_from_slice(self.last);
        }
        self.rest = rest;
        Ok(())
    }
}

/// Compares two tensors of one dtype and shape.
pub(super) fn same_elements(a: &Tensor, b: &Tensor) -> Result<bool> {
    let (mut ours, mut theirs) = (a.chunk_buffer(), b.chunk_buffer());
    let (mut our_reader, mut their_reader) = (a.reader(), b.reader());
    while our_reader.remaining() > 0 {
        let len = our_reader.read(&mut ours)?;
        their_reader.read(&mut theirs)?;
        if !a.dtype().same_elements(&ours[..len], &theirs[..len]) {
            return Ok(false);
        }
    }
    Ok(true)
}
