#include "cpu/program.h"

#include <algorithm>

#include "backend/sort_by.h"
#include "cpu/link_steps.h"

namespace ingot::cpu {
namespace {

bool is_wide(DType dtype) { return dtype.bytes() == 8; }
bool is_narrow_integer(DType dtype) { return dtype.is_integer() && dtype.bytes() < 4; }

// Emits each value once, into the accumulator. A value that is needed again is also spilt.
class Assembler {
 public:
  Assembler(const Stage& stage, const KernelTable& table,
            const std::function<int64_t(const Instruction&)>& stride_of)
      : code_(stage.code), table_(table), steps_(table.steps), values_(code_.size()) {
    for (size_t index = 0; index < code_.size(); ++index) {
      const Instruction& instruction = code_[index];
      const auto& operands = instruction.operands;
      const int64_t stride = instruction.kind == Instruction::Literal ? 0
                             : instruction.kind == Instruction::Map   ? 1
                                                                      : stride_of(instruction);
      values_[index].is_scalar = stride == 0;
      const bool has_step =
          instruction.dtype == DType::UInt8 && steps_.load_every(stride) != nullptr;
      values_[index].stride = stride == 0 || has_step ? static_cast<int>(stride) : 1;
      for (auto operand = operands.begin(); operand != operands.end(); ++operand) {
        if (*operand >= 0 && std::find(operands.begin(), operand, *operand) == operand) {
          ++values_[*operand].users;
        }
      }
    }
  }

  Program run(const std::vector<Sink>& sinks, bool across_lanes) && {
    // Sinks of one value follow each other, and share it in the accumulator.
    std::vector<int> order;
    for (int index = 0; index < std::ssize(sinks); ++index) {
      if (std::ranges::count(sinks.begin(), sinks.begin() + index, sinks[index].value,
                             &Sink::value) == 0) {
        ++values_[sinks[index].value].users;
      }
      order.push_back(index);
    }
    sort_by(order, [&](int index) { return sinks[index].value; });
    for (const int index : order) {
      const Sink& sink = sinks[index];
      const DType dtype = code_[sink.value].dtype;
      const int stream = add_stream({Stream::Sink, index});
      Opcode direct = sink.reduction ? fold_step(table_, *sink.reduction, dtype, across_lanes)
                                     : steps_.store(dtype);
      const bool is_shared =
          values_[sink.value].users > 1 || std::ranges::count(sinks, sink.value, &Sink::value) > 1;
      if (!sink.reduction && !is_shared && stores_by_function(code_[sink.value])) {
        call_function(code_[sink.value], stream);
      } else if (direct != nullptr) {
        load(sink.value);
        emit(direct, {stream});
        // The table may join a cast with its store, and leave the accumulator unsaturated.
        drafts_.back().keeps_accumulator = is_shared && !sink.reduction;
      } else if (sink.reduction) {
        call(function_for(table_, *sink.reduction, dtype, dtype), {stream, as_array(sink.value), 0},
             stream);

      } else {
        call(function_for(table_, Fn::Cast, dtype, dtype), {as_array(sink.value), 0, 0}, stream);
      }
    }
    put_moving_streams_first();
    pair_steps(drafts_, steps_.pairs);
    pair_steps(drafts_, steps_.arithmetic_pairs);
    program_.whole_steps = link_steps(drafts_, steps_, true);
    program_.partial_steps = link_steps(drafts_, steps_, false);
    return std::move(program_);
  }

 private:
  struct ValueState {
    int users = 0;
    bool is_scalar = false;
    int stride = 1;
    // Streams: the value as the machine's lanes, and as an array that `array_function` takes.
    int lanes = -1;
    int array = -1;
  };

  int64_t chunk() const { return int64_t{kChunkVectors} * table_.lanes; }

  int add_stream(Stream stream) {
    program_.streams.push_back(stream);
    return static_cast<int>(program_.streams.size()) - 1;
  }

  void put_moving_streams_first() {
    std::vector<Stream> sorted;
    std::vector<int> renumbered(program_.streams.size());
    for (const bool moving : {true, false}) {
      for (size_t index = 0; index < renumbered.size(); ++index) {
        if ((program_.streams[index].role <= Stream::Sink) != moving) continue;
        renumbered[index] = static_cast<int>(sorted.size());
        sorted.push_back(program_.streams[index]);
      }
      if (moving) program_.moving_streams = static_cast<int>(sorted.size());
    }
    program_.streams = std::move(sorted);
    for (DraftStep& draft : drafts_) {
      for (int& stream : draft.streams) stream = renumbered[stream];
    }
  }

