//! Gathers what the comparisons of several parts of two models find into one report.

use std::collections::BTreeSet;
use std::path::PathBuf;

use graphfrost_base::{Error, HashMap, HashSet, IndexMap, IndexSet, Result, escaped, quoted};
use graphfrost_ir::Tensor;
use graphfrost_ir::loaded::Signature;
use graphfrost_proto::Message;

use crate::changes::{Change, Matched, WeightPair, name_of, op_of, same_type};
use crate::repeats::Reported;
use crate::report::{ChangeKind, Detail, DiffVerdict, Entry, Report};
use crate::weights::{self, ElementDiff};
use crate::{CompareOptions, Interface, Program, SignatureKind, graph, matching, on_both, picture};

pub struct Comparison {
    options: CompareOptions,
    report: Report,
    warnings: IndexSet<String>,
    reported: Reported,
    /// Why some part could not be compared, by the text of the error.
    unread: IndexMap<String, Error>,
    /// What is known already of tensors on disk, by where they are.
    compared: HashMap<[(PathBuf, u64, u64); 2], ElementDiff>,
}

/// A tensor of a checkpoint, or any other that lies beside a graph.
#[derive(Clone)]
pub struct NamedTensor {
    pub key: String,
    /// What its user calls it.
    pub label: String,
    pub tensor: Tensor,
}

impl Comparison {
    /// `names` are what the report calls the two sides.
    pub fn new(names: [String; 2], options: CompareOptions) -> Self {
        Self {
            options,
            report: Report::new(names, options.fail_on),
            warnings: IndexSet::default(),
            reported: Reported::default(),
            unread: IndexMap::default(),
            compared: HashMap::default(),
        }
    }

    /// Two models do not pass for want of a look: if a part could not be read and no other makes
    /// the comparison fail, that is an error.
    pub fn finish(mut self) -> Result<Report> {
        if let Some((_, error)) = self.unread.first()
            && self.report.passes()
        {
            return Err(error.clone().note(match self.verdict() {
                DiffVerdict::Same => "all that could be compared is the same",
                _ => "all that could be compared would pass",
            }));
        }
        let unread = self.unread.keys().map(|error| format!("not all was compared: {error}"));
        self.warnings.extend(unread);
        Ok(Report { warnings: self.warnings.into_iter().collect(), ..self.report })
    }

    /// The verdict so far.
    pub fn verdict(&self) -> DiffVerdict {
        self.report.verdict()
    }

    /// The names, on either side, of the nodes and weights that have an entry so far.
    pub fn listed_names(&self) -> HashSet<&str> {
        let entries = self.report.structure.iter().chain(&self.report.weights);
        entries.flat_map(|entry| [&entry.a, &entry.b]).flatten().map(String::as_str).collect()
    }

    pub fn warn(&mut self, warning: String) {
        self.warnings.insert(warning);
    }

    /// Records that the verdict leaves out the values of variables.
    pub fn skip_variables(&mut self) {
        self.report.compared.variables = false;
    }

    /// Records that a part of a model could not be read.
    pub fn unread(&mut self, error: Error) {
        // One missing file can make an error of every variable.
        const MOST_ERRORS: usize = 10;
        self.skip_variables();
        if self.unread.len() < MOST_ERRORS {
            self.unread.insert(error.to_string(), error);
        }
    }

    /// Runs `compare`, and says of what it finds that it is in the MetaGraph with these tags.
    pub fn in_meta_graph(&mut self, tags: &str, compare: impl FnOnce(&mut Self)) {
        let before = self.report.sections().map(|(_, entries)| entries.len());
        compare(self);
        let Report { interface, structure, weights, .. } = &mut self.report;
        for (entries, before) in [interface, structure, weights].into_iter().zip(before) {
            for entry in &mut entries[before..] {
                entry.tags = Some(tags.to_owned());
            }
        }
    }

    /// Records that a `noun` of the interface, such as a signature, has another name on each side,
    /// or is missing from one.
    pub fn interface_differs(&mut self, noun: &str, names: [Option<&str>; 2]) {
        self.report.interface.extend(match names {
            [Some(a), Some(b)] => Some(Entry::paired(ChangeKind::Renamed, [a, b], noun)),
            [Some(a), None] => Some(Entry::one_sided(0, a, noun)),
            [None, b] => b.map(|b| Entry::one_sided(1, b, noun)),
        });
    }

    /// Whether nodes differ, and the comparison passes all the same.
    pub fn lets_changed_structure_through(&self) -> bool {
        !self.report.structure.is_empty() && self.report.passes()
    }

    pub fn output_type_differs(&mut self, name: &str, [ours, theirs]: [String; 2]) {
        let mut entry = Entry::paired(ChangeKind::Changed, [name; 2], "output");
        entry.details.push(Detail::new("type", Some(ours), Some(theirs)));
        self.report.interface.push(entry);
    }

