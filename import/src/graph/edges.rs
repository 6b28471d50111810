//! From the inputs as they are spelled to edges, once every node of a body is known.

use std::cell::Cell;
use std::mem::take;
use std::ops::Range;

use graphfrost_base::{Error, HashMap, Result, count, did_you_mean, err, listing, quoted};
use graphfrost_ir::names::NodesByName;
use graphfrost_ir::signature::{self, Ranges};
use graphfrost_ir::{Function, Id, NodeId, Port, Table, ValueId, key, names, op};
use graphfrost_proto::tf::OpDef;
use smallvec::{SmallVec, smallvec};

use super::Importer;

const RECENT_NODES: usize = 4;

/// A graph or function whose nodes are being read.
pub(super) struct BodyBuilder {
    pub func: Function,
    inputs: Inputs,
    /// The nodes whose results are made as they are used.
    open: Table<NodeId, bool>,
}

/// The inputs of every node, end to end.
#[derive(Default)]
struct Inputs {
    text: String,
    /// Where each ends in `text`.
    ends: Vec<usize>,
    /// Each node, and where its inputs end in `ends`.
    nodes: Vec<(NodeId, usize)>,
}

impl BodyBuilder {
    pub fn new(func: Function) -> Self {
        Self { func, inputs: Inputs::default(), open: Table::default() }
    }

    pub fn push_input(&mut self, input: &str) {
        self.inputs.text.push_str(input);
        self.inputs.ends.push(self.inputs.text.len());
    }

    /// Moves in the nodes of a body that was read apart.
    pub fn append(&mut self, Self { mut func, inputs, open }: Self) {
        let (text_before, inputs_before) = (self.inputs.text.len(), self.inputs.ends.len());
        self.inputs.text.push_str(&inputs.text);
        self.inputs.ends.extend(inputs.ends.iter().map(|end| text_before + end));
        for (old, last) in inputs.nodes {
            let node = take(&mut func[old]);
            let results = func.results(old).iter().map(|&result| func.ty(result).clone());
            let new = self.func.add_node(self.func.end(), node, &[], results);
            self.inputs.nodes.push((new, inputs_before + last));
            if open[old] {
                self.open[new] = true;
            }
        }
    }

    /// Gives `node` the inputs pushed since the last node.
    pub fn end_node(&mut self, node: NodeId, is_open: bool) {
        self.inputs.nodes.push((node, self.inputs.ends.len()));
        if is_open {
            self.open[node] = true;
        }
    }
}

/// What one spelled input stands for: several values if it names a whole list.
pub(super) struct Resolved {
    pub values: SmallVec<[ValueId; 1]>,
    pub is_respelled: bool,
}

pub(super) struct Wiring<'a> {
    importer: &'a Importer,
    pub func: Function,
    open: Table<NodeId, bool>,
    nodes: NodesByName,
    params: NodesByName,
    /// The ids of the few nodes before the one being wired.
    recent: Range<usize>,
    /// The node after the last that the table gave.
    follower: Cell<Option<NodeId>>,
    /// Where the output arguments lie, for the nodes whose op has a list among them.
    ranges: HashMap<NodeId, Ranges>,
}

impl Importer {
    pub(super) fn wire_graph(&self, body: BodyBuilder) -> Result<Function> {
        Ok(self.wire(body, Wiring::in_graph)?.func)
    }

