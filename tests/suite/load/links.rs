//! Which links an asset is read through.

use std::fs;

use crate::scratch::Scratch;
use crate::support::{CommandOutput, run};

/// Moves a file away, and leaves a link to it.
fn replace_with_link(scratch: &Scratch, name: &str, target: &str) {
    let target = scratch.write(target, fs::read(scratch.path(name)).unwrap());
    fs::remove_file(scratch.path(name)).unwrap();
    std::os::unix::fs::symlink(target, scratch.path(name)).unwrap();
}

fn freeze(scratch: &Scratch, model: &str) -> CommandOutput {
    run(&[&"freeze", &scratch.path(model), &"-o", &scratch.path("o.pb")])
}

#[test]
fn a_link_may_lead_into_the_store_of_the_graph_unless_that_holds_the_model() {
    for (graph, asset, code) in [
        (None, "model/assets.extra/words", 0),
        (None, "private", 2),
        (Some("blobs/1"), "blobs/2", 0),
        (Some("blobs/1"), "private", 2),
        (Some("graph"), "private", 2),
        (Some("model/graph"), "private", 2),
    ] {
        let scratch = Scratch::of("vocabulary");
        if let Some(graph) = graph {
            replace_with_link(&scratch, "model/saved_model.pb", graph);
        }
        replace_with_link(&scratch, "model/assets/words.txt", asset);
        let outcome = freeze(&scratch, "model").exits(code);
        if code == 2 {
            outcome.says("private").says("--trust-links");
            let (model, out) = (scratch.path("model"), scratch.path("o.pb"));
            run(&[&"freeze", &model, &"-o", &out, &"--trust-links"]).exits(0);
        }
    }
}

#[test]
fn a_folder_is_a_base_path_only_as_far_as_it_is_known_to_be() {
    for (asset, code_by_version) in [("base/1/assets/words.txt", 0), ("base/.ssh/key", 2)] {
        let scratch = Scratch::of("vocabulary");
        scratch.write("base/1/saved_model.pb", "old");
        fs::rename(scratch.path("model"), scratch.path("base/2")).unwrap();
        replace_with_link(&scratch, "base/2/assets/words.txt", asset);
        freeze(&scratch, "base").exits(0);
        freeze(&scratch, "base/2").exits(code_by_version);
    }
}
