// Marks the symbols that the library exports. All others are hidden.
#pragma once

#define SENNIT_API __attribute__((visibility("default")))
