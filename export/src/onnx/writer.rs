//! Builds ONNX's graphs: their nodes, their names and their constants.

use graphfrost_base::{HashMap, HashSet, Result, quoted};
use graphfrost_ir::{DType, Name, Tensor};
use graphfrost_portable::{Graph, Region, Size, Uses, Value};

use super::schema::{self, Attribute, Dimension, GraphProto, NodeProto, ValueInfo};
use crate::quantize::{Plan, Quantization, Stored};

pub struct OnnxWriter<'g> {
    pub graph: &'g Graph,
    pub uses: Uses<'g>,
    plan: Plan,
    names: HashMap<Value, String>,
    /// Each constant of the graph under the sizes that it is written with.
    weights: HashMap<(Value, Vec<i64>), String>,
    /// The names that callers know, which no other value may take.
    reserved: HashSet<&'g str>,
    names_made: usize,
    origin: Name,
    /// The nodes of the graph that is being written.
    nodes: Vec<NodeProto>,
    /// The nodes that restore quantized weights. They lead the main graph, so that no loop repeats them.
    restoring: Vec<NodeProto>,
    initializers: Vec<(String, Tensor)>,
}

impl<'g> OnnxWriter<'g> {
    /// The main graph, and the initializers of all graphs.
    pub fn write(
        graph: &'g Graph,
        quantization: Option<Quantization>,
    ) -> Result<(GraphProto, Vec<(String, Tensor)>)> {
        let interface = graph.inputs.iter().map(|input| &input.name).chain(&graph.outputs);
        let mut writer = Self {
            graph,
            uses: Uses::of(graph),
            plan: Plan::of(graph, quantization),
            names: HashMap::default(),
            weights: HashMap::default(),
            reserved: interface.map(String::as_str).collect(),
            names_made: 0,
            origin: Name::default(),
            nodes: Vec::new(),
            restoring: Vec::new(),
            initializers: Vec::new(),
        };
        for (input, &param) in graph.inputs.iter().zip(&graph.body.params) {
            writer.bind(param, input.name.clone());
            if let Some(state) = &input.state {
                writer.initializers.push((input.name.clone(), state.first.clone()));
            }
        }
        let mut body = writer.region(&graph.body, Some(&graph.outputs))?;
        body.node.splice(0..0, writer.restoring);
        Ok((body, writer.initializers))
    }

    /// Only the main graph has `outputs` of given names, and names for its unknown sizes.
    pub fn region(&mut self, region: &Region, outputs: Option<&[String]>) -> Result<GraphProto> {
        let (outer, origin) = (std::mem::take(&mut self.nodes), self.origin.clone());
        for node in region.nodes.iter().map(|&node| &self.graph[node]) {
            // A node that was fused into an earlier one has its name already.
            if !self.names.contains_key(&node.results[0]) {
                self.origin = node.origin.name.clone();
                self.lower(node)?;
            }
        }
        self.origin = origin;
        let mut names = Vec::new();
        for (index, &result) in region.results.iter().enumerate() {
            names.push(outputs.map_or_else(|| self.new_name(), |outputs| outputs[index].clone()));
            let source = self.name(result)?;
            self.nodes.push(NodeProto::new("Identity", vec![source], vec![names[index].clone()]));
        }
        let node = std::mem::replace(&mut self.nodes, outer);

        let params = self.names(&region.params)?.into_iter().zip(region.params.iter().copied());
        let describe = |(name, value)| self.describe(name, value, outputs.is_some());
        let input = params.map(describe).collect::<Result<_>>()?;
        let output = names.into_iter().zip(region.results.iter().copied()).map(describe);
        let output = output.collect::<Result<_>>()?;
        let name = if outputs.is_some() { "main".into() } else { self.new_name() };
        Ok(GraphProto { node, name, input, output })
    }

    fn describe(&self, name: String, value: Value, names_sizes: bool) -> Result<ValueInfo> {
        let ty = self.graph.ty(value);
        let dimension = |&size: &Size| Dimension {
            dim_value: size.known(),
            dim_param: match size {
                Size::Dynamic(size) if names_sizes => Some(format!("size_{}", size.index())),
                _ => None,
            },
        };
        let number = schema::data_type(ty.dtype)
            .map_err(|error| error.note(format!("that is the dtype of {}", quoted(&name))))?;
        Ok(ValueInfo::new(name, number, ty.sizes.iter().map(dimension).collect()))
    }

