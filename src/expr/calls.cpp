#include "expr/calls.hpp"

#include "core/fail.hpp"
#include "sennit/creation.hpp"
#include "sennit/views.hpp"

namespace sennit::expr {
namespace {

/// Returns the node that loads the value, if it is just a view of an array in memory; else null.
NodePtr plain_load(const Value& value) {
  const NodePtr& node = value.real->op == Op::convert ? value.real->args[0] : value.real;
  if (node->op != Op::load || node->part != 0 || node->array->dtype() != value.type) return nullptr;
  if (const Stage* stage = stage_read_by(*node); stage != nullptr && stage->is_optional)
    return nullptr;
  const Node* imag = value.imag.get();
  const bool has_its_own_imag =
      imag == nullptr ||
      (imag->op == Op::load && imag->part == 1 &&
       &ArrayAccess::storage(*imag->array) == &ArrayAccess::storage(*node->array) &&
       imag->array->byte_offset() == node->array->byte_offset() &&
       imag->array->strides() == node->array->strides());
  return has_its_own_imag ? node : nullptr;
}

}  // namespace

Device device_of(std::string_view operation, const std::vector<Expr>& operands) {
  std::optional<Device> shared;
  for (const Expr& operand : operands) {
    const std::optional<Device>& device = operand.value().device;
    if (shared && device && *shared != *device)
      fail("{}: one operand is on {}, and another on {}", operation, to_string(*shared),
           to_string(*device));
    if (device) shared = device;
  }
  return shared ? *shared : default_device();
}

Expr called(std::string_view operation, ArrayFunction function, const std::vector<Expr>& inputs,
            const ResultKind& result, bool checks_values) {
  const Device device = device_of(operation, inputs);
  Call call{std::move(function), {}, result.type, result.shape, checks_values};
  for (const Expr& given : inputs) {
    Value value = promoted(given, given.dtype()).value();
    value.device = device;
    NodePtr load = plain_load(value);
    if (!load && value.imag) {
      // A stage holds only one part of a complex value, so an extra call interleaves the two.
      const auto interleave = [](std::span<const Array> parts) {
        return Array(from_parts(parts[0], parts[1]));
      };
      load = called(operation, interleave, {real(make(value)), imag(make(value))},
                    {value.type, value.shape})
                 .value()
                 .real;
    } else if (!load) {
      load = load_of({.value = converted(value.real, value.type),
                      .shape = value.shape,
                      .result_shape = value.shape});
    }
    call.inputs.emplace_back(load, value.shape);
  }
  return result_of(std::move(call), device);
}

Expr called_after_trial(std::string_view operation, ArrayFunction function,
                        const std::vector<Expr>& inputs, bool checks_values) {
  const Device device = device_of(operation, inputs);
  std::vector<Array> zeros;
  zeros.reserve(inputs.size());
  for (const Expr& input : inputs)
    zeros.push_back(zeros_for_trial(input.shape(), input.dtype(), device));
  const Array trial = function(zeros);
  return called(operation, std::move(function), inputs, {trial.dtype(), trial.shape()},
                checks_values);
}

Array zeros_for_trial(const Dims& shape, DType type, const Device& device) {
  return broadcast_to(zeros({}, type, device), shape);
}

}  // namespace sennit::expr
