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
//! `BLESS=1` rewrites those files, and `ONLY=TEXT` runs the tests with that text in their path.

use std::path::{Path, PathBuf};
use std::{env, fs};

use walkdir::WalkDir;

use crate::support::{command, fixture};

#[test]
fn each_file_gives_its_expected_output() {
    let only = env::var("ONLY").unwrap_or_default();
    let entries =
        WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")).sort_by_file_name();
    let paths: Vec<PathBuf> = (entries.into_iter().map(|entry| entry.unwrap().into_path()))
        .filter(|path| path.extension().is_some_and(|ending| ending == "mlir" || ending == "pbtxt"))
        .filter(|path| path.to_string_lossy().contains(&only))
        .collect();
    assert!(!paths.is_empty(), "no file test has {only:?} in its path");
    let failures =
        paths.iter().filter_map(|path| Some(format!("{}: {}", path.display(), check(path).err()?)));
    let failures: Vec<_> = failures.collect();
    assert!(
        failures.is_empty(),
        "{}\nIf that is right, run again with BLESS=1.",
        failures.join("\n\n")
    );
}

fn check(path: &Path) -> Result<(), String> {
    let source = String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
    let lines: Vec<_> = source.lines().filter_map(header).collect();
    if lines.is_empty() {
        return Ok(());
    }
    let scratch = tempfile::tempdir().unwrap();
    let mut printed = [String::new(), String::new()];
    for (code, line) in lines {
        let [stdout, stderr] = run_line(path, line, code, scratch.path())?;
        printed = [printed[0].clone() + &stdout, printed[1].clone() + &stderr];
    }
    compare(path, "stdout", &printed[0]).and(compare(path, "stderr", &printed[1]))
}

/// The exit status that a header line expects, and its command.
fn header(line: &str) -> Option<(i32, &str)> {
    match line.strip_prefix("// ").or(line.strip_prefix("# "))?.split_once(": ")? {
        ("RUN", words) => Some((0, words)),
        ("FAIL", words) => Some((2, words)),
        _ => None,
    }
}

fn run_line(path: &Path, line: &str, code: i32, scratch: &Path) -> Result<[String; 2], String> {
    let places = [("%out", scratch.join("out")), ("%fixtures", fixture("").components().collect())];
    let places = places.map(|(name, place)| (name, place.to_str().unwrap().to_owned()));
    let expand = |word: &str| match word {
        "%" => path.file_name().unwrap().to_str().unwrap().to_owned(),
        _ => places.iter().fold(word.to_owned(), |word, (name, place)| word.replace(name, place)),
    };
    let words: Vec<_> = words(line).into_iter().map(expand).collect();
    let output = command().args(&words).current_dir(path.parent().unwrap()).output().unwrap();
    let [mut stdout, stderr] = [output.stdout, output.stderr].map(|bytes| {
        let text = String::from_utf8_lossy(&bytes).into_owned();
        places.iter().fold(text, |text, (name, place)| text.replace(place, name))
    });
    if output.status.code() != Some(code) {
        return Err(format!("`{line}` ended with {}, not {code}\n{stderr}", output.status));
    }
    if let Some([_, out]) = words.windows(2).find(|pair| pair[0] == "-o") {
        if code != 0 && Path::new(out).exists() {
            return Err(format!("`{line}` failed, and yet left its output"));
        }
        if code == 0 && (out.ends_with(".mlir") || out.ends_with(".pbtxt")) {
            stdout += &fs::read_to_string(out).unwrap();
        }
    }
    Ok([stdout, stderr])
}

fn words(line: &str) -> Vec<&str> {
    let parts = line.split('\'').enumerate();
    parts
        .flat_map(
            |(index, part)| {
                if index % 2 == 1 { vec![part] } else { part.split_whitespace().collect() }
            },
        )
        .collect()
}

fn compare(test: &Path, stream: &str, actual: &str) -> Result<(), String> {
    let path = PathBuf::from(format!("{}.{stream}", test.display()));
    let expected = fs::read_to_string(&path).unwrap_or_default().replace("\r\n", "\n");
    if expected == actual {
        return Ok(());
    }
    if env::var_os("BLESS").is_some() {
        let written =
            if actual.is_empty() { fs::remove_file(path) } else { fs::write(path, actual) };
        return written.map_err(|cause| cause.to_string());
    }
    let same = expected.lines().zip(actual.lines()).take_while(|(a, b)| a == b).count();
    let [expected, actual] =
        [&expected, actual].map(|text| text.lines().nth(same).unwrap_or("(the end)"));
    Err(format!(
        "{stream} differs at line {}\n  expected: {expected}\n  found:    {actual}",
        same + 1
    ))
}
