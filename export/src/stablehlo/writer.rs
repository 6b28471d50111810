//! Builds the module's text, with holes where its weights go.

use std::fmt::Write;

use graphfrost_base::{HashMap, IndexSet, Result};
use graphfrost_ir::{DType, Frame, Tensor};
use graphfrost_portable::{Graph, Origin, Region, Value};

use super::syntax::{Shaped, element, joined, readable, string};
use crate::Rope;

/// A value of the module.
#[derive(Clone)]
pub struct Ssa {
    pub name: String,
    pub ty: Shaped,
}

pub struct Writer<'g> {
    pub graph: &'g Graph,
    /// The graph's constants, which come first in the function so that any region can use them.
    pub constants: Rope,
    pub body: String,
    values: HashMap<Value, Ssa>,
    names_made: usize,
    depth: usize,
    pub locations: IndexSet<String>,
    /// The index of the location of the node that is being written.
    location: usize,
}

impl<'g> Writer<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        Self {
            graph,
            constants: Rope::new(),
            body: String::new(),
            values: HashMap::default(),
            names_made: 0,
            depth: 2,
            locations: IndexSet::default(),
            location: 0,
        }
    }

    /// Gives what is written next the node's name and its call stack, innermost frame first.
    pub fn locate(&mut self, origin: &Origin) {
        let frames = origin.location.iter().flat_map(|location| location.stack.iter().rev());
        let place = |it: &Frame| {
            let place = format!("{}:{}:{}", string(&it.file), it.line, it.column);
            if it.function.is_empty() {
                place
            } else {
                format!("{}({place})", string(&it.function))
            }
        };
        let stack =
            frames.map(place).reduce(|caller, callee| format!("callsite({callee} at {caller})"));
        let name = string(&origin.name);
        self.location =
            self.locations.insert_full(stack.map_or(name.clone(), |it| format!("{name}({it})"))).0;
    }

    pub fn nodes(&mut self, region: &Region) -> Result<()> {
        let outer = self.location;
        for node in region.nodes.iter().map(|&node| &self.graph[node]) {
            self.locate(&node.origin);
            let results = self.lower(node)?;
            self.values.extend(node.results.iter().copied().zip(results));
        }
        self.location = outer;
        Ok(())
    }

    pub fn ty(&self, value: Value) -> Shaped {
        Shaped::new(
            self.graph.dtype(value),
            self.graph.ty(value).dims().expect("sizes were checked"),
        )
    }

    pub fn fresh(&mut self, ty: Shaped) -> Ssa {
        self.names_made += 1;
        Ssa { name: format!("%v{}", self.names_made), ty }
    }

    pub fn bind(&mut self, value: Value, ssa: Ssa) {
        self.values.insert(value, ssa);
    }

    pub fn value(&mut self, value: Value) -> Result<Ssa> {
        if let Some(tensor) = self.graph.tensor(value)
            && !self.values.contains_key(&value)
        {
            let (outer, ssa) = (self.location, self.fresh(self.ty(value)));
            self.locate(&self.graph.producer(value).origin);
            self.constants
                .bytes()
                .extend(format!("    {} = stablehlo.constant ", ssa.name).bytes());
            put_dense(&mut self.constants, tensor)?;
            self.constants.bytes().extend(format!(" loc(#loc{})\n", self.location).bytes());
            self.location = outer;
            self.bind(value, ssa);
        }
        Ok(self.values[&value].clone())
    }

    pub fn values(&mut self, values: &[Value]) -> Result<Vec<Ssa>> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn start_line(&mut self, text: &str) {
        write!(self.body, "{:1$}{text}", "", 2 * self.depth).expect("a string takes any text");
    }

    /// Writes a line that ends with the node's location.
    pub fn line(&mut self, text: &str) {
        self.start_line(&format!("{text} loc(#loc{})\n", self.location));
    }

    /// Writes an op with one result, whose text after the `=` is given whole.
    pub fn assign(&mut self, text: &str, ty: Shaped) -> Ssa {
        let result = self.fresh(ty);
        self.line(&format!("{} = {text}", result.name));
        result
    }

    /// Writes `stablehlo.OP operands, attributes : types`, as most ops are spelled.
    pub fn op(&mut self, op: &str, operands: &[&Ssa], attributes: &str, ty: Shaped) -> Ssa {
        let (names, types) =
            (joined(operands.iter().map(|it| &it.name)), joined(operands.iter().map(|it| &it.ty)));
        self.assign(&format!("stablehlo.{op} {names}{attributes} : ({types}) -> {ty}"), ty.clone())
    }

    /// Writes an op in the generic form. `regions` writes each of its regions with [`Self::region`].
    pub fn generic(
        &mut self,
        op: &str,
        operands: &[&Ssa],
        attributes: &str,
        types: Vec<Shaped>,
        regions: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Vec<Ssa>> {
        let results = Vec::from_iter(types.into_iter().map(|ty| self.fresh(ty)));
        let (names, types) =
            (joined(operands.iter().map(|it| &it.name)), joined(operands.iter().map(|it| &it.ty)));
        self.start_line(&format!(
            "{} = \"stablehlo.{op}\"({names})",
            joined(results.iter().map(|it| &it.name))
        ));
        let start = self.body.len();
        regions(self)?;
        let close = if self.body.len() > start { ")" } else { "" };
        let attributes =
            if attributes.is_empty() { String::new() } else { format!(" {{{attributes}}}") };
        let given = joined(results.iter().map(|it| &it.ty));
        self.body +=
            &format!("{close}{attributes} : ({types}) -> ({given}) loc(#loc{})\n", self.location);
        Ok(results)
    }

    pub fn region(
        &mut self,
        params: &[Shaped],
        build: impl FnOnce(&mut Self, &[Ssa]) -> Result<Vec<Ssa>>,
    ) -> Result<()> {
        self.body += if self.body.ends_with('}') { ", {\n" } else { " ({\n" };
        let params = Vec::from_iter(params.iter().map(|ty| self.fresh(ty.clone())));
        if !params.is_empty() {
            self.start_line(&format!(
                "^bb0({}):\n",
                joined(params.iter().map(|it| format!("{}: {}", it.name, it.ty)))
            ));
        }
        self.depth += 1;
        let results = build(self, &params)?;
        self.finish("stablehlo.return", &results);
        self.depth -= 1;
        self.start_line("}");
        Ok(())
    }

    pub fn finish(&mut self, op: &str, results: &[Ssa]) {
        let (names, types) =
            (joined(results.iter().map(|it| &it.name)), joined(results.iter().map(|it| &it.ty)));
        self.line(&if results.is_empty() {
            op.to_owned()
        } else {
            format!("{op} {names} : {types}")
        });
    }

    /// A tensor that is one number throughout.
    pub fn filled(&mut self, ty: Shaped, number: f64) -> Result<Ssa> {
        let raw = ty.dtype.nearest(number)?;
        let text = if ty.is_empty() { String::new() } else { element(ty.dtype, &raw) };
        Ok(self.assign(&format!("stablehlo.constant dense<{text}> : {ty}"), ty))
    }

    pub fn scalar(&mut self, dtype: DType, number: f64) -> Result<Ssa> {
        self.filled(Shaped::new(dtype, []), number)
    }
}

