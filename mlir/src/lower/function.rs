//! Functions: their signatures, and bodies in functional form.

use graphfrost_base::{Result, count, err, escaped, quoted};
use graphfrost_ir::{
    Attr, Attrs, BlockId, BodyKind, Function, Name, Naming, Node, NodeId, Place, Type, op,
};

use super::executor::Dissolved;
use super::scope::{Bound, ValueScope};
use super::{Lowering, take_string};
use crate::spelling::{ENTRY_FUNCTION, IMPLICIT_READ};
use crate::syntax::{Attribute, Block, Dict, MlirOp, ParsedAttr};

/// A function that is being filled.
pub(super) struct FunctionLowering<'l, 'p, 's> {
    pub lowering: &'l Lowering<'p, 's>,
    pub func: Function,
    pub scope: ValueScope<'p, 's>,
    pub islands: Vec<Dissolved>,
}

impl<'s> Lowering<'_, 's> {
    pub(super) fn function(
        &self,
        op: &mut MlirOp<'s>,
        name: Name,
    ) -> Result<(Function, Vec<Dissolved>)> {
        let stated = op.attrs.take("function_type").or_else(|| op.attrs.take("type"));
        let Some(ParsedAttr::FunctionType(inputs, results)) = stated.map(|stated| stated.value)
        else {
            return Err(err!(Invalid, "a function needs the attribute function_type"));
        };
        let func = Function::new(name, BodyKind::Sequence);
        let mut body = FunctionLowering {
            lowering: self,
            func,
            scope: ValueScope::new(self.parser),
            islands: Vec::new(),
        };
        match op.regions.pop().flatten() {
            Some(block) => body.function_body(block, &inputs, &results)?,
            None => body.declaration(inputs, results),
        }
        let mut func = body.func;
        remove_implicit_reads(&mut func);
        func.public =
            take_string(&mut op.attrs, "sym_visibility").is_none_or(|word| word == "public");
        for (param, dict) in
            func.params().to_vec().into_iter().zip(dicts(op.attrs.take("arg_attrs")))
        {
            func[param].attrs = self.signature_attrs(dict)?;
        }
        for (output, dict) in func.outputs_mut().iter_mut().zip(dicts(op.attrs.take("res_attrs"))) {
            output.attrs = self.signature_attrs(dict)?;
        }
        if let Some(ParsedAttr::Dict(entry)) =
            op.attrs.take(ENTRY_FUNCTION).map(|entry| entry.value)
        {
            name_interface(&mut func, entry)?;
        }
        func.attrs = self.signature_attrs(std::mem::take(&mut op.attrs))?;
        Ok((func, body.islands))
    }

    /// `tf.KEY` is TensorFlow's own attribute `KEY`. A `KEY` of no dialect becomes `$KEY`.
    fn signature_attrs(&self, dict: Dict) -> Result<Attrs> {
        self.attrs(dict, |key| match key.strip_prefix("tf.") {
            Some(own) if !own.contains('.') => (own.to_owned(), true),
            _ if key.contains('.') => (key, false),
            _ => (format!("${key}"), false),
        })
    }
}

fn remove_implicit_reads(func: &mut Function) {
    for node in func.nodes_where(|op| op == "Identity") {
        if let (&[value], [_]) = (func.operands(node), func.results(node))
            && func[node].attrs.contains(IMPLICIT_READ)
            && func.ty(value).is_ref
            && func.predecessors(node).len() + func.control_users(node).len() == 1
        {
            func.replace_node_keeping_order(node, &[value]);
        }
    }
}

fn dicts(array: Option<Attribute>) -> impl Iterator<Item = Dict> {
    let items = match array.map(|array| array.value) {
        Some(ParsedAttr::Array(items)) => items,
        _ => Vec::new(),
    };
    items
        .into_iter()
        .map(|item| if let ParsedAttr::Dict(dict) = item.value { dict } else { Dict::default() })
}

/// Names the parameters and outputs. Too few names are no error: TensorFlow's passes leave that.
/// The return node keeps the entries, so that the same keys are printed again.
fn name_interface(func: &mut Function, mut entry: Dict) -> Result<()> {
    let (ret, params, outputs) = (func.ret(), func.params().to_vec(), func.outputs().len());
    for (key, most) in
        [("inputs", params.len()), ("outputs", outputs), ("control_outputs", usize::MAX)]
    {
        let Some(text) = take_string(&mut entry, key) else { continue };
        let names: Vec<_> =
            text.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
        if names.len() > most {
            return Err(err!(
                Invalid,
                "{ENTRY_FUNCTION} names {} {key}, but function {} has {most}",
                names.len(),
                quoted(func.name())
            ));
        }
        let controls: Vec<_> = func.controls(ret).collect();
        for (index, name) in names.into_iter().enumerate() {
            match (key, controls.get(index)) {
                ("inputs", _) => name_node(&mut func[params[index]], name),
                ("outputs", _) => func.outputs_mut()[index].name = name.into(),
                (_, Some(&node)) => name_node(&mut func[node], name),
                (_, None) => {}
            }
        }
        func[ret].attrs.set(&format!("${key}"), Attr::string(text));
    }
    Ok(())
}

