//! Functions, and ops in generic syntax.

use graphfrost_base::Result;
use graphfrost_ir::{
    Attr, Attrs, BlockId, BodyKind, FuncId, Function, NodeId, Table, ValueId, key, op,
};

use super::MlirPrinter;
use super::attrs::{AttrEntries, foreign, put_string_attr, unit};
use super::prepare::prepared;
use super::tokens::{put_name, put_string, put_type, put_types};
use crate::spelling::{CONTROL_TYPE, ENTRY_FUNCTION, GRADIENT, GRAPH};

impl MlirPrinter<'_> {
    pub(super) fn function(&mut self, id: FuncId) -> Result<()> {
        let func = &prepared(self.module, &self.module[id])?;
        (self.values, self.controls, self.counts) = (Table::default(), Table::default(), (0, 0));
        let mut entries = signature_entries(&func.attrs);
        let is_initializer = self.module.initializers.contains(func.name());
        if is_initializer && !func.is_exported() {
            // TensorFlow finds an initializer by the name that it is exported under.
            let name = format!("__tf_saved_model_session_initializer_{}", func.name());
            entries.retain(|(key, _)| key != key::EXPORTED_NAMES);
            entries.push((key::EXPORTED_NAMES.into(), Attr::strings([name])));
        }
        if self.module.graph == Some(id) && func.name() != "main" {
            entries.push((GRAPH.into(), unit()));
        }
        entries.extend(
            self.gradients.get(func.name()).map(|name| (GRADIENT.into(), Attr::func(name))),
        );
        if has_entry_function(func) {
            entries.push((ENTRY_FUNCTION.into(), entry_function(func)?));
        }

        self.line()?;
        self.text.push_str(if func.public || is_initializer {
            "func.func @"
        } else {
            "func.func private @"
        });
        put_name(&mut self.text, func.name());
        self.params(func, func.body())?;
        self.outputs(func)?;
        self.dict(" attributes ", entries)?;
        if func.nodes().next().is_some_and(|first| func.op(first) == op::EXTERNAL) {
            return Ok(());
        }
        self.open();
        match func.kind {
            BodyKind::Sequence => self.block(func, func.body())?,
            BodyKind::Graph => self.graph(func)?,
        }
        self.close();
        Ok(())
    }

    fn params(&mut self, func: &Function, block: BlockId) -> Result<()> {
        let is_named_elsewhere = has_entry_function(func);
        self.text.push('(');
        self.separated(func.block_params(block), |printer, &param| {
            let (value, name) = (func.result(param, 0), format!("%arg{}", printer.counts.0));
            printer.counts.0 += 1;
            put!(printer.text, "{name}: ");
            printer.values[value] = name;
            put_type(&mut printer.text, func.ty(value));
            if block == func.body() {
                printer.dict(" ", signature_entries(&func[param].attrs))?;
            }
            if !is_named_elsewhere {
                printer.location(&func[param]);
            }
            Ok(())
        })?;
        self.text.push(')');
        Ok(())
    }

    /// The types are those of the returned values, since MLIR allows no others.
    fn outputs(&mut self, func: &Function) -> Result<()> {
        let (open, close) = match func.outputs() {
            [] => return Ok(()),
            [only] if only.attrs.is_empty() => (" -> ", ""),
            _ => (" -> (", ")"),
        };
        self.text.push_str(open);
        self.separated(func.outputs().iter().zip(func.returned()), |printer, (output, &value)| {
            put_type(&mut printer.text, func.ty(value));
            printer.dict(" ", signature_entries(&output.attrs))
        })?;
        self.text.push_str(close);
        Ok(())
    }

    fn block(&mut self, func: &Function, block: BlockId) -> Result<()> {
        for node in func.block_nodes(block) {
            self.line()?;
            if self.define_results(func, node).1 {
                self.text.push_str(" = ");
            }
            self.op(func, node)?;
        }
        self.line()?;
        let end = func.terminator(block);
        let in_device_op = func.owner(block).map(|owner| func.op(owner).starts_with("tf_device."));
        match (func.op(end), in_device_op) {
            (_, None) => self.terminator("func.return", func, func.operands(end), &[]),
            (op::RETURN, Some(true)) | ("tf_device.return", _) => {
                self.terminator("tf_device.return", func, func.operands(end), &[])
            }
            (op::RETURN, _) => self.generic("tf.Yield", func, end, None),
            _ => self.op(func, end),
        }
    }

    /// Numbers a node, and prints `%3` or `%3:2` if it has results. Says both.
    pub(super) fn define_results(&mut self, func: &Function, node: NodeId) -> (usize, bool) {
        let (number, results) = (self.counts.1, func.results(node));
        self.counts.1 += usize::from(!results.is_empty() || func.kind == BodyKind::Graph);
        self.name_values(number, results);
        (number, !results.is_empty())
    }

    pub(super) fn name_values(&mut self, number: usize, values: &[ValueId]) {
        match values {
            [] => {}
            &[only] => {
                self.values[only] = format!("%{number}");
                put!(self.text, "%{number}");
            }
            _ => {
                for (index, &value) in values.iter().enumerate() {
                    self.values[value] = format!("%{number}#{index}");
                }
                put!(self.text, "%{number}:{}", values.len());
            }
        }
    }

    pub(super) fn op(&mut self, func: &Function, node: NodeId) -> Result<()> {
        let op = func.op(node);
        let name = if op.contains('.') { op.to_owned() } else { format!("tf.{op}") };
        self.generic(&name, func, node, None).map_err(|error| {
            if error.notes().len() > 1 {
                return error;
            }
            func.blame(node, error.note(format!("of {}", func.describe(node))))
        })
    }

    /// With `controls`, the op takes those tokens and gives one.
    pub(super) fn generic(
        &mut self,
        name: &str,
        func: &Function,
        node: NodeId,
        controls: Option<&[NodeId]>,
    ) -> Result<()> {
        put_string(&mut self.text, name);
        self.text.push('(');
        self.operands(func.operands(node), controls.unwrap_or_default());
        self.text.push(')');
        let listed = func[node].attrs.strings(key::PROPERTIES);
        let listed = graphfrost_base::HashSet::from_iter(listed);
        let (properties, attrs): (AttrEntries, _) =
            node_entries(&func[node].attrs).into_iter().partition(|(key, _)| listed.contains(key));
        if !properties.is_empty() {
            self.dict(" <", properties)?;
            self.text.push('>');
        }
        self.regions(func, node)?;
        self.dict(" ", attrs)?;
        self.text.push_str(" : (");
        self.types(func, func.operands(node), controls.map_or(0, <[_]>::len));
        let (results, tokens) = (func.results(node), usize::from(controls.is_some()));
        let is_bare = results.len() + tokens == 1;
        self.text.push_str(if is_bare { ") -> " } else { ") -> (" });
        self.types(func, results, tokens);
        self.text.push_str(if is_bare { "" } else { ")" });
        self.location(&func[node]);
        Ok(())
    }

    fn regions(&mut self, func: &Function, node: NodeId) -> Result<()> {
        if func.regions(node).is_empty() {
            return Ok(());
        }
        self.text.push_str(" (");
        self.separated(func.regions(node), |printer, &region| {
            printer.text.push('{');
            if !func.block_params(region).is_empty() {
                printer.line()?;
                printer.text.push_str("^bb0");
                printer.params(func, region)?;
                printer.text.push(':');
            }
            printer.indent += 2;
            printer.block(func, region)?;
            printer.close();
            Ok(())
        })?;
        self.text.push(')');
        Ok(())
    }

    pub(super) fn terminator(
        &mut self,
        name: &str,
        func: &Function,
        values: &[ValueId],
        controls: &[NodeId],
    ) -> Result<()> {
        self.text.push_str(name);
        if values.len() + controls.len() > 0 {
            self.text.push(' ');
            self.operands(values, controls);
            self.text.push_str(" : ");
            self.types(func, values, controls.len());
        }
        Ok(())
    }

    pub(super) fn operands(&mut self, values: &[ValueId], controls: &[NodeId]) {
        let values = values.iter().map(|&value| self.values[value].as_str());
        let controls = controls.iter().map(|&node| self.controls[node].as_str());
        self.text.push_str(&Vec::from_iter(values.chain(controls)).join(", "));
    }

    /// The types of `values`, and then of that many control tokens.
    pub(super) fn types(&mut self, func: &Function, values: &[ValueId], tokens: usize) {
        put_types(&mut self.text, values.iter().map(|&value| func.ty(value)));
        for index in values.len()..values.len() + tokens {
            put!(self.text, "{}{CONTROL_TYPE}", if index > 0 { ", " } else { "" });
        }
    }
}

