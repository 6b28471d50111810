//! Models as plain lists, which are easy to edit and to turn into IR.

use graphfrost_base::HashMap;
use graphfrost_ir::{Attr, BodyKind, DType, Function, Module, Naming, Node, Port, Tensor, Type};

#[derive(Clone, Debug, Default)]
pub struct Sketch {
    pub graph: SketchBody,
    pub functions: Vec<SketchBody>,
}

#[derive(Clone, Debug, Default)]
pub struct SketchBody {
    pub name: String,
    pub params: Vec<String>,
    pub nodes: Vec<SketchNode>,
    pub results: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct SketchNode {
    pub name: String,
    pub op: &'static str,
    pub inputs: Vec<String>,
    pub controls: Vec<String>,
    pub attrs: Vec<(&'static str, Attr)>,
}

impl SketchBody {
    pub fn add(&mut self, name: &str, op: &'static str, inputs: &[&str]) -> &mut SketchNode {
        let inputs = inputs.iter().map(|&input| input.to_owned()).collect();
        self.nodes.push(SketchNode { name: name.to_owned(), op, inputs, ..SketchNode::default() });
        self.nodes.last_mut().unwrap()
    }

    pub fn constant(&mut self, name: &str, tensor: Tensor) {
        self.add(name, "Const", &[]).set("value", Attr::Tensor(tensor));
    }

    pub fn node(&mut self, name: &str) -> &mut SketchNode {
        self.nodes.iter_mut().find(|node| node.name == name).unwrap()
    }

    fn function(&self) -> Function {
        let mut func = Function::new(&self.name, BodyKind::Graph);
        let mut ids = HashMap::default();
        for name in &self.params {
            ids.insert(name, func.push_param(name, Type::unranked(DType::FLOAT)));
        }
        for op in &self.nodes {
            let mut node = Node::new(op.op).named(&op.name, Naming::Original);
            node.attrs = op.attrs.iter().cloned().collect();
            ids.insert(&op.name, func.add_node(func.end(), node, &[], []));
        }
        for op in &self.nodes {
            for input in &op.inputs {
                let value = func.result_at(ids[input], Port::Index(0));
                func.push_operand(ids[&op.name], value);
            }
            for before in &op.controls {
                func.push_control(ids[&op.name], ids[before]);
            }
        }
        for result in &self.results {
            let value = func.result_at(ids[result], Port::Index(0));
            func.push_output(result, value);
        }
        func
    }
}

impl SketchNode {
    pub fn set(&mut self, key: &'static str, value: Attr) -> &mut Self {
        self.attrs.retain(|&(old, _)| old != key);
        self.attrs.push((key, value));
        self
    }
}

impl Sketch {
    pub fn module(&self) -> Module {
        let mut module = Module::default();
        module.graph = Some(module.add_function(self.graph.function()));
        for body in &self.functions {
            module.add_function(body.function());
        }
        module
    }

    pub fn bodies(&mut self) -> impl Iterator<Item = &mut SketchBody> {
        std::iter::once(&mut self.graph).chain(&mut self.functions)
    }
}
