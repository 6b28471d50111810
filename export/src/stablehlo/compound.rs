//! Ops that combine many elements into each: reductions, sorting, products, windows and transforms.

use graphfrost_base::Result;
use graphfrost_ir::DType;
use graphfrost_portable::{Combine, Layout, Node, Op, Window};

use super::lower::binary_name;
use super::syntax::{Shaped, array, joined};
use super::writer::{Ssa, Writer};

fn padding_attribute(margins: &[[i64; 2]]) -> String {
    let rows = joined(margins.iter().map(|[before, after]| format!("[{before}, {after}]")));
    format!("padding = dense<[{rows}]> : tensor<{}x2xi64>", margins.len())
}

impl Writer<'_> {
    pub fn reduce(&mut self, x: &Ssa, combine: Combine, axes: &[usize]) -> Result<Ssa> {
        let kept =
            (0..x.ty.dims.len()).filter(|axis| !axes.contains(axis)).map(|axis| x.ty.dims[axis]);
        let (ty, start) = (
            Shaped::new(x.ty.dtype, Vec::from_iter(kept)),
            self.scalar(x.ty.dtype, combine.neutral())?,
        );
        let text = format!(
            "stablehlo.reduce({} init: {}) applies stablehlo.{} across dimensions = [{}] : ({}, {}) -> {ty}",
            x.name,
            start.name,
            binary_name(combine.op()),
            joined(axes),
            x.ty,
            start.ty,
        );
        Ok(self.assign(&text, ty))
    }

    /// A stable sort of the elements with their places, and the leading part of both.
    pub fn top_k(&mut self, x: &Ssa, dims: &[i64]) -> Result<Vec<Ssa>> {
        let last = dims.len() - 1;
        // IREE takes a sort and a slice for its own top-k, whose indices can only have 32 bits.
        let index =
            if i32::try_from(x.ty.dims[last]).is_ok() { DType::INT32 } else { DType::INT64 };
        let places = self.iota(Shaped::new(index, &x.ty.dims[..]), last);
        let scalars = [x.ty.dtype, x.ty.dtype, index, index].map(|it| Shaped::new(it, []));
        // XLA's own top-k, which it may put here, ranks -0 below 0 and so breaks their tie.
        let x = &if x.ty.dtype.is_float() { self.with_positive_zeros(x)? } else { x.clone() };
        let (attributes, types) = (
            format!("dimension = {last} : i64, is_stable = true"),
            vec![x.ty.clone(), places.ty.clone()],
        );
        let sorted = self.generic("sort", &[x, &places], &attributes, types, |writer| {
            writer.region(&scalars, |writer, pairs| {
                Ok(vec![writer.op(
                    "compare GT,",
                    &[&pairs[0], &pairs[1]],
                    "",
                    Shaped::new(DType::BOOL, []),
                )])
            })
        })?;
        let (starts, steps) = (vec![0; dims.len()], vec![1; dims.len()]);
        let [values, places] = [0, 1].map(|at| self.strided(&sorted[at], &starts, &steps, dims));
        Ok(vec![values, self.op("convert", &[&places], "", Shaped::new(DType::INT64, dims))])
    }

    fn with_positive_zeros(&mut self, x: &Ssa) -> Result<Ssa> {
        let zeros = self.filled(x.ty.clone(), 0.0)?;
        let flags = Shaped::new(DType::BOOL, &x.ty.dims[..]);
        let is_zero = self.op("compare EQ,", &[x, &zeros], "", flags);
        Ok(self.op("select", &[&is_zero, &zeros, x], "", x.ty.clone()))
    }

    pub fn matmul(&mut self, node: &Node) -> Result<Ssa> {
        let (mut factors, ty) = (self.values(&node.operands)?, self.ty(node.results[0]));
        let batch = ty.dims.len() - 2;
        let numbers = if factors[1].ty.dims.len() == 2 {
            format!("contracting_dims = [{}] x [0]", batch + 1)
        } else {
            for factor in &mut factors {
                let matrix = &factor.ty.dims[factor.ty.dims.len() - 2..];
                *factor = self.broadcast(factor, &[&ty.dims[..batch], matrix].concat());
            }
            format!(
                "batching_dims = [{0}] x [{0}], contracting_dims = [{1}] x [{batch}]",
                joined(0..batch),
                batch + 1
            )
        };
        Ok(self.op("dot_general", &[&factors[0], &factors[1]], &format!(", {numbers}"), ty))
    }

    fn margins(&self, node: &Node, window: &Window) -> Vec<[i64; 2]> {
        let spatial = Layout::ChannelsLast.spatial(&self.graph.ty(node.operands[0]).sizes);
        window.margins(spatial).expect("sizes were checked")
    }

    /// `last` names the filter's last two axes.
    fn convolution(
        &mut self,
        node: &Node,
        filter: &Ssa,
        last: &str,
        groups: i64,
        sliding: String,
    ) -> Result<Vec<Ssa>> {
        let (x, ty) = (self.value(node.operands[0])?, self.ty(node.results[0]));
        let spatial = joined(0..ty.dims.len() - 2);
        let attributes = format!(
            "dimension_numbers = #stablehlo.conv<[b, {spatial}, f]x[{spatial}, {last}]->[b, {spatial}, f]>, \
             {sliding}, feature_group_count = {groups} : i64, batch_group_count = 1 : i64"
        );
        self.generic("convolution", &[&x, filter], &attributes, vec![ty], |_| Ok(()))
    }

    pub fn conv(&mut self, node: &Node, window: &Window, groups: i64) -> Result<Vec<Ssa>> {
        let (filter, padding) =
            (self.value(node.operands[1])?, padding_attribute(&self.margins(node, window)));
        let sliding = format!(
            "window_strides = {}, {padding}, rhs_dilation = {}",
            array(&window.strides),
            array(&window.dilations)
        );
        self.convolution(node, &filter, "i, o", groups, sliding)
    }

    /// A convolution, with the filter turned round, of the images spread out by zeros.
    pub fn conv_transpose(&mut self, node: &Node, window: &Window) -> Result<Vec<Ssa>> {
        let filter = self.value(node.operands[1])?;
        let turned = self.reverse(&filter, &Vec::from_iter(0..window.lens.len()));
        let cuts = self.margins(node, window).into_iter().enumerate();
        let margins =
            Vec::from_iter(cuts.map(|(axis, cut)| cut.map(|cut| window.reach(axis) - 1 - cut)));
        let sliding = format!(
            "{}, lhs_dilation = {}, rhs_dilation = {}",
            padding_attribute(&margins),
            array(&window.strides),
            array(&window.dilations)
        );
        self.convolution(node, &turned, "o, i", 1, sliding)
    }

    pub fn pool(&mut self, node: &Node, window: &Window) -> Result<Ssa> {
        let (x, ty) = (self.value(node.operands[0])?, self.ty(node.results[0]));
        let combine = if let Op::MaxPool { .. } = node.op { Combine::Max } else { Combine::Sum };
        let whole = |spatial: &[i64]| array([&[1], spatial, &[1]].concat());
        let padding =
            padding_attribute(&[&[[0; 2]], &self.margins(node, window)[..], &[[0; 2]]].concat());
        let attributes = format!(
            "window_dimensions = {}, window_strides = {}, {padding}",
            whole(&window.lens),
            whole(&window.strides)
        );
        let start = self.scalar(ty.dtype, combine.neutral())?;
        let region = |writer: &mut Self| writer.combining_region(x.ty.dtype, Some(combine));
        let pooled = self
            .generic("reduce_window", &[&x, &start], &attributes, vec![ty.clone()], region)?
            .remove(0);
        if combine == Combine::Max {
            return Ok(pooled);
        }
        let count = self.filled(ty.clone(), window.lens.iter().product::<i64>() as f64)?;
        Ok(self.op("divide", &[&pooled, &count], "", ty))
    }

    pub fn fourier(&mut self, node: &Node) -> Result<Ssa> {
        let (mut x, ty) = (self.value(node.operands[0])?, self.ty(node.results[0]));
        let complex = if ty.dtype == DType::FLOAT { DType::COMPLEX64 } else { DType::COMPLEX128 };
        let (len, dims, mut kind) = (x.ty.dims[1], &ty.dims[..2], "RFFT");
        let column = [dims, &[1]].concat();
        if let Op::Fourier { is_inverse } = node.op {
            let [real, imaginary] = [0, 1].map(|part| {
                let part = self.strided(&x, &[0, 0, part], &[1; 3], &column);
                self.reshape(&part, dims)
            });
            x = self.op("complex", &[&real, &imaginary], "", Shaped::new(complex, dims));
            kind = if is_inverse { "IFFT" } else { "FFT" };
        }
        let spectra = self.op(
            "fft",
            &[&x],
            &format!(", type = {kind}, length = [{len}]"),
            Shaped::new(complex, dims),
        );
        let parts = ["real", "imag"].map(|op| {
            let part = self.op(op, &[&spectra], "", Shaped::new(ty.dtype, dims));
            self.reshape(&part, &column)
        });
        Ok(self.concat(&parts, 2, ty))
    }
}