fn name_node(node: &mut Node, name: &str) {
    (node.name, node.naming) = (name.into(), Naming::Interface);
}

impl<'s> FunctionLowering<'_, '_, 's> {
    fn declaration(&mut self, inputs: Vec<Type>, results: Vec<Type>) {
        let func = &mut self.func;
        let params = inputs.into_iter().map(|ty| {
            let param = func.push_param("", ty);
            func.result(param, 0)
        });
        let params: Vec<_> = params.collect();
        let node = func.add_node(func.end(), Node::new(op::EXTERNAL), &params, results);
        for value in func.results(node).to_vec() {
            func.push_output("", value);
        }
    }

    fn function_body(
        &mut self,
        mut block: Block<'s>,
        inputs: &[Type],
        results: &[Type],
    ) -> Result<()> {
        if !block.params.iter().map(|param| &param.ty).eq(inputs) {
            return Err(err!(Invalid, "the function's arguments do not match its type"));
        }
        let is_return =
            |last: &mut MlirOp| matches!(last.name.as_str(), "func.return" | "std.return");
        let end = block.ops.pop_if(is_return);
        let end = end.ok_or_else(|| err!(Invalid, "a function must end with func.return"))?;
        self.params(&block, self.func.body())?;
        let controls = match &mut block.ops[..] {
            [graph] if graph.name == "tf_executor.graph" => self.graph(graph)?,
            ops => {
                ops.iter_mut().try_for_each(|op| self.op(op, self.func.body()).map(drop))?;
                Vec::new()
            }
        };
        let returned = self.scope.values(&self.func, &end.operands)?;
        if !returned.iter().map(|&value| self.func.ty(value)).eq(results) {
            let (found, stated) = (count(returned.len(), "value"), count(results.len(), "result"));
            let error =
                err!(Invalid, "the {found} returned and the function's {stated} differ in type");
            return Err(self.lowering.parser.blame(end.at, error));
        }
        for value in returned {
            self.func.push_output("", value);
        }
        let ret = self.func.ret();
        self.func.set_controls(ret, &controls);
        self.func[ret].location = self.lowering.located(&end.position, &end.loc)?.location;
        Ok(())
    }

    fn params(&mut self, block: &Block<'s>, target: BlockId) -> Result<()> {
        for param in &block.params {
            let id = self.func.push_block_param(target, param.ty.clone());
            let located = self.lowering.located(&param.position, &param.loc)?;
            self.func[id] = Node { op: self.func[id].op.clone(), ..located };
            self.scope.define(param.name, param.at, &[Bound::Value(self.func.result(id, 0))])?;
        }
        Ok(())
    }

    /// Adds an op of any dialect but `tf_executor` at the end of `block`.
    pub(super) fn op(&mut self, op: &mut MlirOp<'s>, block: BlockId) -> Result<NodeId> {
        if op.name.starts_with("tf_executor.") || op.name == "func.return" {
            let error = err!(Unsupported, "{} cannot stand here", escaped(&op.name)).note(
                "a function holds one tf_executor.graph and its return, or no tf_executor op",
            );
            return Err(self.lowering.parser.blame(op.at, error));
        }
        if op.name == "func.func" {
            let error = err!(Invalid, "a function cannot stand inside another")
                .help("check that the function before this one is closed with '}'");
            return Err(self.lowering.parser.blame(op.at, error));
        }
        let operands = self.scope.values(&self.func, &op.operands)?;
        let id = self.lowering.add_node(&mut self.func, Place::End(block), op, &operands)?;
        for region in std::mem::take(&mut op.regions) {
            let target = self.func.push_region(id);
            self.region(region.unwrap_or_default(), target)
                .map_err(|error| self.lowering.parser.blame(op.at, error))?;
        }
        let results: Vec<_> =
            self.func.results(id).iter().map(|&value| Bound::Value(value)).collect();
        self.scope.define_results(op, &results)?;
        Ok(id)
    }

    fn region(&mut self, mut block: Block<'s>, target: BlockId) -> Result<()> {
        let end = block.ops.pop_if(|last| last.result_types.is_empty() && last.regions.is_empty());
        let mut end = end.ok_or_else(|| err!(Invalid, "a region must end with a terminator"))?;
        let mark = self.scope.open();
        self.params(&block, target)?;
        for op in &mut block.ops {
            self.op(op, target)?;
        }
        let (terminator, operands) =
            (self.func.terminator(target), self.scope.values(&self.func, &end.operands)?);
        self.func[terminator] = self.lowering.node(&mut end)?;
        self.func.set_operands(terminator, &operands);
        self.scope.close(mark);
        Ok(())
    }
}
