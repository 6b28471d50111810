//! The portable ops that take several of TensorFlow Lite's, or whose operands must be respelled.

use graphfrost_base::Result;
use graphfrost_ir::{DType, Tensor};
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Node, Value};

use super::flat::Field;
use super::model::Slot;
use super::schema::{self as lite, Builtin};
use super::writer::Writer;

impl Writer<'_, '_> {
    /// XNNPACK's `exp` and `log` give numbers for a NaN and for infinity, which are their own results.
    pub fn keeping_nan(&mut self, node: &Node, builtin: Builtin) -> Result<()> {
        let (x, dims) = (self.slot(node.operands[0])?, self.dims(node.results[0]));
        let computed = self.op(builtin, &[x], Vec::new(), DType::FLOAT, dims.clone());
        let mut bound = self.constant(Tensor::scalar(f32::INFINITY));
        if dims.len() > 4 {
            // `LESS` broadcasts only up to rank 4.
            let inputs = [self.shape_of(x)?, bound];
            bound = self.op(lite::FILL, &inputs, Vec::new(), DType::FLOAT, dims.clone());
        }
        let is_ordinary = self.op(lite::LESS, &[x, bound], Vec::new(), DType::BOOL, dims);
        self.define(lite::SELECT_V2, &[is_ordinary, computed, x], Vec::new(), node.results[0]);
        Ok(())
    }

    /// Older kernels take one axis.
    pub fn reverse(&mut self, node: &Node, axes: &[usize]) -> Result<()> {
        let (mut x, result) = (self.slot(node.operands[0])?, node.results[0]);
        for &axis in axes {
            let inputs = [x, self.axes(&[axis])];
            x = self.op(
                lite::REVERSE_V2,
                &inputs,
                Vec::new(),
                self.graph.dtype(result),
                self.dims(result),
            );
        }
        self.bind(result, x);
        Ok(())
    }

    pub fn slice(&mut self, node: &Node, axes: &[usize], steps: &[i64]) -> Result<()> {
        let (x, result) = (self.slot(node.operands[0])?, node.results[0]);
        let (rank, dims) = (self.graph.rank(result), self.dims(result));
        let spread = |listed: &[_], otherwise| {
            let mut all = vec![Known(otherwise); rank];
            for (&axis, &size) in axes.iter().zip(listed) {
                all[axis] = size;
            }
            all
        };
        let starts =
            self.graph.listed(node.operands[1]).and_then(|it| self.size_vector(&spread(&it, 0)))?;
        if steps.iter().all(|&step| step == 1) && axes.iter().all(|&axis| dims[axis] >= 0) {
            // A length of -1 takes the whole axis.
            let lens = self.constant(Tensor::vector(&super::to_int32(&dims)?));
            self.define(lite::SLICE, &[x, starts, lens], Vec::new(), result);
            return Ok(());
        }
        let ends =
            self.graph.listed(node.operands[2]).and_then(|it| self.size_vector(&spread(&it, 0)))?;
        let steps =
            self.size_vector(&spread(&Vec::from_iter(steps.iter().copied().map(Known)), 1))?;
        let whole = (0..rank).filter(|axis| !axes.contains(axis)).map(|axis| 1 << axis).sum();
        self.define(
            lite::STRIDED_SLICE,
            &[x, starts, ends, steps],
            vec![("end_mask", Field::Int(whole))],
            result,
        );
        Ok(())
    }

    pub fn set_row(&mut self, node: &Node) -> Result<()> {
        let (result, rank) = (node.results[0], self.graph.rank(node.results[0]));
        let (rows, mut row) = (self.slot(node.operands[0])?, self.slot(node.operands[2])?);
        if self.dims(result)[0] == 0 {
            self.bind(result, rows);
            return Ok(());
        }
        let mut start = vec![Known(0); rank];
        // The body of a loop that never runs is still prepared, and the kernel then refuses to put
        // a row among none. Cut to the shape of the rows, the row is empty too.
        if self.dims(result)[0] == -1 && rank <= 5 {
            let (steps, mut dims) = (vec![Known(1); rank], self.info(row).dims.clone());
            dims[0] = -1;
            let inputs =
                [row, self.size_vector(&start)?, self.shape_of(rows)?, self.size_vector(&steps)?];
            row = self.op(lite::STRIDED_SLICE, &inputs, Vec::new(), self.graph.dtype(result), dims);
        }
        start[0] = self.graph.as_size(node.operands[1]);
        let inputs = [rows, row, self.size_vector(&start)?];
        self.define(lite::DYNAMIC_UPDATE_SLICE, &inputs, Vec::new(), result);
        Ok(())
    }