    /// Compares two programs: two bare graphs, or some signatures of two models.
    pub fn programs(&mut self, programs: [Program; 2]) -> Result<()> {
        let strict = self.options.strict;
        let [ours, theirs] = programs.map(|program| (program.module, program.interface));
        let [a, b] =
            on_both([(ours, theirs.0), (theirs, ours.0)], |((module, interface), other)| {
                graph::build([module, other], interface, strict)
            });
        let mut graphs = [a?, b?];
        for (graph, program) in graphs.iter_mut().zip(&programs) {
            for error in program.values.map(|values| graph.attach(values)).unwrap_or_default() {
                self.unread(error);
            }
        }
        let graphs = [&graphs[0], &graphs[1]];
        let matched = Matched { graphs, matching: matching::find(graphs, strict), strict };
        let mut changes = matched.changes()?;
        // Each trace has plumbing of its own around a layer, which would list that layer once more.
        if let Interface::Signatures { kind: SignatureKind::SavedFunction, .. } = ours.1
            && (!self.report.structure.is_empty() || !changes.structure.iter().all(is_plumbing))
        {
            changes.structure.retain(|change| !is_plumbing(change));
        }
        if matched.matching.ran_out && !changes.structure.is_empty() {
            self.warn("the search for matching nodes was cut short: fewer may have changed".into());
        }
        let weights = self.compare_weights(&matched, &changes.weights)?;
        let nodes = graphs[1].vertices.iter().filter(|vertex| vertex.node.is_some()).count();
        let compared = &mut self.report.compared;
        compared.nodes = compared.nodes.max(nodes);
        compared.weights = compared.weights.max(changes.weights.len());

        let sections = [changes.interface, changes.structure, weights];
        let [interface, structure, weights] = self.reported.news(&matched, ours.1, sections);
        picture::draw(&matched, [&interface, &structure, &weights], &mut self.report);
        let entries = |changes: Vec<Change>| changes.into_iter().map(|change| change.entry);
        if let (
            Interface::Signatures { signatures: ours, kind, .. },
            Interface::Signatures { signatures: theirs, .. },
        ) = (ours.1, theirs.1)
        {
            for (a, b) in ours.iter().zip(theirs) {
                self.report.interface.extend(compare_signatures([a, b], kind)?);
            }
        }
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
        self.report.compared.weights = self.report.compared.weights.max(by_key.len());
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

    /// Gives `None` for a pair that lacks a tensor, or whose types differ. In a pair that cannot be
    /// read, no element is known to differ.
    fn compare_tensors(
        &mut self,
        pairs: &[[Option<&Tensor>; 2]],
    ) -> Result<Vec<Option<ElementDiff>>> {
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
            let elements = elements.unwrap_or_else(|error| {
                self.unread(error);
                ElementDiff::default()
            });
            self.compared.extend(places(pair).map(|key| (key, elements)));
            found[index] = Some(elements);
        }
        Ok(found)
    }
}

/// Whether a change is only in how values are handed on, or in what waits for what.
fn is_plumbing(Change { entry, .. }: &Change) -> bool {
    match entry.kind {
        ChangeKind::Added | ChangeKind::Removed => matches!(entry.op.as_str(), "Identity" | "NoOp"),
        ChangeKind::Rewired => entry.op == "NoOp",
        ChangeKind::Changed | ChangeKind::Renamed => false,
    }
}

/// What two signatures say beside their tensors: the method, and the defaults of inputs.
fn compare_signatures([a, b]: [&Signature; 2], kind: SignatureKind) -> Result<Option<Entry>> {
    let (noun, what) = match kind {
        SignatureKind::Serving => ("signature", "method"),
        SignatureKind::SavedFunction => ("function", "signature"),
    };
    let mut entry = Entry::paired(ChangeKind::Changed, [&a.key, &b.key], noun);
    if a.method_name != b.method_name {
        let [ours, theirs] = [a, b].map(|each| quoted(&each.method_name));
        entry.details.push(Detail::new(what, Some(ours), Some(theirs)));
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
    Ok((!entry.details.is_empty()).then_some(entry))
}

/// An input's default as text: its value if it has one element, and otherwise its type.
fn spell_default(tensor: &Tensor) -> String {
    if tensor.len() == 1
        && let Ok(number) = graphfrost_ir::spelling::elements(tensor)
    {
        return number;
    }
    tensor.to_string()
}

/// The entry for a weight, unless it is the same on both sides.
fn weight_entry(
    sides: [Option<(&str, &Tensor)>; 2],
    op: &str,
    elements: Option<ElementDiff>,
) -> Option<Entry> {
    let (mut entry, tensor) = match sides {
        _ if elements.is_some_and(|elements| elements.differing == 0) => return None,
        [Some((a, _)), Some((b, tensor))] => {
            (Entry::paired(ChangeKind::Changed, [a, b], op), tensor)
        }
        [Some((a, tensor)), None] => (Entry::one_sided(0, a, op), tensor),
        [None, Some((b, tensor))] => (Entry::one_sided(1, b, op), tensor),
        [None, None] => return None,
    };
    if let ([Some((_, a)), Some((_, b))], None) = (sides, elements) {
        entry.details.push(Detail::new("type", Some(a), Some(b)));
    }
    Some(Entry { ty: Some(tensor.to_string()), elements, ..entry })
}
