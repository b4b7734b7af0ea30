// A library opened at run time, so that one binary runs with or without it.
#pragma once

#include <dlfcn.h>

#include <string>

#include "core/fail.hpp"

namespace sennit::gpu {

/// The library is never closed, so its functions stay valid for the life of the process.
class SharedLibrary {
 public:
  /// Throws DeviceError with the loader's reason.
  explicit SharedLibrary(const std::string& path, int scope = RTLD_LOCAL)
      : handle_(::dlopen(path.c_str(), RTLD_NOW | scope)) {
    if (handle_ == nullptr) fail<DeviceError>("{}", ::dlerror());
  }

  /// Returns null if the library has no such function.
  template <class Signature>
  Signature* find(const char* name) const {
    return reinterpret_cast<Signature*>(::dlsym(handle_, name));
  }

  template <class Signature>
  Signature* require(const char* name) const {
    auto* function = find<Signature>(name);
    if (function == nullptr) fail<DeviceError>("the driver is too old: it has no {}", name);
    return function;
  }

 private:
  void* handle_;
};

/// A function of such a library that remembers its name for error messages.
template <class Signature>
struct Symbol {
  Symbol(const SharedLibrary& library, const char* symbol_name)
      : name(symbol_name), call(library.require<Signature>(symbol_name)) {}

  const char* name;
  Signature* call;
};

}  // namespace sennit::gpu
