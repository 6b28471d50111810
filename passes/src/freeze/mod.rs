//! Freezing: the pipeline that takes one signature of a model to a graph that stands alone.
//!
//! 1. [`select`] cuts the signature out of the model's graph, and the init op out as a module apart.
//! 2. [`init`] works out what the init op leaves in variables.
//! 3. [`settle`] inlines, folds branches and freezes variables, until nothing changes.
//! 4. [`written`] keeps or promotes the variables that remain, or [`refusal`] names them.
//! 5. [`assets`] and [`init`] put files and table contents into the graph.
//! 6. [`stand_alone`] checks that the graph needs nothing of the process that saved it.

pub(crate) mod assets;
mod every;
mod guards;
mod init;
mod refusal;
mod rename;
mod select;
mod settle;
mod stand_alone;
mod starts;
mod tables;
pub mod text_table;
mod view;
mod written;

use graphfrost_base::{HashSet, Result, err};
use graphfrost_ir::loaded::{Loaded, Signature};
use graphfrost_ir::variable::VariableId;
use graphfrost_ir::{DType, Function, Module, Name, NodeId, Shape, key, verify};
use init::Init;
use settle::Settler;
use starts::Starts;

use crate::analysis::buffers::Buffers;
use crate::findings::UnseenWrite;
use crate::graph::{hide_shapes, renew_buffers, separate_draws};
use crate::readers::{self, Reader};
use crate::{Changed, Context, Options, Step, edit, optimize, shapes};

pub use assets::{FileRead, files_read};
pub use every::{run_each, run_together};
pub use select::{has_inner_output, likely};
pub use settle::opened_variables;
pub use view::saved_model_view;

pub const SELECT_SIGNATURE: Step = Step {
    name: "select-signature",
    summary: "Cut the inputs and outputs that were asked for out of the model",
};

/// What to do with a variable that the outputs depend on and the graph writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WritePolicy {
    #[default]
    Error,
    Keep,
    Promote,
}

/// Tensors are named as users type them: by signature key, or as `node` or `node:port`.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Where to cut the graph, besides the signature's inputs.
    pub inputs: Vec<String>,
    /// In place of the signature's outputs.
    pub outputs: Vec<String>,
    /// Inputs to fix, and their values as text.
    pub constants: Vec<(String, Constant)>,
    pub input_shapes: Vec<(String, Shape)>,
    /// The old key and the new of some inputs and outputs.
    pub renames: Vec<(String, String)>,
    /// Whether the graph is bound for another format. A cut then has the shape that the model gives
    /// it, and a string input that it leaves unused goes.
    pub is_for_export: bool,
    /// Variables that are not to be frozen. Under [`WritePolicy::Error`] they stay as they are,
    /// with nothing to give them a value.
    pub spared: HashSet<VariableId>,
    /// Whether some outputs stand for nodes that callers run for their effects.
    pub has_node_outputs: bool,
    /// Whether a `PlaceholderWithDefault` that is not an input can still be fed.
    pub keeps_defaults: bool,
    /// Whether a branch stays even if a constant rules it out, since callers may feed that constant.
    pub keeps_branches: bool,
    /// Whether a read stays even if only control edges hold it.
    pub keeps_idle_reads: bool,
    /// Whether a graph that cannot run alone is written all the same, with a warning.
    pub may_need_its_process: bool,
    pub mutable: WritePolicy,
    /// Whether to drop the writes that no output can see even if [`Self::mutable`] could hold them.
    pub always_drop_unseen_writes: bool,
    pub keep_devices: bool,
    /// Implied by any target but TensorFlow.
    pub optimize: bool,
    pub target: Reader,
}

impl Settings {
    fn named_inputs(&self) -> impl Iterator<Item = &String> {
        let fixed = self.constants.iter().map(|(name, _)| name);
        self.inputs.iter().chain(fixed).chain(self.input_shapes.iter().map(|(name, _)| name))
    }
}

/// A module whose graph takes the inputs and returns the outputs, and whose initializers are the
/// init ops. `lower-entry` makes a GraphDef of it.
#[derive(Debug)]
pub struct Frozen {
    pub module: Module,
    pub inputs: Vec<Input>,
    /// The key of each of the graph's first results.
    pub outputs: Vec<String>,
    /// For each of those, the index of its signature among those that were frozen together.
    pub output_signatures: Vec<usize>,
    pub state: Vec<State>,
    pub variables: Vec<FrozenVariable>,
    pub kept_variables: Vec<Name>,
    pub dropped_writes: Vec<UnseenWrite>,
    pub tables: Vec<Name>,
    pub assets: Vec<String>,
}

