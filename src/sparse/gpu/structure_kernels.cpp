#include "sparse/gpu/structure_kernels.hpp"

#include <fmt/format.h>

#include "sparse/gpu/variants.hpp"

namespace sennit::sparse {
namespace {

struct KernelFile {
  const char* name;
  const char* folder;
  /// The header that is included before the kernel's file.
  const char* header;
};

KernelFile file_of(StructureKernel kernel) {
  using enum StructureKernel;
  switch (kernel) {
    case expand_rows: return {"expand_rows", "gpu", "searches.h"};
    case locate: return {"locate", "gpu", "searches.h"};
    case copy_rows: return {"copy_rows", "gpu", "searches.h"};
    case match_entries: return {"match_entries", "gpu", "searches.h"};
    case merge_entries: return {"merge_entries", "gpu", "searches.h"};
    case cut_rows: return {"cut_rows", "gpu", "searches.h"};
    case encode_pages: return {"encode_pages", "gpu", "pages.h"};
    case place_pages: return {"place_pages", "gpu", "pages.h"};
    case decode_pages: return {"decode_pages", "gpu", "pages.h"};
    case count_hashed:
    case list_hashed: return {"hashed_columns", "spgemm", "teams.h"};
    case count_windowed:
    case list_windowed: return {"windowed_columns", "spgemm", "teams.h"};
    case count_merged:
    case list_merged: return {"merge_rows", "spgemm", "sizes.h"};
    default: return {"sum_products", "spgemm", "teams.h"};
  }
}

}  // namespace

StructureVariant::StructureVariant(StructureKernel kernel, const Structure& a, DType value)
    : kernel(kernel),
      group(gpu::gpu_of(a.indptr)),
      offset(a.indptr.dtype()),
      column(a.indices.dtype()),
      row(index_type(a.rows())),
      value(value) {}

gpu::Source StructureVariant::source() const {
  const KernelFile file = file_of(kernel);
  const bool lists = kernel == StructureKernel::list_hashed ||
                     kernel == StructureKernel::list_windowed ||
                     kernel == StructureKernel::list_merged;
  gpu::Source text = group.source(file.name);
  text.define("OFFSET", index_name(offset))
      .define("COLUMN", index_name(column))
      .define("ROW", index_name(row))
      .define("BITS", gpu::storage_type(value))
      .define("OPTION", option)
      .define("LISTS", lists)
      .include("sparse/blocks.h")
      .include("sparse/gpu/structure_arguments.h")
      .include("sparse/spgemm/sizes.h");
  if (is_floating(value)) {
    text.define("REAL_SIZE", size_of(part_of(value)))
        .define("IS_COMPLEX", is_complex(value))
        .include("gpu/kernels/number.h");
  }
  return text.include(fmt::format("sparse/{}/{}", file.folder, file.header))
      .include(fmt::format("sparse/{}/{}.cl", file.folder, file.name));
}

}  // namespace sennit::sparse
