#include "cuda/weights.h"

#include <algorithm>
#include <numeric>

#include "backend/constants.h"
#include "cuda/kernels.h"
#include "cuda/tiling.h"

namespace ingot::cuda {
namespace {

// The weights' axes, outermost first. Neighbouring threads take neighbouring columns, but `dp4a`
// and cuDNN want neighbouring terms. Matrices that a batch shares are kept once.
std::vector<int> packed_order(const Product& product) {
  const Strided& source = product.weights.value().positions;
  std::vector<int> order(source.rank());
  std::iota(order.begin(), order.end(), 0);
  const bool terms_last =
      has_byte_terms(product) || (suits_library(product) && suits_cudnn(product));
  if (product.prim == Prim::Conv) {
    if (!terms_last) std::rotate(order.begin(), order.begin() + 1, order.end());
    return order;
  }
  if (terms_last) std::swap(order.end()[-2], order.back());
  std::erase_if(order,
                [&](int axis) { return axis < source.rank() - 2 && source.strides[axis] == 0; });
  return order;
}

}  // namespace

Strided packed_positions(const Product& product) {
  const Shape& shape = product.weights.value().positions.shape;
  const std::vector<int> order = packed_order(product);
  Strided packed{shape, Shape(shape.size())};
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis)
    packed.strides[*axis] = std::exchange(stride, stride * shape[*axis]);
  return packed;
}

Packer weight_packer(const Product& product, const Device& host) {
  const Strided& source = product.weights.value().positions;
  if (source == packed_positions(product)) return {};
  const Strided view = source.permuted(packed_order(product));
  const auto pack = [view, &host](const Tensor& weights, int threads) {
    Graph graph;
    const NodeId input = graph.add_input(weights.type, 0, Known::AtBind);
    const NodeId packed = graph.add({Prim::View, {weights.type.dtype, view.shape}, {input}, view});
    graph.outputs = {packed};
    return compute_constant(graph, {&host, threads}, [&](int) { return weights; }).storage;
  };
  return {Fingerprint().add(view), pack};
}

}  // namespace ingot::cuda
