//! The signatures of a frozen SavedModel: the original's, pointed at the frozen graph's tensors.

use std::collections::BTreeMap;

use graphfrost_export::Serving;
use graphfrost_ir::loaded::Signature;
use graphfrost_ir::names::{Namer, NodesByName};
use graphfrost_ir::saved_model::{DEFAULT_SIGNATURE, DEFAULT_TAG};
use graphfrost_ir::{Builder, DType, Function, Module, Naming, Node, Shape, Type, ValueId};
use graphfrost_proto::tf;
use graphfrost_proto::tf::tensor_info::Encoding;

use super::FreezeReport;

const DEFAULT_METHOD: &str = "tensorflow/serving/predict";
const INITIAL_STATE_KEY: &str = "initial_state";

type Infos = BTreeMap<String, tf::TensorInfo>;

/// Describes a lowered module, and makes the report's keys and init op those of the description.
pub fn describe(
    module: &mut Module,
    originals: &[Signature],
    tags: Option<Vec<String>>,
    report: &mut FreezeReport,
) -> Serving {
    let id = module.graph_id();
    let init_op = join_init_ops(&mut module[id], report);
    read_refs(&mut module[id], report);
    report.nodes = module[id].nodes().count();
    let (tensors, tags) =
        (Tensors::of(&module[id]), tags.unwrap_or_else(|| vec![DEFAULT_TAG.into()]));
    if !report.signatures.is_empty() {
        let mut signatures = BTreeMap::new();
        for original in originals {
            let own = report.signatures.entry(original.key.clone()).or_default();
            let def = tensors.signature(Some(original), &mut own.inputs, &mut own.outputs);
            if original.key == DEFAULT_SIGNATURE || signatures.is_empty() {
                (report.inputs, report.outputs) = (own.inputs.clone(), own.outputs.clone());
                report.signature = Some(original.key.clone());
            }
            signatures.insert(original.key.clone(), def);
        }
        return Serving { tags, signatures, init_op };
    }
    let original = originals.first();
    let mut def = tensors.signature(original, &mut report.inputs, &mut report.outputs);
    let initial_state = tensors.add_state(&mut def, report);

    let mut keys = Namer::default();
    let key = keys.fresh(original.map_or(DEFAULT_SIGNATURE, |signature| &signature.key).into());
    let mut signatures = BTreeMap::from([(key.to_string(), def)]);
    signatures
        .extend(initial_state.map(|def| (keys.fresh(INITIAL_STATE_KEY.into()).to_string(), def)));
    report.signature = Some(key.to_string());
    Serving { tags, signatures, init_op }
}

/// The signature with the new keys of `--rename` in its definition.
pub fn renamed(signature: &Signature, renames: &[(String, String)]) -> Signature {
    fn rekey<T>(entries: &mut BTreeMap<String, T>, renames: &[(String, String)]) {
        let new_key = |key: String| match renames.iter().find(|(old, _)| *old == key) {
            Some((_, new)) => new.clone(),
            None => key,
        };
        *entries =
            std::mem::take(entries).into_iter().map(|(key, it)| (new_key(key), it)).collect();
    }
    let mut signature = signature.clone();
    rekey(&mut signature.def.inputs, renames);
    rekey(&mut signature.def.outputs, renames);
    rekey(&mut signature.def.defaults, renames);
    // The classify and regress methods go by their keys.
    if signature
        .outputs
        .iter()
        .chain(&signature.inputs)
        .any(|end| renames.iter().any(|it| it.0 == end.key))
    {
        signature.def.method_name = DEFAULT_METHOD.into();
    }
    signature
}

/// A loader runs just one node.
fn join_init_ops(graph: &mut Function, report: &mut FreezeReport) -> Option<String> {
    if report.init_ops.len() > 1 {
        let nodes = NodesByName::of(graph);
        let parts =
            Vec::from_iter(report.init_ops.iter().filter_map(|name| nodes.get(graph, name)));
        let group = Node::new("NoOp").named(namer(graph).fresh("init".into()), Naming::Interface);
        let group = graph.add_node(graph.end(), group, &[], []);
        graph.set_controls(group, &parts);
        report.init_ops = vec![graph[group].name.to_string()];
    }
    report.init_ops.first().cloned()
}

/// `tf.saved_model.load` makes a function of a signature, and no function may return a ref.
fn read_refs(graph: &mut Function, report: &mut FreezeReport) {
    let tensors = Tensors::of(graph);
    let outputs = if report.signatures.is_empty() {
        vec![&mut report.outputs]
    } else {
        report.signatures.values_mut().map(|it| &mut it.outputs).collect()
    };
    let refs: Vec<_> = (outputs.into_iter().flat_map(BTreeMap::values_mut))
        .filter_map(|name| {
            Some((tensors.find(name).filter(|&value| graph.ty(value).is_ref)?, name))
        })
        .collect();
    let mut names = None;
    for (value, tensor) in refs {
        let model = graph[graph.producer(value)].clone();
        let name = names.get_or_insert_with(|| namer(graph)).fresh(model.part("read").name);
        let read = Builder::new(graph, graph.end(), model).identity(value);
        let read = graph.producer(read);
        *tensor = format!("{name}:0");
        graph[read].name = name;
    }
}

