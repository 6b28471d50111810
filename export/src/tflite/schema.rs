//! The numbers of TensorFlow Lite's schema that we write. `oracle/tflite_schema.py` holds them to the
//! schema in TensorFlow's wheel.

use graphfrost_base::{Result, err};
use graphfrost_ir::DType;

/// A kind of table, with the slots of the fields that we write.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct TableType {
    /// For an op's options, their number in the union of all options.
    pub number: u8,
    fields: &'static [(&'static str, u16)],
}

impl TableType {
    pub fn slot(&self, field: &str) -> u16 {
        let found = self.fields.iter().find(|(name, _)| *name == field);
        found.unwrap_or_else(|| panic!("the table has no field {field}")).1
    }
}

macro_rules! tables {
    ($($constant:ident = $name:ident($number:literal) { $($field:ident: $slot:literal),* })*) => {$(
        pub const $constant: &TableType =
            &TableType { number: $number, fields: &[$((stringify!($field), $slot)),*] };
    )*};
}

tables! {
    MODEL = Model(0) { version: 0, operator_codes: 1, subgraphs: 2, description: 3, buffers: 4, metadata: 6, signature_defs: 7 }
    OPERATOR_CODE = OperatorCode(0) { deprecated_builtin_code: 0, version: 2, builtin_code: 3 }
    SUB_GRAPH = SubGraph(0) { tensors: 0, inputs: 1, outputs: 2, operators: 3, name: 4 }
    TENSOR = Tensor(0) { shape: 0, type: 1, buffer: 2, name: 3, quantization: 4, shape_signature: 7, has_rank: 8 }
    QUANTIZATION_PARAMETERS = QuantizationParameters(0) { scale: 2, zero_point: 3, quantized_dimension: 6 }
    OPERATOR = Operator(0) { opcode_index: 0, inputs: 1, outputs: 2, builtin_options_type: 3, builtin_options: 4 }
    BUFFER = Buffer(0) { data: 0, offset: 1, size: 2 }
    METADATA = Metadata(0) { name: 0 }
    SIGNATURE_DEF = SignatureDef(0) { inputs: 0, outputs: 1, signature_key: 2, subgraph_index: 4 }
    TENSOR_MAP = TensorMap(0) { name: 0, tensor_index: 1 }

    ADD_OPTIONS = AddOptions(11) { fused_activation_function: 0 }
    SUB_OPTIONS = SubOptions(28) { fused_activation_function: 0 }
    MUL_OPTIONS = MulOptions(21) { fused_activation_function: 0 }
    DIV_OPTIONS = DivOptions(29) { fused_activation_function: 0 }
    POOL_2D_OPTIONS = Pool2DOptions(5) { padding: 0, stride_w: 1, stride_h: 2, filter_width: 3, filter_height: 4 }
    CONCATENATION_OPTIONS = ConcatenationOptions(10) { axis: 0 }
    CONV_2D_OPTIONS = Conv2DOptions(1) { padding: 0, stride_w: 1, stride_h: 2, fused_activation_function: 3, dilation_w_factor: 4, dilation_h_factor: 5 }
    DEPTHWISE_CONV_2D_OPTIONS = DepthwiseConv2DOptions(2) { padding: 0, stride_w: 1, stride_h: 2, depth_multiplier: 3, fused_activation_function: 4, dilation_w_factor: 5, dilation_h_factor: 6 }
    CONV_3D_OPTIONS = Conv3DOptions(106) { padding: 0, stride_d: 1, stride_w: 2, stride_h: 3, fused_activation_function: 4, dilation_d_factor: 5, dilation_w_factor: 6, dilation_h_factor: 7 }
    TRANSPOSE_CONV_OPTIONS = TransposeConvOptions(49) { padding: 0, stride_w: 1, stride_h: 2, fused_activation_function: 3 }
    FULLY_CONNECTED_OPTIONS = FullyConnectedOptions(8) { fused_activation_function: 0, keep_num_dims: 2 }
    RESIZE_BILINEAR_OPTIONS = ResizeBilinearOptions(15) { align_corners: 2, half_pixel_centers: 3 }
    SOFTMAX_OPTIONS = SoftmaxOptions(9) { beta: 0 }
    GATHER_OPTIONS = GatherOptions(23) { axis: 0 }
    REDUCER_OPTIONS = ReducerOptions(27) { keep_dims: 0 }
    STRIDED_SLICE_OPTIONS = StridedSliceOptions(32) { end_mask: 1 }
    ARG_MAX_OPTIONS = ArgMaxOptions(40) { output_type: 0 }
    ARG_MIN_OPTIONS = ArgMinOptions(57) { output_type: 0 }
    SHAPE_OPTIONS = ShapeOptions(55) { out_type: 0 }
    PACK_OPTIONS = PackOptions(59) { values_count: 0, axis: 1 }
    LEAKY_RELU_OPTIONS = LeakyReluOptions(75) { alpha: 0 }
    UNIQUE_OPTIONS = UniqueOptions(80) { idx_out_type: 0 }
    IF_OPTIONS = IfOptions(92) { then_subgraph_index: 0, else_subgraph_index: 1 }
    WHILE_OPTIONS = WhileOptions(93) { cond_subgraph_index: 0, body_subgraph_index: 1 }
    BATCH_MAT_MUL_OPTIONS = BatchMatMulOptions(101) { adj_y: 1 }
    CUMSUM_OPTIONS = CumsumOptions(102) { exclusive: 0, reverse: 1 }
    CALL_ONCE_OPTIONS = CallOnceOptions(103) { init_subgraph_index: 0 }
    VAR_HANDLE_OPTIONS = VarHandleOptions(111) { container: 0, shared_name: 1 }
    RANDOM_OPTIONS = RandomOptions(114) {  }
    GELU_OPTIONS = GeluOptions(116) { approximate: 0 }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Builtin {
    pub code: i32,
    pub options: Option<&'static TableType>,
}

macro_rules! builtins {
    ($($name:ident = $code:literal $(with $options:ident)?,)*) => {$(
        pub const $name: Builtin = Builtin { code: $code, options: builtins!(@ $($options)?) };
    )*};
    (@) => { None };
    (@ $options:ident) => { Some($options) };
}

builtins! {
    ADD = 0 with ADD_OPTIONS,
    AVERAGE_POOL_2D = 1 with POOL_2D_OPTIONS,
    CONCATENATION = 2 with CONCATENATION_OPTIONS,
    CONV_2D = 3 with CONV_2D_OPTIONS,
    DEPTHWISE_CONV_2D = 4 with DEPTHWISE_CONV_2D_OPTIONS,
    DEQUANTIZE = 6,
    FLOOR = 8,
    FULLY_CONNECTED = 9 with FULLY_CONNECTED_OPTIONS,
    LOGISTIC = 14,
    MAX_POOL_2D = 17 with POOL_2D_OPTIONS,
    MUL = 18 with MUL_OPTIONS,
    RELU = 19,
    RELU6 = 21,
    RESHAPE = 22,
    RESIZE_BILINEAR = 23 with RESIZE_BILINEAR_OPTIONS,
    SOFTMAX = 25 with SOFTMAX_OPTIONS,
    TANH = 28,
    PAD = 34,
    GATHER = 36 with GATHER_OPTIONS,
    TRANSPOSE = 39,
    MEAN = 40 with REDUCER_OPTIONS,
    SUB = 41 with SUB_OPTIONS,
    DIV = 42 with DIV_OPTIONS,
    STRIDED_SLICE = 45 with STRIDED_SLICE_OPTIONS,
    EXP = 47,
    TOPK_V2 = 48,
    LOG_SOFTMAX = 50,
    CAST = 53,
    MAXIMUM = 55,
    ARG_MAX = 56 with ARG_MAX_OPTIONS,
    MINIMUM = 57,
    LESS = 58,
    NEG = 59,
    PADV2 = 60,
    LESS_EQUAL = 63,
    SLICE = 65,
    EXPAND_DIMS = 70,
    SIN = 66,
    TRANSPOSE_CONV = 67 with TRANSPOSE_CONV_OPTIONS,
    EQUAL = 71,
    LOG = 73,
    SUM = 74 with REDUCER_OPTIONS,
    SQRT = 75,

    SHAPE = 77 with SHAPE_OPTIONS,
    POW = 78,
    ARG_MIN = 79 with ARG_MIN_OPTIONS,
    REDUCE_PROD = 81 with REDUCER_OPTIONS,
    REDUCE_MAX = 82 with REDUCER_OPTIONS,
    PACK = 83 with PACK_OPTIONS,
    LOGICAL_OR = 84,
    LOGICAL_AND = 86,
    LOGICAL_NOT = 87,
    REDUCE_MIN = 89 with REDUCER_OPTIONS,
    FILL = 94,
    FLOOR_MOD = 95,
    RANGE = 96,
    LEAKY_RELU = 98 with LEAKY_RELU_OPTIONS,
    ABS = 101,
    UNIQUE = 103 with UNIQUE_OPTIONS,
    CEIL = 104,
    REVERSE_V2 = 105,
    COS = 108,
    WHERE = 109,
    ELU = 111,
    ROUND = 116,
    HARD_SWISH = 117,
    IF = 118 with IF_OPTIONS,
    WHILE = 119 with WHILE_OPTIONS,
    SELECT_V2 = 123,
    BATCH_MATMUL = 126 with BATCH_MAT_MUL_OPTIONS,
    CUMSUM = 128 with CUMSUM_OPTIONS,
    CALL_ONCE = 129 with CALL_ONCE_OPTIONS,
    BROADCAST_TO = 130,
    RFFT2D = 131,
    CONV_3D = 132 with CONV_3D_OPTIONS,
    IMAG = 133,
    REAL = 134,
    COMPLEX_ABS = 135,
    CONV_3D_TRANSPOSE = 141 with CONV_3D_OPTIONS,
    VAR_HANDLE = 142 with VAR_HANDLE_OPTIONS,
    READ_VARIABLE = 143,
    ASSIGN_VARIABLE = 144,
    BROADCAST_ARGS = 145,
    RANDOM_STANDARD_NORMAL = 146 with RANDOM_OPTIONS,
    RANDOM_UNIFORM = 148 with RANDOM_OPTIONS,
    GELU = 150 with GELU_OPTIONS,
    DYNAMIC_UPDATE_SLICE = 151,
    UNSORTED_SEGMENT_PROD = 153,
    UNSORTED_SEGMENT_MAX = 154,
    UNSORTED_SEGMENT_SUM = 155,
    ATAN2 = 156,
    UNSORTED_SEGMENT_MIN = 157,
    BITCAST = 159,
    BITWISE_XOR = 160,
}

/// An older field holds an op's code in a byte, and has this for any code past it.
pub const PLACEHOLDER_FOR_GREATER_OP_CODES: i8 = 127;

pub const PADDING_SAME: i8 = 0;
pub const PADDING_VALID: i8 = 1;
pub const ACTIVATION_NONE: i8 = 0;
pub const ACTIVATION_RELU: i8 = 1;
pub const ACTIVATION_RELU6: i8 = 3;

pub fn tensor_type(dtype: DType) -> Result<i8> {
    Ok(match dtype {
        DType::FLOAT => 0,
        DType::HALF => 1,
        DType::INT32 => 2,
        DType::UINT8 => 3,
        DType::INT64 => 4,
        DType::BOOL => 6,
        DType::INT16 => 7,
        DType::COMPLEX64 => 8,
        DType::INT8 => 9,
        DType::DOUBLE => 10,
        DType::UINT64 => 12,
        DType::RESOURCE => 13,
        DType::UINT32 => 15,
        DType::UINT16 => 16,
        _ => {
            return Err(err!(
                Unsupported,
                "a tensor of {dtype} cannot be written for TensorFlow Lite"
            ));
        }
    })
}
