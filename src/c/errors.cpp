// Statuses, and the text of each thread's last error.
#include "c/handles.hpp"

namespace sennit::c {
namespace {

// The buffer has a fixed size, so that running out of memory can be reported too.
thread_local std::array<char, 2 * KiB> last_error{};

}  // namespace

sennit_status fail_with(sennit_status status, const char* message) noexcept {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

sennit_status guarded(FunctionRef<void()> body) noexcept {
  try {
    body();
    return SENNIT_OK;
  } catch (const ValueError& error) {
    return fail_with(SENNIT_VALUE_ERROR, error.what());
  } catch (const TypeError& error) {
    return fail_with(SENNIT_TYPE_ERROR, error.what());
  } catch (const MemoryError& error) {
    return fail_with(SENNIT_MEMORY_ERROR, error.what());
  } catch (const std::bad_alloc&) {
    return fail_with(SENNIT_MEMORY_ERROR, "out of memory");
  } catch (const DeviceError& error) {
    return fail_with(SENNIT_DEVICE_ERROR, error.what());
  } catch (const FileError& error) {
    return fail_with(SENNIT_FILE_ERROR, error.what());
  } catch (const std::exception& error) {
    return fail_with(SENNIT_OTHER_ERROR, error.what());
  } catch (...) {
    return fail_with(SENNIT_OTHER_ERROR, "an exception of an unknown type");
  }
}

}  // namespace sennit::c

const char* sennit_last_error() { return sennit::c::last_error.data(); }
const char* sennit_version() { return std::data(sennit::version); }
