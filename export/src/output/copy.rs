//! Copies a rope into a file, in flat memory, verifying checksums on the way.
//!
//! The output is cut into spans, which threads take in turn. A thread gathers its span's pieces
//! in one buffer, small enough to stay in the processor's cache from the read through the
//! checksum to the write. So small tensors share a write, and a large one is shared by threads.

use graphfrost_base::{Result, limits, map_in_parallel};
use graphfrost_ir::Tensor;
use graphfrost_ir::tensor::{CHUNK_BYTES, Crc32c, FileRange};

use super::Progress;
use super::crc32::{self, Crc32Parts};
use super::read_ahead::ReadAhead;
use super::sink::Sink;
use crate::rope::{Crc32Field, Strand};

const SPAN_BYTES: u64 = 4 << 20;
/// Writes to one file take turns in the kernel, so more threads would only wait.
const MOST_THREADS: usize = 4;

/// The pieces that follow one another from `offset` in the output.
struct CopyTask<'a> {
    offset: u64,
    pieces: Vec<Piece<'a>>,
}

enum Piece<'a> {
    Bytes(&'a [u8]),
    /// `len` bytes from `start` within the range.
    Stored {
        range: &'a FileRange,
        start: u64,
        len: u64,
    },
    /// Elements that are made as they are read, all by one thread.
    Produced(&'a Tensor),
}

/// The checksum of one piece of a range that was cut.
struct PartialChecksum<'a> {
    range: &'a FileRange,
    len: u64,
    crc: Crc32c,
}

/// What the threads share.
struct Work<'a> {
    sink: &'a Sink,
    /// Whether a tensor may be written in tiles, out of order.
    may_scatter: bool,
    total: u64,
    progress: Progress<'a>,
}

impl Work<'_> {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.sink.write_at(offset, bytes)?;
        (self.progress)(self.sink.written(), self.total);
        Ok(())
    }
}

/// `fields` are filled in last, and so need a seekable sink.
pub(super) fn copy(
    strands: &[Strand<'_>],
    fields: &[Crc32Field],
    sink: &Sink,
    progress: Progress<'_>,
) -> Result<()> {
    let total = strands.iter().map(|strand| strand.len()).sum();
    sink.reserve(total)?;
    let may_scatter = sink.is_seekable() && fields.is_empty();
    let (spans, work) = (cut(strands), Work { sink, may_scatter, total, progress });
    let parts = map_in_parallel(&spans, thread_count(strands, sink), || {
        let bytes = vec![0; total.min(CHUNK_BYTES as u64) as usize];
        let (ahead, written) = (ReadAhead::default(), Crc32Parts::new(fields));
        let mut buffer = Buffer { work: &work, bytes, filled: 0, offset: 0, ahead, written };
        move |span| Ok((buffer.copy_span(span)?, buffer.written.take()))
    })?;
    let (read, written): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    verify_parts(read.into_iter().flatten())?;
    let values = crc32::join(fields.len(), written.into_iter().flatten());
    for (field, value) in fields.iter().zip(values) {
        field.places.iter().try_for_each(|at| sink.overwrite(at.offset, &value.to_le_bytes()))?;
    }
    Ok(())
}

/// As many threads as can share the memory that views may take.
fn thread_count(strands: &[Strand<'_>], sink: &Sink) -> usize {
    if !sink.is_seekable() {
        return 1;
    }
    let needs = strands.iter().map(|strand| match strand {
        Strand::Bytes(_) => 0,
        Strand::Elements(tensor) => tensor.cost().buffer_bytes,
    });
    let fitting = limits::VIEW_BUFFER_BYTES / needs.max().unwrap_or(0).max(1);
    (fitting as usize).clamp(1, MOST_THREADS)
}

fn cut<'a>(strands: &[Strand<'a>]) -> Vec<CopyTask<'a>> {
    let mut spans: Vec<CopyTask<'a>> = Vec::new();
    let mut offset = 0;
    for &strand in strands {
        let mut start = 0;
        while start < strand.len() {
            let fitting = (strand.len() - start).min(SPAN_BYTES - offset % SPAN_BYTES);
            let (piece, len) = match strand {
                Strand::Bytes(bytes) => {
                    (Piece::Bytes(&bytes[start as usize..][..fitting as usize]), fitting)
                }
                Strand::Elements(tensor) => match tensor.file_range() {
                    Some(range) => (Piece::Stored { range, start, len: fitting }, fitting),
                    None => (Piece::Produced(tensor), strand.len()),
                },
            };
            match spans.last_mut() {
                Some(span) if span.offset / SPAN_BYTES == offset / SPAN_BYTES => {
                    span.pieces.push(piece);
                }
                _ => spans.push(CopyTask { offset, pieces: vec![piece] }),
            }
            start += len;
            offset += len;
        }
    }
    spans
}

