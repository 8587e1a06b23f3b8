#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <numeric>

#include "cpu/kernel.h"
#include "cpu/threads.h"

// Convolutions and pools that pass their pictures on a few rows at a time, so that those stay in a
// core's cache and are never whole in memory. Each thread works down a band of the last picture.
// It computes the rows above its band again, and so never waits for another.
namespace ingot::cpu {
namespace {

// A picture that is smaller than this stays in the second cache anyway.
constexpr int64_t kLeastBytes = 256 << 10;
// For each thread. Little of the windows is in use at once, and all of the weights.
constexpr int64_t kMostWindowBytes = 1 << 20;
constexpr int64_t kMostWeightBytes = 256 << 10;
// Enough to repay starting each link.
constexpr int64_t kStripPixels = 96;
constexpr double kMostRepeatedWork = 0.05;
constexpr int64_t kTasksPerThread = 4;

// Which of its input's rows a stage reads.
struct Reach {
  explicit Reach(const Product& product)
      : stride(product.window.stride[0]),
        pad(product.window.pad_before[0]),
        span((product.window.size[0] - 1) * product.window.dilation[0] + 1),
        height(product.input.positions.shape[1]) {}

  int64_t first(int64_t row) const { return std::clamp<int64_t>(row * stride - pad, 0, height); }
  int64_t end(int64_t end_row) const {
    return std::clamp<int64_t>((end_row - 1) * stride - pad + span, 0, height);
  }
  int64_t rows_under(int64_t rows) const { return (rows - 1) * stride + span; }

  int64_t stride;
  int64_t pad;
  int64_t span;
  int64_t height;
};

int64_t row_bytes(const Stage& stage) {
  const Shape& shape = stage.product.value().shape;
  return shape[2] * shape[3] * stage.code[stage.sinks[0].value].dtype.bytes();
}

// An estimate, for sharing out.
double cycles(const Stage& stage) {
  constexpr double kTermsPerCycle = 12;
  return static_cast<double>(stage.size()) *
         static_cast<double>(stage.product.value().depth() + 8) / kTermsPerCycle;
}

// The rows of one picture that a thread has in its window.
struct Held {
  int64_t first = 0;
  int64_t end = 0;
};

// A thread that goes on with the next band of the same run keeps what its windows hold.
struct Progress {
  uint64_t run = 0;
  int64_t next_row = 0;  // Counted over all images.
  absl::InlinedVector<Held, 12> held;
};

class ChainKernel : public Executable {
 public:
  ChainKernel(const Kernel& kernel, const Target& target)
      : images_(kernel.rows[0]),
        height_(kernel.rows[1]),
        strip_(kernel.strip[1]),
        window_bytes_(kernel.local_bytes + int64_t{kChunkVectors} * target.table.lanes * 8) {
    // The links get a short list of buffers, in which a window passes for its whole tensor.
    std::vector<Stage> stages = kernel.strip_stages;
    std::vector<Buffer> buffers;
    const auto renumber = [&](Access& access) {
      if (access.tensor < 0) return;
      const auto found = std::ranges::find(buffers_, access.tensor);
      const int tensor = std::exchange(access.tensor, static_cast<int>(found - buffers_.begin()));
      if (found != buffers_.end()) return;
      buffers_.push_back(tensor);
      buffers.push_back(target.buffers[tensor]);
    };
    double total = 0;
    for (Stage& stage : stages) {
      Product& product = stage.product.value();
      stage.for_each_access(renumber);
      renumber(product.input);
      if (product.weights) renumber(*product.weights);
      Link link{nullptr, Reach(product)};
      if (&stage != &stages.back()) {
        Buffer& window = buffers[link.buffer = stage.sinks[0].access.tensor];
        const int64_t row = product.shape[2] * product.shape[3];
        link.place = window.place;
        link.row_bytes = row * window.dtype.bytes();
        link.most_rows = window.elements / row;
        window = {Buffer::Arena, 0, window.dtype, stage.size()};
      }
      const Target alone{target.table, buffers, 1};
      link.kernel = (is_window(product) ? compile_window : compile_gemm)(stage, alone);
      links_.push_back(std::move(link));
      total += cycles(stage);
    }
    threads_ = threads_for(total, target.threads);
  }

  void run(std::byte* const* addresses) const override {
    static std::atomic<uint64_t> runs = 0;
    const uint64_t run = ++runs;
    const int64_t rows = images_ * height_;
    // A task is a few strips at least, since one that is taken from another thread starts afresh.
    const int64_t each = std::clamp<int64_t>(rows / (threads_ * 2 * strip_), 1, kTasksPerThread);
    const int64_t tasks = threads_ == 1 ? 1 : std::min(threads_ * each, rows);
    parallel_for(tasks, threads_, [&](int64_t task) {
      run_band(addresses, run, rows * task / tasks, rows * (task + 1) / tasks);
    });
  }

