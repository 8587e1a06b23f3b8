#include "formats/tflite/weights.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace ingot::tflite {
namespace {

Tensor read_elements(const TensorDef& tensor, const Shape& shape, const MappedFile* file) {
  const TensorType type{tensor.dtype(), shape};
  const int bits = tensor.type.packed_bits;
  const int64_t needed = bits > 0 ? ceil_div(type.size(), 8 / bits) : type.bytes();
  if (std::ssize(tensor.data) < needed) {
    fail_damaged("\"", tensor.name, "\" is ", to_string(type), " but has ", tensor.data.size(),
                 " bytes");
  }
  if (needed == 0) return Tensor::allocate(type);
  if (type.dtype == DType::Bool)
    return Tensor::copy_of({DType::UInt8, shape}, tensor.data.data()).cast(DType::Bool);
  if (bits == 0) return read_constant(type, tensor.data, file);

  // The first element of a byte has its lowest bits.
  Tensor unpacked = Tensor::allocate(type);
  const int sign = type.dtype.is_unsigned() ? 0 : 1 << (bits - 1);
  for (int64_t i = 0, count = type.size(); i < count; ++i) {
    const int code =
        static_cast<uint8_t>(tensor.data[i * bits / 8]) >> (i * bits % 8) & ((1 << bits) - 1);
    unpacked.data<int8_t>()[i] = static_cast<int8_t>((code ^ sign) - sign);
  }
  return unpacked;
}

// The field `type_field` tells the width of the indices in the next.
Shape read_indices(const Table& level, int type_field) {
  const int type = level.get<uint8_t>(type_field);
  const Table holder = level.table(type_field + 1);
  if (type == 1) return holder.integers(0);
  return type == 2 ? holder.list<uint16_t, int64_t>(0) : holder.list<uint8_t, int64_t>(0);
}

// A sparse tensor is a tree with a level for each axis, and one more for each axis that is cut into
// blocks. This gives the dense position of each leaf.
Shape stored_positions(const TensorDef& tensor) {
  enum : uint8_t { kOrder, kBlockedAxes, kLevels };
  enum : uint8_t { kIsCompressed, kExtent, kSegmentsType, kIndicesType = 4 };
  const auto require = [&](bool holds) {
    if (!holds) fail_damaged("the sparse layout of \"", tensor.name, "\" does not fit its shape");
  };
  const Shape order = tensor.sparsity.integers(kOrder);
  const Shape blocked = tensor.sparsity.integers(kBlockedAxes);
  const std::vector<Table> levels = tensor.sparsity.tables(kLevels);
  Shape all(tensor.shape.size() + blocked.size());
  std::iota(all.begin(), all.end(), 0);
  require(levels.size() == all.size() && std::ranges::is_permutation(order, all));
  require(element_count(tensor.shape) <= INT32_MAX && element_count(tensor.shape) > 0);

  Shape extents = tensor.shape;
  Shape strides(extents.size(), 1);
  for (int axis = tensor.rank() - 1; axis > 0; --axis)
    strides[axis - 1] = strides[axis] * extents[axis];
  for (const int64_t axis : blocked) {
    const auto level = std::ranges::find(order, std::ssize(extents)) - order.begin();
    const int64_t block = levels[level].get<int32_t>(kExtent);
    require(axis >= 0 && axis < tensor.rank() && block > 0 && extents[axis] % block == 0);
    extents.push_back(block);
    strides.push_back(int64_t{strides[axis]});
    extents[axis] /= block;
    strides[axis] *= block;
  }

  Shape positions{0};
  for (size_t level = 0; level < levels.size(); ++level) {
    const int64_t extent = extents[order[level]];
    const int64_t stride = strides[order[level]];
    Shape children;
    if (levels[level].flag(kIsCompressed)) {
      const Shape segments = read_indices(levels[level], kSegmentsType);
      const Shape indices = read_indices(levels[level], kIndicesType);
      require(segments.size() > positions.size() && segments[0] == 0 &&
              std::ranges::is_sorted(segments) && segments.back() <= std::ssize(indices));
      for (size_t parent = 0; parent < positions.size(); ++parent) {
        require(segments[parent + 1] - segments[parent] <= extent);
        for (int64_t i = segments[parent]; i < segments[parent + 1]; ++i) {
          require(indices[i] >= 0 && indices[i] < extent);
          children.push_back(positions[parent] + indices[i] * stride);
        }
      }
    } else {
      require(levels[level].get<int32_t>(kExtent) == extent);
      for (const int64_t parent : positions) {
        for (int64_t i = 0; i < extent; ++i) children.push_back(parent + i * stride);
      }
    }
    positions = std::move(children);
  }
  return positions;
}

Tensor read_sparse(const TensorDef& tensor, const MappedFile* file) {
  const Shape positions = stored_positions(tensor);
  const Tensor stored = read_elements(tensor, {std::ssize(positions)}, file);
  Tensor dense = Tensor::allocate({stored.type.dtype, tensor.shape});
  std::memset(dense.data(), 0, dense.type.bytes());
  const int width = stored.type.dtype.bytes();
  for (size_t i = 0; i < positions.size(); ++i)
    std::memcpy(dense.data() + positions[i] * width, stored.data() + i * width, width);
  return dense;
}

Tensor move_last_axis_first(const Tensor& source) {
  TensorType type = source.type;
  if (type.shape.empty()) return source;
  std::rotate(type.shape.begin(), type.shape.end() - 1, type.shape.end());
  Tensor moved = Tensor::allocate(type);
  const int width = type.dtype.bytes();
  const int64_t columns = type.shape[0];
  const int64_t rows = columns > 0 ? type.size() / columns : 0;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      std::memcpy(moved.data() + (column * rows + row) * width,
                  source.data() + (row * columns + column) * width, width);
    }
  }
  return moved;
}

}  // namespace

Tensor Weights::read(const TensorDef& tensor, bool last_axis_first) {
  const auto copy = [&] {
    const Tensor dense =
        tensor.sparsity ? read_sparse(tensor, file_) : read_elements(tensor, tensor.shape, file_);
    return last_axis_first ? move_last_axis_first(dense) : dense;
  };
  // Two sparse tensors can share their values and differ in where those lie.
  if (tensor.sparsity) return copy();
  const std::tuple key(tensor.data.data(), tensor.type.name, tensor.shape, last_axis_first);
  const auto found = copies_.find(key);
  return found != copies_.end() ? found->second : copies_.emplace(key, copy()).first->second;
}

}  // namespace ingot::tflite
