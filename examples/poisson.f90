! Solves -u'' = 2 on (0, 1) from Fortran, with indices that count from 1.
!
!   gfortran $(pkg-config --variable=fortran_source sennit) poisson.f90 $(pkg-config --libs sennit)
program poisson
  use sennit
  implicit none

  integer, parameter :: n = 5000
  real(c_double), parameter :: h = 1.0d0 / (n + 1)
  real(c_double), target :: values(3 * n - 2), load(n), u(n)
  integer(c_int32_t), target :: columns(3 * n - 2), offsets(n + 1)
  type(c_ptr) :: device, arrays(5), matrix, options, solver
  type(sennit_report) :: report
  integer :: row, column, entries, i

  entries = 0
  offsets(1) = 1
  do row = 1, n
    do column = max(row - 1, 1), min(row + 1, n)
      entries = entries + 1
      columns(entries) = column
      values(entries) = merge(2, -1, column == row)
    end do
    offsets(row + 1) = entries + 1
  end do
  load = 2 * h**2

  arrays(1) = vector(c_loc(values), entries, SENNIT_FLOAT64)
  arrays(2) = vector(c_loc(columns), entries, SENNIT_INT32)
  arrays(3) = vector(c_loc(offsets), n + 1, SENNIT_INT32)
  arrays(4) = vector(c_loc(load), n, SENNIT_FLOAT64)
  arrays(5) = vector(c_loc(u), n, SENNIT_FLOAT64)

  call sennit_check(sennit_device_named("default" // c_null_char, device))
  call sennit_check(sennit_matrix_from_csr(arrays(1), arrays(2), arrays(3), &
                    rows=int(n, c_int64_t), columns=int(n, c_int64_t), index_base=1, &
                    device=device, matrix=matrix))
  call sennit_check(sennit_options_create(options))
  call sennit_check(sennit_options_set_text(options, "preconditioner" // c_null_char, &
                                            "multigrid" // c_null_char))
  call sennit_check(sennit_solver_create(matrix, options, solver))
  call sennit_check(sennit_solver_solve(solver, arrays(4), c_null_ptr, arrays(5), report))
  print "(a, a, i0, a)", sennit_text(report%status), " after ", report%iterations, " iterations"

  call sennit_solver_free(solver)
  call sennit_options_free(options)
  call sennit_matrix_free(matrix)
  do i = 1, size(arrays)
    call sennit_array_free(arrays(i))
  end do

  ! The solution is t (1 - t).
  if (any(abs(u - [(i * h * (1 - i * h), i = 1, n)]) > 1d-7)) error stop "the solution is wrong"

contains

  type(c_ptr) function vector(data, length, dtype)
    type(c_ptr), intent(in) :: data
    integer, intent(in) :: length, dtype
    call sennit_check(sennit_array_wrap(data, 1, [int(length, c_int64_t)], dtype=dtype, &
                                        device=c_null_ptr, array=vector))
  end function

end program
