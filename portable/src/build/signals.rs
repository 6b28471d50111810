//! Fourier transforms. A complex tensor is a real one with one more axis, of its two parts.

use graphfrost_base::Result;

use super::Builder;
use crate::Size::Known;
use crate::{Op, Value};

impl Builder {
    pub fn fourier(&mut self, z: Value, axis: usize, is_inverse: bool) -> Result<Value> {
        let (mut order, last) = (Vec::from_iter(0..self.rank(z)), self.rank(z) - 2);
        order.swap(axis, last);
        let turned = self.transpose(z, &order)?;
        let sizes = self.sizes(turned);
        let batch = [self.product(&sizes[..last]), sizes[last], Known(2)];
        let signals = self.reshape(turned, &batch)?;
        let spectra = self.add(Op::Fourier { is_inverse }, &[signals], self.dtype(z), batch);
        self.reshape(spectra, &sizes).and_then(|spectra| self.transpose(spectra, &order))
    }

    /// Along the last axis.
    pub fn real_fourier(&mut self, x: Value) -> Result<Value> {
        let mut sizes = self.sizes(x);
        let len = sizes.remove(sizes.len() - 1);
        let (count, half) = (self.product(&sizes), self.over(len, 2));
        let (signals, terms) = (self.reshape(x, &[count, len])?, self.plus(half, 1));
        let spectra =
            self.add(Op::RealFourier, &[signals], self.dtype(x), [count, terms, Known(2)]);
        self.reshape(spectra, &[&sizes[..], &[terms, Known(2)]].concat())
    }
}
