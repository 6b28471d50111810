//! Pairs the saved functions of two object graphs, by the attributes that lead to them, and then
//! their traces, by how they are called.

use std::collections::VecDeque;

use graphfrost_base::{HashMap, HashSet, IndexMap, Result, err, quoted};
use graphfrost_ir::Type;
use graphfrost_proto::tf;
use graphfrost_proto::tf::saved_object::Kind;

use super::spelling::{self, Speller};
use crate::saved_objects::{object, trace_names};

/// One trace of a saved function.
pub struct Trace {
    /// The function of the library.
    pub name: String,
    /// How its Python arguments and results nest.
    pub spelling: String,
    /// The types of its tensor arguments.
    pub arguments: Vec<Type>,
    /// The Python arguments that select it, with their types.
    selector: String,
}

/// The same trace on both sides, or one that a side lacks.
pub struct TracePair {
    /// The attributes that lead to its function, as in `encoder.__call__`.
    pub path: String,
    /// Whether the path leads through what TensorFlow or Keras keep for themselves.
    pub is_hidden: bool,
    pub traces: [Option<Trace>; 2],
}

/// Two objects that the same attributes lead to.
pub struct ObjectPair {
    pub path: String,
    pub numbers: [usize; 2],
}

#[derive(Default)]
pub struct Pairs {
    pub traces: Vec<TracePair>,
    /// The objects on users' own paths, but for those of an optimizer.
    pub objects: Vec<ObjectPair>,
}

struct PendingPair {
    objects: [Option<usize>; 2],
    path: String,
    is_hidden: bool,
}

/// Follows every path on both sides at once. Users' own paths come first, the shorter before the longer.
pub fn pairs(graphs: [&tf::SavedObjectGraph; 2]) -> Result<Pairs> {
    // An object has a second partner only where the two sides share their objects differently.
    const MOST_PARTNERS: usize = 32;
    let most_visits = MOST_PARTNERS * (graphs[0].nodes.len() + graphs[1].nodes.len());
    let roots = graphs.map(|graph| graph.nodes.first().map(|_| 0));
    let mut public =
        VecDeque::from([PendingPair { objects: roots, path: String::new(), is_hidden: false }]);
    let (mut hidden, mut seen, mut pairs) = (VecDeque::new(), HashSet::default(), Pairs::default());
    while let Some(PendingPair { objects, path, is_hidden }) =
        public.pop_front().or_else(|| hidden.pop_front())
    {
        if objects == [None; 2] || !seen.insert(objects) {
            continue;
        }
        if seen.len() > most_visits {
            return Err(err!(Limit, "the two models' Python objects are too unlike to be paired"));
        }
        let (mut children, mut traces) =
            (IndexMap::<&str, [Option<usize>; 2]>::default(), [Vec::new(), Vec::new()]);
        let mut parameters = [String::new(), String::new()];
        for side in 0..2 {
            let Some(number) = objects[side] else { continue };
            let object = object(graphs[side], number as i64)?;
            traces[side] = traces_of(graphs[side], object)?;
            parameters[side] = parameters_of(object);
            for child in &object.children {
                children.entry(&child.local_name).or_default()[side] = Some(child.node_id as usize);
            }
        }
        let mut savers = Vec::new();
        if let [Some(a), Some(b)] = objects {
            savers = savers_of([object(graphs[0], a as i64)?, object(graphs[1], b as i64)?]);
            if !is_hidden && !path.split('.').any(|name| name == "optimizer") {
                pairs.objects.push(ObjectPair { path: path.clone(), numbers: [a, b] });
            }
        }
        let mut traces = pair_traces(traces);
        // The parameters are the function's, so one pair of its traces stands for all.
        if let Some([Some(a), Some(b)]) =
            traces.iter_mut().find(|pair| pair.iter().all(Option::is_some))
        {
            a.spelling += &parameters[0];
            b.spelling += &parameters[1];
        }
        pairs.traces.extend(traces.into_iter().map(|traces| TracePair {
            path: path.clone(),
            is_hidden,
            traces,
        }));
        for (name, objects) in children.into_iter().chain(savers) {
            let child = PendingPair {
                objects,
                path: child_path(&path, name),
                is_hidden: is_hidden || is_bookkeeping(name),
            };
            let queue = if child.is_hidden { &mut hidden } else { &mut public };
            queue.push_back(child);
        }
    }
    Ok(pairs)
}

