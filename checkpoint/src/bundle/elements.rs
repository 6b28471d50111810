//! How a data shard lays out each kind of element, and what its checksum covers.

use std::sync::Arc;

use graphfrost_base::{InputFile, Result, byte_size, err, limits, quoted};
use graphfrost_ir::tensor::{Crc32c, ElementReader, FileRange, Stream, TensorSource};
use graphfrost_ir::{DType, Tensor};
use graphfrost_proto::tf::bundle_header_proto::Endianness;
use graphfrost_proto::wire;

/// `TensorProto`'s field for variants.
const VARIANT_VAL: u32 = 15;

pub fn numbers(range: FileRange, dtype: DType, dims: &[i64], order: Endianness) -> Result<Tensor> {
    let stored = Tensor::in_range(dtype, dims, range)?;
    match (order, dtype.component().width()) {
        (Endianness::Big, Some(unit @ 2..)) => {
            Tensor::from_source(dtype, dims, Swapped { elements: stored, unit })
        }
        _ => Ok(stored),
    }
}

/// A tensor, or a reader of one, with each `unit` bytes reversed.
struct Swapped<T> {
    elements: T,
    unit: usize,
}

impl TensorSource for Swapped<Tensor> {
    fn open(&self) -> Result<Box<dyn Stream + '_>> {
        Ok(Box::new(Swapped { elements: self.elements.reader(), unit: self.unit }))
    }

    fn files(&self) -> Vec<Arc<InputFile>> {
        self.elements.files()
    }
}

impl Stream for Swapped<ElementReader<'_>> {
    fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.elements.read(buffer)?;
        buffer.chunks_exact_mut(self.unit).for_each(<[u8]>::reverse);
        Ok(())
    }
}

/// All lengths as varints, a checksum of them, then all contents.
pub fn strings(range: &FileRange, dims: &[i64], order: Endianness) -> Result<Tensor> {
    let (stored, count) = (load(range)?, Tensor::count_elements(dims)?);
    let (mut crc, reader) = (Crc32c::default(), &mut wire::FieldReader::new(&stored));
    let mut parse = || -> Option<Vec<Vec<u8>>> {
        let lengths = (0..count).map(|_| u32::try_from(reader.varint().ok()?).ok());
        let lengths: Vec<u32> = lengths.collect::<Option<_>>()?;
        let fixed = if order == Endianness::Big { u32::to_be_bytes } else { u32::to_le_bytes };
        crc.update(&lengths.iter().copied().flat_map(fixed).collect::<Vec<_>>());
        let lengths_checksum = fixed(crc.masked());
        crc.update(&stored[reader.offset() as usize..]);
        reader.fixed().ok().filter(|&found| found == lengths_checksum)?;
        lengths.into_iter().map(|len| Some(reader.take(len.into()).ok()?.to_vec())).collect()
    };
    let strings = match parse() {
        Some(strings) if reader.is_empty() => strings,
        _ => return Err(range.checksum_error()),
    };
    range.verify(crc)?;
    Tensor::from_strings(dims, strings)
}

/// For each element: a varint length, a message, and the checksum of all so far.
pub fn variants(range: &FileRange, dims: &[i64]) -> Result<Tensor> {
    let (stored, count) = (load(range)?, Tensor::count_elements(dims)?);
    let (mut crc, reader) = (Crc32c::default(), &mut wire::FieldReader::new(&stored));
    let mut fields = Vec::new();
    let parse_one = |_| {
        let len = reader.varint().ok()?;
        let message = reader.take(len).ok()?;
        wire::put_bytes_field(&mut fields, VARIANT_VAL, message);
        crc.update(&len.to_le_bytes());
        crc.update(message);
        let checksum = reader.fixed().ok().filter(|&found| found == crc.masked().to_le_bytes())?;
        crc.update(&checksum);
        Some(())
    };
    let parsed = (0..count).try_for_each(parse_one);
    parsed.filter(|()| reader.is_empty()).ok_or_else(|| range.checksum_error())?;
    range.verify(crc)?;
    Tensor::decode_as(DType::VARIANT, dims, &fields)
}

fn load(range: &FileRange) -> Result<Vec<u8>> {
    if range.byte_len() > limits::LOADED_TENSOR_BYTES {
        let (name, most) = (quoted(range.name()), byte_size(limits::LOADED_TENSOR_BYTES));
        let error =
            err!(Limit, "tensor {name} is too large to hold in memory: the limit is {most}");
        return Err(error.in_file(range.file().path()));
    }
    range.file().read_range(range.offset(), range.byte_len())
}
