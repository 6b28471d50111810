//! Ops that open, read or write a variable.

use crate::Effect::{Read, Update, Write};
use crate::Row;
use crate::Trait::{
    AsksIfInitialized, Assigns, Compound, MakesNewResource, Observes, ReadsElements, ReadsWhole,
    TakesVariable, UsesGenerator,
};
use crate::infer::{Inference, Inferred, OrStop};

const fn reading(names: &'static str) -> Row {
    Row::of(names).does(Read).with(&[TakesVariable, ReadsElements])
}

/// A write may change a variable's shape, so this is known only where it is assumed not to.
fn stored_dims<'a>(op: &Inference<'a>) -> Inferred<&'a [i64]> {
    op["resource"].items().and_then(|shape| shape.dims()).known()
}

pub const ROWS: &[Row] = &[
    Row::of("VarHandleOp Variable VariableV2").with(&[Observes]),
    Row::of("TemporaryVariable").with(&[MakesNewResource]),
    Row::of("_VarHandlesOp").with(&[TakesVariable]),
    // Resource variables.
    reading("ReadVariableOp").with(&[ReadsWhole]).shape(|op| Ok(stored_dims(op)?.to_vec())),
    reading("_ReadVariablesOp").with(&[ReadsWhole]),
    reading("ResourceGather").with(&[Compound]).shape(|op| {
        let stored = stored_dims(op)?;
        let row = if op.int("batch_dims") == Some(0) { stored.get(1..) } else { None };
        Ok([op["indices"].dims()?, row.known()?].concat())
    }),
    reading("ResourceGatherNd").with(&[Compound]),
    Row::of("VariableShape").does(Read).with(&[TakesVariable, Compound]),
    Row::of("VarIsInitializedOp").does(Read).with(&[TakesVariable, AsksIfInitialized]),
    Row::of("DisableCopyOnRead").does(Read).with(&[TakesVariable]),
    Row::of("AssignVariableOp").does(Write).with(&[TakesVariable, Assigns]),
    Row::of(
        "AssignAddVariableOp AssignSubVariableOp ResourceCountUpTo ResourceStridedSliceAssign \
         ResourceApplyAdaMax ResourceApplyAdadelta ResourceApplyAdagrad ResourceApplyAdagradDA \
         ResourceApplyAdagradV2 ResourceApplyAdam ResourceApplyAdamWithAmsgrad \
         ResourceApplyAddSign ResourceApplyCenteredRMSProp ResourceApplyFtrl \
         ResourceApplyFtrlV2 ResourceApplyGradientDescent ResourceApplyKerasMomentum \
         ResourceApplyMomentum ResourceApplyPowerSign ResourceApplyProximalAdagrad \
         ResourceApplyProximalGradientDescent ResourceApplyRMSProp ResourceScatterAdd \
         ResourceScatterDiv ResourceScatterMax ResourceScatterMin ResourceScatterMul \
         ResourceScatterNdAdd ResourceScatterNdMax ResourceScatterNdMin ResourceScatterNdSub \
         ResourceScatterNdUpdate ResourceScatterSub ResourceScatterUpdate \
         ResourceSparseApplyAdadelta ResourceSparseApplyAdagrad ResourceSparseApplyAdagradDA \
         ResourceSparseApplyAdagradV2 ResourceSparseApplyCenteredRMSProp \
         ResourceSparseApplyFtrl ResourceSparseApplyFtrlV2 ResourceSparseApplyKerasMomentum \
         ResourceSparseApplyMomentum ResourceSparseApplyProximalAdagrad \
         ResourceSparseApplyProximalGradientDescent ResourceSparseApplyRMSProp",
    )
    .does(Update)
    .with(&[TakesVariable, Compound]),
    Row::of(
        "RngReadAndSkip RngSkip StatefulRandomBinomial StatefulStandardNormal \
         StatefulStandardNormalV2 StatefulTruncatedNormal StatefulUniform \
         StatefulUniformFullInt StatefulUniformInt",
    )
    .does(Update)
    .with(&[TakesVariable, Compound, UsesGenerator]),
    // Ref variables.
    Row::of("IsVariableInitialized").does(Read).with(&[AsksIfInitialized]),
    Row::of("Assign").does(Write).with(&[Assigns]),
    Row::of(
        "AssignAdd AssignSub CountUpTo StridedSliceAssign ApplyAdaMax ApplyAdadelta \
         ApplyAdagrad ApplyAdagradDA ApplyAdagradV2 ApplyAdam ApplyAddSign ApplyCenteredRMSProp \
         ApplyFtrl ApplyFtrlV2 ApplyGradientDescent ApplyMomentum ApplyPowerSign \
         ApplyProximalAdagrad ApplyProximalGradientDescent ApplyRMSProp ScatterAdd ScatterDiv \
         ScatterMax ScatterMin ScatterMul ScatterNdAdd ScatterNdMax ScatterNdMin ScatterNdSub \
         ScatterNdUpdate ScatterSub ScatterUpdate SparseApplyAdadelta SparseApplyAdagrad \
         SparseApplyAdagradDA SparseApplyAdagradV2 SparseApplyCenteredRMSProp SparseApplyFtrl \
         SparseApplyFtrlV2 SparseApplyMomentum SparseApplyProximalAdagrad \
         SparseApplyProximalGradientDescent SparseApplyRMSProp",
    )
    .does(Update),
];
