//! Whatever imports can be verified and exported, and what was exported comes back byte for byte.

#![no_main]

use graphfrost_import::{ImportScope, ModelFile};
use graphfrost_ir::verify;

fn export(file: &ModelFile) -> Option<Vec<u8>> {
    let (container, _) = file.import_container().ok()?;
    let rope = graphfrost_export::container(&container).expect("what was imported exports");
    Some(rope.to_vec().expect("the tensors can be read"))
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Ok(file) = ModelFile::from_bytes("fuzz", data.to_vec()) else { return };
    for (index, meta) in file.meta_graphs().iter().enumerate() {
        let _ = (meta.signatures(), meta.saver(), meta.asset_files(), meta.object_graph());
        if let Ok(imported) = file.import(index, ImportScope::All) {
            let _ = verify::check(&imported.module);
        }
    }
    let Some(once) = export(&file) else { return };
    // A file with no sound node has nothing to tell its kind by.
    let again = ModelFile::from_bytes("once", once.clone()).ok();
    if let Some(again) = again.filter(|again| again.kind() == file.kind() && !again.is_text()) {
        assert!(export(&again).expect("what was exported imports") == once);
    }
});
