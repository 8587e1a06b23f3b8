#include "formats/text/literals.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "formats/text/spelling.h"

namespace ingot::text_format {
namespace {

// A multiple of 4, and small enough that the bytes are still in the cache when they are copied.
constexpr size_t kLettersAtOnce = 1 << 16;

bool is_atom(const Node& node, Token::Kind kind) {
  return node.kind == Node::kAtom && node.token.kind == kind;
}

bool is_truth(const Token& token) {
  return token.is("true") || token.is("false") || token.is("True") || token.is("False");
}

Tensor read_elements(std::span<const Node> elements, const TensorType& type) {
  Tensor tensor = Tensor::allocate(type);
  std::byte* next = tensor.data();
  for (const Node& element : elements) {
    at(element.token, [&] { read_element(element.token.text, type.dtype, next); });
    next += type.dtype.bytes();
  }
  return tensor;
}

Tensor read_number(const Node& node, DType whole, DType real) {
  if (is_truth(node.token)) return read_elements({&node, 1}, {DType::Bool, {}});
  if (!is_atom(node, Token::kNumber))
    fail_at(node.token, "expected a number, but found ", node.token.shown());
  return at(node.token, [&] { return read_scalar(node.token.text, whole, real); });
}

// With no suffix, a number is as in Relay.
Tensor read_operand(const Node& node) { return read_number(node, DType::Int32, DType::Float32); }

Tensor read_list(const Node& list) {
  std::string bytes;
  const DType dtype =
      list.children.empty() ? DType(DType::Int32) : read_operand(list[0]).type.dtype;
  for (const Node& element : list.children) {
    const Tensor scalar = read_operand(element);
    if (scalar.type.dtype != dtype) {
      fail_at(element.token, "this is ", scalar.type.dtype.name(), " but the list is ",
              dtype.name(), "; a tensor can be written as float32[2]{1, 2.5}");
    }
    bytes += scalar.bytes();
  }
  return Tensor::copy_of({dtype, {std::ssize(list.children)}}, bytes.data());
}

TensorInfo read_type(const Node& node) {
  if (node.kind != Node::kType)
    fail_at(node.token, "expected a tensor's type, such as Tensor[(1, 3), float32]");
  const DType dtype = at(node.token, [&] { return DType::from_name(node.token.text); });
  TensorInfo info{"", dtype, {}, {}, node[0].kind == Node::kList};
  Shape fixed;
  for (const Node& extent : node[0].children) {
    const bool is_fixed = extent.token.kind == Token::kNumber;
    if (is_fixed) fixed.push_back(*read_elements({&extent, 1}, {DType::Int64, {}}).data<int64_t>());
    info.shape.push_back(is_fixed ? fixed.back() : -1);
    info.dim_names.push_back(is_fixed || extent.token.is("?") ? "" : extent.token.name());
    if (is_fixed && fixed.back() < 0) fail_at(extent.token, "a free extent is written as ?");
  }
  at(node[0].token, [&] { element_count(fixed); });
  return info;
}

// False unless `letters` stand for exactly the storage's bytes.
bool decode_base64(std::string_view letters, Storage& storage) {
  std::string piece;
  int64_t filled = 0;
  for (size_t start = 0; start < letters.size(); start += kLettersAtOnce) {
    if (!absl::Base64Unescape(as_text_piece(letters.substr(start, kLettersAtOnce)), &piece) ||
        std::ssize(piece) > storage.bytes() - filled) {
      return false;
    }
    std::ranges::copy(piece, reinterpret_cast<char*>(storage.data()) + filled);
    filled += std::ssize(piece);
  }
  return filled == storage.bytes();
}

}  // namespace

NamedValues::NamedValues(std::span<const Node> nodes, std::initializer_list<std::string_view> known)
    : nodes_(nodes) {
  for (const Node& node : nodes) {
    if (node.kind != Node::kNamed || std::ranges::count(known, node.token.text) == 0) {
      const auto append = [](std::string* list, std::string_view name) {
        *list += text(name, "=");
      };
      fail_at(node.token, "expected one of ", absl::StrJoin(known, ", ", append), " but found ",
              node.token.shown());
    }
    if ((*this)[node.token.text] != &node[0])
      fail_at(node.token, node.token.shown(), " is given twice");
  }
}

const Node* NamedValues::operator[](std::string_view name) const {
  const auto found =
      std::ranges::find_if(nodes_, [&](const Node& node) { return node.token.is(name); });
  return found != nodes_.end() ? &(*found)[0] : nullptr;
}

std::string read_string(const Node& node) {
  if (is_atom(node, Token::kString)) return node.token.name();
  fail_at(node.token, "expected a string, but found ", node.token.shown());
}

Attribute read_attribute(const Node& named) {
  const std::string name = named.token.name();
  const Node& value = named[0];
  if (is_atom(value, Token::kString) || (is_atom(value, Token::kWord) && !is_truth(value.token)))
    return {name, value.token.name()};
  const bool is_list = value.kind == Node::kList || value.kind == Node::kTuple;
  if (!is_list && value.kind != Node::kAtom) {
    fail_at(value.token, "the attribute ", named.token.shown(),
            " must be a number, a string or a list of numbers; a tensor is passed by its position");
  }
  std::vector<int64_t> integers;
  std::vector<double> reals;
  for (const Node& element : is_list ? std::span(value.children) : std::span(&value, 1)) {
    const Tensor number = read_number(element, DType::Int64, DType::Float64);
    reals.push_back(number.type.dtype == DType::Float64 ? *number.data<double>()
                                                        : number.to_vector<double>()[0]);
    if (!number.type.dtype.is_float()) integers.push_back(number.to_vector<int64_t>()[0]);
  }
  const bool is_whole = integers.size() == reals.size();
  if (is_list) return is_whole ? Attribute(name, integers) : Attribute(name, reals);
  return is_whole ? Attribute(name, integers[0]) : Attribute(name, reals[0]);
}

Tensor Literals::tensor(const Node& node) {
  if (node.kind == Node::kList) return read_list(node);
  if (is_atom(node, Token::kStored))
    fail_at(node.token, "stored bytes need a type, as in float32[2, 3]{", node.token.shown(), "}");
  if (node.kind != Node::kTensor) {
    if (is_atom(node, Token::kNumber) || is_truth(node.token)) return read_operand(node);
    fail_at(node.token, "expected a value, such as %x, 0.5f or relu(%x), but found ",
            node.token.shown());
  }
  const TensorInfo info = read_type(node[0]);
  const TensorType type{info.dtype, info.shape};
  if (std::ranges::count(type.shape, -1) > 0) fail_at(node.token, "a constant has no free extent");
  const std::span elements = std::span(node.children).subspan(1);
  if (elements.size() == 1 && is_atom(elements[0], Token::kStored))
    return stored(elements[0].token, type);
  if (std::ssize(elements) != type.size())
    fail_at(node.token, to_string(type), " has ", type.size(), " elements, not ", elements.size());
  return read_elements(elements, type);
}

Tensor Literals::stored(const Token& name, const TensorType& type) {
  const auto found = syntax_.stored.find(name.name());
  if (found == syntax_.stored.end())
    fail_at(name, name.shown(), " is not among the stored constants; is the file cut short?");
  const std::string_view letters = found->second.text.substr(1, found->second.text.size() - 2);
  const auto bytes = static_cast<int64_t>((letters.find_last_not_of('=') + 1) * 3 / 4);
  if (bytes != type.bytes()) {
    fail_at(name, name.shown(), " holds ", bytes, " bytes, but ", to_string(type), " needs ",
            type.bytes());
  }
  std::shared_ptr<Storage>& storage = decoded_[found->first];
  if (!storage) {
    storage = Storage::to_fill(bytes);
    if (!decode_base64(letters, *storage)) fail_at(found->second, "this is not valid base64");
    storage->give_up_address();
  }
  const Tensor tensor{type, storage};
  const auto is_bool = [](uint8_t byte) { return byte <= 1; };
  if (type.dtype != DType::Bool || std::ranges::all_of(tensor.bytes(), is_bool)) return tensor;
  fail_at(name, name.shown(), " holds a byte other than 0 and 1, and so cannot be bool");
}

TensorInfo Literals::port(const Node& node) {
  const bool is_named = node.kind == Node::kNamed;
  if (is_named && node.children.empty()) {
    fail_at(node.token, "an input needs a type, as in ", node.token.shown(),
            ": Tensor[(1, 3), float32]");
  }
  const Node& type = is_named ? node[0] : node;
  TensorInfo info = read_type(type);
  if (is_named) info.name = node.token.name();
  if (type.children.size() > 1) {
    info.quantization = quantization(
        {type[1].children, {"scale", "zero_point", "axis", "minimum", "maximum"}}, info.dtype);
  }
  return info;
}

Tensor Literals::numbers(const Node& node, DType dtype) {
  if (node.kind == Node::kTensor) return tensor(node).cast(dtype);
  const std::span elements =
      node.kind == Node::kList ? std::span(node.children) : std::span(&node, 1);
  return read_elements(elements, {dtype, {std::ssize(elements)}});
}

std::optional<Quantization> Literals::quantization(const NamedValues& given,
                                                   std::optional<DType> dtype) {
  if (given["scale"] == nullptr) {
    for (const char* name : {"zero_point", "axis", "minimum", "maximum"}) {
      if (given[name] != nullptr) fail_at(given[name]->token, name, " needs a scale beside it");
    }
    return std::nullopt;
  }
  const auto list = [&](const char* name, DType type, int64_t count) {
    const Tensor read = numbers(*given[name], type);
    if (read.type.size() == count) return read;
    fail_at(given[name]->token, name, " must have ", count, " number(s), not ", read.type.size());
  };
  Quantization result{numbers(*given["scale"], DType::Float32).to_vector<float>(), {}};
  const int64_t count = std::ssize(result.scale);
  if (count == 0) fail_at(given["scale"]->token, "there must be at least one scale");
  result.zero_point = given["zero_point"] != nullptr
                          ? list("zero_point", DType::Int64, count).to_vector<int64_t>()
                          : std::vector<int64_t>(count);
  if (given["axis"] != nullptr) result.axis = *list("axis", DType::Int32, 1).data<int32_t>();

  // A cast saturates, so an infinity gives the type's limit.
  const auto bounds = [&](const char* name, double infinity) {
    if (given[name] != nullptr) return list(name, DType::Float32, count).to_vector<float>();
    const double limit =
        Tensor::of<double>({}, {infinity}).cast(dtype.value_or(DType())).to_vector<double>()[0];
    std::vector<double> reals;
    for (int64_t i = 0; i < count; ++i)
      reals.push_back(result.scale[i] * (limit - static_cast<double>(result.zero_point[i])));
    return Tensor::of({count}, reals).to_vector<float>();
  };
  result.minimum = bounds("minimum", -HUGE_VAL);
  result.maximum = bounds("maximum", HUGE_VAL);
  return result;
}

}  // namespace ingot::text_format
