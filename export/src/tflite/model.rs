//! A model's subgraphs and buffers as they are built, and their tables once they are whole.

use graphfrost_base::{HashMap, HashSet, IndexSet, Result};
use graphfrost_ir::tensor::Crc32c;
use graphfrost_ir::{DType, Tensor};

use super::flat::{self, Field, Table};
use super::schema::{self, Builtin};
use super::versions::version;
use crate::Rope;

/// A tensor's index in its subgraph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot(pub usize);

pub type Options = Vec<(&'static str, Field)>;

pub struct TensorInfo {
    pub name: String,
    pub dtype: DType,
    /// -1 where a size is not known.
    pub dims: Vec<i64>,
    pub contents: Option<Tensor>,
    /// For a quantized weight, the axis of its channels and the scale of each.
    pub scales: Option<(usize, Vec<f32>)>,
}

pub struct Operator {
    pub builtin: Builtin,
    /// An optional input that is left out is `None`.
    pub inputs: Vec<Option<Slot>>,
    pub outputs: Vec<Slot>,
    pub options: Options,
}

#[derive(Default)]
pub struct Subgraph {
    pub name: String,
    pub tensors: Vec<TensorInfo>,
    pub operators: Vec<Operator>,
    pub inputs: Vec<Slot>,
    pub outputs: Vec<Slot>,
}

#[derive(Default)]
pub struct Model {
    /// The first are those of the signatures, which are named after their keys.
    pub subgraphs: Vec<Subgraph>,
    pub signature_count: usize,
}

impl Model {
    pub fn encode(self) -> Result<Rope> {
        let mut tables =
            Tables { shares_by_contents: self.signature_count > 1, ..Tables::default() };
        let mut signatures = Vec::new();
        let mut subgraphs = Vec::new();
        for (index, mut subgraph) in self.subgraphs.into_iter().enumerate() {
            let kept = subgraph.prune();
            if index < self.signature_count {
                signatures.push(subgraph.signature(index, &kept));
            }
            subgraphs.push(tables.subgraph(subgraph, &kept)?);
        }
        let codes = tables.codes.iter().map(|&(code, version)| {
            let narrow = i8::try_from(code).unwrap_or(schema::PLACEHOLDER_FOR_GREATER_OP_CODES);
            let fields = [
                ("deprecated_builtin_code", Field::Byte(narrow)),
                ("version", Field::Int(version)),
                ("builtin_code", Field::Int(code)),
            ];
            Table::new(schema::OPERATOR_CODE, fields)
        });
        let is_large = flat::is_large(tables.buffers.iter());
        // The first buffer is empty, and stands for none.
        let filled = tables.buffers.into_iter().map(|tensor| vec![("data", Field::Weight(tensor))]);
        let buffers =
            [Vec::new()].into_iter().chain(filled).map(|it| Table::new(schema::BUFFER, it));
        let mut fields = vec![
            ("version", Field::Int(3)),
            ("operator_codes", Field::Tables(codes.collect())),
            ("subgraphs", Field::Tables(subgraphs)),
            ("description", Field::Text("graphfrost".into())),
            ("buffers", Field::Tables(buffers.collect())),
            ("signature_defs", Field::Tables(signatures)),
        ];
        if is_large {
            // This tells a verifier that the file goes on past the flatbuffer.
            let note =
                Table::new(schema::METADATA, [("name", Field::Text("buffer_location".into()))]);
            fields.push(("metadata", Field::Tables(vec![note])));
        }
        flat::encode(&Table::new(schema::MODEL, fields), "TFL3", is_large)
    }
}

impl Subgraph {
    /// Removes the operators that nothing uses, such as the wide form of a size that is only needed
    /// narrow. Returns the tensors that remain.
    fn prune(&mut self) -> IndexSet<Slot> {
        let mut needed = HashSet::<Slot>::from_iter(self.outputs.iter().copied());
        self.operators.reverse();
        self.operators.retain(|op| {
            let is_needed =
                op.outputs.is_empty() || op.outputs.iter().any(|it| needed.contains(it));
            if is_needed {
                needed.extend(op.inputs.iter().flatten());
            }
            is_needed
        });
        self.operators.reverse();
        let used =
            self.operators.iter().flat_map(|op| op.inputs.iter().flatten().chain(&op.outputs));
        self.inputs.iter().chain(used).chain(&self.outputs).copied().collect()
    }

    fn signature(&self, index: usize, kept: &IndexSet<Slot>) -> Table {
        let named = |slots: &[Slot]| {
            let entry = |&slot: &Slot| {
                let name = Field::Text(self.tensors[slot.0].name.clone());
                Table::new(
                    schema::TENSOR_MAP,
                    [("name", name), ("tensor_index", Field::Int(place(kept, Some(slot))))],
                )
            };
            Field::Tables(slots.iter().map(entry).collect())
        };
        let fields = [
            ("inputs", named(&self.inputs)),
            ("outputs", named(&self.outputs)),
            ("signature_key", Field::Text(self.name.clone())),
            ("subgraph_index", Field::Int(index as i32)),
        ];
        Table::new(schema::SIGNATURE_DEF, fields)
    }
}

fn place(kept: &IndexSet<Slot>, slot: Option<Slot>) -> i32 {
    slot.and_then(|slot| kept.get_index_of(&slot)).map_or(-1, |place| place as i32)
}

/// What all subgraphs share.
#[derive(Default)]
struct Tables {
    /// Each op's code with a version.
    codes: IndexSet<(i32, i32)>,
    buffers: Vec<Tensor>,
    by_address: HashMap<usize, usize>,
    by_checksum: HashMap<(u64, u32), usize>,
    /// Signatures are folded apart, so that one weight comes as several views.
    shares_by_contents: bool,
}

impl Tables {
    fn subgraph(&mut self, subgraph: Subgraph, kept: &IndexSet<Slot>) -> Result<Table> {
        let places =
            |slots: &[Slot]| Field::Ints(slots.iter().map(|&it| place(kept, Some(it))).collect());
        let mut operators = Vec::new();
        for op in subgraph.operators {
            let code = self.codes.insert_full((op.builtin.code, version(&op, &subgraph.tensors))).0;
            let mut fields = vec![
                ("opcode_index", Field::Int(code as i32)),
                ("inputs", Field::Ints(op.inputs.iter().map(|&it| place(kept, it)).collect())),
                ("outputs", places(&op.outputs)),
            ];
            if let Some(ty) = op.builtin.options {
                fields.push(("builtin_options_type", Field::Byte(ty.number as i8)));
                fields.push(("builtin_options", Field::Table(Table::new(ty, op.options))));
            }
            operators.push(Table::new(schema::OPERATOR, fields));
        }
        let tensors = kept.iter().map(|slot| self.tensor(&subgraph.tensors[slot.0]));
        let fields = [
            ("tensors", Field::Tables(tensors.collect::<Result<_>>()?)),
            ("inputs", places(&subgraph.inputs)),
            ("outputs", places(&subgraph.outputs)),
            ("operators", Field::Tables(operators)),
            ("name", Field::Text(subgraph.name)),
        ];
        Ok(Table::new(schema::SUB_GRAPH, fields))
    }

    fn tensor(&mut self, tensor: &TensorInfo) -> Result<Table> {
        let dims = super::to_int32(&tensor.dims)?;
        let mut fields = vec![
            // An unknown size starts as 1.
            ("shape", Field::Ints(dims.iter().map(|size| size.abs()).collect())),
            ("type", Field::Byte(schema::tensor_type(tensor.dtype)?)),
            ("name", Field::Text(tensor.name.clone())),
            ("has_rank", Field::flag(true)),
        ];
        if dims.contains(&-1) {
            fields.push(("shape_signature", Field::Ints(dims)));
        }
        if let Some(contents) = tensor.contents.as_ref().filter(|contents| !contents.is_empty()) {
            fields.push(("buffer", Field::Int(self.buffer(contents)? as i32 + 1)));
        }
        if let Some((axis, scales)) = &tensor.scales {
            let parameters = [
                ("scale", Field::Floats(scales.clone())),
                ("zero_point", Field::Longs(vec![0; scales.len()])),
                ("quantized_dimension", Field::Int(*axis as i32)),
            ];
            fields.push((
                "quantization",
                Field::Table(Table::new(schema::QUANTIZATION_PARAMETERS, parameters)),
            ));
        }
        Ok(Table::new(schema::TENSOR, fields))
    }

    fn buffer(&mut self, contents: &Tensor) -> Result<usize> {
        /// A tensor this small is as cheap to compare as to write.
        const SMALL_BYTES: u64 = 64;
        if let Some(&index) = self.by_address.get(&contents.address()) {
            return Ok(index);
        }
        let next = self.buffers.len();
        if self.shares_by_contents || contents.byte_len() <= SMALL_BYTES {
            let mut checksum = Crc32c::default();
            contents.for_each_chunk(|chunk| {
                checksum.update(chunk);
                Ok(())
            })?;
            let index =
                *self.by_checksum.entry((contents.byte_len(), checksum.masked())).or_insert(next);
            if index < next && self.buffers[index].same_contents(contents)? {
                return Ok(index);
            }
        }
        // The buffer keeps the tensor alive, and so its address its own.
        self.by_address.insert(contents.address(), next);
        self.buffers.push(contents.clone());
        Ok(next)
    }
}