/// Appends `dense<...> : type`. A weight stays on disk, and is spelled in hexadecimal as it is copied.
pub fn put_dense(rope: &mut Rope, tensor: &Tensor) -> Result<()> {
    rope.bytes().extend(b"dense<");
    if let Some(text) = readable(tensor) {
        rope.bytes().extend(text.bytes());
    } else if tensor.dtype() == DType::BOOL {
        // Releases of MLIR differ in how they pack flags into hexadecimal.
        put_flags(rope.bytes(), &tensor.values()?, tensor.dims());
    } else {
        // Two digits for each byte make an element of twice the width.
        let doubled = match tensor.dtype().width() {
            Some(1) => DType::UINT16,
            Some(2) => DType::UINT32,
            Some(4) => DType::UINT64,
            _ => DType::COMPLEX128,
        };
        rope.bytes().extend(b"\"0x");
        rope.elements(&tensor.converted(doubled, |_, raw, text| put_digits(raw, text))?, None);
        rope.bytes().push(b'"');
    }
    rope.bytes().extend(format!("> : {}", Shaped::new(tensor.dtype(), tensor.dims())).bytes());
    Ok(())
}

fn put_digits(raw: &[u8], text: &mut [u8]) {
    let digit = |nibble: u8| nibble + if nibble < 10 { b'0' } else { b'A' - 10 };
    for (&byte, pair) in raw.iter().zip(text.as_chunks_mut::<2>().0) {
        *pair = [digit(byte >> 4), digit(byte & 15)];
    }
}

fn put_flags(text: &mut Vec<u8>, flags: &[bool], dims: &[i64]) {
    let Some((&len, inner)) = dims.split_first() else {
        return text.extend(flags[0].to_string().bytes());
    };
    for (index, row) in flags.chunks(flags.len() / len as usize).enumerate() {
        text.push(if index == 0 { b'[' } else { b',' });
        put_flags(text, row, inner);
    }
    text.push(b']');
}
