/* Sennit's C interface: devices, arrays, copies, sparse matrices and solvers, with or without MPI.
 *
 * Its binary interface is stable: later releases only add functions, constants and options.
 * A function that can fail returns a status, and `sennit_last_error` then says why. Results come
 * last, and a handle that could not be made is null. Each handle is freed on its own, in any order.
 */
#ifndef SENNIT_SENNIT_H
#define SENNIT_SENNIT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Errors */

typedef int32_t sennit_status;
enum {
  SENNIT_OK = 0,
  /* A solver did not reach its tolerance. It has still written its best iterate and its report. */
  SENNIT_NOT_CONVERGED = 1,
  SENNIT_VALUE_ERROR = 2,
  SENNIT_TYPE_ERROR = 3,
  SENNIT_MEMORY_ERROR = 4,
  SENNIT_DEVICE_ERROR = 5,
  SENNIT_FILE_ERROR = 6,
  SENNIT_OTHER_ERROR = 7
};

/* Says why this thread's last failed call failed. The next failure replaces the text. */
const char* sennit_last_error(void);
const char* sennit_version(void);

/* Devices. Their handles last as long as the process, and a null one means the CPU. */

typedef struct sennit_device sennit_device;

sennit_status sennit_device_count(int32_t* count);
sennit_status sennit_device_at(int32_t index, const sennit_device** device);
/* `name` is such as "cpu", "cuda" or "opencl:1". "default" is a GPU if there is one. */
sennit_status sennit_device_named(const char* name, const sennit_device** device);
const char* sennit_device_name(const sennit_device* device);
/* Waits for all the work that Sennit has queued on the device. */
sennit_status sennit_synchronize(const sennit_device* device);

/* Arrays */

typedef int32_t sennit_dtype;
enum {
  SENNIT_BOOL = 0,
  SENNIT_INT8 = 1,
  SENNIT_INT16 = 2,
  SENNIT_INT32 = 3,
  SENNIT_INT64 = 4,
  SENNIT_UINT8 = 5,
  SENNIT_UINT16 = 6,
  SENNIT_UINT32 = 7,
  SENNIT_UINT64 = 8,
  SENNIT_FLOAT8_E4M3FN = 9,
  SENNIT_FLOAT8_E5M2 = 10,
  SENNIT_FLOAT16 = 11,
  SENNIT_BFLOAT16 = 12,
  SENNIT_FLOAT32 = 13,
  SENNIT_FLOAT64 = 14,
  SENNIT_COMPLEX64 = 15,
  SENNIT_COMPLEX128 = 16
};

typedef struct sennit_array sennit_array;

/* A new row-major array of zeros. */
sennit_status sennit_array_zeros(int32_t ndim, const int64_t* shape, sennit_dtype dtype,
                                 const sennit_device* device, sennit_array** array);
/* An array over the caller's host pointer, CUDA pointer or `cl_mem`, which must outlive its use.
 * `strides` count elements. If they are null, the array is row-major. */
sennit_status sennit_array_wrap(void* data, int32_t ndim, const int64_t* shape,
                                const int64_t* strides, sennit_dtype dtype,
                                const sennit_device* device, sennit_array** array);
/* Like every function that frees, it accepts a null handle. */
void sennit_array_free(sennit_array* array);

/* For a null array these give -1 or null. The shape and the strides last as long as the handle. */
int32_t sennit_array_ndim(const sennit_array* array);
const int64_t* sennit_array_shape(const sennit_array* array);
const int64_t* sennit_array_strides(const sennit_array* array);
sennit_dtype sennit_array_dtype(const sennit_array* array);
const sennit_device* sennit_array_device(const sennit_array* array);
/* The address of the first element. An OpenCL array has none, so use DLPack for its `cl_mem`. */
void* sennit_array_data(const sennit_array* array);

/* Call the first before, and the second after, other code queues work on a GPU's array. `stream`
 * is that code's `cudaStream_t` or `cl_command_queue`. */
sennit_status sennit_array_hand_over(const sennit_array* array, void* stream);
sennit_status sennit_array_take_over(const sennit_array* array, void* stream);

struct DLManagedTensorVersioned;
/* Neither call copies the data. The first takes the tensor over, and calls its deleter even if it
 * fails. After the second, whoever takes the tensor must call its deleter. */
sennit_status sennit_array_from_dlpack(struct DLManagedTensorVersioned* tensor,
                                       sennit_array** array);
sennit_status sennit_array_to_dlpack(const sennit_array* array,
                                     struct DLManagedTensorVersioned** tensor);

/* Writes `source * scale` into `out`. It broadcasts, converts, and crosses devices. */
sennit_status sennit_copy(const sennit_array* source, sennit_array* out, double scale);

/* Ranks. Every rank makes each call on a communicator, or on a matrix that is shared out over one,
 * in the same order. Such a call fails on all the ranks if it fails on any. */

typedef struct sennit_comm sennit_comm;

/* All the job's ranks. It starts MPI if the program has not, and then also ends it at exit. */
sennit_status sennit_comm_world(sennit_comm** comm);
/* These duplicate the caller's communicator. In C, pass `(uintptr_t)MPI_COMM_WORLD`. */
sennit_status sennit_comm_from_mpi(uintptr_t handle, sennit_comm** comm);
sennit_status sennit_comm_from_fortran(int32_t handle, sennit_comm** comm);
void sennit_comm_free(sennit_comm* comm);
int32_t sennit_comm_rank(const sennit_comm* comm);
int32_t sennit_comm_size(const sennit_comm* comm);

