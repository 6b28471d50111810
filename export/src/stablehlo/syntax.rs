//! Types, constants and strings, as MLIR spells them.

use std::fmt::{self, Display, Write};

use graphfrost_ir::{DType, Tensor};

/// A tensor's type.
#[derive(Clone, PartialEq, Eq)]
pub struct Shaped {
    pub dtype: DType,
    pub dims: Vec<i64>,
}

impl Shaped {
    pub fn new(dtype: DType, dims: impl Into<Vec<i64>>) -> Self {
        Self { dtype, dims: dims.into() }
    }

    pub fn is_empty(&self) -> bool {
        self.dims.contains(&0)
    }
}

impl Display for Shaped {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("tensor<")?;
        self.dims.iter().try_for_each(|size| write!(out, "{size}x"))?;
        let bits = self.dtype.bits().unwrap_or(0);
        match self.dtype {
            DType::BOOL => write!(out, "i1>"),
            DType::BFLOAT16 => write!(out, "bf16>"),
            dtype if dtype.is_complex() => write!(out, "complex<f{}>>", bits / 2),
            dtype if dtype.is_float() => write!(out, "f{bits}>"),
            dtype if dtype.is_signed() => write!(out, "i{bits}>"),
            _ => write!(out, "ui{bits}>"),
        }
    }
}

pub fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

/// An `array<i64>` attribute.
pub fn array(items: impl IntoIterator<Item = impl Display>) -> String {
    match joined(items) {
        items if items.is_empty() => "array<i64>".into(),
        items => format!("array<i64: {items}>"),
    }
}

/// A string literal. A byte that is not plain ASCII is written as its number.
pub fn string(text: &str) -> String {
    let mut literal = String::from('"');
    for byte in text.bytes() {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => literal.push(byte.into()),
            _ => write!(literal, "\\{byte:02X}").expect("a string takes any text"),
        }
    }
    literal + "\""
}

/// A raw element. A float that no decimal gives back exactly is written as its bits.
pub fn element(dtype: DType, raw: &[u8]) -> String {
    let text = dtype.format_element(raw);
    if !dtype.is_float() {
        return text;
    }
    // MLIR reads a decimal as a double, and wants a point in it.
    let is_exact = text
        .parse()
        .ok()
        .filter(|it: &f64| it.is_finite())
        .and_then(|it| dtype.narrow(it))
        .as_deref()
        == Some(raw);
    match text.split_once('e') {
        _ if !is_exact => {
            raw.iter().rev().fold("0x".into(), |text, byte| format!("{text}{byte:02X}"))
        }
        Some((digits, exponent)) if !digits.contains('.') => format!("{digits}.0e{exponent}"),
        _ => text,
    }
}

/// What stands in `dense<...>`, if the tensor is simple enough to be read by people.
pub fn readable(tensor: &Tensor) -> Option<String> {
    const MOST_LISTED: u64 = 8;
    let dtype = tensor.dtype();
    if tensor.is_empty() {
        return Some(String::new());
    }
    if let Some(raw) = tensor.splat_element() {
        return Some(element(dtype, raw));
    }
    if tensor.dims().len() > 1 || tensor.len() > MOST_LISTED {
        return None;
    }
    let bytes = tensor.bytes().ok()?;
    let listed = joined(bytes.chunks(dtype.width()?).map(|raw| element(dtype, raw)));
    Some(if tensor.dims().is_empty() { listed } else { format!("[{listed}]") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_reads_back_to_its_bits() {
        let spelled = [0.1, -0.0, 1e-7, 3e38, f32::INFINITY]
            .map(|it: f32| element(DType::FLOAT, &it.to_le_bytes()));
        assert_eq!(spelled, ["0.1", "-0.0", "1.0e-7", "3.0e38", "0x7F800000"]);
    }

    #[test]
    fn a_name_cannot_end_its_string() {
        assert_eq!(string("a\"\\\né"), r#""a\22\5C\0A\C3\A9""#);
    }
}