/// A variable that became a constant.
#[derive(Clone, Debug)]
pub struct FrozenVariable {
    pub name: Name,
    /// `None` for a global tensor that stood for no variable.
    pub variable: Option<VariableId>,
    pub bytes: u64,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub key: String,
    pub param: NodeId,
    /// The index of its signature among those that were frozen together.
    pub signature: usize,
    /// False for a placeholder that the outputs need, but that nobody listed.
    is_declared: bool,
}

/// A promoted variable: its parameter, and the results that are its next and its first value.
#[derive(Clone, Debug)]
pub struct State {
    pub variable: Name,
    pub param: NodeId,
    pub next: usize,
    pub initial: usize,
}

pub fn run(
    loaded: &Loaded,
    signature: Option<&Signature>,
    settings: &Settings,
    context: &mut Context,
) -> Result<Frozen> {
    freeze(loaded, Scope::One(signature), settings, context)
}

#[derive(Clone, Copy)]
enum Scope<'a> {
    One(Option<&'a Signature>),
    All,
}

fn freeze(
    loaded: &Loaded,
    scope: Scope,
    settings: &Settings,
    context: &mut Context,
) -> Result<Frozen> {
    let source = select::WholeModel::of(loaded)?;
    let (signature, two_cuts, mut selection) = match scope {
        Scope::All => (None, None, source.all_signatures(settings)?),
        Scope::One(signature) => {
            let two_cuts = select::TwoCuts::plan(&source, signature, settings);
            let first =
                source.signature(signature, two_cuts.as_ref().map_or(settings, |it| &it.outer))?;
            (signature, two_cuts, first)
        }
    };
    let init_op = source.init_op()?;
    check_changes_no_variable(&init_op)?;
    let mut init = Init::new(init_op);
    init.is_an_output = settings.has_node_outputs;
    drop(source);
    verify::check(&selection.module)?;
    context.finish_step(SELECT_SIGNATURE.name, &selection.module, Changed::No)?;
    guard_against_folding(&mut selection.module, settings, context)?;

    let mut starts = Starts::new(loaded);
    init.resolve_variables(&selection.module, &mut starts, context)?;
    starts.spare(&settings.spared);
    let drops_unseen = settings.mutable == WritePolicy::Error || settings.always_drop_unseen_writes;
    // A caller who runs a node, or holds a variable, sees writes that no tensor shows.
    let sees_all = settings.has_node_outputs || !settings.spared.is_empty();
    let mut settler = Settler::new(&starts, drops_unseen && !sees_all);
    settler.keeps_branches = settings.keeps_branches;
    settler.keeps_idle_reads = settings.keeps_idle_reads;
    settler.settle(&mut selection.module, context)?;
    if let Some(two_cuts) = two_cuts {
        let key = signature.map_or("main", |signature| &signature.key);
        selection = two_cuts.finish(loaded, key, selection, context)?;
        verify::check(&selection.module)?;
        context.finish_step(SELECT_SIGNATURE.name, &selection.module, Changed::Yes)?;
        guard_against_folding(&mut selection.module, settings, context)?;
        settler.forget_cut_off(&selection.module);
        settler.settle(&mut selection.module, context)?;
    }
    let select::Selection { mut module, mut inputs, mut outputs, output_signatures, warnings } =
        selection;
    for warning in warnings {
        context.warn(warning);
    }

    let subject = written::WrittenVariables {
        signature: if settings.outputs.is_empty() { signature } else { None },
        inputs: &inputs,
        starts: &starts,
    };
    let (mut state, mut kept_variables) = (Vec::new(), Vec::new());
    match settings.mutable {
        WritePolicy::Error => subject.refuse(&module)?,
        WritePolicy::Keep => kept_variables = subject.keep(&mut module, context)?,
        WritePolicy::Promote => state = subject.promote(&mut module, context)?,
    }

    let mut embedded = assets::embed(&mut module, loaded, context)?;
    let (tables, unfilled) = init.finish(&mut module, loaded, &starts, &mut embedded, context)?;
    embedded.rename_tables(&mut module);
    for need in stand_alone::unmet_needs(&module)?.into_iter().chain(unfilled) {
        if !settings.may_need_its_process {
            return Err(need);
        }
        context.warn(need.message());
    }
    drop_unused_inputs(&mut module, &mut inputs, settings);
    if !matches!(scope, Scope::One(None)) || !settings.inputs.is_empty() {
        warn_of_undeclared(&inputs, context);
    }
    rename::apply(&mut module, &mut inputs, &mut outputs, &settings.renames)?;
    for id in module.function_ids() {
        clear_placement(&mut module[id], settings.keep_devices);
    }
    check_shapes(&module, settings)?;
    match settings.target {
        Reader::TensorFlow if settings.optimize => optimize::run(&mut module, context)?,
        target => readers::prepare(&mut module, target, context)?,
    }
    keep_loadable(&mut module, settings.target, context)?;
    if settings.keep_devices {
        for id in module.function_ids() {
            edit::forget_missing_colocations(&mut module[id]);
        }
    }
    starts.warn_of_guesses(context);
    let Settler { frozen, dropped_writes, .. } = settler;
    Ok(Frozen {
        module,
        inputs,
        outputs,
        output_signatures,
        state,
        variables: frozen,
        kept_variables,
        dropped_writes,
        tables,
        assets: embedded.files.into_iter().collect(),
    })
}

