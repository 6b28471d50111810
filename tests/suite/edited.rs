//! Copies of SavedModel fixtures whose graph is edited.

use std::fs;

use graphfrost_proto::{Message, tf};

use crate::scratch::Scratch;
use crate::support::{fixture, run};

/// A copy of a fixture, with `change` made to its first MetaGraph.
pub fn with_meta_graph_edited(name: &str, change: impl FnOnce(&mut tf::MetaGraphDef)) -> Scratch {
    let copy = Scratch::of(name);
    copy.edit("model/saved_model.pb", |bytes| {
        let mut model = tf::SavedModel::decode(&bytes[..]).unwrap();
        change(&mut model.meta_graphs[0]);
        *bytes = model.encode_to_vec();
    });
    copy
}

/// A copy of a fixture, whose graph is converted to text and has each `from` replaced.
pub fn with_text_replaced(name: &str, from: &str, to: &str) -> Scratch {
    let copy = Scratch::of(name);
    let path = copy.path("model/saved_model.pbtxt");
    run(&[&"convert", &fixture(name).join("model"), &"-o", &path]).exits(0);
    fs::remove_file(copy.path("model/saved_model.pb")).unwrap();
    let text = fs::read_to_string(&path).unwrap();
    assert!(text.contains(from), "{name} lacks {from:?}");
    fs::write(&path, text.replace(from, to)).unwrap();
    copy
}
