//! The error for variables that could not be frozen, with a `--set` that would help if there is one.

use graphfrost_base::{Error, Result, count, err, escaped, listing, quoted};
use graphfrost_ir::variable::VariableId;
use graphfrost_ir::{Builder, DType, Module, Node, Tensor, Type};
use graphfrost_ops::{Trait, row};

use super::Input;
use super::settle::Settler;
use super::written::{WrittenVariables, check_no_stray_access, remaining, untraceable};
use crate::Context;
use crate::analysis::effects::Effect;
use crate::analysis::resources::{Access, FunctionResources, Resource, Resources};

impl WrittenVariables<'_> {
    /// Fails if any variable is left.
    pub fn refuse(&self, module: &Module) -> Result<()> {
        let mut remaining = remaining(module);
        if remaining.is_empty() {
            return check_no_stray_access(module);
        }
        remaining.retain(|variable, _| !self.starts.is_spared(variable));
        if remaining.is_empty() {
            return Ok(());
        }
        let resources = Resources::of(module)?;
        let facts = &resources[module.graph_id()];
        self.check_starts(module, facts, &remaining)?;
        let written: Vec<_> = remaining
            .keys()
            .filter(|variable| facts.writer(&(*variable).into()).is_some())
            .collect();
        match written.split_first() {
            Some((first, others)) => Err(self.written(module, facts, first, others)),
            None => Err(untraceable(
                module,
                remaining[0],
                "hands out a variable's handle, so that it cannot be frozen",
            )),
        }
    }

    fn written(
        &self,
        module: &Module,
        facts: &FunctionResources,
        variable: &VariableId,
        others: &[&VariableId],
    ) -> Error {
        let resource = Resource::from(variable);
        let is_write = |access: &&Access| access.effect.may_write() && access.resource == resource;
        let access = facts.accesses.iter().find(is_write).expect("the variable has a writer");
        let name = if variable.is_anonymous() {
            "an anonymous variable".into()
        } else {
            format!("variable {}", quoted(&self.starts.label(variable)))
        };
        let subject = self.signature.map_or("the graph".into(), |signature| {
            format!("signature {}", quoted(&signature.key))
        });
        let (graph, writer) = (module.graph_body(), &module[access.origin.func]);
        let (verb, noun) = if row(writer.op(access.origin.node)).is(Trait::ChangesInPlace) {
            ("may write", "its buffer is changed in place")
        } else if access.effect == Effect::Unknown {
            ("may write", "its handle is taken")
        } else {
            ("writes", "written")
        };

        let mut error = err!(WrittenVariable, "cannot freeze {name}: {subject} {verb} to it")
            .note(format!("{noun} by {}", writer.describe(access.origin.node)));
        error = writer.blame(access.origin.node, error);
        if access.origin.func != module.graph_id() {
            error = error.note(format!("reached through {}", graph.describe(access.node)));
        }
        if !others.is_empty() {
            let names = listing(others.iter().map(|variable| self.starts.label(variable)));
            error = error.note(format!(
                "the same goes for {}: {names}",
                count(others.len(), "more variable")
            ));
        }
        error.help(match self.flags_that_stop_writes(module) {
            Some(flags) => format!("pass {flags}, which leaves nothing written; or, to keep the writes, --mutable keep or --mutable promote"),
            None => "export the model with training=False, or pass --mutable keep or --mutable promote".into(),
        })
    }

    /// Finds a `--set` that would do by trying it: each flag among the inputs alone, then all at once.
    fn flags_that_stop_writes(&self, module: &Module) -> Option<String> {
        const MOST_FLAGS: usize = 8;
        let graph = module.graph_body();
        let choices = |input: &Input| flag_values(graph.ty(graph.result(input.param, 0)));
        let flags = self.inputs.iter().filter_map(|input| Some((input, choices(input)?)));
        let flags: Vec<_> = flags.take(MOST_FLAGS).collect();
        let alone = (0..2).flat_map(|choice| {
            flags.iter().map(move |(input, values)| vec![(*input, &values[choice])])
        });
        let together = (flags.len() > 1)
            .then(|| flags.iter().map(|(input, values)| (*input, &values[0])).collect());
        let trial = alone.chain(together).find(|trial| {
            self.freezes_with(
                module.clone(),
                trial.iter().map(|&(input, (_, value))| (input, value)),
            )
        })?;
        let spelled =
            trial.iter().map(|(input, (text, _))| format!("--set {}={text}", escaped(&input.key)));
        Some(spelled.collect::<Vec<_>>().join(" "))
    }

    fn freezes_with<'t>(
        &self,
        mut module: Module,
        trial: impl Iterator<Item = (&'t Input, &'t Tensor)>,
    ) -> bool {
        let id = module.graph_id();
        let graph = &mut module[id];
        for (input, value) in trial {
            let constant =
                Builder::new(graph, graph.start(), Node::default()).constant(value.clone());
            graph.replace_all_uses(graph.result(input.param, 0), constant);
        }
        Settler::new(self.starts, true).settle(&mut module, &mut Context::default()).is_ok()
            && remaining(&module).is_empty()
    }
}

/// Off and then on, as text and as a tensor, if an input of this type could be a flag.
fn flag_values(ty: &Type) -> Option<[(&'static str, Tensor); 2]> {
    let is_single = ty.shape.rank().is_none() || ty.shape.element_count() == Some(1);
    if !is_single {
        return None;
    }
    let dtype = ty.dtype?;
    let value = |text| Some((text, Tensor::parse(text, dtype, &ty.shape).ok()?));
    match dtype {
        DType::BOOL => Some([value("false")?, value("true")?]),
        DType::INT32 | DType::INT64 => Some([value("0")?, value("1")?]),
        _ => None,
    }
}
