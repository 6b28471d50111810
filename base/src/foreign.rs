//! Recognises files that people take for TensorFlow's, and says what to do about each.
//!
//! No protobuf has a magic number, so each test here must fail for every GraphDef, MetaGraph and
//! SavedModel, in binary or text. Weights and assets can hold any bytes at all: for them there is
//! [`check_not_pointer`], and [`explain`] once something else has gone wrong.

use crate::{Error, InputFile, Result, decode_text, err};

/// How much of a file [`identify`] needs.
pub const HEAD_BYTES: u64 = 1024;

const AGAIN: &str = "copy or download the file again";
const UNPACK: &str = "unpack it first, and give the path of the model inside";
const FROM_KERAS: &str =
    "load it in Keras, write a SavedModel with model.export(\"folder\"), and give that folder";
const ORIGINAL: &str = "give the SavedModel or GraphDef that it was converted from";
const TENSORFLOW_ONLY: &str = "give a TensorFlow SavedModel, MetaGraph or GraphDef";

/// Formats known by their first bytes: the bytes, what the file is, and what to try.
const SIGNATURES: &[(&[u8], &str, &str)] = &[
    (b"\x89HDF\r\n\x1a\n", "an HDF5 file, such as a .h5 model", FROM_KERAS),
    (b"\x1f\x8b", "a gzip archive", UNPACK),
    (b"\xfd7zXZ\0", "an xz archive", UNPACK),
    (b"\x28\xb5\x2f\xfd", "a Zstandard archive", UNPACK),
    (b"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", UNPACK),
    (b"Rar!\x1a\x07", "a RAR archive", UNPACK),
    (b"ML\xefR", "MLIR bytecode", "write it as text, with tf-opt or mlir-opt, and give that"),
    (b"GGUF", "a GGUF model", TENSORFLOW_ONLY),
    (b"\x93NUMPY", "a NumPy array", TENSORFLOW_ONLY),
    (b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46", "a PyTorch model", TENSORFLOW_ONLY),
    (b"\x80\x02}q", "a Python pickle", TENSORFLOW_ONLY),
    (b"\x80\x02c", "a Python pickle", TENSORFLOW_ONLY),
    (b"\x80\x03}q", "a Python pickle", TENSORFLOW_ONLY),
    (b"\x80\x03c", "a Python pickle", TENSORFLOW_ONLY),
    (b"\x80\x04\x95", "a Python pickle", TENSORFLOW_ONLY),
    (b"\x80\x05\x95", "a Python pickle", TENSORFLOW_ONLY),
    (
        b"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f",
        "a chunked SavedModel, which TensorFlow's own loaders do not read either",
        "save the model again without experimental_image_format",
    ),
];

/// Fails if a file that should hold a graph or a checkpoint's index is plainly something else.
pub fn check(file: &InputFile) -> Result<()> {
    identify(&head(file)?).map_or(Ok(()), |error| Err(error.in_file(file.path())))
}

/// Fails only for a Git LFS pointer. For assets and weights.
pub fn check_not_pointer(file: &InputFile) -> Result<()> {
    if file.len() < HEAD_BYTES && is_lfs_pointer(&head(file)?) {
        return Err(lfs_pointer().in_file(file.path()));
    }
    Ok(())
}

/// Replaces `error`, met in a file of weights, if the file is a download's stand-in for them.
pub fn explain(file: &InputFile, error: Error) -> Error {
    let cause = head(file).ok().and_then(|head| failed_download(&head));
    cause.map_or(error, |cause| cause.in_file(file.path()))
}

/// What a file that starts with `head` is, if it cannot be a graph or a checkpoint's index.
pub fn identify(head: &[u8]) -> Option<Error> {
    if head.is_empty() {
        return Some(err!(Damaged, "the file is empty").help(AGAIN));
    }
    if head.iter().all(|&byte| byte == 0) {
        let error = err!(Damaged, "the file holds only zeros where its contents should start");
        return Some(error.help(AGAIN));
    }
    failed_download(head).or_else(|| {
        let (what, advice) = other_format(head)?;
        Some(err!(Unsupported, "this is {what}").help(advice))
    })
}

fn head(file: &InputFile) -> Result<Vec<u8>> {
    file.read_range(0, file.len().min(HEAD_BYTES))
}

fn failed_download(head: &[u8]) -> Option<Error> {
    if is_lfs_pointer(head) {
        return Some(lfs_pointer());
    }
    let text = text(head)?.to_ascii_lowercase();
    let what = match text.strip_prefix(b"<")? {
        _ if contains(&text, b"<html") || text.starts_with(b"<!doctype html") => "an HTML page",
        tag if [&b"head"[..], b"body", b"title", b"meta "].iter().any(|t| tag.starts_with(t)) => {
            "an HTML page"
        }
        tag if tag.starts_with(b"?xml") || tag.starts_with(b"error>") => "an XML document",
        _ => return None,
    };
    let advice = "a download probably saved an error or sign-in page: fetch the raw file instead";
    Some(err!(Damaged, "this is {what}, not a TensorFlow file").help(advice))
}

fn is_lfs_pointer(head: &[u8]) -> bool {
    text(head).is_some_and(|text| {
        text.starts_with(b"version https://git-lfs.") && contains(&text, b"\noid ")
    })
}

fn lfs_pointer() -> Error {
    err!(Damaged, "this is a Git LFS pointer, not the file that it stands for")
        .help("run `git lfs pull` in the repository")
}

fn other_format(head: &[u8]) -> Option<(&'static str, &'static str)> {
    let at = |offset: usize, bytes| head.get(offset..).is_some_and(|rest| rest.starts_with(bytes));
    if let Some(&(_, what, advice)) = SIGNATURES.iter().find(|row| head.starts_with(row.0)) {
        return Some((what, advice));
    }
    Some(match head {
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => zip(head),
        [b'B', b'Z', b'h', b'1'..=b'9', ..] if at(4, b"1AY&SY") => ("a bzip2 archive", UNPACK),
        // The offset of a FlatBuffer's root is small. In a protobuf, a node's name could be here.
        [_, _, 0, 0, b'T', b'F', b'L', b'3', ..] => ("a TFLite (TensorFlow Lite) model", ORIGINAL),
        [_, _, _, _, 0, 0, 0, 0, b'{', b'"', ..] => ("a safetensors file", TENSORFLOW_ONLY),
        _ if at(257, b"ustar") && has_tar_checksum(head) => ("a tar archive", UNPACK),
        _ if is_onnx(head) => ("an ONNX model", ORIGINAL),
        _ => return json(&text(head)?),
    })
}

/// Told apart by the names of their first members.
fn zip(head: &[u8]) -> (&'static str, &'static str) {
    let name = head.get(30..).unwrap_or_default();
    if contains(head, b"keras_version") || name.starts_with(b"metadata.json") {
        ("a Keras archive (.keras)", FROM_KERAS)
    } else if contains(head, b"data.pkl") {
        ("a PyTorch model", TENSORFLOW_ONLY)
    } else {
        ("a zip archive", UNPACK)
    }
}

/// A name in a graph could spell "ustar", but not also sum to the header's checksum.
fn has_tar_checksum(head: &[u8]) -> bool {
    const FIELD: std::ops::Range<usize> = 148..156;
    let Some(header) = head.get(..512) else { return false };
    let counted = |(index, &byte)| u32::from(if FIELD.contains(&index) { b' ' } else { byte });
    let digits = String::from_utf8_lossy(&header[FIELD]);
    u32::from_str_radix(digits.trim_matches(['\0', ' ']), 8)
        .is_ok_and(|stated| stated == header.iter().enumerate().map(counted).sum())
}

/// Both ONNX and SavedModel open with a version in field 1. A SavedModel's is 1, and ONNX was
/// released at 3. Then comes one of ONNX's fields 2 to 8: in 2, a producer's name, not a message.
fn is_onnx(head: &[u8]) -> bool {
    match head {
        [0x08, 3..=63, 0x12, len @ 0..0x80, rest @ ..] => rest
            .get(..usize::from(*len))
            .is_some_and(|name| name.iter().all(|byte| matches!(byte, b' '..=b'~'))),
        [0x08, 3..=63, 0x1a | 0x22 | 0x28 | 0x32 | 0x3a | 0x42, ..] => true,
        _ => false,
    }
}

fn json(text: &[u8]) -> Option<(&'static str, &'static str)> {
    // MLIR text may open with `{-#`, and no text format opens with a brace and a quote.
    let inside = text.strip_prefix(b"[").unwrap_or(text).trim_ascii_start().strip_prefix(b"{")?;
    inside.trim_ascii_start().starts_with(b"\"").then(|| {
        if contains(text, b"\"modelTopology\"") || contains(text, b"\"weightsManifest\"") {
            ("a TensorFlow.js model in JSON", ORIGINAL)
        } else if contains(text, b"\"class_name\"") {
            ("the JSON configuration of a Keras model", FROM_KERAS)
        } else {
            ("a JSON document, perhaps a server's error message", TENSORFLOW_ONLY)
        }
    })
}

/// `head` as text without its leading space, unless it is binary. A GraphDef opens with a newline
/// and a length that can be any character, but a control character soon follows.
fn text(head: &[u8]) -> Option<Vec<u8>> {
    let text = decode_text(head);
    if text.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()) {
        return None;
    }
    Some(text.trim_ascii_start().to_vec())
}