    /// The kernel takes a row of two margins for each axis.
    pub fn pad(&mut self, node: &Node) -> Result<()> {
        let (listed, rank) =
            (self.graph.listed(node.operands[1])?, self.graph.rank(node.results[0]));
        let pairs = Vec::from_iter((0..rank).flat_map(|axis| [listed[axis], listed[rank + axis]]));
        let (flat, dims) = (self.size_vector(&pairs)?, vec![rank as i64, 2]);
        let margins = match &self.info(flat).contents {
            Some(tensor) => self.constant(tensor.reshaped(&dims)?),
            None => self.reshaped(flat, dims)?,
        };
        let (x, fill) = (self.slot(node.operands[0])?, node.operands[2]);
        if self.graph.number_in(fill) == Some(0.0) {
            self.define(lite::PAD, &[x, margins], Vec::new(), node.results[0]);
        } else {
            let inputs = [x, margins, self.slot(fill)?];
            self.define(lite::PADV2, &inputs, Vec::new(), node.results[0]);
        }
        Ok(())
    }

    /// The kernel does not count, so ones are summed by their places.
    pub fn unique(&mut self, node: &Node) -> Result<()> {
        let (x, distinct) = (self.slot(node.operands[0])?, self.declare(node.results[0]));
        let (dims, dtype) = (self.dims(node.results[1]), DType::INT32);
        let places = self.new_tensor(dtype, dims.clone());
        let options = vec![("idx_out_type", Field::Byte(lite::tensor_type(dtype)?))];
        self.push(lite::UNIQUE, &[x], options, vec![distinct, places]);
        self.bind_narrow(node.results[1], places);

        let inputs = [self.shape_of(x)?, self.constant(Tensor::scalar(1i32))];
        let inputs = [
            self.op(lite::FILL, &inputs, Vec::new(), dtype, dims),
            places,
            self.measure(distinct, 0)?,
        ];
        let counts = self.op(lite::UNSORTED_SEGMENT_SUM, &inputs, Vec::new(), dtype, vec![-1]);
        self.bind_narrow(node.results[2], counts);
        Ok(())
    }

    pub fn top_k(&mut self, node: &Node) -> Result<()> {
        let inputs = [self.slot(node.operands[0])?, self.narrow(node.operands[1])?];
        let (values, dims) = (self.declare(node.results[0]), self.dims(node.results[1]));
        let places = self.new_tensor(DType::INT32, dims);
        self.push(lite::TOPK_V2, &inputs, Vec::new(), vec![values, places]);
        self.bind_narrow(node.results[1], places);
        Ok(())
    }

    /// The complex spectra of real signals, each of which is an image of one row to the kernel.
    fn spectra(&mut self, signals: Value) -> Result<Slot> {
        let x = self.slot(signals)?;
        let [count, len] = [0, 1].map(|axis| self.info(x).dims[axis]);
        let rows = self.reshaped(x, vec![count, 1, len])?;
        let inputs = [rows, self.size_vector(&[1, len].map(Known))?];
        Ok(self.op(
            lite::RFFT2D,
            &inputs,
            Vec::new(),
            DType::COMPLEX64,
            vec![count, 1, len / 2 + 1],
        ))
    }

    /// At most one of `dims` is unknown.
    fn reshaped(&mut self, x: Slot, dims: Vec<i64>) -> Result<Slot> {
        let inputs = [x, self.constant(Tensor::vector(&super::to_int32(&dims)?))];
        Ok(self.op(lite::RESHAPE, &inputs, Vec::new(), self.info(x).dtype, dims))
    }

    fn part_of(&mut self, spectra: Slot, part: Builtin) -> Slot {
        self.op(part, &[spectra], Vec::new(), DType::FLOAT, self.info(spectra).dims.clone())
    }

    pub fn real_fourier(&mut self, node: &Node) -> Result<()> {
        let spectra = self.spectra(node.operands[0])?;
        let parts = [lite::REAL, lite::IMAG].map(|part| self.part_of(spectra, part));
        let pairs = self.pack(&parts, 3);
        let result = self.reshaped(pairs, self.dims(node.results[0]))?;
        self.bind(node.results[0], result);
        self.spectra.insert(node.results[0], spectra);
        Ok(())
    }

    pub fn magnitude(&mut self, node: &Node) -> Result<()> {
        let magnitudes = self.part_of(self.spectra[&node.operands[0]], lite::COMPLEX_ABS);
        let result = self.reshaped(magnitudes, self.dims(node.results[0]))?;
        self.bind(node.results[0], result);
        Ok(())
    }
}
