//! Ops that reach outside the graph: to files, other machines, the clock, or code that no node shows.

use crate::Outside::{ReadsFiles, RunsCode, UsesNetwork, WritesFiles};
use crate::Row;
use crate::Trait::{
    BelongsToSaver, CallsPython, Observes, OnlyChecks, Product, ReadsOutside, ReadsWholeFile,
    Restores,
};
use crate::infer::{SCALAR, VECTOR};

pub const ROWS: &[Row] = &[
    Row::of("Timestamp").with(&[Observes, ReadsOutside]),
    Row::of("ReadFile")
        .with(&[Observes, ReadsOutside, ReadsWholeFile])
        .ranks(&[("filename", SCALAR)])
        .reaches(&[ReadsFiles]),
    Row::of("MatchingFiles").with(&[ReadsOutside]).reaches(&[ReadsFiles]),
    Row::of("WriteFile")
        .ranks(&[("filename", SCALAR), ("contents", SCALAR)])
        .reaches(&[WritesFiles]),
    Row::of("PrintV2").with(&[OnlyChecks]).reaches(&[WritesFiles]),
    // Checkpoints.
    Row::of("Restore RestoreSlice").with(&[Restores, BelongsToSaver]).reaches(&[ReadsFiles]),
    Row::of("RestoreV2")
        .with(&[Restores, BelongsToSaver])
        .ranks(&[("prefix", SCALAR), ("tensor_names", VECTOR), ("shape_and_slices", VECTOR)])
        .reaches(&[ReadsFiles]),
    Row::of("Save SaveSlices").with(&[BelongsToSaver]).reaches(&[WritesFiles]),
    Row::of("SaveV2")
        .with(&[BelongsToSaver])
        .ranks(&[("prefix", SCALAR), ("tensor_names", VECTOR), ("shape_and_slices", VECTOR)])
        .reaches(&[WritesFiles]),
    Row::of("MergeV2Checkpoints").with(&[BelongsToSaver]).reaches(&[ReadsFiles, WritesFiles]),
    Row::of("ShardedFilename ShardedFilespec").with(&[BelongsToSaver]),
    // Other files.
    Row::of(
        "CSVDataset CSVDatasetV2 DTensorRestoreV2 DecodeProtoV2 EncodeProto \
         ExperimentalCSVDataset ExperimentalLMDBDataset ExperimentalMatchingFilesDataset \
         FixedLengthRecordDataset FixedLengthRecordDatasetV2 FixedLengthRecordReader \
         FixedLengthRecordReaderV2 FixedUnigramCandidateSampler GenerateVocabRemapping \
         ImmutableConst LMDBDataset LMDBReader ListSnapshotChunksDataset LoadAndRemapMatrix \
         LoadDataset MatchingFilesDataset RecordInput Skipgram SnapshotChunkDataset \
         SnapshotDatasetReader TFRecordDataset TFRecordDatasetV2 TFRecordReader \
         TFRecordReaderV2 TextLineDataset TextLineReader TextLineReaderV2 WholeFileReader \
         WholeFileReaderV2",
    )
    .reaches(&[ReadsFiles]),
    Row::of(
        "CalibrationStatisticsSaver CloseSummaryWriter CreateSummaryFileWriter \
         DatasetToTFRecord DumpTensor ExperimentalDatasetToTFRecord FlushSummaryWriter \
         ImportEvent SaveDataset SaveDatasetV2 StatsAggregatorSetSummaryWriter \
         WriteAudioSummary WriteGraphSummary WriteHistogramSummary WriteImageSummary \
         WriteRawProtoSummary WriteScalarSummary WriteSummary",
    )
    .reaches(&[WritesFiles]),
    // SQLite creates a database that is missing, and a query may change one.
    Row::of(
        "CacheDataset CacheDatasetV2 CreateSummaryDbWriter ExperimentalSqlDataset \
         SnapshotDataset SnapshotDatasetV2 SqlDataset",
    )
    .reaches(&[ReadsFiles, WritesFiles]),
    // The debugger's ops send tensors to `file://` and `grpc://` addresses.
    Row::of("DebugIdentity DebugIdentityV3 DebugNanCount DebugNumericSummary DistributedSave")
        .reaches(&[WritesFiles, UsesNetwork]),
    Row::of("DebugIdentityV2").lends_first().reaches(&[WritesFiles, UsesNetwork]),
    Row::of(
        "CollectiveAllToAllV2 CollectiveAllToAllV3 CollectiveBcastRecv CollectiveBcastRecvV2 \
         CollectiveBcastSend CollectiveBcastSendV2 CollectiveGather CollectiveGatherV2 \
         CollectiveInitializeCommunicator CollectivePermute CollectiveReduce \
         CollectiveReduceScatterV2 CollectiveReduceV2 CollectiveReduceV3 \
         ConnectTPUEmbeddingHosts DTensorAllGather DTensorAllReduce DTensorAllToAll \
         DTensorReduceScatter DataServiceDataset DataServiceDatasetV2 DataServiceDatasetV3 \
         DataServiceDatasetV4 FileSystemSetConfiguration NcclAllReduce NcclBroadcast NcclReduce \
         Recv RegisterDataset RegisterDatasetV2 RemoteCall Rpc RpcCall RpcCheckStatus RpcClient \
         RpcGetValue RpcServer RpcServerRegister RpcServerStart Send TryRpc WorkerHeartbeat \
         _HostRecv _HostSend _NcclBroadcastRecv _NcclBroadcastSend _NcclReduceRecv \
         _NcclReduceSend _Recv _Send",
    )
    .reaches(&[UsesNetwork]),
    Row::of("EagerPyFunc PyFunc PyFuncStateless").with(&[CallsPython]).reaches(&[RunsCode]),
    Row::of(
        "DatasetFromGraph MlirPassthroughOp XlaCustomCall XlaCustomCallV2 _TPUCompileMlir \
         _XlaHostComputeMlir",
    )
    .reaches(&[RunsCode]),
    // It holds all the layers of a model that comes from JAX.
    Row::of("XlaCallModule").with(&[Product]).reaches(&[RunsCode]),
];
