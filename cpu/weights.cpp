#include "cpu/weights.h"

#include <cstring>

namespace ingot::cpu {
namespace {

int64_t matrix_groups(const Product& product) {
  return product.is_depthwise() ? 1 : product.window.groups;
}

}  // namespace

Panels::Panels(const Product& product, const KernelTable& table)
    : columns_(product.shape.back() / matrix_groups(product)), lanes_(table.lanes) {
  const int64_t vectors = ceil_div(columns_, lanes_);
  count_ = product.is_depthwise()
               ? vectors
               : std::max(vectors / table.best_vectors, ceil_div(vectors, table.most_vectors));
  narrow_ = vectors / count_;
  narrow_count_ = count_ - vectors % count_;
}

Weights::Weights(const Product& product, const KernelTable& table)
    : table_(&table),
      panels_(product, table),
      terms_(product, table),
      depth_size_(product.depth()) {
  const Strided& positions = product.weights.value().positions;
  const int rank = positions.rank();
  if (product.prim == Prim::MatMul) {
    column_stride_ = positions.strides.back();
    matrices_ = positions.axes(0, rank - 2).coalesced();
    if (matrices_.footprint() == 1) matrices_ = {{}, {}, positions.offset};
    runs_ = positions.permuted({rank - 2}).coalesced();
  } else {
    column_stride_ = positions.strides[0];
    matrices_ = {{matrix_groups(product)}, {panels_.columns() * column_stride_}, positions.offset};
    runs_ = positions.axes(1, rank).coalesced();
  }
  runs_.offset = 0;
  if (terms_.per_word > 1) {
    for_each_position(runs_, [&](int64_t offset) { term_offsets_.push_back(offset); });
    depth_size_ = terms_.first_word + depth_size_ / terms_.run * terms_.words_per_run();
  }
  if (runs_.rank() > 0) {
    run_length_ = std::exchange(runs_.shape.back(), 1);
    run_stride_ = runs_.strides.back();
  }
}

void Weights::pack_panel(const std::byte* source, DType dtype, int64_t matrix, int64_t panel,
                         float* to) const {
  if (dtype == DType::Int8)
    return pack_integers(reinterpret_cast<const int8_t*>(source), matrix, panel, to);
  if (dtype == DType::Int16)
    return pack_integers(reinterpret_cast<const int16_t*>(source), matrix, panel, to);
  const int64_t lanes = panels_.lanes();
  const int64_t width = panels_.vectors(panel) * lanes;
  const int64_t floats = depth_size_ * width;
  const int bytes = dtype.bytes();
  auto* packed = reinterpret_cast<std::byte*>(dtype.is_half() ? to + floats : to);
  if (panels_.columns() < lanes) std::memset(packed, 0, floats * bytes);
  const int64_t start = matrices_.at(matrix);
  for (int64_t run = 0; run * run_length_ < depth_size_; ++run) {
    for (int64_t vector = 0; vector < panels_.vectors(panel); ++vector) {
      const int64_t column = panels_.column_of(panels_.first_vector(panel) + vector);
      const int64_t position = start + runs_.at(run) + column * column_stride_;
      table_->copy({const_cast<std::byte*>(source) + position * bytes, run_stride_, column_stride_},
                   {packed + (run * run_length_ * width + vector * lanes) * bytes, width, 1},
                   run_length_, std::min(lanes, panels_.columns()), bytes);
    }
  }
  if (dtype.is_half()) table_->widen_halves(dtype, reinterpret_cast<uint16_t*>(packed), to, floats);
}

void Weights::pack(const std::byte* source, DType dtype, int64_t matrix, int64_t first, int64_t end,
                   float* to) const {
  for (int64_t panel = first; panel < end; ++panel) {
    pack_panel(source, dtype, matrix, panel,
               to + packed_offset(0, panel) - packed_offset(0, first));
  }
}

int64_t Weights::pack_bytes(int64_t panels) const {
  return (panels_.most_floats(panels) + panels_.most_floats(1)) * depth_size_ *
         int64_t{sizeof(float)};
}

Packer Weights::packer() const {
  Fingerprint recipe;
  recipe.add(table_, panels_.columns(), panels_.count(), matrices_, runs_, run_length_, run_stride_,
             column_stride_, terms_.per_word, terms_.run, terms_.padding);
  return {recipe, [weights = *this](const Tensor& source) {
            const int64_t count = weights.panels_.count();
            const int64_t spare = source.type.dtype.is_half() ? weights.pack_bytes(0) : 0;
            auto packed = std::make_shared<Storage>(
                weights.packed_offset(weights.matrices(), 0) * int64_t{sizeof(float)} + spare);
            for (int64_t matrix = 0; matrix < weights.matrices(); ++matrix) {
              float* to =
                  reinterpret_cast<float*>(packed->data()) + weights.packed_offset(matrix, 0);
              weights.pack(source.data(), source.type.dtype, matrix, 0, count, to);
            }
            return packed;
          }};
}

}  // namespace ingot::cpu
