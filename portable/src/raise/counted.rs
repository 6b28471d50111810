//! Loops that count from zero up to a limit, as those over a sequence do.
//!
//! Such a loop can give its rows as it goes. Setting each in a list would copy the list every round.

use graphfrost_base::{HashSet, Result};
use graphfrost_ir::DType;

use crate::Size::{Dynamic, Known};
use crate::rewrite::Rewriter;
use crate::{Binary, Comparison, Graph, Node, Op, Size, Span, Uses, Value};

pub struct CountedLoop<'g> {
    pub graph: &'g Graph,
    pub carried: Vec<Carried>,
    node: &'g Node,
    /// The loop ends when its counters reach the least of these.
    limits: Vec<Value>,
    /// The parameters of the body, and all that it computes.
    inner: HashSet<Value>,
}

#[derive(Clone, Copy)]
pub struct Carried {
    pub first: Value,
    pub param: Value,
    pub next: Value,
    /// Its value after the loop.
    pub last: Value,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The number of the round.
    Counter,
    /// A list of which each round sets its own row to this value, and which it does not read.
    Rows(Value),
    Other,
}

impl<'g> CountedLoop<'g> {
    pub fn of(graph: &'g Graph, uses: &Uses, node: &'g Node) -> Option<Self> {
        let (Op::While, [body]) = (&node.op, &node.regions[..]) else { return None };
        let computed = body.nodes.iter().flat_map(|&inner| &graph[inner].results);
        let inner = body.params.iter().chain(computed).copied().collect();
        let mut this = Self { graph, carried: Vec::new(), node, limits: Vec::new(), inner };
        for (index, &param) in body.params.iter().enumerate() {
            let (first, next) = (node.operands[index + 1], body.results[index + 1]);
            let counts = graph.dtype(first).is_signed()
                && graph.dtype(first).is_integer()
                && graph.scalar_in(first) == Some(0.0)
                && graph.beside_term(next, 1.0) == Some(param);
            let role = if counts { Role::Counter } else { Role::Other };
            this.carried.push(Carried { first, param, next, last: node.results[index], role });
        }
        for index in 0..this.carried.len() {
            if let Some(row) = this.row_set_in(uses, this.carried[index]) {
                this.carried[index].role = Role::Rows(row);
            }
        }
        let counts = |it| this.carried.iter().any(|c| c.role == Role::Counter && c.next == it);
        this.limits = limits_in(graph, body.results[0], &counts)?;
        let is_sound =
            this.limits.iter().all(|&it| this.is_outer(it)) && this.starts_as_it_goes_on();
        if is_sound { Some(this) } else { None }
    }

    pub fn is_outer(&self, value: Value) -> bool {
        !self.inner.contains(&value)
    }

    /// Whether `index` is the number of the round.
    pub fn is_step(&self, index: Value) -> bool {
        let node = self.graph.producer(index);
        let is_widened = node.op == Op::Cast(DType::INT64);
        let counter = if is_widened { node.operands[0] } else { index };
        self.carried.iter().any(|it| it.role == Role::Counter && it.param == counter)
    }

    fn row_set_in(&self, uses: &Uses, list: Carried) -> Option<Value> {
        let &[set, index, row] = self.graph.operands_of(list.next, &Op::SetRow)? else {
            return None;
        };
        let is_steady = |value| {
            let mut sizes = self.graph.ty(value).sizes.iter();
            sizes.all(|size| !matches!(size, Dynamic(size) if !self.is_outer(*size)))
        };
        let body = &self.node.regions[0];
        let mut readers = body.nodes.iter().map(|&node| &self.graph[node]);
        let is_read = readers
            .any(|it| it.operands.contains(&list.next) || uses_within(self.graph, it, list.next))
            || body.results.iter().filter(|&&result| result == list.next).count() > 1;
        let is_only_set = set == list.param && uses.only_user(set).is_some() && !is_read;
        if is_only_set && self.is_step(index) && is_steady(set) { Some(row) } else { None }
    }

    /// Whether the first condition compares zero with the same limits. Constant ones were folded.
    fn starts_as_it_goes_on(&self) -> bool {
        let (graph, condition) = (self.graph, self.node.operands[0]);
        let first = match graph.scalar_in(condition) {
            Some(1.0) => Some(Vec::new()),
            _ => limits_in(graph, condition, &|it| graph.scalar_in(it) == Some(0.0)),
        };
        let is_positive = |&limit: &Value| graph.scalar_in(limit) > Some(0.0);
        first.is_some_and(|first| {
            first.iter().all(|limit| self.limits.contains(limit))
                && self.limits.iter().all(|limit| first.contains(limit) || is_positive(limit))
        })
    }

    /// The number of rounds, in the new graph.
    pub fn count(&self, rewriter: &mut Rewriter) -> Result<Size> {
        let mut least = None;
        for limit in rewriter.all(&self.limits)? {
            let limit = rewriter.b.elements(limit)?[0];
            least = Some(least.map_or(limit, |least| rewriter.b.smaller(least, limit)));
        }
        Ok(rewriter.b.larger(least.unwrap_or(Known(0)), 0))
    }

