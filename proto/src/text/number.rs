//! Numbers, bools and enums, between their spelling and the 64 bits that the wire format holds.

use std::io::Write;

use super::descriptor::{EnumType, FieldKind, short_name};

const QUIET_NAN_32: u32 = 0x7fc0_0000;
const QUIET_NAN_64: u64 = 0x7ff8_0000_0000_0000;

/// The bits of `text`, which came after a minus sign if `negative`. `None` if it is no such value.
#[inline]
pub fn parse(kind: FieldKind, negative: bool, text: &[u8]) -> Option<u64> {
    let signed = || integer(text).map(|n| if negative { -i128::from(n) } else { i128::from(n) });
    let int32 = || i32::try_from(signed()?).ok();
    let int64 = || i64::try_from(signed()?).ok();
    Some(match kind {
        FieldKind::Int32 => int32()? as u64,
        FieldKind::Int64 => int64()? as u64,
        FieldKind::Sint64 => int64().map(|n| (n << 1) ^ (n >> 63))? as u64,
        FieldKind::Uint32 | FieldKind::Fixed32 => u32::try_from(signed()?).ok()?.into(),
        FieldKind::Uint64 | FieldKind::Fixed64 => u64::try_from(signed()?).ok()?,
        FieldKind::Float => u64::from(narrow(float(text)?) | u32::from(negative) << 31),
        FieldKind::Double => float(text)?.to_bits() | u64::from(negative) << 63,
        FieldKind::Bool => match text {
            b"true" | b"True" | b"t" if !negative => 1,
            b"false" | b"False" | b"f" if !negative => 0,
            _ => u64::try_from(signed()?).ok().filter(|&n| n <= 1)?,
        },
        FieldKind::Enum(_) if negative => int32()? as u64,
        FieldKind::Enum(names) => value_named(names, text).or_else(int32)? as u64,
        FieldKind::String | FieldKind::Bytes | FieldKind::Message(_) => return None,
    })
}

fn value_named(names: &EnumType, text: &[u8]) -> Option<i32> {
    names.values.iter().find(|(name, _)| name.as_bytes() == text).map(|&(_, value)| value)
}

/// C's spellings, and Python's besides: `0b`, `0o` and underscores.
fn integer(text: &[u8]) -> Option<u64> {
    let (radix, digits) = match text {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'o' | b'O', digits @ ..] => (8, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        [b'0', ..] => (8, text),
        [b'1'..=b'9', ..] => (10, text),
        _ => return None,
    };
    digits.last().filter(|&&last| last != b'_')?;
    digits.iter().filter(|&&byte| byte != b'_').try_fold(0u64, |value, &byte| {
        value.checked_mul(radix.into())?.checked_add(char::from(byte).to_digit(radix)?.into())
    })
}

/// A float without its sign.
fn float(text: &[u8]) -> Option<f64> {
    // A second sign, or what reads as an octal integer.
    if let [b'+' | b'-', ..] | [b'0', b'0'..=b'9', ..] = text {
        return None;
    }
    let text = str::from_utf8(text).ok()?;
    if text.starts_with('_') {
        return None;
    }
    let lenient = || text.strip_suffix(['f', 'F']).unwrap_or(text).replace('_', "").parse().ok();
    let value: f64 = text.parse().ok().or_else(lenient)?;
    Some(if value.is_nan() { f64::from_bits(QUIET_NAN_64) } else { value })
}

/// TensorFlow reads a float as a double and rounds it again, which is not always the nearest float.
fn narrow(value: f64) -> u32 {
    if value.is_nan() { QUIET_NAN_32 } else { (value as f32).to_bits() }
}

/// What a value of this kind looks like, for an error.
pub fn description(kind: FieldKind) -> String {
    match kind {
        FieldKind::Bool => "true or false".into(),
        FieldKind::Int32 => "a 32-bit integer".into(),
        FieldKind::Int64 | FieldKind::Sint64 => "a 64-bit integer".into(),
        FieldKind::Uint32 | FieldKind::Fixed32 => "an unsigned 32-bit integer".into(),
        FieldKind::Uint64 | FieldKind::Fixed64 => "an unsigned 64-bit integer".into(),
        FieldKind::Enum(names) => format!("a {}", short_name(names.name)),
        _ => "a number".into(),
    }
}

/// Whether these are the bits of a NaN other than the two that `nan` and `-nan` stand for.
pub fn has_nan_payload(kind: FieldKind, bits: u64) -> bool {
    match kind {
        FieldKind::Float => {
            f32::from_bits(bits as u32).is_nan() && (bits as u32) << 1 != QUIET_NAN_32 << 1
        }
        FieldKind::Double => f64::from_bits(bits).is_nan() && bits << 1 != QUIET_NAN_64 << 1,
        _ => false,
    }
}

/// Appends a spelling that [`parse`], and TensorFlow, turn back into the same value.
pub fn print(kind: FieldKind, bits: u64, out: &mut Vec<u8>) {
    let written = match kind {
        FieldKind::Bool => write!(out, "{}", bits != 0),
        FieldKind::Int32 => write!(out, "{}", bits as i32),
        FieldKind::Int64 => write!(out, "{}", bits as i64),
        FieldKind::Sint64 => write!(out, "{}", (bits >> 1) as i64 ^ -((bits & 1) as i64)),
        FieldKind::Uint32 => write!(out, "{}", bits as u32),
        FieldKind::Enum(names) => {
            match names.values.iter().find(|&&(_, value)| value == bits as i32) {
                Some((name, _)) => out.write_all(name.as_bytes()),
                None => write!(out, "{}", bits as i32),
            }
        }
        FieldKind::Float => print_float(f32::from_bits(bits as u32), out),
        FieldKind::Double => match f64::from_bits(bits) {
            value if value.is_nan() => out.write_all(nan(value.is_sign_negative())),
            value => write!(out, "{value:?}"),
        },
        _ => write!(out, "{bits}"),
    };
    written.expect("writing to a Vec cannot fail");
}

fn print_float(value: f32, out: &mut Vec<u8>) -> std::io::Result<()> {
    if value.is_nan() {
        return out.write_all(nan(value.is_sign_negative()));
    }
    if value.is_sign_negative() {
        out.push(b'-');
    }
    let (start, size) = (out.len(), value.abs());
    write!(out, "{size:?}")?;
    // The shortest spelling may not survive being rounded twice. Nine digits always do.
    if float(&out[start..]).map(narrow) != Some(size.to_bits()) {
        out.truncate(start);
        write!(out, "{size:.8e}")?;
    }
    Ok(())
}

fn nan(negative: bool) -> &'static [u8] {
    if negative { b"-nan" } else { b"nan" }
}
