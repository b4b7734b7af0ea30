// An element-wise program with transposed inputs. A group takes a square over the first two axes,
// and transposes those inputs in shared memory.
//
// LENGTH           the square's side

#define LINES (THREADS / LENGTH)

// An extra element in each row avoids bank conflicts when a column is accessed.
#define DECLARE_STAGED(k, type)              \
  SHARED type square##k[LENGTH][LENGTH + 1]; \
  type read##k[LENGTH / LINES];              \
  Chunk in##k[UNROLL];
#define READ_ONE(k, type) \
  read##k[i] =            \
      *(GLOBAL const type*)(p##k + (corner[k] + line * STRIDE(0, k) + lane * STRIDE(1, k)));
#define STAGE_ONE(k, type) square##k[lane][first_line + i * LINES] = read##k[i];
#define UNSTAGE_ONE(k, type) \
  in##k[u] = EMPTY_CHUNK;    \
  PUT(type, in##k[u], 0, square##k[line][lane]);

KERNEL(THREADS) map_tiles(PARAMETERS) {
  STAGED(DECLARE_STAGED)
  BUFFERS(MOVE_TO_START)
  const int lane = (int)(thread_id() % LENGTH);
  const int first_line = (int)(thread_id() / LENGTH);
  index_t tile = (index_t)(a.header.first_group + group_id());
  const index_t x = TAKE_POSITION(tile, 0) * LENGTH;
  const index_t y = TAKE_POSITION(tile, 1) * LENGTH;
  const int width = (int)min((index_t)a.header.kept - x, (index_t)LENGTH);
  const int height = (int)min((index_t)a.header.reduced - y, (index_t)LENGTH);
  index_t corner[OPERANDS];
  FOR_EACH (k, OPERANDS) corner[k] = x * STRIDE(0, k) + y * STRIDE(1, k);
  ADVANCE(corner, tile, 2, RANK)

  // Lines past the edge repeat the last one, so that no branch stands between the loads.
  if (lane < height) {
    FOR_EACH (i, LENGTH / LINES) {
      const int line = min(first_line + i * LINES, width - 1);
      STAGED(READ_ONE)
    }
    FOR_EACH (i, LENGTH / LINES) {
      STAGED(STAGE_ONE)
    }
  }
  group_barrier();

  ROLLED
  for (int first = first_line; first < height && lane < width; first += UNROLL * LINES) {
    index_t at[UNROLL][OPERANDS];
    LOADED(DECLARE_LOADED)
    FOR_EACH (u, UNROLL) {
      const int line = first + u * LINES;
      if (line >= height) continue;
      FOR_EACH (k, OPERANDS) at[u][k] = corner[k] + lane * STRIDE(0, k) + line * STRIDE(1, k);
      LOADED(LOAD_ONE)
      STAGED(UNSTAGE_ONE)
    }
    FOR_EACH (u, UNROLL) {
      if (first + u * LINES >= height) continue;
      FINISH_SLOT
    }
  }
}
