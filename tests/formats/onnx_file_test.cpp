// How a model is stored, and what is said of a file that is not a sound one.

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "ingot/testing.h"
#include "tests/formats/onnx_builder.h"

namespace ingot::onnx_builder {
namespace {

namespace fs = std::filesystem;
using testing::check;
using testing::expect;
using testing::expect_error;
using testing::tensor;

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string pattern = fs::temp_directory_path() / "ingot-XXXXXX";
    check(mkdtemp(pattern.data()) != nullptr, "cannot make a temporary folder");
    path_ = pattern;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { fs::remove_all(path_); }

  const fs::path& path() const { return path_; }
  fs::path write(const fs::path& name, const std::string& contents) const {
    fs::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << contents;
    return path_ / name;
  }

 private:
  fs::path path_;
};

Model model_of_weight(const std::string& weight) { return Model(13).weight(weight).output("w"); }
Var only_output(const Module& module) { return module({})[0]; }
Var load_weight(const std::string& weight) { return only_output(model_of_weight(weight).load()); }

template <typename T>
void expect_stored(int32_t type, const std::vector<T>& values, const std::string& typed_field) {
  for (const std::string& data : {bytes_field(9, bytes_of(values)), typed_field}) {
    testing::expect_identical(load_weight(tensor_proto("w", type, {2}, data)),
                              tensor<T>({2}, values));
  }
}

INGOT_TEST("formats/onnx/file/every_type_raw_and_typed") {
  expect_stored<int8_t>(kInt8, {-128, 127}, packed_field(5, {-128, 127}));
  expect_stored<uint8_t>(kUInt8, {255, 1}, packed_field(5, {255, 1}));
  expect_stored<int16_t>(kInt16, {-32768, 300}, packed_field(5, {-32768, 300}));
  expect_stored<uint16_t>(kUInt16, {65535, 1}, integer_field(5, 65535) + integer_field(5, 1));
  expect_stored<int32_t>(kInt32, {INT32_MIN, 1}, packed_field(5, {INT32_MIN, 1}));
  expect_stored<uint32_t>(kUInt32, {UINT32_MAX, 1}, packed_field(11, {UINT32_MAX, 1}));
  expect_stored<int64_t>(kInt64, {INT64_MIN, INT64_MAX}, packed_field(7, {INT64_MIN, INT64_MAX}));
  expect_stored<uint64_t>(kUInt64, {UINT64_MAX, 1}, packed_field(11, {-1, 1}));
  expect_stored<float16>(kFloat16, {float16(1), float16(-2)}, packed_field(5, {0x3c00, 0xc000}));
  expect_stored<bfloat16>(kBFloat16, {bfloat16(1), bfloat16(-2)},
                          packed_field(5, {0x3f80, 0xc000}));
  expect_stored<float>(kFloat, {1.5, -2}, bytes_field(4, bytes_of<float>({1.5, -2})));
  expect_stored<float>(kFloat, {1.5, -2}, float_field(4, 1.5) + float_field(4, -2));
  expect_stored<double>(kDouble, {1e300, -2}, bytes_field(10, bytes_of<double>({1e300, -2})));
  for (const std::string& data : {bytes_field(9, {"\2\0", 2}), packed_field(5, {256, 0})}) {
    testing::expect_identical(load_weight(tensor_proto("w", kBool, {2}, data)),
                              tensor<bool>({2}, {true, false}));
  }
}

INGOT_TEST("formats/onnx/file/sizes_are_checked") {
  expect_error(
      [] {
        load_weight(floats("w", {3}, {1, 2}));
      },
      {"tensor \"w\"", "float32[3] needs 12 bytes", "holds 8"});
  expect_error([] { load_weight(floats("w", {1 << 20, 1 << 20}, {1})); }, {"holds 4"});
  expect_error([] { load_weight(floats("w", {INT64_MAX, INT64_MAX}, {1})); }, {"tensor \"w\""});
  expect_error([] { load_weight(floats("w", {-1, -1}, {1})); }, {"tensor \"w\""});
  expect_error([] { load_weight(tensor_proto("w", kInt64, {1LL << 40}, packed_field(7, {1}))); },
               {"values", "holds 1"});
}

INGOT_TEST("formats/onnx/file/weights_listed_as_inputs") {
  Model model(7);
  model.input("w", kFloat, {"1"}).input("x", kFloat, {"1"}).weight(floats("w", {1}, {5}));
  const Module net = model.node("Sub", {"x", "w"}, {"y"}).output("y").load();
  check(net.inputs().size() == 1 && net.inputs()[0].name == "x", "only x is an input");
  expect(net({tensor<float>({1}, {7})})[0], {2});
}

INGOT_TEST("formats/onnx/file/nodes_out_of_order") {
  Model model(13);
  model.input("x").output("y");
  model.node("Sub", {"b", "a"}, {"y"}).node("Mul", {"a", "a"}, {"b"}).node("Neg", {"x"}, {"a"});
  expect(model.load()({tensor<float>({1}, {3})})[0], {12});
}

INGOT_TEST("formats/onnx/file/unsound_graphs") {
  const auto start = [] { return Model(13).input("x").output("y"); };
  expect_error([&] { start().node("Neg", {"z"}, {"y"}).load(); }, {"\"z\"", "nothing defines it"});
  expect_error([&] { start().load(); }, {"\"y\"", "nothing defines it"});
  expect_error([&] { start().node("Neg", {"x"}, {"y"}).node("Abs", {"x"}, {"y"}).load(); },
               {"\"y\" is defined twice"});
  expect_error([&] { start().node("Neg", {"z"}, {"y"}).node("Abs", {"y"}, {"z"}).load(); },
               {"cycle"});
}

INGOT_TEST("formats/onnx/file/one_error_lists_all_that_is_unsupported") {
  Model model(13);
  model.import("com.example", 1).input("x").input("text", kString).output("y").output("where");
  model.weight(tensor_proto("packed", kInt4, {2}, bytes_field(9, "a")));
  model.node("Frobnicate", {"x"}, {"a"}, {{"level", 3}, {"style", "bold"}},
             bytes_field(3, "first"));
  model.node("Frobnicate", {"a"}, {"b"}, {{"level", 3}, {"style", "bold"}});
  model.node("Relu", {"b"}, {"c"}, {}, bytes_field(7, "com.example"));
  model.node("Relu", {"c"}, {"d"}, {{"slope", 2}});
  model.node("Add", {"d", "packed"}, {"e"});
  model.node("AveragePool", {"e"}, {"y", "where"}, {{"kernel_shape", {2, 2}}});
  expect_error(
      [&] { model.load(); },
      {"Frobnicate(level=3, style=\"bold\"), at \"first\" and 1 more", "com.example.Relu()",
       "Relu(slope=2), for the attribute slope", "Add(), for the type int4",
       "AveragePool(kernel_shape=[2", "its output number 1", "the type string, at \"text\""});
}

INGOT_TEST("formats/onnx/file/other_files_are_named") {
  const TemporaryFolder folder;
  const auto load = [&](const std::string& contents) {
    return [&folder, contents] { Module::load(folder.write("model.onnx", contents)); };
  };
  expect_error(load(""), {"model.onnx", "empty"});
  expect_error(load("\n<!DOCTYPE html>\n<html></html>"), {"HTML page"});
  expect_error(load("version https://git-lfs.github.com/spec/v1\noid sha256:0\n"), {"Git LFS"});
  expect_error(load("PK\3\4...."), {"zip archive"});
  expect_error(load("Just some text.\n"), {"not an ONNX model"});
  expect_error([&] { Module::load(folder.path() / "absent.onnx"); },
               {"absent.onnx", "No such file"});
  expect_error([&] { Module::load(folder.path()); }, {"directory"});
}

std::string small_network() {
  Model model(13);
  model.input("x", kFloat, {"1", "1", "n", "3"}).weight(floats("w", {1, 1, 1, 2}, {1, 2}));
  model.weight(int64s("shape", {1, -1})).node("Conv", {"x", "w"}, {"c"}, {{"strides", {1, 1}}});
  model.node("Reshape", {"c", "shape"}, {"r"}).node("LeakyRelu", {"r"}, {"y"}, {{"alpha", 0.5}});
  return model.output("y").bytes();
}

INGOT_TEST("formats/onnx/file/every_truncation_is_named") {
  const std::string whole = small_network();
  for (size_t length = 1; length < whole.size(); ++length) {
    expect_error([&] { load_bytes(whole.substr(0, length)); }, {"truncated"});
  }
}

INGOT_TEST("formats/onnx/file/a_damaged_byte_never_crashes") {
  const std::string whole = small_network();
  const Var x = tensor<float>({1, 1, 1, 3}, {1, 2, -3});
  expect(load_bytes(whole)({x})[0], {5, -2});
  size_t refused = 0;
  for (size_t position = 0; position < whole.size(); ++position) {
    for (const int flip : {0x01, 0x02, 0x08, 0x80, 0xff}) {
      std::string damaged = whole;
      damaged[position] = static_cast<char>(damaged[position] ^ flip);
      try {
        compute(load_bytes(damaged)({x}));
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  check(refused > whole.size(), "most damage is noticed");
}

INGOT_TEST("formats/onnx/file/external_data") {
  const TemporaryFolder folder;
  const std::string data = bytes_of<float>({1, 2, 3});
  folder.write("model/weights/data.bin", data);
  const fs::path outside = folder.write("outside.bin", data);
  fs::create_symlink(outside, folder.path() / "model/link.bin");
  const auto load = [&](const std::string& location, std::string_view offset) {
    const Model model = model_of_weight(external_pair("w", location, offset));
    return only_output(Module::load(folder.write("model/net.onnx", model.bytes())));
  };
  expect(load("weights/data.bin", "4"), {2, 3});
  expect_error([&] { load("weights/data.bin", "8"); }, {"weights/data.bin", "truncated"});
  expect_error([&] { load("weights/data.bin", "-4"); }, {"offset \"-4\""});
  expect_error([&] { load("absent.bin", "0"); }, {"absent.bin", "No such file"});
  for (const std::string& location : Names{"../outside.bin", outside, "link.bin"}) {
    expect_error([&] { load(location, "0"); }, {"outside the model's folder"});
  }
  expect_error([] { load_weight(external_pair("w", "data.bin", "0")); }, {"by its path"});
}

INGOT_TEST("formats/onnx/file/external_data_in_a_cache_of_links") {
  const TemporaryFolder folder;
  const Model model = model_of_weight(external_pair("w", "net.data", "0"));
  const fs::path snapshot = folder.path() / "snapshot";
  fs::create_directory(snapshot);
  fs::create_symlink(folder.write("blobs/1", model.bytes()), snapshot / "net.onnx");
  fs::create_symlink(folder.write("blobs/2", bytes_of<float>({1, 2})), snapshot / "net.data");
  expect(only_output(Module::load(snapshot / "net.onnx")), {1, 2});
}

}  // namespace
}  // namespace ingot::onnx_builder
