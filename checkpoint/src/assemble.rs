//! Puts a region of a tensor together from the boxes in which the tensor is stored.
//!
//! Walking the region in row-major order visits each box in its own row-major order. So every box
//! is read once, from start to end, and the result streams however the boxes were cut. The same
//! walk finds gaps and overlaps: each run must start where the last one ended.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use graphfrost_base::{Error, InputFile, Result, err, quoted};
use graphfrost_ir::tensor::{CHUNK_BYTES, ElementReader, Stream, TensorSource};
use graphfrost_ir::{DType, Name, Tensor};

use crate::record::{Record, StoredSlice, damaged_tensor};
use crate::region::TensorRegion;

/// The memory that the buffers of all boxes share, and the least that one gets.
const BUFFERS_BYTES: usize = 4 << 20;
const LEAST_BUFFER_BYTES: usize = 512;

struct Assembly {
    key: Name,
    wanted: TensorRegion,
    parts: Vec<Overlap>,
}

/// A stored box that the wanted region touches.
struct Overlap {
    tensor: Tensor,
    region: TensorRegion,
    shared: TensorRegion,
    /// How many shared elements at a time are neighbours both here and in the result.
    run_length: u64,
}

/// The `wanted` region of a tensor. `read` gives the tensor that a piece holds.
pub fn assemble(
    record: &Record,
    wanted: &TensorRegion,
    pieces: &[StoredSlice],
    read: impl Fn(&StoredSlice) -> Result<Tensor>,
) -> Result<Tensor> {
    let (key, dtype) = (&record.key, record.entry.dtype);
    if let [only] = pieces
        && only.region == *wanted
    {
        return read(only);
    }
    let touched =
        pieces.iter().filter_map(|piece| Some((piece, piece.region.intersection(wanted)?)));
    let touched: Vec<_> = touched.collect();
    let covered = touched.iter().fold(0u64, |sum, (_, shared)| sum.saturating_add(shared.volume()));
    if covered != wanted.volume() {
        return Err(bad_tiling(key));
    }
    if let Some(piece) = pieces.iter().find(|piece| piece.region == *wanted) {
        return read(piece);
    }
    let part = |(piece, shared): (&StoredSlice, TensorRegion)| {
        let run_length = piece.region.run_length(&shared).min(wanted.run_length(&shared));
        Ok(Overlap { tensor: read(piece)?, region: piece.region.clone(), shared, run_length })
    };
    let parts = touched.into_iter().map(part).collect::<Result<_>>()?;
    let assembly = Assembly { key: key.clone(), wanted: wanted.clone(), parts };
    match dtype {
        DType::STRING => assembly.strings(),
        _ if dtype.width().is_some() => Tensor::from_source(dtype, &wanted.dims, assembly),
        _ => Err(err!(Unsupported, "tensor {} of {dtype} cannot be read in slices", quoted(key))),
    }
}

fn bad_tiling(key: &str) -> Error {
    damaged_tensor(key, "is stored in slices that overlap or leave a gap")
}

/// Neighbouring elements of the result that are neighbours in one part too.
#[derive(Clone, Copy, Default)]
struct ElementRun {
    part: usize,
    /// The position of the first in the part's tensor.
    start: u64,
    len: u64,
}

/// Yields runs in the order of the result.
struct Runs<'a> {
    assembly: &'a Assembly,
    /// For each unfinished part: where its next run goes, the part, and its elements used so far.
    upcoming: BinaryHeap<Reverse<(u64, usize, u64)>>,
    position: u64,
}

impl Assembly {
    fn runs(&self) -> Runs<'_> {
        let mut runs = Runs { assembly: self, upcoming: BinaryHeap::new(), position: 0 };
        for part in 0..self.parts.len() {
            runs.schedule(part, 0);
        }
        runs
    }

    fn strings(&self) -> Result<Tensor> {
        let parts = self.parts.iter().map(|part| part.tensor.strings());
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let (mut runs, mut strings) = (self.runs(), Vec::new());
        while (strings.len() as u64) < self.wanted.volume() {
            let run = runs.next_run()?;
            strings.extend_from_slice(&parts[run.part][run.start as usize..][..run.len as usize]);
        }
        Tensor::from_strings(&self.wanted.dims, strings)
    }
}

