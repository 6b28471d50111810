//! Weights that are transposed as they are read.
//!
//! A small tensor is transposed whole, in memory. A large one goes tile by tile, and so out of order:
//! straight to its places in an output file, or else by way of a temporary file. Bands of whole rows
//! would be simpler, but give a wide matrix millions of writes of a few bytes each.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use graphfrost_base::{Error, InputFile, Result, err, limits};

use super::Buffered;
use super::tiles::{self, permuted};
use crate::Tensor;
use crate::tensor::{Cost, Stream, TensorSource, width};

/// A tile is held twice, before and after, and two threads may each hold one.
const TILE_BYTES: u64 = limits::VIEW_BUFFER_BYTES / 4;

pub struct Transposed {
    source: Tensor,
    /// For each axis of the view, the axis of the source.
    order: Vec<usize>,
    tile_bytes: u64,
}

impl Tensor {
    /// The tensor whose axis `i` is this one's axis `order[i]`. Nothing is read.
    pub fn transposed(&self, order: &[usize]) -> Result<Self> {
        self.transposed_in_tiles(order, TILE_BYTES)
    }

    fn transposed_in_tiles(&self, order: &[usize], tile_bytes: u64) -> Result<Self> {
        let rank = self.dims().len();
        if order.len() != rank || !(0..rank).all(|axis| order.contains(&axis)) {
            return Err(err!(Invalid, "{order:?} is no order of the axes of a {self} tensor"));
        }
        let dims = permuted(self.dims(), order);
        let moves_nothing = order.iter().filter(|&&axis| self.dims()[axis] > 1).is_sorted();
        if moves_nothing || self.is_splat() || self.is_empty() {
            return self.reshaped(&dims);
        }
        if let Some(inner) = self.view::<Transposed>()
            && permuted(inner.source.dims(), &inner.order) == self.dims()
        {
            return inner.source.transposed_in_tiles(&permuted(&inner.order, order), tile_bytes);
        }
        let view = Transposed { source: self.clone(), order: order.to_vec(), tile_bytes };
        Self::from_source(self.dtype(), &dims, view)
    }

    /// The view behind this tensor, if its elements are best taken out of order.
    pub fn tiled(&self) -> Option<&Transposed> {
        self.view::<Transposed>().filter(|view| view.is_tiled())
    }
}

impl Transposed {
    fn is_tiled(&self) -> bool {
        self.source.byte_len() > self.tile_bytes
    }

    fn source_dims(&self) -> Vec<usize> {
        self.source.dims().iter().map(|&size| size as usize).collect()
    }

    /// Hands `put` all raw elements, a run at a time, each with the byte offset at which it belongs.
    pub fn scatter(&self, mut put: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
        let (width, dims) = (width(self.source.dtype())?, self.source_dims());
        let (source, new_dims) = (RandomAccess::to(&self.source)?, permuted(&dims, &self.order));
        let (mut before, mut after) = (Vec::new(), Vec::new());
        let side = (self.tile_bytes as usize / width).isqrt().max(1);
        for tile in tiles::cut(&dims, &self.order, side) {
            before.resize(tile.element_count() * width, 0);
            after.resize(before.len(), 0);
            let (len, starts) = tile.runs(&dims);
            for (start, run) in starts.zip(before.chunks_mut(len * width)) {
                source.read_at((start * width) as u64, run)?;
            }
            tiles::transpose(&before, &mut after, width, &tile.len, &self.order);
            let (len, starts) = tile.permuted(&self.order).runs(&new_dims);
            for (start, run) in starts.zip(after.chunks(len * width)) {
                put((start * width) as u64, run)?;
            }
        }
        Ok(())
    }
}

impl TensorSource for Transposed {
    fn open(&self) -> Result<Box<dyn Stream + '_>> {
        if self.is_tiled() {
            let mut spill = Spill::new()?;
            self.scatter(|offset, run| spill.write_at(offset, run))?;
            spill.0.rewind().map_err(spill_error)?;
            return Ok(Box::new(spill));
        }
        let (before, width) = (self.source.bytes()?, width(self.source.dtype())?);
        let mut after = vec![0; before.len()];
        tiles::transpose(&before, &mut after, width, &self.source_dims(), &self.order);
        Ok(Box::new(Buffered::new(after)))
    }

    fn files(&self) -> Vec<Arc<InputFile>> {
        self.source.files()
    }

    fn cost(&self) -> Cost {
        Cost::of_view([&self.source], 2 * self.source.byte_len().min(self.tile_bytes))
    }
}

/// A tensor's raw elements, verified, where they can be read in any order.
enum RandomAccess<'a> {
    Stored(&'a Arc<InputFile>, u64),
    Spilled(Spill),
}

