//! The `metadata` of a `_TPUCompileMlir`: a binary `TPUCompileMetadataProto`. Only a few of its fields
//! are known here, and the others are kept as they are.

use graphfrost_base::{Error, Result, count, err};
use graphfrost_ir::{Attr, Function, NodeId};
use graphfrost_proto::wire::{self, Field, FieldReader, Value};

/// Fields of the metadata.
const ARGUMENTS: u32 = 1;
const CORES: u32 = 4;
/// Fields of an argument.
const SHARDING: u32 = 4;
const ENABLE_SHARDING: u32 = 6;
const RESULT_FOR_SHARDING: u32 = 8;
const UNRESTRICTED_LAYOUT: u32 = 9;
/// Fields of a sharding.
const SHARDING_KIND: u32 = 1;
const SHARDING_CORES: u32 = 4;

/// Of [`ENABLE_SHARDING`].
const ALLOWED: u64 = 2;
/// Of [`SHARDING_KIND`].
const ON_ONE_CORE: u64 = 1;
const TILED: u64 = 3;

pub struct Metadata {
    compile: NodeId,
    /// Every field but the arguments.
    rest: Message,
    arguments: Vec<Argument>,
}

/// What the metadata says of one of the program's arguments.
pub struct Argument {
    fields: Message,
    /// `None` if every core takes it.
    cores: Option<Vec<u64>>,
}

impl Metadata {
    pub fn of(func: &Function, compile: NodeId) -> Result<Self> {
        let bytes = func[compile].attrs.get("metadata").and_then(Attr::as_bytes);
        let decoded = bytes.and_then(|bytes| Self::decode(compile, bytes).ok());
        decoded.ok_or_else(|| misfit(func, compile, "is no TPUCompileMetadataProto"))
    }

    fn decode(compile: NodeId, bytes: &[u8]) -> Result<Self> {
        let (arguments, rest): (Vec<_>, _) =
            fields(bytes)?.into_iter().partition(|field| field.number == ARGUMENTS);
        let arguments = arguments.iter().map(|field| Argument::decode(field.bytes()));
        Ok(Self { compile, rest: Message::of(&rest), arguments: arguments.collect::<Result<_>>()? })
    }

    pub fn store(&self, func: &mut Function) {
        let mut bytes = Vec::new();
        for argument in &self.arguments {
            wire::put_bytes_field(&mut bytes, ARGUMENTS, &argument.fields.encode());
        }
        bytes.extend(self.rest.encode());
        func[self.compile].attrs.set("metadata", Attr::string(bytes));
    }

    pub fn cores(&self) -> u64 {
        self.rest.number(CORES)
    }

    /// For each operand of the execute on `core`, the position of its entry.
    pub fn entries_on(&self, core: u64) -> Vec<usize> {
        let cores = self.cores();
        let is_taken = |argument: &Argument| {
            cores == 1 || argument.cores.as_ref().is_none_or(|listed| listed.contains(&core))
        };
        (0..self.arguments.len())
            .filter(|&it| core < cores && is_taken(&self.arguments[it]))
            .collect()
    }

    /// The entry at `position`, which the execute's `operand` needs to have.
    pub fn entry(
        &mut self,
        func: &Function,
        position: Option<usize>,
        operand: usize,
    ) -> Result<&mut Argument> {
        let (compile, listed) = (self.compile, self.arguments.len());
        position.and_then(|position| self.arguments.get_mut(position)).ok_or_else(|| {
            let listed = count(listed, "argument");
            misfit(
                func,
                compile,
                &format!("lists {listed}, and none for operand {operand} of its execute"),
            )
        })
    }
}

fn misfit(func: &Function, compile: NodeId, problem: &str) -> Error {
    let error = err!(Invalid, "the metadata of {} {problem}", func.describe(compile));
    func.blame(compile, error).help("give it the metadata that TensorFlow made for this program")
}

impl Argument {
    fn decode(bytes: &[u8]) -> Result<Self> {
        let (own, mut kind, mut cores) = (fields(bytes)?, 0, Vec::new());
        for sharding in own.iter().filter(|field| field.number == SHARDING) {
            for field in fields(sharding.bytes())? {
                match (field.number, field.value) {
                    (SHARDING_KIND, Value::Varint(number)) => kind = number,
                    (SHARDING_CORES, Value::Varint(core)) => cores.push(core),
                    (SHARDING_CORES, Value::Bytes(packed)) => {
                        let mut reader = FieldReader::new(packed);
                        while !reader.is_empty() {
                            cores.push(reader.varint()?);
                        }
                    }
                    _ => {}
                }
            }
        }
        // A tiling that lists no cores describes them as a range, which covers them all.
        let is_listed = kind == ON_ONE_CORE || kind == TILED && !cores.is_empty();
        Ok(Self { fields: Message::of(&own), cores: if is_listed { Some(cores) } else { None } })
    }

    pub fn allows_sharding(&self) -> bool {
        self.fields.number(ENABLE_SHARDING) == ALLOWED
    }

    pub fn allow_sharding(&mut self) {
        self.fields.set(ENABLE_SHARDING, ALLOWED);
    }

    /// Says which of the program's results has the same sharding; -1 for none.
    pub fn set_result_for_sharding(&mut self, result: i64) {
        self.fields.set(RESULT_FOR_SHARDING, result as u64);
    }

    pub fn free_layout(&mut self) {
        self.fields.set(UNRESTRICTED_LAYOUT, 1);
    }
}

fn fields(bytes: &[u8]) -> Result<Vec<Field<'_>>> {
    FieldReader::new(bytes).collect()
}

/// The fields of a message in the order of their numbers, each whole and with its tag.
struct Message(Vec<(u32, Vec<u8>)>);

impl Message {
    fn of(fields: &[Field]) -> Self {
        let mut fields = Vec::from_iter(fields.iter().map(|it| (it.number, it.raw.to_vec())));
        fields.sort_by_key(|&(number, _)| number);
        Self(fields)
    }

    /// An integer field, which is 0 if it is left out.
    fn number(&self, number: u32) -> u64 {
        self.0.iter().rfind(|field| field.0 == number).and_then(|(_, raw)| varint(raw)).unwrap_or(0)
    }

    fn set(&mut self, number: u32, value: u64) {
        let mut raw = Vec::new();
        wire::put_varint_field(&mut raw, number, value);
        self.0.retain(|field| field.0 != number);
        self.0.insert(self.0.partition_point(|field| field.0 < number), (number, raw));
    }

    fn encode(&self) -> Vec<u8> {
        let fields = self.0.iter().map(|(_, raw)| raw);
        fields.filter(|raw| varint(raw) != Some(0)).flatten().copied().collect()
    }
}

fn varint(raw: &[u8]) -> Option<u64> {
    match FieldReader::new(raw).next()?.ok()?.value {
        Value::Varint(value) => Some(value),
        _ => None,
    }
}
