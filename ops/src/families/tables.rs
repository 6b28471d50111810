//! Lookup tables.

use crate::Effect::{Read, Update, Write};
use crate::Trait::{
    FillsTable, ImportsTable, MakesNewResource, MakesStaticTable, MakesTable, Observes,
    ReadsWholeFile,
};
use crate::{Outside, Row};

pub const ROWS: &[Row] = &[
    Row::of("HashTable HashTableV2").with(&[MakesTable, MakesStaticTable, Observes]),
    Row::of("AnonymousHashTable").with(&[MakesTable, MakesStaticTable, MakesNewResource, Observes]),
    Row::of(
        "MutableDenseHashTable MutableDenseHashTableV2 MutableHashTable MutableHashTableV2 \
         MutableHashTableOfTensors MutableHashTableOfTensorsV2",
    )
    .with(&[MakesTable, Observes]),
    Row::of("AnonymousMutableDenseHashTable AnonymousMutableHashTable AnonymousMutableHashTableOfTensors")
        .with(&[MakesTable, MakesNewResource, Observes]),
    Row::of(
        "LookupTableExport LookupTableExportV2 LookupTableFind LookupTableFindV2 LookupTableSize \
         LookupTableSizeV2",
    )
    .does(Read),
    Row::of("LookupTableInsert LookupTableInsertV2 LookupTableRemoveV2").does(Update),
    Row::of("LookupTableImport LookupTableImportV2").does(Write).with(&[FillsTable, ImportsTable]),
    Row::of("InitializeTable InitializeTableV2").does(Write).with(&[FillsTable]),
    Row::of("InitializeTableFromDataset").with(&[FillsTable]),
    Row::of("InitializeTableFromTextFile InitializeTableFromTextFileV2")
        .does(Write)
        .with(&[FillsTable, ReadsWholeFile])
        .reaches(&[Outside::ReadsFiles]),
];
