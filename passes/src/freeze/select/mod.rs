//! Works out which tensors a signature and the user mean, and what they are to be called.

mod cut;
mod inner;
pub mod likely;

use std::cell::{Cell, LazyCell, OnceCell};

use cut::Cut;
use graphfrost_base::{Error, Result, count, did_you_mean, err, listing, quoted};
use graphfrost_ir::frames::Frames;
use graphfrost_ir::loaded::{Endpoint, Loaded, Signature};
use graphfrost_ir::names::{self, Namer, NodesByName};
use graphfrost_ir::{Function, Module, Name, NodeId, Type, op, order};

use super::{Input, Settings};
use crate::shapes;

pub use inner::{TwoCuts, has_inner_output};

pub struct Selection {
    pub module: Module,
    pub inputs: Vec<Input>,
    pub outputs: Vec<String>,
    pub output_signatures: Vec<usize>,
    pub warnings: Vec<String>,
}

/// A node and one of its ports.
type Outlet = (NodeId, u32);

/// An input or an output.
struct End {
    key: String,
    outlet: Outlet,
    /// What a signature says of it, if one lists it.
    listed: Option<Type>,
}

/// A model's graph, with its nodes by name.
pub struct WholeModel<'a> {
    loaded: &'a Loaded,
    module: &'a Module,
    graph: &'a Function,
    /// Whether the graph is a signature's that has been settled, and so has its final names.
    is_settled: bool,
    /// Made only once there have been too many searches to go on scanning.
    by_name: OnceCell<NodesByName>,
    searches: Cell<usize>,
}

impl<'a> WholeModel<'a> {
    pub fn of(loaded: &'a Loaded) -> Result<Self> {
        if loaded.module.graph.is_none() {
            return Err(err!(Invalid, "the model has no graph"));
        }
        Ok(Self { is_settled: false, ..Self::settled(loaded, &loaded.module) })
    }

    fn settled(loaded: &'a Loaded, module: &'a Module) -> Self {
        let (graph, by_name) = (module.graph_body(), OnceCell::new());
        Self { loaded, module, graph, is_settled: true, by_name, searches: Cell::new(0) }
    }

