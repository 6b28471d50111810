//! MLIR's `!quant.uniform` element types, held by value so that two spellings of one type are equal.

use std::fmt;
use std::ops::RangeInclusive;

/// A stored integer `q` means `scale * (q - zero_point)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Quantized {
    pub storage: Storage,
    /// The part of the storage's range that is used.
    pub range: RangeInclusive<i64>,
    /// The float type that the integers stand for, as MLIR spells it.
    pub expressed: String,
    /// The axis along which each index has a step of its own. Without one there is a single step.
    pub axis: Option<u32>,
    pub steps: Vec<QuantizedStep>,
}

/// An integer of at most 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Storage {
    pub is_signed: bool,
    pub bits: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct QuantizedStep {
    /// The bits of a finite `f64`.
    pub scale: u64,
    pub zero_point: i64,
}

impl Storage {
    pub fn range(self) -> RangeInclusive<i64> {
        let count = 1 << self.bits;
        if self.is_signed { -count / 2..=count / 2 - 1 } else { 0..=count - 1 }
    }
}

/// The shortest spelling, which leaves out a whole range and a zero point of 0.
impl fmt::Display for Quantized {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Storage { is_signed, bits } = self.storage;
        write!(f, "!quant.uniform<{}{bits}", if is_signed { 'i' } else { 'u' })?;
        if self.range != self.storage.range() {
            write!(f, "<{}:{}>", self.range.start(), self.range.end())?;
        }
        let steps = Vec::from_iter(self.steps.iter().map(ToString::to_string)).join(",");
        match self.axis {
            Some(axis) => write!(f, ":{}:{axis}, {{{steps}}}>", self.expressed),
            None => write!(f, ":{}, {steps}>", self.expressed),
        }
    }
}

impl fmt::Display for QuantizedStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // To MLIR, a number without a point is an integer.
        let scale = format!("{:?}", f64::from_bits(self.scale));
        f.write_str(&if scale.contains('.') { scale } else { scale.replace('e', ".0e") })?;
        if self.zero_point == 0 { Ok(()) } else { write!(f, ":{}", self.zero_point) }
    }
}
