//! Running the command on fixtures.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crate::scratch::Scratch;

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(path)
}

pub fn command() -> Command {
    Command::new(env!("CARGO_BIN_EXE_graphfrost"))
}

#[derive(Debug)]
pub struct CommandOutput {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs the command on any mix of strings and paths: `run(&[&"inspect", &path])`.
pub fn run(args: &[&dyn AsRef<OsStr>]) -> CommandOutput {
    run_with_flags(args, &[])
}

pub fn run_with_flags(args: &[&dyn AsRef<OsStr>], flags: &[&str]) -> CommandOutput {
    command().args(args).args(flags).output().unwrap().into()
}

/// The command, with words that are split at spaces, to be run in `scratch`.
pub fn command_in(scratch: &Scratch, words: &str) -> Command {
    let mut command = command();
    command.args(words.split(' ')).current_dir(scratch.path(""));
    command
}

pub fn run_in(scratch: &Scratch, words: &str) -> CommandOutput {
    command_in(scratch, words).output().unwrap().into()
}

impl From<Output> for CommandOutput {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        CommandOutput {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl CommandOutput {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, fragment: &str) -> Self {
        assert!(self.stderr.contains(fragment), "{fragment:?} is not in:\n{}", self.stderr);
        self
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
