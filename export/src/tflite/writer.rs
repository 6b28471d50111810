//! Builds one subgraph: its tensors, its constants and its operators.

use graphfrost_base::{HashMap, Result};
use graphfrost_ir::{DType, Name, Tensor};
use graphfrost_portable::{Graph, Op, Region, Uses, Value};

use super::model::{Model, Operator, Options, Slot, Subgraph, TensorInfo};
use super::schema::{self, Builtin};
use crate::quantize::{Plan, Quantization, Stored};

/// What the subgraphs of one signature share.
pub struct Shared<'g> {
    pub graph: &'g Graph,
    pub uses: Uses<'g>,
    plan: Plan,
    /// Each constant in each order of its axes, so that two subgraphs have one buffer.
    stored: HashMap<(Value, Vec<usize>), (Tensor, Stored)>,
    pub model: &'g mut Model,
}

impl<'g> Shared<'g> {
    pub fn new(graph: &'g Graph, quantization: Option<Quantization>, model: &'g mut Model) -> Self {
        let (uses, plan) = (Uses::of(graph), Plan::of(graph, quantization));
        Self { graph, uses, plan, stored: HashMap::default(), model }
    }
}

pub struct Writer<'s, 'g> {
    pub graph: &'g Graph,
    pub shared: &'s mut Shared<'g>,
    pub subgraph: Subgraph,
    pub origin: Name,
    slots: HashMap<Value, Slot>,
    /// The `int32` form of sizes and indices, which is what kernels take.
    pub narrowed: HashMap<Value, Slot>,
    /// The complex form of the results of Fourier transforms.
    pub spectra: HashMap<Value, Slot>,
    weights: HashMap<(Value, Vec<usize>), Slot>,
}

impl<'s, 'g> Writer<'s, 'g> {
    pub fn new(shared: &'s mut Shared<'g>, name: String) -> Self {
        Self {
            graph: shared.graph,
            shared,
            subgraph: Subgraph { name, ..Subgraph::default() },
            origin: Name::default(),
            slots: HashMap::default(),
            narrowed: HashMap::default(),
            spectra: HashMap::default(),
            weights: HashMap::default(),
        }
    }

    pub fn nodes(&mut self, region: &Region) -> Result<()> {
        for node in region.nodes.iter().map(|&node| &self.graph[node]) {
            // A node that was fused into an earlier one has its tensor already.
            if !self.slots.contains_key(&node.results[0]) {
                self.origin = node.origin.name.clone();
                self.lower(node)?;
            }
        }
        Ok(())
    }

    pub fn info(&self, slot: Slot) -> &TensorInfo {
        &self.subgraph.tensors[slot.0]
    }

    pub fn rename(&mut self, slot: Slot, name: &str) {
        name.clone_into(&mut self.subgraph.tensors[slot.0].name);
    }

    pub fn new_tensor(&mut self, dtype: DType, dims: Vec<i64>) -> Slot {
        let slot = Slot(self.subgraph.tensors.len());
        let name = format!("{};{}", self.origin, slot.0);
        self.subgraph.tensors.push(TensorInfo { name, dtype, dims, contents: None, scales: None });
        slot
    }

    pub fn dims(&self, value: Value) -> Vec<i64> {
        self.graph.ty(value).partial_dims()
    }

    /// A new tensor for a value of the graph.
    pub fn declare(&mut self, value: Value) -> Slot {
        let slot = self.new_tensor(self.graph.dtype(value), self.dims(value));
        self.bind(value, slot);
        slot
    }

    pub fn bind(&mut self, value: Value, slot: Slot) {
        self.slots.insert(value, slot);
    }

    /// Marks a value that exists only within a fused op.
    pub fn skip(&mut self, value: Value) {
        self.bind(value, Slot(usize::MAX));
    }

