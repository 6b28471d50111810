//! NumPy's `.npz` format: a ZIP archive with an `.npy` file for each tensor.
//!
//! Members are stored as they are, and every size and offset is in ZIP64's form, so that small and
//! large archives are written alike. No ZIP library serves: it would take the members in order, on
//! one thread.

use graphfrost_base::{HashSet, Result, err, quoted};
use graphfrost_ir::{DType, Tensor};

use crate::Rope;
use crate::rope::{Crc32Field, Mark};

const MEMBER_SUFFIX: &str = ".npy";
/// ZIP 4.5, which brought ZIP64.
const ZIP_VERSION: u16 = 45;
/// Says that a 32-bit field's value is in a ZIP64 record.
const IN_ZIP64: u32 = u32::MAX;

/// Appends numbers of any types, each in little-endian order.
macro_rules! put {
    ($rope:expr, $($number:expr),+) => {{ $($rope.bytes().extend($number.to_le_bytes());)+ }};
}

/// NumPy's type string for the elements that [`stored`] makes of this dtype, if it makes any.
pub fn type_string(dtype: DType) -> Option<&'static str> {
    Some(match dtype {
        DType::BOOL => "|b1",
        DType::INT8 => "|i1",
        DType::INT16 => "<i2",
        DType::INT32 => "<i4",
        DType::INT64 => "<i8",
        DType::UINT8 => "|u1",
        DType::UINT16 => "<u2",
        DType::UINT32 => "<u4",
        DType::UINT64 => "<u8",
        DType::HALF => "<f2",
        DType::BFLOAT16 | DType::FLOAT => "<f4",
        DType::DOUBLE => "<f8",
        DType::COMPLEX64 => "<c8",
        DType::COMPLEX128 => "<c16",
        _ => return None,
    })
}

/// The dtype in which the format holds `dtype`. NumPy has no `bfloat16`.
pub fn stored_dtype(dtype: DType) -> DType {
    if dtype == DType::BFLOAT16 { DType::FLOAT } else { dtype }
}

/// A tensor as the format holds it. Nothing is read yet.
pub fn stored(tensor: Tensor) -> Result<Tensor> {
    if stored_dtype(tensor.dtype()) == tensor.dtype() {
        return Ok(tensor);
    }
    // A bfloat16 is the upper half of a float32.
    tensor.converted(DType::FLOAT, |_, halves, floats| {
        for (half, float) in halves.chunks_exact(2).zip(floats.chunks_exact_mut(4)) {
            float.copy_from_slice(&[0, 0, half[0], half[1]]);
        }
    })
}

/// What the directory at the archive's end repeats of a member.
struct Member {
    file_name: String,
    header_offset: u64,
    crc: Mark,
    contents: std::ops::Range<u64>,
}

/// The names must differ, and each dtype must have a [`type_string`].
pub fn encode(tensors: Vec<(&str, Tensor)>) -> Result<Rope> {
    check_names(tensors.iter().map(|(name, _)| *name))?;
    let (mut rope, mut members) = (Rope::new(), Vec::new());
    for (name, tensor) in tensors {
        members.push(put_member(&mut rope, name, &stored(tensor)?));
    }
    let (start, count) = (rope.len(), members.len() as u64);
    for member in members {
        put_directory_entry(&mut rope, member);
    }
    put_end(&mut rope, start, count);
    Ok(rope)
}

/// Refuses a name under which `numpy.load` would give another tensor, or none.
fn check_names<'a>(mut names: impl Iterator<Item = &'a str> + Clone) -> Result<()> {
    let all = HashSet::from_iter(names.clone());
    let is_unfit = |name: &&str| {
        name.contains('\0')
            || name.len() + MEMBER_SUFFIX.len() > u16::MAX.into()
            || name.strip_suffix(MEMBER_SUFFIX).is_some_and(|other| all.contains(other))
    };
    match names.find(is_unfit) {
        Some(name) => Err(err!(Unsupported, "this .npz cannot call a tensor {}", quoted(name))
            .help("write a .safetensors file")),
        None => Ok(()),
    }
}

fn put_member(rope: &mut Rope, name: &str, tensor: &Tensor) -> Member {
    let (file_name, header) = (format!("{name}{MEMBER_SUFFIX}"), npy_header(tensor));
    let (header_offset, size) = (rope.len(), header.len() as u64 + tensor.byte_len());
    rope.bytes().extend(b"PK\x03\x04");
    let crc = put_description(rope, &file_name, 2);
    rope.bytes().extend(file_name.as_bytes());
    put_zip64_field(rope, &[size, size]);

    let start = rope.len();
    rope.bytes().extend(header);
    rope.elements(tensor, Some(name));
    Member { file_name, header_offset, crc, contents: start..start + size }
}

