//! Single raw elements: as Rust values, as wide numbers, and as text.

use graphfrost_base::{Result, err, quoted};
use half::{bf16, f16};

use crate::DType;

/// A Rust type that holds one element of a dtype.
pub trait Element: Copy + Send + Sync + 'static {
    const DTYPE: DType;

    /// Panics unless `raw` is one element long.
    fn from_raw(raw: &[u8]) -> Self;

    fn put_raw(self, out: &mut Vec<u8>);
}

macro_rules! elements {
    ($($rust:ty => $dtype:ident),+) => {$(
        impl Element for $rust {
            const DTYPE: DType = DType::$dtype;

            #[inline]
            fn from_raw(raw: &[u8]) -> Self {
                Self::from_le_bytes(raw.try_into().expect("one element"))
            }

            #[inline]
            fn put_raw(self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_le_bytes());
            }
        }
    )+};
}

elements!(i8 => INT8, i16 => INT16, i32 => INT32, i64 => INT64);
elements!(u8 => UINT8, u16 => UINT16, u32 => UINT32, u64 => UINT64);
elements!(f16 => HALF, bf16 => BFLOAT16, f32 => FLOAT, f64 => DOUBLE);

impl Element for bool {
    const DTYPE: DType = DType::BOOL;

    fn from_raw(raw: &[u8]) -> Self {
        u8::from_raw(raw) != 0
    }

    fn put_raw(self, out: &mut Vec<u8>) {
        out.push(self.into());
    }
}

pub(super) fn to_raw<T: Element>(values: &[T]) -> Vec<u8> {
    let mut raw = Vec::with_capacity(size_of_val(values));
    for value in values {
        value.put_raw(&mut raw);
    }
    raw
}

impl DType {
    /// A raw element's value. A complex number gives its modulus: compare its
    /// [components](Self::component) instead. A type with no width gives NaN.
    #[inline]
    pub fn widen(self, raw: &[u8]) -> f64 {
        match self {
            Self::FLOAT => f32::from_raw(raw).into(),
            Self::DOUBLE => f64::from_raw(raw),
            Self::HALF => f16::from_raw(raw).into(),
            Self::BFLOAT16 => bf16::from_raw(raw).into(),
            Self::COMPLEX64 | Self::COMPLEX128 => {
                let (real, imaginary) = raw.split_at(raw.len() / 2);
                self.component().widen(real).hypot(self.component().widen(imaginary))
            }
            _ if self.is_integral() => self.integer(raw) as f64,
            _ => TinyFloat::of(self).map_or(f64::NAN, |format| format.value(raw[0])),
        }
    }

    /// The raw element of a float type that is nearest to `value`, with ties to even.
    /// None for other types, and if an 8- or 4-bit float has nothing near.
    pub fn narrow(self, value: f64) -> Option<Vec<u8>> {
        Some(match self {
            Self::FLOAT => to_raw(&[value as f32]),
            Self::DOUBLE => to_raw(&[value]),
            Self::HALF => to_raw(&[f16::from_f64(value)]),
            Self::BFLOAT16 => to_raw(&[bf16::from_f64(value)]),
            _ => vec![TinyFloat::of(self)?.nearest(value)?],
        })
    }

    /// The raw element of a float, an integer or a `bool` that is nearest to `number`.
    pub fn nearest(self, number: f64) -> Result<Vec<u8>> {
        let bits = self.bits().unwrap_or(0);
        let raw = if self.is_float() {
            self.narrow(number)
        } else if self == Self::BOOL {
            Some(vec![u8::from(number != 0.0)])
        } else if self.is_integer() && bits >= 8 {
            let least = if self.is_signed() { -1i128 << (bits - 1) } else { 0 };
            let whole = (number as i128).clamp(least, least + (1 << bits) - 1);
            Some(whole.to_le_bytes()[..bits as usize / 8].to_vec())
        } else {
            None
        };
        raw.ok_or_else(|| err!(Unsupported, "it computes with {self}"))
    }

    /// A raw element, or a string, as people write it. Floats read back to the same value.
    pub fn format_element(self, raw: &[u8]) -> String {
        match self {
            Self::BOOL => bool::from_raw(raw).to_string(),
            Self::STRING => quoted(&String::from_utf8_lossy(raw)).to_string(),
            Self::DOUBLE => format!("{:?}", f64::from_raw(raw)),
            _ if self.is_float() => format!("{:?}", self.widen(raw) as f32),
            _ if self.is_integral() => self.integer(raw).to_string(),
            _ if self.is_complex() => {
                let (real, imaginary) = raw.split_at(raw.len() / 2);
                let [real, imaginary] =
                    [real, imaginary].map(|part| self.component().format_element(part));
                let plus = if imaginary.starts_with('-') { "" } else { "+" };
                format!("{real}{plus}{imaginary}j")
            }
            _ => format!("<{self}>"),
        }
    }

