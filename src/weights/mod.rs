//! A model's weights by name, each read when it is asked for.

mod listing;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use graphfrost_base::{IndexMap, InputFile, Reads, Result, did_you_mean, err, quoted};
use graphfrost_checkpoint::Checkpoint;
use graphfrost_export::weights::npz;
use graphfrost_import::Request;
use graphfrost_ir::{DType, Shape, Tensor};

/// The weights of a model or a checkpoint, as [`ExportFormat::Npz`](crate::ExportFormat::Npz) holds
/// them. They stay on disk until they are read, which any number of threads may do at once.
///
/// They are the whole checkpoint, under the names that [`inspect`](crate::inspect()) shows and with
/// partitions joined, or else the float constants of a graph that has none. A tensor whose dtype
/// NumPy lacks is not among them, but for `bfloat16`, which is read as `float32`.
///
/// ```
/// let weights = graphfrost::Weights::open("fixtures/dense/model")?;
/// let bias = weights.get("head/bias").unwrap();
/// assert_eq!((bias.numpy_dtype(), bias.shape()), ("<f4", &[3][..]));
///
/// let mut bytes = vec![0; bias.byte_len() as usize];
/// weights.read_into("head/bias", &mut bytes)?;
/// # Ok::<(), graphfrost::Error>(())
/// ```
pub struct Weights {
    /// Of every dtype, since each format leaves out others.
    pub(crate) all: IndexMap<String, Entry>,
    pub(crate) checkpoint: Option<Checkpoint>,
    pub(crate) graph: Option<Arc<InputFile>>,
    pub(crate) reads: Reads,
    /// What was chosen on the user's behalf.
    pub(crate) notes: Vec<String>,
}

pub(crate) struct Entry {
    pub dtype: DType,
    pub shape: Shape,
    source: Source,
}

enum Source {
    /// Its key in the checkpoint, whose shards are opened only when they are needed.
    Saved(String),
    Constant(Tensor),
}

/// What is known of one of the [`Weights`] without reading it.
#[derive(Clone, Copy, Debug)]
pub struct Weight<'a> {
    name: &'a str,
    numpy_dtype: &'static str,
    shape: &'a [i64],
    byte_len: u64,
}

impl Weights {
    /// Lists the weights of any model, or of a checkpoint named by its prefix, any of its files or
    /// its folder.
    pub fn open(path: impl AsRef<Path>) -> crate::Result<Self> {
        Ok(Self::open_with(path.as_ref(), &Request::default())?)
    }

    /// Each weight, in the order of the `.npz` file.
    pub fn iter(&self) -> impl Iterator<Item = Weight<'_>> {
        self.all.iter().filter_map(|(name, entry)| Weight::of(name, entry))
    }

    /// The weight with this name, if there is one.
    pub fn get(&self, name: &str) -> Option<Weight<'_>> {
        self.all.get_key_value(name).and_then(|(name, entry)| Weight::of(name, entry))
    }

    /// Fills `buffer`, which must be [`Weight::byte_len`] long, with a weight's elements in row-major
    /// order, and verifies their checksum. A damaged weight does not keep another from being read.
    pub fn read_into(&self, name: &str, buffer: &mut [u8]) -> crate::Result<()> {
        let Some(weight) = self.get(name) else {
            let error = err!(Usage, "there is no weight {}", quoted(name));
            let near = did_you_mean(name, self.iter().map(Weight::name));
            return Err(near.into_iter().fold(error, |error, near| error.help(near)).into());
        };
        let (needed, given) = (weight.byte_len, buffer.len() as u64);
        if given != needed {
            let name = quoted(name);
            return Err(
                err!(Usage, "{name} takes {needed} bytes, but the buffer has {given}").into()
            );
        }
        let tensor = npz::stored(self.tensor(&self.all[name])?)?;
        tensor.reader().read(buffer)?;
        Ok(tensor.files().iter().try_for_each(|file| file.check_unchanged())?)
    }

    pub(crate) fn tensor(&self, entry: &Entry) -> Result<Tensor> {
        match &entry.source {
            Source::Saved(key) => self.checkpoint.as_ref().expect("the key is its own").tensor(key),
            Source::Constant(tensor) => Ok(tensor.clone()),
        }
    }
}

impl fmt::Debug for Weights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl<'a> Weight<'a> {
    fn of(name: &'a str, Entry { dtype, shape, .. }: &'a Entry) -> Option<Self> {
        let numpy_dtype = npz::type_string(*dtype)?;
        let byte_len = shape.element_count()? * npz::stored_dtype(*dtype).width()? as u64;
        Some(Self { name, numpy_dtype, shape: shape.dims()?, byte_len })
    }

    /// Its key in the `.npz` file.
    pub fn name(self) -> &'a str {
        self.name
    }

    /// NumPy's string for the type of its elements, such as `<f4`. They are always little-endian.
    pub fn numpy_dtype(self) -> &'static str {
        self.numpy_dtype
    }

    /// Its sizes, which are all known. A scalar has none.
    pub fn shape(self) -> &'a [i64] {
        self.shape
    }

    /// The size of the buffer that [`Weights::read_into`] needs.
    pub fn byte_len(self) -> u64 {
        self.byte_len
    }
}
