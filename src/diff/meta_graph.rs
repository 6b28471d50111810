//! Compares all that a loader can run of two MetaGraphs.
//!
//! The parts that users know best come first, so that a change is listed under the names that they
//! know: the signatures, then the saved functions, then the init op. Some parts only repeat others
//! unless a file has been edited. Those are compared only for as long as nothing has been found.

use graphfrost_base::{Error, HashSet, IndexSet, Result};
use graphfrost_diff::{Comparison, DiffVerdict, Interface, Program, SignatureKind, on_both};
use graphfrost_import::Signatures;
use graphfrost_ir::loaded::{Loaded, Signature};
use graphfrost_ir::{names, variable};

use super::frozen::{self, FrozenSide};
use super::saved_functions::{self, SavedFunctions};
use super::side::{self, SideGraph};
use super::unfrozen::Unfrozen;
use super::values::{Mapped, RestoredValues};
use super::{DiffOptions, both};

pub fn compare(graphs: [SideGraph; 2], options: &DiffOptions, out: &mut Comparison) -> Result<()> {
    let keys = shared_signatures(graphs, options, out)?;
    if keys.is_empty() && options.signature.is_some() {
        return Ok(());
    }
    let mut loaded = both(on_both(graphs, |graph| graph.load_marked(Signatures::All)))?;
    let has_signatures = loaded.iter().any(|side| !side.signatures.is_empty());
    let with_values =
        side::have_values([0, 1].map(|side| (graphs[side].model, &loaded[side])), out);
    let mut pair = GraphPair { graphs, with_values, listed_assets: HashSet::default() };

    let functions = match options.signature {
        None => Some(SavedFunctions::of(graphs, loaded.each_ref())),
        Some(_) => None,
    };
    for side in &mut loaded {
        side.signatures.retain(|signature| keys.binary_search(&signature.key).is_ok());
    }
    if !keys.is_empty() {
        let outcome = pair.signatures(&mut loaded, options.comparing.strict, out);
        attempt(outcome, out);
    }
    let Some(functions) = functions else { return Ok(()) };

    let loaded = loaded.each_ref();
    let functions = functions.map_err(|error| out.unread(error)).ok();
    let compare_functions = |role, out: &mut Comparison| {
        if let Some(functions) = &functions {
            attempt(functions.compare(role, &pair, loaded, out), out);
        }
    };
    compare_functions(saved_functions::FunctionRole::Public, out);
    if !has_signatures && loaded.iter().all(|side| side.has_object_graph) {
        attempt(pair.checkpoints(out), out);
    } else if !has_signatures {
        attempt(pair.whole(loaded, out), out);
    }
    attempt(pair.startup(loaded, out), out);
    if has_signatures {
        attempt(pair.restore_ops(loaded, out), out);
    }
    if out.verdict() != DiffVerdict::Changed {
        compare_functions(saved_functions::FunctionRole::Inner, out);
    }
    if out.verdict() == DiffVerdict::Same && with_values {
        attempt(pair.assets(loaded, out), out);
    }
    if let Some(functions) = &functions
        && out.verdict() == DiffVerdict::Same
        && with_values
    {
        attempt(functions.compare_state(&pair, loaded, out), out);
    }
    Ok(())
}

/// Compares two graphs node for node, whatever signatures they have.
pub fn compare_whole(graphs: [SideGraph; 2], out: &mut Comparison) -> Result<()> {
    let loaded = both(on_both(graphs, |graph| graph.load(Signatures::None)))?;
    let with_values =
        side::have_values([0, 1].map(|side| (graphs[side].model, &loaded[side])), out);
    GraphPair { graphs, with_values, listed_assets: HashSet::default() }
        .whole(loaded.each_ref(), out)
}

/// A part that cannot be compared does not stop the others, which may hold a difference.
pub fn attempt(outcome: Result<(), Error>, out: &mut Comparison) {
    if let Err(error) = outcome {
        out.unread(error);
    }
}

