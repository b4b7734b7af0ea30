// All of Sennit.
#pragma once

#include "sennit/array.hpp"
#include "sennit/copy.hpp"
#include "sennit/creation.hpp"
#include "sennit/device.hpp"
#include "sennit/dims.hpp"
#include "sennit/dtype.hpp"
#include "sennit/error.hpp"
#include "sennit/index.hpp"
#include "sennit/interop.hpp"
#include "sennit/io.hpp"
#include "sennit/scalar.hpp"
#include "sennit/sparse.hpp"
#include "sennit/stream.hpp"
#include "sennit/version.hpp"
#include "sennit/views.hpp"