  int add_literal(const Instruction& literal, DType dtype, int64_t copies) {
    std::vector<std::byte>& pool = program_.literals;
    const int64_t offset = round_up(std::ssize(pool), sizeof(uint64_t));
    pool.resize(offset + copies * dtype.bytes());
    for (int64_t copy = 0; copy < copies; ++copy) {
      convert(1, literal.dtype, &literal.bits, dtype, &pool[offset + copy * dtype.bytes()]);
    }
    return add_stream({Stream::Literal, static_cast<int>(offset)});
  }

  void emit(Opcode opcode, std::initializer_list<int> streams, ArrayFunction function = nullptr) {
    drafts_.push_back({opcode, streams, function});
  }

  void call(ArrayFunction function, std::array<int, 3> operands, int result) {
    emit(steps_.call, {operands[0], operands[1], operands[2], result}, function);
    held_ = -1;
  }

  Operand kind_of(int value) const {
    return values_[value].is_scalar ? Operand::Scalar : Operand::Vector;
  }

  // Whether a step can take the value from memory with no work beforehand.
  bool is_at_hand(int value) const {
    const Instruction& instruction = code_[value];
    return values_[value].lanes >= 0 || instruction.kind == Instruction::Literal ||
           (instruction.kind == Instruction::Product && instruction.dtype.is_half()) ||
           (instruction.kind != Instruction::Map && instruction.dtype.bytes() == 4);
  }

  int as_lanes(int value) {
    ValueState& state = values_[value];
    const Instruction& instruction = code_[value];
    if (state.lanes >= 0) return state.lanes;
    if (instruction.kind == Instruction::Literal) {
      state.lanes = add_literal(instruction, lanes_of(instruction.dtype), 1);
    } else if (is_at_hand(value)) {
      state.lanes = add_stream({Stream::Source, value, state.stride});
    } else {
      load(value);
      spill(value);
    }
    return state.lanes;
  }

  void spill(int value) {
    if (values_[value].lanes >= 0) return;
    values_[value].lanes = add_stream({});
    emit(steps_.spill, {values_[value].lanes});
  }

  // In its own type, but for 16-bit floats, which are `float32`.
  int as_array(int value) {
    ValueState& state = values_[value];
    const Instruction& instruction = code_[value];
    const DType dtype = arithmetic_type(instruction.dtype);
    if (state.array >= 0) return state.array;
    if (instruction.kind == Instruction::Literal) {
      state.array = add_literal(instruction, dtype, chunk());
    } else if (instruction.kind != Instruction::Map && dtype == instruction.dtype) {
      state.array = add_stream({Stream::Source, value});
    } else if (is_wide(dtype)) {
      state.array = call_function(instruction);
    } else {
      load(value);
      state.array = add_stream({});
      emit(steps_.store(dtype), {state.array});
      drafts_.back().keeps_accumulator = true;
    }
    return state.array;
  }

  // Puts a value of up to 32 bits into the accumulator.
  void load(int value) {
    if (held_ == value) return;
    const Instruction& instruction = code_[value];
    if (instruction.kind == Instruction::Literal) {
      // Loading a whole chunk can join the next step, which a broadcast cannot.
      emit(steps_.load(DType::Float32, Operand::Vector),
           {add_literal(instruction, lanes_of(instruction.dtype), chunk())});
    } else if (is_at_hand(value)) {
      emit(steps_.load(DType::Float32, kind_of(value)), {as_lanes(value)});
    } else {
      if (instruction.kind != Instruction::Map) {
        const int stride = values_[value].stride;
        emit(
            stride > 1 ? steps_.load_every(stride) : steps_.load(instruction.dtype, kind_of(value)),
            {add_stream({Stream::Source, value, stride})});
      } else if (!try_steps(instruction)) {
        const int result = call_function(instruction);
        const bool is_cast = instruction.fn == Fn::Cast;
        emit(steps_.load(is_cast ? instruction.dtype : arithmetic_type(instruction.dtype),
                         Operand::Vector),
             {result});
      }
      if (values_[value].users > 1) spill(value);
    }
    held_ = value;
  }

  // Whether a map is best computed from memory to memory: one on wide types, or a lone one on
  // narrow integers, which 32-bit lanes would only slow down.
  bool stores_by_function(const Instruction& map) const {
    if (map.kind != Instruction::Map) return false;
    const DType operand = code_[map.operands[arity(map.fn) - 1]].dtype;
    if (is_wide(operand) || is_wide(map.dtype)) return true;
    const auto is_plain = [&](int value) {
      return value < 0 || (code_[value].kind == Instruction::Load && !values_[value].is_scalar &&
                           values_[value].stride == 1);
    };
    return operand.bytes() < 4 && !operand.is_float() && map.fn != Fn::Cast &&
           std::ranges::all_of(map.operands, is_plain);
  }