/// The keys to compare, sorted. A signature that only one side has is a difference.
fn shared_signatures(
    graphs: [SideGraph; 2],
    options: &DiffOptions,
    out: &mut Comparison,
) -> Result<Vec<String>> {
    let mut keys = both(graphs.map(SideGraph::signature_keys))?;
    if let Some(only) = &options.signature {
        for keys in &mut keys {
            keys.retain(|key| key == only);
        }
        if keys.iter().all(Vec::is_empty) {
            // Loading it fails, and offers the choices.
            graphs[0].load(Signatures::Named(only.clone()))?;
        }
    }
    let [ours, theirs] = keys;
    for key in ours.iter().filter(|key| theirs.binary_search(key).is_err()) {
        out.interface_differs("signature", [Some(key), None]);
    }
    for key in theirs.iter().filter(|key| ours.binary_search(key).is_err()) {
        out.interface_differs("signature", [None, Some(key)]);
    }
    Ok(ours.into_iter().filter(|key| theirs.binary_search(key).is_ok()).collect())
}

/// The two sides, and what is known of them so far.
pub struct GraphPair<'a> {
    pub graphs: [SideGraph<'a>; 2],
    /// False if a side is a graph's file alone, so that only the structure is compared.
    pub with_values: bool,
    /// The assets whose differences have been listed, as those of the tables that they fill.
    pub listed_assets: HashSet<String>,
}

