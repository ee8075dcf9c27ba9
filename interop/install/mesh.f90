! Writes what mesh.c does, from a mesh that has ghost cells, and reads it back.
program mesh
  use, intrinsic :: iso_fortran_env
  use mpi
  use ndslab
  use ndslab_mpi
  implicit none
  integer :: rank, ranks, error, row, col, step
  real(real64) :: cells(0:4, 0:6)
  real(real32), allocatable :: whole(:, :)
  integer(int16) :: part(4, 2)
  integer(int64), allocatable :: lengths(:)
  integer(ndslab_handle) :: file, array

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  cells = reshape([((100*(row - 1) + 3*rank + col - 1, col=0, 4), row=0, 6)], shape(cells))

  call check(ndslab_mpi_open("mesh.0", MPI_COMM_WORLD, file))
  call check(ndslab_collective_write_block(file, "rho", cells(1:3, 1:5), [integer(int64) :: 3*ranks, 5], &
                                           [integer(int64) :: 3*rank + 1, 1], '{"chunks": [2, 2], "codec": "gzip"}'))
  do step = 1, 2
    call check(ndslab_collective_append(file, "steps", cells(1:3, 1:5)))
    call check(ndslab_collective_flush(file))
  end do
  call check(ndslab_collective_group(file, "scratch"))
  call check(ndslab_collective_remove(file, "scratch"))
  call check(ndslab_collective_link(file, "latest  ", "soft", "/rho"))
  call check(ndslab_collective_write(file, "more/ids", [(rank, col=1, rank)]))
  call check(ndslab_collective_write(file, "more/last", rank, root=ranks - 1))
  call check(ndslab_collective_set_attr(file, "more", "units", "kpc  "))
  call check(ndslab_collective_set_attr(file, "more", "time", 0.5))
  call check(ndslab_collective_commit(file))
  call check(ndslab_close(file))

  call check(ndslab_mpi_open("never.h5", MPI_COMM_WORLD, file))
  if (ndslab_collective_abort(file, "no luck") == 0) error stop "abort"
  if (index(ndslab_message(), "no luck") == 0) error stop "message"
  call check(ndslab_close(file))

  call check(ndslab_open("mesh.0/rho", array))
  call check(ndslab_shape(array, lengths))
  allocate (whole(lengths(1), lengths(2)))
  call check(ndslab_read(array, whole))
  part = 0
  call check(ndslab_read(array, part(1:3:2, :), [2_int64, 4_int64]))
  call check(ndslab_close(array))
  if (any(whole(:3, 2) /= [100, 101, 102]) .or. any(part(:, 2) /= [401, 0, 402, 0])) error stop "read"
  if (rank == 0) call check(ndslab_save("serial.h5/z", cmplx(whole(:2, :), 1)))
  call MPI_Finalize(error)

contains

  subroutine check(status)
    integer, intent(in) :: status
    if (status /= 0) error stop ndslab_message()
  end subroutine
end program