fn contains(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tar() -> Vec<u8> {
        let mut header = vec![0; 512];
        header[0] = b'm';
        header[257..262].copy_from_slice(b"ustar");
        header[148..155].copy_from_slice(b"001634\0");
        header
    }

    #[test]
    fn each_stranger_is_named() {
        let keras = [&b"PK\x03\x04"[..], &[0; 26], b"metadata.json"].concat();
        let cases: &[(&[u8], &str)] = &[
            (b"", "empty"),
            (&[0; 64], "zeros"),
            (b"version https://git-lfs.github.com/spec/v1\r\noid sha256:a1\r\nsize 9\r\n", "LFS"),
            (b"\n\n<!DOCTYPE html>\n<html>", "HTML"),
            (b"<?xml version=\"1.0\"?><Error>", "XML"),
            (b"{\n  \"error\": 404}", "JSON"),
            (b"\x89HDF\r\n\x1a\n\0", "HDF5"),
            (&keras, "Keras"),
            (b"PK\x03\x04", "zip"),
            (&tar(), "tar"),
            (b"\x1c\0\0\0TFL3", "TFLite"),
            (b"\x08\x08\x12\x07pytorch\x1a\x032.1", "ONNX"),
            (b"\x08\x07\x3a\x03\x12\x01g", "ONNX"),
            (b"\x83\xafp\xd1\r\x88J?", "chunked"),
            (b"\x40\0\0\0\0\0\0\0{\"w\":", "safetensors"),
        ];
        for (head, word) in cases {
            assert!(identify(head).is_some_and(|error| error.message().contains(word)), "{word}");
        }
    }

    #[test]
    fn tensorflow_files_that_look_like_strangers_pass() {
        let named_ustar = [&b"\n\xff\x07\n\xf0\x07"[..], &[b'a'; 251], b"ustar", &[b'a'; 400]];
        let cases: &[&[u8]] = &[
            b"\n\x0c\n\x04TFL3\x12\x04NoOp",
            b"\n{\n\"abcdefghijklmnopqrstuvwxyzabcdefgh\x12\x04NoOp",
            b"\n<\n\x05<html\x12\x04NoOp",
            &named_ustar.concat(),
            b"\x08\x01\x12\x07\n\x05\x22\x03gpu",
            b"\0\0\x06\x08\x01\x1a\x02\x08\x01",
            b"# <html> {\"a\"\nnode { name: \"x\" }",
            b"{-# dialect_resources: {} #-}",
            b"\xff\xfen\0o\0d\0e\0",
        ];
        for head in cases {
            assert!(identify(head).is_none(), "{}", head.escape_ascii());
        }
    }
}
