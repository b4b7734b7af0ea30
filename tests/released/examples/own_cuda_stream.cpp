// Sennit on the caller's CUDA memory and stream, between the caller's own work.
#include <cuda_runtime.h>

#include <array>
#include <iostream>
#include <sennit/sennit.hpp>

namespace sn = sennit;

int main() {
  cudaStream_t stream = nullptr;
  if (const cudaError_t status = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)) {
    std::cerr << cudaGetErrorString(status) << '\n';
    return 77;
  }
  std::array<float, 6> values{0, 1, 2, 3, 4, 5};
  float* memory = nullptr;
  cudaMalloc(&memory, 2 * sizeof(values));
  cudaMemcpyAsync(memory, values.data(), sizeof(values), cudaMemcpyHostToDevice, stream);
  {
    const sn::Device gpu = sn::device("cuda:0");
    const sn::StreamScope scope(sn::Stream(gpu, stream));
    sn::copy(sn::wrap(memory, {2, 3}, gpu).T(), sn::wrap(memory + 6, {3, 2}, gpu));
  }
  cudaMemcpyAsync(values.data(), memory + 6, sizeof(values), cudaMemcpyDeviceToHost, stream);
  cudaStreamSynchronize(stream);
  cudaFree(memory);
  cudaStreamDestroy(stream);

  for (const float value : values) std::cout << value << ' ';
  std::cout << '\n';
  return values == std::array<float, 6>{0, 3, 1, 4, 2, 5} ? 0 : 1;
}
