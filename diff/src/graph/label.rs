//! What is compared of a single vertex: its op and attributes, modulo defaults, encoding and inner
//! names.

use std::rc::Rc;

use graphfrost_base::{HashMap, IndexSet};
use graphfrost_ir::{Attr, Attrs, Bytes, Module, Name, Type, key, signature, variable};

use super::{LabelValue, VertexWeight};
use crate::hash_of;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    pub op: Name,
    /// Sorted by key.
    pub attrs: Vec<(Name, LabelValue)>,
    /// Recorded shapes, which follow from the rest of the graph and may be left out of a file.
    pub annotations: Vec<(Name, LabelValue)>,
    /// A hash of the op and of the attributes that are not names, whether or not names count.
    pub hash: u64,
}

/// A node's op and attributes, taken apart.
#[derive(Default)]
pub struct Description {
    pub label: u32,
    /// The functions, globals and assets that it refers to.
    pub symbols: Vec<String>,
    pub weights: Vec<VertexWeight>,
    /// The keys of the attributes whose value it may share with other nodes.
    pub shared: Vec<Name>,
}

enum AttrRole {
    Plain,
    Annotation,
    InnerName,
    /// An inner name of which it matters who else has it.
    SharedName,
}

fn meaning(op: &str, key: &str) -> AttrRole {
    match key {
        key::OUTPUT_SHAPES | "_input_shapes" | "_handle_shapes" | "_handle_dtypes" => {
            AttrRole::Annotation
        }
        "shared_name"
        | key::TABLE_NAME
        | "frame_name"
        | "tensor_array_name"
        | "stack_name"
        | "var_name"
        | "api_implements"
        | "_XlaScope"
        | "_xla_compile_id"
        | "_tpu_replicate" => AttrRole::SharedName,
        "container"
        | "debug_name"
        | "memory_region_name"
        | "_class"
        | "_user_specified_name"
        | "_original_func_name"
        | "_gradient_op_type"
        | "forward_function_name"
        | "backward_function_name"
        | DEVICE => AttrRole::InnerName,
        "metadata" if op.contains("Dataset") => AttrRole::InnerName,
        _ => AttrRole::Plain,
    }
}

/// Stands for a node's device among its attributes.
pub const DEVICE: &str = "$device";

/// Ends the key of a shape that was inferred, which a file may or may not record.
const INFERRED: &str = "inferred type";

/// What is compared of a value's type. Only in an interface is its shape more than an annotation.
pub fn typed(
    whose: &str,
    ty: &Type,
    is_interface: bool,
) -> impl Iterator<Item = (Name, LabelValue)> {
    let bare = match ty.dtype {
        Some(dtype) if !is_interface => Type::unranked(dtype).with_ref(ty.is_ref),
        _ => ty.clone(),
    };
    let inferred = (bare != *ty).then(|| (INFERRED, ty.clone()));
    let parts = [("type", bare)].into_iter().chain(inferred);
    parts.map(move |(key, ty)| (format!("${whose}{key}").into(), LabelValue::Type(ty)))
}

