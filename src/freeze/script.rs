//! What TensorFlow's `freeze_graph.py` does, by way of our pipeline.
//!
//! Unlike `freeze`, it names nodes and not tensors, keeps every node's name, leaves constants and
//! each `PlaceholderWithDefault` feedable, and lets the outputs go on reading their assets.

use std::path::{Path, PathBuf};

use graphfrost_base::{ErrorKind, HashSet, InputFile, Result, decode_text, err, listing};
use graphfrost_import::{Request, Signatures};
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::names::NodesByName;
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{Function, Module, Naming, Node, NodeId, Tensor, Type, names, order};
use graphfrost_passes::freeze::Settings;
use graphfrost_proto::text::{self, Root};
use graphfrost_proto::{Message, tf};

use super::{FreezeOptions, FreezeReport, Prepared, Standalone};
use crate::files;
use crate::guard::Destination;

/// Ends the name of a constant that stands for an output node with no tensor.
const ANCHOR: &str = "/graphfrost.anchor";

/// The script's flags. This serves the `freeze_graph` subcommand, and is no part of the API.
#[doc(hidden)]
#[derive(Debug)]
pub struct Script {
    pub input_graph: Option<PathBuf>,
    pub input_meta_graph: Option<PathBuf>,
    pub input_saved_model_dir: Option<PathBuf>,
    pub saved_model_tags: Vec<String>,
    pub input_saver: Option<PathBuf>,
    pub input_checkpoint: Option<PathBuf>,
    pub initializer_nodes: Vec<String>,
    pub output_node_names: Vec<String>,
    pub whitelist: Vec<String>,
    pub denylist: Vec<String>,
    pub clear_devices: bool,
    pub force: bool,
    pub trust_links: bool,
}

impl Script {
    /// Writes binary whatever `out` is called, as the script does.
    pub fn run(
        &self,
        out: &Path,
        progress: impl Fn(u64, u64) + Sync,
    ) -> crate::Result<FreezeReport> {
        let graph = self.freeze()?;
        let guard = graph.guard(self.force);
        let Standalone { module, mut report, inputs, .. } = graph;
        let message = graphfrost_export::container(&module.into())?;
        message
            .check_size_advising("graphfrost freeze --external-weights DIR has no such limit")?;
        guard.write(Destination::file(out), |outputs| {
            for file in &inputs {
                outputs.made_from(file);
            }
            outputs.message(out, &message, &progress)
        })?;
        report.output_bytes = message.len();
        Ok(report)
    }

    fn freeze(&self) -> Result<Standalone> {
        let opened = files::open(self.model()?)?.trusting_links(self.trust_links);
        // A graph that another flag outranks is not read, but is an input all the same.
        let given = [&self.input_graph, &self.input_saver].into_iter().flatten();
        for file in given {
            opened.access.reads.add(file);
        }
        let mut loaded = opened.load(&self.request()?)?;
        if let Some(nodes) = self.initializers() {
            loaded.init_ops = nodes.iter().map(|name| names::split_tensor(name).0.into()).collect();
        }
        let spared = self.spared(&mut loaded);
        let outputs = output_tensors(&mut loaded.module, &self.output_node_names);
        if !std::mem::take(&mut loaded.has_object_graph) {
            leave_asset_paths(&mut loaded, &outputs);
        }
        let settings = Settings {
            has_node_outputs: outputs.iter().any(|output| output.ends_with(ANCHOR)),
            keeps_defaults: true,
            keeps_branches: true,
            keeps_idle_reads: true,
            may_need_its_process: true,
            keep_devices: !self.clear_devices,
            outputs,
            spared,
            ..Settings::default()
        };
        let prepare = |settings| {
            let options = FreezeOptions { settings, ..FreezeOptions::new() };
            Prepared::new(&loaded, None, &opened, &options)
        };
        let prepared = match prepare(settings.clone()) {
            // The script would aim the write at a constant, and TensorFlow reject its graph. So no
            // caller feeds the predicate of a branch that holds the write.
            Err(error) if error.kind() == ErrorKind::WrittenVariable => {
                prepare(Settings { keeps_branches: false, ..settings })
            }
            outcome => outcome,
        };
        let prepared = prepared.map_err(in_script_terms)?;
        let mut standalone = prepared.lower()?;
        remove_anchors(&mut standalone);
        Ok(standalone)
    }

    fn model(&self) -> Result<&PathBuf> {
        let given = [&self.input_meta_graph, &self.input_saved_model_dir, &self.input_graph];
        given.into_iter().flatten().next().ok_or_else(|| {
            err!(Usage, "there is no graph to freeze")
                .help("pass --input_graph, --input_meta_graph or --input_saved_model_dir")
        })
    }

    /// Whether TensorFlow's SavedModel loader does the restoring.
    fn loads_saved_model(&self) -> bool {
        self.is_saved_model() && self.input_saver.is_none()
    }

    fn is_saved_model(&self) -> bool {
        self.input_saved_model_dir.is_some() && self.input_meta_graph.is_none()
    }

    /// The nodes to run after restoring, unless they are the model's own.
    fn initializers(&self) -> Option<&[String]> {
        match self.input_saver {
            _ if self.loads_saved_model() => None,
            Some(_) => Some(&[]),
            None => Some(&self.initializer_nodes),
        }
    }

    fn request(&self) -> Result<Request> {
        let checkpoint =
            if self.loads_saved_model() { None } else { self.input_checkpoint.clone() };
        if checkpoint.is_none() && !self.loads_saved_model() {
            return Err(err!(Usage, "there is no checkpoint to take the variables' values from")
                .help("pass --input_checkpoint"));
        }
        Ok(Request {
            tags: self.is_saved_model().then(|| self.saved_model_tags.clone()),
            signatures: Signatures::None,
            outputs: [&self.output_node_names[..], &self.initializer_nodes].concat(),
            checkpoint,
            restore_op: self.input_saver.as_deref().map(restore_op).transpose()?,
            prefers_names: true,
            ..Request::default()
        })
    }

