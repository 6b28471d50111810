//! What an output may take the place of, with `--force` and without.

use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;
use crate::support::command_in;
use crate::support::fixture;

/// The command is refused, names `cause`, and changes nothing.
#[track_caller]
fn refuses(scratch: &Scratch, words: &str, cause: &str) -> CommandOutput {
    let before = contents(&scratch.path(""));
    let outcome = run_in(scratch, words).exits(2).says(cause);
    assert!(before == contents(&scratch.path("")), "{words} changed a file");
    outcome
}

/// A fixture, with two graphs `a.pbtxt` and `b.pbtxt` beside it.
fn beside_graphs(name: &str) -> Scratch {
    let scratch = Scratch::of(name);
    for fill in ["a", "b"] {
        let product = float_op("y", "MatMul", "w", "w");
        scratch.write(&format!("{fill}.pbtxt"), weight("w", fill) + &product);
    }
    scratch
}

fn weight_files(scratch: &Scratch, folder: &str) -> Vec<PathBuf> {
    let names = contents(&scratch.path(folder)).into_keys();
    names.filter(|name| name.extension().is_some_and(|ending| ending == "weights")).collect()
}

#[test]
fn no_subcommand_replaces_what_it_reads() {
    let scratch = beside_graphs("v1-ref");
    scratch.write("saver.pbtxt", r#"restore_op_name: "save/restore_all""#);
    symlink("a.pbtxt", scratch.path("link.pb")).unwrap();
    fs::hard_link(scratch.path("a.pbtxt"), scratch.path("twin.pb")).unwrap();
    let script = "freeze_graph --input_graph=graph.pbtxt --input_checkpoint=model.ckpt \
                  --input_saver=saver.pbtxt --output_node_names=y --output_graph";
    for words in [
        "freeze a.pbtxt --outputs y -o a.pbtxt",
        "freeze a.pbtxt --outputs y -o link.pb",
        "freeze a.pbtxt --outputs y -o twin.pb",
        "opt a.pbtxt -o ./a.pbtxt",
        &format!("{script}=graph.pbtxt"),
        &format!("{script}=saver.pbtxt"),
    ] {
        refuses(&scratch, words, "this run reads it").says("--force");
    }
    run_in(&scratch, "freeze a.pbtxt --outputs y -o a.pbtxt --force").exits(0);
}

#[test]
fn no_part_of_another_model_is_replaced() {
    let saved_model = ["model/saved_model.pb", "model/assets/words.txt", "model/fingerprint.pb"];
    let run =
        ["model.ckpt.meta", "model.ckpt.index", "model.ckpt.data-00000-of-00001", "checkpoint"];
    for (name, parts) in [("vocabulary", &saved_model[..]), ("v1-ref", &run[..])] {
        let scratch = beside_graphs(name);
        for (index, part) in parts.iter().enumerate() {
            symlink(part, scratch.path(&format!("link{index}"))).unwrap();
            for out in [(*part).to_owned(), format!("link{index}")] {
                refuses(&scratch, &format!("convert a.pbtxt -o {out}"), "--force");
            }
        }
    }
}

#[test]
fn a_part_that_is_a_link_into_a_store_is_known_by_its_name() {
    let (scratch, shard) =
        (beside_graphs("dense"), "model/variables/variables.data-00000-of-00001");
    fs::rename(scratch.path(shard), scratch.path("blob")).unwrap();
    symlink("../../blob", scratch.path(shard)).unwrap();
    refuses(&scratch, &format!("convert a.pbtxt -o {shard}"), "part of a SavedModel");
}

#[test]
fn a_text_model_is_not_hidden_behind_another_graph() {
    let scratch = beside_graphs("dense");
    run_in(&scratch, "convert model -o model/saved_model.pbtxt").exits(0);
    fs::remove_file(scratch.path("model/saved_model.pb")).unwrap();
    refuses(&scratch, "convert a.pbtxt -o model/saved_model.pb", "saved_model.pbtxt");
    run_in(&scratch, "convert model -o model/saved_model.pb").exits(0);
}

#[test]
fn force_replaces_a_trained_model_and_keeps_what_is_no_part_of_it() {
    let (scratch, words) = (beside_graphs("dense"), "freeze a.pbtxt --outputs y --to saved-model");
    refuses(&scratch, &format!("{words} -o model"), "--force");
    scratch.write("model/README.md", "mine");
    run_in(&scratch, &format!("{words} -o model --force")).exits(0);
    let left = contents(&scratch.path("model"));
    assert_eq!(Vec::from_iter(left.keys()), ["README.md", "saved_model.pb"]);
    scratch.write("papers/thesis.tex", "mine");
    refuses(&scratch, &format!("{words} -o papers --force"), "thesis.tex");
}

#[test]
fn convert_replaces_its_input_only_if_nothing_is_lost() {
    let scratch = beside_graphs("dense");
    scratch.write("hash.pbtxt", r##"node { name: "a" op: "NoOp" device: "\"#" }"##);
    for file in ["a.pbtxt", "hash.pbtxt", "model/saved_model.pb"] {
        run_in(&scratch, &format!("convert {file} -o {file}")).exits(0);
    }
    scratch.write("noted.pbtxt", "# Why this is so.\nnode { name: 'a' op: 'NoOp' }");
    scratch.write("unknown.pbtxt", b"\n\t\n\x01a\x12\x04NoOp\xf8\x01\x01");
    symlink("model/saved_model.pb", scratch.path("link.pbtxt")).unwrap();
    for words in [
        "convert model --to graphdef -o model/saved_model.pb",
        "convert model -o link.pbtxt",
        "convert noted.pbtxt -o noted.pbtxt",
        "convert unknown.pbtxt -o unknown.pbtxt",
    ] {
        refuses(&scratch, words, "--force");
    }
}

#[test]
fn a_meta_graph_may_be_converted_twice() {
    let scratch = Scratch::of("v1-ref");
    for out in ["m.pbtxt", "m.pbtxt", "m.meta", "m.meta"] {
        run_in(&scratch, &format!("convert model.ckpt.meta -o {out}")).exits(0);
    }
    fs::copy(fixture("partitioned/model.ckpt.meta"), scratch.path("other.meta")).unwrap();
    refuses(&scratch, "convert other.meta -o m.pbtxt", "a MetaGraph");
}

#[test]
fn a_saved_model_may_be_written_twice() {
    let scratch = beside_graphs("dense");
    for words in [
        "convert model -o text",
        "convert model -o model/saved_model.pbtxt",
        "freeze a.pbtxt --outputs y --to saved-model -o c --external-weights c/assets",
    ] {
        run_in(&scratch, words).exits(0);
        run_in(&scratch, words).exits(0);
    }
    refuses(&scratch, "convert c -o text", "a SavedModel's graph");
}

#[test]
fn only_the_replaced_graphs_weights_are_deleted() {
    let scratch = beside_graphs("dense");
    let freeze = |model, out| format!("freeze {model} --outputs y --external-weights w -o {out}");
    run_in(&scratch, &freeze("a.pbtxt", "a.pb")).exits(0);
    let of_a = weight_files(&scratch, "w");
    refuses(&scratch, &freeze("b.pbtxt", "b.pb"), "another graph's weights").says("--force");
    refuses(&scratch, &format!("convert b.pbtxt -o w/{}", of_a[0].display()), "external weights");

    run_in(&scratch, &freeze("b.pbtxt", "b.pb --force")).exits(0);
    assert_eq!(weight_files(&scratch, "w").len(), 2);
    scratch.write("c.pbtxt", float_op("y", "MatMul", "w", "w") + &weight("w", "c"));
    run_in(&scratch, &freeze("c.pbtxt", "b.pb --force")).exits(0);
    let left = weight_files(&scratch, "w");
    assert!(left.len() == 2 && left.contains(&of_a[0]), "{left:?}");
}

#[test]
fn a_copy_of_the_weights_belongs_to_the_copy_of_the_graph() {
    let scratch = beside_graphs("dense");
    for folder in ["p", "q"] {
        fs::create_dir(scratch.path(folder)).unwrap();
        let mut freeze =
            command_in(&scratch, "freeze ../a.pbtxt --outputs y --external-weights w -o a.pb");
        assert!(freeze.current_dir(scratch.path(folder)).output().unwrap().status.success());
    }
    let words = "freeze b.pbtxt --outputs y -o p/a.pb --external-weights";
    refuses(&scratch, &format!("{words} q/w"), "another graph's weights");
    run_in(&scratch, &format!("{words} p/w")).exits(0);
}

#[test]
fn a_renamed_saved_model_still_owns_the_weights_inside_it() {
    let scratch = beside_graphs("dense");
    let freeze = |model, out| {
        format!("freeze {model} --outputs y --to saved-model --external-weights {out}/w -o {out}")
    };
    run_in(&scratch, &freeze("a.pbtxt", "old")).exits(0);
    fs::rename(scratch.path("old"), scratch.path("new")).unwrap();
    run_in(&scratch, &freeze("b.pbtxt", "new")).exits(0);
    assert_eq!(weight_files(&scratch, "new").len(), 1);
}

#[test]
fn force_never_takes_what_the_output_needs() {
    let scratch = beside_graphs("dense");
    let into_folder = "--to saved-model -o out --force";
    run_in(&scratch, &format!("freeze a.pbtxt --outputs y --external-weights out/w {into_folder}"))
        .exits(0);
    let weights = weight_files(&scratch, "out");
    run_in(&scratch, &format!("freeze out {into_folder}")).exits(0);
    assert_eq!(weight_files(&scratch, "out"), weights);
    let onto_weight = format!("freeze out --force -o out/{}", weights[0].display());
    refuses(&scratch, &onto_weight, "the new graph reads it");
}

#[test]
fn two_runs_at_once_leave_one_whole_result() {
    let scratch = beside_graphs("dense");
    for _ in 0..40 {
        let start = |model| {
            let words = format!("freeze {model} --outputs y --external-weights w -o o.pb");
            command_in(&scratch, &words).stdout(std::process::Stdio::null()).spawn().unwrap()
        };
        for mut run in ["a.pbtxt", "b.pbtxt"].map(start) {
            assert!(run.wait().unwrap().success());
        }
        let [weights] = &weight_files(&scratch, "w")[..] else { panic!("not one file") };
        let graph = fs::read(scratch.path("o.pb")).unwrap();
        assert!(String::from_utf8_lossy(&graph).contains(weights.to_str().unwrap()));
    }
}

#[test]
fn modes_are_kept_throughout_a_folder() {
    let scratch = beside_graphs("dense");
    let flags = "--outputs y --to saved-model --external-weights out/w -o out";
    let paths = || {
        let weights = scratch.path("out").join(&weight_files(&scratch, "out")[0]);
        let [folder, inner, graph] =
            ["out", "out/w", "out/saved_model.pb"].map(|it| scratch.path(it));
        [(folder, 0o750), (inner, 0o700), (graph, 0o600), (weights, 0o640)]
    };
    run_in(&scratch, &format!("freeze a.pbtxt {flags}")).exits(0);
    for (path, mode) in paths() {
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    }
    run_in(&scratch, &format!("freeze b.pbtxt {flags}")).exits(0);
    for (path, mode) in paths() {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, mode, "{path:?}");
    }
}

#[test]
fn a_dash_is_standard_output() {
    let scratch = beside_graphs("dense");
    for words in ["freeze model", "convert a.pbtxt", "opt a.pbtxt"] {
        run_in(&scratch, &format!("{words} -o want.pb")).exits(0);
        let piped = command_in(&scratch, &format!("{words} -o -")).output().unwrap();
        assert!(piped.stdout == fs::read(scratch.path("want.pb")).unwrap(), "{words}");
    }
    refuses(&scratch, "freeze model --to saved-model -o -", "a folder cannot");
}

#[test]
fn another_formats_name_is_refused_even_with_force() {
    let scratch = beside_graphs("dense");
    for out in ["m.onnx", "m.TFLite", "m.safetensors", "m.npz", "m.h5", "m.keras --to saved-model"]
    {
        refuses(&scratch, &format!("freeze model --force -o {out}"), "the name promises");
    }
    refuses(&scratch, "export model --to onnx -o m.tflite", "promises a .tflite file");
    run_in(&scratch, "freeze model -o m.onnx.pb").exits(0);
}
