use graphfrost_base::InputFile;
use graphfrost_ir::{Attr, DType, Node, Tensor};
use graphfrost_proto::ops;

use super::evaluate;
use crate::Declined;

fn one(node: &Node, operands: &[Tensor]) -> Option<Tensor> {
    let mut node = node.clone();
    let args = ops::builtin(&node.op)?.input_arg.iter().zip(operands);
    for (arg, operand) in args.filter(|(arg, _)| !arg.type_attr.is_empty()) {
        node.attrs.set(&arg.type_attr, Attr::dtype(operand.dtype()));
    }
    Declined::optional(evaluate(&node, operands)).unwrap()?.pop()
}

#[test]
fn integers_wrap_and_round_towards_minus_infinity() {
    let operands = [Tensor::vector(&[i32::MAX, -7]), Tensor::scalar(2)];
    let result = |op| one(&Node::new(op), &operands).unwrap().integers().unwrap();
    assert_eq!(result("Mul"), [-2, -14]);
    assert_eq!(result("FloorDiv"), [(1 << 30) - 1, -4]);
    assert_eq!(result("FloorMod"), [1, 1]);
}

#[test]
fn what_depends_on_the_processor_is_left_alone() {
    let to_int = Node::new("Cast").with_attr("DstT", Attr::dtype(DType::INT32));
    assert!(one(&to_int, &[Tensor::scalar(3e9f32)]).is_none());
    assert!(
        one(&Node::new("Mul"), &[Tensor::scalar(1e-30f32), Tensor::scalar(1e-10f32)]).is_none()
    );
    assert!(one(&Node::new("Sum"), &[Tensor::vector(&[1f32, 2.0]), Tensor::scalar(0)]).is_none());
    assert!(one(&Node::new("Rsqrt"), &[Tensor::scalar(2f32)]).is_none());
}

#[test]
fn a_small_constant_is_not_blown_up() {
    let fill =
        |size: i32| one(&Node::new("Fill"), &[Tensor::vector(&[size, size]), Tensor::scalar(1f32)]);
    assert_eq!(fill(4).unwrap().dims(), [4, 4]);
    assert!(fill(500).is_none());
}

#[test]
fn a_large_tensor_is_reshaped_without_being_read() {
    let huge = Tensor::splat(DType::FLOAT, &[1 << 36], [0; 4]).unwrap();
    let reshaped = one(&Node::new("Reshape"), &[huge.clone(), Tensor::vector(&[-1, 4])]);
    assert_eq!(reshaped.unwrap().dims(), [1 << 34, 4]);
    assert!(one(&Node::new("Neg"), &[huge]).is_none());
}

#[test]
fn slices_follow_python() {
    let matrix = Tensor::from_values(&[2, 3], &[0, 1, 2, 3, 4, 5]).unwrap();
    let last_row_backwards = Node::new("StridedSlice")
        .with_attr("shrink_axis_mask", Attr::int(1))
        .with_attr("end_mask", Attr::int(2));
    let [begin, end, strides] = [[-1, 9], [0, 0], [1, -2]].map(|values| Tensor::vector(&values));
    let result = one(&last_row_backwards, &[matrix, begin, end, strides]).unwrap();
    assert_eq!((result.dims(), result.integers().unwrap()), (&[2][..], vec![5, 3]));
}

#[test]
fn a_dtype_that_the_op_does_not_allow_is_left_alone() {
    assert!(one(&Node::new("Neg"), &[Tensor::scalar(1i8)]).is_some());
    assert!(one(&Node::new("Neg"), &[Tensor::scalar(1u8)]).is_none());
    assert!(one(&Node::new("Less"), &[Tensor::string("a"), Tensor::string("b")]).is_none());
}

#[test]
fn a_result_of_a_weight_on_disk_stays_there() {
    let values: Vec<_> = (0..4096u16).map(f32::from).collect();
    let file = InputFile::from_bytes("weights", Tensor::vector(&values).into_bytes().unwrap());
    let mut weight = Tensor::in_file(DType::FLOAT, &[4096], file, 0, 16384, None, "w").unwrap();
    for _ in 0..2 {
        weight = one(&Node::new("Mul"), &[weight, Tensor::scalar(2f32)]).unwrap();
    }
    assert_eq!(weight.files().len(), 1);
    assert_eq!(weight.values::<f32>().unwrap(), Vec::from_iter(values.iter().map(|x| 4.0 * x)));
}

#[test]
fn a_weight_that_fails_its_checksum_is_an_error_and_no_reason_to_decline() {
    let file = InputFile::from_bytes("weights", vec![0; 8]);
    let weight = Tensor::in_file(DType::FLOAT, &[2], file, 0, 8, Some(1), "w").unwrap();
    let node = Node::new("Neg").with_attr("T", Attr::dtype(DType::FLOAT));
    assert!(matches!(evaluate(&node, &[weight]), Err(Declined::Failed(_))));
}
