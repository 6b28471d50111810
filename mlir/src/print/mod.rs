//! A module as text that TensorFlow's own parser and verifier accept.

/// Appends to a printer's text, which cannot fail.
macro_rules! put {
    ($text:expr, $($format:tt)+) => {{
        let _ = std::fmt::Write::write_fmt(&mut $text, format_args!($($format)+));
    }};
}

mod attrs;
mod executor;
mod function;
mod locations;
mod prepare;
mod tensor;
mod tokens;

use std::io::Write;

use attrs::{AttrEntries, foreign, unit};
use graphfrost_base::{HashMap, Result, err};
use graphfrost_ir::{Attr, GlobalTensor, Initial, Module, Name, NodeId, Table, ValueId, key};

use crate::spelling::{COMPUTED_BY, SEMANTICS, VERSIONS};

pub(crate) use tokens::{put_name, put_string, type_text};

#[derive(Clone, Copy, Debug)]
pub struct PrintOptions {
    /// Whether ops say where they came from. Node names are lost without it.
    pub locations: bool,
    /// Whether large tensors are left out, which makes text for reading only.
    pub elide_tensors: bool,
}

impl Default for PrintOptions {
    fn default() -> Self {
        Self { locations: true, elide_tensors: false }
    }
}

pub fn print(module: &Module, options: &PrintOptions) -> Result<String> {
    let mut text = Vec::new();
    write(module, options, &mut text)?;
    Ok(String::from_utf8(text).expect("the printer writes ASCII"))
}

/// Like [`print`], in flat memory however large the weights are.
pub fn write(module: &Module, options: &PrintOptions, out: &mut dyn Write) -> Result<()> {
    let mut printer = MlirPrinter {
        module,
        options: *options,
        out,
        text: String::new(),
        indent: 0,
        values: Table::default(),
        controls: Table::default(),
        counts: (0, 0),
        aliases: Default::default(),
        gradients: HashMap::from_iter(module.stored.gradients.iter().filter_map(|gradient| {
            let [function, gradient] = &gradient.functions[..] else { return None };
            Some((function, gradient))
        })),
    };
    printer.module()
}

struct MlirPrinter<'a> {
    module: &'a Module,
    options: PrintOptions,
    out: &'a mut dyn Write,
    /// What has not gone to `out` yet.
    text: String,
    indent: usize,
    /// How the current function's values and control tokens are referred to.
    values: Table<ValueId, String>,
    controls: Table<NodeId, String>,
    /// How many arguments and ops of the current function have a number.
    counts: (usize, usize),
    aliases: locations::LocationAliases,
    gradients: HashMap<&'a Name, &'a Name>,
}

impl MlirPrinter<'_> {
    fn module(&mut self) -> Result<()> {
        let module = self.module;
        let attrs = module.attrs.iter().map(|(key, attr)| (key.to_string(), attr.clone()));
        let (globals, mut entries): (AttrEntries, AttrEntries) =
            attrs.partition(|(key, _)| key.starts_with(key::PROGRAM_GLOBAL_PREFIX));
        entries.extend(module.versions.as_ref().map(|versions| {
            let bad: Vec<_> = versions.bad_consumers.iter().map(|bad| format!("{bad} : i32")).collect();
            let (bad, least, producer) = (bad.join(", "), versions.min_consumer, versions.producer);
            let spelled = format!(
                "{{bad_consumers = [{bad}], min_consumer = {least} : i32, producer = {producer} : i32}}"
            );
            (VERSIONS.into(), foreign(spelled))
        }));
        if module.is_saved_model {
            entries.push((SEMANTICS.into(), unit()));
        }
        self.text.push_str("module");
        self.dict(" attributes ", entries)?;
        self.open();
        self.saved_model_ops()?;
        for (_, global) in globals {
            self.line()?;
            self.text.push_str("\"ml_program.global\"() ");
            self.attr(&global)?;
            self.text.push_str(" : () -> ()");
        }
        for (id, _) in module.functions() {
            self.function(id)?;
        }
        self.close();
        self.text.push('\n');
        self.text.push_str(&self.aliases.definitions);
        self.flush()
    }

    fn saved_model_ops(&mut self) -> Result<()> {
        let module = self.module;
        if !module.initializers.is_empty() {
            let names = Attr::funcs(module.initializers.iter().map(|name| name.as_str()));
            self.module_op("session_initializer", vec![("initializers".into(), names)])?;
        }
        for (name, file) in &module.assets {
            let entries = [("filename", file.as_str()), ("sym_name", name)];
            self.module_op(
                "asset",
                entries.map(|(key, text)| (key.into(), Attr::string(text))).into(),
            )?;
        }
        for (name, global) in &module.globals {
            self.module_op("global_tensor", global_entries(name, global))?;
        }
        Ok(())
    }

    fn module_op(&mut self, name: &str, entries: AttrEntries) -> Result<()> {
        self.line()?;
        put!(self.text, "\"tf_saved_model.{name}\"()");
        self.dict(" ", entries)?;
        self.text.push_str(" : () -> ()");
        Ok(())
    }

    fn open(&mut self) {
        self.text.push_str(" {");
        self.indent += 2;
    }

    fn close(&mut self) {
        self.indent -= 2;
        put!(self.text, "\n{:1$}}}", "", self.indent);
    }

    fn line(&mut self) -> Result<()> {
        put!(self.text, "\n{:1$}", "", self.indent);
        self.flush_if_full()
    }

    fn flush_if_full(&mut self) -> Result<()> {
        if self.text.len() >= 1 << 16 { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let written = self.out.write_all(self.text.as_bytes());
        self.text.clear();
        written.map_err(|cause| err!(Io, "cannot write it: {cause}"))
    }

    /// Prints `items` with commas between them.
    fn separated<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        for (index, item) in items.into_iter().enumerate() {
            self.text.push_str(if index > 0 { ", " } else { "" });
            print(self, item)?;
        }
        Ok(())
    }
}

fn global_entries(name: &str, global: &GlobalTensor) -> AttrEntries {
    let mut entries = vec![
        ("sym_name".into(), Attr::string(name)),
        ("type".into(), foreign(type_text(&global.ty))),
    ];
    if global.is_mutable {
        entries.push(("is_mutable".into(), unit()));
    }
    entries.extend(global.value.as_ref().map(|value| match value {
        Initial::Tensor(tensor) => ("value".into(), Attr::Tensor(tensor.clone())),
        Initial::Computed(function) => (COMPUTED_BY.into(), Attr::func(function)),
    }));
    if !global.exported_names.is_empty() {
        entries.push((key::EXPORTED_NAMES.into(), Attr::strings(&global.exported_names)));
    }
    entries
}
