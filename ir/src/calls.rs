//! Which functions a node runs, and how its operands and results line up with theirs.

use std::ops::Range;

use graphfrost_base::{Error, Result, err, limits, listing, quoted};
use graphfrost_proto::tf::OpDef;

use crate::{FuncId, Function, Module, Name, NodeId, Table, key, op, signature};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    /// Runs one function once, on all operands.
    Plain,
    /// `If` or `Case`: operand 0 picks one function to run on the others.
    Branch,
    /// `While`: the condition, then the body, whose results are the next round's operands.
    Loop,
    /// A `tf.data` or batching op, which passes some operands on as its functions' last arguments,
    /// any number of times and perhaps later.
    Capturing,
    /// Nothing is known of how the functions are called.
    Opaque,
}

impl CallKind {
    /// Whether the node does nothing but run its functions, whose parameters and results are its own.
    pub fn is_lined_up(self) -> bool {
        matches!(self, Self::Plain | Self::Branch | Self::Loop)
    }
}

#[derive(Clone, Debug)]
pub struct Call {
    pub kind: CallKind,
    /// For `If`, then before else; for `Case`, the branches; for `While`, condition before body.
    pub callees: Vec<Callee>,
}

#[derive(Clone, Debug)]
pub struct Callee {
    pub func: FuncId,
    /// The attribute that names it, and its position among the functions named there.
    pub key: Name,
    pub position: usize,
    /// The operands that are its last parameters.
    pub operands: Range<usize>,
    /// Whether its results are the node's.
    pub returns: bool,
}

impl Callee {
    /// The index of the parameter that receives an operand.
    pub fn param_for(&self, module: &Module, operand: usize) -> Option<usize> {
        if !self.operands.contains(&operand) {
            return None;
        }
        let from_end = self.operands.end - operand;
        module[self.func].params().len().checked_sub(from_end)
    }

    /// The index of the operand that a parameter receives.
    pub fn operand_for(&self, module: &Module, param: usize) -> Option<usize> {
        let operand = self.operands.end.checked_sub(module[self.func].params().len() - param)?;
        Some(operand).filter(|operand| self.operands.contains(operand))
    }

    /// Points `node`, whose callee this is, at the function called `name`.
    pub fn retarget(&self, func: &mut Function, node: NodeId, name: &str) {
        let Some(attr) = func[node].attrs.get(&self.key) else { return };
        let mut positions = 0..;
        let renamed = attr.with_function_names(|old| {
            if positions.next() == Some(self.position) {
                name.clone_into(old);
            }
        });
        func[node].attrs.set(&self.key, renamed);
    }
}

/// The kind of an op with a fixed way of calling, and the attributes that name its functions.
pub fn structure(op: &str) -> Option<(CallKind, &'static [&'static str])> {
    Some(match op {
        "PartitionedCall" | "StatefulPartitionedCall" => (CallKind::Plain, &["f"]),
        op::CALL => (CallKind::Plain, &[key::CALLEE]),
        op::FUNC_CALL => (CallKind::Plain, &["callee"]),
        "If" | "StatelessIf" => (CallKind::Branch, &["then_branch", "else_branch"]),
        "Case" | "StatelessCase" => (CallKind::Branch, &["branches"]),
        "While" | "StatelessWhile" => (CallKind::Loop, &["cond", "body"]),
        _ => return None,
    })
}

impl Call {
    /// How `node` calls functions of the module; `None` if it names none. A call whose functions are
    /// not all in the module is [`CallKind::Opaque`].
    pub fn of(module: &Module, func: &Function, node: NodeId) -> Option<Self> {
        let structure = structure(func.op(node));
        let (mut callees, mut complete) = (Vec::new(), true);
        for (key, attr) in func[node].attrs.iter() {
            for (position, name) in attr.function_names().into_iter().enumerate() {
                let found = module.find(&name);
                complete &= found.is_some();
                callees.extend(found.map(|func| Callee {
                    func,
                    key: key.clone(),
                    position,
                    operands: 0..0,
                    returns: false,
                }));
            }
        }
        if callees.is_empty() {
            return None;
        }
        let mut call = Self { kind: CallKind::Opaque, callees };
        match (structure, module.op_def(func.op(node))) {
            (Some((kind, keys)), _) if complete => {
                call.line_up(kind, keys, func.operands(node).len())
            }
            (None, Some(def)) if complete => call.find_captures(def, func, node),
            _ => {}
        }
        Some(call)
    }

    fn line_up(&mut self, kind: CallKind, keys: &[&str], operand_count: usize) {
        let rank = |callee: &Callee| keys.iter().position(|&key| callee.key == key);
        let is_expected = |callee: &Callee| {
            rank(callee).is_some() && (callee.position == 0 || callee.key == "branches")
        };
        if !self.callees.iter().all(is_expected) || self.callees.len() < keys.len() {
            return;
        }
        self.kind = kind;
        self.callees.sort_by_key(rank);
        for callee in &mut self.callees {
            callee.operands = usize::from(kind == CallKind::Branch)..operand_count;
            callee.returns = callee.key != "cond";
        }
    }

