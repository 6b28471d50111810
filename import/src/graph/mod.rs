//! A GraphDef into a module.
//!
//! Nodes go from the wire straight into the IR: no `NodeDef` is ever built. A library is first only
//! indexed, so that a function which nothing reaches costs no more than its name.

mod attrs;
mod edges;
mod function;
mod library;
mod memo;
mod node;
mod signature;

use std::cell::Cell;

use attrs::Interner;
use edges::BodyBuilder;
use graphfrost_base::{HashSet, Result, limits};
use graphfrost_ir::names::Namer;
use graphfrost_ir::stored::{self, DebugInfo};
use graphfrost_ir::{BodyKind, Function, Module, NodeId, Table};
use graphfrost_proto::spine::graph as field;
use graphfrost_proto::wire;
use library::Library;
use node::Nodes;

use crate::window::{Span, Window};
use crate::{ImportScope, Imported, MetaGraph};

struct Importer {
    window: Window,
    module: Module,
    library: Library,
    interner: Interner,
    nodes: Nodes,
    listed_inputs_left: Cell<u64>,
    warnings: Vec<String>,
}

pub(crate) fn import(
    mut window: Window,
    meta: &MetaGraph,
    scope: ImportScope<'_>,
) -> Result<Imported> {
    let mut module = Module::default();
    module.declared_ops = meta.declared_ops(&mut window)?;
    let mut importer = Importer::new(window, module);
    // A node can be told from a call only once the library, which follows it, is known.
    let (mut nodes, mut debug_info) = (Vec::new(), None);
    for mut part in meta.graph.iter().cloned() {
        while let Some(span) = importer.window.next(&mut part)? {
            match span.delimited() {
                Some(field::NODE) => nodes.push(span),
                Some(field::DEBUG_INFO) => debug_info
                    .get_or_insert_with(Vec::new)
                    .extend_from_slice(importer.window.bytes(span.payload())?),
                _ => importer.other_field(span)?,
            }
        }
    }
    importer.finish_library();
    importer.graph_and_functions(nodes, scope)?;
    let Importer { mut module, interner, mut warnings, .. } = importer;
    module.stored.debug_info = debug_info.map(|encoded| DebugInfo {
        encoded: encoded.into(),
        node_count: stored::node_count(&module),
    });
    module.stored.ref_typed_attr.clone_from(&interner.ref_type);
    warnings.extend(interner.warnings());
    Ok(Imported { module, warnings })
}

/// The nodes that two threads read between one meeting and the next. Fewer do not repay a thread.
const ROUND_NODES: usize = 1 << 13;

impl Importer {
    fn new(window: Window, module: Module) -> Self {
        let allowance = window.file().len() + limits::DECLARED_OUTPUTS;
        Self {
            library: Library::new(Window::new(window.file())),
            interner: Interner::default(),
            nodes: Nodes::new(allowance),
            listed_inputs_left: allowance.into(),
            warnings: Vec::new(),
            window,
            module,
        }
    }

    fn other_field(&mut self, span: Span) -> Result<()> {
        let Module { stored, versions, .. } = &mut self.module;
        match (span.number, span.wire_type) {
            (field::LIBRARY, wire::DELIMITED) => self.index_library(span),
            (field::OBSOLETE_VERSION, wire::VARINT) => {
                self.window.keep(span, &mut stored.obsolete_version)
            }
            (field::VERSIONS, wire::DELIMITED) => {
                stored.versions.extend_from_slice(self.window.bytes(span.payload())?);
                self.window.merge(span, versions.get_or_insert_default())
            }
            _ => self.window.keep(span, &mut stored.unknown),
        }
    }

    fn graph_and_functions(&mut self, nodes: Vec<Span>, scope: ImportScope<'_>) -> Result<()> {
        let mut namer = Namer::default();
        for name in self.library.names() {
            namer.claim(name);
        }
        let mut body = BodyBuilder::new(Function::new(namer.fresh("main".into()), BodyKind::Graph));
        body.func.public = true;
        body.func.reserve(nodes.len());
        self.graph_nodes(&nodes, &mut body)?;
        drop(nodes);
        let graph = self.wire_graph(body)?;
        let functions = match scope {
            ImportScope::All => (0..self.library.len()).map(|index| self.function(index)).collect(),
            ImportScope::ReachableFrom(roots) => self.reachable_functions(&graph, roots),
        };
        self.module.graph = Some(self.module.add_function(graph));
        for func in functions? {
            self.module.add_function(func);
        }
        Ok(())
    }

    /// Two threads read a large graph, unless a node may need a function's signature. In each round
    /// this one joins on what the other read in the last, and so takes the smaller share.
    fn graph_nodes(&mut self, spans: &[Span], body: &mut BodyBuilder) -> Result<()> {
        if spans.len() < ROUND_NODES || self.library.len() > 0 {
            return self.nodes(spans, body);
        }
        let mut other = Self::new(Window::new(self.window.file()), self.module.clone());
        let apart = || BodyBuilder::new(Function::new("", BodyKind::Graph));
        let mut read_apart = apart();
        for round in spans.chunks(ROUND_NODES) {
            let (ours, theirs) = round.split_at(round.len() * 2 / 5);
            let last = std::mem::replace(&mut read_apart, apart());
            let (ours, theirs) = graphfrost_base::join(
                || {
                    body.append(last);
                    self.nodes(ours, body)
                },
                || other.nodes(theirs, &mut read_apart),
            );
            ours.and(theirs)?;
            self.interner.absorb(&mut other.interner);
        }
        body.append(read_apart);
        Ok(())
    }

    fn nodes(&mut self, spans: &[Span], body: &mut BodyBuilder) -> Result<()> {
        body.func.reserve(spans.len());
        spans.iter().try_for_each(|&span| self.node(span, body))
    }

    /// The functions that `roots` and their ancestors reach, in the library's order.
    fn reachable_functions(&mut self, graph: &Function, roots: &[&str]) -> Result<Vec<Function>> {
        if self.library.len() == 0 {
            return Ok(Vec::new());
        }
        let mut pending = self.library.named_by(graph, ancestors(graph, roots));
        let mut functions = vec![None; self.library.len()];
        while let Some(index) = pending.pop() {
            if functions[index].is_none() {
                let func = self.function(index)?;
                pending.extend(self.library.named_by(&func, func.nodes()));
                functions[index] = Some(Box::new(func));
            }
        }
        Ok(functions.into_iter().flatten().map(|func| *func).collect())
    }
}

fn ancestors(graph: &Function, roots: &[&str]) -> Vec<NodeId> {
    let roots: HashSet<_> = roots.iter().copied().collect();
    let mut seen = Table::<NodeId, bool>::default();
    let is_root = |node| roots.contains(graph[node].name.as_str());
    let mut found: Vec<_> =
        graph.nodes().filter(|&node| is_root(node) && seen.insert(node)).collect();
    let mut next = 0;
    while let Some(&node) = found.get(next) {
        found.extend(graph.predecessors(node).filter(|&source| seen.insert(source)));
        next += 1;
    }
    found
}
