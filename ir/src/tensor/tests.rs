use graphfrost_base::ErrorKind;
use graphfrost_proto::wire;

use super::*;

fn encoded(tensor: &Tensor) -> Vec<u8> {
    let mut proto = Vec::new();
    tensor.encode(&mut proto).unwrap();
    proto
}

fn decode(dtype: DType, dims: &[i64], values: &[u8]) -> Result<Tensor> {
    let (mut proto, mut shape) = (Vec::new(), Vec::new());
    Shape::of(dims.iter().copied()).encode(&mut shape);
    wire::put_varint_field(&mut proto, 1, dtype.to_proto() as u64);
    wire::put_bytes_field(&mut proto, 2, &shape);
    Tensor::decode(&[&proto, values].concat())
}

#[test]
fn every_dtype_keeps_its_bits_through_encoding() {
    for (dtype, width) in DType::ALL.iter().filter_map(|&dtype| Some((dtype, dtype.width()?))) {
        for byte in if dtype == DType::BOOL { [0, 1, 1] } else { [0, 0x80, 0xff] } {
            let element = vec![byte; width];
            let dense = Tensor::from_bytes(dtype, &[3], element.repeat(3)).unwrap();
            let [scalar, splat] =
                [&[][..], &[3]].map(|dims| Tensor::splat(dtype, dims, &element).unwrap());
            assert!(splat.same_contents(&dense).unwrap());
            for tensor in [dense, scalar, splat] {
                let back = Tensor::decode(&encoded(&tensor)).unwrap();
                assert!(back.same_contents(&tensor).unwrap(), "{tensor} of {byte:#x}");
            }
        }
    }
}

#[test]
fn the_last_value_repeats_and_surplus_is_dropped() {
    let ints = |dims, values| decode(DType::INT8, dims, values).unwrap().integers().unwrap();
    assert_eq!(ints(&[4], b"\x3a\x02\x01\x02"), [1, 2, 2, 2]);
    assert_eq!(ints(&[1], b"\x38\xff\x01\x38\x02"), [-1]);
    assert_eq!(ints(&[2], b"\x52\x01\x07"), [0, 0]);
}

#[test]
fn a_terabyte_splat_stays_small() {
    let tensor = decode(DType::FLOAT, &[1 << 38], b"\x2d\x00\x00\x80\x3f").unwrap();
    assert!(tensor.is_splat() && encoded(&tensor).len() < 32);
    assert_eq!(tensor.bytes().unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn an_overflowing_shape_is_too_large() {
    let error = decode(DType::FLOAT, &[1 << 62, 1 << 62], b"").unwrap_err();
    assert!(error.kind() == ErrorKind::Limit && error.message().contains("too large"));
}

#[test]
fn content_must_have_the_exact_size() {
    assert_eq!(decode(DType::INT16, &[2], b"\x22\x03abc").unwrap_err().kind(), ErrorKind::Invalid);
    assert!(decode(DType::STRING, &[1 << 39], b"\x22\x02\x01a").is_err());
}

#[test]
fn string_content_is_lengths_then_bytes() {
    let tensor = decode(DType::STRING, &[2], b"\x22\x05\x01\x02abc").unwrap();
    assert_eq!(*tensor.strings().unwrap(), [&b"a"[..], b"bc"]);
    assert!(encoded(&tensor).ends_with(b"\x42\x01a\x42\x02bc"));
}

#[test]
fn a_variant_is_written_as_read() {
    let proto = b"\x08\x15\x12\x00\x7a\x03\x0a\x01T";
    assert_eq!(encoded(&Tensor::decode(proto).unwrap()), proto);
}

#[test]
fn narrow_types_widen() {
    let cases = [
        (DType::INT4, 0x0f, -1.0),
        (DType::INT4, 0xff, -1.0),
        (DType::QUINT8, 0xff, 255.0),
        (DType::FLOAT8_E4M3FN, 0x7e, 448.0),
        (DType::FLOAT8_E5M2, 0xfc, f64::NEG_INFINITY),
        (DType::FLOAT8_E4M3FNUZ, 0x7f, 240.0),
        (DType::FLOAT4_E2M1FN, 0x09, -0.5),
    ];
    for (dtype, byte, value) in cases {
        assert_eq!(dtype.widen(&[byte]), value, "{dtype}");
        assert!(!dtype.is_float() || dtype.narrow(value) == Some(vec![byte]), "{dtype}");
    }
}

#[test]
fn typed_values_are_fitted_to_the_shape() {
    let parse = |text, shape: Shape| {
        let tensor = Tensor::parse(text, DType::INT32, &shape).ok()?;
        Some((tensor.dims().to_vec(), tensor.integers().unwrap()))
    };
    assert_eq!(parse("7", Shape::UNKNOWN), Some((vec![], vec![7])));
    assert_eq!(parse("7", Shape::of([2])), Some((vec![2], vec![7, 7])));
    assert_eq!(parse("1,2,3,4", Shape::of([-1, 2])), Some((vec![2, 2], vec![1, 2, 3, 4])));
    assert_eq!(parse("[ [1], [2] ]", Shape::UNKNOWN), Some((vec![2, 1], vec![1, 2])));
    for wrong in ["[[1],[2,3]]", "1,,2", "[1", "", "1.5", "4294967296"] {
        assert_eq!(parse(wrong, Shape::UNKNOWN), None, "{wrong}");
    }
    assert_eq!(parse("1,2,3", Shape::of([2])), None);
}

#[test]
fn typed_flags_and_strings() {
    let flag = Tensor::parse("True", DType::BOOL, &Shape::UNKNOWN).unwrap();
    assert_eq!(flag.values::<bool>().unwrap(), [true]);
    let strings = |text, shape| Tensor::parse(text, DType::STRING, &shape).unwrap();
    assert_eq!(*strings("a, b", Shape::scalar()).strings().unwrap(), [b"a, b"]);
    assert_eq!(*strings("a, 'b,'", Shape::of([-1])).strings().unwrap(), [&b"a"[..], b"b,"]);
}
