//! Parts of a weight, and weights that are joined. Each reads its sources in order and to their
//! ends, so that their checksums hold.

use std::ops::Range;
use std::sync::Arc;

use graphfrost_base::{InputFile, Result, err};

use crate::Tensor;
use crate::tensor::{CHUNK_BYTES, Cost, ElementReader, Stream, TensorSource, width};

impl Tensor {
    /// The elements whose index along `axis` lies in `range`. Nothing is read.
    pub fn sliced(&self, axis: usize, range: Range<i64>) -> Result<Self> {
        let mut dims = self.dims().to_vec();
        if range.is_empty() || range.start < 0 || dims.get(axis).is_none_or(|&it| range.end > it) {
            return Err(err!(Invalid, "a {self} tensor has no part {range:?} along axis {axis}"));
        }
        let inner = dims[axis + 1..].iter().product::<i64>() as u64 * width(self.dtype())? as u64;
        let view = Sliced {
            source: self.clone(),
            period: dims[axis] as u64 * inner,
            kept: range.start as u64 * inner..range.end as u64 * inner,
        };
        dims[axis] = range.end - range.start;
        Self::from_source(self.dtype(), &dims, view)
    }

    /// The parts one after another along their first axis. Nothing is read.
    pub fn joined(parts: Vec<Self>) -> Result<Self> {
        let like = |part: &Self| Some((part.dtype(), part.dims().get(1..)?.to_vec()));
        let mut likes = parts.iter().map(like);
        match likes.next().flatten() {
            Some(first) if likes.all(|other| other.as_ref() == Some(&first)) => {
                let ((dtype, row), rows) = (first, parts.iter().map(|part| part.dims()[0]).sum());
                Self::from_source(dtype, &[&[rows], &row[..]].concat(), Joined(parts))
            }
            _ => Err(err!(Invalid, "only tensors with rows of one kind can be joined")),
        }
    }
}

/// Of every `period` bytes of the source, those in `kept`.
struct Sliced {
    source: Tensor,
    period: u64,
    kept: Range<u64>,
}

impl TensorSource for Sliced {
    fn open(&self) -> Result<Box<dyn Stream + '_>> {
        let mut stream =
            Slicing { view: self, reader: self.source.reader(), left: 0, skipped: Vec::new() };
        stream.skip(self.kept.start)?;
        Ok(Box::new(stream))
    }

    fn files(&self) -> Vec<Arc<InputFile>> {
        self.source.files()
    }

    fn cost(&self) -> Cost {
        Cost::of_view([&self.source], self.period.min(CHUNK_BYTES as u64))
    }
}

struct Slicing<'a> {
    view: &'a Sliced,
    reader: ElementReader<'a>,
    /// How many bytes are to be kept before the next gap.
    left: u64,
    skipped: Vec<u8>,
}

impl Slicing<'_> {
    fn skip(&mut self, len: u64) -> Result<()> {
        let end = self.reader.remaining().saturating_sub(len);
        while self.reader.remaining() > end {
            let step = (self.reader.remaining() - end).min(CHUNK_BYTES as u64);
            self.skipped.resize(step as usize, 0);
            self.reader.read(&mut self.skipped)?;
        }
        self.left = self.view.kept.end - self.view.kept.start;
        Ok(())
    }
}

impl Stream for Slicing<'_> {
    fn fill(&mut self, mut buffer: &mut [u8]) -> Result<()> {
        while !buffer.is_empty() {
            let (run, rest) = buffer.split_at_mut(self.left.min(buffer.len() as u64) as usize);
            self.left -= self.reader.read(run)? as u64;
            if self.left == 0 {
                let Sliced { period, kept, .. } = self.view;
                self.skip(period - (kept.end - kept.start))?;
            }
            buffer = rest;
        }
        Ok(())
    }
}

struct Joined(Vec<Tensor>);

impl TensorSource for Joined {
    fn open(&self) -> Result<Box<dyn Stream + '_>> {
        Ok(Box::new(Joining(self.0.iter().rev().map(Tensor::reader).collect())))
    }

    fn files(&self) -> Vec<Arc<InputFile>> {
        self.0.iter().flat_map(Tensor::files).collect()
    }

    fn cost(&self) -> Cost {
        Cost::of_view(&self.0, 0)
    }
}

/// The readers of the parts that remain, the next one last.
struct Joining<'a>(Vec<ElementReader<'a>>);

impl Stream for Joining<'_> {
    fn fill(&mut self, mut buffer: &mut [u8]) -> Result<()> {
        while let Some(reader) = self.0.last_mut() {
            let len = reader.read(buffer)?;
            if reader.remaining() > 0 {
                break;
            }
            buffer = &mut buffer[len..];
            self.0.pop();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use graphfrost_base::InputFile;

    use crate::tensor::Crc32c;
    use crate::{DType, Tensor};

    fn stored(checksum: Crc32c) -> Tensor {
        let file = InputFile::from_bytes("weights", Vec::from_iter(0..12));
        Tensor::in_file(DType::UINT8, &[3, 4], file, 0, 12, Some(checksum.masked()), "w").unwrap()
    }

    #[test]
    fn parts_can_be_joined_in_another_order() {
        let whole = stored(Crc32c::of(&Vec::from_iter(0..12)));
        let parts = [whole.sliced(1, 2..4), whole.sliced(0, 1..2).unwrap().sliced(1, 0..2)];
        let joined = Tensor::joined(parts.map(Result::unwrap).into()).unwrap();
        assert_eq!(joined.dims(), [4, 2]);
        assert_eq!(*joined.bytes().unwrap(), [2, 3, 6, 7, 10, 11, 4, 5]);
    }

    #[test]
    fn the_first_part_of_a_damaged_weight_fails_its_checksum() {
        let error = stored(Crc32c::of(b"other")).sliced(0, 0..1).unwrap().check().unwrap_err();
        assert!(error.message().contains("fails its checksum"));
    }
}