/// Makes labels, each only once.
pub struct Labeller<'m> {
    /// The module, and the one that it is compared with, which may declare ops that it does not.
    modules: [&'m Module; 2],
    strict: bool,
    labels: IndexSet<Label>,
    /// Earlier descriptions, by op and by the address of an attribute list, which nodes share.
    described: HashMap<(&'m str, *const (Name, Attr)), Rc<Description>>,
    defaults: HashMap<Name, Rc<[(Name, Attr)]>>,
    values: HashMap<Bytes, LabelValue>,
}

impl<'m> Labeller<'m> {
    pub fn new(modules: [&'m Module; 2], strict: bool) -> Self {
        Self {
            modules,
            strict,
            labels: IndexSet::default(),
            described: HashMap::default(),
            defaults: HashMap::default(),
            values: HashMap::default(),
        }
    }

    pub fn finish(self) -> Vec<Label> {
        self.labels.into_iter().collect()
    }

    /// `extra` is whatever else is compared of the vertex, under keys that start with `$`.
    pub fn describe(
        &mut self,
        op: &'m Name,
        attrs: &'m Attrs,
        extra: Vec<(Name, LabelValue)>,
    ) -> Rc<Description> {
        let key = extra.is_empty().then(|| (op.as_str(), attrs.as_slice().as_ptr()));
        if let Some(known) = key.and_then(|key| self.described.get(&key)) {
            return known.clone();
        }
        let description = Rc::new(self.take_apart(op, attrs, extra));
        self.described.extend(key.map(|key| (key, description.clone())));
        description
    }

    pub fn take_apart(
        &mut self,
        op: &Name,
        attrs: &Attrs,
        mut kept: Vec<(Name, LabelValue)>,
    ) -> Description {
        let defaults = self.defaults(op);
        let missing = defaults.iter().filter(|(key, _)| !attrs.contains(key));
        let mut all: Vec<_> = attrs.as_slice().iter().chain(missing).collect();
        all.sort_by_key(|(key, _)| key);

        let mut description = Description::default();
        let mut annotations: Vec<_> =
            kept.extract_if(.., |(key, _)| key.ends_with(INFERRED)).collect();
        for (key, attr) in all {
            match meaning(op, key) {
                AttrRole::Plain => {}
                AttrRole::Annotation if !self.strict => {
                    annotations.push((key.clone(), self.value(attr)));
                    continue;
                }
                AttrRole::SharedName if attr.as_str() == Some(variable::ANONYMOUS) => {
                    kept.push(("$anonymous".into(), LabelValue::text(true)));
                    continue;
                }
                // Only a string can be a name: a custom op may mean anything by such a key.
                _ if attr.as_bytes().is_none() && !key.starts_with('_') => {}
                AttrRole::SharedName if attr.as_bytes().is_some() => {
                    description.shared.push(key.clone());
                    if !self.strict {
                        continue;
                    }
                }
                AttrRole::InnerName if !self.strict => continue,
                _ => {}
            }
            let value = match key.as_str() {
                "shape" if op == "Placeholder" => {
                    let shape = signature::placeholder_shape(op, attrs, self.modules[0].producer());
                    self.value(&Attr::shape(&shape))
                }
                _ => self.split(key, attr, &mut description),
            };
            kept.push((key.clone(), value));
        }
        for list in [&mut kept, &mut annotations] {
            list.sort_by(|(a, _), (b, _)| a.cmp(b));
        }
        let plain = kept.iter().filter(|(key, _)| matches!(meaning(op, key), AttrRole::Plain));
        let hash = plain.fold(hash_of(op), |hash, attr| hash_of((hash, attr)));
        let label = Label { op: op.clone(), attrs: kept, annotations, hash };
        Description { label: self.labels.insert_full(label).0 as u32, ..description }
    }

    /// Moves an attribute's tensor or symbols to `description`, and returns what is left of it.
    fn split(&mut self, key: &Name, attr: &Attr, description: &mut Description) -> LabelValue {
        if attr.is_tensor()
            && let Ok(tensor) = attr.to_tensor()
        {
            let ty = Type::of(&tensor);
            description.weights.push(VertexWeight { tensor, key: key.clone(), saved_as: None });
            return LabelValue::Type(ty);
        }
        let anonymous = attr.with_function_names(|name| {
            if self.modules[0].has_symbol(name) {
                description.symbols.push(std::mem::take(name));
            }
        });
        self.value(&anonymous)
    }

    fn value(&mut self, attr: &Attr) -> LabelValue {
        let Attr::Encoded(bytes) = attr else { return LabelValue::of(attr) };
        if let Some(value) = self.values.get(bytes) {
            return value.clone();
        }
        self.values.entry(bytes.clone()).or_insert(LabelValue::of(attr)).clone()
    }

    fn defaults(&mut self, op: &Name) -> Rc<[(Name, Attr)]> {
        if let Some(defaults) = self.defaults.get(op) {
            return defaults.clone();
        }
        let def = self.modules.iter().find_map(|module| module.op_def(op));
        let defaults = def.iter().flat_map(|def| &def.attr).filter_map(|attr| {
            Some((attr.name.as_str().into(), Attr::from(attr.default_value.as_ref()?)))
        });
        self.defaults.entry(op.clone()).or_insert(defaults.collect()).clone()
    }
}
