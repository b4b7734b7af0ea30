// The arguments of join.cl. The host and the kernel compile this same file.

// With the output, as many buffers as a launch may have. They fit OpenCL's least limit too.
#define JOINED_PARTS 31
#define JOINED_UNITS_PER_THREAD 4

// All but the offsets count units.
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
