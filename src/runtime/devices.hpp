// Which GPU a process takes when it is not told.
#pragma once

namespace sennit {

/// From now on, the default device and a bare name such as "cuda" mean GPU number `turn`, modulo
/// the number of GPUs of the first one's model. Each process on a host passes a different number.
void take_gpu_in_turn(int turn);

}  // namespace sennit
