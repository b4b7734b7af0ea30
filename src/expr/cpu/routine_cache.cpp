// Each thread keeps its own routines, so that finding one takes no lock and a fork breaks nothing.
#include <cstring>
#include <unordered_map>

#include "core/key_hash.hpp"
#include "expr/cpu/routine.hpp"

namespace sennit::expr::host {
namespace {

/// This packs everything that a routine depends on into bytes, to serve as the cache's key.
class RoutineKey {
 public:
  RoutineKey(const Program& program, const Variant& variant) {
    const std::array<u8, 6> header{static_cast<u8>(program.operands()),
                                   static_cast<u8>(program.sinks.size()),
                                   static_cast<u8>(cpu::instruction_set()),
                                   static_cast<u8>(variant.generated_set),
                                   variant.joins_rows,
                                   variant.choices.has_value()};
    add<u8>(header);
    add<u64>(std::array{variant.choices.value_or(0)});
    add<Access>(std::span(variant.operands).first(program.operands()));
    add<DType>(program.operand_types);
    add<Sink>(program.sinks);
    add<Instruction>(program.code);
  }

  std::string_view bytes() const { return {bytes_, size_}; }

 private:
  template <class T>
  void add(std::span<const T> values) {
    static_assert(std::has_unique_object_representations_v<T>);
    if (!values.empty()) std::memcpy(bytes_ + size_, values.data(), values.size_bytes());
    size_ += values.size_bytes();
  }

  char bytes_[16 + max_operands * (sizeof(Access) + sizeof(DType) + sizeof(Sink)) +
              max_instructions * sizeof(Instruction)];
  std::size_t size_ = 0;
};

}  // namespace

const std::shared_ptr<const Routine>& routine_for(const Program& program, const Variant& variant) {
  // The cache is limited, since each routine holds a page or two of machine code.
  constexpr std::size_t most_routines = 1024;
  thread_local std::unordered_map<std::string, std::shared_ptr<const Routine>, KeyHash,
                                  std::equal_to<>>
      routines;
  const RoutineKey key(program, variant);
  if (const auto known = routines.find(key.bytes()); known != routines.end()) return known->second;
  if (routines.size() == most_routines) routines.clear();
  return routines.emplace(key.bytes(), std::make_shared<Routine>(build_routine(program, variant)))
      .first->second;
}

}  // namespace sennit::expr::host
