//! Regions as subgraphs. A subgraph sees nothing around it, so what a region uses is passed in.

use graphfrost_base::{HashSet, IndexSet, Result};
use graphfrost_ir::{DType, Tensor};
use graphfrost_portable::{Graph, Node, Op, Region, Value};

use super::flat::Field;
use super::model::Slot;
use super::schema as lite;
use super::writer::Writer;

impl Writer<'_, '_> {
    pub fn branch(&mut self, node: &Node) -> Result<()> {
        let captured = captured_by(self.graph, node);
        let (mut options, is_guard) = (Vec::new(), tests_sizes(self.graph, node.operands[0]));
        let sides = [("then", "then_subgraph_index"), ("else", "else_subgraph_index")];
        for (region, (role, key)) in node.regions.iter().zip(sides) {
            let index = self.inner_subgraph(role, |inner| {
                inner.subgraph.inputs =
                    captured.iter().map(|&value| inner.declare(value)).collect();
                if is_guard {
                    inner.defer_preparation(&captured)?;
                }
                inner.nodes(region)?;
                inner.give_back(&region.results)
            })?;
            options.push((key, index));
        }
        let inputs = self.slots(&[&node.operands[..], &captured].concat())?;
        let outputs = node.results.iter().map(|&result| self.declare(result)).collect();
        self.push(lite::IF, &inputs, options, outputs);
        Ok(())
    }

    /// The condition is carried first, and what the body captures is handed on last.
    pub fn repeat(&mut self, node: &Node) -> Result<()> {
        let (body, captured) = (&node.regions[0], captured_by(self.graph, node));
        let passed = [&body.params[..], &captured].concat();
        let take = |inner: &mut Writer| {
            let condition = inner.new_tensor(DType::BOOL, Vec::new());
            let others = passed.iter().map(|&value| inner.declare(value));
            inner.subgraph.inputs = [condition].into_iter().chain(others).collect();
            condition
        };
        let test = self.inner_subgraph("cond", |inner| {
            let condition = take(inner);
            inner.subgraph.outputs = vec![inner.copy(condition)?];
            Ok(())
        })?;
        let round = self.inner_subgraph("body", |inner| {
            take(inner);
            inner.nodes(body)?;
            inner.give_back(&body.results)?;
            let handed_on = inner.slots(&captured)?;
            inner.subgraph.outputs.extend(handed_on);
            Ok(())
        })?;
        let inputs = self.slots(&[&node.operands[..], &captured].concat())?;
        let mut outputs = vec![self.new_tensor(DType::BOOL, Vec::new())];
        outputs.extend(node.results.iter().map(|&result| self.declare(result)));
        outputs.extend(
            captured.iter().map(|&it| self.new_tensor(self.graph.dtype(it), self.dims(it))),
        );
        self.push(
            lite::WHILE,
            &inputs,
            vec![("cond_subgraph_index", test), ("body_subgraph_index", round)],
            outputs,
        );
        Ok(())
    }