fn put_directory_entry(rope: &mut Rope, member: Member) {
    const MADE_ON_UNIX: u16 = 3 << 8;
    const READABLE_FILE: u32 = 0o100_644 << 16;
    let size = member.contents.end - member.contents.start;
    rope.bytes().extend(b"PK\x01\x02");
    put!(rope, MADE_ON_UNIX | ZIP_VERSION);
    let crc = put_description(rope, &member.file_name, 3);
    let (comment_len, disk, text_flags) = (0u16, 0u16, 0u16);
    put!(rope, comment_len, disk, text_flags, READABLE_FILE, IN_ZIP64);
    rope.bytes().extend(member.file_name.as_bytes());
    put_zip64_field(rope, &[size, size, member.header_offset]);
    rope.add_crc32(Crc32Field { covers: member.contents, places: [member.crc, crc] });
}

/// Appends the fields that a member's header and its directory entry share. Returns the place of
/// the checksum.
fn put_description(rope: &mut Rope, file_name: &str, zip64_values: u16) -> Mark {
    const NAME_IS_UTF8: u16 = 1 << 11;
    const UNCOMPRESSED: u16 = 0;
    // The format's first moment, so that the same weights give the same bytes.
    const MIDNIGHT: u16 = 0;
    const JANUARY_1_1980: u16 = 1 << 5 | 1;
    put!(rope, ZIP_VERSION, NAME_IS_UTF8, UNCOMPRESSED, MIDNIGHT, JANUARY_1_1980);
    let crc = rope.mark();
    put!(rope, 0u32, IN_ZIP64, IN_ZIP64, file_name.len() as u16, 4 + 8 * zip64_values);
    crc
}

fn put_zip64_field(rope: &mut Rope, values: &[u64]) {
    const TAG: u16 = 1;
    put!(rope, TAG, size_of_val(values) as u16);
    for value in values {
        put!(rope, value);
    }
}

/// Appends the records that lead a reader to the directory, which has just been appended.
fn put_end(rope: &mut Rope, directory_start: u64, members: u64) {
    const ZIP64_END_BYTES: u64 = 44;
    let (zip64_end, disk, disks) = (rope.len(), 0u32, 1u32);
    let directory_len = zip64_end - directory_start;
    // NumPy knows an empty archive only by the last record standing first.
    if members > 0 {
        rope.bytes().extend(b"PK\x06\x06");
        put!(rope, ZIP64_END_BYTES, ZIP_VERSION, ZIP_VERSION, disk, disk);
        put!(rope, members, members, directory_len, directory_start);
        rope.bytes().extend(b"PK\x06\x07");
        put!(rope, disk, zip64_end, disks);
    }
    let members = u16::try_from(members).unwrap_or(u16::MAX);
    let [len, start] = [directory_len, directory_start].map(|n| n.try_into().unwrap_or(IN_ZIP64));
    let (disk, comment_len) = (0u16, 0u16);
    rope.bytes().extend(b"PK\x05\x06");
    put!(rope, disk, disk, members, members, len, start, comment_len);
}

/// All of an `.npy` file of version 1.0 but its elements.
fn npy_header(tensor: &Tensor) -> Vec<u8> {
    const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
    const PREFIX_BYTES: usize = MAGIC.len() + size_of::<u16>();
    const ALIGNMENT: usize = 64;
    let dtype = type_string(tensor.dtype()).expect("other dtypes have been left out");
    let shape = String::from_iter(tensor.dims().iter().map(|size| format!("{size},")));
    let fields = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({shape}), }}");
    let len = (PREFIX_BYTES + fields.len() + 1).next_multiple_of(ALIGNMENT) - PREFIX_BYTES;
    let padded = format!("{fields:width$}\n", width = len - 1);
    [MAGIC, &(len as u16).to_le_bytes(), padded.as_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_numpy_would_misread_is_refused() {
        let takes = |names: &[&str]| check_names(names.iter().copied()).is_ok();
        assert!(takes(&["a/b", "a.npy", "é"]));
        assert!(!takes(&["a", "a.npy"]) && !takes(&["a\0b"]) && !takes(&[&"a".repeat(1 << 16)]));
    }
}
