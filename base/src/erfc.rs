//! What every expansion of the complementary error function shares.

/// `log(erfc(z) / t) + z²` in powers of `t = 1 / (1 + z/2)`: a least-squares fit for `z` up to 10.5,
/// where `float32` ends. It is off by 3e-7 at most.
pub const ERFC_FIT: [f64; 9] = [
    -1.265217332,
    0.9934185566,
    0.4360436282,
    -0.2233873852,
    0.8222781742,
    -1.738064842,
    1.436745349,
    -0.536651132,
    0.07483479779,
];
