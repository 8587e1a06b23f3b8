#include "cpu/kernels/requantize.h"
#include "cpu/kernels/window_groups.h"

// A depthwise convolution of bytes, by dot products. A lane's word holds one channel's inputs from
// several rows of the window, so each column is put together once, for all the results above it.
namespace ingot::cpu::INGOT_ISA {
namespace {

// As in integer_panel.cpp.
using Sum [[gnu::vector_size(sizeof(Ints))]] = int32_t;
using Halves [[gnu::vector_size(sizeof(Ints))]] = int16_t;

// How the rows of a window of `kSide` make words of unsigned bytes.
template <int kSide, int kPerWord>
class Words {
 public:
  static constexpr int kCount = (kSide + kPerWord - 1) / kPerWord;

  INGOT_INLINE Words(const WindowRows& job, const Group& group, const ByteTerms& terms) {
    const uint32_t flip = terms.is_signed ? 0x80 : 0;
    const uint32_t zero = (terms.zero_point ^ flip) & 0xff;
    padding_ = Ints(static_cast<int32_t>(zero * (kPerWord == 4 ? 0x01010101 : 0x00010001)));
    uint32_t bases[kCount] = {};
    unroll<kSide>([&](int row) INGOT_INLINE_LAMBDA {
      const int shift = row % kPerWord * 32 / kPerWord;
      // A row of padding reads a real row, and picks nothing from it.
      const bool is_inside = row >= group.first_tap && row < group.first_tap + group.rows;
      offsets_[row] =
          is_inside ? (row - group.first_tap) * job.dilation.y * job.input.row_pitch : 0;
      const uint32_t others = is_inside ? 0x80808080 ^ (0x80U << shift) : 0x80808080;
      places_[row] = (lane_numbers() << shift) | Ints(static_cast<int32_t>(others));
      bases[row / kPerWord] |= (is_inside ? flip : zero) << shift;
    });
    unroll<kCount>([&](int word) INGOT_INLINE_LAMBDA {
      bases_[word] = Ints(static_cast<int32_t>(bases[word]));
    });
  }

  template <int kWord>
  INGOT_INLINE Ints load(const uint8_t* column) const {
    Ints word = bases_[kWord];
    unroll<kSide>([&](int row) INGOT_INLINE_LAMBDA {
      if (row / kPerWord == kWord) word ^= pick_bytes(column + offsets_[row], places_[row]);
    });
    if constexpr (kPerWord == 4) return word;
    return reinterpret_cast<Ints::register_type>(reinterpret_cast<Halves>(word.data) -
                                                 reinterpret_cast<Halves>(padding_.data));
  }

  /// Pairs are centred. For fours, the weights' first word takes the zero point out of the sum.
  INGOT_INLINE Ints padding() const { return kPerWord == 4 ? padding_ : Ints(0); }

 private:
  int64_t offsets_[kSide];
  Ints places_[kSide];
  Ints bases_[kCount];
  Ints padding_;
};

template <int kSide, int kStride, int kPerWord>
void run_group(const WindowRows& job, const Group& group, const ByteTerms& terms) {
  using Rows = Words<kSide, kPerWord>;
  constexpr int kFirstWord = kPerWord == 4 ? 1 : 0;
  const Rows words(job, group, terms);
  const uint8_t* input = reinterpret_cast<const uint8_t*>(job.input.data) + group.position;
  const int64_t channels = job.input.channels;
  const int64_t pitch = job.input.pixel_pitch;
  const uint32_t inside = columns_inside(group);
  for (int64_t next = 0; next < channels; next += kLanes) {
    const int64_t channel = lesser(next, channels - kLanes);
    const float* panel = job.weights + next * (kFirstWord + kSide * Rows::kCount);
    const auto weights = [&](int index) INGOT_INLINE_LAMBDA {
      return bits_as<Ints>(load(panel + index * kLanes));
    };
    Ints start = integer_bias(job.output, channel);
    if constexpr (kFirstWord > 0) start = add_wrapping(start, weights(0));
    Sum sums[kPixels];
    unroll<kPixels>([&](int pixel)
                        INGOT_INLINE_LAMBDA { sums[pixel] = reinterpret_cast<Sum>(start.data); });

    unroll<Rows::kCount>([&](auto word) INGOT_INLINE_LAMBDA {
      const uint8_t* address = input + channel;
      for_each_column<kSide, kStride>([&](auto column, auto for_each_use) INGOT_INLINE_LAMBDA {
        Ints value = words.padding();
        if ((inside & (1U << column)) != 0) [[likely]] {
          value = words.template load<decltype(word)::value>(address);
          address += pitch;
        }
        for_each_use([&](int pixel, int tap) INGOT_INLINE_LAMBDA {
          const Ints sum = reinterpret_cast<Ints::register_type>(sums[pixel]);
          const Ints weight = weights(kFirstWord + tap * Rows::kCount + word);
          sums[pixel] =
              reinterpret_cast<Sum>((kPerWord == 4 ? add_quad_products(sum, value, weight)
                                                   : add_pair_products(sum, value, weight))
                                        .data);
        });
      });
    });

    Ints tile[kPixels][1];
    unroll<kPixels>([&](int pixel) INGOT_INLINE_LAMBDA {
      tile[pixel][0] = reinterpret_cast<Ints::register_type>(sums[pixel]);
    });
    finish_integer_tile(tile, job.output, group.first_pixel, group.pixels,
                        [&](int) INGOT_INLINE_LAMBDA { return channel; });
  }
}

template <int kSide, int kStride>
auto group_function(const ByteTerms& terms) {
  return terms.per_word == 4 ? run_group<kSide, kStride, 4> : run_group<kSide, kStride, 2>;
}

}  // namespace

void byte_window_rows(const WindowRows& rows, const ByteTerms& terms) {
  if (rows.dilation.x > 1)
    return run_by_phases<uint8_t>(rows,
                                  [&](const WindowRows& part) { byte_window_rows(part, terms); });
  const bool is_strided = rows.stride.x == 2;
  const auto run = rows.size.x == 3
                       ? (is_strided ? group_function<3, 2>(terms) : group_function<3, 1>(terms))
                       : (is_strided ? group_function<5, 2>(terms) : group_function<5, 1>(terms));
  for_each_group(rows, [&](const Group& group) INGOT_INLINE_LAMBDA { run(rows, group, terms); });
}

}  // namespace ingot::cpu::INGOT_ISA
