#pragma once

#include <optional>

#include "cpu/kernel.h"
#include "cpu/loop.h"

namespace ingot::cpu {

/// What follows a product. As much as fits `Finish` or `Requantize` runs in registers. If anything
/// is left, or the results do not go to plain rows, they pass through a tile in the cache to a
/// loop.
class Epilogue {
 public:
  /// `run` is the number of channels that the kernel treats as one row: all, or one group's.
  Epilogue(const Stage& stage, const Target& target, int64_t run, ScratchLayout& scratch);

  /// Whether results are read again once they are written, and so should come a tile at a time.
  bool passes_on() const { return rest_ || !copies_.empty(); }
  /// Makes room for the largest rows and columns that a `Writer` will be asked for.
  void reserve_tile(int64_t rows, int64_t columns, ScratchLayout& scratch);

  /// Some of a product's results. Rows count all axes but the last.
  struct Part {
    int64_t first_row;
    int64_t rows;
    int64_t first_column;
    int64_t columns;
  };

  /// One thread's use of an epilogue.
  class Writer {
   public:
    Writer(const Epilogue& epilogue, std::byte* const* addresses, std::byte* scratch);

    /// Has `compute(Output)` produce a part, and takes it the rest of the way.
    template <typename Compute>
    void write(const Part& part, Compute&& compute) {
      const Output output = output_for(part);
      compute(output);
      if (epilogue_.passes_on()) pass_on(part, output);
    }

   private:
    Output output_for(const Part& part) const;
    void pass_on(const Part& part, const Output& output);

    const Epilogue& epilogue_;
    std::byte* const* addresses_;
    std::byte* scratch_;
    std::optional<Loop::Runner> runner_;
  };

 private:
  /// Rows in a buffer, or none if that is -1.
  struct Rows {
    int buffer = -1;
    int64_t offset = 0;
    int64_t pitch = 0;
  };

  static std::optional<Rows> as_rows(const Access& access);
  static std::optional<Rows> by_channel(const Instruction& operand);
  // These give the last instruction that they have taken on.
  int absorb_finish(const Stage& stage, int product);
  int absorb_requantizing(const Stage& stage, int product);
  int absorb_activation(const Stage& stage, int value, const KernelTable& table);
  /// Takes a factor for each channel, into `rows` or `literal_factor_`. Null stands for 1.
  bool absorb_factor(const Stage& stage, const Instruction* operand, Rows& rows);
  bool absorb(Fn fn, const Instruction& operand, int& next_step);

  const KernelTable* table_;
  int64_t lanes_;
  Rows bias_;
  Rows scale_;
  Rows shift_;
  Rows residual_;
  Rows slope_;
  Rows destination_;
  /// Other places for the same results, such as a part of a concat.
  std::vector<Rows> copies_;
  Finish finish_ = {};
  std::optional<Requantize> requantize_;
  /// For each column, where the requantising scale or the slope is not in memory.
  std::vector<float> literal_factor_;
  std::optional<Loop> rest_;
  int64_t tile_ = 0;
};

/// Moves on to a later column of the same rows.
inline void skip_columns(Output& output, int64_t columns) {
  Finish& finish = output.finish;
  const auto skip = [columns](auto*&... values) {
    ((values != nullptr ? values += columns : nullptr), ...);
  };
  skip(finish.bias, finish.scale, finish.shift, finish.residual, finish.slope, output.data,
       output.bytes, output.requantize.bias, output.requantize.scale);
}

/// The same columns, from a later row.
Output from_row(Output output, int64_t row);

}  // namespace ingot::cpu
