! Opens a collective file on an MPI communicator, as ndslab_mpi.h does for C.
! With `use mpi_f08`, pass comm%mpi_val.
module ndslab_mpi
  use ndslab_core
  use mpi
  implicit none
  private
  public :: ndslab_mpi_open

  type, bind(c) :: c_comm
    integer(c_int) :: rank, size
    type(c_funptr) :: exchange
    integer(c_intptr_t) :: user ! the communicator
  end type

  interface
    integer(c_int) function c_collective_open(location, comm, options, file) bind(c, name="ndslab_collective_open")
      import
      character(kind=c_char) :: location(*), options(*)
      type(c_comm) :: comm
      integer(ndslab_handle) :: file
    end function
  end interface

contains

  integer(c_int) function exchange(user, send, send_sizes, receive, receive_sizes) bind(c, name="ndslab_fortran_exchange")
    integer(c_intptr_t), value :: user
    integer(c_int8_t) :: send(*), receive(*)
    integer(c_int64_t), intent(in) :: send_sizes(*), receive_sizes(*)
    integer :: n, error
    call MPI_Comm_size(int(user), n, error)
    call MPI_Alltoallv(send, int(send_sizes(:n)), starts(send_sizes(:n)), MPI_BYTE, &
                       receive, int(receive_sizes(:n)), starts(receive_sizes(:n)), MPI_BYTE, int(user), error)
    exchange = merge(0, 1, error == MPI_SUCCESS)
  end function

  pure function starts(sizes)
    integer(c_int64_t), intent(in) :: sizes(:)
    integer :: starts(size(sizes)), i
    starts(1) = 0
    do i = 2, size(sizes)
      starts(i) = starts(i - 1) + int(sizes(i - 1))
    end do
  end function

  integer function ndslab_mpi_open(location, comm, file, options)
    character(*), intent(in) :: location
    integer, intent(in) :: comm
    integer(ndslab_handle), intent(out) :: file
    character(*), intent(in), optional :: options
    integer :: rank, n, error
    logical :: inter
    call MPI_Comm_test_inter(comm, inter, error)
    call MPI_Comm_rank(comm, rank, error)
    call MPI_Comm_size(comm, n, error)
    if (inter) n = 0 ! which the library refuses
    file = 0
    ndslab_mpi_open = c_collective_open(c_text(location), c_comm(rank, n, c_funloc(exchange), comm), c_text(options), file)
  end function
end module