    /// These ops name the list of a function's captures after the function's attribute.
    fn find_captures(&mut self, def: &OpDef, func: &Function, node: NodeId) {
        let ranges = signature::actual_ranges(
            def,
            &def.input_arg,
            &func[node].attrs,
            func.operands(node).len(),
        );
        let alone = self.callees.len() == 1;
        for callee in &mut self.callees {
            let is_captures = |name: &str| {
                let suffix = name.strip_prefix(callee.key.as_str());
                matches!(suffix, Some("_other_args" | "_other_arguments"))
                    || alone && matches!(name, "other_arguments" | "captured_tensors")
            };
            if let (Some(ranges), Some(arg)) =
                (&ranges, def.input_arg.iter().position(|arg| is_captures(&arg.name)))
            {
                callee.operands = ranges[arg].clone();
                self.kind = CallKind::Capturing;
            }
        }
    }
}

/// The nodes of `func` that name functions of the module.
pub fn calls_in(module: &Module, func: &Function) -> Vec<(NodeId, Call)> {
    // Most large graphs have no library, and then need no look at each attribute.
    if module.function_count() == 1 && module.graph.is_some() {
        return Vec::new();
    }
    func.nodes().filter_map(|node| Some((node, Call::of(module, func, node)?))).collect()
}

/// The function of each callee of some of `func`'s nodes.
pub fn callees_of(
    module: &Module,
    func: &Function,
    nodes: impl IntoIterator<Item = NodeId>,
) -> Vec<FuncId> {
    let calls = nodes.into_iter().filter_map(|node| Call::of(module, func, node));
    calls.flat_map(|call| call.callees).map(|callee| callee.func).collect()
}

/// The functions that `caller` names, once for each mention.
fn called_by(module: &Module, caller: FuncId) -> impl Iterator<Item = FuncId> {
    let calls = calls_in(module, &module[caller]).into_iter();
    calls.flat_map(|(_, call)| call.callees).map(|callee| callee.func)
}

/// `roots` and the functions that they reach, even by recursion.
pub fn reachable(module: &Module, roots: impl IntoIterator<Item = FuncId>) -> Table<FuncId, bool> {
    let (mut is_reached, mut pending) = (Table::default(), Vec::from_iter(roots));
    while let Some(id) = pending.pop() {
        if is_reached.insert(id) {
            pending.extend(called_by(module, id));
        }
    }
    is_reached
}

/// `roots` and the functions that they reach, each after all that it calls. Recursion is an error.
pub fn callees_first(
    module: &Module,
    roots: impl IntoIterator<Item = FuncId>,
) -> Result<Vec<FuncId>> {
    let (mut opened, mut done) =
        (Table::<FuncId, bool>::default(), Table::<FuncId, bool>::default());
    let (mut order, mut path) = (Vec::new(), Vec::new());
    for root in roots {
        if opened.insert(root) {
            path.push((root, called_by(module, root)));
        }
        while let Some(&mut (id, ref mut rest)) = path.last_mut() {
            match rest.find(|&next| !done[next]) {
                Some(next) if !opened.insert(next) => {
                    let chain = listing(
                        path.iter()
                            .skip_while(|(id, _)| *id != next)
                            .map(|(id, _)| module[*id].name()),
                    );
                    let error = err!(
                        Unsupported,
                        "function {} is recursive",
                        quoted(module[next].name())
                    )
                    .note(format!("it calls itself by way of {chain}"))
                    .help("rewrite the recursion as a tf.while_loop and export the model again");
                    return Err(point_at_call(module, id, next, error));
                }
                Some(next) if path.len() == limits::CALL_DEPTH => {
                    let name = quoted(module[next].name());
                    let error = err!(
                        Limit,
                        "calls are nested too deeply: {name} is more than {} calls down",
                        limits::CALL_DEPTH
                    );
                    return Err(point_at_call(module, id, next, error));
                }
                Some(next) => path.push((next, called_by(module, next))),
                None => {
                    done[id] = true;
                    order.push(id);
                    path.pop();
                }
            }
        }
    }
    Ok(order)
}

/// Gives `error` the line and column at which `caller` calls `callee`, if it came from text.
fn point_at_call(module: &Module, caller: FuncId, callee: FuncId, error: Error) -> Error {
    let func = &module[caller];
    let mut calls = calls_in(module, func).into_iter();
    match calls.find(|(_, call)| call.callees.iter().any(|it| it.func == callee)) {
        Some((node, _)) if func.is_from_text() => func.blame(node, error),
        _ => error,
    }
}

/// The functions that something outside the module may run.
pub fn entry_points(module: &Module) -> Vec<FuncId> {
    let is_entry = |id, func: &Function| {
        func.public || module.graph == Some(id) || module.initializers.contains(func.name())
    };
    module.functions().filter(|&(id, func)| is_entry(id, func)).map(|(id, _)| id).collect()
}