 private:
  struct Link {
    std::unique_ptr<RowsKernel> kernel;
    Reach reach;
    // The window that it writes to, unless it is the last.
    int buffer = -1;
    int64_t place = 0;
    int64_t row_bytes = 0;
    int64_t most_rows = 0;
  };

  void run_band(std::byte* const* plan_addresses, uint64_t run, int64_t first, int64_t end) const {
    thread_local Progress progress;
    std::byte* const windows = shared_scratch(window_bytes_);
    absl::InlinedVector<std::byte*, 48> addresses;
    for (const int buffer : buffers_) addresses.push_back(plan_addresses[buffer]);
    for (int64_t row = first; row < end; row = progress.next_row) {
      const int64_t y = row % height_;
      if (progress.run != run || progress.next_row != row || y == 0)
        progress.held.assign(links_.size(), {});
      const int64_t left = std::min(end - row, height_ - y);
      const int64_t rows = ceil_div(left, ceil_div(left, strip_));
      run_link(links_.size() - 1, {addresses.data(), windows, progress.held.data(), row / height_},
               y, y + rows);
      progress.run = run;
      progress.next_row = row + rows;
    }
  }

  struct Pass {
    std::byte** addresses;
    std::byte* windows;
    Held* held;
    int64_t image;
  };

  // Computes a link's rows from `first` to `end`, after those of its input that they need.
  void run_link(size_t index, const Pass& pass, int64_t first, int64_t end) const {
    const Reach& reach = links_[index].reach;
    if (index > 0) {
      const Link& before = links_[index - 1];
      Held& held = pass.held[index - 1];
      const Held wanted{reach.first(first), reach.end(end)};
      std::byte* const window = pass.windows + before.place;
      if (wanted.first >= held.end) {
        held = {wanted.first, wanted.first};
      } else if (wanted.end - held.first > before.most_rows) {
        std::memmove(window, window + (wanted.first - held.first) * before.row_bytes,
                     (held.end - wanted.first) * before.row_bytes);
        held.first = wanted.first;
      }
      // Where the tensor would start, if the rows in the window were in their place.
      pass.addresses[before.buffer] =
          window - (pass.image * reach.height + held.first) * before.row_bytes;
      if (wanted.end > held.end)
        run_link(index - 1, pass, std::exchange(held.end, wanted.end), wanted.end);
    }
    links_[index].kernel->run_rows(pass.addresses, pass.image, first, end);
  }

  int64_t images_;
  int64_t height_;
  int64_t strip_;
  int64_t window_bytes_;
  int threads_;
  std::vector<int> buffers_;  // The plan's number for each of the links'.
  std::vector<Link> links_;
};

}  // namespace

Shape plan_chain(std::span<const Stage* const> chain, int threads) {
  const Shape& result = chain.back()->product.value().shape;
  Shape rows(chain.size());
  rows.back() = std::min(ceil_div(kStripPixels, result[2]), result[1]);
  double total = cycles(*chain.back());
  double repeated = 0;  // For each border between two bands.
  int64_t window_bytes = 0;
  int64_t picture_bytes = 0;
  int64_t overlap = 0;
  for (size_t index = chain.size() - 1; index-- > 0;) {
    const Stage& stage = *chain[index];
    const Shape& shape = stage.product.value().shape;
    const Reach reach(chain[index + 1]->product.value());
    const int64_t bytes = shape[1] * row_bytes(stage);
    if (shape[0] * bytes < kLeastBytes || shape[1] * shape[2] < kStripPixels) return {};
    rows[index] = std::min(reach.rows_under(rows[index + 1]), shape[1]);
    window_bytes += rows[index] * row_bytes(stage);
    picture_bytes += shape[0] * bytes;
    overlap = std::clamp<int64_t>(reach.rows_under(overlap), 0, shape[1]);
    total += cycles(stage);
    repeated +=
        cycles(stage) * static_cast<double>(overlap) / static_cast<double>(shape[0] * shape[1]);
  }
  int64_t weight_bytes = 0;
  for (const Stage* stage : chain) {
    const Product& product = stage->product.value();
    if (product.weights) weight_bytes += product.depth() * product.shape.back() * 4;
  }
  threads = threads_for(total, threads);
  const int64_t borders = threads - std::gcd<int64_t>(threads, result[0]);
  // Where rows are too long for the cache, a short chain still saves memory.
  const bool fits = chain.size() == 2 ? 2 * threads * window_bytes <= picture_bytes
                                      : window_bytes <= kMostWindowBytes;
  const bool pays = fits && weight_bytes <= kMostWeightBytes &&
                    repeated * static_cast<double>(borders) <= kMostRepeatedWork * total;
  return pays ? rows : Shape();
}

std::unique_ptr<Executable> compile_chain(const Kernel& kernel, const Target& target) {
  return std::make_unique<ChainKernel>(kernel, target);
}

}  // namespace ingot::cpu
