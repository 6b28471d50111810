//! The flags with which `freeze` and `export` choose what to take from a model.

use std::path::PathBuf;

use crate::FreezeOptions;
use crate::cli::flags::named;
use crate::cli::terminal;
use crate::cli::words::MutableArg;

#[derive(clap::Args)]
pub struct ModelSelection {
    /// The tags of the graph to take [default: the only graph, else serve]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tags: Option<Vec<String>>,
    /// The signature to take [default: the only one, else serving_default]
    #[arg(long, value_name = "KEY")]
    signature: Option<String>,
    /// A checkpoint's prefix, any of its files, or its folder [default: the one beside the graph]
    #[arg(long, value_name = "PATH")]
    checkpoint: Option<PathBuf>,
    /// The tensors to compute, in place of a signature's; y means y:0
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    outputs: Vec<String>,
    /// The tensors to feed; one in mid-graph cuts the graph there
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    inputs: Vec<String>,
    /// Fix an input to a constant; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Narrow an input's shape; may be repeated
    #[arg(long, value_name = "NAME=1,224,224,3", value_parser = shape)]
    input_shape: Vec<(String, Vec<i64>)>,
    /// Give an input or output, by its key, another name; may be repeated
    #[arg(long, value_name = "OLD=NEW", value_parser = assignment)]
    rename: Vec<(String, String)>,
    /// What to do with variables that the graph writes
    #[arg(long, value_name = "MODE", default_value = "error")]
    mutable: MutableArg,
    /// Let the output replace an input, a checkpoint, a MetaGraph or a trained SavedModel
    #[arg(long)]
    force: bool,
    /// Read assets through links that lead outside the model
    #[arg(long)]
    trust_links: bool,
    /// Show the module as MLIR text after each pass, on standard error
    #[arg(long)]
    print_after_all: bool,
}

fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub fn shape(text: &str) -> Result<(String, Vec<i64>), String> {
    let (name, dims) = text.rsplit_once('=').ok_or("write it as NAME=1,224,224,3")?;
    let size = |dim: &str| match dim.trim() {
        "?" | "-1" | "None" => Ok(-1),
        dim => dim
            .parse()
            .ok()
            .filter(|&size: &i64| size >= 0)
            .ok_or(format!("{dim:?} is not a size; use ? for one that is unknown")),
    };
    let dims = dims.trim_matches(['[', ']', '(', ')']);
    Ok((name.to_owned(), dims.split_terminator(',').map(size).collect::<Result<_, _>>()?))
}

impl ModelSelection {
    pub fn options(&self) -> FreezeOptions {
        let mutable = self.mutable.into();
        let mut options = FreezeOptions::new()
            .inputs(named(&self.inputs))
            .outputs(named(&self.outputs))
            .mutable(mutable)
            .force(self.force)
            .trust_links(self.trust_links);
        if self.print_after_all {
            options = options.after_each_pass(|text| terminal::message(text));
        }
        if let Some(tags) = &self.tags {
            options = options.tags(named(tags));
        }
        if let Some(key) = &self.signature {
            options = options.signature(key);
        }
        if let Some(path) = &self.checkpoint {
            options = options.checkpoint(path);
        }
        for (name, value) in &self.set {
            options = options.set(name, value);
        }
        for (old, new) in &self.rename {
            options = options.rename(old, new);
        }
        for (name, dims) in &self.input_shape {
            options = options.input_shape(name, dims.iter().copied());
        }
        options
    }
}
