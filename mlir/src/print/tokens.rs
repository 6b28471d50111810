//! Strings, names, numbers and types: the parts that need no printer.

use graphfrost_ir::{DType, Shape, Type};

use crate::spelling::{self, UNKNOWN_ELEMENT, continues_identifier, starts_identifier};

pub fn put_string(text: &mut String, bytes: impl AsRef<[u8]>) {
    text.push('"');
    for &byte in bytes.as_ref() {
        match byte {
            b'\\' => text.push_str("\\\\"),
            b' '..=b'~' if byte != b'"' => text.push(byte.into()),
            _ => put!(*text, "\\{byte:02X}"),
        }
    }
    text.push('"');
}

/// A key or a symbol's name, in quotes only if it needs them.
pub fn put_name(text: &mut String, name: &str) {
    if name.bytes().next().is_some_and(starts_identifier) && name.bytes().all(continues_identifier)
    {
        text.push_str(name);
    } else {
        put_string(text, name);
    }
}

pub fn put_hex(text: &mut String, bytes: &[u8]) {
    let digit = |nibble: u8| char::from(b"0123456789ABCDEF"[usize::from(nibble)]);
    text.extend(bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]));
}

/// A raw element, or a string.
pub fn put_element(text: &mut String, dtype: DType, raw: &[u8]) {
    if dtype == DType::STRING {
        put_string(text, raw);
    } else if dtype.is_complex() {
        for (mark, part) in ['(', ','].into_iter().zip(raw.chunks(raw.len() / 2)) {
            text.push(mark);
            put_float(text, dtype.component(), part);
        }
        text.push(')');
    } else if dtype.is_float() {
        put_float(text, dtype, raw);
    } else {
        text.push_str(&dtype.format_element(raw));
    }
}

/// In decimal if that reads back to the same bits by way of a double, as MLIR reads it.
fn put_float(text: &mut String, dtype: DType, raw: &[u8]) {
    let decimal = dtype.format_element(raw);
    let value = decimal.parse().ok().filter(|value: &f64| value.is_finite());
    if value.and_then(|value| dtype.narrow(value)).as_deref() != Some(raw) {
        text.push_str("0x");
        for &byte in raw.iter().rev() {
            put_hex(text, &[byte]);
        }
        return;
    }
    text.push_str(&if decimal.contains('.') { decimal } else { decimal.replace('e', ".0e") });
}

/// `*`, or the sizes with an `x` between them.
pub fn put_shape(text: &mut String, shape: &Shape) {
    let Some(dims) = shape.dims() else { return text.push('*') };
    for (index, &size) in dims.iter().enumerate() {
        text.push_str(if index > 0 { "x" } else { "" });
        if size < 0 { text.push('?') } else { put!(*text, "{size}") }
    }
}

pub fn put_type(text: &mut String, ty: &Type) {
    if let Some(spelled) = ty.foreign_spelling() {
        return text.push_str(spelled);
    }
    text.push_str("tensor<");
    put_shape(text, &ty.shape);
    text.push_str(if ty.shape.rank() == Some(0) { "" } else { "x" });
    let ref_element = if ty.is_ref { ty.dtype.and_then(spelling::ref_element) } else { None };
    match (ty.quantized(), ref_element) {
        (Some(element), _) => put!(*text, "{element}"),
        (_, Some(name)) => put!(*text, "!tf_type.{name}"),
        _ => text.push_str(ty.dtype.and_then(spelling::element).unwrap_or(UNKNOWN_ELEMENT)),
    }
    if !ty.subtypes().is_empty() && !ty.is_ref {
        text.push('<');
        put_types(text, ty.subtypes());
        text.push('>');
    }
    text.push('>');
}

pub fn put_types<'t>(text: &mut String, types: impl IntoIterator<Item = &'t Type>) {
    for (index, ty) in types.into_iter().enumerate() {
        text.push_str(if index > 0 { ", " } else { "" });
        put_type(text, ty);
    }
}

pub fn type_text(ty: &Type) -> String {
    let mut text = String::new();
    put_type(&mut text, ty);
    text
}