impl<'a> RandomAccess<'a> {
    fn to(tensor: &'a Tensor) -> Result<Self> {
        if let Some(range) = tensor.file_range() {
            // A checksum covers the bytes in order, which takes a pass of its own.
            if range.has_checksum() {
                tensor.check()?;
            }
            return Ok(Self::Stored(range.file(), range.offset()));
        }
        let mut spill = Spill::new()?;
        tensor.for_each_chunk(|chunk| spill.0.write_all(chunk).map_err(spill_error))?;
        Ok(Self::Spilled(spill))
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        match self {
            Self::Stored(file, start) => file.read_at(start + offset, buffer),
            Self::Spilled(spill) => spill.read_at(offset, buffer),
        }
    }
}

/// A temporary file with no name, which goes when it is closed.
struct Spill(File);

impl Spill {
    fn new() -> Result<Self> {
        tempfile::tempfile().map(Self).map_err(spill_error)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        (&self.0).seek(SeekFrom::Start(offset)).map_err(spill_error)?;
        (&self.0).write_all(bytes).map_err(spill_error)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        (&self.0).seek(SeekFrom::Start(offset)).map_err(spill_error)?;
        (&self.0).read_exact(buffer).map_err(spill_error)
    }
}

impl Stream for Spill {
    fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.0.read_exact(buffer).map_err(spill_error)
    }
}

fn spill_error(cause: io::Error) -> Error {
    Error::io("use a temporary file in", &std::env::temp_dir(), &cause)
        .note("a large weight is transposed by way of one")
        .help("set TMPDIR to a folder with room for the model's largest tensor")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::DType;
    use crate::tensor::Crc32c;

    /// The definition, one element at a time.
    fn expected(bytes: &[u8], width: usize, dims: &[i64], order: &[usize]) -> Vec<u8> {
        let elements = (0..bytes.len() / width).map(|mut rest| {
            let mut position = 0;
            for &axis in order.iter().rev() {
                position +=
                    rest % dims[axis] as usize * dims[axis + 1..].iter().product::<i64>() as usize;
                rest /= dims[axis] as usize;
            }
            &bytes[position * width..][..width]
        });
        elements.flatten().copied().collect()
    }

    fn stored(dtype: DType, dims: &[i64], bytes: Vec<u8>, checksum: Crc32c) -> Tensor {
        let (len, file) = (bytes.len() as u64, InputFile::from_bytes("weights", bytes));
        Tensor::in_file(dtype, dims, file, 0, len, Some(checksum.masked()), "w").unwrap()
    }

    #[test]
    fn any_order_gives_the_same_elements_whole_and_in_tiles() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..300 {
            let dtypes = [DType::UINT8, DType::HALF, DType::FLOAT, DType::INT64, DType::COMPLEX128];
            let dtype = random.choice(dtypes).unwrap();
            let dims: Vec<_> = (0..random.usize(2..5)).map(|_| random.i64(1..7)).collect();
            let (width, mut order) = (dtype.width().unwrap(), Vec::from_iter(0..dims.len()));
            random.shuffle(&mut order);
            let len = dims.iter().product::<i64>() as usize * width;
            let bytes: Vec<_> = (0..len).map(|_| random.u8(..)).collect();
            let wanted = expected(&bytes, width, &dims, &order);
            let on_disk = stored(dtype, &dims, bytes.clone(), Crc32c::of(&bytes));
            for source in [on_disk, Tensor::from_bytes(dtype, &dims, bytes).unwrap()] {
                for tile_bytes in [16, 100, TILE_BYTES] {
                    let view = source.transposed_in_tiles(&order, tile_bytes).unwrap();
                    assert_eq!(view.dims(), permuted(&dims, &order));
                    assert_eq!(*view.bytes().unwrap(), wanted, "{source} by {order:?}");
                }
            }
        }
    }

    #[test]
    fn two_transposes_become_one_or_none() {
        let bytes = Vec::from_iter(0..24);
        let source = stored(DType::UINT8, &[2, 3, 4], bytes.clone(), Crc32c::of(&bytes));
        let once = source.transposed(&[1, 2, 0]).unwrap();
        let twice = once.transposed(&[1, 2, 0]).unwrap();
        assert_eq!(twice.cost().depth, 1);
        assert_eq!(*twice.bytes().unwrap(), expected(&bytes, 1, &[2, 3, 4], &[2, 0, 1]));
        assert!(twice.transposed(&[1, 2, 0]).unwrap().file_range().is_some());
    }

    #[test]
    fn a_damaged_source_fails_its_checksum_in_tiles_too() {
        let source = stored(DType::UINT8, &[6, 6], vec![1; 36], Crc32c::of(&[2; 36]));
        for tile_bytes in [4, TILE_BYTES] {
            let error =
                source.transposed_in_tiles(&[1, 0], tile_bytes).unwrap().check().unwrap_err();
            assert!(error.message().contains("fails its checksum"));
        }
    }
}
