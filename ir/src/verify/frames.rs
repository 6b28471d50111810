//! The invariants of TensorFlow 1 loops. Only `Enter` and `Exit` take a tensor from one frame to
//! another, so the executor would wait for ever on a node whose inputs are in two.

use graphfrost_base::{HashMap, Result, err, quoted};

use crate::frames::Frames;
use crate::{BodyKind, Function, NodeId, op};

/// The name of a frame; `None` outside every loop.
type FrameName<'a> = Option<&'a str>;

/// Checks the loop frames of a function whose structure is sound.
pub(super) fn check(func: &Function) -> Result<()> {
    if func.kind != BodyKind::Graph {
        return Ok(());
    }
    let frames = Frames::of(func)?;
    if !frames.has_loops() {
        return Ok(());
    }
    let frame_of = |node: NodeId| -> FrameName {
        let enter = frames.innermost(node)?;
        Some(func[enter].attrs.str("frame_name").unwrap_or_default())
    };
    let mut parents = HashMap::<FrameName, FrameName>::default();
    for node in func.nodes() {
        let mut inputs = func.predecessors(node);
        let Some(first) = inputs.next() else { continue };
        if let Some(other) = inputs.find(|&other| frame_of(other) != frame_of(first)) {
            let mut error =
                err!(Invalid, "{} has inputs from different frames", func.describe(node));
            for input in [first, other] {
                error =
                    error.note(format!("{} is {}", func.describe(input), place(frame_of(input))));
            }
            return Err(func.blame(node, error));
        }
        if op::without_ref(func.op(node)) == "Enter" {
            let parent = *parents.entry(frame_of(node)).or_insert(frame_of(first));
            if parent != frame_of(first) {
                let error =
                    err!(Invalid, "{} enters its frame from a second one", func.describe(node))
                        .note(format!("its input is {}", place(frame_of(first))))
                        .note(format!("that of another Enter is {}", place(parent)));
                return Err(func.blame(node, error));
            }
        }
    }
    match func.predecessors(func.ret()).find(|&node| frames.is_in_loop(node)) {
        Some(node) => {
            let (what, place) = (func.describe(node), place(frame_of(node)));
            let error = err!(Invalid, "{what} cannot be an output: it is {place}")
                .help("name a tensor that has left the loop");
            Err(func.blame(node, error))
        }
        None => Ok(()),
    }
}

fn place(frame: FrameName) -> String {
    match frame {
        Some(name) => format!("in the TensorFlow 1 loop {}", quoted(name)),
        None => "outside every loop".into(),
    }
}
