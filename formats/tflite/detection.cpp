#include <algorithm>
#include <cmath>

#include "formats/tflite/rules.h"

// The ops that pick boxes. Their results have a fixed length, and end in zeros.
namespace ingot::tflite {
namespace {

using enum Form;

// Rows of [0, class, box], from boxes of [count, 4] and scores of [classes, count].
Term suppress(Term boxes, Term scores, Term most, Term overlap, Term threshold) {
  return emit("non_max_suppression",
              {unsqueeze(boxes, 0), unsqueeze(scores, 0), most, overlap, threshold});
}

Term column(Term rows, int index) { return squeeze(between(rows, 1, index, index + 1), 1); }

// The inputs are boxes, scores, the most to keep, and the thresholds of overlap and of score.
Terms suppress_one_class(Node& node) {
  const Term kept = column(suppress(node[0], unsqueeze(node[1], 0), node[2], node[3], node[4]), 2);
  return {fit_axis(cast(kept, DType::Int32), 0, node[2]),
          fit_axis(gather(node[1], kept, 0), 0, node[2]),
          emit("size_of", {kept}, {{"dtype", "int32"}})};
}

Outputs suppression(Node& node) {
  const Terms results = suppress_one_class(node);
  return Terms{results[0], results[2]};
}

Outputs suppression_with_scores(Node& node) {
  const Tensor* const sigma = find_constant(node[5]);
  if (sigma == nullptr || sigma->to_vector<double>() != std::vector{0.0})
    throw Unsupported("soft suppression");
  return suppress_one_class(node);
}

// An encoding and an anchor are both [y, x, height, width]. The result has two corners.
Term decode_boxes(Node& node, const AttributeValues& options) {
  std::vector<double> scales;
  for (const char* name : {"y_scale", "x_scale", "h_scale", "w_scale"})
    scales.push_back(options.real(name));
  const Term divisors = node.builder.constant(Tensor::of({4}, scales).cast(DType::Float32));
  const Term encoded = between(squeeze(node[0], 0), 1, 0, 4) / divisors;
  const Term anchors = node[2];
  const Term sizes = between(anchors, 1, 2);
  const Term middle = between(encoded, 1, 0, 2) * sizes + between(anchors, 1, 0, 2);
  const Term reach = emit("exp", {between(encoded, 1, 2)}) * sizes * 0.5;
  return concat({middle - reach, middle + reach}, 1);
}

// Gives boxes, classes, scores and their count.
Outputs detection_post_process(Node& node) {
  const std::optional<Attributes> given = read_flexbuffer(node.op.custom_options);
  if (!given) fail_damaged("its options are not a FlexBuffer map");
  const OpInfo no_defaults;
  const AttributeValues options(no_defaults, *given);
  const auto count = [&](const char* name, std::optional<int64_t> fallback = {}) {
    const int64_t value = options.integer(name, fallback);
    if (value < 1 || value > INT32_MAX) fail(name, " is ", value, " but must be a positive int32");
    return value;
  };
  const int64_t classes = count("num_classes");
  const int64_t most = count("max_detections");
  const int64_t per_box = count("max_classes_per_detection");

  Builder& builder = node.builder;
  const Term boxes = decode_boxes(node, options);
  // Any class before the last `classes` is the background.
  const Term scores = between(squeeze(node[1], 0), 1, -classes);
  const auto keep = [&](Term by_class, int64_t limit) {
    // Here a score that equals the threshold is kept.
    const float threshold =
        std::nextafter(static_cast<float>(options.real("nms_score_threshold")), -INFINITY);
    return suppress(boxes, by_class, builder.list({limit}),
                    builder.scalar(options.real("nms_iou_threshold"), DType::Float32),
                    builder.scalar(threshold, DType::Float32));
  };
  Terms results;
  Term kept;
  if (options.flag("use_regular_nms")) {
    const Term by_class = emit("transpose", {scores});
    const Term rows = keep(by_class, std::min(count("detections_per_class", 100), most));
    const Term found = emit("gather_nd", {by_class, between(rows, 1, 1)});
    kept = between(emit("argsort", {found}, {{"descending", 1}}), 0, 0, most);
    const Term best = gather(rows, kept, 0);
    results = {gather(boxes, column(best, 2), 0), column(best, 1), gather(found, kept, 0)};
  } else {
    kept = column(keep(unsqueeze(emit("reduce_max", {scores}, {{"axes", 1}}), 0), most), 2);
    const int64_t listed = std::min(per_box, classes);
    const Terms best = emit_several(2, "top_k", {gather(scores, kept, 0)}, {{"k", listed}});
    const Term repeated =
        emit("tile", {unsqueeze(gather(boxes, kept, 0), 1)}, {{"repeats", Shape{1, listed, 1}}});
    results = {repeated, best[1], best[0]};
    for (size_t i = 0; i < results.size(); ++i)
      results[i] = reshape(fit_axis(results[i], 1, builder.list({per_box})),
                           i == 0 ? Shape{-1, 4} : Shape{-1});
  }
  for (Term& result : results)
    result =
        unsqueeze(fit_axis(cast(result, DType::Float32), 0, builder.list({most * per_box})), 0);
  results.push_back(cast(extent_of(kept, 0), DType::Float32));
  // They are floats, whatever the file declares.
  node.form = kStored;
  return results;
}

constexpr Rule kRules[] = {
    {"NON_MAX_SUPPRESSION_V4", kStored, "", 0, "", suppression},
    {"NON_MAX_SUPPRESSION_V5", kStored, "", 0, "", suppression_with_scores},
    {"TFLite_Detection_PostProcess", kReal, "", 0, "", detection_post_process},
};

}  // namespace

Rules detection_rules() { return kRules; }

}  // namespace ingot::tflite
