//! File tests. To add one, add a `.mlir` or `.pbtxt` file under `tests/` with a header:
//!
//! ```text
//! // RUN: opt % --pipeline inline
//! // FAIL: convert % -o %out.pb
//! ```
//!
//! In a `.pbtxt` the comments start with `#`. Each line runs the command in the file's folder: `RUN`
//! must exit with 0, and `FAIL` with 2. `%` is the file, `%out.EXT` a scratch file that all lines
//! share, and `%fixtures` the folder of that name. Single quotes hold an argument together.
//!
//! What the commands print must equal `FILE.stdout` and `FILE.stderr`, and a missing file stands
//! for nothing. A `%out.mlir` or `%out.pbtxt` is added to the standard output when it is written.
//! `BLESS=1` rewrites those files.
//!
//! Each file is one test, named by its path: `cargo test --test files passes/inline` runs a folder.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};
use similar::TextDiff;
use walkdir::WalkDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The folder of `tests/` whose files have no commands: they are inputs of `suite/roundtrip`.
const ROUND_TRIP_INPUTS: &str = "roundtrip";

fn main() -> ExitCode {
    let tests = Path::new(ROOT).join("tests");
    let mut trials = Vec::new();
    for entry in WalkDir::new(&tests).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(&tests).unwrap();
        let is_model = name.extension().is_some_and(|ending| ending == "mlir" || ending == "pbtxt");
        if is_model && !name.starts_with(ROUND_TRIP_INPUTS) {
            let name = name.to_str().unwrap().replace('\\', "/");
            trials.push(Trial::test(name, move || check(&path)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn check(path: &Path) -> Result<(), Failed> {
    let source = String::from_utf8_lossy(&fs::read(path)?).into_owned();
    let scratch = tempfile::tempdir()?;
    let (mut stdout, mut stderr) = (String::new(), String::new());
    for (code, line) in header(&source)? {
        let [line_stdout, line_stderr] = run_line(path, line, code, scratch.path())?;
        stdout += &line_stdout;
        stderr += &line_stderr;
    }
    let diffs = compare(path, "stdout", &stdout)? + &compare(path, "stderr", &stderr)?;
    if !diffs.is_empty() {
        return Err(format!("{diffs}\nIf that is right, run again with BLESS=1.").into());
    }
    Ok(())
}

/// The commands of a file, each with the exit status that it must give.
fn header(source: &str) -> Result<Vec<(i32, &str)>, Failed> {
    let mut commands = Vec::new();
    for line in source.lines() {
        let line = line.trim_start();
        let Some(comment) = line.strip_prefix("//").or(line.strip_prefix('#')) else { continue };
        let Some((keyword, command)) = comment.split_once(':') else { continue };
        match keyword.trim() {
            "RUN" => commands.push((0, command.trim())),
            "FAIL" => commands.push((2, command.trim())),
            _ => {}
        }
    }
    if commands.is_empty() {
        return Err("the file tests nothing: it has no `RUN:` or `FAIL:` comment".into());
    }
    Ok(commands)
}

/// Runs one command of the header. Returns its standard output and standard error.
fn run_line(path: &Path, line: &str, code: i32, scratch: &Path) -> Result<[String; 2], Failed> {
    let places = [("%out", scratch.join("out")), ("%fixtures", Path::new(ROOT).join("fixtures"))];
    let places = places.map(|(name, place)| (name, place.to_str().unwrap().to_owned()));
    let expand = |word: &str| match word {
        "%" => path.file_name().unwrap().to_str().unwrap().to_owned(),
        _ => places.iter().fold(word.to_owned(), |word, (name, place)| word.replace(name, place)),
    };
    let words: Vec<_> = words(line).into_iter().map(expand).collect();
    let output = Command::new(env!("CARGO_BIN_EXE_graphfrost"))
        .args(&words)
        .current_dir(path.parent().unwrap())
        .output()?;
    let [mut stdout, stderr] = [output.stdout, output.stderr].map(|bytes| {
        let text = String::from_utf8_lossy(&bytes).into_owned();
        places.iter().fold(text, |text, (name, place)| text.replace(place, name))
    });
    if output.status.code() != Some(code) {
        return Err(format!("`{line}` ended with {}, not {code}\n{stderr}", output.status).into());
    }
    if let Some([_, out]) = words.windows(2).find(|pair| pair[0] == "-o") {
        if code != 0 && Path::new(out).exists() {
            return Err(format!("`{line}` failed, and yet left its output").into());
        }
        if code == 0 && (out.ends_with(".mlir") || out.ends_with(".pbtxt")) {
            stdout += &fs::read_to_string(out)?;
        }
    }
    Ok([stdout, stderr])
}

/// Splits a line at white space, except between single quotes.
fn words(line: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for (index, part) in line.split('\'').enumerate() {
        let is_quoted = index % 2 == 1;
        if is_quoted {
            words.push(part);
        } else {
            words.extend(part.split_whitespace());
        }
    }
    words
}

/// How `actual` differs from the expected output of a stream. Empty if it does not, or was blessed.
fn compare(test: &Path, stream: &str, actual: &str) -> Result<String, Failed> {
    let path = PathBuf::from(format!("{}.{stream}", test.display()));
    let expected = if path.exists() { fs::read_to_string(&path)? } else { String::new() };
    let expected = expected.replace("\r\n", "\n");
    if expected == actual {
        return Ok(String::new());
    }
    if env::var_os("BLESS").is_some() {
        if actual.is_empty() { fs::remove_file(path) } else { fs::write(path, actual) }?;
        return Ok(String::new());
    }
    let diff = TextDiff::from_lines(expected.as_str(), actual);
    let expected_name = path.strip_prefix(ROOT)?.to_string_lossy();
    Ok(diff.unified_diff().header(&expected_name, &format!("actual {stream}")).to_string())
}
