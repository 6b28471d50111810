//! The model's init op. What it leaves in variables becomes their starting value; what it does to
//! tables and other resources stays, as an initializer of the frozen graph.

use std::rc::Rc;

use graphfrost_base::{Error, HashMap, HashSet, IndexMap, IndexSet, Result, err, quoted};
use graphfrost_ir::frames::Frames;
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{
    Attr, BodyKind, Builder, FuncId, Function, Mapping, Module, Name, NodeId, ValueId, key, op,
    order, verify,
};
use graphfrost_ops::{Literal, Trait, row};

use super::assets::Embedded;
use super::settle::{self, Settler};
use super::starts::{StartValue, Starts};
use super::{assets, guards, tables};
use crate::analysis::effects::{Impact, Impacts};
use crate::analysis::resources::{Opened, Resource, Resources};
use crate::graph::prune;
use crate::state::{self, Promoted};
use crate::variables::freeze_globals::materialize;
use crate::{Context, edit};

pub struct Init {
    module: Module,
    /// Whether the graph's own outputs may include the init op, for callers to run.
    pub is_an_output: bool,
}

impl Init {
    pub fn new(module: Module) -> Self {
        Self { module, is_an_output: false }
    }

    fn graph(&self) -> &Function {
        self.module.graph_body()
    }

    fn graph_mut(&mut self) -> &mut Function {
        let id = self.module.graph_id();
        &mut self.module[id]
    }

    /// Tells `starts` of each variable that the init op sets and `serving` may need.
    pub fn resolve_variables(
        &mut self,
        serving: &Module,
        starts: &mut Starts,
        context: &mut Context,
    ) -> Result<()> {
        verify::check(&self.module)?;
        settle::simplify(&mut self.module, context)?;
        self.trim(serving)?;
        Settler::new(starts, false).settle(&mut self.module, context)?;
        let written = self.written_variables()?;
        if written.is_empty() {
            return Ok(());
        }
        guards::order_after_writes(&mut self.module, starts)?;
        let before = self.module.clone();
        let values = self.final_values(&written, starts, context).unwrap_or_else(|error| {
            self.module = before;
            vec![Err(error); written.len()]
        });
        for (variable, value) in written.into_keys().zip(values) {
            let note =
                format!("while working out what the model's init op leaves in variable {variable}");
            starts.set_by_init(variable, value.map_err(|error| error.note(note)));
        }
        Ok(())
    }

    /// Adds to `serving` the initializer that it needs, if any. Returns the tables that it fills,
    /// and an error for each that nothing does.
    pub fn finish(
        mut self,
        serving: &mut Module,
        loaded: &Loaded,
        starts: &Starts,
        embedded: &mut Embedded,
        context: &mut Context,
    ) -> Result<(Vec<Name>, Vec<Error>)> {
        let needed = tables::needed_by(serving, self.is_an_output)?;
        self.trim_to(needed.keys().map(|opened| opened.id.clone()).collect())?;
        tables::restore(&mut self.module, serving, &needed, loaded)?;
        self.check_self_contained(starts)?;
        embedded.extend(assets::embed(&mut self.module, loaded, context)?);
        let names = tables::filled(&self.module, serving, &needed)?;
        if self.graph().nodes().next().is_some() {
            let id = edit::adopt(serving, &self.module, self.graph().clone())?;
            make_initializer(serving, id);
        }
        Ok(names)
    }

    fn trim(&mut self, serving: &Module) -> Result<()> {
        if self.graph().nodes().next().is_none() {
            return Ok(());
        }
        self.trim_to(tables::openers(serving).into_keys().map(|opened| opened.id).collect())
    }

