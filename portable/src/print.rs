//! The graph as text, for reading and for tests.

use std::fmt::{self, Write};

use graphfrost_base::{HashMap, escaped, quoted};

use crate::{Graph, Region, Value};

/// A constant with more elements is shown by its type alone.
const SHOWN_ELEMENTS: u64 = 8;

struct Printer<'g> {
    graph: &'g Graph,
    /// Values are numbered as they appear, so that one that was never needed leaves no gap.
    numbers: HashMap<Value, usize>,
}

impl fmt::Display for Graph {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inputs = Vec::from_iter(self.inputs.iter().map(|it| quoted(&it.name).to_string()));
        let outputs = Vec::from_iter(self.outputs.iter().map(|name| quoted(name).to_string()));
        write!(out, "graph {} -> {} ", inputs.join(", "), outputs.join(", "))?;
        Printer { graph: self, numbers: HashMap::default() }.region(out, &self.body, 0)?;
        writeln!(out)
    }
}

impl Printer<'_> {
    fn region(&mut self, out: &mut dyn Write, region: &Region, depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        writeln!(out, "({}) {{", self.define(&region.params))?;
        for node in region.nodes.iter().map(|&node| &self.graph[node]) {
            let (results, operands) = (self.define(&node.results), self.uses(&node.operands));
            write!(out, "{indent}  {results} = {:?} {operands}", node.op)?;
            for inner in &node.regions {
                out.write_char(' ')?;
                self.region(out, inner, depth + 1)?;
            }
            writeln!(out, "  // {}", escaped(&node.origin.name))?;
        }
        write!(out, "{indent}  return {}\n{indent}}}", self.uses(&region.results))
    }

    fn define(&mut self, values: &[Value]) -> String {
        let mut shown = Vec::new();
        for &value in values {
            shown.push(format!("%{}: {}", self.numbers.len(), self.ty(value)));
            self.numbers.insert(value, self.numbers.len());
        }
        shown.join(", ")
    }

    fn ty(&self, value: Value) -> String {
        let ty = self.graph.ty(value);
        let sizes =
            ty.sizes.iter().map(|size| size.known().map_or("?".into(), |it| it.to_string()));
        format!("{}[{}]", ty.dtype, Vec::from_iter(sizes).join(","))
    }

    fn uses(&self, values: &[Value]) -> String {
        let shown = values.iter().map(|&value| match self.numbers.get(&value) {
            Some(number) => format!("%{number}"),
            None => self.elements(value).unwrap_or_else(|| self.ty(value)),
        });
        Vec::from_iter(shown).join(", ")
    }

    fn elements(&self, value: Value) -> Option<String> {
        let tensor = self.graph.tensor(value).filter(|it| it.len() <= SHOWN_ELEMENTS)?;
        let (dtype, bytes) = (tensor.dtype(), tensor.bytes().ok()?);
        let elements =
            bytes.chunks(dtype.width()?).map(|raw| (dtype.widen(raw) as f32).to_string());
        let elements = Vec::from_iter(elements).join(" ");
        Some(if tensor.dims().is_empty() { elements } else { format!("[{elements}]") })
    }
}
