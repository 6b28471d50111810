//! Loops. Each size is first taken to stay as it enters, and the body is translated again if one does
//! not, or if it shows the shape of a list's items.

use graphfrost_base::{HashSet, Result, err};
use graphfrost_ir::{FuncId, NodeId};
use graphfrost_ops::through_identities;
use graphfrost_portable::{Region, Value};

use crate::control::Results;
use crate::node::require;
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
        let is_carried =
            |&it: &usize| through_identities(body, body.returned()[it]) != body.param(it);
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
                let Some(next) = translator.call(this.body, &arguments)? else { return Ok(None) };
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
        for &(index, next) in &filled {
            let item = &b.sizes(next)[1..];
            let is_steady = item.iter().all(|&size| b.is_from_outside(size, round.params[0]));
            require(is_steady, "the items of a list that it fills may differ in shape")?;
            first[index] =
                b.filled(b.dtype(next), 0.0, &[&b.sizes(first[index]), item].concat())?;
        }
        Ok(!filled.is_empty())
    }
}

/// All of a loop's values, with `values` at the indices of those that are carried.
fn with_carried(all: &[Value], carried: &[usize], values: &[Value]) -> Vec<Value> {
    let mut all = all.to_vec();
    carried.iter().zip(values).for_each(|(&index, &value)| all[index] = value);
    all
}
