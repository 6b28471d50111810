//! The built-in ops that can reach outside the graph, whatever attributes a node gives them.

use super::ExternalEffect::{self, ReadsFiles, RunsCode, UsesNetwork, WritesFiles};

/// Each name stands for its whole [`family`].
const EFFECTS: [(&[ExternalEffect], &str); 6] = [
    (
        &[ReadsFiles],
        "ReadFile MatchingFiles MatchingFilesDataset ImmutableConst InitializeTableFromTextFile \
         Restore RestoreSlice DTensorRestore LoadAndRemapMatrix GenerateVocabRemapping RecordInput \
         WholeFileReader TextLineReader FixedLengthRecordReader TFRecordReader LMDBReader ReaderRead \
         ReaderReadUpTo TextLineDataset FixedLengthRecordDataset TFRecordDataset CSVDataset \
         LMDBDataset LoadDataset SnapshotDatasetReader SnapshotChunkDataset \
         ListSnapshotChunksDataset DecodeProto EncodeProto Skipgram FixedUnigramCandidateSampler",
    ),
    (
        &[WritesFiles],
        "WriteFile Save SaveSlices SaveDataset DatasetToTFRecord DumpTensor PrintV2 \
         CalibrationStatisticsSaver CreateSummaryFileWriter FlushSummaryWriter CloseSummaryWriter \
         ImportEvent WriteSummary WriteAudioSummary WriteGraphSummary WriteHistogramSummary \
         WriteImageSummary WriteRawProtoSummary WriteScalarSummary StatsAggregatorSetSummaryWriter",
    ),
    // SQLite creates a database that is missing, and a query may change one.
    (
        &[ReadsFiles, WritesFiles],
        "MergeV2Checkpoints CacheDataset SnapshotDataset CreateSummaryDbWriter SqlDataset",
    ),
    // The debugger's ops send tensors to `file://` and `grpc://` addresses.
    (
        &[WritesFiles, UsesNetwork],
        "DebugIdentity DebugNanCount DebugNumericSummary DistributedSave",
    ),
    (
        &[UsesNetwork],
        "Rpc TryRpc RpcCall RpcClient RpcServer RpcServerRegister RpcServerStart RpcCheckStatus \
         RpcGetValue DataServiceDataset RegisterDataset FileSystemSetConfiguration RemoteCall \
         WorkerHeartbeat Send Recv _Send _Recv _HostSend _HostRecv CollectiveAllToAll \
         CollectiveBcastRecv CollectiveBcastSend CollectiveGather CollectiveInitializeCommunicator \
         CollectivePermute CollectiveReduce CollectiveReduceScatter DTensorAllGather \
         DTensorAllReduce DTensorAllToAll DTensorReduceScatter NcclAllReduce NcclBroadcast \
         NcclReduce _NcclBroadcastRecv _NcclBroadcastSend _NcclReduceRecv _NcclReduceSend \
         ConnectTPUEmbeddingHosts",
    ),
    // An iterator's saved state can hold the graph of a dataset.
    (
        &[RunsCode],
        "PyFunc PyFuncStateless EagerPyFunc XlaCustomCall XlaCallModule MlirPassthroughOp \
         _TPUCompileMlir _XlaHostComputeMlir DatasetFromGraph DeserializeIterator",
    ),
];

/// Ops that share only a name with their family.
const HARMLESS: [&str; 1] = ["DebugNumericSummaryV2"];

pub fn effects_of(op: &str) -> &'static [ExternalEffect] {
    if HARMLESS.contains(&op) {
        return &[];
    }
    let family = family(op);
    let lists = |ops: &str| ops.split(' ').any(|listed| listed == op || listed == family);
    EFFECTS.into_iter().find(|(_, ops)| lists(ops)).map_or(&[], |(effects, _)| effects)
}

/// An op's name without `Experimental` and its version.
fn family(op: &str) -> &str {
    let op = op.strip_prefix("Experimental").unwrap_or(op);
    ["V2", "V3", "V4"].iter().find_map(|version| op.strip_suffix(version)).unwrap_or(op)
}

#[cfg(test)]
mod tests {
    use graphfrost_ir::DType;
    use graphfrost_proto::ops;

    use super::*;

    #[test]
    fn every_version_of_an_op_has_its_effects() {
        assert_eq!(effects_of("SaveV2"), [WritesFiles]);
        assert_eq!(effects_of("ExperimentalCSVDataset"), [ReadsFiles]);
        assert_eq!(effects_of("DebugIdentityV3"), [WritesFiles, UsesNetwork]);
        assert_eq!(effects_of("PrintV2"), [WritesFiles]);
        for op in ["Print", "AddV2", "V2", "DebugNumericSummaryV2"] {
            assert_eq!(effects_of(op), []);
        }
    }

    #[test]
    fn only_two_retired_ops_are_not_in_the_op_table() {
        let listed = EFFECTS.iter().flat_map(|(_, ops)| ops.split(' '));
        let is_known = |name: &&str| ops::names().any(|op| op == *name || family(op) == *name);
        assert_eq!(Vec::from_iter(listed.filter(|name| !is_known(name))), ["Rpc", "TryRpc"]);
    }

    /// Fails when a new op table brings such an op.
    #[test]
    fn every_op_that_takes_a_path_an_address_or_a_module_is_listed() {
        let words = ["file", "path", "dir", "url", "uri", "address", "module", "graph", "_source"];
        for def in ops::names().filter_map(ops::builtin) {
            let inputs = def.input_arg.iter().filter(|arg| arg.r#type == DType::STRING.to_proto());
            let attrs = def
                .attr
                .iter()
                .filter(|attr| attr.r#type.contains("string") && attr.allowed_values.is_none());
            let mut names = inputs.map(|arg| &arg.name).chain(attrs.map(|attr| &attr.name));
            if let Some(name) = names.find(|name| words.iter().any(|word| name.contains(word))) {
                assert!(!effects_of(&def.name).is_empty(), "{} takes {name}", def.name);
            }
        }
    }
}