    /// Keeps only the writes to `needed` resources, and to those that such writes read.
    fn trim_to(&mut self, mut needed: HashSet<VariableId>) -> Result<()> {
        let (module, graph) = (&self.module, self.graph());
        let (resources, impacts) = (Resources::of(module)?, Impacts::of(module)?);
        let identity = |resource: &Resource| match resource {
            Resource::Variable(variable) => Some(VariableId::clone(variable)),
            Resource::Other(site) => {
                Opened::by(&module[site.func], site.node).map(|opened| opened.id)
            }
            Resource::Param(_) => None,
        };
        let accesses: Vec<_> = resources[module.graph_id()]
            .accesses
            .iter()
            .map(|access| (access, identity(&access.resource)))
            .collect();
        // An op that acts without a handle may set up something that the graph finds by name.
        let acts_unseen = |&node: &NodeId| {
            let is_only_shown = row(graph.op(node)).is(Trait::OnlyChecks);
            graph.results(node).is_empty()
                && !is_only_shown
                && impacts.node(module, graph, node) == Impact::Signals
        };
        let roots = loop {
            let writes = accesses.iter().filter(|(access, id)| {
                access.effect.may_write() && id.as_ref().is_none_or(|id| needed.contains(id))
            });
            let roots: Vec<_> = writes
                .map(|(access, _)| access.node)
                .chain(graph.nodes().filter(acts_unseen))
                .collect();
            let (run, known) = (order::ancestors(graph, roots.iter().copied()), needed.len());
            needed.extend(
                accesses
                    .iter()
                    .filter(|(access, _)| run[access.node])
                    .filter_map(|(_, id)| id.clone()),
            );
            if needed.len() == known {
                break roots;
            }
        };
        let mut roots = outside_loops(graph, roots)?;
        let graph = self.graph_mut();
        // A branch may write only on the way to the results that the init op waited for.
        let results = roots.iter().flat_map(|&root| graph.results(root).iter().copied());
        let is_awaited = |&result: &ValueId| {
            let op = graph.op(graph.producer(result));
            op::needs_pivot(op) && !op::is_switch(op) && !graph.uses(result).is_empty()
        };
        for result in Vec::from_iter(results.filter(is_awaited)) {
            roots.push(edit::anchor(graph, result));
        }
        graph.set_controls(graph.ret(), &roots);
        prune::PASS.run(&mut self.module, &mut Context::default()).map(drop)
    }

    /// Each variable that is written, with a node of the graph that opens it.
    fn written_variables(&self) -> Result<IndexMap<VariableId, Option<NodeId>>> {
        let (graph, resources) = (self.graph(), Resources::of(&self.module)?);
        let opened: HashMap<_, _> =
            variable::opened_in(graph).map(|(node, it)| (it, node)).collect();
        let writes = resources[self.module.graph_id()]
            .accesses
            .iter()
            .filter(|access| access.effect.may_write());
        let variables = writes.filter_map(|access| {
            if let Resource::Variable(variable) = &access.resource { Some(variable) } else { None }
        });
        Ok(variables
            .filter(|variable| !variable.is_anonymous())
            .map(|variable| (VariableId::clone(variable), opened.get(variable).copied()))
            .collect())
    }

    /// Reads each variable once all else has run, and makes the graph pure to see what those reads are.
    fn final_values(
        &mut self,
        written: &IndexMap<VariableId, Option<NodeId>>,
        starts: &Starts,
        context: &mut Context,
    ) -> Result<Vec<Result<StartValue>>> {
        return_final_reads(self.graph_mut(), written)?;
        let mut unset = HashMap::default();
        for promoted in promote(&mut self.module, &IndexSet::default(), context)? {
            match starts.get(&promoted.variable) {
                Ok(start) => {
                    let value = start.initial(&mut self.module)?;
                    let graph = self.graph_mut();
                    let (param, model) =
                        (graph.result(promoted.param, 0), graph[promoted.param].part("saved"));
                    let saved =
                        materialize(graph, graph.start(), &model, &value, &graph.ty(param).clone());
                    graph.replace_all_uses(param, saved);
                }
                Err(error) => _ = unset.insert(promoted.param, error),
            }
        }
        self.graph_mut().retain_outputs(|index| index < written.len());
        settle::simplify(&mut self.module, context)?;
        let impacts = Impacts::of(&self.module)?;
        let finals = self.graph().returned().iter();
        let values = finals.map(|&value| self.start_value(value, &impacts, &unset)).collect();
        self.graph_mut().retain_outputs(|_| false);
        Ok(values)
    }

