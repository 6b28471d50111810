//! Loops. Each size is first taken to stay as it enters, and the body is translated again if one does
//! not, or if it shows the shape of a list's items.

use graphfrost_base::{HashMap, HashSet, Result, err};
use graphfrost_ir::{BodyKind, FuncId, NodeId, order};
use graphfrost_ops::through_identities;
use graphfrost_portable::{Builder, Region, Size, Value};

use crate::control::Results;
use crate::walk::Translator;

/// A loop within others is translated again for each of their tries, which could take exponentially many.
const MOST_TRIES: usize = 1024;

#[derive(Clone, Copy)]
pub(crate) struct Loop {
    pub site: (FuncId, NodeId),
    pub condition: FuncId,
    pub body: FuncId,
}

/// What earlier tries at a loop have shown.
#[derive(Default)]
pub(crate) struct LoopHistory {
    /// The axes that change from round to round, each with the index of its value.
    changing: HashSet<(usize, usize)>,
    tries: usize,
}

impl Translator<'_> {
    pub(crate) fn repeat(&mut self, this: Loop, first: &[Value]) -> Results {
        let (body, mut first) = (&self.module[this.body], first.to_vec());
        // What the body only hands on is not carried, so that a weight or an axis stays a constant.
        let (is_live, nodes) = self.live_part(this)?;
        let is_carried = |&it: &usize| {
            is_live[it] && through_identities(body, body.returned()[it]) != body.param(it)
        };
        let carried = Vec::from_iter((0..first.len()).filter(is_carried));
        loop {
            let history = self.loops.entry(this.site).or_default();
            history.tries += 1;
            if history.tries > MOST_TRIES {
                return Err(err!(Limit, "it lies within too many loops"));
            }
            let types = Vec::from_iter(carried.iter().map(|&index| {
                let steady = |(axis, size)| {
                    if history.changing.contains(&(index, axis)) { None } else { Some(size) }
                };
                let sizes = self.builder.sizes(first[index]).into_iter().enumerate().map(steady);
                (self.builder.dtype(first[index]), sizes.collect())
            }));
            let round = self.region(&types, |translator, params| {
                let arguments = with_carried(&first, &carried, params);
                let results = translator.run_nodes(this.body, &nodes, &arguments)?;
                let next = carried.iter().map(|&index| results[index]).collect::<Option<Vec<_>>>();
                let Some(next) = next.map(|next| with_carried(&first, &carried, &next)) else {
                    return Ok(None);
                };
                let Some(goes_on) = translator.test(this, &next)? else { return Ok(None) };
                Ok(Some([goes_on].into_iter().chain(carried.iter().map(|&it| next[it])).collect()))
            })?;
            let Some(round) = round else { return Ok(None) };
            if self.learn(this, &round, &carried, &mut first)? {
                continue;
            }
            let Some(starts) = self.test(this, &first)? else { return Ok(None) };
            let entering = Vec::from_iter(carried.iter().map(|&index| first[index]));
            let last = self.builder.repeat(starts, &entering, types, round);
            return Ok(Some(with_carried(&first, &carried, &last)));
        }
    }

    /// Which of a loop's values anything needs, and the nodes of its body that compute those. A loop
    /// may also gather what only its gradient would have read.
    fn live_part(&self, this: Loop) -> Result<(Vec<bool>, Vec<NodeId>)> {
        let ((id, node), body) = (this.site, &self.module[this.body]);
        // The edges of a sequence show neither its effects nor what its regions use.
        if body.kind == BodyKind::Sequence {
            return Ok((vec![true; body.params().len()], order::of_body(body)?));
        }
        let (func, condition) = (&self.module[id], &self.module[this.condition]);
        let mut is_live =
            Vec::from_iter(condition.params().iter().map(|&it| !condition.is_unused(it)));
        for &result in func.results(node).iter().filter(|&&result| !func.uses(result).is_empty()) {
            if let Some(index) = func.port_index(result) {
                is_live[index] = true;
            }
        }
        let next_of =
            HashMap::<_, _>::from_iter(body.params().iter().copied().zip(body.returned()));
        let ends = body.returned().iter().zip(&is_live).filter(|(_, is_live)| **is_live);
        let ends = ends.map(|(&next, _)| body.producer(next)).chain(body.controls(body.ret()));
        let needed = order::reach(ends, |node| {
            body.predecessors(node).chain(next_of.get(&node).map(|&&next| body.producer(next)))
        });
        for (&param, is_live) in body.params().iter().zip(&mut is_live) {
            *is_live |= needed[param];
        }
        Ok((is_live, order::of_body(body)?.into_iter().filter(|&node| needed[node]).collect()))
    }

    fn test(&mut self, this: Loop, values: &[Value]) -> Result<Option<Value>> {
        self.call(this.condition, values)?.map(|results| self.truth(results[0])).transpose()
    }

    /// Says whether a try at the body has shown that it was given the wrong types.
    fn learn(
        &mut self,
        this: Loop,
        round: &Region,
        carried: &[usize],
        first: &mut [Value],
    ) -> Result<bool> {
        let (b, mut has_learnt) = (&mut self.builder, false);
        let changing = &mut self.loops.entry(this.site).or_default().changing;
        let pairs = Vec::from_iter(carried.iter().copied().zip(round.results[1..].iter().copied()));
        let (filled, others): (Vec<_>, Vec<_>) = pairs
            .into_iter()
            .partition(|&(index, next)| b.is_unset_list(first[index]) && !b.is_unset_list(next));
        for (index, next) in others {
            let (_, sizes) = b.common_type(first[index], next)?;
            for axis in (0..sizes.len()).filter(|&axis| sizes[axis].is_none()) {
                has_learnt |= changing.insert((index, axis));
            }
        }
        // The shape of an item means nothing until the other sizes have settled.
        if has_learnt {
            return Ok(true);
        }
        let entering = Vec::from_iter(carried.iter().map(|&index| first[index]));
        for &(index, next) in &filled {
            first[index] =
                zeros_like_list(b, Some(b.sizes(first[index])[0]), next, round, &entering)?;
        }
        Ok(!filled.is_empty())
    }
}

/// All of a loop's values, with `values` at the indices of those that are carried.
fn with_carried(all: &[Value], carried: &[usize], values: &[Value]) -> Vec<Value> {
    let mut all = all.to_vec();
    for (&index, &value) in carried.iter().zip(values) {
        all[index] = value;
    }
    all
}

/// A list of `len` items of zeros, shaped as those of a list that is `filled` within a region, whose
/// parameters start as `entering`.
pub(crate) fn zeros_like_list(
    b: &mut Builder,
    len: Option<Size>,
    filled: Value,
    region: &Region,
    entering: &[Value],
) -> Result<Value> {
    let mut sizes = vec![len];
    for size in b.sizes(filled).into_iter().skip(1) {
        sizes.push(b.hoisted(size, region, entering)?);
    }
    let sizes = sizes.into_iter().collect::<Option<Vec<_>>>();
    let sizes = sizes.ok_or_else(|| {
        err!(Unsupported, "the items of a list that it fills may differ in shape")
    })?;
    b.filled(b.dtype(filled), 0.0, &sizes)
}
