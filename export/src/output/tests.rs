use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use graphfrost_base::ErrorKind;
use graphfrost_ir::DType;
use graphfrost_ir::tensor::Crc32c;
use tempfile::{TempDir, tempdir};

use super::*;

const QUIET: Progress<'_> = &|_, _| {};

fn put(outputs: &mut Outputs, path: &Path, text: &str) -> Result<()> {
    outputs.message(path, &Rope::from(text.as_bytes().to_vec()), QUIET)
}

fn write(path: &Path, text: &str) -> Result<()> {
    let mut outputs = Outputs::new();
    put(&mut outputs, path, text)?;
    outputs.commit()
}

/// Every entry under `folder`, hidden ones too, with each file's text.
fn listing(folder: &TempDir) -> Vec<String> {
    let entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    let line = |path: PathBuf| {
        let name = path.strip_prefix(folder).unwrap().to_string_lossy().replace('\\', "/");
        fs::read_to_string(&path).map_or(name.clone(), |text| format!("{name}={text}"))
    };
    entries.map(|entry| line(entry.unwrap().into_path())).collect()
}

/// A rope of stored tensors of `sizes`, with a byte of their file changed at `damage`.
fn stored_rope(path: &Path, sizes: &[usize], damage: Option<usize>) -> Rope {
    let total: usize = sizes.iter().sum();
    let sound = (0..=250).collect::<Vec<u8>>().repeat(total / 251 + 1);
    let mut bytes = sound.clone();
    damage.inspect(|&at| bytes[at] ^= 1);
    fs::write(path, bytes).unwrap();
    let (file, mut rope, mut at) = (InputFile::open(path).unwrap(), Rope::new(), 0);
    for &size in sizes {
        let (crc, name) = (Some(Crc32c::of(&sound[at..][..size]).masked()), format!("w{size}"));
        let (dims, offset, len) = ([size as i64], at as u64, size as u64);
        let tensor = Tensor::in_file(DType::UINT8, &dims, file.clone(), offset, len, crc, &name);
        rope.bytes().extend(name.bytes());
        rope.elements(&tensor.unwrap(), None);
        at += size;
    }
    rope
}

#[test]
fn threads_write_what_the_rope_holds() {
    let folder = tempdir().unwrap();
    let mut rope = stored_rope(&folder.path().join("in"), &[3, 9 << 20, 70, 1 << 20], None);
    rope.elements(&Tensor::vector(&vec![5u8; 3 << 20]), None);
    rope.bytes().extend(vec![9; 5 << 20]);
    let (path, most, mut outputs) = (folder.path().join("out"), AtomicU64::new(0), Outputs::new());
    outputs.message(&path, &rope, &|done, _| _ = most.fetch_max(done, Relaxed)).unwrap();
    outputs.commit().unwrap();
    assert!(fs::read(path).unwrap() == rope.to_vec().unwrap());
    assert_eq!(most.into_inner(), rope.len());
}

#[test]
fn a_flipped_bit_names_its_tensor_and_leaves_the_old_output() {
    for (at, name) in [(10, "\"w70\""), (5 << 20, "\"w9437184\"")] {
        let (inputs, folder) = (tempdir().unwrap(), tempdir().unwrap());
        let rope = stored_rope(&inputs.path().join("in"), &[70, 9 << 20], Some(at));
        write(&folder.path().join("out"), "old").unwrap();
        let error = Outputs::new().message(&folder.path().join("out"), &rope, QUIET).unwrap_err();
        assert!(error.message().contains(name) && error.message().contains("checksum"), "{error}");
        assert_eq!(listing(&folder), ["out=old"]);
    }
}

#[test]
fn an_input_that_changes_stops_the_commit() {
    let (folder, mut outputs) = (tempdir().unwrap(), Outputs::new());
    let rope = stored_rope(&folder.path().join("in"), &[70], None);
    outputs.message(&folder.path().join("out"), &rope, QUIET).unwrap();
    fs::write(folder.path().join("in"), "new").unwrap();
    assert!(outputs.commit().unwrap_err().message().contains("changed"));
    assert_eq!(listing(&folder), ["in=new"]);
}

#[test]
fn an_output_may_replace_its_input() {
    let (folder, mut outputs) = (tempdir().unwrap(), Outputs::new());
    let path = folder.path().join("model");
    let rope = stored_rope(&path, &[70], None);
    let expected = rope.to_vec().unwrap();
    outputs.message(&path, &rope, QUIET).unwrap();
    outputs.commit().unwrap();
    assert_eq!(fs::read(path).unwrap(), expected);
}

/// Stages the folder `w` with one file, and the file `g`.
fn folder_and_file(root: &TempDir, text: &str) -> Result<Outputs> {
    let mut outputs = Outputs::new();
    outputs.folder(&root.path().join("w"))?;
    put(&mut outputs, &root.path().join(format!("w/{text}.bin")), text)?;
    put(&mut outputs, &root.path().join("g"), text)?;
    Ok(outputs)
}

