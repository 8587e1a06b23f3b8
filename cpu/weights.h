#pragma once

#include <absl/functional/function_ref.h>

#include "backend/device.h"
#include "cpu/kernels/table.h"

namespace ingot::cpu {

/// `table`, or its narrower set if that suits a product of few columns.
const KernelTable& table_for(const Product& product, const KernelTable& table);

/// A product's columns, divided into panels as wide as a register tile. The last vector of the last
/// panel is moved back to end with the columns.
class Panels {
 public:
  /// A depthwise convolution has panels of one vector.
  Panels(const Product& product, const KernelTable& table);

  int64_t count() const { return count_; }
  int64_t columns() const { return columns_; }
  int64_t lanes() const { return lanes_; }
  /// `panel` may be `count()`, for the end.
  int64_t first_vector(int64_t panel) const {
    return panel * narrow_ + std::max<int64_t>(panel - narrow_count_, 0);
  }
  int64_t first_column(int64_t panel) const {
    return std::min(first_vector(panel) * lanes_, columns_);
  }
  int vectors(int64_t panel) const {
    return static_cast<int>(narrow_ + (panel >= narrow_count_ ? 1 : 0));
  }
  /// The column that vector number `vector` of all starts at.
  int64_t column_of(int64_t vector) const {
    return std::max<int64_t>(std::min(vector * lanes_, columns_ - lanes_), 0);
  }
  /// As `PanelProduct` wants it.
  int64_t last_vector(int64_t panel) const {
    return column_of(first_vector(panel + 1) - 1) - first_column(panel);
  }
  /// The most floats that a row of `panels` neighbouring panels has.
  int64_t most_floats(int64_t panels) const {
    return (first_vector(count_) - first_vector(count_ - std::min(panels, count_))) * lanes_;
  }

 private:
  int64_t columns_;
  int64_t lanes_;
  int64_t count_;
  /// The first `narrow_count_` panels have `narrow_` vectors, and the rest one more.
  int64_t narrow_;
  int64_t narrow_count_;
};

/// How a kernel takes the terms of a product's depth: a 32-bit word at a time, which is one float
/// or a few neighbouring integers.
struct Terms {
  Terms(const Product& product, const KernelTable& table);

  int64_t words_per_run() const { return ceil_div(run, per_word); }

  /// What the input's elements are converted to.
  DType element = DType::Float32;
  int64_t per_word = 1;
  /// The terms that lie side by side in the converted input, or a column of a depthwise window. A
  /// word does not cross from one such run to the next.
  int64_t run;
  /// Bytes are too narrow to be centred. So this value stands for zero, and a first word of the
  /// weights takes its share back out of the sum.
  int padding = 0;
  int first_word = 0;
};

/// A product's weights, as one matrix `[depth, columns]` for each group or batch. Packed, each
/// matrix is its panels in turn, and each panel `[depth][vectors]` of words.
class Weights {
 public:
  Weights(const Product& product, const KernelTable& table);

  const Panels& panels() const { return panels_; }
  const Terms& terms() const { return terms_; }
  /// In words.
  int64_t depth() const { return depth_size_; }
  int64_t matrices() const { return element_count(matrices_.shape); }
  /// In floats, from the start of all that is packed.
  int64_t packed_offset(int64_t matrix, int64_t panel) const {
    return (matrix * panels_.first_vector(panels_.count()) + panels_.first_vector(panel)) *
           panels_.lanes() * depth_size_;
  }
  int64_t panel_floats(int64_t panel) const {
    return panels_.vectors(panel) * panels_.lanes() * depth_size_;
  }

  /// Packs one panel. All but `float32` need as much room again after it.
  void pack_panel(const std::byte* source, DType dtype, int64_t matrix, int64_t panel,
                  float* to) const;
  /// Packs neighbouring panels, with the same need.
  void pack(const std::byte* source, DType dtype, int64_t matrix, int64_t first, int64_t end,
            float* to) const;
  /// The bytes that `pack` needs for this many panels.
  int64_t pack_bytes(int64_t panels) const;

  /// Calls `work(matrix, panel, room)` for every panel. `room` holds `room_floats`, and is its
  /// thread's own. Nothing is allocated once the work has begun.
  void for_each_panel(int threads, int64_t room_floats,
                      absl::FunctionRef<void(int64_t, int64_t, float*)> work) const;

  /// Packs it all, once.
  Packer packer() const;

 private:
  /// Calls `visit(in_source, in_panel, rows, columns)` for the blocks that a panel is made of.
  template <typename Visit>
  void for_each_block(std::byte* source, std::byte* packed, int bytes, int64_t matrix,
                      int64_t panel, Visit visit) const;
  std::shared_ptr<Storage> pack_all(const std::byte* source, DType dtype, int threads) const;
  std::shared_ptr<Storage> pack_over(const std::shared_ptr<Storage>& source, int threads) const;
  void unpack(const std::byte* packed, std::byte* source) const;
  template <typename T>
  void pack_integers(const T* source, int64_t matrix, int64_t panel, float* to) const;

  const KernelTable* table_;
  Panels panels_;
  Terms terms_;
  /// Where the weights lie in their tensor.
  Strided positions_;
  /// For integers, where each term of a column lies, unless they lie side by side.
  std::vector<int64_t> term_offsets_;
  Strided matrices_;
  /// The depth, as runs of equal length and stride.
  Strided runs_;
  int64_t run_length_ = 1;
  int64_t run_stride_ = 0;
  int64_t depth_size_;
  int64_t column_stride_;
};

}  // namespace ingot::cpu
