#include "distributed/failure.hpp"

#include "core/fail.hpp"

namespace sennit::distributed {

Failure Failure::of(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const IndexError& error) {
    return {Kind::index, error.what()};
  } catch (const ValueError& error) {
    return {Kind::value, error.what()};
  } catch (const TypeError& error) {
    return {Kind::type, error.what()};
  } catch (const MemoryError& error) {
    return {Kind::memory, error.what()};
  } catch (const std::bad_alloc&) {
    return {Kind::memory, "out of memory"};
  } catch (const DeviceError& error) {
    return {Kind::device, error.what()};
  } catch (const FileError& error) {
    return {Kind::file, error.what(), error.code().value()};
  } catch (const Interrupted& error) {
    return {Kind::interrupt, error.what()};
  } catch (const std::exception& error) {
    return {Kind::other, error.what()};
  } catch (...) {
    return {Kind::other, "an exception of an unknown type"};
  }
}

std::string Failure::packed() const {
  return std::string{static_cast<char>(kind), static_cast<char>(code)} + message;
}

Failure Failure::unpacked(std::string_view bytes) {
  return {static_cast<Kind>(bytes[0]), std::string(bytes.substr(2)), static_cast<u8>(bytes[1])};
}

void Failure::raise(int rank) const {
  const std::string text = fmt::format("{} (on rank {})", message, rank);
  switch (kind) {
    case Kind::value: throw ValueError(text);
    case Kind::index: throw IndexError(text);
    case Kind::type: throw TypeError(text);
    case Kind::memory: throw MemoryError(text);
    case Kind::device: throw DeviceError(text);
    case Kind::file: throw FileError(text, {code, std::generic_category()});
    case Kind::interrupt: throw Interrupted(text);
    default: throw Error(text);
  }
}

}  // namespace sennit::distributed
