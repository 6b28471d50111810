//! Compares the functions that `tf.saved_model.load` gives back, each with what it captures.

mod calls;
mod pairing;
mod spelling;

use std::cell::LazyCell;

use graphfrost_base::{HashMap, HashSet, IndexMap, IndexSet, Result, err, quoted};
use graphfrost_checkpoint::Checkpoint;
use graphfrost_diff::{Comparison, NamedTensor, SignatureKind, Values};
use graphfrost_ir::calls::{callees_of, reachable};
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::names::NodesByName;
use graphfrost_ir::{FuncId, Name, NodeId, order};
use graphfrost_proto::tf;
use graphfrost_proto::tf::saved_object::Kind;
use pairing::{ObjectPair, Pairs, TracePair};

use super::both;
use super::meta_graph::GraphPair;
use super::side::SideGraph;
use super::unfrozen::Unfrozen;
use super::values::{self, Mapped};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FunctionRole {
    /// A function that its author attached to the model, and that no signature runs.
    Public,
    /// One that a signature runs, or that TensorFlow or Keras keep for themselves. It repeats what
    /// is compared elsewhere, unless it is all that changed.
    Inner,
}

pub struct SavedFunctions {
    objects: [tf::SavedObjectGraph; 2],
    pairs: Vec<(FunctionRole, TracePair)>,
    attributes: Vec<ObjectPair>,
}

impl SavedFunctions {
    /// `loaded` still has all of each side's signatures.
    pub fn of(graphs: [SideGraph; 2], loaded: [&Loaded; 2]) -> Result<Self> {
        let objects = both(graphs.map(SideGraph::object_graph))?;
        let Pairs { traces: mut pairs, objects: attributes } = pairing::pairs(objects.each_ref())?;
        let served =
            if pairs.is_empty() { Default::default() } else { loaded.map(served_functions) };
        let role = |pair: &TracePair| {
            let is_served = |side: usize| {
                pair.traces[side].as_ref().is_none_or(|trace| served[side].contains(&*trace.name))
            };
            if pair.is_hidden || is_served(0) && is_served(1) {
                FunctionRole::Inner
            } else {
                FunctionRole::Public
            }
        };
        // A frozen SavedModel has no objects, and yet all that its signatures need.
        if !loaded.iter().all(|side| side.has_object_graph) {
            pairs.retain(|pair| role(pair) == FunctionRole::Public);
        }
        Ok(Self {
            pairs: pairs.into_iter().map(|pair| (role(&pair), pair)).collect(),
            objects,
            attributes,
        })
    }

    /// Compares the variables, tables and assets that a loader restores as attributes, for the sake
    /// of those that no function captures.
    pub fn compare_state(
        &self,
        pair: &GraphPair,
        loaded: [&Loaded; 2],
        out: &mut Comparison,
    ) -> Result<()> {
        let captured = self.objects.each_ref().map(|objects| {
            let traces = objects.concrete_functions.values();
            HashSet::from_iter(traces.flat_map(|it| &it.bound_inputs).map(|&it| it as usize))
        });
        let is_left = |side: usize, number: usize| match &self.objects[side].nodes[number].kind {
            // Keras draws a new seed for each model that it builds.
            Some(Kind::Variable(it)) if it.name.contains("seed_generator_state") => false,
            Some(Kind::Variable(_) | Kind::Asset(_)) => !captured[side].contains(&number),
            // The functions that save a table capture it, so that tells nothing.
            Some(Kind::Resource(_)) => true,
            _ => false,
        };
        let left =
            self.attributes.iter().filter(|it| (0..2).any(|side| is_left(side, it.numbers[side])));
        let sides = both([0, 1].map(|side| {
            let saved = LazyCell::new(|| SavedObjects::of(pair.graphs[side]));
            let mut tensors = Vec::new();
            for (index, ObjectPair { path, numbers }) in left.clone().enumerate() {
                let (number, objects) = (numbers[side], &self.objects[side]);
                let found = state_of(objects, number, path, pair, loaded[side], &saved)?;
                let keyed =
                    |it: NamedTensor| NamedTensor { key: format!("{index}/{}", it.key), ..it };
                tensors.extend(found.into_iter().map(keyed));
            }
            Ok(tensors)
        }))?;
        out.tensors([&sides[0], &sides[1]])
    }

    pub fn compare(
        &self,
        role: FunctionRole,
        pair: &GraphPair,
        loaded: [&Loaded; 2],
        out: &mut Comparison,
    ) -> Result<()> {
        let (mut shared, mut lone) = ([Vec::new(), Vec::new()], IndexSet::default());
        for (_, TracePair { path, traces, .. }) in self.pairs.iter().filter(|(its, _)| *its == role)
        {
            if let [Some(a), Some(b)] = traces {
                shared[0].push((path.as_str(), a));
                shared[1].push((path.as_str(), b));
            } else {
                lone.insert(traces.each_ref().map(|trace| trace.as_ref().map(|_| path.as_str())));
            }
        }
        let paired: HashSet<_> = shared[0].iter().map(|&(path, _)| path).collect();
        for names in lone {
            let has_partner = names.iter().flatten().any(|path| paired.contains(path));
            out.interface_differs(if has_partner { "trace" } else { "function" }, names);
        }
        if paired.is_empty() {
            return Ok(());
        }
        let [(a, our_numbers), (b, their_numbers)] = both([0, 1].map(|side| {
            calls::graph_for(&loaded[side].module, &self.objects[side], &shared[side])
                .map_err(|error| error.in_file(pair.graphs[side].model.opened.input.path()))
        }))?;
        let (sides, numbers) = (Unfrozen::pair([a, b]), [our_numbers, their_numbers]);
        let values = [0, 1].map(|side| {
            let graph = pair.graphs[side];
            Captured {
                mapped: Mapped { model: graph.model, module: &sides[side].module },
                pair,
                loaded: loaded[side],
                objects: &self.objects[side],
                numbers: &numbers[side],
                saved: LazyCell::new(move || SavedObjects::of(graph)),
            }
        });
        out.programs(
            [0, 1].map(|side| sides[side].program(SignatureKind::SavedFunction, &values[side])),
        )
    }
}