    /// Whether two runs of raw elements have the same bits, leaving aside those that pad a byte.
    pub fn same_elements(self, a: &[u8], b: &[u8]) -> bool {
        match self.bits() {
            Some(bits @ ..8) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| (a ^ b) << (8 - bits) == 0)
            }
            _ => a == b,
        }
    }

    /// Whether elements are whole numbers: integers, quantized integers or `bool`.
    pub fn is_integral(self) -> bool {
        self.is_integer() || self.is_quantized() || self == Self::BOOL
    }

    /// The exact value of a raw element of an [integral](Self::is_integral) type.
    pub fn integer(self, raw: &[u8]) -> i128 {
        let unused = 64 - self.bits().unwrap_or(64).min(64);
        let top_aligned = bit_pattern(raw) << unused;
        match self {
            Self::BOOL => (top_aligned != 0).into(),
            _ if self.is_signed() => (top_aligned as i64 >> unused).into(),
            _ => (top_aligned >> unused).into(),
        }
    }

    /// Appends a raw element made of as many of the low bits of `pattern` as the type has.
    pub fn put_bits(self, pattern: u64, out: &mut Vec<u8>) {
        let bits = self.bits().unwrap_or(64).min(64);
        let kept = pattern & (u64::MAX >> (64 - bits));
        out.extend_from_slice(&kept.to_le_bytes()[..bits.div_ceil(8) as usize]);
    }
}

/// Up to eight little-endian bytes as a number.
pub(super) fn bit_pattern(raw: &[u8]) -> u64 {
    raw.iter().rev().fold(0, |pattern, &byte| pattern << 8 | u64::from(byte))
}

/// A float format of at most eight bits.
struct TinyFloat {
    exponent_bits: u8,
    mantissa_bits: u8,
    bias: i32,
    specials: Specials,
}

/// Which bit patterns are not finite numbers.
enum Specials {
    /// The highest exponent holds infinities and NaNs.
    Ieee,
    AllOnesIsNan,
    MinusZeroIsNan,
    None,
}

impl TinyFloat {
    fn of(dtype: DType) -> Option<Self> {
        let (exponent_bits, mantissa_bits, bias, specials) = match dtype {
            DType::FLOAT8_E5M2 => (5, 2, 15, Specials::Ieee),
            DType::FLOAT8_E4M3FN => (4, 3, 7, Specials::AllOnesIsNan),
            DType::FLOAT8_E4M3FNUZ => (4, 3, 8, Specials::MinusZeroIsNan),
            DType::FLOAT8_E4M3B11FNUZ => (4, 3, 11, Specials::MinusZeroIsNan),
            DType::FLOAT8_E5M2FNUZ => (5, 2, 16, Specials::MinusZeroIsNan),
            DType::FLOAT4_E2M1FN => (2, 1, 1, Specials::None),
            _ => return None,
        };
        Some(Self { exponent_bits, mantissa_bits, bias, specials })
    }

    fn sign_bit(&self) -> u8 {
        1 << (self.exponent_bits + self.mantissa_bits)
    }

    fn value(&self, byte: u8) -> f64 {
        let (negative, unsigned) = (byte & self.sign_bit() != 0, byte & (self.sign_bit() - 1));
        let implied_one = 1 << self.mantissa_bits;
        let (exponent, mantissa) = (unsigned / implied_one, unsigned % implied_one);
        let highest = exponent == (1 << self.exponent_bits) - 1;
        let magnitude = match self.specials {
            Specials::Ieee if highest && mantissa == 0 => f64::INFINITY,
            Specials::Ieee if highest => f64::NAN,
            Specials::AllOnesIsNan if unsigned == self.sign_bit() - 1 => f64::NAN,
            Specials::MinusZeroIsNan if negative && unsigned == 0 => f64::NAN,
            _ => {
                let significand = if exponent == 0 { mantissa } else { mantissa + implied_one };
                let scale = i32::from(exponent.max(1)) - self.bias - i32::from(self.mantissa_bits);
                f64::from(significand) * 2f64.powi(scale)
            }
        };
        if negative { -magnitude } else { magnitude }
    }

    /// There are so few patterns that trying each is simplest.
    fn nearest(&self, value: f64) -> Option<u8> {
        let mut patterns = 0..=self.sign_bit() | (self.sign_bit() - 1);
        if value.is_nan() {
            return patterns.rfind(|&byte| self.value(byte).is_nan());
        }
        if value.is_infinite() {
            return patterns.find(|&byte| self.value(byte) == value);
        }
        let finite = patterns.filter(|&byte| self.value(byte).is_finite());
        finite.clone().find(|&byte| self.value(byte) >= value.abs())?;
        finite.min_by_key(|&byte| {
            let candidate = self.value(byte);
            let other_sign = candidate.is_sign_negative() != value.is_sign_negative();
            // The bits of floats that are not negative sort as the floats do.
            ((candidate - value).abs().to_bits(), byte & 1, other_sign)
        })
    }
}
