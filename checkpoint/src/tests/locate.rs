use std::fs;

use tempfile::TempDir;

use super::assert_says;
use super::writer::BundleWriter;
use crate::Checkpoint;
use crate::table::UNCOMPRESSED;

fn folder_of(prefixes: &[&str]) -> TempDir {
    let (folder, bundle) = (tempfile::tempdir().unwrap(), BundleWriter::small());
    for prefix in prefixes {
        let path = |suffix| folder.path().join(format!("{prefix}.{suffix}"));
        fs::write(path("index"), bundle.index(UNCOMPRESSED)).unwrap();
        fs::write(path("data-00000-of-00001"), &bundle.data).unwrap();
    }
    folder
}

fn write_state(folder: &TempDir, path: &str) {
    fs::write(folder.path().join("checkpoint"), format!("model_checkpoint_path: {path:?}\r\n"))
        .unwrap();
}

#[test]
fn any_of_its_files_names_a_checkpoint() {
    let folder = folder_of(&["m.ckpt", "._m.ckpt"]);
    for name in ["m.ckpt", "m.ckpt.index", "m.ckpt.data-00000-of-00001", "m.ckpt.meta", ""] {
        let prefix = Checkpoint::locate(&folder.path().join(name)).unwrap();
        assert_eq!(prefix, folder.path().join("m.ckpt"));
    }
    assert_says(Checkpoint::locate(&folder.path().join("m")), &["not found", "\"m.ckpt\""]);
}

#[test]
fn only_a_state_file_or_a_meta_graph_chooses_among_several() {
    let folder = folder_of(&["m-1", "m-2"]);
    let beside = |graph| Checkpoint::beside(&folder.path().join(graph));
    assert_says(beside("graph.pb"), &["\"m-1\", \"m-2\"", "--checkpoint"]);
    write_state(&folder, "m-2");
    assert_eq!(beside("graph.pb").unwrap(), Some(folder.path().join("m-2")));
    assert_eq!(beside("m-1.meta").unwrap(), Some(folder.path().join("m-1")));
    let plain = folder_of(&["m-900"]);
    let good = Checkpoint::beside(&plain.path().join("m_good.meta")).unwrap();
    assert_eq!(good, Some(plain.path().join("m_good")));
    assert_eq!(Checkpoint::beside(&folder_of(&[]).path().join("graph.pb")).unwrap(), None);
}

#[test]
fn a_state_file_from_elsewhere_means_the_files_beside_it() {
    let (folder, original) = (folder_of(&["m-1", "m-2"]), folder_of(&["m-1"]));
    for path in ["D:\\runs\\m-1", "/gone/m-1", original.path().join("m-1").to_str().unwrap()] {
        write_state(&folder, path);
        assert_eq!(Checkpoint::locate(folder.path()).unwrap(), folder.path().join("m-1"));
    }
    write_state(&folder, "m-3");
    assert_says(Checkpoint::locate(folder.path()), &["\"m-3\"", "missing", "\"m-2\""]);
}

#[test]
fn no_other_step_takes_the_place_of_a_meta_graphs_own() {
    let folder = folder_of(&["m.ckpt-900"]);
    let beside = |graph| Checkpoint::beside(&folder.path().join(graph)).unwrap().unwrap();
    for (graph, step) in [
        ("m.ckpt-100.meta", "m.ckpt-100"),
        ("m.ckpt-100.meta.pbtxt", "m.ckpt-100"),
        ("other.ckpt-7.meta", "other.ckpt-7"),
        ("m_5.ckpt.meta", "m_5.ckpt"),
        ("m.ckpt-best.meta", "m.ckpt-best"),
        ("m_best.meta", "m_best"),
        ("best_m.ckpt.meta", "best_m.ckpt"),
        ("m_eval.meta", "m.ckpt-900"),
        ("eval.meta", "m.ckpt-900"),
        ("resnet-50.meta", "m.ckpt-900"),
        ("m.ckpt-100.pb", "m.ckpt-900"),
    ] {
        assert_eq!(beside(graph), folder.path().join(step));
    }
    fs::write(folder.path().join("best.data-00000-of-00001"), "").unwrap();
    assert_eq!(beside("best.meta"), folder.path().join("best"));
    assert_says(Checkpoint::open(&beside("best.meta")), &["best.index", "missing"]);
    assert_eq!(Checkpoint::beside(&folder_of(&[]).path().join("m.ckpt-1.meta")).unwrap(), None);
}

#[test]
fn a_path_within_the_state_files_folder_is_followed_or_missing() {
    let folder = folder_of(&["m-1"]);
    let inner = folder.path().join("best/m-1");
    for path in ["best/m-1", "best\\m-1", inner.to_str().unwrap()] {
        write_state(&folder, path);
        assert_says(Checkpoint::locate(folder.path()), &["missing"]);
    }
    fs::rename(folder_of(&["m-1"]).keep(), folder.path().join("best")).unwrap();
    assert_eq!(Checkpoint::locate(folder.path()).unwrap(), inner);
}

#[test]
fn two_checkpoints_that_a_state_file_could_mean_must_be_the_same() {
    let (folder, original) = (folder_of(&["m-1"]), folder_of(&["m-1"]));
    fs::write(original.path().join("m-1.index"), "trained on").unwrap();
    write_state(&folder, original.path().join("m-1").to_str().unwrap());
    assert_says(Checkpoint::locate(folder.path()), &["a different one", "--checkpoint"]);
}

#[test]
fn a_shard_that_is_missing_or_a_pointer() {
    let folder = folder_of(&["m"]);
    let shard = folder.path().join("m.data-00000-of-00001");
    let read = || Checkpoint::open(&folder.path().join("m")).unwrap().tensor("w");
    fs::write(&shard, "version https://git-lfs.github.com/spec/v1\noid sha256:a1\nsize 4\n")
        .unwrap();
    assert_says(read(), &["m.data-00000-of-00001", "LFS"]);
    fs::remove_file(&shard).unwrap();
    assert_says(read(), &["m.data-00000-of-00001", "missing"]);
}
