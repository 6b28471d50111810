//! Builds a graph anew, node by node. A rule may put other nodes in the place of one.
//!
//! The rest are replayed through the builder, which so simplifies them again and moves transposes.
//! What has only small constants for operands is [folded](fold).

use graphfrost_base::{HashMap, Result, quoted};
use graphfrost_ir::DType;

use crate::fold::fold;
use crate::{Builder, Graph, Layout, Node, Op, Region, Size, Span, Value};

/// Gives the new values of a node's results.
pub(crate) type Rule<'a> = &'a dyn Fn(&mut Rewriter, &Node) -> Result<Vec<Value>>;

pub(crate) struct Rewriter<'a> {
    pub old: &'a Graph,
    pub b: Builder,
    rule: Rule<'a>,
    values: HashMap<Value, Value>,
}

impl Graph {
    /// The graph must have its channels last. If a `layout` is given, its windows take that.
    pub(crate) fn rewritten(&self, layout: Option<Layout>, rule: Rule) -> Result<Self> {
        let b = layout.map_or_else(Builder::default, Builder::laying_out);
        let mut rewriter = Rewriter { old: self, b, rule, values: HashMap::default() };
        for (input, &param) in self.inputs.iter().zip(&self.body.params) {
            let ty = self.ty(param);

            rewriter.b.origin = self.producer(param).origin.clone();
            let new = rewriter.b.input(input.clone(), ty.dtype, &ty.partial_dims());
            rewriter.bind(param, new);
        }
        rewriter.nodes(&self.body)?;
        let results = rewriter.all(&self.body.results)?;
        let graph = rewriter.b.finish(self.outputs.iter().cloned().zip(results).collect());
        if cfg!(debug_assertions) {
            graph.verify()?;
        }
        Ok(graph)
    }
}

impl Rewriter<'_> {
    pub fn bind(&mut self, old: Value, new: Value) {
        self.values.insert(old, new);
    }

    pub fn value(&mut self, old: Value) -> Result<Value> {
        match self.old.tensor(old) {
            Some(tensor) => self.b.constant(tensor.clone()),
            None => Ok(self.values[&old]),
        }
    }

    pub fn all(&mut self, old: &[Value]) -> Result<Vec<Value>> {
        old.iter().map(|&value| self.value(value)).collect()
    }

    /// The new type of a value. A size that is measured on the value itself is `None`.
    pub fn ty(&self, old: Value) -> (DType, Vec<Option<Size>>) {
        let size = |&size: &Size| match size {
            Size::Known(_) => Some(size),
            Size::Dynamic(value) => self.values.get(&value).map(|&new| self.b.as_size(new)),
        };
        (self.old.dtype(old), self.old.ty(old).sizes.iter().map(size).collect())
    }

    /// Rewrites a region's nodes into the region that is open. Its parameters must be bound.
    pub fn nodes(&mut self, region: &Region) -> Result<()> {
        let (old, rule, origin) = (self.old, self.rule, self.b.origin.clone());
        for node in region.nodes.iter().map(|&node| &old[node]) {
            self.b.origin = node.origin.clone();
            let mut results = rule(self, node).map_err(|error| {
                if node.regions.is_empty() {
                    error.note(format!("at the node {}", quoted(&node.origin.name)))
                } else {
                    error
                }
            })?;
            results[0] = fold(&mut self.b, results[0])?;
            self.values.extend(node.results.iter().copied().zip(results));
        }
        self.b.origin = origin;
        Ok(())
    }

    fn region(&mut self, region: &Region) -> Result<Region> {
        let types = Vec::from_iter(region.params.iter().map(|&param| self.ty(param)));
        let params = self.b.open_region(&types);
        self.values.extend(region.params.iter().copied().zip(params));
        self.nodes(region)?;
        let results = self.all(&region.results)?;
        Ok(self.b.close_region(results))
    }

    pub fn replay(&mut self, node: &Node) -> Result<Vec<Value>> {
        let operands = self.all(&node.operands)?;
        self.replay_on(node, &operands)
    }

    /// The node's op on other operands, whose data may have another dtype.
    pub fn replay_on(&mut self, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
        let mut types = Vec::from_iter(node.results.iter().map(|&result| self.ty(result)));
        if !node.regions.is_empty() {
            let regions = node.regions.iter().map(|it| self.region(it)).collect::<Result<_>>()?;
            return Ok(self.b.add_with_regions(node.op.clone(), operands, types, regions));
        }
        let (b, x) = (&mut self.b, operands[0]);
        let result = match &node.op {
            &Op::Measure { axis } => b.size_value(b.sizes(x)[axis]),
            &Op::Sizes { dtype, is_scalar } => {
                let sizes = Vec::from_iter(operands.iter().map(|&size| b.as_size(size)));
                b.size_tensor(dtype, is_scalar, &sizes)?
            }
            &Op::Cast(dtype) => b.cast(x, dtype)?,
            op if op.is_elementwise() => b.elementwise(op.clone(), operands)?,
            Op::Reshape => b.elements(operands[1]).and_then(|sizes| b.reshape(x, &sizes))?,
            Op::Transpose { order } => b.transpose(x, order)?,
            Op::Reverse { axes } => b.reverse(x, axes)?,
            &Op::Concat { axis } => b.concat(operands, axis)?,
            Op::Slice { axes, steps } => {
                let (mut spans, starts) = (Vec::new(), b.elements(operands[1])?);
                for ((&axis, &step), start) in axes.iter().zip(steps).zip(starts) {
                    let len = types[0].1[axis].expect("a slice's sizes come before it");
                    spans.push(Span { axis, start, len, step });
                }
                b.slice(x, &spans)?
            }
            Op::Pad => b.margins_in(operands[1]).and_then(|it| b.pad(x, &it, operands[2]))?,
            &Op::Gather { axis } => b.gather(x, operands[1], axis)?,
            Op::Reduce { axes, keeps_axes, .. } | Op::Mean { axes, keeps_axes } => {
                b.reduced(x, axes, *keeps_axes, |axes, keeps_axes| match node.op {
                    Op::Reduce { combine, .. } => Op::Reduce { combine, axes, keeps_axes },
                    _ => Op::Mean { axes, keeps_axes },
                })?
            }
            Op::Conv { window, groups } => b.conv(x, operands[1], window.clone(), *groups)?,
            Op::ConvTranspose { window } => b.conv_transpose(x, operands[1], window.clone())?,
            &Op::ResizeLinear(sampling) => b
                .elements(operands[1])
                .and_then(|it| b.resize_linear(x, [it[1], it[2]], sampling))?,
            Op::MaxPool { .. } | Op::AveragePool { .. } => {
                b.add_window(node.op.clone(), operands, types.remove(0).1)?
            }
            op => {
                if op.gives_data() && types[0].0 == self.old.dtype(node.operands[0]) {
                    types[0].0 = b.dtype(x);
                }
                return Ok(b.add_with_results(op.clone(), operands, types));
            }
        };
        Ok(vec![result])
    }
}
