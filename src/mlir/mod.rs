//! MLIR text as a model's format: reading it, writing it, and turning it into a GraphDef.

mod load;

use std::path::Path;

use graphfrost_base::{InputFile, Result, decode_text, err, foreign};
use graphfrost_export::{Outputs, limit_text};
use graphfrost_import::Request;
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::{Attr, FuncId, Function, Initial, Module, Tensor, verify};
use graphfrost_mlir::{PrintOptions, SPLIT_MARKER};
use graphfrost_passes::findings::Lowered;
use graphfrost_passes::graph::lower_entry;
use graphfrost_passes::state::unsequence;
use graphfrost_passes::{Context, Snapshot};
use graphfrost_proto::text::{guess_root, looks_like_text};

use crate::callback::Callback;

/// Ends the warning of [`crate::files::without_effect`] about flags that MLIR text has no use for.
pub const ON_TEXT: &str = "on MLIR text";

pub type ShowText = dyn Fn(&str) + Send + Sync;

/// The contents of a file of MLIR text, as UTF-8.
pub struct MlirFile {
    text: Vec<u8>,
    path: Box<Path>,
}

impl MlirFile {
    /// `None` if the file holds something else.
    pub fn read(input: &InputFile) -> Result<Option<Self>> {
        const HEAD_BYTES: u64 = 4096;
        let head = input.read_range(0, input.len().min(HEAD_BYTES))?;
        // A name counts only where the content tells nothing, so that a typo gets an MLIR error.
        let is_named = is_asked_for(input.path()) && foreign::identify(&head).is_none();
        let start = decode_text(&head);
        let is_mlir =
            graphfrost_mlir::looks_like_mlir(&start) || is_named && guess_root(&start).is_none();
        if !looks_like_text(&head) || !is_mlir {
            return Ok(None);
        }
        Ok(Some(Self { text: input.read_text()?, path: input.path().into() }))
    }

    /// The file's one module, verified.
    pub fn module(&self) -> Result<Module> {
        let module = graphfrost_mlir::parse(&self.text, &self.path)?;
        verify::check_form(&module).map_err(|error| error.in_file(&self.path))?;
        Ok(module)
    }

    pub fn load(&self, request: &Request) -> Result<Loaded> {
        load::load(self.module()?, &self.path, request).map_err(|error| error.in_file(&self.path))
    }

    /// Loads `main` or, if there is none, each function that a caller may run.
    pub fn load_each(&self, request: &Request, visit: impl FnMut(Loaded)) -> Result<()> {
        load::load_each(self.module()?, &self.path, request, visit)
            .map_err(|error| error.in_file(&self.path))
    }

    /// The module of each `// -----` part, not verified.
    pub fn modules(&self) -> Result<Vec<Module>> {
        graphfrost_mlir::parse_splits(&self.text, &self.path)
    }
}

pub fn is_asked_for(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("mlir"))
}

pub fn write(
    modules: &[Module],
    options: &PrintOptions,
    out: &mut dyn std::io::Write,
) -> Result<()> {
    let least_bytes = if options.elide_tensors {
        0
    } else {
        modules.iter().flat_map(tensors).map(least_text_bytes).fold(0, u64::saturating_add)
    };
    limit_text(out, least_bytes, |out| {
        for (index, module) in modules.iter().enumerate() {
            if index > 0 {
                write!(out, "\n{SPLIT_MARKER}\n\n")
                    .map_err(|cause| err!(Io, "cannot write it: {cause}"))?;
            }
            graphfrost_mlir::write(module, options, out)?;
        }
        Ok(())
    })
}

/// Each byte of a tensor that is read from a file takes two hexadecimal digits.
fn least_text_bytes(tensor: &Tensor) -> u64 {
    if tensor.files().is_empty() { 0 } else { 2 * tensor.byte_len() }
}

pub fn save(
    outputs: &mut Outputs,
    path: &Path,
    modules: &[Module],
    options: &PrintOptions,
) -> Result<()> {
    for tensor in modules.iter().flat_map(tensors) {
        for file in &tensor.files() {
            outputs.made_from(file);
        }
    }
    outputs.stream(path, |out| write(modules, options, out))
}

/// The tensors that may have stayed on disk.
fn tensors(module: &Module) -> impl Iterator<Item = &Tensor> {
    let values = module.globals.values().filter_map(|global| match global.value.as_ref()? {
        Initial::Tensor(tensor) => Some(tensor),
        Initial::Computed(_) => None,
    });
    let nodes = module.nodes();
    values.chain(nodes.flat_map(|node| node.attrs.iter()).filter_map(|(_, attr)| match attr {
        Attr::Tensor(tensor) => Some(tensor),
        _ => None,
    }))
}

/// Gives `show` the module as it is after each pass, for `--print-after-all`.
pub fn observer(show: &Callback<ShowText>) -> Box<dyn Fn(Snapshot) + '_> {
    Box::new(|Snapshot { step, declined, module }| {
        let options = PrintOptions { elide_tensors: true, ..PrintOptions::default() };
        let text = graphfrost_mlir::print(module, &options)
            .unwrap_or_else(|error| format!("// {}\n", error.message()));
        let reasons: String = declined.iter().map(|reason| format!("// {reason}\n")).collect();
        show.0(&format!("// -----// IR Dump After {step} //----- //\n{reasons}{text}"));
    })
}

/// Makes every body a graph, and the arguments and results of `main` nodes. Returns warnings too.
pub fn lower(module: &mut Module) -> Result<(Lowered, Vec<String>)> {
    module.graph = main_function(module);
    let is_text = module.functions().any(|(_, func)| func.is_from_text());
    let mut context = Context::unchecked();
    unsequence::PASS.run(module, &mut context)?;
    let lowered = lower_entry::lower(module, &mut context)?;
    verify::check_form(module)?;
    let dropped = if is_text { graphfrost_mlir::make_exportable(module) } else { Vec::new() };
    Ok((lowered, context.warnings.into_iter().chain(dropped).collect()))
}

/// The functions that a caller may run.
fn entries(module: &Module) -> impl Iterator<Item = FuncId> {
    let is_entry = |func: &Function| func.public && !module.initializers.contains(func.name());
    module.functions().filter(move |(_, func)| is_entry(func)).map(|(id, _)| id)
}

/// `main`, or else the only function that a caller may run.
pub(crate) fn main_function(module: &Module) -> Option<FuncId> {
    let mut entries = entries(module);
    match (module.graph, entries.next(), entries.next()) {
        (Some(main), ..) => Some(main),
        (None, only, None) => only,
        _ => None,
    }
}
