//! Temporary folders, for tests that damage a fixture or write a model of their own.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;
use walkdir::WalkDir;

use crate::support::fixture;

pub struct Scratch(TempDir);

impl Scratch {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A copy of what is in a fixture's folder.
    pub fn of(name: &str) -> Self {
        let (copy, source) = (Self::empty(), fixture(name));
        let entries = WalkDir::new(&source).into_iter().map(|entry| entry.unwrap().into_path());
        for file in entries.filter(|path| path.is_file()) {
            let name = file.strip_prefix(&source).unwrap().to_str().unwrap();
            copy.write(name, fs::read(&file).unwrap());
        }
        copy
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn edit(&self, name: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = fs::read(self.path(name)).unwrap();
        change(&mut bytes);
        self.write(name, bytes);
    }
}
