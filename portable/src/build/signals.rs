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
        let spectra = self.add_node(Op::Fourier { is_inverse }, &[signals], self.dtype(z), batch);
        self.reshape(spectra, &sizes).and_then(|spectra| self.transpose(spectra, &order))
    }

    pub fn magnitude(&mut self, z: Value) -> Result<Value> {
        let (mut sizes, node) = (self.sizes(z), self.producer(z));
        sizes.pop();
        // Next to its transform, a runtime may never have to take the numbers apart.
        let source = if node.op == Op::Reshape { node.operands[0] } else { z };
        let z = if self.producer(source).op == Op::RealFourier { source } else { z };
        let own = self.sizes(z)[..self.rank(z) - 1].to_vec();
        let magnitudes = self.add_node(Op::Magnitude, &[z], self.dtype(z), own);
        self.reshape(magnitudes, &sizes)
    }

    /// The real and the imaginary parts.
    pub fn parts(&mut self, z: Value) -> Result<[Value; 2]> {
        let last = self.rank(z) - 1;
        let mut part = |index| {
            let index = self.size_value(Known(index));
            self.gather(z, index, last)
        };
        Ok([part(0)?, part(1)?])
    }

    /// The first `len / 2 + 1` terms of the transform of real signals, along the last axis.
    pub fn real_fourier(&mut self, x: Value) -> Result<Value> {
        let mut sizes = self.sizes(x);
        let len = sizes.remove(sizes.len() - 1);
        let (count, half) = (self.product(&sizes), self.over(len, 2));
        let (signals, terms) = (self.reshape(x, &[count, len])?, self.plus(half, 1));
        let spectra =
            self.add_node(Op::RealFourier, &[signals], self.dtype(x), [count, terms, Known(2)]);
        self.reshape(spectra, &[&sizes[..], &[terms, Known(2)]].concat())
    }
}