    /// Returns the new subgraph's index.
    fn inner_subgraph(
        &mut self,
        role: &str,
        build: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<Field> {
        let mut inner = Writer::new(self.shared, format!("{}/{role}", self.origin));
        inner.origin = self.origin.clone();
        build(&mut inner)?;
        let (subgraph, all) = (inner.subgraph, &mut self.shared.model.subgraphs);
        all.push(subgraph);
        Ok(Field::Int(all.len() as i32 - 1))
    }

    /// Makes `results` the outputs, each in a tensor of its own that an operator writes.
    pub fn give(&mut self, results: &[Value]) -> Result<()> {
        let mut taken = HashSet::<Slot>::from_iter(self.subgraph.inputs.iter().copied());
        for &result in results {
            let mut slot = self.slot(result)?;
            if self.info(slot).contents.is_some() || !taken.insert(slot) {
                slot = self.copy(slot)?;
            }
            self.subgraph.outputs.push(slot);
        }
        Ok(())
    }

    /// As [`Self::give`], for a region. The runtime points a region's outputs at its caller's memory,
    /// which corrupts the heap if one was computed ahead and owns its own.
    fn give_back(&mut self, results: &[Value]) -> Result<()> {
        self.give(results)?;
        let ahead = self.computed_ahead();
        for (index, slot) in self.subgraph.outputs.clone().into_iter().enumerate() {
            if ahead.contains(&slot) {
                self.subgraph.outputs[index] = self.late_copy(slot)?;
            }
        }
        Ok(())
    }

    /// The tensors that kernels may compute once, while they are prepared: those that follow from
    /// constants and shapes alone.
    fn computed_ahead(&self) -> HashSet<Slot> {
        let mut ahead = HashSet::default();
        for operator in &self.subgraph.operators {
            let is_ahead =
                |slot: &Slot| ahead.contains(slot) || self.info(*slot).contents.is_some();
            if operator.builtin == lite::SHAPE || operator.inputs.iter().flatten().all(is_ahead) {
                ahead.extend(&operator.outputs);
            }
        }
        ahead
    }

    /// A copy that is made only when the subgraph runs, since `EXPAND_DIMS` computes nothing ahead.
    fn late_copy(&mut self, slot: Slot) -> Result<Slot> {
        let (dtype, dims) = (self.info(slot).dtype, self.info(slot).dims.clone());
        let (inputs, longer) =
            ([slot, self.constant(Tensor::scalar(0i32))], [&[1], &dims[..]].concat());
        let inputs =
            [self.op(lite::EXPAND_DIMS, &inputs, Vec::new(), dtype, longer), self.shape_of(slot)?];
        Ok(self.op(lite::RESHAPE, &inputs, Vec::new(), dtype, dims))
    }

    /// The runtime prepares both branches, and stops if the shapes do not suit the one that a guard
    /// rules out. It puts off whatever follows a tensor whose shape is computed late.
    fn defer_preparation(&mut self, captured: &[Value]) -> Result<()> {
        for &value in captured {
            let (slot, dims) = (self.slot(value)?, self.dims(value));
            if dims.contains(&-1) {
                let inputs = [slot, self.shape_of(slot).and_then(|shape| self.late_copy(shape))?];
                self.define(lite::RESHAPE, &inputs, Vec::new(), value);
            }
        }
        Ok(())
    }

    fn copy(&mut self, slot: Slot) -> Result<Slot> {
        let (inputs, info) = ([slot, self.shape_of(slot)?], self.info(slot));
        Ok(self.op(lite::RESHAPE, &inputs, Vec::new(), info.dtype, info.dims.clone()))
    }
}

/// Whether a condition follows from sizes, by way of scalars alone.
fn tests_sizes(graph: &Graph, condition: Value) -> bool {
    let (mut seen, mut pending) = (HashSet::default(), vec![condition]);
    while let Some(value) = pending.pop() {
        let node = graph.producer(value);
        if matches!(node.op, Op::Measure { .. }) {
            return true;
        }
        let is_small =
            |&it: &Value| graph.rank(it) == 0 || matches!(graph.producer(it).op, Op::Sizes { .. });
        pending.extend(node.operands.iter().copied().filter(|it| is_small(it) && seen.insert(*it)));
    }
    false
}

/// The values from outside that a node's regions use. Constants and lists of sizes are made anew.
fn captured_by(graph: &Graph, node: &Node) -> Vec<Value> {
    fn visit(graph: &Graph, region: &Region, own: &mut HashSet<Value>, used: &mut Vec<Value>) {
        own.extend(&region.params);
        for node in region.nodes.iter().map(|&node| &graph[node]) {
            used.extend(&node.operands);
            for inner in &node.regions {
                visit(graph, inner, own, used);
            }
            own.extend(&node.results);
        }
        used.extend(&region.results);
    }
    let (mut own, mut used, mut captured) = (HashSet::default(), Vec::new(), IndexSet::default());
    for region in &node.regions {
        visit(graph, region, &mut own, &mut used);
    }
    for value in used {
        let producer = graph.producer(value);
        let parts =
            if let Op::Sizes { .. } = producer.op { &producer.operands[..] } else { &[value] };
        captured
            .extend(parts.iter().filter(|&&it| !own.contains(&it) && graph.tensor(it).is_none()));
    }
    captured.into_iter().collect()
}
