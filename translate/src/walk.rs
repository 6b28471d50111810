//! Goes through a module's graph and the functions that it calls, and gives each node to its rule.
//!
//! A node that cannot be translated has no values, and nor has anything after it. The walk goes on,
//! so that the refusal names every op that has no rule.

use graphfrost_base::{HashMap, HashSet, Result, err, escaped, quoted};
use graphfrost_ir::{DType, FuncId, Function, Module, NodeId, Table, ValueId, order};
use graphfrost_ops::{Declined, Literal, NodeView, Trait, row};
use graphfrost_portable::{Builder, Gaps, Graph, Input, Origin, State, Value, channels_first};

use crate::loops::LoopHistory;
use crate::node::{TfNode, require};
use crate::rules::{Translation, complex};
use crate::{control, rules};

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

/// What each value of one call of a function has become.
pub(crate) type Translated = Table<ValueId, Option<Value>>;

pub(crate) struct Translator<'m> {
    pub module: &'m Module,
    pub interface: &'m Interface,
    pub builder: Builder,
    gaps: Gaps,
    pub loops: HashMap<(FuncId, NodeId), LoopHistory>,
    /// How many calls and regions are open.
    pub depth: usize,
    pub is_in_branch: bool,
    pub is_in_init_op: bool,
    /// The keys and the values of each table that the init op fills.
    pub tables: HashMap<usize, [Value; 2]>,
}

/// The module must be frozen, so that its graph has no effects.
pub fn translate(module: &Module, interface: &Interface) -> Result<Graph> {
    let id = module.graph.expect("a frozen module has a graph");
    let mut translator = Translator {
        module,
        interface,
        builder: Builder::default(),
        gaps: Gaps::default(),
        loops: HashMap::default(),
        depth: 0,
        is_in_branch: false,
        is_in_init_op: true,
        tables: HashMap::default(),
    };
    for init in module.initializers.iter().filter_map(|name| module.find(name)) {
        translator.call(init, &[])?;
    }
    translator.is_in_init_op = false;
    let (func, mut values) = (&module[id], Translated::default());
    for (index, (param, name)) in interface.inputs.iter().enumerate() {
        let state = interface.state.iter().find(|state| state.input == index);
        let first =
            state.and_then(|state| Literal::tensor_behind(func, func.returned()[state.first]));
        let (dtype, mut dims) =
            input_type(func, *param, name, first.as_ref().map(|it| it.dims().len()))?;
        if let Some(first) = first
            && interface.state_form != StateForm::InputWithDefault
        {
            dims = first.dims().to_vec();
        }
        let (b, input) = (&mut translator.builder, Input { name: name.clone(), state: None });
        b.origin = origin(func, *param);
        let value = if interface.channels_first.contains(name) {
            check_is_image(name, dims.len())?;
            let dims = Vec::from_iter(channels_first(4).into_iter().map(|axis| dims[axis]));
            let image = b.input(input, dtype, &dims);
            b.to_channels_last(image)?
        } else {
            b.input(input, dtype, &dims)
        };
        values[func.result(*param, 0)] = Some(value);
    }
    translator.nodes(id, &order::of_body(func)?, &mut values)?;
    let Translator { mut builder, gaps, .. } = translator;
    gaps.check()?;
    let ends = func
        .params()
        .iter()
        .map(|&param| func.result(param, 0))
        .chain(func.returned().iter().copied());
    let mut dtypes = ends.filter_map(|value| func.ty(value).dtype);
    require(
        !dtypes.any(|it| it.is_complex() || it == DType::VARIANT),
        "an input or an output is complex, or is a list",
    )?;

    let result = |index: usize| values[func.returned()[index]].expect("there was no gap");
    for &StateSlots { ref variable, input, next, first } in &interface.state {
        let name = quoted(&interface.inputs[input].1);
        let tensor = builder.tensor(result(first)).cloned().ok_or_else(|| {
            err!(Unsupported, "the first value of the state {name} is computed as the model loads")
                .help("save the model with a checkpoint that holds the variable")
        })?;
        if builder.rank(result(next)) != tensor.dims().len() {
            return Err(err!(
                Unsupported,
                "the rank of the state {name} changes from call to call"
            ));
        }
        let is_steady = builder.ty(result(next)).dims().as_deref() == Some(tensor.dims());
        if interface.state_form == StateForm::Variable && !is_steady {
            let error =
                err!(Unsupported, "the shape of the variable {name} may change from call to call");
            return Err(
                error.help("give the sizes of the inputs with --input-shape, or export to ONNX")
            );
        }
        if interface.state_form == StateForm::Input {
            continue;
        }
        let next = interface.outputs.iter().position(|&(index, _)| index == next);
        builder.set_state(
            input,
            State {
                variable: variable.clone(),
                first: tensor,
                next: next.expect("it is an output"),
            },
        );
    }
    let mut outputs = Vec::new();
    for (index, name) in &interface.outputs {
        let mut value = result(*index);
        if interface.channels_first.contains(name) {
            check_is_image(name, builder.rank(value))?;
            value = builder.to_channels_first(value)?;
        }
        outputs.push((name.clone(), value));
    }
    let graph = builder.finish(outputs);
    graph.verify()?;
    Ok(graph)
}

