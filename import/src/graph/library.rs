//! The index of a function library: where each function lies, by name.

use graphfrost_base::{IndexMap, Result, err, quoted};
use graphfrost_ir::stored::Gradient;
use graphfrost_ir::{Function, Name, NodeId};
use graphfrost_proto::spine::{function, library as field, op_def};
use graphfrost_proto::tf;

use super::Importer;
use crate::meta_graph::merged;
use crate::window::{Span, Window};

pub(super) struct Library {
    /// A window of the library's own, so that reading a signature does not move the importer's.
    window: Window,
    functions: IndexMap<Name, LibraryEntry>,
    is_present: bool,
}

struct LibraryEntry {
    span: Span,
    /// Decoded when the function is first called or imported.
    signature: Option<Box<tf::OpDef>>,
}

impl Library {
    pub fn new(window: Window) -> Self {
        Self { window, functions: IndexMap::default(), is_present: false }
    }

    pub fn len(&self) -> usize {
        self.functions.len()
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.functions.keys()
    }

    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.functions.get_index_of(name)
    }

    pub fn entry(&self, index: usize) -> (Name, Span) {
        let (name, entry) = self.functions.get_index(index).expect("an index of this library");
        (name.clone(), entry.span)
    }

    pub fn load_signature(&mut self, index: usize) -> Result<&tf::OpDef> {
        let (window, entry) = (&mut self.window, &mut self.functions[index]);
        let signature = match entry.signature.take() {
            Some(signature) => signature,
            None => {
                let parts = window.spans(entry.span.payload())?.into_iter();
                let parts = parts.filter(|part| part.delimited() == Some(function::SIGNATURE));
                let mut signature: Box<tf::OpDef> = merged(window, parts)?;
                // The spare room is kilobytes, and a library may have a great many functions.
                signature.input_arg.shrink_to_fit();
                signature.output_arg.shrink_to_fit();
                signature
            }
        };
        Ok(entry.signature.insert(signature))
    }

    /// A signature that has been loaded.
    pub fn signature(&self, name: &str) -> Option<&tf::OpDef> {
        self.functions.get(name)?.signature.as_deref()
    }

    /// The indices of the functions that `nodes` name.
    pub fn named_by(&self, func: &Function, nodes: impl IntoIterator<Item = NodeId>) -> Vec<usize> {
        let attrs = nodes.into_iter().flat_map(|node| func[node].attrs.iter());
        let names = attrs.flat_map(|(_, attr)| attr.function_names());
        names.filter_map(|name| self.index_of(&name)).collect()
    }
}

impl Importer {
    pub(super) fn index_library(&mut self, library: Span) -> Result<()> {
        self.library.is_present = true;
        let mut rest = library.payload();
        while let Some(span) = self.window.next(&mut rest)? {
            let functions = match span.delimited() {
                Some(field::FUNCTION) => {
                    self.index_function(span)?;
                    continue;
                }
                Some(field::GRADIENT) => {
                    let def: tf::GradientDef = merged(&mut self.window, [span])?;
                    vec![def.function_name.into(), def.gradient_func.into()]
                }
                Some(field::REGISTERED_GRADIENT) => {
                    let def: tf::RegisteredGradient = merged(&mut self.window, [span])?;
                    vec![def.gradient_func.into()]
                }
                _ => {
                    self.window.keep(span, &mut self.module.stored.library_unknown)?;
                    continue;
                }
            };
            let field = self.window.bytes(span.whole())?.to_vec();
            self.module.stored.gradients.push(Gradient { field, functions });
        }
        Ok(())
    }

    pub(super) fn finish_library(&mut self) {
        let (library, stored) = (&self.library, &mut self.module.stored);
        stored.has_bare_library = library.is_present && library.functions.is_empty();
        for gradient in &mut stored.gradients {
            gradient.functions.retain(|name| library.functions.contains_key(name));
        }
    }

    fn index_function(&mut self, span: Span) -> Result<()> {
        let name = function_name(&mut self.window, span)?;
        let Some(first) = self.library.functions.get(&name) else {
            self.library.functions.insert(name, LibraryEntry { span, signature: None });
            return Ok(());
        };
        // TensorFlow too takes a second copy, which joining two graphs makes.
        let first = self.window.bytes(first.span.payload())?.to_vec();
        if first != self.window.bytes(span.payload())? {
            return Err(err!(Invalid, "two different functions are named {}", quoted(&name)));
        }
        self.warnings.push(format!("dropped a second copy of function {}", quoted(&name)));
        Ok(())
    }
}

fn function_name(window: &mut Window, function: Span) -> Result<Name> {
    let mut rest = function.payload();
    while let Some(part) = window.next(&mut rest)? {
        if part.delimited() == Some(function::SIGNATURE)
            && let Some(name) = window.find(part.payload(), op_def::NAME)?
        {
            return Ok(window.field(name)?.str()?.into());
        }
    }
    Err(err!(Invalid, "a function has no name")
        .at(graphfrost_base::Position::Byte(function.whole().start)))
}
