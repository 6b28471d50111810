//! Ops that cut, pad, choose or place elements. A place may be computed, though no size may.

use graphfrost_base::Result;
use graphfrost_ir::DType;
use graphfrost_portable::{Combine, Node, Size};

use super::lower::binary_name;
use super::syntax::{Shaped, array, joined};
use super::writer::{Ssa, Writer};

impl Writer<'_> {
    fn starts(&mut self, starts: &[Size]) -> Result<Vec<Ssa>> {
        let start = |&start: &Size| match start {
            Size::Known(start) => self.scalar(DType::INT64, start as f64),
            Size::Dynamic(start) => self.value(start),
        };
        starts.iter().map(start).collect()
    }

    /// The part of `x` that has the sizes `dims` from `starts` on.
    fn part(&mut self, x: &Ssa, starts: &[Size], dims: &[i64]) -> Result<Ssa> {
        let (starts, sizes) = (self.starts(starts)?, format!(", sizes = [{}]", joined(dims)));
        let operands = Vec::from_iter([x].into_iter().chain(&starts));
        Ok(self.op("dynamic_slice", &operands, &sizes, Shaped::new(x.ty.dtype, dims)))
    }

    fn with_part(&mut self, x: &Ssa, part: &Ssa, starts: &[Size]) -> Result<Ssa> {
        let starts = self.starts(starts)?;
        let operands = Vec::from_iter([x, part].into_iter().chain(&starts));
        Ok(self.op("dynamic_update_slice", &operands, "", x.ty.clone()))
    }

    /// Along each axis, `dims` elements from `starts` on, `steps` apart.
    pub fn strided(&mut self, x: &Ssa, starts: &[i64], steps: &[i64], dims: &[i64]) -> Ssa {
        let range = |axis: usize| {
            let (start, step) = (starts[axis], steps[axis]);
            format!("{start}:{}:{step}", start + ((dims[axis] - 1) * step + 1).max(0))
        };
        let ranges = format!(" [{}]", joined((0..dims.len()).map(range)));
        self.op("slice", &[x], &ranges, Shaped::new(x.ty.dtype, dims))
    }

    pub fn slice(&mut self, node: &Node, axes: &[usize], listed_steps: &[i64]) -> Result<Ssa> {
        let (x, dims) = (self.value(node.operands[0])?, self.ty(node.results[0]).dims);
        let (mut starts, mut steps) = (vec![Size::Known(0); dims.len()], vec![1; dims.len()]);
        for ((&axis, &step), start) in
            axes.iter().zip(listed_steps).zip(self.graph.listed(node.operands[1])?)
        {
            (starts[axis], steps[axis]) = (start, step);
        }
        if let Some(starts) = Size::all_known(&starts) {
            return Ok(self.strided(&x, &starts, &steps, &dims));
        }
        let reach = Vec::from_iter(dims.iter().zip(&steps).map(|(len, step)| (len - 1) * step + 1));
        let part = self.part(&x, &starts, &reach)?;
        Ok(if reach == dims {
            part
        } else {
            self.strided(&part, &vec![0; dims.len()], &steps, &dims)
        })
    }

    pub fn pad(&mut self, node: &Node) -> Result<Ssa> {
        let (x, fill) = (self.value(node.operands[0])?, self.value(node.operands[2])?);
        let (ty, listed) = (self.ty(node.results[0]), self.graph.listed(node.operands[1])?);
        let Some(margins) = Size::all_known(&listed) else {
            let filled = self.broadcast(&fill, &ty.dims);
            return self.with_part(&filled, &x, &listed[..ty.dims.len()]);
        };
        let (before, after) = margins.split_at(ty.dims.len());
        let (before, after, between) =
            (joined(before), joined(after), joined(ty.dims.iter().map(|_| 0)));
        Ok(self.op(
            "pad",
            &[&x, &fill],
            &format!(", low = [{before}], high = [{after}], interior = [{between}]"),
            ty,
        ))
    }

    pub fn set_row(&mut self, node: &Node) -> Result<Ssa> {
        let (x, row) = (self.value(node.operands[0])?, self.value(node.operands[2])?);
        let mut starts = vec![Size::Known(0); x.ty.dims.len()];
        starts[0] = self.graph.as_size(node.operands[1]);
        self.with_part(&x, &row, &starts)
    }

    pub fn gather(&mut self, node: &Node, axis: usize) -> Result<Ssa> {
        let (x, indices) = (self.value(node.operands[0])?, self.value(node.operands[1])?);
        let (ty, picked, mut one) =
            (self.ty(node.results[0]), indices.ty.dims.len(), x.ty.dims.clone());
        // No index is in range, so this is code that never runs.
        if x.ty.is_empty() {
            return self.filled(ty, 0.0);
        }
        one[axis] = 1;
        if picked == 0 {
            let mut starts = vec![Size::Known(0); one.len()];
            starts[axis] = self.graph.as_size(node.operands[1]);
            return self.part(&x, &starts, &one).map(|part| self.reshape(&part, &ty.dims));
        }
        let attributes = format!(
            "dimension_numbers = #stablehlo.gather<offset_dims = [{}], collapsed_slice_dims = [{axis}], \
             start_index_map = [{axis}], index_vector_dim = {picked}>, slice_sizes = {}",
            joined((0..axis).chain(axis + picked..ty.dims.len())),
            array(one),
        );
        Ok(self.generic("gather", &[&x, &indices], &attributes, vec![ty], |_| Ok(()))?.remove(0))
    }

    pub fn scatter(&mut self, node: &Node, combine: Option<Combine>) -> Result<Vec<Ssa>> {
        let operands = self.values(&node.operands)?;
        let [x, indices, updates] = &operands[..] else {
            unreachable!("the op has three operands")
        };
        let last = indices.ty.dims.len() - 1;
        let indexed = joined(0..indices.ty.dims[last]);
        let attributes = format!(
            "scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [{}], \
             inserted_window_dims = [{indexed}], scatter_dims_to_operand_dims = [{indexed}], index_vector_dim = {last}>",
            joined(last..updates.ty.dims.len()),
        );
        self.generic("scatter", &[x, indices, updates], &attributes, vec![x.ty.clone()], |writer| {
            writer.combining_region(x.ty.dtype, combine)
        })
    }

    /// A region that combines two scalars, or else gives the second.
    pub fn combining_region(&mut self, dtype: DType, combine: Option<Combine>) -> Result<()> {
        let scalar = Shaped::new(dtype, []);
        self.region(&[scalar.clone(), scalar.clone()], |writer, pair| {
            Ok(vec![match combine {
                Some(combine) => {
                    writer.op(binary_name(combine.op()), &[&pair[0], &pair[1]], "", scalar)
                }
                None => pair[1].clone(),
            }])
        })
    }
}