    fn named(&self) -> impl Iterator<Item = (&'a Name, NodeId)> + use<'a> {
        let graph = self.graph;
        graph.nodes().map(move |node| (&graph[node].name, node))
    }

    fn find(&self, name: &str) -> Option<NodeId> {
        const SCANS_PER_TABLE: usize = 6;
        if self.searches.replace(self.searches.get() + 1) < SCANS_PER_TABLE {
            return self.named().find(|&(found, _)| found == name).map(|(_, node)| node);
        }
        self.by_name.get_or_init(|| NodesByName::of(self.graph)).get(self.graph, name)
    }

    /// A graph from the inputs to the outputs.
    pub fn signature(
        &self,
        signature: Option<&Signature>,
        settings: &Settings,
    ) -> Result<Selection> {
        let mut cut = Cut::new(self, signature.map_or("main", |found| &found.key));
        self.add(&mut cut, signature, settings)?;
        cut.into_selection()
    }

    /// A graph with every signature. Each has its own inputs and its own copy of what depends on
    /// those, since one may feed a tensor that another computes.
    pub fn all_signatures(&self, settings: &Settings) -> Result<Selection> {
        let mut roots =
            self.graph.nodes_where(|op| op::is_placeholder(op) || op::is_v1_control_flow(op));
        for input in self.loaded.signatures.iter().flat_map(|signature| &signature.inputs) {
            roots.push(self.listed(input)?.outlet.0);
        }
        let (own, mut cut) = (order::descendants(self.graph, roots), Cut::new(self, "main"));
        for signature in &self.loaded.signatures {
            self.add(&mut cut, Some(signature), &settings.for_signature(signature))?;
            cut.end_signature(&own);
        }
        cut.into_selection()
    }

    fn add(&self, cut: &mut Cut, signature: Option<&Signature>, settings: &Settings) -> Result<()> {
        let (listed_inputs, listed_outputs) =
            signature.map_or((&[][..], &[][..]), |found| (&found.inputs, &found.outputs));
        let outputs = self.outputs(listed_outputs, &settings.outputs)?;
        let mut inputs = self.inputs(listed_inputs, &settings.inputs)?;

        self.check_outside_loops(listed_inputs, settings)?;
        for (name, constant) in &settings.constants {
            let input = self.typed(name, listed_inputs)?;
            cut.fix(&input, constant)
                .map_err(|error| error.note(format!("in --set {}", quoted(name))))?;
        }
        inputs.retain(|input| !cut.is_fed(input.outlet));
        let mut names = self.names(&inputs, &outputs).into_iter();
        for (input, name) in inputs.iter().zip(&mut names) {
            cut.input(input, name, true);
        }
        cut.copy(outputs.iter().map(|output| output.outlet), &[])?;
        if self.is_settled && self.loaded.has_object_graph {
            cut.keep_writes()?;
        }
        if !settings.keeps_defaults {
            cut.take_defaults();
        }
        for (output, name) in outputs.iter().zip(names) {
            cut.output(output, name);
        }
        let mut shaped = Vec::new();
        for (name, shape) in &settings.input_shapes {
            let outlet = self.typed(name, listed_inputs)?.outlet;
            cut.narrow(outlet, name, shape)?;
            shaped.push(outlet);
        }
        if settings.is_for_export {
            let is_cut = |end: &&End| {
                end.listed.is_none() && !op::is_placeholder(self.graph.op(end.outlet.0))
            };
            // Recursion is an error only if the outputs need it, and is then found later.
            let facts = LazyCell::new(|| shapes::infer(self.module).unwrap_or_default());
            for end in inputs.iter().filter(is_cut).filter(|end| !shaped.contains(&end.outlet)) {
                cut.take_inferred_shape(end.outlet, &facts[self.module.graph_id()]);
            }
        }
        Ok(())
    }

    /// A graph that runs the model's init ops, if it has any. Its parameters are the placeholders
    /// that those would need, which no loader feeds.
    pub fn init_op(&self) -> Result<Module> {
        let roots = self
            .loaded
            .init_ops
            .iter()
            .map(|name| Ok(self.outlet(name, false)?.0))
            .collect::<Result<Vec<_>>>()?;
        let mut cut = Cut::new(self, "init_all_tables");
        cut.copy([], &roots)?;
        cut.take_defaults();
        cut.run(&roots);
        cut.into_module()
    }

    /// What is fed or fixed belongs to no loop, so TensorFlow would not let a node of one use it.
    fn check_outside_loops(&self, listed: &[Endpoint], settings: &Settings) -> Result<()> {
        // A cycle matters only if the outputs need it, and then the verifier finds it.
        let frames = LazyCell::new(|| Frames::of(self.graph).unwrap_or_default());
        for name in settings.inputs.iter().chain(settings.constants.iter().map(|(name, _)| name)) {
            let (node, _) = self.typed(name, listed)?.outlet;
            if frames.is_in_loop(node) {
                let error = err!(
                    Refused,
                    "cannot cut the graph at {}: it is inside a TensorFlow 1 loop",
                    quoted(name)
                );
                return Err(self
                    .graph
                    .blame(node, error)
                    .help("name a tensor that enters the loop, or one that has left it"));
            }
        }
        Ok(())
    }

    fn inputs(&self, listed: &[Endpoint], typed: &[String]) -> Result<Vec<End>> {
        let mut inputs =
            listed.iter().map(|input| self.listed(input)).collect::<Result<Vec<_>>>()?;
        for name in typed {
            let input = self.typed(name, listed)?;
            if !inputs.iter().any(|known| known.key == input.key) {
                inputs.push(input);
            }
        }
        Ok(inputs)
    }

    fn outputs(&self, listed: &[Endpoint], typed: &[String]) -> Result<Vec<End>> {
        if listed.is_empty() && typed.is_empty() {
            let likely = likely::outputs(self.loaded).into_iter();
            let likely = listing(likely.map(|it| &self.graph[self.graph.producer(it)].name));
            let error = err!(Usage, "the model has no signature that says what its outputs are")
                .help("name them with --outputs");
            return Err(if likely.is_empty() {
                error
            } else {
                error.note(format!("the likely outputs are {likely}"))
            });
        }
        if typed.is_empty() {
            listed.iter().map(|output| self.listed(output)).collect()
        } else {
            typed.iter().map(|name| self.typed(name, listed)).collect()
        }
    }

    fn listed(&self, endpoint: &Endpoint) -> Result<End> {
        let outlet = self.outlet(&endpoint.tensor, true).map_err(|error| {
            error.note(format!("the signature names it as {}", quoted(&endpoint.key)))
        })?;
        Ok(End { key: endpoint.key.clone(), outlet, listed: Some(endpoint.ty.clone()) })
    }

    /// A signature key, or else a tensor.
    fn typed(&self, name: &str, listed: &[Endpoint]) -> Result<End> {
        if let Some(endpoint) = listed.iter().find(|endpoint| endpoint.key == name) {
            return self.listed(endpoint);
        }
        let with_keys = |error: Error| {
            if listed.is_empty() {
                error
            } else {
                error.note(format!(
                    "the signature's keys are {}",
                    listing(listed.iter().map(|end| &end.key))
                ))
            }
        };
        Ok(End {
            key: name.to_owned(),
            outlet: self.outlet(name, true).map_err(with_keys)?,
            listed: None,
        })
    }

    fn outlet(&self, tensor: &str, needs_port: bool) -> Result<Outlet> {
        let (name, port) = names::split_tensor(tensor);
        let Some(node) = self.find(name) else {
            let holds = |func: &&Function| func.nodes().any(|node| func[node].name == name);
            if self.is_settled
                && let Some(func) = self.module.functions().map(|it| it.1).find(holds)
            {
                let error = err!(
                    Usage,
                    "cannot cut the graph at {}: it is inside a loop or a branch",
                    quoted(name)
                );
                return Err(error
                    .note(format!("it is a node of the function {}", quoted(func.name())))
                    .help(
                        "name a tensor that enters the loop or branch, or one that has left it",
                    ));
            }
            let advice = did_you_mean(name, self.named().map(|(name, _)| name.as_str()))
                .unwrap_or_else(|| "graphfrost inspect lists the likely inputs and outputs".into());
            return Err(err!(Usage, "the graph has no node called {}", quoted(name)).help(advice));
        };
        let results = self.graph.results(node).len();
        let is_known =
            self.graph.op(node) == op::CALL || self.module.op_def(self.graph.op(node)).is_some();
        if needs_port && is_known && port as usize >= results {
            let error = err!(
                Usage,
                "there is no tensor {}: {} has {}",
                quoted(tensor),
                self.graph.describe(node),
                count(results, "output")
            );
            return Err(error.help("name a tensor, as NODE or NODE:PORT with ports counted from 0"));
        }
        Ok((node, port))
    }

    /// The name for each input's node, and then for each output's tensor. In a TensorFlow 2 model
    /// the graph's own names mean nothing to its user, so signature keys take their place.
    fn names(&self, inputs: &[End], outputs: &[End]) -> Vec<Name> {
        let ends = || inputs.iter().chain(outputs);
        let by_key =
            |end: &End| self.loaded.has_object_graph && !self.is_settled && end.listed.is_some();
        let mut namer = Namer::default();
        let exact: Vec<_> = ends()
            .map(|end| {
                by_key(end)
                    && names::legal(&end.key) == end.key
                    && namer.claim(&end.key.as_str().into())
            })
            .collect();
        let name =
            |(index, end): (usize, &End)| match (&self.graph[end.outlet.0].name, end.outlet.1) {
                _ if exact[index] => end.key.as_str().into(),
                _ if by_key(end) => namer.fresh(names::legal(&end.key).into()),
                (node, 0) => node.clone(),
                (node, port) if index >= inputs.len() => format!("{node}:{port}").into(),
                (node, port) => {
                    let mut wanted = format!("{node}_{port}");
                    while self.find(&wanted).is_some() {
                        wanted.push('_');
                    }
                    wanted.into()
                }
            };
        ends().enumerate().map(name).collect()
    }
}
