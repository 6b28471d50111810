//! Counts a module's ops, and picks out those that are unknown or that reach outside the graph.

use std::collections::BTreeMap;

use graphfrost_base::HashMap;
use graphfrost_ir::calls::Call;
use graphfrost_ir::{FuncId, Function, Module, NodeId, Table, op, order};
use graphfrost_proto::ops;

use super::{ExternalEffect, ExternalOp, FunctionSummary, GraphSummary};

#[derive(Default)]
struct Tally<'m> {
    all: usize,
    needed: usize,
    example: &'m str,
}

/// Fills in what `summary` says of ops and functions. `roots` are the graph's nodes that are needed.
pub fn count(module: &Module, graph: FuncId, roots: Vec<NodeId>, summary: &mut GraphSummary) {
    let needed_in_graph = order::ancestors(&module[graph], roots);
    let called = called_by(module, graph, &needed_in_graph);
    let mut tallies = HashMap::<&str, Tally>::default();
    for (id, func) in module.functions() {
        let mut nodes = 0;
        for node in func.nodes() {
            let is_needed = if id == graph { needed_in_graph[node] } else { called[id] };
            let tally = tallies.entry(shown_op(func, node)).or_default();
            if tally.all == 0 || is_needed && tally.needed == 0 {
                tally.example = &func[node].name;
            }
            tally.all += 1;
            tally.needed += usize::from(is_needed);
            nodes += 1;
        }
        summary.nodes += nodes;
        if id != graph {
            summary.functions.push(FunctionSummary { name: func.name().to_string(), nodes });
        }
    }
    for (op, tally) in tallies.into_iter().collect::<BTreeMap<_, _>>() {
        record(op, &tally, summary);
    }
}

const DIRECT_CALL: &str = "(call)";

fn shown_op(func: &Function, node: NodeId) -> &str {
    match func.op(node) {
        op::CALL | op::FUNC_CALL => DIRECT_CALL,
        op => op,
    }
}

fn record(op: &str, tally: &Tally, summary: &mut GraphSummary) {
    summary.op_counts.insert(op.to_owned(), tally.all);
    if tally.needed > 0 {
        summary.needed_op_counts.insert(op.to_owned(), tally.needed);
    }
    if op != DIRECT_CALL && ops::builtin(op).is_none() {
        summary.unknown_ops.push(op.to_owned());
    }
    summary.external_ops.extend(effect_of(op).map(|effect| ExternalOp {
        op: op.to_owned(),
        effect,
        count: tally.all,
        needed: tally.needed > 0,
        example: tally.example.to_owned(),
    }));
}

/// The functions that some nodes of the graph lead to. Recursion is no obstacle here.
fn called_by(module: &Module, graph: FuncId, nodes: &order::NodeSet) -> Table<FuncId, bool> {
    let (mut called, mut pending) = (Table::default(), vec![graph]);
    called.insert(graph);
    while let Some(id) = pending.pop() {
        let func = &module[id];
        let callers = func.nodes().filter(|&node| id != graph || nodes[node]);
        let callees =
            callers.filter_map(|node| Call::of(module, func, node)).flat_map(|call| call.callees);
        pending.extend(callees.map(|callee| callee.func).filter(|&callee| called.insert(callee)));
    }
    called
}

/// The built-in ops that reach outside the graph, without `Experimental` and version suffixes.
const EFFECTS: [(ExternalEffect, &str); 4] = [
    (
        ExternalEffect::ReadsFiles,
        "ReadFile MatchingFiles MatchingFilesDataset ImmutableConst InitializeTableFromTextFile \
         Restore RestoreSlice DTensorRestore LoadAndRemapMatrix GenerateVocabRemapping RecordInput \
         WholeFileReader TextLineReader FixedLengthRecordReader TFRecordReader LMDBReader \
         TextLineDataset FixedLengthRecordDataset TFRecordDataset CSVDataset LMDBDataset SqlDataset \
         LoadDataset SnapshotDatasetReader SnapshotChunkDataset ListSnapshotChunksDataset",
    ),
    (
        ExternalEffect::WritesFiles,
        "WriteFile Save SaveSlices MergeV2Checkpoints SaveDataset DatasetToTFRecord CacheDataset \
         SnapshotDataset CreateSummaryFileWriter CreateSummaryDbWriter DumpTensor Print \
         CalibrationStatisticsSaver",
    ),
    (
        ExternalEffect::UsesNetwork,
        "Rpc TryRpc RpcCall RpcClient RpcServer DataServiceDataset RegisterDataset DistributedSave \
         DebugIdentity DebugNanCount DebugNumericSummary FileSystemSetConfiguration",
    ),
    (ExternalEffect::RunsCode, "PyFunc PyFuncStateless EagerPyFunc XlaCustomCall XlaCallModule"),
];

fn effect_of(op: &str) -> Option<ExternalEffect> {
    // Only the second version can print to a file.
    if op == "Print" {
        return None;
    }
    let family = op.strip_prefix("Experimental").unwrap_or(op);
    let family =
        ["V2", "V3", "V4"].iter().find_map(|end| family.strip_suffix(end)).unwrap_or(family);
    let lists = |ops: &str| ops.split(' ').any(|listed| listed == family);
    EFFECTS.into_iter().find(|(_, ops)| lists(ops)).map(|(effect, _)| effect)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_version_of_an_op_has_its_effect() {
        assert_eq!(effect_of("SaveV2"), Some(ExternalEffect::WritesFiles));
        assert_eq!(effect_of("ExperimentalSqlDataset"), Some(ExternalEffect::ReadsFiles));
        assert_eq!(effect_of("PrintV2"), Some(ExternalEffect::WritesFiles));
        assert_eq!([effect_of("Print"), effect_of("AddV2"), effect_of("V2")], [None; 3]);
    }
}
