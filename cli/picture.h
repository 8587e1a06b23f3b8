#pragma once

#include <string_view>

#include "ingot/var.h"

namespace ingot::cli {

/// True for a PNG or a JPEG.
bool is_picture(std::string_view bytes);

/// An upright `float32[height, width, channels]` on the 0–255 scale, as a lazy expression over the
/// decoded pixels. The channels are grey, RGB, or RGB and alpha.
Var decode_picture(std::string_view bytes, bool with_alpha);

}  // namespace ingot::cli
