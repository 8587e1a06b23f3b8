#include "formats/tflite/model.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>

// The enumerations here number the fields of the schema's tables, up to the last that is read.
namespace ingot::tflite {
namespace {

// The builtin ops, in the order of their codes.
constexpr char kBuiltinNames[] =
    "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE "
    "EMBEDDING_LOOKUP FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D "
    "LOCAL_RESPONSE_NORMALIZATION LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 "
    "RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS "
    "SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER "
    "BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE "
    "UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT "
    "LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG "
    "PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE "
    "EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD "
    "REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV "
    "REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU "
    "SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE "
    "RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE "
    "NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM "
    "BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D "
    "IMAG REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL "
    "CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS "
    "RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE "
    "RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 "
    "UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD "
    "STABLEHLO_DIVIDE STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_RESHAPE STABLEHLO_CLAMP "
    "STABLEHLO_CONCATENATE STABLEHLO_BROADCAST_IN_DIM STABLEHLO_CONVOLUTION STABLEHLO_SLICE "
    "STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE STABLEHLO_ABS STABLEHLO_AND STABLEHLO_COSINE "
    "STABLEHLO_EXPONENTIAL STABLEHLO_FLOOR STABLEHLO_LOG STABLEHLO_MINIMUM STABLEHLO_NEGATE "
    "STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER STABLEHLO_RSQRT STABLEHLO_SELECT "
    "STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER STABLEHLO_COMPARE STABLEHLO_CONVERT "
    "STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA "
    "STABLEHLO_DOT_GENERAL STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE "
    "STABLEHLO_GATHER STABLEHLO_TRANSPOSE DILATE STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW "
    "STABLEHLO_COMPOSITE STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT STABLEHLO_CASE";

// In the order of their codes.
constexpr ElementType kTypes[] = {{"float32", DType::Float32},
                                  {"float16", DType::Float16},
                                  {"int32", DType::Int32},
                                  {"uint8", DType::UInt8},
                                  {"int64", DType::Int64},
                                  {"string"},
                                  {"bool", DType::Bool},
                                  {"int16", DType::Int16},
                                  {"complex64"},
                                  {"int8", DType::Int8},
                                  {"float64", DType::Float64},
                                  {"complex128"},
                                  {"uint64", DType::UInt64},
                                  {"resource"},
                                  {"variant"},
                                  {"uint32", DType::UInt32},
                                  {"uint16", DType::UInt16},
                                  {"int4", DType::Int8, 4},
                                  {"bfloat16", DType::BFloat16},
                                  {"int2", DType::Int8, 2},
                                  {"uint4", DType::UInt8, 4},
                                  {"float8_e4m3fn"},
                                  {"float8_e5m2"}};

// A file of 2 GiB or more keeps its data after the FlatBuffer. The offsets 0 and 1 stand for none.
std::string_view payload(std::string_view file, const Table& table, int inline_field,
                         int offset_field) {
  const auto offset = table.get<uint64_t>(offset_field);
  const auto size = table.get<uint64_t>(offset_field + 1);
  if (offset <= 1) return table.bytes(inline_field);
  if (offset > file.size() || size > file.size() - offset)
    fail_damaged("a buffer lies past its end");
  return file.substr(offset, size);
}

// The microcontroller runtime ignores the declared axis, and so some files give a bias its
// filter's.
int quantized_axis(const TensorDef& tensor, int declared, int64_t scales) {
  if (scales == 1) return 0;
  if (declared >= 0 && declared < tensor.rank() && tensor.shape[declared] == scales)
    return declared;
  const auto found = std::ranges::find(tensor.shape, scales);
  if (found == tensor.shape.end())
    fail_damaged("\"", tensor.name, "\" has ", scales, " scales, but no axis of that extent");
  return static_cast<int>(found - tensor.shape.begin());
}

void read_quantization(const Table& table, TensorDef& tensor) {
  enum : uint8_t { kMinimum, kMaximum, kScale, kZeroPoint, kDetailsType, kDetails, kAxis };
  constexpr int kBlockwise = 2;
  if (!tensor.type.dtype || !tensor.dtype().is_integer()) return;
  const int details_type = table.get<uint8_t>(kDetailsType);
  if (details_type > kBlockwise) tensor.obstacle = "quantisation along several axes";
  if (details_type == kBlockwise) {
    const Table details = table.table(kDetails);
    tensor.blocks = {details.get<int32_t>(0), details.get<int32_t>(1), details.get<int32_t>(2)};
    if (tensor.blocks->size < 1 || tensor.rank() != 2) tensor.obstacle = "blocks of this shape";
    return;
  }
  Quantization q{table.list<float>(kScale), table.list<int64_t>(kZeroPoint), 0,
                 table.list<float>(kMinimum), table.list<float>(kMaximum)};
  // Converters write a scale of 0 for plain integers.
  if (q.scale.empty() || q.scale == std::vector{0.0F}) return;
  const size_t count = q.scale.size();
  q.axis = quantized_axis(tensor, table.get<int32_t>(kAxis), std::ssize(q.scale));
  if (q.zero_point.size() <= 1)
    q.zero_point.resize(count, q.zero_point.empty() ? 0 : int64_t{q.zero_point[0]});
  if (q.zero_point.size() != count)
    fail_damaged("\"", tensor.name, "\" has ", count, " scales but ", q.zero_point.size(),
                 " zero points");

  const int bits =
      tensor.type.packed_bits > 0 ? tensor.type.packed_bits : 8 * tensor.dtype().bytes();
  const double lowest = tensor.dtype().is_unsigned() ? 0 : -std::ldexp(1, bits - 1);
  const auto real_values = [&](double integer) {
    std::vector<float> values(count);
    for (size_t i = 0; i < count; ++i)
      values[i] = static_cast<float>(q.scale[i] * (integer - static_cast<double>(q.zero_point[i])));
    return values;
  };
  if (q.minimum.size() != count || q.maximum.size() != count) {
    q.minimum = real_values(lowest);
    q.maximum = real_values(lowest + std::ldexp(1, bits) - 1);
  }
  tensor.quantization = std::move(q);
}

TensorDef read_tensor(const Table& table, const std::vector<std::string_view>& buffers) {
  enum : uint8_t {
    kShape,
    kType,
    kBuffer,
    kName,
    kQuantization,
    kIsVariable,
    kSparsity,
    kSignature,
    kHasRank,
    kExternalBuffer = 10
  };
  TensorDef tensor;
  tensor.name = table.bytes(kName);
  const size_t type = table.get<uint8_t>(kType);
  tensor.type = type < std::size(kTypes) ? kTypes[type] : ElementType{"of a newer format"};
  tensor.shape = table.integers(kShape);
  tensor.signature = table.integers(kSignature);
  if (tensor.signature.size() != tensor.shape.size()) tensor.signature = tensor.shape;
  for (int64_t& extent : tensor.signature) extent = std::max<int64_t>(extent, -1);
  tensor.has_rank = table.flag(kHasRank);
  if (const auto buffer = table.get<uint32_t>(kBuffer))
    tensor.data = entry(buffers, buffer, "buffer");
  tensor.sparsity = table.table(kSparsity);
  tensor.is_variable = table.flag(kIsVariable);
  read_quantization(table.table(kQuantization), tensor);
  if (table.get<uint32_t>(kExternalBuffer) != 0) tensor.obstacle = "weights in another file";
  return tensor;
}

// An operator that has only its name yet.
Operator read_code(const Table& table, const std::vector<std::string>& names) {
  enum : uint8_t { kOldCode, kCustomName, kCode = 3 };
  // Codes outgrew their first field, and older files lack the second.
  const int code = std::max<int>(table.get<int8_t>(kOldCode), table.get<int32_t>(kCode));
  Operator op;
  op.name = code >= 0 && code < std::ssize(names) ? names[code] : text("builtin op ", code);
  op.is_custom = op.name == "CUSTOM";
  if (op.is_custom) op.name = table.bytes(kCustomName);
  return op;
}

Shape tensor_indices(const Table& table, int field, const Subgraph& graph, bool may_be_absent) {
  Shape indices = table.integers(field);
  for (const int64_t index : indices) {
    if (index != -1 || !may_be_absent) entry(graph.tensors, index, "tensor");
  }
  return indices;
}

Operator read_operator(std::string_view file, const Table& table, const Subgraph& graph,
                       const std::vector<Operator>& codes) {
  enum : uint8_t {
    kCode,
    kInputs,
    kOutputs,
    kOptionsType,
    kOptions,
    kCustomOptions,
    kIntermediates = 8,
    kCustomOffset,
    kSecondOptionsType = 11,
    kSecondOptions
  };
  Operator op = entry(codes, table.get<uint32_t>(kCode), "op code");
  op.inputs = tensor_indices(table, kInputs, graph, true);
  op.outputs = tensor_indices(table, kOutputs, graph, true);
  op.intermediates = tensor_indices(table, kIntermediates, graph, true);
  const int second_type = table.get<uint8_t>(kSecondOptionsType);
  op.options_type =
      second_type != 0 ? kSecondUnion + second_type : table.get<uint8_t>(kOptionsType);
  if (op.options_type != 0) op.options = table.table(second_type != 0 ? kSecondOptions : kOptions);
  op.custom_options = payload(file, table, kCustomOptions, kCustomOffset);
  return op;
}

Subgraph read_subgraph(std::string_view file, const Table& table,
                       const std::vector<std::string_view>& buffers,
                       const std::vector<Operator>& codes) {
  enum : uint8_t { kTensors, kInputs, kOutputs, kOperators };
  Subgraph graph;
  for (const Table& tensor : table.tables(kTensors))
    graph.tensors.push_back(read_tensor(tensor, buffers));
  // Older files never say that a rank is known, and there an empty shape is a scalar's.
  const bool tells_ranks = std::ranges::any_of(graph.tensors, &TensorDef::has_rank);
  for (TensorDef& tensor : graph.tensors) tensor.has_rank |= !tells_ranks || tensor.rank() > 0;
  graph.inputs = tensor_indices(table, kInputs, graph, false);
  graph.outputs = tensor_indices(table, kOutputs, graph, false);
  for (const Table& op : table.tables(kOperators))
    graph.operators.push_back(read_operator(file, op, graph, codes));
  return graph;
}

Signature read_signature(const Table& table, const Model& model) {
  enum : uint8_t { kInputs, kOutputs, kName, kSubgraph = 4 };
  const int64_t index = table.get<uint32_t>(kSubgraph);
  const Subgraph& graph = entry(model.subgraphs, index, "subgraph");
  const auto read_ports = [&](int field) {
    std::vector<Signature::Port> ports;
    for (const Table& port : table.tables(field)) {
      ports.push_back({std::string(port.bytes(0)), port.get<uint32_t>(1)});
      entry(graph.tensors, ports.back().tensor, "tensor");
    }
    return ports;
  };
  return {std::string(table.bytes(kName)), index, read_ports(kInputs), read_ports(kOutputs)};
}

}  // namespace

DType TensorDef::dtype() const {
  if (!type.dtype) throw Unsupported(text("the type ", type.name));
  return *type.dtype;
}

Model parse_model(std::string_view file) {
  enum : uint8_t { kVersion, kCodes, kSubgraphs, kBuffers = 4, kSignatures = 7 };
  const Table root = Table::root(file);
  if (const auto version = root.get<uint32_t>(kVersion); version != 3)
    fail("its schema has version ", version, ", and only version 3 is supported");

  std::vector<std::string_view> buffers;
  for (const Table& buffer : root.tables(kBuffers)) buffers.push_back(payload(file, buffer, 0, 1));
  const std::vector<std::string> names = absl::StrSplit(kBuiltinNames, ' ');
  std::vector<Operator> codes;
  for (const Table& code : root.tables(kCodes)) codes.push_back(read_code(code, names));

  Model model;
  for (const Table& graph : root.tables(kSubgraphs))
    model.subgraphs.push_back(read_subgraph(file, graph, buffers, codes));
  for (const Table& signature : root.tables(kSignatures))
    model.signatures.push_back(read_signature(signature, model));
  return model;
}

}  // namespace ingot::tflite
