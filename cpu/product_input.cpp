#include "cpu/product_input.h"

#include <algorithm>
#include <cstring>

namespace ingot::cpu {
namespace {

constexpr int64_t kPatchFloats = 16 * 1024;

Extent2d pair_of(const Shape& values) { return {values[0], values[1]}; }

}  // namespace

ProductInput::ProductInput(const Product& product, const Target& target, Need need)
    : size{1, 1},
      table_(&target.table),
      buffer_(product.input.tensor),
      dtype_(product.input_dtype),
      terms_(product, target.table),
      zero_point_(product.window.zero_point) {
  const Strided& positions = product.input.positions;
  const int last = static_cast<int>(product.shape.size()) - 1;
  const bool is_matrix = product.prim == Prim::MatMul;
  const int y = is_matrix ? last - 1 : 1;
  images_ = positions.axes(0, y);
  channels_ = positions.axes(last, positions.rank()).coalesced();
  if (channels_.rank() == 0) channels_ = Strided::dense({1});
  channels_.offset = 0;
  channel_count_ = element_count(channels_.shape);
  extent_ = {positions.shape[y], is_matrix ? 1 : positions.shape[2]};
  steps_ = {positions.strides[y], is_matrix ? 0 : positions.strides[2]};
  output = {product.shape[y], is_matrix ? 1 : product.shape[2]};
  if (!is_matrix) {
    size = pair_of(product.window.size);
    stride = pair_of(product.window.stride);
    dilation = pair_of(product.window.dilation);
    pad = pair_of(product.window.pad_before);
  }

  const int64_t reach = (output.x - 1) * stride.x + (size.x - 1) * dilation.x + 1;
  if (need == kPadded) {
    is_padded_ = pad.y > 0 || pad.x > 0 || reach > extent_.x || rows_under(output.y) > extent_.y;
    // Where each result has its own pixel and the same weights, all pictures are one tall one.
    const Strided pixels = positions.axes(0, last).coalesced();
    const bool same_weights =
        !is_matrix || product.weights.value().positions.axes(0, y).footprint() == 1;
    const bool pointwise = size.y * size.x * stride.y * stride.x == 1 && output.y == extent_.y &&
                           output.x == extent_.x;
    if (pointwise && !is_padded_ && pixels.rank() == 1 && same_weights) {
      images_ = {{}, {}, positions.offset};
      extent_ = output = {pixels.shape[0], 1};
      steps_ = {pixels.strides[0], 0};
    }
  }
  const bool channels_fit = channels_.is_contiguous() && channel_count_ >= table_->lanes;
  rows_are_dense_ = channels_.is_contiguous() && (steps_.x == channel_count_ || extent_.x == 1);
  const bool words_fit = terms_.per_word == 1 || need == kChannelsLast ||
                         (rows_are_dense_ && terms_.run % terms_.per_word == 0);
  is_copied_ =
      dtype_ != terms_.element || !words_fit || (need == kPadded ? is_padded_ : !channels_fit);
  row_pitch_ = steps_.y;
  pixel_pitch_ = steps_.x;
  if (!is_copied_) return;

  // A picture that comes in planes, as a network's input does, is quickest to copy as planes.
  copied_width_ = is_padded_ ? reach : extent_.x;
  const bool in_planes = need == kPadded && terms_.per_word == 1 && extent_.x > 1 &&
                         std::abs(steps_.x) == 1 && channel_count_ < table_->lanes;
  const int64_t least = need == kPadded ? 1 : table_->lanes;
  pixel_pitch_ = in_planes ? 1 : std::max(channel_count_, least);
  channel_pitch_ = in_planes ? copied_width_ : 1;
  row_pitch_ = copied_width_ * std::max(channel_count_, least);
  rows_are_dense_ &= pixel_pitch_ == channel_count_;
}

int64_t ProductInput::rows_per_copy() const {
  const int64_t overlap = ceil_div((size.y - 1) * dilation.y, stride.y);
  return std::min(
      std::max({kPatchFloats * terms_.per_word / (row_pitch_ * stride.y), 2 * overlap, int64_t{1}}),
      output.y);
}

void ProductInput::reserve(int64_t rows, ScratchLayout& scratch) {
  if (!is_copied_) return;
  // The last word of a run may reach past it.
  patch_ = scratch.add(element_count({rows_under(rows), row_pitch_, terms_.element.bytes()}) +
                       int64_t{sizeof(float)});
  unconverted_ = scratch.add((is_matrix_like() ? rows_under(rows) : 1) * row_pitch_ *
                             int64_t{sizeof(uint16_t)});
}

int64_t ProductInput::channel_offset(int64_t channel) const {
  return is_copied_ ? channel * channel_pitch_ : channels_.at(channel);
}

void ProductInput::copy_pixels(const std::byte* from, int64_t step, int64_t pixels,
                               std::byte* to) const {
  const int bytes = dtype_.bytes();
  const int64_t run = channels_.shape.back();
  for (int64_t channel = 0; channel < channel_count_ && pixels > 0; channel += run) {
    table_->copy({const_cast<std::byte*>(from) + channels_.at(channel) * bytes, step,
                  channels_.strides.back()},
                 {to + channel * channel_pitch_ * bytes, pixel_pitch_, channel_pitch_}, pixels, run,
                 bytes);
  }
}

void ProductInput::copy_row(const std::byte* from, std::byte* to) const {
  const int64_t left = is_padded_ ? pad.x : 0;
  if (is_padded_) std::memset(to, zero_point_, row_pitch_ * dtype_.bytes());
  copy_pixels(from, steps_.x, std::min(extent_.x, copied_width_ - left),
              to + left * pixel_pitch_ * dtype_.bytes());
}

void ProductInput::convert(const std::byte* from, std::byte* to, int64_t count) const {
  if (dtype_.is_half())
    return table_->widen_halves(dtype_, reinterpret_cast<const uint16_t*>(from),
                                reinterpret_cast<float*>(to), count);
  table_->centre(dtype_, from, zero_point_ - terms_.padding, terms_.element, to, count);
}

void ProductInput::convert_row(const std::byte* from, std::byte* work, std::byte* to) const {
  if (dtype_ == terms_.element) return copy_row(from, to);
  if (!rows_are_dense_) {
    copy_row(from, work);
    return convert(work, to, row_pitch_);
  }
  const int bytes = terms_.element.bytes();
  const int64_t left = std::min(is_padded_ ? pad.x : 0, copied_width_) * pixel_pitch_;
  const int64_t count = std::min(extent_.x * pixel_pitch_, row_pitch_ - left);
  std::memset(to, terms_.padding, left * bytes);
  convert(from, to + left * bytes, count);
  std::memset(to + (left + count) * bytes, terms_.padding, (row_pitch_ - left - count) * bytes);
}

Picture ProductInput::fetch(std::byte* const* addresses, std::byte* scratch, int64_t image,
                            int64_t first, int64_t end) const {
  const int bytes = dtype_.bytes();
  const std::byte* source = addresses[buffer_] + images_.at(image) * bytes;
  Picture picture{reinterpret_cast<const float*>(source),
                  0,
                  row_pitch_,
                  pixel_pitch_,
                  extent_.y,
                  extent_.x,
                  channel_count_};
  if (!is_copied_) return picture;

  std::byte* patch = scratch + patch_;
  picture.data = reinterpret_cast<const float*>(patch);
  picture.first_row = first * stride.y - pad.y;
  picture.channels = std::max<int64_t>(channel_count_, table_->lanes);
  const int64_t rows = rows_under(end - first);
  const int64_t row_bytes = row_pitch_ * terms_.element.bytes();
  if (is_matrix_like()) {
    // Its rows are single pixels, so they go all at once.
    const std::byte* from = source + picture.first_row * steps_.y * bytes;
    const bool converts = dtype_ != terms_.element;
    if (!converts || !rows_are_dense_ || steps_.y != row_pitch_) {
      std::byte* dense = converts ? scratch + unconverted_ : patch;
      copy_pixels(std::exchange(from, dense), steps_.y, rows, dense);
    }
    if (converts) convert(from, patch, rows * row_pitch_);
    return picture;
  }
  for (int64_t row = 0; row < rows; ++row, patch += row_bytes) {
    const int64_t y = picture.first_row + row;
    if (y < 0 || y >= extent_.y) {
      std::memset(patch, terms_.padding, row_bytes);
    } else {
      convert_row(source + y * steps_.y * bytes, scratch + unconverted_, patch);
    }
  }
  return picture;
}

}  // namespace ingot::cpu
