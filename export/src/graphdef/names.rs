//! The names that functions, arguments and nodes have in the file.
//!
//! A name that came from a file is written as it was. Any other is made legal and unique.

use graphfrost_base::HashMap;
use graphfrost_ir::names::{self, Namer};
use graphfrost_ir::stored::StoredArg;
use graphfrost_ir::{Attr, Function, Module, Name, NodeId};
use graphfrost_proto::ops;

/// The functions that cannot go by their own names.
pub(super) struct FunctionNames(HashMap<Name, Name>);

impl FunctionNames {
    pub fn of(module: &Module) -> Self {
        let mut namer = Namer::default();
        for (_, func) in module.functions() {
            namer.claim(func.name());
        }
        let library = module.functions().filter(|&(id, _)| module.graph != Some(id));
        let new =
            library.filter(|(_, func)| func.stored.as_ref().is_none_or(|s| s.name != *func.name()));
        let renamed = new.filter_map(|(_, func)| {
            let legal = legal_function(func.name());
            (legal != func.name().as_str())
                .then(|| (func.name().clone(), namer.fresh(legal.into())))
        });
        Self(renamed.collect())
    }

    pub fn get<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.get(name).map_or(name, Name::as_str)
    }

    /// `attr` with the new names, if it has any old ones.
    #[inline]
    pub fn apply(&self, attr: &Attr) -> Option<Attr> {
        let is_affected = !self.0.is_empty()
            && attr.function_names().iter().any(|name| self.0.contains_key(name.as_str()));
        is_affected.then(|| attr.with_function_names(|name| *name = self.get(name).to_owned()))
    }
}

/// TensorFlow refuses a function that has an op's name.
fn legal_function(name: &str) -> String {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || "_./->".contains(c);
    let legal: String = name.chars().map(|c| if is_legal(c) { c } else { '_' }).collect();
    if legal.is_empty() || ops::builtin(&legal).is_some() { legal + "_function" } else { legal }
}

/// `[a-z][a-z0-9_]*`.
fn legal_arg(name: &str, fallback: &str) -> Name {
    let lower = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' };
    let legal: String = name.chars().map(lower).collect();
    match legal.chars().next() {
        Some('a'..='z') => legal.into(),
        Some(_) => format!("{fallback}_{legal}").into(),
        None => fallback.into(),
    }
}

/// The names within one graph or function.
pub(super) struct Names {
    /// The nodes and parameters that cannot go by their own.
    renamed: HashMap<NodeId, Name>,
    pub outputs: Vec<Name>,
}

impl Names {
    pub fn in_graph(graph: &Function) -> Self {
        Self { renamed: names::needed(graph).into_iter().collect(), outputs: Vec::new() }
    }

    /// Arguments must differ from one another, and parameters from nodes too.
    pub fn in_function(func: &Function) -> Self {
        let mut names = Self::in_graph(func);
        let is_as_read =
            |name: &Name, arg: Option<&StoredArg>| arg.is_some_and(|arg| arg.name == *name);
        let (mut in_body, mut in_signature) = (Namer::default(), Namer::default());
        let as_read: Vec<_> = (func.outputs().iter())
            .map(|output| {
                is_as_read(&output.name, output.stored.as_deref())
                    && in_signature.claim(&output.name)
            })
            .collect();
        let (kept_params, new_params): (Vec<_>, Vec<_>) = (func.params().iter().copied())
            .partition(|&param| is_as_read(names.get(func, param), func[param].stored.arg()));
        if !new_params.is_empty() {
            for node in kept_params.into_iter().chain(func.nodes()) {
                in_body.claim(names.get(func, node));
            }
            let outputs = func.outputs().iter().zip(&as_read).filter(|&(_, &as_read)| as_read);
            for (output, _) in outputs {
                in_body.claim(&output.name);
            }
        }
        for param in new_params {
            let name = in_body.fresh(legal_arg(names.get(func, param), "arg"));
            names.renamed.insert(param, name);
        }
        for &param in func.params() {
            in_signature.claim(names.get(func, param));
        }
        for (output, as_read) in func.outputs().iter().zip(as_read) {
            let name = &output.name;
            names.outputs.push(if as_read {
                name.clone()
            } else {
                in_signature.fresh(legal_arg(name, "output"))
            });
        }
        names
    }

    #[inline]
    pub fn get<'a>(&'a self, func: &'a Function, node: NodeId) -> &'a Name {
        self.renamed.get(&node).unwrap_or(&func[node].name)
    }
}
