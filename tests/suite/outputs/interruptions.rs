//! Whatever stops a run, the old outputs stay whole and nothing is left beside them.
//!
//! Nothing here waits for time to pass: a run is caught in mid-write by a pipe that nobody empties,
//! or by its own progress callback.

use std::env;
use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use graphfrost::{Format, FreezeOptions, freeze};
use signal_hook::consts::{SIGHUP, SIGINT, SIGKILL, SIGTERM};

use super::*;
use crate::support::command;
use crate::support::command_in;

/// So many files that their folder has to be staged under a name.
const MANY: usize = 300;
const TO_PIPE: &str = "freeze g.pbtxt --outputs y,text --external-weights w -o - --force";

/// A model, and old outputs of each form.
fn with_old_outputs(weights: usize) -> Scratch {
    let scratch = Scratch::empty();
    scratch.write("g.pbtxt", chain(weights, "a"));
    for old in ["out.pb", "out.pbtxt", "out/saved_model.pb", "w/00000-old.weights"] {
        scratch.write(old, "old");
    }
    scratch
}

#[track_caller]
fn changes_nothing(scratch: &Scratch, run: impl FnOnce()) {
    let before = contents(&scratch.path(""));
    run();
    let after = contents(&scratch.path(""));
    assert!(before == after, "{:?}", after.keys().take(10).collect::<Vec<_>>());
}

/// The command, after a shell has run `setup`.
fn after_setup(scratch: &Scratch, setup: &str, words: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(format!("{setup}; exec \"$0\" {words}")).arg(command().get_program());
    shell.current_dir(scratch.path(""));
    shell
}

/// Returns once the weights are staged and the graph is stuck in its pipe.
fn start_and_stall(mut command: Command) -> Child {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    child
}

fn send(signal: i32, child: &Child) {
    let kill = format!("kill -{signal} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

#[test]
fn a_pipe_is_reported_with_the_bytes_that_went_into_it() {
    let scratch = with_old_outputs(3);
    let output = after_setup(&scratch, ":", TO_PIPE).output().unwrap();
    let size = graphfrost_base::byte_size(output.stdout.len() as u64).to_string();
    assert!(String::from_utf8_lossy(&output.stderr).contains(&format!(", {size})")), "{output:?}");
}

#[test]
fn a_full_disk() {
    let scratch = with_old_outputs(2);
    let freeze = "freeze g.pbtxt --outputs y,text";
    // The weights fit within the limit, and the graph does not.
    for out in
        ["out.pb", "out.pbtxt", "out --to saved-model", "out.pb --external-weights w --force"]
    {
        let mut limited = after_setup(&scratch, "ulimit -f 64", &format!("{freeze} -o {out}"));
        changes_nothing(&scratch, || {
            CommandOutput::from(limited.output().unwrap()).exits(2).says("cannot write");
        });
    }
    changes_nothing(&scratch, || {
        let words = format!("{freeze} -o /dev/full --external-weights w --force");
        run_in(&scratch, &words).exits(2).says("the disk is full");
    });
}

#[test]
fn a_signal() {
    let scratch = with_old_outputs(MANY);
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // If the tests were started with it ignored, the command would inherit that.
        signal_hook::flag::register_conditional_default(signal, Arc::new(true.into())).unwrap();
        changes_nothing(&scratch, || {
            let mut child = start_and_stall(command_in(&scratch, TO_PIPE));
            let is_stage = |path: &PathBuf| path.to_string_lossy().starts_with(".graphfrost-");
            assert!(contents(&scratch.path("")).keys().any(is_stage));
            send(signal, &child);
            assert_eq!(child.wait().unwrap().signal(), Some(signal));
        });
    }
}

#[test]
fn a_signal_that_the_parent_ignores_stops_nothing() {
    let scratch = with_old_outputs(MANY);
    let child = start_and_stall(after_setup(&scratch, "trap '' HUP", TO_PIPE));
    send(SIGHUP, &child);
    assert!(child.wait_with_output().unwrap().status.success());
    assert_eq!(contents(&scratch.path("w")).len(), MANY + 1);
}

#[test]
fn a_closed_pipe() {
    let scratch = with_old_outputs(MANY);
    changes_nothing(&scratch, || {
        let mut child = start_and_stall(command_in(&scratch, TO_PIPE));
        drop(child.stdout.take());
        CommandOutput::from(child.wait_with_output().unwrap()).exits(2).says("cannot write");
    });
}

#[test]
fn a_summary_that_nobody_reads_is_no_failure() {
    let (scratch, (_, closed)) = (with_old_outputs(2), io::pipe().unwrap());
    let mut command = command_in(&scratch, "freeze g.pbtxt --outputs y -o out.pb");
    assert!(command.stdout(closed).status().unwrap().success());
    assert_eq!(ops(&decode(&scratch.path("out.pb")))["y"], "MatMul");
}

/// Runs itself again, as a process that is killed with part of its output written.
#[test]
fn a_kill() {
    const OUT: &str = "GRAPHFROST_TEST_KILLED_WRITING";
    if let Ok(out) = env::var(OUT) {
        let options = FreezeOptions::new()
            .outputs(["y", "text"])
            .on_progress(|_, _| signal_hook::low_level::raise(SIGKILL).unwrap());
        let options = match out.as_str() {
            "out" => options.format(Format::SavedModel),
            "out.pbtxt" => options.external_weights("w").force(true),
            _ => options,
        };
        freeze("g.pbtxt", out, &options).unwrap();
        return;
    }
    let scratch = with_old_outputs(2);
    for out in ["out.pb", "out", "out.pbtxt"] {
        let mut doomed = Command::new(env::current_exe().unwrap());
        doomed.args(["--exact", "outputs::interruptions::a_kill"]).env(OUT, out);
        changes_nothing(&scratch, || {
            let ended = doomed.current_dir(scratch.path("")).output().unwrap();
            assert_eq!(ended.status.signal(), Some(SIGKILL));
        });
    }
}

#[test]
fn an_input_that_changes() {
    let shard = "variables/variables.data-00000-of-00001";
    for input in ["saved_model.pb", "variables/variables.index", shard, "assets/words.txt"] {
        for (out, format) in [("out.pb", Format::GraphDef), ("out", Format::SavedModel)] {
            let (model, scratch) = (Scratch::of("vocabulary/model"), with_old_outputs(2));
            let file = fs::File::options().append(true).open(model.path(input)).unwrap();
            let options = FreezeOptions::new()
                .format(format)
                .on_progress(move |_, _| (&file).write_all(b"\n").unwrap());
            changes_nothing(&scratch, || {
                let error = freeze(model.path(""), scratch.path(out), &options).unwrap_err();
                assert!(error.to_string().contains("changed while"), "{error}");
                assert_eq!(error.file(), Some(&*model.path(input)));
            });
        }
    }
}