fn origin(func: &Function, node: NodeId) -> Origin {
    let node = &func[node];
    Origin { name: node.name.clone(), op: node.op.clone(), location: node.location.clone() }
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
        return Err(error.help(format!("give it with --input-shape, as in {example}")));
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

impl Translator<'_> {
    /// Fails only if a weight cannot be read.
    pub(crate) fn nodes(
        &mut self,
        id: FuncId,
        nodes: &[NodeId],
        values: &mut Translated,
    ) -> Result<()> {
        let func = &self.module[id];
        for &node in nodes.iter().filter(|&&node| !func.is_param(node)) {
            self.builder.origin = origin(func, node);
            let results = match self.node(id, node, values).map_err(Declined::from) {
                Ok(results) => results.unwrap_or_default(),
                Err(Declined::Failed(error)) => return Err(func.blame(node, error)),
                Err(Declined::Because(reason)) => {
                    self.gaps
                        .add(format!("{}: {reason}", escaped(func.op(node))), &func[node].name);
                    Vec::new()
                }
                Err(Declined::NoMatch) => Vec::new(),
            };
            for &result in func.results(node) {
                values[result] = func.port_index(result).and_then(|it| results.get(it)).copied();
                if values[result].is_none() && !results.is_empty() && !func.uses(result).is_empty()
                {
                    let what = format!("{}: a result other than its first is used", func.op(node));
                    self.gaps.add(what, &func[node].name);
                }
            }
        }
        Ok(())
    }

    /// The node's leading results. `None` if it has a gap, or comes after one.
    fn node(
        &mut self,
        id: FuncId,
        node: NodeId,
        values: &mut Translated,
    ) -> Result<Option<Vec<Value>>> {
        let func = &self.module[id];
        let operands: Option<Vec<_>> = func.operands(node).iter().map(|&it| values[it]).collect();
        if let Some(form) = control::Form::of(self.module, func, node) {
            return operands
                .map_or(Ok(None), |operands| self.control(id, node, form, &operands, values));
        }
        let (op, row) = (func.op(node), row(func.op(node)));
        if row.passing.is_some() && !row.is(Trait::Steers) || op == "NoOp" {
            return Ok(operands);
        }
        if row.is(Trait::MakesTable) {
            return Ok(Some(vec![self.open_table(id, node)?]));
        }
        if self.fills_table(op) {
            return self.fill_table(id, node, values).map(|()| Some(Vec::new()));
        }
        let Some(rule) = rules::find(op) else {
            self.gaps.add(escaped(op).to_string(), &func[node].name);
            return Ok(None);
        };
        let Some(operands) = operands else { return Ok(None) };
        let is_complex = |&value: &ValueId| func.ty(value).dtype.is_some_and(DType::is_complex);
        if !func.operands(node).iter().chain(func.results(node)).any(is_complex) {
            return self.apply(rule, func, node, &operands).map(Some);
        }
        if let Some(rule) = rules::find_complex(op) {
            return self.apply(rule, func, node, &operands).map(Some);
        }
        require(complex::BY_PARTS.split_whitespace().any(|it| it == op), "it has complex numbers")?;
        let (mut real, mut imaginary) = (operands.clone(), operands);
        for (index, _) in func.operands(node).iter().enumerate().filter(|(_, it)| is_complex(it)) {
            [real[index], imaginary[index]] = self.builder.parts(real[index])?;
        }
        let mut results = self.apply(rule, func, node, &real)?;
        if func.results(node).iter().any(is_complex) {
            for (result, other) in results.iter_mut().zip(self.apply(rule, func, node, &imaginary)?)
            {
                *result = complex::complex(&mut self.builder, [*result, other])?;
            }
        }
        Ok(Some(results))
    }

    fn apply(
        &mut self,
        rule: &Translation,
        func: &Function,
        node: NodeId,
        operands: &[Value],
    ) -> Result<Vec<Value>> {
        let view = match NodeView::new(&func[node], operands) {
            Some(view) if !func[node].is_generic() => view,
            _ => return Err(err!(Unsupported, "its caller chooses an attribute")),
        };
        let node = TfNode::new(view, func.results(node).len(), self.is_in_branch);
        let results = rule.apply(&mut self.builder, &node)?;
        node.check_all_read()?;
        Ok(results)
    }
}
