// The exceptions that Sennit throws.
#pragma once

#include <stdexcept>
#include <string>
#include <system_error>

#include "sennit/export.hpp"

namespace sennit {

/// The base of every Sennit exception.
class SENNIT_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A wrong shape, value or file content.
class SENNIT_API ValueError : public Error {
 public:
  using Error::Error;
};

/// An index outside an array.
class SENNIT_API IndexError : public ValueError {
 public:
  using ValueError::ValueError;
};

/// An element type that the operation or the device does not take.
class SENNIT_API TypeError : public Error {
 public:
  using Error::Error;
};

/// A failed allocation. The device stays usable.
class SENNIT_API MemoryError : public Error {
 public:
  using Error::Error;
};

/// A failure of a GPU's driver or compiler, or a call that its state forbids.
class SENNIT_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// Another rank of a distributed call was interrupted, as by Ctrl-C in Python.
class SENNIT_API Interrupted : public Error {
 public:
  using Error::Error;
};

/// A file that the system could not open, read or write.
class SENNIT_API FileError : public Error {
 public:
  FileError(const std::string& message, std::error_code code) : Error(message), code_(code) {}
  std::error_code code() const noexcept { return code_; }

 private:
  std::error_code code_;
};

}  // namespace sennit
