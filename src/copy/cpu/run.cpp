#include "copy/cpu/run.hpp"

#include "copy/cpu/paths.hpp"
#include "core/settings.hpp"

namespace sennit::copying {
namespace {

void run_whole(const Move& move, bool streaming) {
  const auto note = [&](std::string_view path) {
    if (logging()) log("cpu: {}: {}{}", to_string(move), path, streaming ? ", streamed" : "");
  };
  if (const auto tiles = plan_cpu_tiles(move)) {
    note("tiles");
    copy_tiles(move, *tiles, streaming);
  } else if (const auto shuffle = plan_shuffle(move)) {
    note("short rows");
    copy_short_rows(move, *shuffle, streaming);
  } else {
    note("rows");
    copy_rows(move, streaming);
  }
}

}  // namespace

void run_on_cpu(const Move& move, i64 traffic) {
  // An in-place copy is never streamed, since it has just read the lines that it writes.
  const bool streaming = traffic > cpu::limits().cache_bytes && move.src.offset != move.out.offset;
  if (!gains_from_regions(move)) return run_whole(move, streaming);
  for_each_region(move, [&](const Move& region) { run_whole(region, streaming); });
}

}  // namespace sennit::copying