impl GraphPair<'_> {
    /// All signatures go into one graph. What they share is then compared once, and it shows if
    /// one writes what another reads.
    fn signatures(
        &mut self,
        loaded: &mut [Loaded; 2],
        strict: bool,
        out: &mut Comparison,
    ) -> Result<()> {
        if self.with_values && loaded.iter().all(frozen::can_join) {
            // By default, freezing drops the writes that no output sees, and with them all variables.
            let [a, b] = both([0, 1].map(|side| self.graphs[side].stands_alone(&loaded[side])))?;
            let drops_writes =
                a != b && !loaded[usize::from(b)].module.has_op(variable::is_variable_op);
            match on_both(loaded.each_mut(), |loaded| FrozenSide::of(loaded, strict, drops_writes))
            {
                [Ok(a), Ok(b)] => return self.frozen([a, b], out),
                attempts => {
                    for (graph, attempt) in self.graphs.into_iter().zip(attempts) {
                        if let Err(refusal) = attempt {
                            out.warn(frozen::refusal_warning(graph.model, &refusal));
                        }
                    }
                }
            }
        }
        let sides =
            Unfrozen::pair(loaded.each_ref().map(|side| unfrozen(side, side.signatures.clone())));
        self.unfrozen(&sides, loaded.each_ref(), out)
    }

    fn frozen(&mut self, sides: [FrozenSide; 2], out: &mut Comparison) -> Result<()> {
        let values = [0, 1]
            .map(|side| Mapped { model: self.graphs[side].model, module: &sides[side].module });
        out.programs([0, 1].map(|side| sides[side].program(&values[side])))?;
        if out.verdict() != DiffVerdict::Same {
            self.listed_assets.extend(sides.into_iter().flat_map(|side| side.assets));
        }
        Ok(())
    }

    /// The init op and the train op, whether or not a signature can see what they do.
    fn startup(&self, loaded: [&Loaded; 2], out: &mut Comparison) -> Result<()> {
        let mut train_ops = both(self.graphs.map(SideGraph::train_op))?;
        if train_ops[0].is_some() != train_ops[1].is_some() {
            out.interface_differs(
                "signature",
                train_ops.each_ref().map(|op| Some(&*op.as_ref()?.key)),
            );
            train_ops = [None, None];
        }
        let sides =
            [0, 1].map(|side| unfrozen(loaded[side], Vec::from_iter(train_ops[side].take())));
        if sides.iter().all(|side| side.init_ops.is_empty() && side.signatures.is_empty()) {
            return Ok(());
        }
        // Freezing turns what a model's init op does to its variables and tables into constants.
        let [a, b] = both([0, 1].map(|side| self.graphs[side].stands_alone(loaded[side])))?;
        let counts_state = a == b || loaded[0].signatures.is_empty();
        let mut sides = Unfrozen::pair(sides);
        for side in &mut sides {
            side.unwrap_init_ops(counts_state);
        }
        self.unfrozen(&sides, loaded, out)
    }

    /// What a saver's restore op does beside restoring, which is nothing unless it has been edited.
    fn restore_ops(&self, loaded: [&Loaded; 2], out: &mut Comparison) -> Result<()> {
        let savers = both(self.graphs.map(SideGraph::saver))?;
        let mut sides = Unfrozen::pair([0, 1].map(|side| {
            let names =
                savers[side].iter().map(|saver| names::split_tensor(&saver.restore_op_name).0);
            let init_ops = names.filter(|name| !name.is_empty()).map(str::to_owned).collect();
            Unfrozen { init_ops, ..unfrozen(loaded[side], Vec::new()) }
        }));
        for side in &mut sides {
            side.unwrap_init_ops(false);
        }
        self.unfrozen(&sides, loaded, out)
    }

    fn unfrozen(
        &self,
        sides: &[Unfrozen; 2],
        loaded: [&Loaded; 2],
        out: &mut Comparison,
    ) -> Result<()> {
        let values = [0, 1].map(|side| {
            let loaded = if self.with_values { Some(loaded[side]) } else { None };
            RestoredValues::new(
                self.graphs[side].model,
                &sides[side].module,
                loaded,
                &self.listed_assets,
            )
        });
        out.programs([0, 1].map(|side| sides[side].program(SignatureKind::Serving, &values[side])))
    }

    fn whole(&self, loaded: [&Loaded; 2], out: &mut Comparison) -> Result<()> {
        let values = [0, 1].map(|side| {
            let saved = if self.with_values { Some(loaded[side]) } else { None };
            RestoredValues::new(
                self.graphs[side].model,
                &loaded[side].module,
                saved,
                &self.listed_assets,
            )
        });
        out.programs([0, 1].map(|side| Program {
            module: &loaded[side].module,
            interface: Interface::Whole { fetched: &[] },
            values: Some(&values[side]),
        }))?;
        super::output_types::compare(loaded.map(|it| &it.module), out)
    }

    /// Every saved tensor that has not been listed. A model without signatures may be no more than that.
    fn checkpoints(&self, out: &mut Comparison) -> Result<()> {
        if !self.with_values {
            return Ok(());
        }
        let mut sides =
            both(self.graphs.map(|graph| {
                side::tensors(&graph.model.opened.home().open_checkpoint(None)?, false)
            }))?;
        let listed = out.listed_names();
        let all = sides.iter().flatten();
        let listed: HashSet<_> =
            all.filter(|it| listed.contains(&*it.label)).map(|it| it.key.clone()).collect();
        for tensors in &mut sides {
            tensors.retain(|it| !listed.contains(&it.key));
        }
        out.tensors([&sides[0], &sides[1]])
    }

    /// Every asset, for the sake of those that no op reads. One that was only renamed does not count.
    fn assets(&self, loaded: [&Loaded; 2], out: &mut Comparison) -> Result<()> {
        let [a, b] = both([0, 1].map(|side| self.graphs[side].stands_alone(loaded[side])))?;
        if a != b {
            return Ok(());
        }
        let mut sides = both([0, 1].map(|side| {
            let files: IndexSet<_> = loaded[side].assets.iter().map(|feed| &feed.file).collect();
            self.graphs[side].model.assets(files.into_iter())
        }))?;
        let contents =
            |asset: &graphfrost_diff::NamedTensor| asset.tensor.splat_element().map(<[u8]>::to_vec);
        let held = sides.each_ref().map(|assets| HashSet::from_iter(assets.iter().map(contents)));
        for (side, assets) in sides.iter_mut().enumerate() {
            assets.retain(|asset| !held[1 - side].contains(&contents(asset)));
        }
        out.tensors([&sides[0], &sides[1]])
    }
}

fn unfrozen(loaded: &Loaded, signatures: Vec<Signature>) -> Unfrozen {
    Unfrozen { module: loaded.module.clone(), signatures, init_ops: loaded.init_ops.clone() }
}
