//! The form in which signatures are compared: the graph that `freeze` would write for them. How their
//! author split the work into functions, and how those were numbered, is gone from that.

use graphfrost_base::{Error, HashMap, Result, err};
use graphfrost_diff::{Interface, Program, SignatureKind, Values};
use graphfrost_ir::loaded::{Endpoint, Loaded, Signature};
use graphfrost_ir::names::NodesByName;
use graphfrost_ir::{Module, names, op, variable};
use graphfrost_passes::Context;
use graphfrost_passes::freeze::{self, Settings, WritePolicy};
use graphfrost_passes::graph::lower_entry;

use super::side::ComparedModel;

pub struct FrozenSide {
    pub module: Module,
    /// The model's signatures, with the tensors of this module.
    pub signatures: Vec<Signature>,
    /// The files whose contents are now in the module.
    pub assets: Vec<String>,
    init_ops: Vec<String>,
}

/// The error says why a model that loads cannot be frozen. It can still be compared.
pub type FreezeAttempt = Result<FrozenSide, Error>;

impl FrozenSide {
    /// All the loaded signatures in one graph. A write that no output sees is still a part of the
    /// model, so it stays unless `drops_writes`.
    pub fn of(loaded: &Loaded, strict: bool, drops_writes: bool) -> FreezeAttempt {
        let mut signatures = loaded.signatures.clone();
        expose_defaults(&loaded.module, &mut signatures);
        let settings = Settings {
            mutable: WritePolicy::Keep,
            always_drop_unseen_writes: drops_writes,
            keep_devices: strict,
            ..Settings::default()
        };
        Self::with(loaded, signatures, &settings)
    }

    /// Freezes with the flags that `graph` would have been frozen with.
    pub fn like(graph: &Module, loaded: &Loaded, strict: bool) -> FreezeAttempt {
        let settings = Settings {
            mutable: WritePolicy::Keep,
            always_drop_unseen_writes: !graph.has_op(variable::is_variable_op),
            keep_devices: strict && graph.nodes().any(|node| !node.device.is_empty()),
            ..Settings::default()
        };
        Self::with(loaded, loaded.signatures.clone(), &settings)
    }

    fn with(loaded: &Loaded, mut signatures: Vec<Signature>, settings: &Settings) -> FreezeAttempt {
        let joint = Signature {
            inputs: signatures.iter().flat_map(|each| &each.inputs).cloned().collect(),
            outputs: signatures.iter().flat_map(|each| &each.outputs).cloned().collect(),
            ..signatures.first().ok_or_else(|| err!(Usage, "it has no signature"))?.clone()
        };
        // The graph is only compared, so it need not be able to run alone.
        let settings = &Settings { may_need_its_process: true, ..settings.clone() };
        let freeze::Frozen { mut module, inputs, assets, .. } =
            freeze::run(loaded, Some(&joint), settings, &mut Context::default())?;
        let lowered = lower_entry::lower(&mut module, &mut Context::default())?;
        for (end, input) in signatures.iter_mut().flat_map(|each| &mut each.inputs).zip(inputs) {
            end.tensor.clone_from(&lowered.inputs[&input.param]);
        }
        let outputs = signatures.iter_mut().flat_map(|each| &mut each.outputs);
        for (end, tensor) in outputs.zip(lowered.outputs) {
            end.tensor = tensor;
        }
        Ok(Self { module, signatures, assets, init_ops: lowered.init_ops })
    }

    pub fn program<'a>(&'a self, values: &'a dyn Values) -> Program<'a> {
        let Self { module, signatures, init_ops, .. } = self;
        let interface =
            Interface::Signatures { signatures, init_ops, kind: SignatureKind::Serving };
        Program { module, interface, values: Some(values) }
    }

    /// The nodes that give its outputs.
    pub fn fetched(&self) -> Vec<String> {
        let outputs = self.signatures.iter().flat_map(|signature| &signature.outputs);
        outputs.map(|output| names::split_tensor(&output.tensor).0.to_owned()).collect()
    }
}

/// Whether the loaded signatures can be frozen as one. A graph that is cut where one signature has
/// an input would lose what another computes there.
pub fn can_join(loaded: &Loaded) -> bool {
    let (Some(id), [_, _, ..]) = (loaded.module.graph, &loaded.signatures[..]) else { return true };
    let graph = &loaded.module[id];
    let by_name = NodesByName::of(graph);
    let mut feeds = HashMap::<_, usize>::default();
    for input in loaded.signatures.iter().flat_map(|signature| &signature.inputs) {
        *feeds.entry(by_name.outlet(graph, &input.tensor)).or_default() += 1;
    }
    feeds.into_iter().all(|(outlet, count)| {
        count == loaded.signatures.len()
            || outlet.is_some_and(|(node, _)| op::is_placeholder(graph.op(node)))
    })
}

/// Freezing drops what an input is when it is not fed, so that becomes the output `KEY/default`.
fn expose_defaults(module: &Module, signatures: &mut [Signature]) {
    let Some(graph) = module.graph.map(|id| &module[id]) else { return };
    let defaulted = graph.nodes_where(|op| op == "PlaceholderWithDefault");
    let defaults: HashMap<_, _> = (defaulted.into_iter())
        .filter_map(|node| Some((graph[node].name.as_str(), *graph.operands(node).first()?)))
        .collect();
    for signature in signatures {
        signature.outputs.extend(signature.inputs.iter().filter_map(|input| {
            let &value = defaults.get(names::split_tensor(&input.tensor).0)?;
            let tensor =
                format!("{}:{}", graph[graph.producer(value)].name, graph.port_index(value)?);
            Some(Endpoint { key: format!("{}/default", input.key), tensor, ty: input.ty.clone() })
        }));
    }
}

pub fn refusal_warning(model: &ComparedModel, refusal: &Error) -> String {
    let (name, cause) = (model.name(), refusal.message());
    format!("{name} is compared with its variables in place, as it cannot be frozen: {cause}")
}
