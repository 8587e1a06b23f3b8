#include "ingot/custom.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "expr/slot.h"
#include "python/native/arrays.h"
#include "python/native/bindings.h"
#include "python/native/gil.h"
#include "python/native/ops.h"

namespace ingot::python {
namespace {

// The table keeps an op for good, and may copy it without the interpreter's lock.
nb::handle keep_for_good(nb::object function) {
  expect_python_ops();
  return function.release();
}

// An `ingot.Error` goes on as a `Failure`, to which the library adds the op's name. Any other
// exception passes through the library, and reaches the caller as it was raised.
template <typename Failure = Error>
nb::list call_back(nb::handle function, const nb::list& inputs, const AttributeValues& attributes) {
  nb::dict given;
  for (const Attribute& attribute : attributes.given()) {
    given[to_python(attribute.name)] = attribute_to_python(attribute.value);
  }
  try {
    return checked<nb::list>(or_sleep_at_exit([&] {
      return PyObject_CallFunctionObjArgs(function.ptr(), inputs.ptr(), given.ptr(), nullptr);
    }));
  } catch (const nb::python_error& error) {
    if (!error.matches(nb::module_::import_("ingot").attr("Error"))) throw;
    throw Failure(name_from(nb::str(error.value())));
  }
}

void register_composition(const OpSignature& signature, nb::object function) {
  register_op(signature, [compose = keep_for_good(std::move(function))](
                             const std::vector<Var>& inputs, const AttributeValues& attributes) {
    const WithGil locked;
    nb::list operands;
    for (const Var& input : inputs) operands.append(input ? nb::cast(input) : nb::none());
    // Python cannot tell an error from a want of some input's contents. The library can, and
    // calls again once it has them.
    return nb::cast<std::vector<Var>>(call_back<NotYetKnown>(compose, operands, attributes));
  });
}

KernelTensors result_types(nb::handle rule, const KernelTensors& inputs,
                           const AttributeValues& attributes) {
  const WithGil locked;
  nb::list types;
  for (const KernelTensor& input : inputs) {
    types.append(input.is_present ? nb::object(type_pair(input.dtype, input.shape)) : nb::none());
  }
  KernelTensors results;
  for (const nb::handle type : call_back(rule, types, attributes)) {
    results.push_back({dtype_from(nb::object(type[0])), nb::cast<Shape>(type[1])});
  }
  return results;
}

// The kernel gets copies, since it might keep an array, or write to it.
void run_kernel(nb::handle kernel, const KernelTensors& inputs, const KernelTensors& results,
                const AttributeValues& attributes) {
  const WithGil locked;
  nb::list arrays;
  for (const KernelTensor& input : inputs) {
    arrays.append(input.is_present
                      ? HostArray::allocate(input.dtype, input.shape, input.address).object
                      : nb::none());
  }
  const nb::list computed = call_back(kernel, arrays, attributes);
  for (size_t i = 0; i < results.size(); ++i) {
    const HostArray array = HostArray::borrow(computed[i], SIZE_MAX);
    const TensorType given{array.dtype, {array.shape.begin(), array.shape.end()}};
    const TensorType promised{results[i].dtype, results[i].shape};
    if (!(given == promised)) {
      fail("its result ", i, " is ", to_string(given), " but its shape rule gave ",
           to_string(promised));
    }
    if (array.bytes > 0) std::memcpy(results[i].address, array.data, array.bytes);
  }
}

void register_kernel(const OpSignature& signature, nb::object rule, nb::object kernel) {
  register_op(signature, std::bind_front(result_types, keep_for_good(std::move(rule))),
              std::bind_front(run_kernel, keep_for_good(std::move(kernel))));
}

}  // namespace

void bind_custom_ops(nb::module_& module) {
  nb::class_<OpSignature>(module, "Signature")
      .def(nb::init<std::string, std::string, std::string, int, std::string>());
  module.def("register_composition", register_composition);
  module.def("register_kernel", register_kernel);
}

}  // namespace ingot::python
