#include "ingot/custom.h"

#include <algorithm>

#include "expr/region.h"

namespace ingot {
namespace {

void add_custom_op(const OpSignature& signature, const Op::Definition& define) {
  if (signature.name.empty()) fail("register_op: the op needs a name");
  if (signature.results < 1) fail("register_op: ", signature.name, " needs at least one result");
  Op op(signature.name, signature.inputs, signature.attributes, signature.summary, define);
  if (signature.results > 1)
    op.count_outputs = [count = signature.results](const OpCall&) { return count; };
  op.has_several_results = signature.results > 1;
  op.group = kCustomGroup;
  add_op(std::move(op));
}

// Users' functions can index every declared input, given or not.
size_t declared_inputs(const OpSignature& signature) {
  return Op("", signature.inputs, "", "", nullptr).inputs.size();
}

void require_results(size_t count, int declared) {
  if (std::cmp_not_equal(count, declared))
    fail("it gives ", count, " results but declares ", declared);
}

// The composition builds a graph on stand-ins, which is then copied into the trace. A stand-in gets
// contents only when a shape turns out to need them.
Values compose(const Composition& composition, size_t declared, const OpCall& call) {
  std::vector<Var> stand_ins(std::max(declared, call.inputs().size()));
  for (size_t i = 0; i < stand_ins.size(); ++i) {
    if (call[i]) stand_ins[i] = make_input(call[i].shape(), call[i].dtype());
  }
  while (true) {
    try {
      std::vector<SlotPointer> results;
      for (const Var& result : composition(stand_ins, call)) {
        if (!result) fail("its result ", results.size(), " is null");
        require_type(*results.emplace_back(slot_pointer(result)));
      }
      return inline_history(results, call.trace(), [&](const Slot& input) {
        const auto found = std::ranges::find(stand_ins, &input, &Var::get);
        if (found == stand_ins.end())
          fail("it uses ", input.describe(), ", which is not one of its own inputs");
        return call[found - stand_ins.begin()];
      });
    } catch (const NotYetKnown&) {
      const auto awaited = std::ranges::find_if(
          stand_ins, [](const Var& x) { return x && slot_pointer(x)->is_awaited; });
      if (awaited == stand_ins.end()) throw;
      const Tensor contents = read(call[awaited - stand_ins.begin()]);
      std::ranges::copy(contents.bytes(), static_cast<char*>((*awaited)->writeMap<void>()));
    }
  }
}

struct CustomKernel {
  OpSignature signature;
  ShapeRule shape_rule;
  KernelFunction function;
  size_t declared = declared_inputs(signature);
};

Values add_kernel(const std::shared_ptr<const CustomKernel>& kernel, const OpCall& call) {
  KernelTensors inputs;
  Values present;
  for (size_t i = 0; i < std::max(kernel->declared, call.inputs().size()); ++i) {
    inputs.push_back(call[i] ? KernelTensor{call[i].dtype(), call[i].shape()}
                             : KernelTensor{{}, {0}, nullptr, false});
    if (call[i]) present.push_back(call[i]);
  }
  const KernelTensors results = kernel->shape_rule(inputs, call);
  require_results(results.size(), kernel->signature.results);
  std::vector<TensorType> types;
  for (const KernelTensor& result : results) types.push_back({result.dtype, result.shape});

  const auto run = [kernel, inputs, results, op = find_op(kernel->signature.name),
                    attributes = call.given()](const HostCall& host) {
    KernelTensors sources = inputs;
    KernelTensors destinations = results;
    auto operand = host.operands.begin();
    for (KernelTensor& source : sources)
      source.address = source.is_present ? const_cast<void*>(*operand++) : nullptr;
    for (size_t i = 0; i < destinations.size(); ++i) destinations[i].address = host.results[i];
    kernel->function(sources, destinations, AttributeValues(*op, attributes));
  };
  return host_kernel(call.trace(), "custom", present, types, run);
}

}  // namespace

int64_t KernelTensor::size() const { return element_count(shape); }

void KernelTensor::require_dtype(DType expected) const {
  if (expected != dtype)
    fail("data<", expected.name(), ">: the tensor is ", to_string(TensorType{dtype, shape}));
}

void register_op(const OpSignature& signature, Composition composition) {
  if (!composition) fail("register_op: ", signature.name, " has no composition");
  add_custom_op(signature,
                [composition = std::move(composition), declared = declared_inputs(signature),
                 count = signature.results](const OpCall& call) {
                  Values results = compose(composition, declared, call);
                  require_results(results.size(), count);
                  return results;
                });
}

void register_op(const OpSignature& signature, ShapeRule shape_rule, KernelFunction kernel) {
  if (!shape_rule || !kernel)
    fail("register_op: ", signature.name, " needs a shape rule and a kernel");
  const auto shared = std::make_shared<const CustomKernel>(
      CustomKernel{signature, std::move(shape_rule), std::move(kernel)});
  add_custom_op(signature, std::bind_front(add_kernel, shared));
}

}  // namespace ingot
