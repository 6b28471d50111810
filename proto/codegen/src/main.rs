//! Regenerates `proto/src/generated` from `proto/schema`: the prost types, the descriptors that
//! drive the text format, and a digest by which `cargo test` tells that they are up to date.
//! `proto/README.md` says how to run it.

mod descriptors;
mod digest;

use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let (schema, generated) = (root.join("schema"), root.join("src/generated"));

    let mut config = prost_build::Config::new();
    config.out_dir(&generated).btree_map(["."]).compile_well_known_types();
    #[cfg(feature = "protobuf-src")]
    if std::env::var_os("PROTOC").is_none() {
        config.protoc_executable(protobuf_src::protoc());
    }

    let files = config.load_fds(&digest::files_in(&schema, "proto")?, &[&schema])?;
    fs::write(generated.join("descriptors.rs"), descriptors::generate(&files))?;
    config.compile_fds(files)?;
    fs::write(generated.join("DIGEST"), digest::of_crate(&root)? + "\n")
}
