//! The safetensors format: the length of a header, that header in JSON, and the raw elements.

use std::cmp::Reverse;

use graphfrost_base::{Result, byte_size, err, limits, quoted};
use graphfrost_ir::{DType, Tensor};
use serde_json::json;

use crate::Rope;

/// The header's one key that names no tensor.
const METADATA_KEY: &str = "__metadata__";

/// The format's name for a dtype, if it has that dtype.
pub fn dtype_name(dtype: DType) -> Option<&'static str> {
    Some(match dtype {
        DType::BOOL => "BOOL",
        DType::INT8 => "I8",
        DType::INT16 => "I16",
        DType::INT32 => "I32",
        DType::INT64 => "I64",
        DType::UINT8 => "U8",
        DType::UINT16 => "U16",
        DType::UINT32 => "U32",
        DType::UINT64 => "U64",
        DType::FLOAT8_E5M2 => "F8_E5M2",
        DType::FLOAT8_E4M3FN => "F8_E4M3",
        DType::HALF => "F16",
        DType::BFLOAT16 => "BF16",
        DType::FLOAT => "F32",
        DType::DOUBLE => "F64",
        DType::COMPLEX64 => "C64",
        _ => return None,
    })
}

/// The names must differ, and each dtype must have a [`dtype_name`].
pub fn encode(mut tensors: Vec<(&str, Tensor)>) -> Result<Rope> {
    // The format allows no gaps. With the widest elements first, each tensor is aligned without any.
    tensors.sort_by_key(|(_, tensor)| Reverse(tensor.dtype().width()));
    let (mut entries, mut start) = (Vec::new(), 0u64);
    for (name, tensor) in &tensors {
        if *name == METADATA_KEY {
            return Err(err!(Unsupported, "safetensors cannot call a tensor {}", quoted(name))
                .help("write an .npz file"));
        }
        let end = start.saturating_add(tensor.byte_len());
        let dtype = dtype_name(tensor.dtype()).expect("other dtypes have been left out");
        let entry = json!({"dtype": dtype, "shape": tensor.dims(), "data_offsets": [start, end]});
        entries.push(format!("{}:{entry}", json!(name)));
        start = end;
    }
    let mut header = format!("{{{}}}", entries.join(",")).into_bytes();
    header.resize(header.len().next_multiple_of(size_of::<u64>()), b' ');
    let header_len = header.len() as u64;
    if header_len > limits::SAFETENSORS_HEADER_BYTES {
        let size = byte_size(header_len);
        return Err(err!(Limit, "the list of tensors takes {size}, which safetensors cannot hold")
            .help("write an .npz file"));
    }
    let mut rope = Rope::from([&header_len.to_le_bytes()[..], &header].concat());
    for (name, tensor) in &tensors {
        rope.elements(tensor, Some(name));
    }
    Ok(rope)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_elements_come_first_after_an_aligned_header() {
        let tensors = vec![("a\"", Tensor::vector(&[7u8])), ("b", Tensor::scalar(2i16))];
        let file = encode(tensors).unwrap().to_vec().unwrap();
        let (header, elements) = file[8..].split_at(file[0].into());
        assert_eq!((header.len() % 8, elements), (0, &[2, 0, 7][..]));
        let expected = json!({
            "b": {"dtype": "I16", "shape": [], "data_offsets": [0, 2]},
            "a\"": {"dtype": "U8", "shape": [1], "data_offsets": [2, 3]},
        });
        assert_eq!(serde_json::from_slice::<serde_json::Value>(header).unwrap(), expected);
    }

    #[test]
    fn no_tensor_passes_for_the_metadata() {
        assert!(encode(vec![(METADATA_KEY, Tensor::scalar(1u8))]).is_err());
    }
}