/// Joins the checksums of each range that was cut, given the parts in order.
fn verify_parts<'a>(parts: impl Iterator<Item = PartialChecksum<'a>>) -> Result<()> {
    let (mut crc, mut len) = (Crc32c::default(), 0);
    for part in parts {
        crc.append(part.crc, part.len);
        len += part.len;
        if len == part.range.byte_len() {
            part.range.verify(std::mem::take(&mut crc))?;
            len = 0;
        }
    }
    Ok(())
}

/// Bytes on their way to `offset` in the output.
struct Buffer<'w> {
    work: &'w Work<'w>,
    bytes: Vec<u8>,
    filled: usize,
    offset: u64,
    ahead: ReadAhead,
    written: Crc32Parts<'w>,
}

impl Buffer<'_> {
    fn copy_span<'a>(&mut self, span: &CopyTask<'a>) -> Result<Vec<PartialChecksum<'a>>> {
        self.offset = span.offset;
        let mut parts = Vec::new();
        for piece in &span.pieces {
            match *piece {
                Piece::Bytes(bytes) => self.put(bytes)?,
                Piece::Produced(tensor) => self.put_produced(tensor)?,
                Piece::Stored { range, start, len } => {
                    let crc = self.put_stored(range, start, len)?;
                    if len == range.byte_len() {
                        range.verify(crc)?;
                    } else {
                        parts.push(PartialChecksum { range, len, crc });
                    }
                }
            }
        }
        self.flush()?;
        Ok(parts)
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.put_with(bytes.len() as u64, |done, room, _| {
            room.copy_from_slice(&bytes[done as usize..][..room.len()]);
            Ok(())
        })
    }

    fn put_produced(&mut self, tensor: &Tensor) -> Result<()> {
        let work = self.work;
        let view = match tensor.tiled() {
            Some(view) if work.may_scatter => view,
            _ => return tensor.for_each_chunk(|chunk| self.put(chunk)),
        };
        self.flush()?;
        view.scatter(|offset, run| work.write_at(self.offset + offset, run))?;
        self.offset += tensor.byte_len();
        Ok(())
    }

    fn put_stored(&mut self, range: &FileRange, start: u64, len: u64) -> Result<Crc32c> {
        let mut crc = Crc32c::default();
        self.put_with(len, |done, room, ahead| {
            ahead.read_at(range.file(), range.offset() + start + done, room)?;
            if range.has_checksum() {
                crc.update(room);
            }
            Ok(())
        })?;
        Ok(crc)
    }

    /// Has `fill` produce `len` bytes, telling it each time how many it already has.
    fn put_with(
        &mut self,
        len: u64,
        mut fill: impl FnMut(u64, &mut [u8], &mut ReadAhead) -> Result<()>,
    ) -> Result<()> {
        let mut done = 0;
        while done < len {
            // Writes that end on a round offset let the kernel cache the file in large pages.
            let capacity = CHUNK_BYTES - (self.offset % CHUNK_BYTES as u64) as usize;
            let step = (len - done).min((capacity - self.filled) as u64) as usize;
            fill(done, &mut self.bytes[self.filled..][..step], &mut self.ahead)?;
            self.filled += step;
            done += step as u64;
            if self.filled == capacity {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let len = std::mem::take(&mut self.filled);
        self.written.update(self.offset, &self.bytes[..len]);
        self.work.write_at(self.offset, &self.bytes[..len])?;
        self.offset += len as u64;
        Ok(())
    }
}