    /// A counter that has counted to `count`.
    pub fn counted(&self, rewriter: &mut Rewriter, counter: Carried, count: Size) -> Result<Value> {
        let (b, dtype) = (&mut rewriter.b, self.graph.dtype(counter.first));
        b.size_tensor(DType::INT64, true, &[count]).and_then(|it| b.cast(it, dtype))
    }

    /// The list with `rows` in the place of its leading ones.
    pub fn filled(&self, rewriter: &mut Rewriter, list: Carried, rows: Value) -> Result<Value> {
        let (first, b) = (rewriter.value(list.first)?, &mut rewriter.b);
        let (sizes, count) = (b.sizes(first), b.sizes(rows)[0]);
        if sizes[0] == count {
            return b.reshape(rows, &sizes);
        }
        let rest = b.minus(sizes[0], count);
        let rest = b.slice(first, &[Span::new(0, count, rest)])?;
        b.concat(&[rows, rest], 0).and_then(|all| b.reshape(all, &sizes))
    }

    pub fn as_scan(&self, rewriter: &mut Rewriter) -> Result<Vec<Value>> {
        let count = self.count(rewriter)?;
        let others = Vec::from_iter(self.carried.iter().filter(|it| it.role == Role::Other));
        let has_rows = self.carried.iter().any(|it| matches!(it.role, Role::Rows(_)));
        if !has_rows {
            return rewriter.replay(self.node);
        }
        let mut types = Vec::from_iter(others.iter().map(|it| rewriter.ty(it.param)));
        let step = (DType::INT64, Vec::new());
        let params = rewriter.b.open_region(&[&[step], &types[..]].concat());
        let mut unbound = params[1..].iter().copied();
        for &carried in &self.carried {
            let new = match carried.role {
                Role::Counter => self.counted(rewriter, carried, Dynamic(params[0]))?,
                Role::Rows(_) => rewriter.value(carried.first)?,
                Role::Other => unbound.next().expect("each has a parameter"),
            };
            rewriter.bind(carried.param, new);
        }
        rewriter.nodes(&self.node.regions[0])?;
        let mut results = rewriter.all(&Vec::from_iter(others.iter().map(|it| it.next)))?;
        for carried in &self.carried {
            if let Role::Rows(row) = carried.role {
                let (row, list) = (rewriter.value(row)?, rewriter.value(carried.first)?);
                let sizes = rewriter.b.sizes(list);
                results.push(rewriter.b.reshape(row, &sizes[1..])?);
                let stacked = [count].into_iter().chain(sizes[1..].iter().copied());
                types.push((rewriter.b.dtype(row), stacked.map(Some).collect()));
            }
        }
        let body = rewriter.b.close_region(results);

        let mut operands = vec![rewriter.b.size_value(count)];
        operands.extend(rewriter.all(&Vec::from_iter(others.iter().map(|it| it.first)))?);
        // After no round at all, a runtime cannot tell the sizes of a row.
        let wanted = Vec::from_iter(types[others.len()..].iter().map(|(_, it)| it.clone()));
        for (_, sizes) in &mut types[others.len()..] {
            sizes.fill(None);
        }
        let scanned = rewriter.b.add_with_regions(Op::Scan, &operands, types, vec![body]);
        let (mut last, mut stacks) = (scanned.iter(), scanned[others.len()..].iter().zip(wanted));
        let result = |&carried: &Carried| match carried.role {
            Role::Counter => self.counted(rewriter, carried, count),
            Role::Other => Ok(*last.next().expect("each has a result")),
            Role::Rows(_) => {
                let (&rows, sizes) = stacks.next().expect("each has a result");
                let rows =
                    rewriter.b.reshape(rows, &Vec::from_iter(sizes.into_iter().flatten()))?;
                self.filled(rewriter, carried, rows)
            }
        };
        self.carried.iter().map(result).collect()
    }
}

/// Whether any node in the regions of `node`, or any of their results, uses `value`.
fn uses_within(graph: &Graph, node: &Node, value: Value) -> bool {
    node.regions.iter().any(|region| {
        let mut nodes = region.nodes.iter().map(|&inner| &graph[inner]);
        region.results.contains(&value)
            || nodes.any(|it| it.operands.contains(&value) || uses_within(graph, it, value))
    })
}

/// The limits, if `condition` only asks that some counters be below them.
fn limits_in(
    graph: &Graph,
    condition: Value,
    counts: &dyn Fn(Value) -> bool,
) -> Option<Vec<Value>> {
    const MOST_TESTS: usize = 16;
    let (mut limits, mut pending) = (Vec::new(), vec![condition]);
    while let Some(test) = pending.pop() {
        match (
            graph.pair_of(test, Binary::And),
            graph.operands_of(test, &Op::Compare(Comparison::Less)),
        ) {
            (Some(tests), _) if limits.len() + pending.len() < MOST_TESTS => pending.extend(tests),
            (_, Some(&[counter, limit])) if counts(counter) => limits.push(limit),
            _ => return None,
        }
    }
    Some(limits)
}
