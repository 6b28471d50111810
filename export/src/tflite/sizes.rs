//! Sizes and indices as `int32`.
//!
//! The graph has them as `int64`. Kernels take the narrow form, and a cast between the two would hide
//! a shape from the interpreter until it runs. So sizes are computed in both forms, and the one that
//! nothing uses is removed.

use graphfrost_base::Result;
use graphfrost_ir::{DType, Tensor};
use graphfrost_portable::{Node, Op, Size, Value};

use super::flat::Field;
use super::model::Slot;
use super::schema::{self, Builtin};
use super::writer::Writer;

impl Writer<'_, '_> {
    pub fn narrow(&mut self, value: Value) -> Result<Slot> {
        if let Some(&slot) = self.narrowed.get(&value) {
            return Ok(slot);
        }
        let node = self.graph.producer(value);
        let slot = match (&node.op, self.graph.tensor(value)) {
            (_, Some(tensor)) => self.constant(Tensor::from_values(
                tensor.dims(),
                &super::to_int32(&tensor.integers()?)?,
            )?),
            (Op::Sizes { is_scalar: true, .. }, _) => self.narrow(node.operands[0])?,
            (Op::Sizes { .. }, _) => {
                self.graph.listed(value).and_then(|sizes| self.size_vector(&sizes))?
            }
            _ => self.slot(value).map(|wide| self.cast(wide, DType::INT32))?,
        };
        self.narrowed.insert(value, slot);
        Ok(slot)
    }

    /// Gives `value` both forms, from the narrow one.
    pub fn bind_narrow(&mut self, value: Value, narrow: Slot) {
        let wide = self.cast(narrow, self.graph.dtype(value));
        self.bind(value, wide);
        self.narrowed.insert(value, narrow);
    }

    pub fn size_vector(&mut self, sizes: &[Size]) -> Result<Slot> {
        if let Some(known) = Size::all_known(sizes) {
            return Ok(self.constant(Tensor::vector(&super::to_int32(&known)?)));
        }
        let mut parts = Vec::new();
        for &size in sizes {
            parts.push(match size {
                Size::Known(size) => self.constant(Tensor::scalar(super::to_int32(&[size])?[0])),
                Size::Dynamic(size) => self.narrow(size)?,
            });
        }
        Ok(self.pack(&parts, 0))
    }

    pub fn pack(&mut self, parts: &[Slot], axis: usize) -> Slot {
        let options = vec![
            ("values_count", Field::Int(parts.len() as i32)),
            ("axis", Field::Int(axis as i32)),
        ];
        let (dtype, mut dims) = (self.info(parts[0]).dtype, self.info(parts[0]).dims.clone());
        dims.insert(axis, parts.len() as i64);
        self.op(schema::PACK, parts, options, dtype, dims)
    }

    /// The result of an [`Op::Sizes`], as data.
    pub fn sizes(&mut self, value: Value) -> Result<Slot> {
        let slot = if self.graph.dtype(value) == DType::INT32 {
            self.narrow(value)?
        } else {
            let parts = self.slots(&self.graph.producer(value).operands)?;
            if self.graph.rank(value) == 0 { parts[0] } else { self.pack(&parts, 0) }
        };
        self.bind(value, slot);
        Ok(slot)
    }

    pub fn shape_of(&mut self, slot: Slot) -> Result<Slot> {
        let dims = self.info(slot).dims.clone();
        if !dims.contains(&-1) {
            return Ok(self.constant(Tensor::vector(&super::to_int32(&dims)?)));
        }
        let options = vec![("out_type", Field::Byte(schema::tensor_type(DType::INT32)?))];
        Ok(self.op(schema::SHAPE, &[slot], options, DType::INT32, vec![dims.len() as i64]))
    }

    pub fn measure(&mut self, slot: Slot, axis: usize) -> Result<Slot> {
        let inputs = [self.shape_of(slot)?, self.constant(Tensor::scalar(axis as i32))];
        Ok(self.op(schema::GATHER, &inputs, Vec::new(), DType::INT32, Vec::new()))
    }

    /// Adds the narrow form of a sum, a difference or a product, if its operands have one. Those wrap
    /// alike in both forms.
    pub fn narrow_arithmetic(&mut self, builtin: Builtin, node: &Node) -> Result<()> {
        let is_narrow = |&value: &Value| {
            self.narrowed.contains_key(&value)
                || self.graph.as_size(value).known().is_some_and(|it| i32::try_from(it).is_ok())
        };
        if self.graph.ty(node.results[0]).is_size() && node.operands.iter().all(is_narrow) {
            let inputs = [self.narrow(node.operands[0])?, self.narrow(node.operands[1])?];
            let result = self.op(builtin, &inputs, Vec::new(), DType::INT32, Vec::new());
            self.narrowed.insert(node.results[0], result);
        }
        Ok(())
    }
}
