// The sizes in the sparse product's kernels. The host and the kernels compile this same file.

// A team holds a row of up to this many entries for each of its threads.
#define ENTRIES_PER_LANE 8
#define LEAST_LOG_TEAM 2
// The words of a window's bitmap for each thread. It is odd, to spread them over the banks.
#define WINDOW_WORDS 23
// The count of a row that did not fit its hash table.
#define TOO_MANY (1 << 20)