/* Sparse matrices. Each has its own copy of what it was made from. */

typedef struct sennit_matrix sennit_matrix;
typedef struct sennit_options sennit_options;

/* Indices and offsets count from `index_base`, which is 0 or 1. Duplicate entries add up. */
sennit_status sennit_matrix_from_csr(const sennit_array* data, const sennit_array* indices,
                                     const sennit_array* indptr, int64_t rows, int64_t columns,
                                     int32_t index_base, const sennit_device* device,
                                     sennit_matrix** matrix);
sennit_status sennit_matrix_from_coo(const sennit_array* data, const sennit_array* row,
                                     const sennit_array* col, int64_t rows, int64_t columns,
                                     int32_t index_base, const sennit_device* device,
                                     sennit_matrix** matrix);
/* Reads a Matrix Market, .npz or .npy file. `comm` and `options` may be null. With a
 * communicator, the rows are shared out, in multiples of the option "block_size". */
sennit_status sennit_matrix_load(const char* path, const sennit_comm* comm,
                                 const sennit_options* options, const sennit_device* device,
                                 sennit_matrix** matrix);
/* Stacks each rank's rows, in the order of the ranks, into one matrix. The rows have the whole
 * matrix's columns, of which this rank owns `own_columns`. With -1, a square matrix's columns are
 * split as its rows are, and another's evenly. Each rank then passes its own part of a vector. */
sennit_status sennit_matrix_distribute(const sennit_matrix* rows, const sennit_comm* comm,
                                       int64_t own_columns, sennit_matrix** matrix);
/* Makes a transpose, conjugated unless `conjugates` is 0. It shares the matrix's values. */
sennit_status sennit_matrix_transpose(const sennit_matrix* matrix, int32_t conjugates,
                                      sennit_matrix** transpose);
/* A copy that is repacked for faster products. Solvers do this by themselves. */
sennit_status sennit_matrix_optimize(const sennit_matrix* matrix, sennit_matrix** optimized);
void sennit_matrix_free(sennit_matrix* matrix);

/* Gives the whole length of axis 0 or 1, and the half-open range that this rank owns. The range
 * counts from 0, whatever `index_base` was. */
sennit_status sennit_matrix_extent(const sennit_matrix* matrix, int32_t axis, int64_t* length,
                                   int64_t* start, int64_t* stop);
/* Replaces the values, given in the order in which the matrix was made from them. */
sennit_status sennit_matrix_update_values(sennit_matrix* matrix, const sennit_array* data);

/* `out = alpha * matrix * x + beta * out`. Here and in the solvers, an array on the CPU is copied
 * to a matrix's GPU and back. */
sennit_status sennit_matmul(const sennit_matrix* matrix, const sennit_array* x, sennit_array* out,
                            double alpha, double beta);

/* Options are set by the names in docs/c-api.md. A call refuses any that it has no use for. */

/* A callback gets each iteration's number and estimated relative residual. If it returns anything
 * but 0, the solve stops. */
typedef int32_t (*sennit_callback)(int64_t iteration, double residual, void* context);

sennit_status sennit_options_create(sennit_options** options);
sennit_status sennit_options_set_text(sennit_options* options, const char* name, const char* value);
sennit_status sennit_options_set_number(sennit_options* options, const char* name, double value);
sennit_status sennit_options_set_array(sennit_options* options, const char* name,
                                       const sennit_array* value);
sennit_status sennit_options_set_callback(sennit_options* options, sennit_callback callback,
                                          void* context);
void sennit_options_free(sennit_options* options);

/* Solvers. `options`, `x0`, `mass` and `report` may be null. */

typedef struct sennit_report {
  int64_t iterations;
  /* The relative residual, recomputed from the result. Of several, it is the largest. */
  double residual;
  /* "converged", or why not, such as "iteration_limit". It is "error" if the call failed with
   * any other status than SENNIT_NOT_CONVERGED. The text lasts as long as the process. */
  const char* status;
} sennit_report;

typedef struct sennit_solver sennit_solver;

/* Sets up the preconditioner, for any number of solves. */
sennit_status sennit_solver_create(const sennit_matrix* matrix, const sennit_options* options,
                                   sennit_solver** solver);
/* `b` is a vector, or has a right-hand side in each column. The first guess `x0` may be `x`. */
sennit_status sennit_solver_solve(sennit_solver* solver, const sennit_array* b,
                                  const sennit_array* x0, sennit_array* x, sennit_report* report);
/* Gives the solver's own copy of the matrix new values, and keeps the preconditioner's patterns. */
sennit_status sennit_solver_update_values(sennit_solver* solver, const sennit_array* data);
/* Describes the method, the preconditioner's levels, and any warning. The text lasts until the
 * solver is next described, or is freed. */
sennit_status sennit_solver_describe(sennit_solver* solver, const char** text);
void sennit_solver_free(sennit_solver* solver);

/* Minimises |b - matrix x|. */
sennit_status sennit_lstsq(const sennit_matrix* matrix, const sennit_array* b,
                           const sennit_array* x0, const sennit_options* options, sennit_array* x,
                           sennit_report* report);
/* Finds as many eigenpairs of a Hermitian matrix as `values` has room for, each vector a column. */
sennit_status sennit_eigsh(const sennit_matrix* matrix, const sennit_matrix* mass,
                           const sennit_options* options, sennit_array* values,
                           sennit_array* vectors, sennit_report* report);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
