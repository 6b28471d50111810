//! Ops that draw random numbers. Those whose state is a variable are in `variables.rs`.

use crate::Row;
use crate::Trait::{DrawsUniformly, Observes};
use crate::infer::VECTOR;

const fn shaped(names: &'static str) -> Row {
    Row::of(names).ranks(&[("shape", VECTOR)]).shape(|op| op["shape"].sizes())
}

pub const ROWS: &[Row] = &[
    shaped("RandomUniform").with(&[Observes, DrawsUniformly]),
    shaped("RandomStandardNormal TruncatedNormal").with(&[Observes]),
    shaped("StatelessRandomUniformV2").with(&[DrawsUniformly]),
    shaped("StatelessRandomNormalV2"),
    Row::of("StatelessRandomUniform").with(&[DrawsUniformly]),
    Row::of("RandomShuffle").with(&[Observes]).lends_first(),
    Row::of(
        "Multinomial ParameterizedTruncatedNormal RandomCrop RandomDataset RandomDatasetV2 \
         RandomGamma RandomPoisson RandomPoissonV2 RandomUniformInt",
    )
    .with(&[Observes]),
];