    fn start_value(
        &self,
        value: ValueId,
        impacts: &Impacts,
        unset: &HashMap<NodeId, Error>,
    ) -> Result<StartValue> {
        let graph = self.graph();
        if let Some(tensor) = Literal::tensor_behind(graph, value) {
            return Ok(StartValue::Tensor(tensor));
        }
        let is_framed = edit::has_v1_control_flow(graph);
        let needed = order::reach([graph.producer(value)], |node| {
            let controls = is_framed.then(|| graph.controls(node)).into_iter().flatten();
            graph.operands(node).iter().map(|&operand| graph.producer(operand)).chain(controls)
        });
        let varies = |&node: &NodeId| {
            needed[node]
                && (graph.is_param(node) || impacts.node(&self.module, graph, node) != Impact::Pure)
        };
        if let Some(node) = graph.params().iter().copied().chain(graph.nodes()).find(varies) {
            let error = err!(
                Refused,
                "a variable's value depends on {}, so it may differ each time the model is loaded",
                graph.describe(node)
            );
            return Err(unset.get(&node).cloned().unwrap_or_else(|| {
                graph.blame(node, error).help("save the variable in the checkpoint")
            }));
        }
        let (mut func, mut mapping) =
            (Function::new("initial_value", BodyKind::Graph), Mapping::default());
        edit::copy_subgraph(&mut func, graph, &needed, &mut mapping);
        func.push_output("value", mapping.values[&value]);
        Ok(StartValue::Computed(Rc::new(edit::module_around(func, &self.module)?)))
    }

    /// Fails if what is left to run needs a variable or a feed.
    fn check_self_contained(&mut self, starts: &Starts) -> Result<()> {
        if let Some(variable) =
            settle::opened_variables(&self.module).find(|variable| !variable.is_anonymous())
        {
            starts.get(&variable)?;
            return Err(err!(
                Refused,
                "the model's init op uses variable {variable} in a way that cannot be frozen"
            ));
        }
        let graph = self.graph_mut();
        if let Some(&param) = graph.params().iter().find(|&&param| !graph.is_unused(param)) {
            let error = err!(
                Refused,
                "the model's init op needs a value for {}, which nothing gives",
                quoted(&graph[param].name)
            );
            return Err(graph.blame(param, error).help(
                "export the model with that file as an asset, or with that value as a constant",
            ));
        }
        graph.retain_params(|_| false);
        Ok(())
    }
}

/// Nothing outside a TensorFlow 1 loop can wait for a node in it, so the exits that follow from
/// such a node take its place.
fn outside_loops(graph: &Function, nodes: Vec<NodeId>) -> Result<Vec<NodeId>> {
    if !edit::has_v1_control_flow(graph) {
        return Ok(nodes);
    }
    let frames = Frames::of(graph)?;
    let is_exit = |node| op::without_ref(graph.op(node)) == "Exit";
    let (inner, mut outer): (Vec<_>, _) = nodes.into_iter().partition(|&it| frames.is_in_loop(it));
    let follows = order::descendants(graph, inner);
    outer.extend(graph.nodes().filter(|&it| follows[it] && is_exit(it) && !frames.is_in_loop(it)));
    Ok(outer)
}

/// Makes `graph` return what each variable holds once all else has run.
fn return_final_reads(
    graph: &mut Function,
    written: &IndexMap<VariableId, Option<NodeId>>,
) -> Result<()> {
    let effects: Vec<_> = graph.controls(graph.ret()).collect();
    let done = edit::barrier(graph, graph.ret(), effects);
    for (variable, opener) in written {
        let opener = opener.ok_or_else(|| {
            err!(Refused, "variable {variable} is opened only inside a function of the init op")
        })?;
        let (handle, model) = (graph.result(opener, 0), graph[opener].clone());
        let is_ref = graph.ty(handle).is_ref;
        let mut builder = Builder::new(graph, graph.end(), model);
        let value = if is_ref { builder.identity(handle) } else { builder.read(handle, None) };
        graph.add_control(graph.producer(value), done);
        graph.push_output("", value).attrs.set(key::INDEX_PATH, Attr::strings([&variable.name]));
    }
    Ok(())
}

pub fn make_initializer(module: &mut Module, id: FuncId) {
    let (name, func) = (module[id].name().clone(), &mut module[id]);
    func.public = true;
    func.attrs.set(key::EXPORTED_NAMES, Attr::strings([format!("__{name}")]));
    func.attrs.set(key::INITIALIZER_TYPE, Attr::string("init_op"));
    module.initializers.push(name);
}

/// Makes the graph's state explicit. Its new parameters and results have no signature keys, so
/// the module is no SavedModel afterwards.
pub fn promote(
    module: &mut Module,
    carried: &IndexSet<VariableId>,
    context: &mut Context,
) -> Result<Vec<Promoted>> {
    module.is_saved_model = false;
    state::promote(module, module.graph_id(), carried, context)
}
