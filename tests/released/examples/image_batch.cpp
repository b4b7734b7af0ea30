// Turns decoded frames into a network's input: planar, float16, scaled and padded, in one pass.
#include <iostream>
#include <sennit/sennit.hpp>

namespace sn = sennit;

int main() {
  const sn::Device device = sn::default_device();
  const std::vector<std::uint8_t> decoded(std::size_t{8} * 224 * 224 * 3, 255);
  const sn::Array frames = sn::wrap(decoded.data(), {8, 224, 224, 3}).to(device);

  const sn::Array batch = sn::empty({8, 3, 256, 256}, sn::DType::float16, device);
  sn::copy(frames.permute({0, 3, 1, 2}), batch, {.scale = 1 / 255.0, .fill = 0});

  const auto inside = batch[{7, 2, 223, 223}].item<float>();
  const auto border = batch[{7, 2, 224, 224}].item<float>();
  std::cout << "on " << to_string(device) << ": " << inside << " inside, " << border
            << " outside\n";
  return inside == 1 && border == 0 ? 0 : 1;
}