    pub fn slot(&mut self, value: Value) -> Result<Slot> {
        match self.graph.producer(value).op {
            Op::Constant(_) => self.transposed(value, &Vec::from_iter(0..self.graph.rank(value))),
            // Each subgraph makes these for itself, so that kernels can see their constant elements.
            Op::Sizes { .. } if !self.slots.contains_key(&value) => self.sizes(value),
            _ => Ok(self.slots[&value]),
        }
    }

    pub fn slots(&mut self, values: &[Value]) -> Result<Vec<Slot>> {
        values.iter().map(|&value| self.slot(value)).collect()
    }

    /// `value` with its axes in `order`. A constant is written so.
    pub fn transposed(&mut self, value: Value, order: &[usize]) -> Result<Slot> {
        let key = (value, order.to_vec());
        let Some(tensor) = self.graph.tensor(value) else {
            let (source, dims) = (self.slot(value)?, self.dims(value));
            if order.is_sorted() {
                return Ok(source);
            }
            let (inputs, dims) =
                ([source, self.axes(order)], order.iter().map(|&it| dims[it]).collect());
            return Ok(self.op(
                schema::TRANSPOSE,
                &inputs,
                Vec::new(),
                self.graph.dtype(value),
                dims,
            ));
        };
        if let Some(&slot) = self.weights.get(&key) {
            return Ok(slot);
        }
        if !self.shared.stored.contains_key(&key) {
            let turned =
                if order.is_sorted() { tensor.clone() } else { tensor.transposed(order)? };
            let moved = |axis| order.iter().position(|&it| it == axis).expect("it names each axis");
            let stored = self.shared.plan.store(value, &turned, moved)?;
            self.shared.stored.insert(key.clone(), (turned, stored));
        }
        let (turned, stored) = self.shared.stored[&key].clone();
        let (contents, scales) = match stored {
            Stored::Plain => (turned, None),
            Stored::Half(halves) => (halves, None),
            Stored::Scaled { levels, scales, axis } => (levels, Some((axis, scales))),
        };
        let (is_quantized, dims) = (contents.dtype() != tensor.dtype(), contents.dims().to_vec());
        let mut slot = self.constant(contents);
        self.subgraph.tensors[slot.0].scales = scales;
        if is_quantized {
            slot = self.op(schema::DEQUANTIZE, &[slot], Vec::new(), DType::FLOAT, dims);
        }
        self.weights.insert(key, slot);
        Ok(slot)
    }

    pub fn constant(&mut self, tensor: Tensor) -> Slot {
        let slot = self.new_tensor(tensor.dtype(), tensor.dims().to_vec());
        self.subgraph.tensors[slot.0].contents = Some(tensor);
        slot
    }

    pub fn axes(&mut self, axes: &[usize]) -> Slot {
        self.constant(Tensor::vector(&Vec::from_iter(axes.iter().map(|&axis| axis as i32))))
    }

    pub fn push(
        &mut self,
        builtin: Builtin,
        inputs: &[Slot],
        options: Options,
        outputs: Vec<Slot>,
    ) {
        let inputs = inputs.iter().copied().map(Some).collect();
        self.subgraph.operators.push(Operator { builtin, inputs, outputs, options });
    }

    /// Adds an operator with one result that is no value of the graph.
    pub fn op(
        &mut self,
        builtin: Builtin,
        inputs: &[Slot],
        options: Options,
        dtype: DType,
        dims: Vec<i64>,
    ) -> Slot {
        let output = self.new_tensor(dtype, dims);
        self.push(builtin, inputs, options, vec![output]);
        output
    }

    /// Adds the operator that gives a value of the graph.
    pub fn define(&mut self, builtin: Builtin, inputs: &[Slot], options: Options, result: Value) {
        let output = self.declare(result);
        self.push(builtin, inputs, options, vec![output]);
    }

    pub fn cast(&mut self, slot: Slot, dtype: DType) -> Slot {
        if self.info(slot).dtype == dtype {
            return slot;
        }
        self.op(schema::CAST, &[slot], Vec::new(), dtype, self.info(slot).dims.clone())
    }
}
