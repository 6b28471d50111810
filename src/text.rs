//! MLIR text as a model's format: reading it, writing it, and turning it into a GraphDef.

use std::path::Path;

use graphfrost_base::{InputFile, Result};
use graphfrost_export::Outputs;
use graphfrost_import::{Request, load_module};
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::{Attr, Initial, Module, verify};
use graphfrost_mlir::{self as mlir, PrintOptions, SPLIT_MARKER};
use graphfrost_passes::Context;
use graphfrost_passes::graph::lower_entry;
use graphfrost_passes::state::unsequence;
use graphfrost_proto::text::{decode_source, looks_like_text};

/// The contents of a file of MLIR text, as UTF-8.
pub struct Source {
    text: Vec<u8>,
    path: Box<Path>,
}

impl Source {
    /// `None` if the file holds something else.
    pub fn read(input: &InputFile) -> Result<Option<Self>> {
        const HEAD_BYTES: u64 = 4096;
        let head = input.read_range(0, input.len().min(HEAD_BYTES))?;
        if !looks_like_text(&head)
            || !decode_source(head).is_ok_and(|head| mlir::looks_like_mlir(&head))
        {
            return Ok(None);
        }
        let text = decode_source(input.read_all()?).map_err(|error| error.in_file(input.path()))?;
        Ok(Some(Self { text, path: input.path().into() }))
    }

    /// The file's one module, verified.
    pub fn module(&self) -> Result<Module> {
        let module = mlir::parse(&self.text, &self.path)?;
        verify::check(&module).map_err(|error| error.in_file(&self.path))?;
        Ok(module)
    }

    /// The module as the bare graph that `convert` would make of it.
    pub fn load(&self, request: &Request) -> Result<Loaded> {
        let mut module = self.module()?;
        let warnings = lower(&mut module).map_err(|error| error.in_file(&self.path))?;
        let mut loaded = load_module(module, &self.path, request.checkpoint.as_deref())?;
        loaded.warnings.extend(warnings);
        Ok(loaded)
    }

    /// The module of each `// -----` part, not verified.
    pub fn modules(&self) -> Result<Vec<Module>> {
        mlir::parse_splits(&self.text, &self.path)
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
    for (index, module) in modules.iter().enumerate() {
        if index > 0 {
            write!(out, "\n{SPLIT_MARKER}\n\n")
                .map_err(|cause| graphfrost_base::err!(Io, "cannot write it: {cause}"))?;
        }
        mlir::write(module, options, out)?;
    }
    Ok(())
}

pub fn save(
    outputs: &mut Outputs,
    path: &Path,
    modules: &[Module],
    options: &PrintOptions,
) -> Result<()> {
    for module in modules {
        let values = module.globals.values().filter_map(|global| match &global.value {
            Some(Initial::Tensor(tensor)) => Some(tensor),
            _ => None,
        });
        let attrs = module
            .functions()
            .flat_map(|(_, func)| func.nodes().flat_map(|node| func[node].attrs.iter()));
        let constants =
            attrs.filter_map(
                |(_, attr)| if let Attr::Tensor(tensor) = attr { Some(tensor) } else { None },
            );
        values
            .chain(constants)
            .flat_map(|tensor| tensor.files())
            .for_each(|file| outputs.made_from(&file));
    }
    outputs.stream(path, |out| write(modules, options, out))
}

/// A module after a pass, for `--print-after-all`.
pub fn snapshot(pass: &str, module: &Module) -> String {
    let options = PrintOptions { elide_tensors: true, ..PrintOptions::default() };
    let text =
        mlir::print(module, &options).unwrap_or_else(|error| format!("// {}\n", error.message()));
    format!("// -----// IR Dump After {pass} //----- //\n{text}")
}

/// Makes every body a graph, and the arguments and results of `main` nodes. Returns warnings.
pub fn lower(module: &mut Module) -> Result<Vec<String>> {
    let mut public = module
        .functions()
        .filter(|(_, func)| func.public && !module.initializers.contains(func.name()));
    let only = public.next().filter(|_| public.next().is_none()).map(|(id, _)| id);
    drop(public);
    module.graph = module.graph.or(only);
    let from_text = |func: &graphfrost_ir::Function| func[func.ret()].location.is_some();
    let is_text = module.functions().any(|(_, func)| from_text(func));
    let mut context = Context::default();
    (unsequence::PASS.run)(module, &Default::default(), &mut context)?;
    lower_entry::run(module)?;
    verify::check(module)?;
    let dropped = if is_text { mlir::make_exportable(module) } else { Vec::new() };
    Ok(context.warnings.into_iter().chain(dropped).collect())
}
