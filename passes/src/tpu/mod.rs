//! The passes that fit variables and inputs to the programs that a TPU runs.

mod device_ops;
pub mod dynamic_layout;
pub mod merge_variables;
mod metadata;
pub mod reformat_variables;
mod touches;

/// Runs a program on values, and takes the program's key last.
const EXECUTE: &str = "TPUExecute";
/// Like [`EXECUTE`], but reads and updates variables in place.
const EXECUTE_AND_UPDATE: &str = "TPUExecuteAndUpdateVariables";
/// On [`EXECUTE_AND_UPDATE`]: the positions of the operands that are handles.
const READ_INDICES: &str = "device_var_reads_indices";
/// Beside [`READ_INDICES`]: which of the program's results is each variable's new value, or -1.
const UPDATE_INDICES: &str = "device_var_updates_indices";