pub(super) fn node_entries(attrs: &Attrs) -> AttrEntries {
    let shown = attrs.iter().filter(|(key, _)| *key != key::PROPERTIES);
    shown.map(|(key, attr)| (key.to_string(), attr.clone())).collect()
}

fn signature_entries(attrs: &Attrs) -> AttrEntries {
    let spelled = |key: &str| match key.strip_prefix('$') {
        Some(bare) => bare.to_owned(),
        None if key.contains('.') => key.to_owned(),
        None => format!("tf.{key}"),
    };
    attrs.iter().map(|(key, attr)| (spelled(key), attr.clone())).collect()
}

/// A function that came from text has one if it had one there, whatever names passes have added.
fn has_entry_function(func: &Function) -> bool {
    if func.is_from_text() {
        return func.has_entry_names();
    }
    let mut names = func.params().iter().map(|&param| &func[param].name);
    func.public
        && (names.any(|name| !name.is_empty())
            || func.outputs().iter().any(|output| !output.name.is_empty())
            || func.controls(func.ret()).len() > 0)
}

fn entry_function(func: &Function) -> Result<Attr> {
    let parsed = &func[func.ret()].attrs;
    let stated = parsed.str("$control_outputs").unwrap_or_default();
    // Text need not list every token that it fetches, and one that a pass added is no output.
    let listed =
        if func.is_from_text() { stated.split_terminator(',').count() } else { usize::MAX };
    let controls = func.controls(func.ret()).take(listed);
    let control_outputs = match func.kind {
        BodyKind::Graph => joined(controls.map(|node| func[node].name.as_str()), "control"),
        BodyKind::Sequence => stated.to_owned(),
    };
    let entries = [
        ("control_outputs", control_outputs),
        ("inputs", joined(func.params().iter().map(|&param| func[param].name.as_str()), "input")),
        ("outputs", joined(func.outputs().iter().map(|output| output.name.as_str()), "output")),
    ];
    let mut spelled = String::new();
    for (key, names) in entries {
        if !names.is_empty() || parsed.contains(&format!("${key}")) {
            spelled.extend([if spelled.is_empty() { "" } else { ", " }, key, " = "]);
            put_string_attr(&mut spelled, names.as_bytes())?;
        }
    }
    Ok(foreign(format!("{{{spelled}}}")))
}

/// `names` with commas between them, or nothing if all are missing.
fn joined<'n>(names: impl Iterator<Item = &'n str> + Clone, stem: &str) -> String {
    if names.clone().all(str::is_empty) {
        return String::new();
    }
    let complete = names.enumerate().map(|(index, name)| match name {
        "" => format!("{stem}_{index}"),
        name => name.replace(',', "_"),
    });
    Vec::from_iter(complete).join(",")
}
