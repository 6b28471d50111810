//! A module into a GraphDef, and into the MetaGraph or SavedModel around one.
//!
//! Every node is rebuilt from the IR, whether or not a pass has touched it. Fields go in the order
//! of their numbers, with unknown ones last, as a standard protobuf writer puts them.

mod container;
mod function;
mod names;
mod node;
mod saved_model;
mod signature;

use graphfrost_base::{IndexMap, Result, err, listing, quoted};
use graphfrost_ir::stored::{self, Gradient};
use graphfrost_ir::{BodyKind, FuncId, Function, Module};
use graphfrost_proto::spine::{graph as field, library};
use graphfrost_proto::{Message, tf, wire};
use names::{FunctionNames, Names};
use node::NodeWriter;
use signature::FunctionSignature;

use crate::Rope;

pub use container::{container, is_text_name, stage_model};
pub use saved_model::{Serving, saved_model};

struct Exporter<'m> {
    module: &'m Module,
    function_names: FunctionNames,
    /// Made before any body is written, since a call's outputs are named after its callee's.
    signatures: IndexMap<FuncId, FunctionSignature>,
}

/// Encodes the module's graph, with its other functions as the library.
fn write_graph(module: &Module, rope: &mut Rope) -> Result<()> {
    let graph = check(module)?;
    let function_names = FunctionNames::of(module);
    let library = module.functions().filter(|&(id, _)| module.graph != Some(id));
    let signatures = library
        .map(|(id, func)| {
            Ok((id, FunctionSignature::of(module, func, function_names.get(func.name()))?))
        })
        .collect::<Result<_>>()?;
    let exporter = Exporter { module, function_names, signatures };
    NodeWriter::new(&exporter, graph, &Names::in_graph(graph), false).nodes(field::NODE, rope)?;
    exporter.library(rope)?;
    write_trailer(module, rope.bytes());
    Ok(())
}

/// Refuses what a GraphDef has no place for, and returns the graph.
fn check(module: &Module) -> Result<&Function> {
    let graph = module.graph.ok_or_else(|| {
        err!(Unsupported, "the module has no function to write as the graph")
            .help("call one of them \"main\"")
    })?;
    let graph = &module[graph];
    if !module.globals.is_empty() || !module.assets.is_empty() {
        let symbols = listing(module.globals.keys().chain(module.assets.keys()));
        return Err(err!(
            Unsupported,
            "a GraphDef cannot hold global tensors or assets: {symbols}"
        )
        .help("run freeze-global-tensors first"));
    }
    if let Some((_, func)) = module.functions().find(|(_, func)| func.kind == BodyKind::Sequence) {
        return Err(err!(
            Unsupported,
            "function {} is a sequence of ops, not a graph",
            quoted(func.name())
        )
        .help("run unsequence first"));
    }
    if !graph.params().is_empty() || !graph.outputs().is_empty() {
        return Err(err!(
            Unsupported,
            "{} has arguments or results, which a GraphDef's graph cannot",
            quoted(graph.name())
        )
        .help("turn them into Placeholder and Identity nodes first"));
    }
    Ok(graph)
}

impl Exporter<'_> {
    fn library(&self, rope: &mut Rope) -> Result<()> {
        let stored = &self.module.stored;
        if self.signatures.is_empty() && !stored.has_bare_library {
            return Ok(());
        }
        rope.message(field::LIBRARY, |rope| {
            for (&id, signature) in &self.signatures {
                rope.message(library::FUNCTION, |rope| {
                    self.function(&self.module[id], signature, rope)
                })?;
            }
            for gradient in &stored.gradients {
                if self.keeps(gradient)? {
                    rope.bytes().extend_from_slice(&gradient.field);
                }
            }
            rope.bytes().extend_from_slice(&stored.library_unknown);
            Ok(())
        })
    }

    fn keeps(&self, gradient: &Gradient) -> Result<bool> {
        let exists = |name: &str| self.module.find(name).is_some();
        if let [function, lost] = gradient.functions.as_slice()
            && exists(function)
            && !exists(lost)
            && let Some((func, node)) = self.differentiates(function)
        {
            // TensorFlow would silently derive another gradient.
            let error = err!(
                Refused,
                "{} needs function {}, which is gone",
                func.describe(node),
                quoted(lost)
            );
            return Err(func.blame(node, error));
        }
        Ok(gradient.functions.iter().all(|name| exists(name)))
    }

    fn differentiates(&self, function: &str) -> Option<(&Function, graphfrost_ir::NodeId)> {
        self.module.functions().find_map(|(_, func)| {
            let node = func.nodes().find(|&node| {
                func.op(node) == "SymbolicGradient" && func[node].attrs.func("f") == Some(function)
            });
            Some((func, node?))
        })
    }
}

/// The fields that follow the library.
fn write_trailer(module: &Module, out: &mut Vec<u8>) {
    let stored = &module.stored;
    out.extend_from_slice(&stored.obsolete_version);
    match &module.versions {
        Some(versions) if tf::VersionDef::decode(&*stored.versions).as_ref() == Ok(versions) => {
            wire::put_bytes_field(out, field::VERSIONS, &stored.versions);
        }
        Some(versions) => wire::put_bytes_field(out, field::VERSIONS, &versions.encode_to_vec()),
        None => {}
    }
    if let Some(info) = &stored.debug_info
        && info.node_count == stored::node_count(module)
    {
        wire::put_bytes_field(out, field::DEBUG_INFO, &info.encoded);
    }
    out.extend_from_slice(&stored.unknown);
}

/// A `string` field, which is left out when empty.
#[inline]
fn put_string(out: &mut Vec<u8>, number: u32, text: &str) {
    if !text.is_empty() {
        wire::put_bytes_field(out, number, text.as_bytes());
    }
}
