// Which passes of a radix sort run, decided on the device from what radix_survey found. A digit has
// as many values as a group has threads, and pass 0 takes the lowest.

#define RADIX THREADS
#define digit_of(key, pass) ((u32)((key) >> (pass)*DIGIT_BITS) % RADIX)

// A bit for each pass that runs. A digit that is the same in every key needs no pass, and rows that
// are already sorted need only one, which copies them.
FUNCTION u32 running_passes(GLOBAL const u32* state, u32 passes) {
  const KEY varying = (KEY)join_words(state[varying_low_word], state[varying_high_word]);
  u32 running = 0;
  for (u32 pass = 0; pass < passes; ++pass) running |= (u32)(digit_of(varying, pass) != 0) << pass;
  return state[unsorted_word] != 0 && running != 0 ? running : 1;
}

// The passes write the output and the spare buffer in turn, so that the last writes the output.
#define is_first_pass(running, pass) (((running) & ((1U << (pass)) - 1)) == 0)
#define writes_spare(running, pass) (count_ones((running) >> (pass)) % 2 == 0)
