#pragma once

#include "cpu/kernel.h"
#include "cpu/threads.h"
#include "cpu/weights.h"

namespace ingot::cpu {

/// A product's input, as pictures. A matrix is a picture one pixel wide, with its depth as the
/// channels. Where a kernel cannot read it in place, each task copies the rows that it needs into
/// scratch, as the elements that `Terms` names.
class ProductInput {
 public:
  enum Need : uint8_t {
    /// Any strides will do, but the padding must be in memory.
    kPadded,
    /// Channels must lie side by side and fill a vector.
    kChannelsLast,
  };

  ProductInput(const Product& product, const Target& target, Need need);

  Extent2d size;
  Extent2d stride = {1, 1};
  Extent2d dilation = {1, 1};
  Extent2d pad = {0, 0};
  Extent2d output;

  int64_t images() const { return element_count(images_.shape); }
  bool is_copied() const { return is_copied_; }
  /// The result rows for which a copy stays in the cache, and is not mostly overlap.
  int64_t rows_per_copy() const;
  /// Makes room for the input under this many result rows.
  void reserve(int64_t rows, ScratchLayout& scratch);

  /// Strides in elements, of the input as the kernel reads it.
  int64_t row_pitch() const { return row_pitch_; }
  int64_t pixel_pitch() const { return pixel_pitch_; }
  int64_t channel_offset(int64_t channel) const;

  /// The input under result rows `first` to `end`. With `kPadded`, its first column is padding.
  Picture fetch(std::byte* const* addresses, std::byte* scratch, int64_t image, int64_t first,
                int64_t end) const;

 private:
  int64_t rows_under(int64_t rows) const {
    return (rows - 1) * stride.y + (size.y - 1) * dilation.y + 1;
  }
  bool is_matrix_like() const {
    return extent_.x == 1 && !is_padded_ && pad.y == 0 && rows_under(output.y) <= extent_.y;
  }
  void copy_pixels(const std::byte* from, int64_t step, int64_t pixels, std::byte* to) const;
  void copy_row(const std::byte* from, std::byte* to) const;
  void convert(const std::byte* from, std::byte* to, int64_t count) const;
  void convert_row(const std::byte* from, std::byte* work, std::byte* to) const;

  const KernelTable* table_;
  int buffer_;
  DType dtype_;
  Terms terms_;
  int zero_point_;
  Strided images_;
  Extent2d extent_;
  Extent2d steps_;
  /// The channels, as runs of equal length and stride.
  Strided channels_;
  int64_t channel_count_;

  bool is_copied_;
  bool is_padded_ = false;
  /// Whether a row of the input lies as it will in the copy.
  bool rows_are_dense_ = false;
  int64_t copied_width_ = 0;
  int64_t row_pitch_;
  int64_t pixel_pitch_;
  int64_t channel_pitch_ = 1;
  int64_t patch_ = 0;
  int64_t unconverted_ = 0;
};

}  // namespace ingot::cpu