    pub(super) fn wire<'a>(
        &'a self,
        body: BodyBuilder,
        resolve: impl Fn(&mut Wiring<'a>, &str) -> Result<Resolved>,
    ) -> Result<Wiring<'a>> {
        let BodyBuilder { func, inputs, open } = body;
        let nodes =
            by_name(&func, &Vec::from_iter(inputs.nodes.iter().map(|&(node, _)| node)), "nodes")?;
        let params = by_name(&func, func.params(), "arguments")?;
        let mut wiring = Wiring {
            importer: self,
            func,
            open,
            nodes,
            params,
            recent: 0..0,
            follower: Cell::new(None),
            ranges: HashMap::default(),
        };
        let (mut first, mut start) = (0, 0);
        for (position, &(node, last)) in inputs.nodes.iter().enumerate() {
            // Nodes were added one after another, so their ids run on.
            wiring.recent = node.index() - position.min(RECENT_NODES)..node.index();
            for &end in &inputs.ends[first..last] {
                let input = &inputs.text[start..end];
                wiring.connect(node, input, &resolve).map_err(|error| {
                    error.note(format!(
                        "in input {} of {}",
                        quoted(input),
                        wiring.func.describe(node)
                    ))
                })?;
                start = end;
            }
            first = last;
            wiring.keep_plain_next_iteration(node);
        }
        Ok(wiring)
    }

    /// A few bytes can name a whole list as an input, so their total is tied to the file's size.
    fn spend_on_list(&self, len: usize) -> Result<()> {
        let left = self.listed_inputs_left.get().checked_sub(len as u64).ok_or_else(|| {
            err!(Limit, "the graph is too large: its nodes take too many inputs from whole lists")
        })?;
        self.listed_inputs_left.set(left);
        Ok(())
    }

    fn def_of(&self, func: &Function, node: NodeId) -> Option<&OpDef> {
        match func.op(node) {
            op::CALL => self.library.signature(func[node].attrs.func(key::CALLEE)?),
            op => self.module.op_def(op),
        }
    }
}

fn by_name(func: &Function, nodes: &[NodeId], noun: &str) -> Result<NodesByName> {
    let (named, namesakes) = NodesByName::among(func, nodes);
    namesakes.first().map_or(Ok(named), |&node| {
        Err(err!(Invalid, "two {noun} are named {}", quoted(&func[node].name))
            .help("give each a name of its own"))
    })
}

