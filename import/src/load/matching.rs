//! Pairs a TensorFlow 2 model's objects with a checkpoint's, by the names of their attributes, as
//! `tf.train.Checkpoint.restore` does.
//!
//! A training checkpoint usually holds the model under a key such as `model=`, so the model's root
//! may pair with any object: it takes the one below which the values that it needs are found.

use std::collections::BTreeMap;

use graphfrost_base::{HashMap, HashSet, IndexMap, Result, err, limits, listing};
use graphfrost_checkpoint::Checkpoint;
use graphfrost_ir::Shape;
use graphfrost_proto::outline::ObjectOutline;
use graphfrost_proto::tf;
use graphfrost_proto::tf::trackable_object_graph::TrackableObject;

use super::restore::Read;

const ATTRIBUTES: &str = "/.ATTRIBUTES/";
const SLOT: &str = "/.OPTIMIZER_SLOT/";

/// For each of the model's objects that has a partner, the partner's number.
type MatchedObjects = IndexMap<usize, usize>;

pub struct ObjectMatching {
    saved: tf::TrackableObjectGraph,
    pairs: MatchedObjects,
}

/// A model's objects, with their edges by name. Names are escaped as in a checkpoint's keys.
pub struct ObjectGraph {
    objects: Vec<ObjectOutline>,
    children: HashMap<(usize, String), usize>,
    /// The number of each slot variable, by optimizer, variable and the slot's name.
    slots: HashMap<(usize, usize, String), usize>,
    /// The objects with saved values that the wanted outputs use, or all if that is not known.
    needed: HashSet<usize>,
}

impl ObjectMatching {
    /// Unless it `may_be_nested`, the model's root pairs with the checkpoint's.
    pub fn new(
        model: &ObjectGraph,
        saved: tf::TrackableObjectGraph,
        checkpoint: &Checkpoint,
        may_be_nested: bool,
    ) -> Result<Self> {
        let root = if may_be_nested { best_root(model, &saved, checkpoint)? } else { 0 };
        Ok(Self { pairs: model.pair_from(root, &saved).0, saved })
    }

    pub fn partner(&self, number: usize) -> Option<&TrackableObject> {
        self.saved.nodes.get(*self.pairs.get(&number)?)
    }

    /// Where the checkpoint has what the model's own would have at `read`.
    pub fn translate(&self, model: &ObjectGraph, read: &Read) -> Option<Read> {
        let (path, attribute) = read.key.split_once(ATTRIBUTES)?;
        let partner = self.partner(model.object_at(path)?)?;
        let (path, _) = partner.attributes.first()?.checkpoint_key.split_once(ATTRIBUTES)?;
        Some(Read { key: format!("{path}{ATTRIBUTES}{attribute}").into(), ..read.clone() })
    }
}

impl ObjectGraph {
    /// `captured` are the objects that the functions of the wanted outputs capture.
    pub fn new(objects: Vec<ObjectOutline>, captured: Vec<usize>) -> Self {
        let (mut children, mut slots) = (HashMap::default(), HashMap::default());
        for (number, object) in objects.iter().enumerate() {
            for child in &object.children {
                children.insert((number, escape(&child.local_name)), child.node_id as usize);
            }
            for slot in &object.slot_variables {
                let key =
                    (number, slot.original_variable_node_id as usize, escape(&slot.slot_name));
                slots.insert(key, slot.slot_variable_node_id as usize);
            }
        }
        let mut model = Self { objects, children, slots, needed: HashSet::default() };
        model.needed = model.saved_below(captured);
        if model.needed.is_empty() {
            model.needed = (0..model.objects.len()).collect();
        }
        model
    }

    /// The objects with saved values among these and their parts, such as a variable's shards.
    fn saved_below(&self, mut pending: Vec<usize>) -> HashSet<usize> {
        let mut found = HashSet::default();
        while let Some(number) = pending.pop() {
            if let Some(object) = self.objects.get(number)
                && found.insert(number)
            {
                pending.extend(object.children.iter().map(|child| child.node_id as usize));
            }
        }
        found
            .retain(|&number| self.objects[number].variable.is_some() || self.saves_itself(number));
        found
    }

    /// Whether Keras's `export` wrote it, which lists the variables and drops the layers.
    pub fn is_keras_export(&self) -> bool {
        self.children.contains_key(&(0, "_all_variables".to_owned()))
    }

    /// Whether an object has functions of its own to save and restore it, as a mutable table does.
    pub fn saves_itself(&self, number: usize) -> bool {
        let object = self.objects.get(number);
        object.is_some_and(|it| !it.saveable_objects.is_empty() || !it.registered_saver.is_empty())
    }

