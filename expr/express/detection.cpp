#include <algorithm>

#include "expr/express/arguments.h"

namespace ingot {
inline namespace express {
namespace {

// The numbers of the boxes that are kept, best first. `score_threshold` may be null.
Var suppress(const Var& boxes, const Var& scores, int most, float iou_threshold,
             const Var& score_threshold) {
  const Var rows = call("non_max_suppression",
                        {_Unsqueeze(boxes, {0}), _Unsqueeze(scores, {0, 1}), _Scalar<int64_t>(most),
                         _Scalar(iou_threshold), score_threshold});
  return _Cast<int32_t>(_GatherV2(rows, _Scalar(2), _Scalar(1)));
}

// `filler`, with its first rows replaced by `rows`. MNN's results have a fixed length.
Var laid_over(const Var& rows, const Var& filler) {
  const Var length = between(_Shape(filler), 0, 0, 1);
  return call("slice", {_Concat({rows, filler}, 0), nullptr, length}, {{"starts", 0}});
}

// From `[y, x, height, width]`, relative to an anchor, to two corners.
Var decode_boxes(const Var& encoded, const Var& anchors, const std::vector<float>& scales) {
  const Var relative = between(encoded, 1, 0, 4) / list_like(encoded, scales);
  const Var anchor_size = between(anchors, 1, 2, 4);
  const Var centre = between(relative, 1, 0, 2) * anchor_size + between(anchors, 1, 0, 2);
  const Var half = _Exp(between(relative, 1, 2, 4)) * anchor_size * 0.5F;
  return _Concat({centre - half, centre + half}, 1);
}

void refuse_gradient(std::string_view op, bool output_gradient) {
  if (output_gradient) fail(op, ": gradients are for training, which Ingot does not do");
}

Var region_rows(const Var& regions) { return call("flatten", {regions}); }

}  // namespace

Var _Nms(const Var& boxes, const Var& scores, int max_detections, float iou_threshold,
         float score_threshold) {
  const Var kept = suppress(boxes, scores, max_detections, std::max(iou_threshold, 0.0F),
                            score_threshold < 0 ? nullptr : _Scalar(score_threshold));
  const Var length = _Minimum(_Shape(scores), _Scalar(max_detections));
  return laid_over(kept, _Fill(length, _Scalar(-1)));
}

std::vector<Var> _DetectionPostProcess(const Var& encoded_boxes, const Var& class_scores,
                                       const Var& anchors, int classes, int max_detections,
                                       int max_classes_per_detection, int /*detections_per_class*/,
                                       float score_threshold, float iou_threshold,
                                       bool use_regular_nms, const std::vector<float>& scales) {
  constexpr std::string_view kName = "_DetectionPostProcess";
  if (use_regular_nms) fail(kName, ": use_regular_nms must be false, as in MNN");
  if (scales.size() != 4) fail(kName, ": there are ", scales.size(), " scales but must be 4");
  if (std::min({classes, max_detections, max_classes_per_detection}) < 1) {
    fail(kName, ": the numbers of classes and of detections must be positive");
  }
  const Var boxes = decode_boxes(_Squeeze(encoded_boxes, {0}), anchors, scales);
  // Any classes before the last `classes` are the background.
  const Var scores = between(_Squeeze(class_scores, {0}), 1, -classes, INT64_MAX);
  const int per_box = std::min(max_classes_per_detection, classes);
  const std::vector<Var> best = _TopKV2(scores, _Scalar(per_box));
  const Var kept = suppress(boxes, _ReduceMax(scores, {1}), max_detections, iou_threshold,
                            _Scalar(score_threshold));

  // `columns` has `per_box` entries for each box, each of the shape `entry`.
  const auto listed = [&](const Var& columns, Shape entry) {
    entry.insert(entry.begin(), -1);
    const Var rows = _Reshape(_Gather(columns, kept), entry);
    entry[0] = int64_t{max_detections} * max_classes_per_detection;
    const Var zeros = call("full", {scalar_like(columns, 0)}, {{"shape", entry}});
    return _Unsqueeze(laid_over(rows, zeros), {0});
  };
  const auto as_float = [&](const Var& x) { return call("cast_like", {x, scores}); };
  return {listed(call("tile", {boxes}, {{"repeats", {1, per_box}}}), {4}),
          listed(as_float(best[1]), {}), listed(best[0], {}), as_float(_Shape(kept) * per_box)};
}

Var _ROIPooling(const Var& x, const Var& regions, int height, int width, float spatial_scale,
                bool output_gradient, const Var& /*backward_difference*/) {
  refuse_gradient("max_roi_pool", output_gradient);
  return _Convert(call("max_roi_pool", {_Convert(x, NCHW), region_rows(regions)},
                       {{"pooled_shape", {height, width}}, {"spatial_scale", spatial_scale}}),
                  x->order());
}

Var _ROIAlign(const Var& x, const Var& regions, int height, int width, float spatial_scale,
              int sampling_ratio, bool aligned, PoolingMode mode, bool output_gradient,
              const Var& /*backward_difference*/) {
  refuse_gradient("roi_align", output_gradient);
  const Var rows = region_rows(regions);
  const Var pictures = _Cast<int32_t>(_Squeeze(between(rows, 1, 0, 1), {1}));
  return _Convert(call("roi_align", {_Convert(x, NCHW), between(rows, 1, 1, INT64_MAX), pictures},
                       {{"output_height", height},
                        {"output_width", width},
                        {"spatial_scale", spatial_scale},
                        {"sampling_ratio", sampling_ratio},
                        {"coordinate_mode", aligned ? "half_pixel" : "output_half_pixel"},
                        {"mode", mode == MAXPOOL ? "max_sample" : "avg"}}),
                  x->order());
}

}  // namespace express
}  // namespace ingot
