//! The inputs, outputs and state that callers see, and how a portable graph is given them.

use graphfrost_base::{HashMap, HashSet, Result, err, escaped, quoted};
use graphfrost_ir::{DType, FuncId, Function, NodeId};
use graphfrost_ops::Literal;
use graphfrost_portable::{Builder, Input, State, Value, channels_first};

use crate::node::require;
use crate::walk::{Translated, origin};

/// The names by which callers reach the parameters and results of a module's graph.
pub struct Interface {
    pub inputs: Vec<(NodeId, String)>,
    /// Each with its index among the graph's results.
    pub outputs: Vec<(usize, String)>,
    pub state: Vec<StateSlots>,
    pub state_form: StateForm,
    /// The names of the images that callers give or take with their channels first.
    pub channels_first: HashSet<String>,
    /// For each node that opens a table, a number that those of one table share.
    pub tables: HashMap<(FuncId, NodeId), usize>,
}

/// How a format holds a written variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StateForm {
    /// As an input whose default is its first value, and an output.
    InputWithDefault,
    /// As an input and an output of one shape. Its first value is another output.
    Input,
    /// As a variable of one shape.
    Variable,
}

/// A variable, by its index in [`Interface::inputs`], and those of its values among the graph's results.
pub struct StateSlots {
    pub variable: String,
    pub input: usize,
    pub next: usize,
    pub first: usize,
}

impl Interface {
    /// Adds each input, and gives the values of the parameters of `func`.
    pub(crate) fn declare_inputs(&self, b: &mut Builder, func: &Function) -> Result<Translated> {
        let mut values = Translated::default();
        for (index, (param, name)) in self.inputs.iter().enumerate() {
            let state = self.state.iter().find(|state| state.input == index);
            let first =
                state.and_then(|state| Literal::tensor_behind(func, func.returned()[state.first]));
            let (dtype, mut dims) =
                input_type(func, *param, name, first.as_ref().map(|it| it.dims().len()))?;
            if let Some(first) = first
                && self.state_form != StateForm::InputWithDefault
            {
                dims = first.dims().to_vec();
            }
            let input = Input { name: name.clone(), state: None };
            b.origin = origin(func, *param);
            let value = if self.channels_first.contains(name) {
                check_is_image(name, dims.len())?;
                let dims = Vec::from_iter(channels_first(4).into_iter().map(|axis| dims[axis]));
                let image = b.input(input, dtype, &dims);
                b.to_channels_last(image)?
            } else {
                b.input(input, dtype, &dims)
            };
            values[func.result(*param, 0)] = Some(value);
        }
        Ok(values)
    }

    /// Checks that the format can hold each variable, and marks its input. `result` gives a result
    /// of the module's graph by its index.
    pub(crate) fn attach_state(
        &self,
        b: &mut Builder,
        result: impl Fn(usize) -> Value,
    ) -> Result<()> {
        for &StateSlots { ref variable, input, next, first } in &self.state {
            let name = quoted(&self.inputs[input].1);
            let tensor = b.tensor(result(first)).cloned().ok_or_else(|| {
                err!(
                    Unsupported,
                    "the first value of the state {name} is computed as the model loads"
                )
                .help("save the model with a checkpoint that holds the variable")
            })?;
            if b.rank(result(next)) != tensor.dims().len() {
                return Err(err!(
                    Unsupported,
                    "the rank of the state {name} changes from call to call"
                ));
            }
            let is_steady = b.ty(result(next)).dims().as_deref() == Some(tensor.dims());
            if self.state_form != StateForm::InputWithDefault && !is_steady {
                let error = err!(
                    Unsupported,
                    "the shape of the variable {name} may change from call to call"
                );
                return Err(error
                    .help("give the sizes of the inputs with --input-shape, or export to ONNX"));
            }
            if self.state_form == StateForm::Input {
                continue;
            }
            let next = self.outputs.iter().position(|&(index, _)| index == next);
            b.set_state(
                input,
                State {
                    variable: variable.clone(),
                    first: tensor,
                    next: next.expect("it is an output"),
                },
            );
        }
        Ok(())
    }

    /// Each output's name and value. `result` gives a result of the module's graph by its index.
    pub(crate) fn name_outputs(
        &self,
        b: &mut Builder,
        result: impl Fn(usize) -> Value,
    ) -> Result<Vec<(String, Value)>> {
        let mut outputs = Vec::new();
        for (index, name) in &self.outputs {
            let mut value = result(*index);
            if self.channels_first.contains(name) {
                check_is_image(name, b.rank(value))?;
                value = b.to_channels_first(value)?;
            }
            outputs.push((name.clone(), value));
        }
        Ok(outputs)
    }
}

/// Complex numbers and lists have other forms in the portable graph than a caller would give.
pub(crate) fn check_dtypes(func: &Function) -> Result<()> {
    let ends = func
        .params()
        .iter()
        .map(|&param| func.result(param, 0))
        .chain(func.returned().iter().copied());
    let mut dtypes = ends.filter_map(|value| func.ty(value).dtype);
    require(
        !dtypes.any(|it| it.is_complex() || it == DType::VARIANT),
        "an input or an output is complex, or is a list",
    )
}

/// State that declares no rank has `first_rank`, that of its first value.
fn input_type(
    func: &Function,
    param: NodeId,
    name: &str,
    first_rank: Option<usize>,
) -> Result<(DType, Vec<i64>)> {
    let (ty, open) = (func.ty(func.result(param, 0)), first_rank.map(|rank| vec![-1; rank]));
    let (Some(dtype), Some(dims)) = (ty.dtype, ty.shape.dims().or(open.as_deref())) else {
        let error = err!(Unsupported, "the rank of the input {} is not known", quoted(name));
        let example = format!("{}=?,224,224,3", escaped(name));
        return Err(error.help(format!("give it, as in --input-shape {example}")));
    };
    Ok((dtype, dims.to_vec()))
}

fn check_is_image(name: &str, rank: usize) -> Result<()> {
    if rank == 4 {
        return Ok(());
    }
    Err(err!(Usage, "{} has rank {rank}, and so is no batch of images", quoted(name))
        .help("leave it out of --channels-first"))
}
