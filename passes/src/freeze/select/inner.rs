//! Cuts at nodes that the model's own graph lacks, since they come from its functions.
//!
//! Users know those by the names that they have once frozen. So the signature is first cut out and
//! settled with all the other choices, and its graph is then named and cut again.

use std::cell::LazyCell;

use graphfrost_base::{HashSet, Result};
use graphfrost_ir::loaded::{Endpoint, Loaded, Signature};
use graphfrost_ir::names::{NodesByName, split_tensor};
use graphfrost_ir::{Module, Name, calls, op};

use super::{Selection, WholeModel};
use crate::Context;
use crate::freeze::{Settings, WritePolicy, settle};
use crate::graph::{lower_entry, unpin_calls};

/// The user's choices, parted by the cut that makes them.
pub struct TwoCuts {
    pub outer: Settings,
    inner: Settings,
}

impl TwoCuts {
    /// `None` if one cut will do.
    pub fn plan(
        source: &WholeModel,
        signature: Option<&Signature>,
        all: &Settings,
    ) -> Option<Self> {
        let loaded = source.loaded;
        if loaded.module.function_count() == 1 || loaded.has_object_graph && signature.is_none() {
            return None;
        }
        let frozen_names = LazyCell::new(|| frozen_names(loaded, signature, all));
        let is_inner = |typed: &str, listed: &[Endpoint]| {
            if listed.iter().any(|end| end.key == typed) {
                return false;
            }
            let name = split_tensor(typed).0;
            let Some(op) = source.find(name).map(|node| source.graph.op(node)) else { return true };
            // TensorFlow 2's own graph has names, such as `Const`, that an inlined node may take.
            let keeps_meaning = op::is_placeholder(op) || calls::structure(op).is_some();
            loaded.has_object_graph && !keeps_meaning && frozen_names.contains(name)
        };
        let (inputs, outputs) =
            signature.map_or((&[][..], &[][..]), |it| (&it.inputs, &it.outputs));
        let (mut outer, mut inner) = (all.clone(), all.clone());
        inner.inputs = outer.inputs.extract_if(.., |it| is_inner(it, inputs)).collect();
        inner.constants = outer.constants.extract_if(.., |it| is_inner(&it.0, inputs)).collect();
        inner.input_shapes =
            outer.input_shapes.extract_if(.., |it| is_inner(&it.0, inputs)).collect();
        outer.outputs.retain(|it| !is_inner(it, outputs));
        if outer.outputs.len() < all.outputs.len() {
            let mut around = Vec::from_iter(outputs.iter().map(|end| end.key.clone()));
            if signature.is_none() {
                let (graph, called) = (source.graph, calls::calls_in(source.module, source.graph));
                let called = called.iter().filter(|(node, _)| !graph.results(*node).is_empty());
                around.extend(called.map(|(node, _)| graph[*node].name.to_string()));
            }
            if around.is_empty() {
                return None;
            }
            outer.outputs.retain(|it| !around.contains(it));
            outer.outputs.splice(..0, around);
        } else if inner.named_inputs().next().is_none() {
            return None;
        }
        Some(Self { outer, inner })
    }

    /// Makes the second cut, in what has become of the first.
    pub fn finish(
        &self,
        loaded: &Loaded,
        key: &str,
        first: Selection,
        context: &mut Context,
    ) -> Result<Selection> {
        let Selection { mut module, inputs, outputs, mut warnings, .. } = first;
        if self.needs_pinned_calls(&module)? {
            lower_entry::take_final_names(&mut module);
            unpin_calls::PASS.run(&mut module, context)?;
            settle::simplify(&mut module, context)?;
        }
        let lowered = lower_entry::lower(&mut module, &mut Context::default())?;
        let end = |key: &String, tensor: &String| Endpoint {
            key: key.clone(),
            tensor: tensor.clone(),
            ..Endpoint::default()
        };
        let declared = inputs.iter().filter(|input| input.is_declared);
        let signature = Signature {
            key: key.to_owned(),
            inputs: declared.map(|it| end(&it.key, &lowered.inputs[&it.param])).collect(),
            outputs: outputs.iter().zip(&lowered.outputs).map(|(key, it)| end(key, it)).collect(),
            ..Signature::default()
        };
        let mut second =
            WholeModel::settled(loaded, &module).signature(Some(&signature), &self.inner)?;
        second.warnings.append(&mut warnings);
        Ok(second)
    }

    /// Whether a name is still missing, as is one from a function that stays one for XLA.
    fn needs_pinned_calls(&self, module: &Module) -> Result<bool> {
        let mut module = module.clone();
        lower_entry::lower(&mut module, &mut Context::default())?;
        let graph = module.graph_body();
        let nodes = NodesByName::of(graph);
        let outputs = self.inner.outputs.iter().filter(|it| !self.outer.outputs.contains(it));
        Ok(self.inner.named_inputs().chain(outputs).any(|it| nodes.outlet(graph, it).is_none()))
    }
}

/// The names of the nodes of a signature that is frozen whole. Empty if it cannot be.
fn frozen_names(loaded: &Loaded, signature: Option<&Signature>, like: &Settings) -> HashSet<Name> {
    let settings = Settings {
        mutable: WritePolicy::Keep,
        always_drop_unseen_writes: like.mutable == WritePolicy::Error,
        may_need_its_process: true,
        ..Settings::default()
    };
    let frozen = crate::freeze::run(loaded, signature, &settings, &mut Context::default());
    let Ok(mut module) = frozen.map(|frozen| frozen.module) else { return HashSet::default() };
    lower_entry::take_final_names(&mut module);
    let graph = module.graph_body();
    graph.nodes().map(|node| graph[node].name.clone()).collect()
}

/// Whether any of `outputs` is a node from within the signature's functions.
pub fn has_inner_output(loaded: &Loaded, signature: &Signature, outputs: &[String]) -> bool {
    let settings = Settings { outputs: outputs.to_vec(), ..Settings::default() };
    let source = WholeModel::of(loaded);
    source.is_ok_and(|source| TwoCuts::plan(&source, Some(signature), &settings).is_some())
}