#[test]
fn a_folder_and_a_file_appear_together_or_not_at_all() {
    let root = tempdir().unwrap();
    folder_and_file(&root, "a").unwrap().commit().unwrap();
    drop(folder_and_file(&root, "b").unwrap());
    assert_eq!(listing(&root), ["g=a", "w", "w/a.bin=a"]);
    folder_and_file(&root, "c").unwrap().commit().unwrap();
    assert_eq!(listing(&root), ["g=c", "w", "w/c.bin=c"]);
}

#[test]
fn a_failed_rename_takes_back_the_earlier_ones() {
    let root = tempdir().unwrap();
    folder_and_file(&root, "a").unwrap().commit().unwrap();
    let outputs = folder_and_file(&root, "b").unwrap();
    fs::remove_file(root.path().join("g")).unwrap();
    fs::create_dir(root.path().join("g")).unwrap();
    outputs.commit().unwrap_err();
    assert_eq!(listing(&root), ["g", "w", "w/a.bin=a"]);
}

#[test]
fn a_kept_file_outlives_its_folder_unless_a_new_one_has_its_name() {
    let root = tempdir().unwrap();
    folder_and_file(&root, "a").unwrap().commit().unwrap();
    fs::write(root.path().join("w/b.bin"), "old").unwrap();
    let mut outputs = folder_and_file(&root, "b").unwrap();
    for file in &["w/a.bin", "w/b.bin"] {
        outputs.keep(&root.path().join(file));
    }
    outputs.commit().unwrap();
    assert_eq!(listing(&root), ["g=b", "w", "w/a.bin=a", "w/b.bin=b"]);
}

#[test]
fn a_folder_is_locked_until_the_lock_is_dropped() {
    let root = tempdir().unwrap();
    let lock = folder_and_file(&root, "a").unwrap().lock().unwrap();
    let refusal = system::try_lock_folder(root.path()).unwrap_err();
    assert_eq!(refusal.kind(), io::ErrorKind::WouldBlock);
    drop(lock);
    system::try_lock_folder(root.path()).unwrap();
}

#[test]
fn a_folder_cannot_swallow_an_earlier_output() {
    let (root, mut outputs) = (tempdir().unwrap(), Outputs::new());
    put(&mut outputs, &root.path().join("g"), "a").unwrap();
    assert_eq!(outputs.folder(root.path()).unwrap_err().kind(), ErrorKind::Usage);
}

#[test]
fn a_missing_parent_and_a_folder_in_the_way_are_named() {
    let root = tempdir().unwrap();
    let error = write(&root.path().join("nowhere/g"), "a").unwrap_err();
    assert!(error.message().contains("nowhere\" does not exist"), "{error}");
    assert_eq!(write(root.path(), "a").unwrap_err().kind(), ErrorKind::Usage);
}

#[test]
fn a_stream_that_fails_midway_leaves_nothing() {
    let root = tempdir().unwrap();
    let failing = |out: &mut dyn Write| -> Result<()> {
        out.write_all(&vec![0; 1 << 20]).unwrap();
        Err(err!(Invalid, "midway"))
    };
    Outputs::new().stream(&root.path().join("g"), failing).unwrap_err();
    assert_eq!(listing(&root), [""; 0]);
}

#[cfg(unix)]
#[test]
fn a_symlink_is_followed_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let root = tempdir().unwrap();
    let (link, real) = (root.path().join("link"), root.path().join("real"));
    symlink("real", &link).unwrap();
    write(&link, "a").unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    write(&link, "b").unwrap();
    assert!(link.is_symlink());
    assert_eq!(listing(&root), ["link=b", "real=b"]);
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[cfg(target_os = "linux")]
#[test]
fn a_pipe_is_written_in_place_and_in_order() {
    use std::io::Read;
    use std::os::fd::AsRawFd;
    let folder = tempdir().unwrap();
    let rope = stored_rope(&folder.path().join("in"), &[9 << 20], None);
    let (mut reader, writer) = io::pipe().unwrap();
    let reading = std::thread::spawn(move || {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).map(|_| bytes)
    });
    let path = PathBuf::from(format!("/dev/fd/{}", writer.as_raw_fd()));
    Outputs::new().message(&path, &rope, QUIET).unwrap();
    drop(writer);
    assert!(reading.join().unwrap().unwrap() == rope.to_vec().unwrap());
    assert!(is_standard_output(Path::new("/dev/stdout")));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_named() {
    let error = write(Path::new("/dev/full"), "a").unwrap_err();
    assert!(error.message().contains("disk is full"), "{error}");
}

#[test]
fn an_interruption_keeps_the_old_output() {
    let (folder, interrupt) = (tempdir().unwrap(), Interrupt::default());
    let path = folder.path().join("out");
    write(&path, "old").unwrap();
    let mut outputs = Outputs::new();
    put(&mut outputs, &path, "new").unwrap();
    interrupt.raise();
    assert!(interrupt.watch(|| outputs.commit()).is_err());
    assert!(interrupt.watch(|| put(&mut Outputs::new(), &path, "newer")).is_err());
    assert_eq!(listing(&folder), ["out=old"]);
}
