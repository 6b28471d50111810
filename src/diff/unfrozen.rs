//! The form in which signatures are compared when they cannot be frozen: all in one graph, with
//! its variables in place and, if both sides allow, its calls inlined.

use graphfrost_base::Result;
use graphfrost_diff::{Interface, Program, on_both, origin};
use graphfrost_import::Signatures;
use graphfrost_ir::loaded::{Endpoint, Loaded, Signature};
use graphfrost_ir::names::NodesByName;
use graphfrost_ir::{Builder, Function, Module, Naming, Node, Port, names, op, verify};
use graphfrost_passes::Context;
use graphfrost_passes::graph::{inline, remove_scaffolding};

use super::both;
use super::side::{self, Model};

pub struct Unfrozen {
    pub loaded: Loaded,
    signature: Signature,
}

impl Unfrozen {
    /// Both models have all of `keys`, which are sorted.
    pub fn pair(models: [&Model; 2], keys: &[String]) -> Result<[Self; 2]> {
        let inlined = both(on_both(models, |model| Ok(Self::of(model, keys)?.inlined())))?;
        match inlined {
            [Some(a), Some(b)] => Ok([a, b]),
            _ => both(on_both(models, |model| Self::of(model, keys))),
        }
    }

    pub fn program(&self, with_values: bool) -> Program<'_> {
        let (signature, init_ops) = (&self.signature, &self.loaded.init_ops);
        side::program(&self.loaded, Interface::Signature { signature, init_ops }, with_values)
    }

    fn of(model: &Model, keys: &[String]) -> Result<Self> {
        let mut loaded = model.load(Signatures::All)?;
        loaded.signatures.retain(|signature| keys.binary_search(&signature.key).is_ok());
        let signature = match &loaded.signatures[..] {
            [only] => only.clone(),
            several => joined(several),
        };
        Ok(Self { loaded, signature })
    }

    fn inlined(mut self) -> Option<Self> {
        let module = &mut self.loaded.module;
        verify::check(module).ok()?;
        let ends = self.signature.inputs.iter_mut().chain(&mut self.signature.outputs);
        pin(module, ends.map(|end| &mut end.tensor), &mut self.loaded.init_ops)?;
        origin::mark(module);
        inline::run(module, &mut Context::default()).ok()?;
        remove_scaffolding::run(module).ok()?;
        let graph = module.graph?;
        names::assign(&mut module[graph]);
        Some(self)
    }
}

/// One signature with the inputs and outputs of all, as `SIGNATURE/KEY`.
fn joined(signatures: &[Signature]) -> Signature {
    let mut all = Signature::default();
    for Signature { key, inputs, outputs, def, .. } in signatures {
        let scoped = |end: &Endpoint| Endpoint { key: format!("{key}/{}", end.key), ..end.clone() };
        all.inputs.extend(inputs.iter().map(scoped));
        all.outputs.extend(outputs.iter().map(scoped));
        let defaults = def.defaults.iter();
        all.def
            .defaults
            .extend(defaults.map(|(input, value)| (format!("{key}/{input}"), value.clone())));
    }
    let listed =
        |part: fn(&Signature) -> &str| Vec::from_iter(signatures.iter().map(part)).join(", ");
    Signature {
        key: listed(|each| &each.key),
        method_name: listed(|each| &each.method_name),
        ..all
    }
}

/// Points each name at a new node below it, since a call's own name goes when it is inlined.
fn pin<'a>(
    module: &mut Module,
    tensors: impl Iterator<Item = &'a mut String>,
    init_ops: &mut [String],
) -> Option<()> {
    let graph = module.graph?;
    let func = &mut module[graph];
    let nodes = NodesByName::of(func);
    let mut serial = 0..;
    let mut named = |func: &Function, op| {
        let fresh = serial.by_ref().map(|serial| format!("{op}_{serial}"));
        let name = fresh.into_iter().find(|name| nodes.get(func, name).is_none());
        Node::new(op).named(name.unwrap_or_default(), Naming::Interface)
    };
    for tensor in tensors {
        let (node, port) = nodes.outlet(func, tensor)?;
        if !op::is_placeholder(func.op(node)) {
            let (value, pin) =
                (func.find_result(node, &Port::Index(port))?, named(func, "Identity"));
            *tensor = pin.name.to_string();
            Builder::new(func, func.end(), Node::default()).add(pin, &[value]);
        }
    }
    for name in init_ops {
        let (node, pin) = (nodes.get(func, name)?, named(func, "NoOp"));
        *name = pin.name.to_string();
        let pin = func.add_node(func.end(), pin, &[], []);
        func.add_control(pin, node);
    }
    Some(())
}
