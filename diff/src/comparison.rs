//! Gathers what the comparisons of several signatures find into one report.

use std::collections::BTreeSet;
use std::path::PathBuf;

use graphfrost_base::{HashMap, IndexMap, IndexSet, Result, escaped, quoted};
use graphfrost_ir::Tensor;
use graphfrost_proto::Message;

use crate::changes::{Change, Matched, WeightPair, name_of, op_of, same_type};
use crate::repeats::Reported;
use crate::report::{Detail, Entry, Kind, Report, Verdict};
use crate::weights::{self, Elements};
use crate::{Interface, Options, Program, graph, matching, on_both, picture};

pub struct Comparison {
    options: Options,
    report: Report,
    warnings: IndexSet<String>,
    reported: Reported,
    compares_weights: bool,
    /// What is known already of tensors on disk, by where they are.
    compared: HashMap<[(PathBuf, u64, u64); 2], Elements>,
}

/// A tensor of a checkpoint.
pub struct NamedTensor {
    pub key: String,
    /// What its user calls it.
    pub label: String,
    pub tensor: Tensor,
}

impl Comparison {
    /// `names` are what the report calls the two sides.
    pub fn new(names: [String; 2], options: Options) -> Self {
        let (warnings, reported, compared) = Default::default();
        Self {
            options,
            report: Report::new(names),
            warnings,
            reported,
            compares_weights: true,
            compared,
        }
    }

    pub fn finish(self) -> Report {
        Report { warnings: self.warnings.into_iter().collect(), ..self.report }
    }

    /// The verdict so far.
    pub fn verdict(&self) -> Verdict {
        self.report.verdict()
    }

    pub fn warn(&mut self, warning: String) {
        self.warnings.insert(warning);
    }

    /// Records that the verdict leaves out the values of variables.
    pub fn skip_variables(&mut self) {
        self.report.compared.variables = false;
    }

    /// From now on, only the interface and the structure of programs are compared.
    pub fn stop_comparing_weights(&mut self) {
        self.compares_weights = false;
    }

    /// Records a signature that only one side has.
    pub fn lone_signature(&mut self, side: usize, key: &str) {
        self.report.interface.push(Entry::one_sided(side, key, "signature"));
    }

    /// Compares two programs: two bare graphs, or one signature of two models.
    pub fn programs(&mut self, programs: [Program; 2]) -> Result<()> {
        let strict = self.options.strict;
        let [ours, theirs] = programs.map(|program| (program.module, program.interface));
        let [a, b] =
            on_both([(ours, theirs.0), (theirs, ours.0)], |((module, interface), other)| {
                graph::build([module, other], interface, strict)
            });
        let mut graphs = [a?, b?];
        for (graph, program) in graphs.iter_mut().zip(&programs) {
            for untold in graph::attach_saved(graph, program)? {
                self.warn(format!("{}, so it is not compared", untold.message()));
                self.skip_variables();
            }
        }
        let graphs = [&graphs[0], &graphs[1]];
        let matched = Matched { graphs, matching: matching::find(graphs, strict)?, strict };
        let changes = matched.changes()?;
        if matched.matching.ran_out && !changes.structure.is_empty() {
            self.warn("the search for matching nodes was cut short: fewer may have changed".into());
        }
        let pairs = if self.compares_weights { &changes.weights[..] } else { &[] };
        let weights = self.compare_weights(&matched, pairs)?;
        let nodes = graphs[1].vertices.iter().filter(|vertex| vertex.node.is_some()).count();
        let compared = &mut self.report.compared;
        compared.nodes = compared.nodes.max(nodes);
        compared.weights = compared.weights.max(pairs.len());

        let mut interface = changes.interface;
        interface.extend(compare_signatures(programs)?);
        let [interface, structure, weights] = [interface, changes.structure, weights]
            .map(|changes| self.reported.news(&matched, changes));
        picture::draw(&matched, [&interface, &structure, &weights], &mut self.report);
        let entries = |changes: Vec<Change>| changes.into_iter().map(|change| change.entry);
        self.report.interface.extend(entries(interface));
        self.report.structure.extend(entries(structure));
        self.report.weights.extend(entries(weights));
        Ok(())
    }

    /// Compares two checkpoints, key by key.
    pub fn tensors(&mut self, sides: [&[NamedTensor]; 2]) -> Result<()> {
        let mut by_key = IndexMap::<&str, [Option<&NamedTensor>; 2]>::default();
        for (side, tensors) in sides.into_iter().enumerate() {
            for named in tensors {
                by_key.entry(&named.key).or_default()[side] = Some(named);
            }
        }
        let pairs = by_key.values().map(|pair| pair.map(|named| named.map(|named| &named.tensor)));
        let found = self.compare_tensors(&pairs.collect::<Vec<_>>())?;
        self.report.compared.weights += by_key.len();
        for (pair, elements) in by_key.values().zip(found) {
            let sides = pair.map(|named| named.map(|named| (named.label.as_str(), &named.tensor)));
            self.report.weights.extend(weight_entry(sides, "tensor", elements));
        }
        Ok(())
    }