    /// A name after the TensorFlow node that is being written.
    pub fn new_name(&mut self) -> String {
        loop {
            self.names_made += 1;
            let name = format!("{}:{}", self.origin, self.names_made);
            if !self.reserved.contains(name.as_str()) {
                return name;
            }
        }
    }

    pub fn bind(&mut self, value: Value, name: String) {
        self.names.insert(value, name);
    }

    /// Marks a value that exists only within a fused op.
    pub fn skip(&mut self, value: Value) {
        self.bind(value, String::new());
    }

    pub fn name(&mut self, value: Value) -> Result<String> {
        if let Some(tensor) = self.graph.tensor(value) {
            return self.weight(value, tensor.dims());
        }
        if !self.names.contains_key(&value) {
            let name = self.new_name();
            self.bind(value, name);
        }
        Ok(self.names[&value].clone())
    }

    pub fn names(&mut self, values: &[Value]) -> Result<Vec<String>> {
        values.iter().map(|&value| self.name(value)).collect()
    }

    /// A constant of the graph, which `dims` may give more or fewer axes of length 1. It becomes an
    /// initializer when it is first named.
    pub fn weight(&mut self, value: Value, dims: &[i64]) -> Result<String> {
        let key = (value, dims.to_vec());
        if let Some(name) = self.weights.get(&key) {
            return Ok(name.clone());
        }
        let tensor = self.graph.tensor(value).expect("it is a constant").reshaped(dims)?;
        let added = dims.len().saturating_sub(self.graph.rank(value));
        let outer = std::mem::take(&mut self.nodes);
        let name = match self.plan.store(value, &tensor, |axis| axis + added)? {
            Stored::Plain => self.constant(tensor),
            Stored::Half(halves) => self.widened(halves)?,
            // Before a product, `DequantizeLinear` would make ONNX Runtime quantize the other factor too.
            Stored::Scaled { levels, scales, axis } => {
                let mut along = vec![1; dims.len() - axis];
                along[0] = dims[axis];
                let inputs = vec![
                    self.widened(levels)?,
                    self.constant(Tensor::from_values(&along, &scales)?),
                ];
                self.op("Mul", inputs, Vec::new())
            }
        };
        self.restoring.extend(std::mem::replace(&mut self.nodes, outer));
        self.weights.insert(key, name.clone());
        Ok(name)
    }

    fn widened(&mut self, narrow: Tensor) -> Result<String> {
        let (narrow, to) = (self.constant(narrow), schema::data_type(DType::FLOAT)?);
        Ok(self.op("Cast", vec![narrow], vec![Attribute::int("to", to)]))
    }

    pub fn constant(&mut self, tensor: Tensor) -> String {
        let name = self.new_name();
        self.initializers.push((name.clone(), tensor));
        name
    }

    /// A node, since within a branch or a loop shape inference sees no initializer's elements.
    pub fn integers(&mut self, values: impl IntoIterator<Item = i64>) -> String {
        self.op("Constant", Vec::new(), vec![Attribute::ints("value_ints", values)])
    }

    pub fn with_results(
        &mut self,
        op: &str,
        inputs: Vec<String>,
        attribute: Vec<Attribute>,
        count: usize,
    ) -> Vec<String> {
        let outputs = Vec::from_iter((0..count).map(|_| self.new_name()));
        self.nodes.push(NodeProto { attribute, ..NodeProto::new(op, inputs, outputs.clone()) });
        outputs
    }

    pub fn op(&mut self, op: &str, inputs: Vec<String>, attributes: Vec<Attribute>) -> String {
        self.with_results(op, inputs, attributes, 1).remove(0)
    }

    /// Adds the op that gives these values of the graph.
    pub fn define(
        &mut self,
        op: &str,
        inputs: Vec<String>,
        attributes: Vec<Attribute>,
        results: &[Value],
    ) {
        let names = self.with_results(op, inputs, attributes, results.len());
        self.names.extend(results.iter().copied().zip(names));
    }
}
