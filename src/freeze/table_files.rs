//! The files that fill tables by a constant path, without being declared assets.

use std::path::Path;

use graphfrost_base::{HashSet, Result, err, escaped, quoted};
use graphfrost_ir::loaded::{AssetFeed, Loaded};
use graphfrost_ir::{Module, names};
use graphfrost_passes::freeze::{Constant, files_read};

use super::FreezeOptions;

/// Takes out each `--set` that names the path of a table's file, and makes its value an asset.
pub fn take_choices(loaded: &mut Loaded, mut options: FreezeOptions) -> FreezeOptions {
    if options.settings.constants.is_empty() {
        return options;
    }
    let read = files_read(&loaded.module).filter(|file| file.fills_table);
    let paths: HashSet<_> = read.map(|file| file.constant).collect();
    let is_path = |(name, _): &mut (String, Constant)| paths.contains(names::split_tensor(name).0);
    for (tensor, constant) in options.settings.constants.extract_if(.., is_path) {
        let file = match constant {
            Constant::Typed(text) => text,
            Constant::String(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        };
        loaded.assets.retain(|it| names::split_tensor(&it.tensor) != names::split_tensor(&tensor));
        loaded.assets.push(AssetFeed { tensor, file });
    }
    options
}

/// Refuses a frozen graph with a table whose file is neither embedded nor there to be read.
pub fn check_present(module: &Module) -> Result<()> {
    match files_read(module).find(|file| file.fills_table && !Path::new(&file.path).exists()) {
        None => Ok(()),
        Some(file) => {
            let (path, node) = (quoted(&file.path), escaped(&file.constant));
            Err(err!(NotFound, "a table is filled from {path}, which is missing").help(format!(
                "put the file beside the graph, or in a SavedModel's assets, and pass --set {node}=NAME"
            )))
        }
    }
}