    fn compare_weights(&mut self, matched: &Matched, pairs: &[WeightPair]) -> Result<Vec<Change>> {
        let tensors = pairs.iter().map(|pair| pair.weights.map(|each| Some(&each?.tensor)));
        let found = self.compare_tensors(&tensors.collect::<Vec<_>>())?;
        let changes = pairs.iter().zip(found).filter_map(|(pair, elements)| {
            if elements.is_some_and(|elements| elements.differing == 0) {
                return None;
            }
            let sides = [0, 1].map(|side| {
                let weight = pair.weights[side]?;
                let own = || name_of(matched.graphs[side], pair.vertices[side]);
                Some((weight.saved_as.as_deref().unwrap_or_else(own), &weight.tensor))
            });
            let (graph, vertex) = (matched.graphs[1], pair.vertices[1]);
            let mut entry = weight_entry(sides, op_of(graph, vertex), elements)?;
            entry.function = graph.function_of(vertex).map(ToString::to_string);
            Some(Change { entry, vertices: pair.vertices.map(Some) })
        });
        Ok(changes.collect())
    }

    /// Gives `None` for a pair that lacks a tensor, or whose types differ.
    fn compare_tensors(&mut self, pairs: &[[Option<&Tensor>; 2]]) -> Result<Vec<Option<Elements>>> {
        // Reading a small tensor again costs less than remembering it.
        const REMEMBERED_BYTES: u64 = 4 << 10;
        let place = |tensor: &Tensor| {
            let range = tensor.file_range().filter(|range| range.byte_len() > REMEMBERED_BYTES)?;
            Some((range.file().path().to_owned(), range.offset(), range.byte_len()))
        };
        let places = |[a, b]: [&Tensor; 2]| Some([place(a)?, place(b)?]);
        let mut found = vec![None; pairs.len()];
        let (mut indices, mut unknown) = (Vec::new(), Vec::new());
        for (index, pair) in pairs.iter().enumerate() {
            if let &[Some(a), Some(b)] = pair
                && same_type(a, b)
            {
                found[index] = places([a, b]).and_then(|key| self.compared.get(&key).copied());
                if found[index].is_none() {
                    indices.push(index);
                    unknown.push([a, b]);
                }
            }
        }
        let results = weights::compare_all(&unknown, self.options.tolerance)?;
        for ((index, pair), elements) in indices.into_iter().zip(unknown).zip(results) {
            self.compared.extend(places(pair).map(|key| (key, elements)));
            found[index] = Some(elements);
        }
        Ok(found)
    }
}

/// What two signatures say beside their tensors: the method, and the defaults of inputs.
fn compare_signatures(programs: [Program; 2]) -> Result<Option<Change>> {
    let [Some(a), Some(b)] = programs.map(|program| match program.interface {
        Interface::Signature { signature, .. } => Some(signature),
        Interface::Whole { .. } => None,
    }) else {
        return Ok(None);
    };
    let mut entry = Entry::paired(Kind::Changed, [&a.key, &b.key], "signature");
    if a.method_name != b.method_name {
        let [ours, theirs] = [a, b].map(|each| quoted(&each.method_name));
        entry.details.push(Detail::new("method", Some(ours), Some(theirs)));
    }
    for input in BTreeSet::from_iter(a.def.defaults.keys().chain(b.def.defaults.keys())) {
        let [ours, theirs] = [a, b].map(|each| {
            each.def
                .defaults
                .get(input)
                .map(|proto| Tensor::decode(&proto.encode_to_vec()))
                .transpose()
        });
        let (ours, theirs) = (ours?, theirs?);
        if !ours.as_ref().zip(theirs.as_ref()).map_or(Ok(false), |(a, b)| a.same_contents(b))? {
            let what = format!("default of {}", escaped(input));
            let [ours, theirs] = [ours, theirs].map(|default| default.as_ref().map(spell_default));
            entry.details.push(Detail::new(&what, ours, theirs));
        }
    }
    Ok((!entry.details.is_empty()).then_some(Change { entry, vertices: [None; 2] }))
}

/// Its number if it is one, and otherwise its type.
fn spell_default(tensor: &Tensor) -> String {
    let number = (tensor.len() == 1).then(|| graph::Value::spell_elements(tensor).ok());
    number.flatten().unwrap_or_else(|| tensor.to_string())
}

/// The entry for a weight, unless it is the same on both sides.
fn weight_entry(
    sides: [Option<(&str, &Tensor)>; 2],
    op: &str,
    elements: Option<Elements>,
) -> Option<Entry> {
    let (mut entry, tensor) = match sides {
        _ if elements.is_some_and(|elements| elements.differing == 0) => return None,
        [Some((a, _)), Some((b, tensor))] => (Entry::paired(Kind::Changed, [a, b], op), tensor),
        [Some((a, tensor)), None] => (Entry::one_sided(0, a, op), tensor),
        [None, Some((b, tensor))] => (Entry::one_sided(1, b, op), tensor),
        [None, None] => return None,
    };
    if let ([Some((_, a)), Some((_, b))], None) = (sides, elements) {
        entry.details.push(Detail::new("type", Some(a), Some(b)));
    }
    Some(Entry { ty: Some(tensor.to_string()), elements, ..entry })
}