    /// The variables that the two lists leave unfrozen.
    fn spared(&self, loaded: &mut Loaded) -> HashSet<VariableId> {
        let Some(graph) = loaded.module.graph.map(|id| &loaded.module[id]) else {
            return HashSet::default();
        };
        let nodes = graph.nodes_where(variable::is_variable_op);
        let known: HashSet<_> = nodes.iter().map(|&node| graph[node].name.as_str()).collect();
        let listed = self.whitelist.iter().chain(&self.denylist);
        let unknown = listing(listed.filter(|name| !known.contains(name.as_str())));
        if !unknown.is_empty() {
            loaded.warnings.push(format!("the graph has no variable node called {unknown}"));
        }
        let [allowed, denied] = [&self.whitelist, &self.denylist]
            .map(|list| list.iter().map(String::as_str).collect::<HashSet<_>>());
        let is_spared = |&node: &NodeId| {
            let name = graph[node].name.as_str();
            denied.contains(name) || !allowed.is_empty() && !allowed.contains(name)
        };
        nodes.into_iter().filter(is_spared).map(|node| VariableId::opened_by(graph, node)).collect()
    }
}

/// The restore op of a `SaverDef` file, in text or binary.
fn restore_op(path: &Path) -> Result<String> {
    let bytes = InputFile::open(path)?.read_all()?;
    let named = |wire: &[u8]| {
        let saver = tf::SaverDef::decode(wire).ok()?;
        Some(saver.restore_op_name).filter(|name| !name.is_empty())
    };
    let parsed = text::parse(&decode_text(&bytes), Root::SaverDef).map(|wire| named(&wire));
    match (parsed, named(&bytes)) {
        (Ok(Some(name)), _) | (_, Some(name)) => Ok(name),
        (Err(error), None) if text::looks_like_text(&bytes) => Err(error.in_file(path)),
        _ => Err(err!(Invalid, "this is not a SaverDef that names a restore op")
            .in_file(path)
            .help("write one with saver.as_saver_def(), or leave --input_saver out")),
    }
}

/// Every tensor of each node. One that has none gets an anchor: a constant that waits for it.
fn output_tensors(module: &mut Module, wanted: &[String]) -> Vec<String> {
    let Some(id) = module.graph else { return wanted.to_vec() };
    let nodes = NodesByName::of(&module[id]);
    let (mut tensors, mut seen) = (Vec::new(), HashSet::default());
    for name in wanted.iter().map(|name| names::split_tensor(name).0) {
        let graph = &module[id];
        match nodes.get(graph, name).map(|node| (node, graph.results(node).len())) {
            _ if !seen.insert(name) => {}
            Some((node, 0)) if module.op_def(graph.op(node)).is_some() => {
                tensors.push(add_anchor(&mut module[id], node));
            }
            Some((_, ports @ 2..)) => {
                tensors.extend((0..ports).map(|port| format!("{name}:{port}")));
            }
            // The pipeline has the better message for a name that is wrong.
            _ => tensors.push(name.to_owned()),
        }
    }
    tensors
}

/// Callers may feed the paths that the outputs read. Any other asset serves only an init op that
/// we add, and is embedded.
fn leave_asset_paths(loaded: &mut Loaded, outputs: &[String]) {
    if loaded.assets.is_empty() {
        return;
    }
    let Some(id) = loaded.module.graph else { return };
    let (graph, nodes) = (&loaded.module[id], NodesByName::of(&loaded.module[id]));
    let find = |tensor: &String| Some(nodes.outlet(graph, tensor)?.0);
    let needed = order::ancestors(graph, outputs.iter().filter_map(find));
    loaded.assets.retain(|asset| find(&asset.tensor).is_none_or(|node| !needed[node]));
}

fn add_anchor(graph: &mut Function, node: NodeId) -> String {
    let name = format!("{}{ANCHOR}", graph[node].name);
    let anchor = Node::new("Const").named(name.as_str(), Naming::Original);
    let anchor = graph.add_node(graph.end(), anchor, &[], [Type::UNKNOWN]);
    graph.make_constant(anchor, Tensor::scalar(true));
    graph.add_control(anchor, node);
    name
}

/// Where a node has gone, inlined or with nothing to do, a `NoOp` takes its name and its work.
fn remove_anchors(Standalone { module, report, .. }: &mut Standalone) {
    let id = module.graph_id();
    let graph = &mut module[id];
    let nodes = NodesByName::of(graph);
    for (key, tensor) in std::mem::take(&mut report.outputs) {
        let Some(name) = key.strip_suffix(ANCHOR) else {
            report.outputs.insert(key, tensor);
            continue;
        };
        let (anchor, _) =
            nodes.outlet(graph, &tensor).expect("the report names nodes of the graph");
        if nodes.get(graph, name).is_none() {
            let group = Node::new("NoOp").named(name, Naming::Interface);
            let group = graph.add_node(graph.end(), group, &[], []);
            graph.copy_controls(anchor, group);
        }
        graph.remove_node(anchor);
        report.outputs.insert(name.to_owned(), name.to_owned());
    }
    report.nodes = graph.nodes().count();
}

fn in_script_terms(error: graphfrost_base::Error) -> graphfrost_base::Error {
    if error.kind() != ErrorKind::WrittenVariable {
        return error;
    }
    error.note("--variable_names_denylist leaves a variable as it is; the flags below are those of graphfrost freeze")
}