impl Wiring<'_> {
    #[inline]
    fn connect(
        &mut self,
        node: NodeId,
        input: &str,
        resolve: impl Fn(&mut Self, &str) -> Result<Resolved>,
    ) -> Result<()> {
        if let Some(name) = input.strip_prefix('^') {
            let before = match self.params.get(&self.func, name) {
                Some(param) if self.nodes.get(&self.func, name).is_none() => param,
                _ => self.node(name)?,
            };
            self.func.push_control(node, before);
            return Ok(());
        }
        if self.func.controls(node).len() > 0 {
            return Err(err!(Invalid, "a data input follows a control input")
                .help("put the inputs that start with ^ last"));
        }
        let resolved = resolve(self, input)?;
        self.push_operands(node, resolved);
        Ok(())
    }

    fn push_operands(&mut self, node: NodeId, mut resolved: Resolved) {
        for value in resolved.values {
            self.func.push_operand(node, value);
            if take(&mut resolved.is_respelled) {
                self.func.set_respelled(node, self.func.operands(node).len() - 1);
            }
        }
    }

    /// One that is fed a ref reads it, and must not be written back as a `RefNextIteration`.
    fn keep_plain_next_iteration(&mut self, node: NodeId) {
        let func = &mut self.func;
        if func.op(node) == "NextIteration"
            && func.operands(node).iter().any(|&v| func.ty(v).is_ref)
        {
            func[node].stored.edit().op_is_verbatim = true;
        }
    }

    pub fn node(&self, name: &str) -> Result<NodeId> {
        self.find(name).ok_or_else(|| {
            let error = err!(Invalid, "there is no node named {}", quoted(name));
            let known = self.func.nodes().chain(self.func.params().iter().copied());
            let known = known.map(|node| self.func[node].name.as_str());
            error.help(did_you_mean(name, known).unwrap_or_else(|| {
                "if the graph was edited or cut short, export or copy it again".to_owned()
            }))
        })
    }

    /// Most inputs were made just before their user, and a long list of them is mostly in the order
    /// of the file. In a large graph those nodes are in the processor's cache, and the table is not.
    fn find(&self, name: &str) -> Option<NodeId> {
        let is_it = |&node: &NodeId| self.func[node].name == name;
        self.recent.clone().rev().map(NodeId::from_index).find(is_it).or_else(|| {
            let node =
                self.follower.get().filter(is_it).or_else(|| self.nodes.get(&self.func, name))?;
            self.follower.set(self.func.next_in_block(node));
            Some(node)
        })
    }

    /// `node` or `node:index`.
    fn in_graph(&mut self, input: &str) -> Result<Resolved> {
        let (name, index) = names::split_tensor(input);
        let source = self.node(name)?;
        let value = match self.func.results(source).get(index as usize) {
            _ if self.open[source] && index < u32::MAX => {
                self.func.result_at(source, Port::Index(index))
            }
            Some(&value) => value,
            None => {
                let has = count(self.func.results(source).len(), "output");
                return Err(err!(
                    Invalid,
                    "{} has {has}, so no output {index}",
                    self.func.describe(source)
                ));
            }
        };
        Ok(Resolved {
            values: smallvec![value],
            is_respelled: index == 0 && name.len() < input.len(),
        })
    }

    /// `param`, `param:index`, `node:output` or `node:output:index`.
    pub fn in_function(&mut self, input: &str) -> Result<Resolved> {
        let (whole, index) = names::split_tensor(input);
        let index = if whole.len() < input.len() { Some(index) } else { None };
        if let Some(param) = self.params.get(&self.func, whole) {
            return self.param(param, index);
        }
        let Some((name, output)) = whole.rsplit_once(':') else {
            let source = self.node(whole)?;
            return Err(err!(
                Invalid,
                "an input in a function must name an output of {}",
                self.func.describe(source)
            )
            .help("write it as node:output:index"));
        };
        let source = self.node(name)?;
        if self.open[source] {
            return Ok(self.named(source, output, index));
        }
        let range = self.output_range(source, output)?;
        let values = &self.func.results(source)[range];
        match index.map(|index| (index, values.get(index as usize))) {
            Some((_, Some(&value))) => {
                Ok(Resolved { values: smallvec![value], is_respelled: false })
            }
            Some((index, None)) => {
                let (has, source) = (count(values.len(), "tensor"), self.func.describe(source));
                Err(err!(
                    Invalid,
                    "output {} of {source} has {has}, so none at {index}",
                    quoted(output)
                ))
            }
            None if values.is_empty() => Ok(self.named(source, output, None)),
            None => {
                self.importer.spend_on_list(values.len())?;
                Ok(Resolved { values: values.into(), is_respelled: true })
            }
        }
    }

    /// Like [`Self::in_function`], with one value even for a whole list.
    pub fn returned(&mut self, input: &str) -> Result<(ValueId, bool)> {
        let mut resolved = self.in_function(input)?;
        if let (&[first, _, ..], Some((_, output))) =
            (resolved.values.as_slice(), input.rsplit_once(':'))
        {
            resolved = self.named(self.func.producer(first), output, None);
        }
        Ok((resolved.values[0], resolved.is_respelled))
    }

    fn param(&mut self, param: NodeId, index: Option<u32>) -> Result<Resolved> {
        let value = self.func.result(param, 0);
        match index {
            // Only an argument of a generic function has no dtype, and it may be a list.
            Some(_) if self.func.ty(value).dtype.is_none() => Ok(self.named(param, "", index)),
            None | Some(0) => {
                Ok(Resolved { values: smallvec![value], is_respelled: index.is_some() })
            }
            Some(_) => Err(err!(Invalid, "{} is not a list", self.func.describe(param))),
        }
    }

    fn named(&mut self, source: NodeId, output: &str, index: Option<u32>) -> Resolved {
        let value = self.func.result_at(source, Port::Named(output.into(), index));
        Resolved { values: smallvec![value], is_respelled: false }
    }

    fn output_range(&mut self, source: NodeId, output: &str) -> Result<Range<usize>> {
        let def = self.importer.def_of(&self.func, source).expect("only an open node has no op");
        let args = &def.output_arg;
        let position = args.iter().position(|arg| arg.name == output);
        let position = position.ok_or_else(|| no_such_output(&self.func, source, def, output))?;
        if args.iter().all(|arg| signature::length_attr(arg).is_none()) {
            return Ok(position..position + 1);
        }
        let ranges = self.ranges.entry(source).or_insert_with(|| {
            signature::declared_ranges(def, args, &self.func[source].attrs)
                .expect("the node has its results")
        });
        Ok(ranges[position].clone())
    }
}

fn no_such_output(func: &Function, source: NodeId, def: &OpDef, output: &str) -> Error {
    let error = err!(Invalid, "{} has no output named {}", func.describe(source), quoted(output));
    match def.output_arg.as_slice() {
        [] => error,
        args => error.note(format!("it has {}", listing(args.iter().map(|arg| &arg.name)))),
    }
}
