//! Element types.

use std::borrow::Cow;
use std::fmt;
use std::num::NonZeroI32;

/// One of TensorFlow's `DataType`s, never a ref type. Numbers from a later TensorFlow are carried.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DType(NonZeroI32);

/// A ref type's number is its base type's plus this.
const REF_OFFSET: i32 = 100;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Bool,
    Signed,
    Unsigned,
    QuantizedSigned,
    QuantizedUnsigned,
    Float,
    Complex,
    Object,
}

struct DTypeInfo {
    proto_name: &'static str,
    name: &'static str,
    class: Class,
    bits: u32,
}

macro_rules! dtypes {
    ($($constant:ident = $number:literal, $name:literal, $class:ident, $bits:literal;)+) => {
        impl DType {
            $(pub const $constant: Self = Self(NonZeroI32::new($number).unwrap());)+

            /// Every type that this version knows, by number.
            pub const ALL: &[Self] = &[$(Self::$constant),+];

            fn facts(self) -> Option<&'static DTypeInfo> {
                match self.to_proto() {
                    $($number => Some(&DTypeInfo {
                        proto_name: concat!("DT_", stringify!($constant)),
                        name: $name,
                        class: Class::$class,
                        bits: $bits,
                    }),)+
                    _ => None,
                }
            }
        }
    };
}

dtypes! {
    FLOAT = 1, "float32", Float, 32;
    DOUBLE = 2, "float64", Float, 64;
    INT32 = 3, "int32", Signed, 32;
    UINT8 = 4, "uint8", Unsigned, 8;
    INT16 = 5, "int16", Signed, 16;
    INT8 = 6, "int8", Signed, 8;
    STRING = 7, "string", Object, 0;
    COMPLEX64 = 8, "complex64", Complex, 64;
    INT64 = 9, "int64", Signed, 64;
    BOOL = 10, "bool", Bool, 8;
    QINT8 = 11, "qint8", QuantizedSigned, 8;
    QUINT8 = 12, "quint8", QuantizedUnsigned, 8;
    QINT32 = 13, "qint32", QuantizedSigned, 32;
    BFLOAT16 = 14, "bfloat16", Float, 16;
    QINT16 = 15, "qint16", QuantizedSigned, 16;
    QUINT16 = 16, "quint16", QuantizedUnsigned, 16;
    UINT16 = 17, "uint16", Unsigned, 16;
    COMPLEX128 = 18, "complex128", Complex, 128;
    HALF = 19, "float16", Float, 16;
    RESOURCE = 20, "resource", Object, 0;
    VARIANT = 21, "variant", Object, 0;
    UINT32 = 22, "uint32", Unsigned, 32;
    UINT64 = 23, "uint64", Unsigned, 64;
    FLOAT8_E5M2 = 24, "float8_e5m2", Float, 8;
    FLOAT8_E4M3FN = 25, "float8_e4m3fn", Float, 8;
    FLOAT8_E4M3FNUZ = 26, "float8_e4m3fnuz", Float, 8;
    FLOAT8_E4M3B11FNUZ = 27, "float8_e4m3b11fnuz", Float, 8;
    FLOAT8_E5M2FNUZ = 28, "float8_e5m2fnuz", Float, 8;
    INT4 = 29, "int4", Signed, 4;
    UINT4 = 30, "uint4", Unsigned, 4;
    INT2 = 31, "int2", Signed, 2;
    UINT2 = 32, "uint2", Unsigned, 2;
    FLOAT4_E2M1FN = 33, "float4_e2m1fn", Float, 4;
}

impl DType {
    /// The base type of a `DataType` number, and whether it was a ref type. None for `DT_INVALID`.
    pub fn from_proto(number: i32) -> Option<(Self, bool)> {
        let is_ref = (REF_OFFSET + 1..2 * REF_OFFSET).contains(&number);
        Some((Self(NonZeroI32::new(if is_ref { number - REF_OFFSET } else { number })?), is_ref))
    }

    pub fn to_proto(self) -> i32 {
        self.0.get()
    }

    /// `DT_FLOAT`. An unknown type gives its number, as in the text format.
    pub fn proto_name(self) -> Cow<'static, str> {
        self.facts().map_or_else(|| self.0.to_string().into(), |facts| facts.proto_name.into())
    }

    /// The inverse of [`Self::proto_name`], and whether the name ended in `_REF`.
    pub fn from_proto_name(name: &str) -> Option<(Self, bool)> {
        let base = name.strip_suffix("_REF");
        match Self::find(|facts| facts.proto_name == base.unwrap_or(name)) {
            Some(dtype) => Some((dtype, base.is_some())),
            None => Self::from_proto(name.parse().ok()?),
        }
    }

    /// Bits that carry an element's value. None for strings, resources, variants and unknown types.
    pub fn bits(self) -> Option<u32> {
        self.facts().map(|facts| facts.bits).filter(|&bits| bits > 0)
    }

    /// Bytes that an element takes. Types of under eight bits are not packed.
    pub fn width(self) -> Option<usize> {
        self.bits().map(|bits| bits.div_ceil(8) as usize)
    }

    /// The type of a complex number's two parts. Any other type is its own.
    pub fn component(self) -> Self {
        match self {
            Self::COMPLEX64 => Self::FLOAT,
            Self::COMPLEX128 => Self::DOUBLE,
            other => other,
        }
    }

    pub fn is_float(self) -> bool {
        self.is(&[Class::Float])
    }

    /// Quantized types do not count, as in TensorFlow.
    pub fn is_integer(self) -> bool {
        self.is(&[Class::Signed, Class::Unsigned])
    }

    pub fn is_quantized(self) -> bool {
        self.is(&[Class::QuantizedSigned, Class::QuantizedUnsigned])
    }

    /// Whether this is an integer or quantized type with a sign.
    pub fn is_signed(self) -> bool {
        self.is(&[Class::Signed, Class::QuantizedSigned])
    }

    pub fn is_complex(self) -> bool {
        self.is(&[Class::Complex])
    }

    fn is(self, classes: &[Class]) -> bool {
        self.facts().is_some_and(|facts| classes.contains(&facts.class))
    }

    fn find(matches: impl Fn(&DTypeInfo) -> bool) -> Option<Self> {
        Self::ALL.iter().copied().find(|dtype| dtype.facts().is_some_and(&matches))
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.facts() {
            Some(facts) => f.pad(facts.name),
            None => f.pad(&format!("dtype{}", self.0)),
        }
    }
}

impl fmt::Debug for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ref_type_is_its_base_and_a_flag() {
        assert_eq!(DType::from_proto(103), Some((DType::INT32, true)));
        assert_eq!(DType::from_proto_name("DT_HALF_REF"), Some((DType::HALF, true)));
        assert_eq!(DType::from_proto(0), None);
    }

    #[test]
    fn a_future_type_is_carried() {
        let (future, _) = DType::from_proto(57).unwrap();
        assert_eq!((future.to_proto(), future.width()), (57, None));
        assert_eq!(DType::from_proto_name(&future.proto_name()), Some((future, false)));
    }

    #[test]
    fn names_lead_back_to_their_types() {
        for &dtype in DType::ALL {
            assert_eq!(DType::from_proto_name(&dtype.proto_name()), Some((dtype, false)));
        }
    }
}