/// The names of the functions that the signatures run.
fn served_functions(loaded: &Loaded) -> HashSet<Name> {
    let module = &loaded.module;
    let graph = module.graph_body();
    let by_name = NodesByName::of(graph);
    let outputs = loaded.signatures.iter().flat_map(|signature| &signature.outputs);
    let needed = order::ancestors(
        graph,
        outputs.filter_map(|end| Some(by_name.outlet(graph, &end.tensor)?.0)),
    );
    let called = callees_of(module, graph, graph.nodes().filter(|&node| needed[node]));
    let is_served = reachable(module, called);
    module
        .functions()
        .filter(|&(id, _)| is_served[id])
        .map(|(_, func)| func.name().clone())
        .collect()
}

/// A model's checkpoint, which numbers its objects as the model does.
struct SavedObjects {
    checkpoint: Checkpoint,
    graph: tf::TrackableObjectGraph,
    labels: IndexMap<String, String>,
}

impl SavedObjects {
    fn of(graph: SideGraph) -> Result<Self> {
        let checkpoint = graph.model.opened.home().open_checkpoint(None)?;
        let graph = checkpoint.object_graph()?.unwrap_or_default();
        Ok(Self { labels: checkpoint.layer_names()?, checkpoint, graph })
    }

    /// Every tensor that was saved for the object that a node called `name` stands for.
    fn tensors(&self, number: usize, name: &str) -> Result<Vec<NamedTensor>> {
        let in_checkpoint = |error: graphfrost_base::Error| error.in_file(self.checkpoint.prefix());
        let missing =
            || in_checkpoint(err!(Invalid, "the checkpoint has no value for {}", quoted(name)));
        let object = self.graph.nodes.get(number).ok_or_else(missing)?;
        if object.registered_saver.as_ref().is_some_and(|saver| !saver.name.is_empty()) {
            return Err(in_checkpoint(err!(
                Unsupported,
                "{} is saved by Python code of its own",
                quoted(name)
            )));
        }
        let mut tensors = Vec::new();
        for attribute in &object.attributes {
            let before = tensors.len();
            // Some releases list one attribute for a table, and others one for each half.
            for half in ["", "-keys", "-values"] {
                let key = format!("{}{half}", attribute.checkpoint_key);
                if let Some(label) = self.labels.get(&key) {
                    let part = key.rsplit_once("/.ATTRIBUTES/").map_or(&*key, |(_, part)| part);
                    tensors.push(values::named(part, label.clone(), self.checkpoint.tensor(&key)?));
                }
            }
            if tensors.len() == before {
                return Err(missing());
            }
        }
        Ok(tensors)
    }
}

/// The values of the objects that saved functions capture.
struct Captured<'a, F> {
    mapped: Mapped<'a>,
    pair: &'a GraphPair<'a>,
    loaded: &'a Loaded,
    objects: &'a tf::SavedObjectGraph,
    numbers: &'a HashMap<Name, usize>,
    saved: LazyCell<Result<SavedObjects>, F>,
}

impl<F: FnOnce() -> Result<SavedObjects>> Values for Captured<'_, F> {
    fn of(&self, id: FuncId, node: NodeId) -> Result<Vec<NamedTensor>> {
        let name = self.mapped.module[id][node].attrs.str(calls::OBJECT_KEY).unwrap_or_default();
        if self.pair.with_values
            && let Some(&number) = self.numbers.get(name)
        {
            return state_of(self.objects, number, name, self.pair, self.loaded, &self.saved);
        }
        self.mapped.of(id, node)
    }
}

/// What a loader gives to an object, which errors call `name`.
fn state_of(
    objects: &tf::SavedObjectGraph,
    number: usize,
    name: &str,
    pair: &GraphPair,
    loaded: &Loaded,
    saved: &LazyCell<Result<SavedObjects>, impl FnOnce() -> Result<SavedObjects>>,
) -> Result<Vec<NamedTensor>> {
    let object = &objects.nodes[number];
    match &object.kind {
        Some(Kind::Asset(asset)) => {
            let feed = loaded.assets.get(asset.asset_file_def_index as usize);
            let file = &feed
                .ok_or_else(|| err!(Invalid, "a saved asset is not in the list of assets"))?
                .file;
            if pair.listed_assets.contains(file) {
                return Ok(Vec::new());
            }
            Ok(vec![values::asset(file, loaded.saved.asset(file)?)])
        }
        Some(Kind::Resource(_))
            if object.saveable_objects.is_empty() && object.registered_saver.is_empty() =>
        {
            Ok(Vec::new())
        }
        kind @ Some(Kind::Variable(_) | Kind::Resource(_)) => {
            let saved = saved.as_ref().map_err(Clone::clone)?;
            let tensors = saved.tensors(number, name)?;
            if tensors.is_empty() && matches!(kind, Some(Kind::Variable(_))) {
                let error =
                    err!(Invalid, "the checkpoint has no value for variable {}", quoted(name));
                return Err(error.in_file(saved.checkpoint.prefix()));
            }
            Ok(tensors)
        }
        _ => Ok(Vec::new()),
    }
}
