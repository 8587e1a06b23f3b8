#include "cpu/device.h"
namespace ingot::cpu {
std::vector<std::string> instruction_sets() { return {}; }
const Device* device(std::string_view) { return nullptr; }
}
