//! A digest of the generator, its input and its output. `graphfrost-proto` tests it.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// The files in `folder` with this extension, sorted.
pub fn files_in(folder: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    Ok(paths)
}

/// FNV-1a, which unlike the standard library's hasher is the same in every Rust release.
pub fn of_crate(root: &Path) -> io::Result<String> {
    let mut hash: u64 = 0xcbf2_9ce4_8422_2325;
    for (folder, extension) in [("schema", "proto"), ("codegen/src", "rs"), ("src/generated", "rs")]
    {
        for path in files_in(&root.join(folder), extension)? {
            // Git may check lines out with CRLF.
            for byte in fs::read(path)?.into_iter().filter(|&byte| byte != b'\r') {
                hash = (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
            }
        }
    }
    Ok(format!("{hash:016x}"))
}
