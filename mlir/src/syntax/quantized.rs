//! `!quant.uniform<STORAGE<MIN:MAX>:EXPRESSED:AXIS, {SCALE:ZERO, ...}>`.

use graphfrost_base::{Result, err};
use graphfrost_ir::quantized::{Quantized, QuantizedStep, Storage};

use super::MlirParser;
use super::dense::integer;

impl MlirParser<'_> {
    /// What follows `!quant.uniform`. `None`, with nothing taken, for a type that is only carried
    /// along: one that is stored in floats, or has a scale for each block.
    pub(super) fn quantized(&mut self) -> Result<Option<Quantized>> {
        let start = (self.at, self.last_end);
        let quantized = self.integer_quantized()?;
        if quantized.is_none() {
            (self.at, self.last_end) = start;
        }
        Ok(quantized)
    }

    fn integer_quantized(&mut self) -> Result<Option<Quantized>> {
        self.expect("<")?;
        let at = self.at;
        let Some(storage) = storage(self.word("a storage type")?) else { return Ok(None) };
        let (whole, mut range) = (storage.range(), storage.range());
        if self.eat("<") {
            let least = self.signed()?;
            self.expect(":")?;
            range = least..=self.signed()?;
            self.expect(">")?;
        }
        if range.is_empty() || !whole.contains(range.start()) || !whole.contains(range.end()) {
            let error = err!(Invalid, "the range of this quantized type does not fit its storage");
            return Err(self.blame(at, error));
        }
        self.expect(":")?;
        let expressed = self.word("a float type")?.to_owned();
        let has_axis = self.eat(":");
        if has_axis && self.peek() == b'{' {
            return Ok(None);
        }
        let axis = if has_axis { Some(self.decimal()?) } else { None };
        self.expect(",")?;
        let steps = if has_axis {
            self.expect("{")?;
            let steps = self.separated(Self::step)?;
            self.expect("}")?;
            steps
        } else {
            vec![self.step()?]
        };
        self.expect(">")?;
        Ok(Some(Quantized { storage, range, expressed, axis, steps }))
    }

    fn step(&mut self) -> Result<QuantizedStep> {
        let (at, literal) = (self.at, self.number()?);
        // MLIR prints a double's bits where its short decimal would not read back.
        let scale = match literal.strip_prefix("0x") {
            Some(bits) => u64::from_str_radix(bits, 16).ok().map(f64::from_bits),
            None => literal.parse().ok(),
        };
        let Some(scale) = scale.filter(|scale: &f64| scale.is_finite()) else {
            return Err(self.blame(at, err!(Invalid, "the scale {literal} is not a finite number")));
        };
        let zero_point = if self.eat(":") { self.signed()? } else { 0 };
        Ok(QuantizedStep { scale: scale.to_bits(), zero_point })
    }

    fn signed(&mut self) -> Result<i64> {
        let (at, literal) = (self.at, self.number()?);
        let number = integer(literal).and_then(|number| number.try_into().ok());
        number.ok_or_else(|| self.blame(at, err!(Invalid, "{literal} is not a 64-bit integer")))
    }
}

fn storage(name: &str) -> Option<Storage> {
    let (kind, bits) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let is_signed = match kind {
        "i" | "si" => true,
        "u" | "ui" => false,
        _ => return None,
    };
    Some(Storage { is_signed, bits: bits.parse().ok().filter(|bits| (1..=32).contains(bits))? })
}
