! Sennit's C interface for Fortran. sennit.h describes each call. Compile this file with the program.
!
! A handle is a type(c_ptr), and c_null_ptr stands for a null one. Text ends in c_null_char.
module sennit
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int32_t), parameter :: SENNIT_OK = 0
  integer(c_int32_t), parameter :: SENNIT_NOT_CONVERGED = 1
  integer(c_int32_t), parameter :: SENNIT_VALUE_ERROR = 2
  integer(c_int32_t), parameter :: SENNIT_TYPE_ERROR = 3
  integer(c_int32_t), parameter :: SENNIT_MEMORY_ERROR = 4
  integer(c_int32_t), parameter :: SENNIT_DEVICE_ERROR = 5
  integer(c_int32_t), parameter :: SENNIT_FILE_ERROR = 6
  integer(c_int32_t), parameter :: SENNIT_OTHER_ERROR = 7

  integer(c_int32_t), parameter :: SENNIT_BOOL = 0
  integer(c_int32_t), parameter :: SENNIT_INT8 = 1
  integer(c_int32_t), parameter :: SENNIT_INT16 = 2
  integer(c_int32_t), parameter :: SENNIT_INT32 = 3
  integer(c_int32_t), parameter :: SENNIT_INT64 = 4
  integer(c_int32_t), parameter :: SENNIT_UINT8 = 5
  integer(c_int32_t), parameter :: SENNIT_UINT16 = 6
  integer(c_int32_t), parameter :: SENNIT_UINT32 = 7
  integer(c_int32_t), parameter :: SENNIT_UINT64 = 8
  integer(c_int32_t), parameter :: SENNIT_FLOAT8_E4M3FN = 9
  integer(c_int32_t), parameter :: SENNIT_FLOAT8_E5M2 = 10
  integer(c_int32_t), parameter :: SENNIT_FLOAT16 = 11
  integer(c_int32_t), parameter :: SENNIT_BFLOAT16 = 12
  integer(c_int32_t), parameter :: SENNIT_FLOAT32 = 13
  integer(c_int32_t), parameter :: SENNIT_FLOAT64 = 14
  integer(c_int32_t), parameter :: SENNIT_COMPLEX64 = 15
  integer(c_int32_t), parameter :: SENNIT_COMPLEX128 = 16

  type, bind(c) :: sennit_report
    integer(c_int64_t) :: iterations
    real(c_double) :: residual
    type(c_ptr) :: status
  end type

  interface
    type(c_ptr) function sennit_last_error() bind(c)
      import
    end function

    type(c_ptr) function sennit_version() bind(c)
      import
    end function

    integer(c_int32_t) function sennit_device_count(count) bind(c)
      import
      integer(c_int32_t), intent(out) :: count
    end function

    integer(c_int32_t) function sennit_device_at(index, device) bind(c)
      import
      integer(c_int32_t), value :: index
      type(c_ptr), intent(out) :: device
    end function

    integer(c_int32_t) function sennit_device_named(name, device) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(out) :: device
    end function

    type(c_ptr) function sennit_device_name(device) bind(c)
      import
      type(c_ptr), value :: device
    end function

    integer(c_int32_t) function sennit_synchronize(device) bind(c)
      import
      type(c_ptr), value :: device
    end function

    integer(c_int32_t) function sennit_array_zeros(ndim, shape, dtype, device, array) bind(c)
      import
      integer(c_int32_t), value :: ndim, dtype
      integer(c_int64_t), intent(in) :: shape(*)
      type(c_ptr), value :: device
      type(c_ptr), intent(out) :: array
    end function

    integer(c_int32_t) function sennit_array_wrap(data, ndim, shape, strides, dtype, device, &
        array) bind(c)
      import
      type(c_ptr), value :: data, device
      integer(c_int32_t), value :: ndim, dtype
      integer(c_int64_t), intent(in) :: shape(*)
      integer(c_int64_t), intent(in), optional :: strides(*)
      type(c_ptr), intent(out) :: array
    end function

    subroutine sennit_array_free(array) bind(c)
      import
      type(c_ptr), value :: array
    end subroutine

    integer(c_int32_t) function sennit_array_ndim(array) bind(c)
      import
      type(c_ptr), value :: array
    end function

    type(c_ptr) function sennit_array_shape(array) bind(c)
      import
      type(c_ptr), value :: array
    end function

    type(c_ptr) function sennit_array_strides(array) bind(c)
      import
      type(c_ptr), value :: array
    end function

    integer(c_int32_t) function sennit_array_dtype(array) bind(c)
      import
      type(c_ptr), value :: array
    end function

    type(c_ptr) function sennit_array_device(array) bind(c)
      import
      type(c_ptr), value :: array
    end function

    type(c_ptr) function sennit_array_data(array) bind(c)
      import
      type(c_ptr), value :: array
    end function

    integer(c_int32_t) function sennit_array_hand_over(array, stream) bind(c)
      import
      type(c_ptr), value :: array, stream
    end function

    integer(c_int32_t) function sennit_array_take_over(array, stream) bind(c)
      import
      type(c_ptr), value :: array, stream
    end function

    integer(c_int32_t) function sennit_array_from_dlpack(tensor, array) bind(c)
      import
      type(c_ptr), value :: tensor
      type(c_ptr), intent(out) :: array
    end function

    integer(c_int32_t) function sennit_array_to_dlpack(array, tensor) bind(c)
      import
      type(c_ptr), value :: array
      type(c_ptr), intent(out) :: tensor
    end function

    integer(c_int32_t) function sennit_copy(source, out, scale) bind(c)
      import
      type(c_ptr), value :: source, out
      real(c_double), value :: scale
    end function

    integer(c_int32_t) function sennit_comm_world(comm) bind(c)
      import
      type(c_ptr), intent(out) :: comm
    end function

    integer(c_int32_t) function sennit_comm_from_mpi(handle, comm) bind(c)
      import
      integer(c_intptr_t), value :: handle
      type(c_ptr), intent(out) :: comm
    end function

    integer(c_int32_t) function sennit_comm_from_fortran(handle, comm) bind(c)
      import
      integer(c_int32_t), value :: handle
      type(c_ptr), intent(out) :: comm
    end function

    subroutine sennit_comm_free(comm) bind(c)
      import
      type(c_ptr), value :: comm
    end subroutine

    integer(c_int32_t) function sennit_comm_rank(comm) bind(c)
      import
      type(c_ptr), value :: comm
    end function

    integer(c_int32_t) function sennit_comm_size(comm) bind(c)
      import
      type(c_ptr), value :: comm
    end function

    integer(c_int32_t) function sennit_matrix_from_csr(data, indices, indptr, rows, columns, &
        index_base, device, matrix) bind(c)
      import
      type(c_ptr), value :: data, indices, indptr, device
      integer(c_int64_t), value :: rows, columns
      integer(c_int32_t), value :: index_base
      type(c_ptr), intent(out) :: matrix
    end function

    integer(c_int32_t) function sennit_matrix_from_coo(data, row, col, rows, columns, index_base, &
        device, matrix) bind(c)
      import
      type(c_ptr), value :: data, row, col, device
      integer(c_int64_t), value :: rows, columns
      integer(c_int32_t), value :: index_base
      type(c_ptr), intent(out) :: matrix
    end function

    integer(c_int32_t) function sennit_matrix_load(path, comm, options, device, matrix) bind(c)
      import
      character(kind=c_char), intent(in) :: path(*)
      type(c_ptr), value :: comm, options, device
      type(c_ptr), intent(out) :: matrix
    end function

    integer(c_int32_t) function sennit_matrix_distribute(rows, comm, own_columns, matrix) bind(c)
      import
      type(c_ptr), value :: rows, comm
      integer(c_int64_t), value :: own_columns
      type(c_ptr), intent(out) :: matrix
    end function

    integer(c_int32_t) function sennit_matrix_transpose(matrix, conjugates, transpose) bind(c)
      import
      type(c_ptr), value :: matrix
      integer(c_int32_t), value :: conjugates
      type(c_ptr), intent(out) :: transpose
    end function

    integer(c_int32_t) function sennit_matrix_optimize(matrix, optimized) bind(c)
      import
      type(c_ptr), value :: matrix
      type(c_ptr), intent(out) :: optimized
    end function

    subroutine sennit_matrix_free(matrix) bind(c)
      import
      type(c_ptr), value :: matrix
    end subroutine

    integer(c_int32_t) function sennit_matrix_extent(matrix, axis, length, start, stop) bind(c)
      import
      type(c_ptr), value :: matrix
      integer(c_int32_t), value :: axis
      integer(c_int64_t), intent(out) :: length, start, stop
    end function

    integer(c_int32_t) function sennit_matrix_update_values(matrix, data) bind(c)
      import
      type(c_ptr), value :: matrix, data
    end function

    integer(c_int32_t) function sennit_matmul(matrix, x, out, alpha, beta) bind(c)
      import
      type(c_ptr), value :: matrix, x, out
      real(c_double), value :: alpha, beta
    end function

    integer(c_int32_t) function sennit_options_create(options) bind(c)
      import
      type(c_ptr), intent(out) :: options
    end function

    integer(c_int32_t) function sennit_options_set_text(options, name, value) bind(c)
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: name(*), value(*)
    end function

    integer(c_int32_t) function sennit_options_set_number(options, name, value) bind(c)
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: value
    end function

    integer(c_int32_t) function sennit_options_set_array(options, name, value) bind(c)
      import
      type(c_ptr), value :: options, value
      character(kind=c_char), intent(in) :: name(*)
    end function

    integer(c_int32_t) function sennit_options_set_callback(options, callback, context) bind(c)
      import
      type(c_ptr), value :: options, context
      type(c_funptr), value :: callback
    end function

    subroutine sennit_options_free(options) bind(c)
      import
      type(c_ptr), value :: options
    end subroutine

    integer(c_int32_t) function sennit_solver_create(matrix, options, solver) bind(c)
      import
      type(c_ptr), value :: matrix, options
      type(c_ptr), intent(out) :: solver
    end function

    integer(c_int32_t) function sennit_solver_solve(solver, b, x0, x, report) bind(c)
      import
      type(c_ptr), value :: solver, b, x0, x
      type(sennit_report), intent(out), optional :: report
    end function

    integer(c_int32_t) function sennit_solver_update_values(solver, data) bind(c)
      import
      type(c_ptr), value :: solver, data
    end function

    integer(c_int32_t) function sennit_solver_describe(solver, text) bind(c)
      import
      type(c_ptr), value :: solver
      type(c_ptr), intent(out) :: text
    end function

    subroutine sennit_solver_free(solver) bind(c)
      import
      type(c_ptr), value :: solver
    end subroutine

    integer(c_int32_t) function sennit_lstsq(matrix, b, x0, options, x, report) bind(c)
      import
      type(c_ptr), value :: matrix, b, x0, options, x
      type(sennit_report), intent(out), optional :: report
    end function

    integer(c_int32_t) function sennit_eigsh(matrix, mass, options, values, vectors, report) &
        bind(c)
      import
      type(c_ptr), value :: matrix, mass, options, values, vectors
      type(sennit_report), intent(out), optional :: report
    end function
  end interface

contains

  ! Copies the text at a pointer that Sennit has returned. A null pointer gives an empty string.
  function sennit_text(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    interface
      integer(c_size_t) function strlen(address) bind(c)
        import
        type(c_ptr), value :: address
      end function
    end interface
    text = ""
    if (.not. c_associated(address)) return
    call c_f_pointer(address, letters, [strlen(address)])
    text = transfer(letters, repeat(" ", size(letters)))
  end function

  ! Stops the program with Sennit's message, unless the status is SENNIT_OK.
  subroutine sennit_check(status)
    integer(c_int32_t), intent(in) :: status
    if (status /= SENNIT_OK) error stop "sennit: " // sennit_text(sennit_last_error())
  end subroutine

end module
