//! The form in which a signature is compared: the graph that `freeze` would write for it. How its
//! author split the work into functions, and how those were numbered, is gone from that.

use graphfrost_base::{Error, HashMap, Result};
use graphfrost_diff::{Interface, Program};
use graphfrost_import::Signatures;
use graphfrost_ir::loaded::{Endpoint, Loaded, Signature};
use graphfrost_ir::{Function, Module, NodeId, names, variable};
use graphfrost_passes::Context;
use graphfrost_passes::freeze::{self, Mutable, Settings};
use graphfrost_passes::graph::lower_entry;

use super::side::Model;

pub struct Frozen {
    pub module: Module,
    /// The model's signature, with the tensors of this module.
    pub signature: Signature,
    pub warnings: Vec<String>,
    init_ops: Vec<String>,
}

/// The error says why a model that loads cannot be frozen. It can still be compared.
pub type Attempt = Result<Frozen, Error>;

impl Frozen {
    /// Keeps every write, since one that no output sees is still a part of the model.
    pub fn of(loaded: &Loaded, key: &str, strict: bool) -> Attempt {
        let index = loaded.signatures.binary_search_by_key(&key, |signature| &signature.key);
        let mut signature = loaded.signatures[index.expect("both sides have it")].clone();
        expose_defaults(&loaded.module, &mut signature);
        let settings =
            Settings { mutable: Mutable::Keep, keep_devices: strict, ..Settings::default() };
        Self::with(loaded, signature, &settings)
    }

    /// Freezes with the flags that `graph` would have been frozen with.
    pub fn like(
        graph: &Module,
        model: &Model,
        wanted: Signatures,
        strict: bool,
    ) -> Result<Attempt> {
        let loaded = model.load_marked(wanted)?;
        let settings = Settings {
            mutable: Mutable::Keep,
            always_drop_unseen_writes: !any_node(graph, is_variable),
            keep_devices: strict && any_node(graph, |func, node| !func[node].device.is_empty()),
            ..Settings::default()
        };
        Ok(Self::with(&loaded, loaded.signatures[0].clone(), &settings))
    }

    fn with(loaded: &Loaded, mut signature: Signature, settings: &Settings) -> Attempt {
        let freeze::Frozen { mut module, inputs, .. } =
            freeze::run(loaded, Some(&signature), settings, &mut Context::default())?;
        let lowered = lower_entry::run(&mut module)?;
        for (end, input) in signature.inputs.iter_mut().zip(inputs) {
            end.tensor.clone_from(&lowered.inputs[&input.param]);
        }
        for (end, tensor) in signature.outputs.iter_mut().zip(lowered.outputs) {
            end.tensor = tensor;
        }
        let warnings = loaded.warnings.clone();
        Ok(Self { module, signature, warnings, init_ops: lowered.init_ops })
    }

    pub fn program(&self) -> Program<'_> {
        let interface =
            Interface::Signature { signature: &self.signature, init_ops: &self.init_ops };
        Program { interface, ..Program::whole(&self.module) }
    }

    /// The nodes that give its outputs.
    pub fn fetched(&self) -> Vec<String> {
        let tensors = self.signature.outputs.iter().map(|output| &output.tensor);
        tensors.map(|tensor| names::split_tensor(tensor).0.to_owned()).collect()
    }

    /// Whether it has anything that another signature could write or read.
    pub fn has_state(&self) -> bool {
        any_node(&self.module, |func, node| {
            let is_state = |&value| func.ty(value).is_handle() || func.ty(value).is_ref;
            let is_constant = func.op(node).starts_with("HashTable");
            !is_constant
                && func.operands(node).is_empty()
                && func.results(node).iter().any(is_state)
        })
    }
}

/// Freezing drops what an input is when it is not fed, so that becomes the output `KEY/default`.
fn expose_defaults(module: &Module, signature: &mut Signature) {
    let Some(graph) = module.graph.map(|id| &module[id]) else { return };
    let defaulted = graph.nodes_where(|op| op == "PlaceholderWithDefault");
    let defaults: HashMap<_, _> = (defaulted.into_iter())
        .filter_map(|node| Some((graph[node].name.as_str(), *graph.operands(node).first()?)))
        .collect();
    signature.outputs.extend(signature.inputs.iter().filter_map(|input| {
        let &value = defaults.get(names::split_tensor(&input.tensor).0)?;
        let tensor = format!("{}:{}", graph[graph.producer(value)].name, graph.port_index(value)?);
        Some(Endpoint { key: format!("{}/default", input.key), tensor, ty: input.ty.clone() })
    }));
}

fn is_variable(func: &Function, node: NodeId) -> bool {
    variable::is_variable_op(func.op(node))
}

fn any_node(module: &Module, test: impl Fn(&Function, NodeId) -> bool) -> bool {
    module.functions().any(|(_, func)| func.nodes().any(|node| test(func, node)))
}

pub fn refusal_warning(model: &Model, refusal: &Error) -> String {
    let (name, cause) = (model.name(), refusal.message());
    format!("{name} is compared with its variables in place, as it cannot be frozen: {cause}")
}
