#pragma once

#include <MNN/expr/ExprCreator.hpp>
#include <iostream>
#include <type_traits>
#include <vector>

/// Calls an Express function, and prints its name, arguments and results as a line of JSON.
#define RECORD(function, ...) \
  record(                     \
      #function, [](const auto&... arguments) { return function(arguments...); }, __VA_ARGS__)

namespace MNN::Express {

inline void print(PaddingMode mode) {
  std::cout << R"({"enum":")"
            << (mode == CAFFE   ? "CAFFE"
                : mode == VALID ? "VALID"
                                : "SAME")
            << "\"}";
}
inline void print(PoolingMode mode) {
  std::cout << R"({"enum":")" << (mode == MAXPOOL ? "MAXPOOL" : "AVEPOOL") << "\"}";
}
inline void print(PadValueMode mode) {
  const char* const names[] = {"CONSTANT", "REFLECT", "SYMMETRIC", "EDGE"};
  std::cout << R"({"enum":")" << names[mode] << "\"}";
}
inline void print(InterpolationMethod method) {
  std::cout << R"({"enum":")" << (method == BILINEAR ? "BILINEAR" : "NEAREST") << "\"}";
}
inline void print(Dimensionformat order) {
  std::cout << R"({"enum":")" << (order == NHWC ? "NHWC" : "NCHW") << "\"}";
}
inline void print(halide_type_t type) {
  std::cout << R"({"enum":")" << (type.is_float() ? "float" : "int") << "\"}";
}

inline void print(bool flag) { std::cout << (flag ? "true" : "false"); }
inline void print(int number) { std::cout << number; }
inline void print(float number) { std::cout << std::scientific << number; }
inline void print(const VARP& x);

template <typename T>
void print(const std::vector<T>& list) {
  std::cout << '[';
  for (const T& entry : list) {
    if (&entry != list.data()) std::cout << ',';
    print(entry);
  }
  std::cout << ']';
}

inline void print(const VARP& x) {
  const Variable::Info* info = x->getInfo();
  std::cout << R"({"dtype":")" << info->type.name() << R"(","order":)";
  print(info->order);
  std::cout << R"(,"shape":)";
  print(info->dim);
  std::cout << R"(,"values":)";
  if (info->type.is_float()) {
    print(std::vector(x->readMap<float>(), x->readMap<float>() + info->size));
  } else {
    print(std::vector(x->readMap<int>(), x->readMap<int>() + info->size));
  }
  std::cout << '}';
}

template <typename Function, typename First, typename... Rest>
void record(const char* name, Function function, const First& first, const Rest&... rest) {
  std::cout.precision(9);
  std::cout << R"({"function":")" << name << R"(","arguments":[)";
  print(first);
  ((std::cout << ',', print(rest)), ...);
  std::cout << R"(],"results":)";
  print(VARPS{function(first, rest...)});
  std::cout << "}\n";
}

}  // namespace MNN::Express
