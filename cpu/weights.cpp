#include "cpu/weights.h"

#include <cstring>

#include "cpu/threads.h"

namespace ingot::cpu {
namespace {

int64_t matrix_groups(const Product& product) {
  return product.is_depthwise() ? 1 : product.window.groups;
}

}  // namespace

// Only whole vectors are finished in registers. Two short ones cost more than one long one, though,
// once there are many terms.
const KernelTable& table_for(const Product& product, const KernelTable& table) {
  constexpr int64_t kFewTerms = 32;
  const KernelTable* narrower = table.narrower;
  const int64_t columns = product.shape.back() / (product.weights ? matrix_groups(product) : 1);
  if (narrower == nullptr || columns >= table.lanes) return table;
  const bool loses_dot_products = product.dtype == DType::Int32 &&
                                  table.integers.multiply_quads != nullptr &&
                                  narrower->integers.multiply_quads == nullptr;
  const bool pays = columns <= narrower->lanes || product.depth() <= kFewTerms;
  return pays && !loses_dot_products ? *narrower : table;
}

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
      positions_(product.weights.value().positions),
      depth_size_(product.depth()) {
  const Strided& positions = positions_;
  const int rank = positions.rank();
  if (product.prim == Prim::MatMul) {
    column_stride_ = positions.strides.back();
    matrices_ = positions.axes(0, rank - 2).coalesced();
    if (matrices_.footprint() == 1) matrices_ = {{}, {}, positions.offset};
    runs_ = positions.permuted({rank - 2}).coalesced();
  } else {
    column_stride_ = positions.strides[0];
    matrices_ = {{matrix_groups(product)}, {panels_.columns() * column_stride_}, positions.offset};
    const bool by_columns = terms_.per_word > 1 && product.is_depthwise();
    runs_ = (by_columns ? positions.permuted({2, 1}) : positions.axes(1, rank)).coalesced();
  }
  runs_.offset = 0;
  if (terms_.per_word > 1) {
    if (!runs_.is_contiguous())
      for_each_position(runs_, [&](int64_t offset) { term_offsets_.push_back(offset); });
    depth_size_ = terms_.first_word + depth_size_ / terms_.run * terms_.words_per_run();
  }
  if (runs_.rank() > 0) {
    run_length_ = std::exchange(runs_.shape.back(), 1);
    run_stride_ = runs_.strides.back();
  }
}

template <typename Visit>
void Weights::for_each_block(std::byte* source, std::byte* packed, int bytes, int64_t matrix,
                             int64_t panel, Visit visit) const {
  const int64_t lanes = panels_.lanes();
  const int64_t width = panels_.vectors(panel) * lanes;
  const int64_t start = matrices_.at(matrix);
  for (int64_t run = 0; run * run_length_ < depth_size_; ++run) {
    for (int64_t vector = 0; vector < panels_.vectors(panel); ++vector) {
      const int64_t column = panels_.column_of(panels_.first_vector(panel) + vector);
      const int64_t position = start + runs_.at(run) + column * column_stride_;
      visit(Block{source + position * bytes, run_stride_, column_stride_},
            Block{packed + (run * run_length_ * width + vector * lanes) * bytes, width, 1},
            run_length_, std::min(lanes, panels_.columns()));
    }
  }
}

void Weights::pack_panel(const std::byte* source, DType dtype, int64_t matrix, int64_t panel,
                         float* to) const {
  if (dtype == DType::Int8)
    return pack_integers(reinterpret_cast<const int8_t*>(source), matrix, panel, to);
  if (dtype == DType::Int16)
    return pack_integers(reinterpret_cast<const int16_t*>(source), matrix, panel, to);
  const int64_t floats = depth_size_ * panels_.vectors(panel) * panels_.lanes();
  const int bytes = dtype.bytes();
  auto* packed = reinterpret_cast<std::byte*>(dtype.is_half() ? to + floats : to);
  if (panels_.columns() < panels_.lanes()) std::memset(packed, 0, floats * bytes);
  for_each_block(const_cast<std::byte*>(source), packed, bytes, matrix, panel,
                 [&](const Block& from, const Block& into, int64_t rows, int64_t columns) {
                   table_->copy(from, into, rows, columns, bytes);
                 });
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

void Weights::for_each_panel(int threads, int64_t room_floats,
                             absl::FunctionRef<void(int64_t, int64_t, float*)> work) const {
  const int64_t count = matrices() * panels_.count();
  const int64_t tasks = std::min<int64_t>(
      count, threads_for(static_cast<double>(packed_offset(matrices(), 0)), threads));
  const int64_t room_bytes = round_up(room_floats * int64_t{sizeof(float)}, kAlignment);
  const Storage rooms(tasks * room_bytes);
  std::byte* const first_room = rooms.data();
  parallel_for(tasks, static_cast<int>(tasks), [&](int64_t task) {
    for (int64_t index = count * task / tasks; index < count * (task + 1) / tasks; ++index) {
      work(index / panels_.count(), index % panels_.count(),
           reinterpret_cast<float*>(first_room + task * room_bytes));
    }
  });
}

std::shared_ptr<Storage> Weights::pack_all(const std::byte* source, DType dtype,
                                           int threads) const {
  const auto packed = Storage::to_fill(packed_offset(matrices(), 0) * int64_t{sizeof(float)});
  auto* const start = reinterpret_cast<float*>(packed->data());
  const bool needs_room = dtype != DType::Float32;
  for_each_panel(threads, needs_room ? pack_bytes(1) / int64_t{sizeof(float)} : 0,
                 [&](int64_t matrix, int64_t panel, float* room) {
                   float* to = start + packed_offset(matrix, panel);
                   pack_panel(source, dtype, matrix, panel, needs_room ? room : to);
                   if (needs_room) std::copy_n(room, panel_floats(panel), to);
                 });
  return packed;
}

// Where each column's terms lie together, a panel goes just where its columns were.
std::shared_ptr<Storage> Weights::pack_over(const std::shared_ptr<Storage>& source,
                                            int threads) const {
  std::byte* const data = source->data();
  const int64_t matrix_floats = packed_offset(1, 0);
  const bool stays = panels_.columns() % panels_.lanes() == 0 && column_stride_ == depth_size_ &&
                     (matrices() == 1 || matrices_.strides == Shape{matrix_floats});
  if (!stays) {
    // Copying back frees memory that the next weights can use, which is quicker than new pages.
    constexpr int64_t kMostCopiedBack = 16 << 20;
    auto packed = pack_all(data, DType::Float32, threads);
    if (packed->bytes() != source->bytes() || packed->bytes() > kMostCopiedBack) return packed;
    std::memcpy(data, packed->data(), packed->bytes());
    return source;
  }
  for_each_panel(threads, panels_.most_floats(1) * depth_size_,
                 [&](int64_t matrix, int64_t panel, float* room) {
                   pack_panel(data, DType::Float32, matrix, panel, room);
                   std::copy_n(room, panel_floats(panel),
                               reinterpret_cast<float*>(data) + packed_offset(matrix, panel));
                 });
  return source;
}

void Weights::unpack(const std::byte* packed, std::byte* source) const {
  constexpr int kBytes = sizeof(float);
  for (int64_t matrix = 0; matrix < matrices(); ++matrix) {
    for (int64_t panel = 0; panel < panels_.count(); ++panel) {
      auto* start = const_cast<std::byte*>(packed) + packed_offset(matrix, panel) * kBytes;
      for_each_block(source, start, kBytes, matrix, panel,
                     [&](const Block& into, const Block& from, int64_t rows, int64_t columns) {
                       table_->copy(from, into, rows, columns, kBytes);
                     });
    }
  }
}

Packer Weights::packer() const {
  Packer packer;
  packer.recipe.add(table_, panels_.columns(), panels_.count(), matrices_, runs_, run_length_,
                    run_stride_, column_stride_, terms_.per_word, terms_.run, terms_.padding);
  const auto self = std::make_shared<const Weights>(*this);
  packer.pack = [self](const Tensor& source, int threads) {
    return self->pack_all(source.data(), source.type.dtype, threads);
  };
  packer.rearrange = [self](const TensorType& type,
                            int threads) -> std::optional<Storage::Rearrangement> {
    std::vector<int> axes = self->positions_.axes_by_stride();
    std::erase_if(axes, [&](int axis) { return self->positions_.strides[axis] == 0; });
    if (type.dtype != DType::Float32 ||
        self->positions_.permuted(axes).coalesced() != Strided::dense({type.size()})) {
      return std::nullopt;
    }
    return Storage::Rearrangement{
        [self, threads](const auto& source) { return self->pack_over(source, threads); },
        std::bind_front(&Weights::unpack, self)};
  };
  return packer;
}

}  // namespace ingot::cpu