fn namer(graph: &Function) -> Namer {
    let mut namer = Namer::default();
    for node in graph.nodes() {
        namer.claim(&graph[node].name);
    }
    namer
}

/// The graph's tensors by name.
struct Tensors<'a> {
    graph: &'a Function,
    nodes: NodesByName,
}

impl<'a> Tensors<'a> {
    fn of(graph: &'a Function) -> Self {
        Self { graph, nodes: NodesByName::of(graph) }
    }

    fn find(&self, tensor: &str) -> Option<ValueId> {
        self.nodes.value(self.graph, tensor)
    }

    fn signature(
        &self,
        original: Option<&Signature>,
        inputs: &mut BTreeMap<String, String>,
        outputs: &mut BTreeMap<String, String>,
    ) -> tf::SignatureDef {
        let none = tf::SignatureDef::default();
        let old = original.map_or(&none, |signature| &signature.def);
        let mut def = tf::SignatureDef {
            inputs: self.infos(&old.inputs, inputs),
            outputs: self.infos(&old.outputs, outputs),
            ..old.clone()
        };
        def.defaults.retain(|key, _| def.inputs.contains_key(key));
        if original.is_none() || def.outputs.keys().any(|key| !old.outputs.contains_key(key)) {
            def.method_name = DEFAULT_METHOD.into();
        }
        def
    }

    /// An entry for each of the report's `tensors`: the old one if all its parts are there.
    fn infos(&self, old: &Infos, tensors: &mut BTreeMap<String, String>) -> Infos {
        let (mut infos, mut loose) = (Infos::new(), tensors.clone());
        for (key, info) in old {
            let mut parts = Vec::new();
            let mut find = |part: String| {
                let tensor = tensors.get(&part).cloned();
                parts.push(part);
                tensor
            };
            if let Some(info) = self.repointed(key, info, &mut find) {
                for part in &parts {
                    loose.remove(part);
                }
                infos.insert(key.clone(), info);
            }
        }
        for (typed, tensor) in loose {
            // `x:0` makes a poor keyword argument.
            let is_free = |key: &&str| !tensors.contains_key(*key) && !infos.contains_key(*key);
            let key = typed.strip_suffix(":0").filter(is_free).unwrap_or(&typed).to_owned();
            infos.insert(key.clone(), self.info(&tensor, None));
            tensors.remove(&typed);
            tensors.insert(key, tensor);
        }
        infos
    }

    /// Recurses no deeper than protobuf lets messages nest.
    fn repointed(
        &self,
        key: &str,
        old: &tf::TensorInfo,
        find: &mut impl FnMut(String) -> Option<String>,
    ) -> Option<tf::TensorInfo> {
        let mut info = old.clone();
        match &mut info.encoding {
            Some(Encoding::CooSparse(sparse)) => {
                sparse.indices_tensor_name = find(format!("{key}/indices"))?;
                sparse.values_tensor_name = find(format!("{key}/values"))?;
                sparse.dense_shape_tensor_name = find(format!("{key}/dense_shape"))?;
            }
            Some(Encoding::CompositeTensor(composite)) => {
                for (index, part) in composite.components.iter_mut().enumerate() {
                    *part = self.repointed(&format!("{key}/{index}"), part, find)?;
                }
            }
            _ => info = self.info(&find(key.to_owned())?, Some(old)),
        }
        Some(info)
    }

    /// What the graph knows of a tensor, with what `old` adds without contradicting it.
    fn info(&self, tensor: &str, old: Option<&tf::TensorInfo>) -> tf::TensorInfo {
        let ty = self.find(tensor).map_or(Type::UNKNOWN, |value| self.graph.ty(value).clone());
        let claimed = old.and_then(|old| old.tensor_shape.as_ref());
        let claimed = claimed.and_then(Shape::from_proto);
        let shape = claimed.and_then(|claimed| claimed.refine(&ty.shape)).unwrap_or(ty.shape);
        tf::TensorInfo {
            encoding: Some(Encoding::Name(tensor.to_owned())),
            dtype: ty.dtype.map(DType::to_proto).or(old.map(|old| old.dtype)).unwrap_or_default(),
            tensor_shape: Some(shape.to_proto()),
        }
    }

    /// Gives `def` the input `KEY` and the output `KEY/next` for each promoted variable. Returns
    /// the signature that has their first values, which must be callable without them.
    fn add_state(
        &self,
        def: &mut tf::SignatureDef,
        report: &mut FreezeReport,
    ) -> Option<tf::SignatureDef> {
        let mut initial =
            tf::SignatureDef { method_name: DEFAULT_METHOD.into(), ..Default::default() };
        for state in &mut report.state {
            // Python takes a signature's inputs as keyword arguments.
            let mut key = state.variable.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            while def.inputs.contains_key(&key) || def.outputs.contains_key(&format!("{key}/next"))
            {
                key.push('_');
            }
            def.inputs.insert(key.clone(), self.info(&state.input, None));
            def.outputs.insert(format!("{key}/next"), self.info(&state.output, None));
            initial.outputs.insert(key.clone(), self.info(&state.initial, None));
            state.key = Some(key);
        }
        (!report.state.is_empty()).then_some(initial)
    }
}
