//! `dense<...> : tensor<...>`. The type comes last, so the elements are skipped and then read.

use graphfrost_base::{Result, err};
use graphfrost_ir::{Attr, DType, Tensor, Type};

use super::scanner::hex_byte;
use super::{MlirParser, ParsedAttr, Ty};

/// The elements read so far: strings, or else raw bytes.
struct DenseElements {
    dtype: DType,
    raw: Vec<u8>,
    strings: Vec<Vec<u8>>,
}

impl MlirParser<'_> {
    pub(super) fn dense(&mut self) -> Result<ParsedAttr> {
        let body = self.at;
        self.skip_angles()?;
        self.expect(":")?;
        let Ty::Tensor(Type { dtype: Some(dtype), shape, .. }) = self.ty()? else {
            return Ok(ParsedAttr::Other);
        };
        if dtype != DType::STRING && dtype.width().is_none() {
            return Ok(ParsedAttr::Other);
        }
        let dims = shape.dims().ok_or_else(|| err!(Invalid, "a tensor's shape must be known"))?;
        let after = (self.at, self.last_end);
        self.at = body;
        self.expect("<")?;
        let tensor = self.tensor(dtype, dims)?;
        self.expect(">")?;
        (self.at, self.last_end) = after;
        Ok(ParsedAttr::Exact(Attr::Tensor(tensor)))
    }

    fn tensor(&mut self, dtype: DType, dims: &[i64]) -> Result<Tensor> {
        let mut elements = DenseElements { dtype, raw: Vec::new(), strings: Vec::new() };
        match self.peek() {
            b'>' => {}
            b'[' => self.rows(dims, &mut elements)?,
            b'"' if dtype != DType::STRING => return from_raw(dtype, dims, self.hex_string()?),
            _ => {
                self.element(&mut elements)?;
                return Tensor::splat(dtype, dims, elements.strings.pop().unwrap_or(elements.raw));
            }
        }
        match dtype {
            DType::STRING => Tensor::from_strings(dims, elements.strings),
            _ => Tensor::from_bytes(dtype, dims, elements.raw),
        }
    }

    /// Nested lists of shape `dims`. Recurses once for each dimension, and those are limited.
    fn rows(&mut self, dims: &[i64], elements: &mut DenseElements) -> Result<()> {
        let Some((&size, inner)) = dims.split_first() else { return self.element(elements) };
        let at = self.at;
        self.expect("[")?;
        let found = self.list("]", |parser| parser.rows(inner, elements))?.len();
        if found as i64 != size {
            let error =
                err!(Invalid, "this list has a length of {found}, but its type says {size}");
            return Err(self.blame(at, error));
        }
        Ok(())
    }

    fn element(&mut self, elements: &mut DenseElements) -> Result<()> {
        match elements.dtype {
            DType::STRING => self.string().map(|string| elements.strings.push(string)),
            dtype if dtype.is_complex() => {
                for mark in ["(", ","] {
                    self.expect(mark)?;
                    self.scalar(dtype.component(), &mut elements.raw)?;
                }
                self.expect(")")
            }
            dtype => self.scalar(dtype, &mut elements.raw),
        }
    }

    fn scalar(&mut self, dtype: DType, raw: &mut Vec<u8>) -> Result<()> {
        let at = self.at;
        let literal = match dtype {
            DType::BOOL if self.eat_word("true") => "1",
            DType::BOOL if self.eat_word("false") => "0",
            _ => self.number()?,
        };
        raw_element(literal, dtype, raw).map_err(|error| self.blame(at, error))
    }

    /// The bytes of `"0x..."`.
    pub(super) fn hex_string(&mut self) -> Result<Vec<u8>> {
        let at = self.at;
        let digits = self.raw_string()?.strip_prefix(b"0x").filter(|digits| digits.len() % 2 == 0);
        let bytes = digits.and_then(|digits| {
            digits.chunks_exact(2).map(|pair| hex_byte(pair[0], pair[1])).collect()
        });
        bytes
            .ok_or_else(|| self.blame(at, err!(Damaged, "expected \"0x\" and pairs of hex digits")))
    }
}

/// A tensor from all its raw elements, or from one that fills it.
fn from_raw(dtype: DType, dims: &[i64], mut raw: Vec<u8>) -> Result<Tensor> {
    let len = Tensor::count_elements(dims)?;
    if dtype == DType::BOOL {
        // Earlier releases of MLIR packed eight to a byte. These three single bytes are splats.
        if !matches!(raw[..], [] | [0 | 1 | 0xff]) && raw.len() as u64 == len.div_ceil(8) {
            raw = (0..len as usize).map(|index| raw[index / 8] >> (index % 8) & 1).collect();
        }
        for byte in &mut raw {
            *byte = (*byte != 0).into();
        }
    }
    if Some(raw.len()) == dtype.width() {
        Tensor::splat(dtype, dims, raw)
    } else {
        Tensor::from_bytes(dtype, dims, raw)
    }
}

pub(super) fn integer(literal: &str) -> Option<i128> {
    let (sign, digits) = literal.strip_prefix('-').map_or((1, literal), |digits| (-1, digits));
    let (digits, radix) = digits.strip_prefix("0x").map_or((digits, 10), |digits| (digits, 16));
    Some(sign * i128::from(u64::from_str_radix(digits, radix).ok()?))
}

/// Appends a number as a raw element. For a float, hexadecimal gives the bits.
pub(super) fn raw_element(literal: &str, dtype: DType, raw: &mut Vec<u8>) -> Result<()> {
    let misfit = || err!(Invalid, "{literal} is not a value of type {dtype}");
    if dtype.is_float() && !literal.starts_with("0x") {
        raw.extend(literal.parse().ok().and_then(|value| dtype.narrow(value)).ok_or_else(misfit)?);
        return Ok(());
    }
    let bits = match dtype {
        DType::BOOL => 1,
        _ if dtype.is_complex() => return Err(misfit()),
        _ => dtype.bits().ok_or_else(misfit)?,
    };
    // MLIR's integers are signless: 255 and -1 are the same `i8`.
    let lowest = if dtype.is_signed() { -(1 << (bits - 1)) } else { 0 };
    let value = integer(literal).filter(|value| (lowest..1 << bits).contains(value));
    dtype.put_bits(value.ok_or_else(misfit)? as u64, raw);
    Ok(())
}
