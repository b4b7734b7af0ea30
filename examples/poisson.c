/* Solves -u'' = 2 on (0, 1) from C, alone or across ranks: mpirun -n 4 ./poisson --mpi
 *
 *   cc poisson.c $(pkg-config --cflags --libs sennit) -o poisson */
#include <sennit/sennit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { n = 5000 };

static void check(sennit_status status) {
  if (status == SENNIT_OK) return;
  fprintf(stderr, "sennit: %s\n", sennit_last_error());
  exit(1);
}

static sennit_array* vector(void* data, int64_t length, sennit_dtype dtype) {
  sennit_array* array = NULL;
  check(sennit_array_wrap(data, 1, &length, NULL, dtype, NULL, &array));
  return array;
}

/* The rows from `first` up to `end` of the matrix of second differences. */
static sennit_matrix* assemble(int first, int end) {
  static double values[3 * n];
  static int32_t columns[3 * n];
  static int32_t offsets[n + 1];
  int entries = 0;
  for (int row = first; row < end; ++row) {
    for (int column = row - 1; column <= row + 1; ++column) {
      if (column < 0 || column == n) continue;
      columns[entries] = column;
      values[entries++] = column == row ? 2 : -1;
    }
    offsets[row - first + 1] = entries;
  }

  sennit_array* data = vector(values, entries, SENNIT_FLOAT64);
  sennit_array* indices = vector(columns, entries, SENNIT_INT32);
  sennit_array* indptr = vector(offsets, end - first + 1, SENNIT_INT32);
  const sennit_device* device = NULL;
  sennit_matrix* rows = NULL;
  check(sennit_device_named("default", &device));
  check(sennit_matrix_from_csr(data, indices, indptr, end - first, n, 0, device, &rows));
  sennit_array_free(data);
  sennit_array_free(indices);
  sennit_array_free(indptr);
  return rows;
}

int main(int argc, char** argv) {
  sennit_comm* comm = NULL;
  if (argc > 1 && strcmp(argv[1], "--mpi") == 0) check(sennit_comm_world(&comm));
  const int rank = comm ? sennit_comm_rank(comm) : 0;
  const int ranks = comm ? sennit_comm_size(comm) : 1;
  const int first = n * rank / ranks;
  const int end = n * (rank + 1) / ranks;

  sennit_matrix* rows = assemble(first, end);
  sennit_matrix* shared = NULL;
  if (comm) check(sennit_matrix_distribute(rows, comm, -1, &shared));

  sennit_options* options = NULL;
  sennit_solver* solver = NULL;
  check(sennit_options_create(&options));
  check(sennit_options_set_text(options, "preconditioner", "multigrid"));
  check(sennit_solver_create(comm ? shared : rows, options, &solver));

  static double load[n];
  static double u[n];
  const double h = 1.0 / (n + 1);
  for (int i = 0; i < end - first; ++i) load[i] = 2 * h * h;
  sennit_array* b = vector(load, end - first, SENNIT_FLOAT64);
  sennit_array* x = vector(u, end - first, SENNIT_FLOAT64);
  sennit_report report;
  check(sennit_solver_solve(solver, b, NULL, x, &report));
  if (rank == 0) printf("%d iterations, residual %.1e\n", (int)report.iterations, report.residual);

  sennit_array_free(b);
  sennit_array_free(x);
  sennit_solver_free(solver);
  sennit_options_free(options);
  sennit_matrix_free(shared);
  sennit_matrix_free(rows);
  sennit_comm_free(comm);

  /* The solution is t (1 - t). */
  for (int i = first; i < end; ++i) {
    const double error = u[i - first] - (i + 1) * h * (1 - (i + 1) * h);
    if (error * error > 1e-14) return 1;
  }
  return 0;
}
