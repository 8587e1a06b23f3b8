#include <algorithm>
#include <cstring>
#include <numeric>

#include "cpu/weights.h"

namespace ingot::cpu {

Terms::Terms(const Product& product, const KernelTable& table) : run(product.depth()) {
  if (product.dtype != DType::Int32) return;
  const bool has_quads = table.integers.multiply_quads != nullptr &&
                         product.input_dtype.bytes() == 1 && product.weight_dtype == DType::Int8;
  element = has_quads ? table.integers.quad_input : DType::Int16;
  per_word = sizeof(float) / element.bytes();
  if (has_quads) {
    const int shift = product.input_dtype == element ? 0 : element == DType::UInt8 ? 128 : -128;
    padding = product.window.zero_point + shift;
    first_word = 1;
  }
  if (product.prim != Prim::Conv) return;
  const Window& window = product.window;
  if (product.is_depthwise()) {
    element = product.input_dtype;
    run = window.size[0];
    return;
  }
  run /= window.size[0] * (window.groups == 1 && window.dilation[1] == 1 ? 1 : window.size[1]);
}

// Each word holds neighbouring terms of one column, and zeros past the end of a run. The columns
// are laid out one by one in the room after the panel, and then transposed into it.
template <typename T>
void Weights::pack_integers(const T* source, int64_t matrix, int64_t panel, float* to) const {
  const int64_t lanes = panels_.lanes();
  const int64_t width = panels_.vectors(panel) * lanes;
  float* const columns = to + depth_size_ * width;
  std::memset(columns, 0, depth_size_ * width * sizeof(float));
  for (int64_t lane = 0; lane < (panels_.columns() < lanes ? panels_.columns() : width); ++lane) {
    const int64_t column =
        panels_.column_of(panels_.first_vector(panel) + lane / lanes) + lane % lanes;
    const T* values = source + matrices_.at(matrix) + column * column_stride_;
    const auto lay_out = [&]<typename Element>(Element /*tag*/) {
      const int64_t length = terms_.run;
      const int64_t* offsets = term_offsets_.data();
      uint32_t sum = 0;
      for (int64_t word = terms_.first_word, term = 0; word < depth_size_;
           word += terms_.words_per_run(), term += length) {
        auto* __restrict run = reinterpret_cast<Element*>(columns + lane * depth_size_ + word);
        if (term_offsets_.empty()) {
          std::copy_n(values + term, length, run);
        } else {
          for (int64_t k = 0; k < length; ++k)
            run[k] = static_cast<Element>(values[offsets[term + k]]);
        }
        if constexpr (sizeof(Element) == 1) sum = std::accumulate(run, run + length, sum);
      }
      return sum;
    };
    if (terms_.first_word == 0) {
      lay_out(int16_t{});
    } else {
      const uint32_t correction = lay_out(int8_t{}) * -terms_.padding;
      std::memcpy(columns + lane * depth_size_, &correction, sizeof correction);
    }
  }

  auto* const from = reinterpret_cast<std::byte*>(columns);
  auto* const into = reinterpret_cast<std::byte*>(to);
  if (terms_.first_word != 0 || !table_->integers.pairs_apart)
    return table_->copy({from, 1, depth_size_}, {into, width, 1}, depth_size_, width, 4);
  for (int64_t part = 0; part < 2 * panels_.vectors(panel); ++part) {
    table_->copy({from + (part / 2 * lanes * depth_size_ * 2 + part % 2) * 2, 2, 2 * depth_size_},
                 {into + part * lanes * 2, 2 * width, 1}, depth_size_, lanes, 2);
  }
}

template void Weights::pack_integers(const int8_t*, int64_t, int64_t, float*) const;
template void Weights::pack_integers(const int16_t*, int64_t, int64_t, float*) const;

}  // namespace ingot::cpu
