//! Gives nodes their Python stacks from a `GraphDebugInfo`. Missing or damaged data gives none.

use std::sync::Arc;

use graphfrost_base::HashMap;
use graphfrost_ir::{Frame, Location, Module, Name};
use graphfrost_proto::Message;
use graphfrost_proto::tf::GraphDebugInfo;
use graphfrost_proto::tf::graph_debug_info::{FileLineCol, StackTrace};

use super::Home;

/// Attaches the locations that a model has for `module`, which was imported from it.
pub fn attach_locations(home: &Home, module: &mut Module) {
    let own = module.stored.debug_info.as_ref();
    let own = own.and_then(|info| GraphDebugInfo::decode(&*info.encoded).ok());
    let beside = if home.is_saved_model { read_in(home) } else { None };
    for info in own.into_iter().chain(beside) {
        attach(&info, module);
    }
}

fn read_in(home: &Home) -> Option<GraphDebugInfo> {
    let path = home.folder().join("debug").join("saved_model_debug_info.pb");
    if !path.is_file() {
        return None;
    }
    // A model loads without its debug info, so only `verify` reports a file that cannot be read.
    let file = home.access.reads.open(&path).ok()?;
    GraphDebugInfo::decode(&file.read_all().ok()?[..]).ok()
}

pub(super) fn attach(info: &GraphDebugInfo, module: &mut Module) {
    let mut stacks = Stacks {
        info,
        files: info.files.iter().map(Name::from).collect(),
        by_id: HashMap::default(),
    };
    for id in module.function_ids() {
        let is_graph = module.graph == Some(id);
        let func = &mut module[id];
        for node in func.nodes().collect::<Vec<_>>() {
            let name = &func[node].name;
            let found = if is_graph {
                stacks.find(name).or_else(|| stacks.find(&format!("{name}@")))
            } else {
                stacks.find(&format!("{name}@{}", func.name()))
            };
            if let Some(location) = found.filter(|location| !location.stack.is_empty()) {
                func[node].location = Some(location);
            }
        }
    }
}

struct Stacks<'a> {
    info: &'a GraphDebugInfo,
    files: Vec<Name>,
    by_id: HashMap<u64, Arc<Location>>,
}

impl Stacks<'_> {
    fn find(&mut self, key: &str) -> Option<Arc<Location>> {
        let Some(id) = self.info.name_to_trace_id.get(key) else {
            return Some(self.location(self.info.traces.get(key)?));
        };
        if !self.by_id.contains_key(id) {
            self.by_id.insert(*id, self.location(self.info.traces_by_id.get(id)?));
        }
        self.by_id.get(id).cloned()
    }

    /// Frames given by id run from the outermost, and those given in place from the innermost.
    fn location(&self, trace: &StackTrace) -> Arc<Location> {
        let by_id = trace.frame_id.iter().rev().filter_map(|id| self.info.frames_by_id.get(id));
        let frames = by_id.chain(&trace.file_line_cols).filter_map(|frame| self.frame(frame));
        Arc::new(Location { text: None, stack: frames.collect() })
    }

    fn frame(&self, frame: &FileLineCol) -> Option<Frame> {
        Some(Frame {
            file: self.files.get(usize::try_from(frame.file_index()).ok()?)?.clone(),
            line: frame.line().try_into().ok()?,
            column: frame.col().try_into().unwrap_or_default(),
            function: frame.func().into(),
        })
    }
}
