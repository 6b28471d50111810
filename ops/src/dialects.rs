//! What is known of the ops of MLIR's other dialects. They have no rows, since no graph holds them.
//! As with a blank row, an op that is not listed is assumed to do the worst.

use std::sync::LazyLock;

use graphfrost_base::HashSet;

const PURE_IN_TFLITE: &str = "abs add add_n arg_max arg_min atan2 average_pool_2d batch_matmul \
    batch_to_space_nd bitcast bitwise_xor broadcast_args broadcast_to cast ceil complex_abs \
    concatenation conv_2d conv_3d conv_3d_transpose cos cumsum densify depth_to_space \
    depthwise_conv_2d dequantize div dynamic_update_slice elu embedding_lookup equal exp \
    expand_dims fake_quant fill floor floor_div floor_mod fully_connected gather gather_nd gelu \
    greater greater_equal hard_swish imag l2_normalization leaky_relu less less_equal \
    local_response_normalization log log_softmax logical_and logical_not logical_or logistic \
    matrix_diag matrix_set_diag max_pool_2d maximum mean minimum mirror_pad mul neg no_value \
    not_equal one_hot pack pad padv2 pow prelu pseudo_const pseudo_qconst quantize range rank real \
    reduce_all reduce_any reduce_max reduce_min reduce_prod relu relu6 relu_0_to_1 relu_n1_to_1 \
    reshape resize_bilinear resize_nearest_neighbor reverse_sequence reverse_v2 rfft2d right_shift \
    round rsqrt scatter_nd segment_sum select select_v2 shape sign sin slice softmax \
    space_to_batch_nd space_to_depth sparse_to_dense split split_v sqrt square squared_difference \
    squeeze strided_slice sub sum tanh tile topk_v2 transpose transpose_conv unique unpack where \
    zeros_like";

const PURE_IN_HLO: &str = "abs add and atan2 batch_norm_grad batch_norm_inference \
    batch_norm_training bitcast_convert broadcast broadcast_in_dim cbrt ceil cholesky clamp compare \
    complex concatenate constant convert convolution cosine count_leading_zeros divide dot \
    dot_general dynamic_broadcast_in_dim dynamic_conv dynamic_gather dynamic_iota dynamic_pad \
    dynamic_reshape dynamic_slice dynamic_update_slice einsum exponential exponential_minus_one fft \
    floor gather get_dimension_size get_tuple_element imag iota is_finite log log_plus_one logistic \
    maximum minimum multiply negate not or pad popcnt power real real_dynamic_slice \
    reduce_precision remainder reshape reverse rng_bit_generator round_nearest_afz \
    round_nearest_even rsqrt select set_dimension_size shift_left shift_right_arithmetic \
    shift_right_logical sign sine slice sqrt subtract tan tanh transpose triangular_solve tuple \
    uniform_dequantize uniform_quantize xor";

/// Whether the results of an op without regions follow from its operands and attributes.
pub fn is_pure(op: &str) -> bool {
    static TFLITE: LazyLock<HashSet<&str>> =
        LazyLock::new(|| PURE_IN_TFLITE.split_whitespace().collect());
    static HLO: LazyLock<HashSet<&str>> =
        LazyLock::new(|| PURE_IN_HLO.split_whitespace().collect());
    match op.split_once('.').unwrap_or_default() {
        ("tfl", name) => TFLITE.contains(name),
        ("stablehlo" | "mhlo", name) => HLO.contains(name),
        ("arith" | "chlo", _) | ("ml_program", "global_load_const") => true,
        _ => false,
    }
}

/// Whether the op reads state, and changes none.
pub fn only_reads(op: &str) -> bool {
    op == "ml_program.global_load"
}

/// Whether the op's operands may come in any order.
pub fn is_commutative(op: &str) -> bool {
    let is_commutative_in_hlo =
        |name| matches!(name, "add" | "and" | "maximum" | "minimum" | "multiply" | "or" | "xor");
    match op.split_once('.').unwrap_or_default() {
        ("tfl", name) => {
            matches!(name, "add" | "add_n" | "equal" | "maximum" | "minimum" | "mul" | "not_equal")
        }
        ("stablehlo" | "mhlo", name) => is_commutative_in_hlo(name),
        ("chlo", name) => name.strip_prefix("broadcast_").is_some_and(is_commutative_in_hlo),
        _ => false,
    }
}

/// Whether the op changes some of its operands in place, to carry state to its next run.
pub fn keeps_state_in_operands(op: &str) -> bool {
    matches!(
        op,
        "tfl.svdf"
            | "tfl.lstm"
            | "tfl.unidirectional_sequence_lstm"
            | "tfl.unidirectional_sequence_rnn"
            | "tfl.bidirectional_sequence_lstm"
    )
}
