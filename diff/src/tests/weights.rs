//! Counting the elements that differ.

use graphfrost_ir::{DType, Element, Tensor};

use crate::weights::compare_all;
use crate::{ElementDiff, Tolerance};

fn within(absolute: f64, relative: f64, a: &Tensor, b: &Tensor) -> ElementDiff {
    compare_all(&[[a, b]], Tolerance { absolute, relative }).unwrap().remove(0).unwrap()
}

fn exactly<T: Element>(a: &[T], b: &[T]) -> ElementDiff {
    within(0.0, 0.0, &Tensor::vector(a), &Tensor::vector(b))
}

#[test]
fn without_a_tolerance_bits_count() {
    let found = exactly(&[0.0f32, f32::NAN, 1.0], &[-0.0, f32::NAN, 1.0]);
    assert_eq!((found.differing, found.max_difference, found.new_nans), (1, Some(0.0), 0));
    assert_eq!(exactly(&[i64::MAX], &[i64::MAX - 1]).max_difference, Some(1.0));
}

#[test]
fn new_nans_and_infinities_are_counted_apart() {
    let found = exactly(&[1.0f64, 2.0, 3.0, f64::NAN], &[f64::NAN, f64::INFINITY, 3.5, 0.0]);
    let expected = ElementDiff {
        total: 4,
        differing: 4,
        max_difference: Some(0.5),
        new_nans: 1,
        new_infinities: 1,
    };
    assert_eq!(found, expected);
}

#[test]
fn a_tolerance_forgives_floats_only_and_never_an_infinity() {
    let a = Tensor::vector(&[100.0f32, 1.0, f32::INFINITY]);
    let b = Tensor::vector(&[101.0f32, 1.25, 0.0]);
    let differing = |absolute, relative| within(absolute, relative, &a, &b).differing;
    assert_eq!([differing(0.25, 0.0), differing(0.0, 0.02), differing(0.25, 0.02)], [2, 2, 1]);
    assert_eq!(within(9.0, 9.0, &Tensor::scalar(1u8), &Tensor::scalar(2u8)).differing, 1);
}

#[test]
fn a_difference_in_any_chunk_is_found() {
    let a = vec![1.0f32; 200_000];
    let mut b = a.clone();
    (b[70_000], b[199_999]) = (3.0, 0.5);
    let found = exactly(&a, &b);
    assert_eq!((found.differing, found.max_difference), (2, Some(2.0)));
}

#[test]
fn repeats_are_counted_and_not_walked() {
    let splat = |dtype, element: &[u8]| Tensor::splat(dtype, &[1 << 20, 1 << 19], element).unwrap();
    for dtype in [DType::UINT8, DType::STRING] {
        assert_eq!(within(0.0, 0.0, &splat(dtype, b"a"), &splat(dtype, b"b")).differing, 1 << 39);
    }
    let sevens = Tensor::splat(DType::UINT8, &[3], [7]).unwrap();
    assert_eq!(within(0.0, 0.0, &sevens, &Tensor::vector(&[7u8, 8, 7])).differing, 1);
}
