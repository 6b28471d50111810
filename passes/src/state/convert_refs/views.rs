//! Ops whose result may be a ref variable's own buffer, and so change with a later write.

use graphfrost_base::{HashMap, IndexMap, IndexSet, Result, err};
use graphfrost_ir::{BodyKind, Function, NodeId, Type, Use, ValueId, order};
use graphfrost_ops::NodeView;
use graphfrost_ops::geometry::{self, AxisSlice, Bounds};

use crate::analysis::effects;
use crate::analysis::resources::{FunctionResources, Resource};
use crate::shapes;
use crate::state::paths::Paths;

/// TensorFlow lends out a part of a buffer only if that is aligned, in any build to at least this.
const ALIGNMENT_BYTES: i64 = 16;

/// A write that must not come between a view and one of its users.
struct Suspect<'a> {
    resource: &'a Resource,
    view: NodeId,
    write: NodeId,
    user: NodeId,
}

pub(super) struct Views<'a> {
    pub func: &'a Function,
    /// What each value that stands for a variable holds. Inference leaves that shape open.
    pub stored: &'a IndexMap<ValueId, Type>,
    pub shapes: &'a shapes::Facts,
}

impl Views<'_> {
    /// A reader that passes the buffer on gets a snapshot from us. Refuses if a write could change the
    /// buffer after that and before a use of it. `readers` has each read with the ref that it is of.
    pub fn check(
        &self,
        facts: &FunctionResources,
        readers: impl Iterator<Item = (Use, ValueId)>,
    ) -> Result<()> {
        // There may be as many suspects as views times writes, so they are not all held at once.
        const BATCH: usize = 1 << 14;
        let func = self.func;
        let views: Vec<_> = readers.filter(|&(site, _)| self.is_view(site)).collect();
        if func.kind == BodyKind::Sequence || views.is_empty() {
            return Ok(());
        }
        let mut writes = HashMap::<_, Vec<_>>::default();
        for access in facts.accesses.iter().filter(|access| access.effect.may_write()) {
            writes.entry(&access.resource).or_default().push(access.node);
        }
        let order = order::topological(func)?;
        let (paths, mut suspects) = (Paths::new(func, &order), Vec::new());
        for (Use { node: view, .. }, source) in views {
            let users = self.final_users(view);
            for resource in facts.targets(source) {
                for &write in writes.get(resource).into_iter().flatten() {
                    suspects.extend(users.iter().map(|&user| Suspect {
                        resource,
                        view,
                        write,
                        user,
                    }));
                    if suspects.len() >= BATCH {
                        clear(func, &paths, &std::mem::take(&mut suspects))?;
                    }
                }
            }
        }
        clear(func, &paths, &suspects)
    }

    /// The nodes that compute something from a view, or return it.
    fn final_users(&self, view: NodeId) -> IndexSet<NodeId> {
        let func = self.func;
        let (mut views, mut users) = (IndexSet::from_iter([view]), IndexSet::default());
        let mut next = 0;
        while let Some(&node) = views.get_index(next) {
            next += 1;
            for &site in func.results(node).iter().flat_map(|&result| func.uses(result)) {
                if self.is_view(site) { &mut views } else { &mut users }.insert(site.node);
            }
        }
        users
    }

    /// Whether a node's result may be its operand's buffer. Those of loops are left out: what a loop
    /// carries is used before the loop ends.
    fn is_view(&self, site: Use) -> bool {
        if effects::may_share_buffer(self.func, site) {
            return self.copies(site) != Some(true);
        }
        self.func.op(site.node) != "Enter" && effects::forwarded(self.func, site).is_some()
    }

    /// Whether an op that moves elements about must copy them, if its shapes and constants tell.
    fn copies(&self, site: Use) -> Option<bool> {
        let (func, node, op) = (self.func, site.node, NodeView::of(self.func, site.node));
        let value = op.operands()[site.index()];
        let shape = self.stored.get(&value).map_or(&self.shapes[value].shape, |ty| &ty.shape);
        let dims = || shape.static_dims();
        let integers = |name: &str| self.shapes[op[name]].integers().ok();
        let is_aligned = |elements: i64| {
            let width = func.ty(value).dtype.and_then(|dtype| dtype.width());
            width.is_none_or(|width| elements.wrapping_mul(width as i64) % ALIGNMENT_BYTES == 0)
        };
        let copies_parts = |axis: i64| {
            let is_first = axis == 0 || axis < 0 && geometry::axis(axis, dims()?.len())? == 0;
            let has_odd_rows = || Some(!is_aligned(geometry::product(dims()?.get(1..)?)));
            Some(func.results(node).len() > 1 && (!is_first || has_odd_rows()?))
        };
        let copies_runs = |runs: Vec<AxisSlice>| {
            let is_whole =
                |(run, &size): (&AxisSlice, &i64)| run.len == size && (run.step == 1 || size <= 1);
            let (first, inner) = (runs.first()?, dims()?.get(1..)?);
            let is_lent = match inner {
                [] => is_aligned(first.start) && is_aligned(first.len),
                _ => is_aligned(geometry::product(inner)),
            };
            let keeps_rows = runs[1..].iter().zip(inner).all(is_whole);
            Some(!(keeps_rows && (is_whole((first, &dims()?[0])) || first.step == 1 && is_lent)))
        };
        match func.op(node) {
            "Split" | "SplitV" => copies_parts(*integers("split_dim")?.first()?),
            "Unpack" => copies_parts(op.int("axis")?),
            "Slice" => {
                let begin = integers("begin")?;
                let lens = geometry::slice(dims()?, &begin, &integers("size")?)?;
                let run = |(start, len)| AxisSlice { start, step: 1, len };
                copies_runs(begin.into_iter().zip(lens).map(run).collect())
            }
            "StridedSlice" => {
                let [begin, end] = [integers("begin")?, integers("end")?]
                    .map(|it| Vec::from_iter(it.into_iter().map(Some)));
                let bounds = Bounds { begin: &begin, end: &end, strides: &integers("strides")? };
                copies_runs(geometry::strided_slice(dims()?, bounds, &op)?.0)
            }
            "Transpose" => {
                let axes = Vec::from_iter(dims()?.iter().enumerate());
                let moved = geometry::permute(&axes, &integers("perm")?)?.into_iter();
                Some(!moved.filter(|&(_, &size)| size > 1).is_sorted())
            }
            "Tile" => Some(integers("multiples")?.iter().any(|&times| times != 1)),
            "BroadcastTo" => {
                Some(geometry::product(&integers("shape")?) != geometry::product(dims()?))
            }
            "Pad" | "PadV2" | "MirrorPad" => {
                Some(integers("paddings")?.iter().any(|&padding| padding != 0))
            }
            "ReverseV2" => Some(shape.rank()? > 0),
            // A reduction of one element at a time.
            "Sum" | "Mean" | "Prod" | "Max" | "Min" | "All" | "Any" => {
                let reduced = shape
                    .dims()?
                    .iter()
                    .zip(geometry::axis_mask(&integers("reduction_indices")?, shape.rank()?)?);
                Some(reduced.into_iter().any(|(&size, is_reduced)| is_reduced && size > 1))
            }
            "Select" | "SelectV2" => Some(self.shapes[op["condition"]].shape.rank() != Some(0)),
            "SpaceToBatchND" | "BatchToSpaceND" => {
                Some(integers("block_shape")?.iter().any(|&size| size > 1))
            }
            _ => None,
        }
    }
}

fn clear(func: &Function, paths: &Paths, suspects: &[Suspect]) -> Result<()> {
    let pairs = suspects.iter().flat_map(|it| [(it.view, it.write), (it.user, it.write)]);
    let ordered = paths.connect(&Vec::from_iter(pairs));
    let Some(index) = ordered.chunks(2).position(|pair| pair == [true, false]) else {
        return Ok(());
    };
    let Suspect { resource, view, write, user } = suspects[index];
    let variable = crate::state::describe(func, resource);
    let [made, changed, used] = [view, write, user].map(|node| func.describe(node));
    let error = err!(Refused, "the graph has a race on {variable}")
        .note(format!(
            "{made} shares its buffer, which {changed} may change before {used} reads it"
        ))
        .help("export the model with resource variables, or freeze it with --mutable keep");
    Err(func.blame(write, error))
}
