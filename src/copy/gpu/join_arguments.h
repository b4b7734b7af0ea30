// The arguments of join.cl. The host and the kernel compile this same file.

// The parts and the output make as many buffers as a launch may have. They also fit OpenCL's
// smallest limit on arguments.
#define JOINED_PARTS 31
#define JOINED_UNITS_PER_THREAD 4

// The offsets in these structures are in bytes. The other sizes count UNITs (see join.cl).
typedef struct {
  i64 offset;
  u32 size;
  // Where the part's first run goes in the output, and the length of each of its runs.
  u32 start;
  u32 run;
  u32 unused;
} JoinedPart;

typedef struct {
  i64 out_offset;
  u32 out_pitch;
  u32 groups_per_part;
  JoinedPart parts[JOINED_PARTS];
} JoinArguments;