  // What the machine has no step for goes through the plain definition, a chunk at a time.
  int call_function(const Instruction& map, std::optional<int> destination = {}) {
    const DType source = code_[map.operands[arity(map.fn) - 1]].dtype;
    std::array<int, 3> operands{};
    if (map.fn == Fn::Cast && source.is_half()) {
      load(map.operands[0]);
      emit(steps_.cast(DType::Float32, source), {});
      operands[0] = add_stream({});
      emit(steps_.spill, {operands[0]});
    } else {
      for (int index = 0; index < arity(map.fn); ++index)
        operands[index] = as_array(map.operands[index]);
    }
    const int result = destination ? *destination : add_stream({});
    call(function_for(table_, map.fn, arithmetic_type(source), map.dtype), operands, result);
    return result;
  }

  bool try_steps(const Instruction& map) {
    const auto [a, b, c] = map.operands;
    const DType dtype = code_[map.operands[arity(map.fn) - 1]].dtype;
    const DType lanes = lanes_of(dtype);
    if (is_wide(dtype)) return false;
    if (map.fn == Fn::Cast) return try_cast(a, map.dtype);
    if (try_matches(map)) return true;
    spill_shared(map);
    if (map.fn == Fn::ShiftRight && lanes == DType::Int32 &&
        code_[b].kind == Instruction::Literal && code_[b].bits < 32) {
      load(a);
      emit(steps_.shift_right, {as_lanes(b)});
      return true;
    }
    if (map.fn == Fn::Select) {
      const int where_true = as_lanes(b);
      const int elsewhere = as_lanes(c);
      load(a);
      emit(steps_.select(kind_of(b), kind_of(c)), {where_true, elsewhere});
      return true;
    }
    if (arity(map.fn) == 1) {
      Opcode code = steps_.unary(map.fn, lanes);
      if (code == nullptr) return false;
      load(a);
      emit(code, {});
    } else if (!try_multiply_add(map) && !try_nested(map) && !try_binary(map.fn, lanes, a, b)) {
      return false;
    }
    const bool may_overflow = map.fn <= Fn::Mul;
    if (may_overflow && (is_narrow_integer(dtype) || dtype == DType::Bool))
      emit(steps_.cast(lanes, dtype), {});
    return true;
  }

  bool try_cast(int value, DType to) {
    const Instruction& source = code_[value];
    std::vector<Opcode> codes;
    const bool is_rounded = source.kind != Instruction::Product &&
                            (source.kind != Instruction::Map || source.fn == Fn::Cast);
    if (source.dtype.is_half() && !is_rounded)
      codes.push_back(steps_.cast(DType::Float32, source.dtype));
    DType lanes = lanes_of(source.dtype);
    // An integer that `float` would round is far past `float16`'s range, but not `bfloat16`'s.
    if (lanes != DType::Float32 && to.is_float()) {
      if (to == DType::BFloat16 && source.dtype.bytes() == 4) return false;
      codes.push_back(steps_.cast(lanes, DType::Float32));
      lanes = DType::Float32;
    }
    const bool same_bits = to.bytes() == 4 && to.is_float() == (lanes == DType::Float32);
    if (!same_bits && to != source.dtype) codes.push_back(steps_.cast(lanes, to));
    if (std::ranges::count(codes, nullptr) > 0) return false;
    load(value);
    for (Opcode code : codes) emit(code, {});
    return true;
  }

  // A value with other users goes to memory anyway. Putting it there first leaves the accumulator
  // to an operand that need not.
  void spill_shared(const Instruction& map) {
    for (const int operand : map.operands) {
      if (operand >= 0 && values_[operand].users > 1 && !is_at_hand(operand)) as_lanes(operand);
    }
  }

  // Of two operands, whether the second is the better one for the accumulator: one that has to be
  // computed, then one that is there already, then a vector.
  bool prefers_second(int first, int second) const {
    const auto rank = [&](int value) {
      return !is_at_hand(value) ? 3 : held_ == value ? 2 : values_[value].is_scalar ? 0 : 1;
    };
    return rank(second) > rank(first);
  }

