// Which GPU a process takes when it is not told.
#pragma once

namespace sennit {

/// From now on, the default device and a back end's bare name mean its GPU of this number, counted
/// round as often as needed. The processes on a host each take another turn.
void take_gpu_in_turn(int turn);

}  // namespace sennit
