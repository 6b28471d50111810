//! Finds NaNs and infinities, in flat memory.
//!
//! A tensor that cannot be read is passed over: its damage is a fault of its own.

use graphfrost_base::{Error, Result, count, map_in_parallel, quoted};
use graphfrost_checkpoint::Checkpoint;
use graphfrost_ir::{DType, Element, Initial, Module, Tensor};

use super::Risk;
use crate::files::OpenedModel;
use crate::mapped;

/// More would only compete for memory bandwidth.
const MOST_THREADS: usize = 8;

/// A fault for each tensor with a NaN or an infinity.
pub fn check_checkpoint(checkpoint: &Checkpoint) -> Vec<Error> {
    let floats = checkpoint.entries().filter(|(_, entry)| entry.dtype.component().is_float());
    let keys = Vec::from_iter(floats.map(|(key, _)| key));
    let tally = |key: &&str| Ok(checkpoint.tensor(key).and_then(|it| Tally::of(&it)).ok());
    let tallies = map_in_parallel(&keys, MOST_THREADS, || tally).unwrap_or_default();
    let names = checkpoint.layer_names().unwrap_or_default();
    let faults = keys.iter().zip(tallies).filter_map(|(&key, tally)| {
        let name = quoted(names.get(key).map_or(key, String::as_str));
        Some(tally?.fault(|| format!("tensor {name}"))?.in_file(checkpoint.prefix()))
    });
    faults.collect()
}

/// A fault for each constant with a NaN, and for each global tensor with a NaN or an infinity.
pub fn check_constants(model: &OpenedModel, module: &Module) -> Vec<Error> {
    let mut faults = Vec::new();
    for (name, global) in &module.globals {
        if let Some(Initial::Tensor(tensor)) = &global.value
            && let Ok(tally) = Tally::of(tensor)
        {
            faults.extend(tally.fault(|| format!("global tensor {}", quoted(name))));
        }
    }
    for (_, func) in module.functions() {
        for node in func.nodes_where(mapped::is_constant) {
            if let Ok(tally) = mapped::constant(model, func, node).and_then(|it| Tally::of(&it)) {
                let fault = Tally { infinities: 0, ..tally }.fault(|| func.describe(node));
                faults.extend(fault.map(|fault| func.blame(node, fault)));
            }
        }
    }
    faults.into_iter().map(|fault| fault.in_file(model.input.path())).collect()
}

/// The numbers of a tensor that are not finite. Each part of a complex element is one number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Tally {
    nans: u64,
    infinities: u64,
}

impl Tally {
    fn of(tensor: &Tensor) -> Result<Self> {
        let (dtype, mut tally) = (tensor.dtype().component(), Self::default());
        if !dtype.is_float() {
            return Ok(tally);
        }
        let Some(width) = tensor.dtype().width() else {
            return Ok(tally);
        };
        // Past what is stored, the last element repeats, perhaps a trillion times.
        let (stored, mut last) = (tensor.leading(), Vec::new());
        stored.for_each_chunk(|chunk| {
            tally.add(dtype, chunk, 1);
            chunk[chunk.len() - width..].clone_into(&mut last);
            Ok(())
        })?;
        tally.add(dtype, &last, tensor.len() - stored.len());
        Ok(tally)
    }

    fn add(&mut self, dtype: DType, raw: &[u8], times: u64) {
        // With no branch in it, this loop is vectorised.
        let is_finite = |all, raw| all & f32::from_raw(raw).is_finite();
        if dtype == DType::FLOAT && raw.chunks_exact(size_of::<f32>()).fold(true, is_finite) {
            return;
        }
        for number in raw.chunks_exact(dtype.width().unwrap_or(1)).map(|it| dtype.widen(it)) {
            self.nans += times * u64::from(number.is_nan());
            self.infinities += times * u64::from(number.is_infinite());
        }
    }

    fn fault(self, holder: impl FnOnce() -> String) -> Option<Error> {
        let amounts = [(self.nans, "NaN"), (self.infinities, "infinite value")];
        let found = amounts.into_iter().filter(|&(amount, _)| amount > 0);
        let found = Vec::from_iter(found.map(|(amount, noun)| count(amount as usize, noun)));
        if found.is_empty() {
            return None;
        }
        Some(Risk::NonFinite.found(format!("{} has {}", holder(), found.join(" and "))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_are_counted_and_not_read() {
        let splat = Tensor::splat(DType::FLOAT, &[1 << 40], f32::NAN.to_le_bytes()).unwrap();
        assert_eq!(Tally::of(&splat).unwrap(), Tally { nans: 1 << 40, infinities: 0 });
    }

    #[test]
    fn each_part_of_a_complex_number_counts() {
        let raw = [f32::INFINITY, f32::NAN, f32::MAX, f32::MAX].map(f32::to_le_bytes).concat();
        let tensor = Tensor::from_bytes(DType::COMPLEX64, &[2], raw).unwrap();
        assert_eq!(Tally::of(&tensor).unwrap(), Tally { nans: 1, infinities: 1 });
    }
}