  bool try_binary(Fn fn, DType lanes, int a, int b) {
    const bool reversed = prefers_second(a, b);
    if (reversed) std::swap(a, b);
    Opcode code = steps_.binary(fn, lanes, a == b ? Operand::Self : kind_of(b), reversed);
    if (code == nullptr) return false;
    const int other = a == b ? 0 : as_lanes(b);
    load(a);
    emit(code, {other});
    return true;
  }

  // `x == other || x != x`.
  bool try_matches(const Instruction& either) {
    if (either.fn != Fn::Or) return false;
    const Instruction& equal = code_[either.operands[0]];
    const Instruction& is_nan = code_[either.operands[1]];
    const auto [x, other, unused] = equal.operands;
    if (equal.fn != Fn::Equal || is_nan.fn != Fn::NotEqual || is_nan.operands[0] != x ||
        is_nan.operands[1] != x || lanes_of(code_[x].dtype) != DType::Float32) {
      return false;
    }
    const int stream = as_lanes(other);
    load(x);
    emit(steps_.matches(kind_of(other)), {stream});
    return true;
  }

  bool try_nested(const Instruction& map) {
    const auto [left, right, unused] = map.operands;
    const Instruction& inner = code_[right];
    if (!map.dtype.is_float() || is_at_hand(left) || is_at_hand(right) || left == right ||
        inner.kind != Instruction::Map || arity(inner.fn) != 2) {
      return false;
    }
    int vector = inner.operands[0];
    int scalar = inner.operands[1];
    if (inner.fn != Fn::Sub && values_[vector].is_scalar) std::swap(vector, scalar);
    Opcode code = steps_.nested(map.fn, inner.fn);
    if (code == nullptr || !is_at_hand(vector) || !is_at_hand(scalar) ||
        values_[vector].is_scalar || !values_[scalar].is_scalar) {
      return false;
    }
    load(left);
    emit(code, {as_lanes(vector), as_lanes(scalar)});
    return true;
  }

  bool try_multiply_add(const Instruction& sum) {
    if ((sum.fn != Fn::Add && sum.fn != Fn::Sub) || !sum.dtype.is_float()) return false;
    const auto is_product = [&](int value) {
      return code_[value].kind == Instruction::Map && code_[value].fn == Fn::Mul &&
             values_[value].users == 1 && !is_at_hand(value);
    };
    const bool on_left = is_product(sum.operands[0]);
    if (sum.operands[0] == sum.operands[1] || (!on_left && !is_product(sum.operands[1])))
      return false;
    const MultiplyAdd form = sum.fn == Fn::Add ? MultiplyAdd::Plain
                             : on_left         ? MultiplyAdd::Subtract
                                               : MultiplyAdd::Negate;
    const int c = sum.operands[on_left ? 1 : 0];
    const Instruction& product = code_[sum.operands[on_left ? 0 : 1]];
    spill_shared(product);
    auto [a, b, unused] = product.operands;
    if (prefers_second(a, b)) std::swap(a, b);
    if (!is_at_hand(c) && is_at_hand(a)) {
      const int left = as_lanes(a);
      const int right = as_lanes(b);
      load(c);
      emit(steps_.multiply_add(form, kind_of(a), kind_of(b), Operand::Self), {right, left});
    } else {
      const int addend = as_lanes(c);
      const int right = a == b ? 0 : as_lanes(b);
      load(a);
      emit(
          steps_.multiply_add(form, Operand::Self, a == b ? Operand::Self : kind_of(b), kind_of(c)),
          {right, addend});
    }
    return true;
  }

  const std::vector<Instruction>& code_;
  const KernelTable& table_;
  const StepTable& steps_;
  std::vector<ValueState> values_;
  std::vector<DraftStep> drafts_;
  Program program_;
  int held_ = -1;
};

}  // namespace

DType lanes_of(DType dtype) {
  return dtype.bytes() >= 4 || dtype.is_float() ? arithmetic_type(dtype) : DType(DType::Int32);
}

ArrayFunction function_for(const KernelTable& table, Fn fn, DType operand, DType result) {
  const ArrayFunction faster = table.array_function(fn, operand, result);
  return faster != nullptr ? faster : array_function(fn, operand, result);
}

Opcode fold_step(const KernelTable& table, Fn fn, DType dtype, bool across_lanes) {
  return is_wide(dtype) ? nullptr : table.steps.fold(fn, lanes_of(dtype), across_lanes);
}

Program assemble(const Stage& stage, const KernelTable& table,
                 const std::function<int64_t(const Instruction&)>& stride_of, bool across_lanes) {
  return Assembler(stage, table, stride_of).run(stage.sinks, across_lanes);
}

}  // namespace ingot::cpu
