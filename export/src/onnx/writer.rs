//! Builds ONNX's graphs: their nodes, their names and their constants.

use graphfrost_base::{HashMap, HashSet, Result, quoted};
use graphfrost_ir::{DType, Name, Tensor};
use graphfrost_portable::{Gaps, Graph, Region, Size, Value};

use super::dtypes::{self, Kernels};
use super::exact::magnified_values;
use super::schema::{Attribute, Dimension, GraphProto, NodeProto, ValueInfo};

pub struct OnnxWriter<'g> {
    pub graph: &'g Graph,
    pub magnified: HashSet<Value>,
    names: HashMap<Value, String>,
    /// The names that callers know, which no other value may take.
    reserved: HashSet<&'g str>,
    names_made: usize,
    origin: Name,
    /// Those of the graph that is being written.
    nodes: Vec<NodeProto>,
    initializers: Vec<(String, Tensor)>,
    gaps: Gaps,
}

impl<'g> OnnxWriter<'g> {
    /// The main graph, and the initializers of all graphs.
    pub fn write(graph: &'g Graph) -> Result<(GraphProto, Vec<(String, Tensor)>)> {
        let interface = graph.inputs.iter().map(|input| &input.name).chain(&graph.outputs);
        let mut writer = Self {
            graph,
            magnified: magnified_values(graph),
            names: HashMap::default(),
            reserved: interface.map(String::as_str).collect(),
            names_made: 0,
            origin: Name::default(),
            nodes: Vec::new(),
            initializers: Vec::new(),
            gaps: Gaps::default(),
        };
        for (input, &param) in graph.inputs.iter().zip(&graph.body.params) {
            writer.names.insert(param, input.name.clone());
            writer
                .initializers
                .extend(input.first_value.clone().map(|it| (input.name.clone(), it)));
        }
        let body = writer.region(&graph.body, Some(&graph.outputs));
        writer.gaps.check()?;
        Ok((body?, writer.initializers))
    }

    /// Only the main graph has `outputs` of given names, and names for its unknown sizes.
    pub fn region(&mut self, region: &Region, outputs: Option<&[String]>) -> Result<GraphProto> {
        let (outer, origin) = (std::mem::take(&mut self.nodes), self.origin.clone());
        for node in region.nodes.iter().map(|&node| &self.graph[node]) {
            self.origin = node.origin.clone();
            match self.lower(node) {
                Ok(results) => self.names.extend(node.results.iter().copied().zip(results)),
                Err(error) => self.gaps.add(error.message().to_owned(), &node.origin),
            }
        }
        self.origin = origin;
        let mut names = Vec::new();
        for (index, &result) in region.results.iter().enumerate() {
            names.push(outputs.map_or_else(|| self.new_name(), |outputs| outputs[index].clone()));
            let source = self.name(result);
            self.push("Identity", vec![source], vec![names[index].clone()], Vec::new());
        }
        let node = std::mem::replace(&mut self.nodes, outer);

        let params = Vec::from_iter(region.params.iter().map(|&param| (self.name(param), param)));
        let describe = |(name, value)| self.describe(name, value, outputs.is_some());
        let input = params.into_iter().map(describe).collect::<Result<_>>()?;
        let output = names.into_iter().zip(region.results.iter().copied()).map(describe);
        let output = output.collect::<Result<_>>()?;
        Ok(GraphProto {
            node,
            name: if outputs.is_some() { "main".into() } else { self.new_name() },
            input,
            output,
        })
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
        let number = dtypes::number(ty.dtype)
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

    /// A constant becomes an initializer when it is first named.
    pub fn name(&mut self, value: Value) -> String {
        if !self.names.contains_key(&value) {
            let name = match self.graph.tensor(value) {
                Some(tensor) => self.constant(tensor.clone()),
                None => self.new_name(),
            };
            self.names.insert(value, name);
        }
        self.names[&value].clone()
    }

    pub fn constant(&mut self, tensor: Tensor) -> String {
        let name = self.new_name();
        self.initializers.push((name.clone(), tensor));
        name
    }

    pub fn integers(&mut self, values: impl IntoIterator<Item = i64>) -> String {
        self.constant(Tensor::vector(&Vec::from_iter(values)))
    }

    fn push(
        &mut self,
        op: &str,
        input: Vec<String>,
        output: Vec<String>,
        attribute: Vec<Attribute>,
    ) {
        let name = output[0].clone();
        self.nodes.push(NodeProto { input, output, name, op_type: op.to_owned(), attribute });
    }

    pub fn with_results(
        &mut self,
        op: &str,
        inputs: Vec<String>,
        attributes: Vec<Attribute>,
        count: usize,
    ) -> Vec<String> {
        let outputs = Vec::from_iter((0..count).map(|_| self.new_name()));
        self.push(op, inputs, outputs.clone(), attributes);
        outputs
    }

    pub fn op(&mut self, op: &str, inputs: Vec<String>, attributes: Vec<Attribute>) -> String {
        self.with_results(op, inputs, attributes, 1).remove(0)
    }

    pub fn cast(&mut self, name: String, from: DType, to: DType) -> Result<String> {
        if from == to {
            return Ok(name);
        }
        dtypes::number(from)?;
        Ok(self.op("Cast", vec![name], vec![Attribute::int("to", dtypes::number(to)?)]))
    }

    /// `value` as the dtype among `kernels` that serves for its own, and that dtype.
    pub fn widened(&mut self, value: Value, kernels: Kernels) -> Result<(String, DType)> {
        let (name, dtype) = (self.name(value), self.graph.dtype(value));
        let wide = dtypes::computed_as(dtype, kernels)?;
        Ok((self.cast(name, dtype, wide)?, wide))
    }
}