/// TensorFlow optimises a graph as it loads it, and does more to one that has more constants.
fn guard_against_folding(
    module: &mut Module,
    settings: &Settings,
    context: &mut Context,
) -> Result<()> {
    separate_draws::PASS.run(module, context)?;
    let options = Options::one("constants", !settings.constants.is_empty());
    renew_buffers::PASS.run_with(module, options, context)?;
    Ok(())
}

/// What an init op leaves in a variable is worked out from its writes, and a change in place is none.
fn check_changes_no_variable(init_op: &Module) -> Result<()> {
    let buffers = Buffers::of(init_op);
    if buffers.changes_a_variable() {
        buffers.check_empty(init_op).map_err(|error| error.note("in the model's init op"))?;
    }
    Ok(())
}

/// Fails if the graph could never run. Folding might otherwise remove the node that fails, and so
/// make a result of a graph that has none.
fn check_shapes(module: &Module, settings: &Settings) -> Result<()> {
    if !settings.input_shapes.is_empty() {
        shapes::check(module).map_err(|error| {
            error
                .note("so the input shapes contradict the model")
                .help("give --input-shape a shape that the model was built for")
        })
    } else if settings.optimize || settings.target != Reader::TensorFlow {
        shapes::check(module).map_err(|error| {
            error.help(
                "TensorFlow would not load the result; mend the node, or cut it off with --outputs",
            )
        })
    } else {
        Ok(())
    }
}

/// Readers check the shapes in every branch, and only TensorFlow has an op that can hide them.
fn keep_loadable(module: &mut Module, target: Reader, context: &mut Context) -> Result<()> {
    if target == Reader::TensorFlow {
        return hide_shapes::PASS.run(module, context).map(drop);
    }
    let graph = module.graph_body();
    if !edit::has_v1_control_flow(graph) {
        return Ok(());
    }
    let Some(&node) = shapes::conditional_clashes(module)?.first() else { return Ok(()) };
    let error = err!(Unsupported, "{} cannot take its operands' shapes", graph.describe(node))
        .note("its branch may never run, but the reader checks it all the same")
        .help("fix the branch's predicate with --set, or cut the branch off with --outputs");
    Err(graph.blame(node, error))
}

/// A placeholder that nobody listed may have been needed only by a branch or a write that is gone.
fn drop_unused_inputs(module: &mut Module, inputs: &mut Vec<Input>, settings: &Settings) {
    let id = module.graph_id();
    let graph = &mut module[id];
    let drops_strings = settings.is_for_export && !settings.inputs.is_empty();
    let may_go = |input: &Input| {
        let is_string = graph.ty(graph.result(input.param, 0)).dtype == Some(DType::STRING);
        !input.is_declared || drops_strings && is_string && !settings.inputs.contains(&input.key)
    };
    let unused: HashSet<_> = inputs
        .extract_if(.., |input| may_go(input) && graph.is_unused(input.param))
        .map(|input| input.param)
        .collect();
    // Two keys may share a parameter.
    let unused: HashSet<_> =
        unused.into_iter().filter(|&it| inputs.iter().all(|input| input.param != it)).collect();
    let params = graph.params().to_vec();
    graph.retain_params(|index| !unused.contains(&params[index]));
}

fn warn_of_undeclared(inputs: &[Input], context: &mut Context) {
    for input in inputs.iter().filter(|input| !input.is_declared) {
        let key = graphfrost_base::quoted(&input.key);
        context.warn(format!("the outputs also need the placeholder {key}, which is now an input; to fix its value, use --set"));
    }
}

/// Removes what would stop the graph from loading elsewhere: devices, colocation, and shapes that an
/// older TensorFlow inferred.
fn clear_placement(func: &mut Function, keep_devices: bool) {
    for node in func.nodes().collect::<Vec<_>>() {
        let node = &mut func[node];
        node.attrs.retain(|key| key != key::OUTPUT_SHAPES && (keep_devices || key != "_class"));
        if !keep_devices {
            node.device = Name::default();
        }
    }
    if !keep_devices {
        for param in func.params().to_vec() {
            func[param].device = Name::default();
        }
    }
}

/// What an input is fixed to.
#[derive(Clone, Debug)]
pub enum Constant {
    /// As people type it after `--set NAME=`.
    Typed(String),
    /// One string, whatever brackets or commas it holds.
    String(Vec<u8>),
}
