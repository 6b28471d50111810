//! Keyword arguments as the library's options.

use std::path::PathBuf;

use graphfrost::cli::words::{
    ExportFormatArg, Extract, FormatArg, MutableArg, QuantizeArg, SectionArg, TargetArg,
};
use graphfrost::{
    ConvertOptions, DiffOptions, ExportOptions, FreezeOptions, InspectOptions, Risk, VerifyOptions,
};
use pyo3::prelude::*;

use crate::keywords::{Constant, Keywords};
use crate::running::exception;

/// Calls a setter for each value that was given, which may be none, one or a mapping's entries.
trait Given: Sized {
    fn with<T>(
        self,
        values: impl IntoIterator<Item = T>,
        set: impl FnMut(Self, T) -> Self,
    ) -> Self {
        values.into_iter().fold(self, set)
    }
}

impl<Options> Given for Options {}

/// What `freeze` and `export` have in common.
fn selection(given: &Keywords) -> PyResult<FreezeOptions> {
    let mut options = FreezeOptions::new()
        .with(given.names("tags")?, FreezeOptions::tags)
        .with(given.optional::<String>("signature")?, FreezeOptions::signature)
        .with(given.optional::<PathBuf>("checkpoint")?, FreezeOptions::checkpoint)
        .with(given.names("inputs")?, FreezeOptions::inputs)
        .with(given.names("outputs")?, FreezeOptions::outputs)
        .with(given.constants("set")?, |options, (name, value)| match value {
            Constant::String(bytes) => options.set_string(name, bytes),
            Constant::Text(text) => options.set(name, text),
        })
        .with(given.shapes("input_shape")?, |options, (name, dims)| options.input_shape(name, dims))
        .with(given.entries::<String>("rename")?, |options, (old, new)| options.rename(old, new))
        .with(given.choice::<MutableArg>("mutable")?.map(Into::into), FreezeOptions::mutable)
        .force(given.switch("force")?)
        .trust_links(given.switch("trust_links")?);
    if given.switch("all_signatures")? {
        if given.optional::<String>("signature")?.is_some() {
            return Err(given.misused("give either --signature or --all-signatures".into()));
        }
        options = options.all_signatures();
    }
    if given.switch("print_after_all")? {
        options = options.after_each_pass(|text| graphfrost::cli::message(text));
    }
    Ok(options)
}

pub fn freeze(given: &Keywords) -> PyResult<FreezeOptions> {
    Ok(selection(given)?
        .with(given.choice::<FormatArg>("to")?.map(Into::into), FreezeOptions::format)
        .with(given.optional::<PathBuf>("external_weights")?, FreezeOptions::external_weights)
        .with(given.choice::<TargetArg>("target")?.map(Into::into), FreezeOptions::target)
        .keep_devices(given.switch("keep_devices")?)
        .optimize(given.switch("optimize")?))
}

pub fn export(given: &Keywords) -> PyResult<ExportOptions> {
    Ok(ExportOptions::new()
        .freezing(selection(given)?)
        .with(given.choice::<ExportFormatArg>("to")?.map(Into::into), ExportOptions::format)
        .with(given.names("channels_first")?, ExportOptions::channels_first)
        .with(given.choice::<QuantizeArg>("quantize")?.map(Into::into), ExportOptions::quantize)
        .portable(given.switch("portable")?))
}

pub fn convert(given: &Keywords) -> PyResult<ConvertOptions> {
    Ok(ConvertOptions::new()
        .graph_only(given.choice::<Extract>("to")?.is_some())
        .with(given.names("tags")?, ConvertOptions::tags)
        .force(given.switch("force")?))
}

pub fn inspect(given: &Keywords) -> PyResult<InspectOptions> {
    Ok(InspectOptions::new()
        .with(given.names("tags")?, InspectOptions::tags)
        .with(given.optional::<PathBuf>("checkpoint")?, InspectOptions::checkpoint)
        .with(given.optional::<String>("signature")?, InspectOptions::signature)
        .with(given.names("outputs")?, InspectOptions::outputs)
        .with(given.shapes("input_shape")?, |options, (name, dims)| options.input_shape(name, dims))
        .nodes(given.switch("nodes")?)
        .force(given.switch("force")?)
        .trust_links(given.switch("trust_links")?))
}

pub fn verify(py: Python<'_>, given: &Keywords) -> PyResult<VerifyOptions> {
    let words = given.names("deny")?.unwrap_or_default();
    let risks: graphfrost::Result<Vec<Risk>> = words.iter().map(|word| word.parse()).collect();
    let risks = risks.map_err(|error| exception(py, &error))?;
    Ok(VerifyOptions::new().deny(risks).trust_links(given.switch("trust_links")?))
}

pub fn diff(given: &Keywords) -> PyResult<DiffOptions> {
    let (absolute, relative) = (given.optional("atol")?, given.optional("rtol")?);
    Ok(DiffOptions::new()
        .with(given.names("tags")?, DiffOptions::tags)
        .with(given.optional::<String>("signature")?, DiffOptions::signature)
        .tolerance(absolute.unwrap_or_default(), relative.unwrap_or_default())
        .strict(given.switch("strict")?)
        .with(given.choice::<SectionArg>("fail_on")?.map(Into::into), DiffOptions::fail_on)
        .force(given.switch("force")?)
        .trust_links(given.switch("trust_links")?))
}