    /// The object that the first part of a checkpoint key leads to.
    fn object_at(&self, path: &str) -> Option<usize> {
        let walk = |path: &str| {
            if path.is_empty() {
                return Some(0);
            }
            path.split('/')
                .try_fold(0, |at, name| self.children.get(&(at, name.to_owned())).copied())
        };
        let Some((variable, slot)) = path.split_once(SLOT) else { return walk(path) };
        let (optimizer, name) = slot.rsplit_once('/')?;
        self.slots.get(&(walk(optimizer)?, walk(variable)?, name.to_owned())).copied()
    }

    /// Pairs the model's root with the object `root`, and then breadth first all that both have.
    /// Also returns how many edges that took.
    fn pair_from(&self, root: usize, saved: &tf::TrackableObjectGraph) -> (MatchedObjects, usize) {
        let (mut pairs, mut next, mut edges) = (MatchedObjects::from_iter([(0, root)]), 0, 0);
        let mut slots = Vec::new();
        while let Some((&ours, &theirs)) = pairs.get_index(next) {
            next += 1;
            let Some(object) = saved.nodes.get(theirs) else { continue };
            edges += object.children.len() + object.slot_variables.len();
            slots.extend(object.slot_variables.iter().map(|slot| (ours, slot)));
            for child in &object.children {
                if let Some(&own) = self.children.get(&(ours, escape(&child.local_name))) {
                    pairs.entry(own).or_insert(child.node_id as usize);
                }
            }
        }
        let ours: HashMap<_, _> = pairs.iter().map(|(&ours, &theirs)| (theirs, ours)).collect();
        for (optimizer, slot) in slots {
            if let Some(&variable) = ours.get(&(slot.original_variable_node_id as usize))
                && let Some(&own) = self.slots.get(&(optimizer, variable, escape(&slot.slot_name)))
            {
                pairs.entry(own).or_insert(slot.slot_variable_node_id as usize);
            }
        }
        (pairs, edges)
    }

    /// The checkpoint key that `partner` offers the object, if it has one that fits.
    fn value_for<'a>(
        &self,
        number: usize,
        partner: &'a TrackableObject,
        checkpoint: &Checkpoint,
    ) -> Option<&'a str> {
        let key = &partner.attributes.first()?.checkpoint_key;
        let own = self.objects.get(number)?;
        let fits = match &own.variable {
            Some(variable) => {
                let (entry, shape) = (checkpoint.entry(key)?, variable.shape.as_ref());
                let shape = shape.and_then(Shape::from_proto).unwrap_or_default();
                shape.is_compatible_with(&Shape::of(entry.dims().iter().copied()))
            }
            None => own.resource.is_some(),
        };
        if fits { Some(key) } else { None }
    }
}

/// Of the checkpoint's objects, the one that holds most of the values that the model needs.
///
/// TensorFlow tries only the checkpoint's own root. So that wins a tie, and if all that it has of
/// the model fits, no other object may give those values from other keys.
fn best_root(
    model: &ObjectGraph,
    saved: &tf::TrackableObjectGraph,
    checkpoint: &Checkpoint,
) -> Result<usize> {
    let (mut best, mut most, mut rival, mut steps) = (0, BTreeMap::new(), None, 0);
    let mut at_root = BTreeMap::new();
    for root in 0..saved.nodes.len() {
        let (mut pairs, edges) = model.pair_from(root, saved);
        pairs.retain(|ours, _| model.needed.contains(ours));
        steps += edges;
        if steps > limits::MATCHED_EDGES {
            return Err(err!(
                Limit,
                "the checkpoint's objects are too many to find the model among"
            )
            .help("save a checkpoint of the model alone: tf.train.Checkpoint(model)"));
        }
        let values = pairs.iter().filter_map(|(&ours, &theirs)| {
            Some((ours, model.value_for(ours, saved.nodes.get(theirs)?, checkpoint)?))
        });
        let values: BTreeMap<_, _> = values.collect();
        let has_value =
            |theirs: &&usize| saved.nodes.get(**theirs).is_some_and(|it| !it.attributes.is_empty());
        if root == 0 && values.len() == pairs.values().filter(has_value).count() {
            at_root = values.clone();
        }
        if values.len() == model.needed.len() && root == 0 {
            return Ok(0);
        } else if values.len() > most.len() {
            (best, most, rival) = (root, values, None);
        } else if values.len() == most.len() && best != 0 && rival.is_none() {
            let differing = most.values().zip(values.values()).find(|(a, b)| a != b);
            rival = differing.map(|(&a, &b)| [a, b]);
        }
    }
    let mut overruled = at_root.iter().filter_map(|(ours, &key)| Some([key, *most.get(ours)?]));
    match rival.or(overruled.find(|[a, b]| a != b)) {
        None => Ok(best),
        Some(keys) => Err(err!(Refused, "the checkpoint holds several objects that fit the model")
            .note(format!("one variable could come from either of {}", listing(keys)))
            .help(
                "in TensorFlow, restore the one that you mean and save it alone: \
                   tf.train.Checkpoint(model).save(...)",
            )),
    }
}

fn escape(name: &str) -> String {
    name.replace('.', "..").replace('/', ".S")
}
