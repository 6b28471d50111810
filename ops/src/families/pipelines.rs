//! Input pipelines: iterators, queues, barriers and staging areas.

use crate::Trait::{DrainsPipeline, FillsPipeline, MakesNewResource, Observes, StartsEmpty};
use crate::{Outside, Row};

pub const ROWS: &[Row] = &[
    Row::of(
        "Barrier FIFOQueue FIFOQueueV2 Iterator IteratorV2 MultiDeviceIterator PaddingFIFOQueue \
         PaddingFIFOQueueV2 PriorityQueue PriorityQueueV2",
    )
    .with(&[StartsEmpty]),
    Row::of("RandomShuffleQueue RandomShuffleQueueV2").with(&[StartsEmpty, Observes]),
    Row::of(
        "AnonymousIterator AnonymousIteratorV2 AnonymousIteratorV3 AnonymousMultiDeviceIterator \
         AnonymousMultiDeviceIteratorV3",
    )
    .with(&[StartsEmpty, MakesNewResource]),
    Row::of(
        "AnonymousMemoryCache AnonymousRandomSeedGenerator AnonymousSeedGenerator \
         DummyIterationCounter DummyMemoryCache DummySeedGenerator GetSessionHandleV2",
    )
    .with(&[MakesNewResource]),
    Row::of(
        "BarrierInsertMany MakeIterator MultiDeviceIteratorInit QueueEnqueue QueueEnqueueMany \
         QueueEnqueueManyV2 QueueEnqueueV2",
    )
    .with(&[FillsPipeline]),
    // An iterator's saved state can hold the graph of a dataset.
    Row::of("DeserializeIterator").with(&[FillsPipeline]).reaches(&[Outside::RunsCode]),
    Row::of(
        "BarrierTakeMany IteratorGetNext IteratorGetNextAsOptional IteratorGetNextSync \
         IteratorToStringHandle MultiDeviceIteratorGetNextFromShard \
         MultiDeviceIteratorToStringHandle QueueDequeue QueueDequeueMany QueueDequeueManyV2 \
         QueueDequeueUpTo QueueDequeueUpToV2 QueueDequeueV2",
    )
    .with(&[DrainsPipeline]),
    Row::of("ReaderRead ReaderReadUpTo ReaderReadUpToV2 ReaderReadV2")
        .with(&[DrainsPipeline])
        .reaches(&[Outside::ReadsFiles]),
    Row::of("StagePeek Unstage").needs_one_of("Stage"),
    Row::of("MapPeek MapUnstage MapUnstageNoKey").needs_one_of("MapStage"),
    Row::of("OrderedMapPeek OrderedMapUnstage OrderedMapUnstageNoKey")
        .needs_one_of("OrderedMapStage"),
    Row::of("IteratorFromStringHandle IteratorFromStringHandleV2")
        .needs_one_of("IteratorToStringHandle"),
    Row::of("MultiDeviceIteratorFromStringHandle")
        .needs_one_of("MultiDeviceIteratorToStringHandle"),
    Row::of("GetSessionTensor").needs_one_of("GetSessionHandle GetSessionHandleV2"),
];