impl Runs<'_> {
    fn schedule(&mut self, part: usize, used: u64) {
        let shared = &self.assembly.parts[part].shared;
        if used < shared.volume() {
            let position = self.assembly.wanted.position_of(shared, used);
            self.upcoming.push(Reverse((position, part, used)));
        }
    }

    fn next_run(&mut self) -> Result<ElementRun> {
        let next = self.upcoming.pop().filter(|Reverse((position, ..))| *position == self.position);
        let Reverse((_, part, used)) = next.ok_or_else(|| bad_tiling(&self.assembly.key))?;
        let Overlap { region, shared, run_length, .. } = &self.assembly.parts[part];
        self.position += run_length;
        self.schedule(part, used + run_length);
        Ok(ElementRun { part, start: region.position_of(shared, used), len: *run_length })
    }
}

impl TensorSource for Assembly {
    fn open(&self) -> Result<Box<dyn Stream + '_>> {
        let share = BUFFERS_BYTES / self.parts.len().max(1);
        let capacity = share.clamp(LEAST_BUFFER_BYTES, CHUNK_BYTES);
        let parts = self.parts.iter().map(|part| PartReader::new(&part.tensor, capacity)).collect();
        let width = self.parts.first().and_then(|part| part.tensor.dtype().width()).unwrap_or(1);
        Ok(Box::new(AssembledStream {
            runs: self.runs(),
            run: ElementRun::default(),
            parts,
            width: width as u64,
        }))
    }

    fn files(&self) -> Vec<Arc<InputFile>> {
        self.parts.iter().flat_map(|part| part.tensor.files()).collect()
    }
}

struct AssembledStream<'a> {
    runs: Runs<'a>,
    /// What is left of the current run.
    run: ElementRun,
    parts: Vec<PartReader<'a>>,
    width: u64,
}

impl Stream for AssembledStream<'_> {
    fn fill(&mut self, mut buffer: &mut [u8]) -> Result<()> {
        while !buffer.is_empty() {
            if self.run.len == 0 {
                self.run = self.runs.next_run()?;
            }
            let count = self.run.len.min(buffer.len() as u64 / self.width);
            let (filled, rest) = buffer.split_at_mut((count * self.width) as usize);
            self.parts[self.run.part].read_at(self.run.start * self.width, filled)?;
            self.run.start += count;
            self.run.len -= count;
            buffer = rest;
        }
        if self.run.len == 0 && self.runs.upcoming.is_empty() {
            self.parts.iter_mut().try_for_each(PartReader::finish)?;
        }
        Ok(())
    }
}

/// Reads a part forwards only. What is not wanted is read too, as the checksum covers it.
struct PartReader<'a> {
    reader: ElementReader<'a>,
    buffer: Vec<u8>,
    /// The bytes of the part that `buffer` holds.
    held: std::ops::Range<u64>,
}

impl<'a> PartReader<'a> {
    fn new(tensor: &'a Tensor, capacity: usize) -> Self {
        let buffer = vec![0; tensor.byte_len().min(capacity as u64) as usize];
        Self { reader: tensor.reader(), buffer, held: 0..0 }
    }

    fn advance(&mut self) -> Result<()> {
        let len = self.reader.read(&mut self.buffer)?;
        self.held = self.held.end..self.held.end + len as u64;
        Ok(())
    }

    fn read_at(&mut self, mut offset: u64, mut out: &mut [u8]) -> Result<()> {
        while !out.is_empty() {
            while offset >= self.held.end {
                self.advance()?;
            }
            let len = out.len().min((self.held.end - offset) as usize);
            let (filled, rest) = out.split_at_mut(len);
            filled.copy_from_slice(&self.buffer[(offset - self.held.start) as usize..][..len]);
            (offset, out) = (offset + len as u64, rest);
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        while self.reader.remaining() > 0 {
            self.advance()?;
        }
        Ok(())
    }
}