/// The functions by which both objects save and restore themselves, as if they were attributes.
fn savers_of([a, b]: [&tf::SavedObject; 2]) -> Vec<(&'static str, [Option<usize>; 2])> {
    let mut savers = Vec::new();
    for (key, ours) in &a.saveable_objects {
        if let Some(theirs) = b.saveable_objects.get(key) {
            savers.push(("_save", [ours, theirs].map(|it| Some(it.save_function as usize))));
            savers.push(("_restore", [ours, theirs].map(|it| Some(it.restore_function as usize))));
        }
    }
    savers
}

pub fn saved_trace<'a>(
    graph: &'a tf::SavedObjectGraph,
    name: &str,
) -> Result<&'a tf::SavedConcreteFunction> {
    let missing = || err!(Invalid, "the object graph lacks the saved function {}", quoted(name));
    graph.concrete_functions.get(name).ok_or_else(missing)
}

fn parameters_of(object: &tf::SavedObject) -> String {
    match &object.kind {
        Some(Kind::Function(function)) => spelling::parameters(function.function_spec.as_ref()),
        Some(Kind::BareConcreteFunction(bare)) if bare.function_spec.is_none() => {
            format!(", keywords {:?}", bare.argument_keywords)
        }
        Some(Kind::BareConcreteFunction(bare)) => spelling::parameters(bare.function_spec.as_ref()),
        _ => String::new(),
    }
}

fn traces_of(graph: &tf::SavedObjectGraph, object: &tf::SavedObject) -> Result<Vec<Trace>> {
    let trace = |name: &String| {
        let (saved, mut speller) = (saved_trace(graph, name)?, Speller::default());
        let arguments = speller.spell(saved.canonicalized_input_signature.as_ref());
        let results = Speller::default().spell(saved.output_signature.as_ref());
        Ok(Trace {
            name: name.clone(),
            spelling: format!("{arguments} -> {results}"),
            selector: arguments + &speller.spell_tensors(),
            arguments: speller.tensors,
        })
    };
    trace_names(object).iter().map(trace).collect()
}

/// Traces for the same arguments are partners. The rest pair in their order, as ones that changed.
fn pair_traces([ours, theirs]: [Vec<Trace>; 2]) -> Vec<[Option<Trace>; 2]> {
    let mut by_selector = HashMap::<String, VecDeque<usize>>::default();
    for (index, trace) in theirs.iter().enumerate() {
        by_selector.entry(trace.selector.clone()).or_default().push_back(index);
    }
    let mut theirs: Vec<_> = theirs.into_iter().map(Some).collect();
    let mut pairs = Vec::new();
    for trace in ours {
        let partner = by_selector.get_mut(&trace.selector).and_then(VecDeque::pop_front);
        pairs.push([Some(trace), partner.and_then(|index| theirs[index].take())]);
    }
    let mut rest = theirs.into_iter().flatten();
    for [_, partner] in pairs.iter_mut().filter(|[_, partner]| partner.is_none()) {
        *partner = rest.next();
    }
    pairs.extend(rest.map(|trace| [None, Some(trace)]));
    pairs
}

fn child_path(path: &str, name: &str) -> String {
    // Else the paths along a chain of objects would take the square of its length.
    const LONGEST: usize = 1 << 10;
    match path.len() {
        0 => name.to_owned(),
        1..LONGEST => format!("{path}.{name}"),
        _ => format!("...{name}"),
    }
}

/// Keras numbers these by position, so that after an inserted layer they lead to other objects.
fn is_bookkeeping(name: &str) -> bool {
    let starts = ["_", "layer-", "layer_with_weights-", "trace_"];
    name != "__call__" && starts.iter().any(|start| name.starts_with(start))
        || matches!(name, "keras_api" | "signatures")
}
