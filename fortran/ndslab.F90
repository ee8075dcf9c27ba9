! ndslab for Fortran 2018: `use ndslab`. docs/install.md describes it.
!
! Each function returns a status, which is 0 on success. Dimensions are in Fortran's order,
! which is the reverse of the file's, and indexes start at 1. Trailing blanks are dropped.

! The C interface, and what all types of array share.
module ndslab_core
  use, intrinsic :: iso_c_binding
  implicit none

  integer, parameter :: ndslab_handle = c_int64_t

  type, bind(c) :: c_data
    type(c_ptr) :: type = c_null_ptr
    integer(c_int) :: rank = 0
    type(c_ptr) :: shape = c_null_ptr, cells = c_null_ptr, strides = c_null_ptr, heap = c_null_ptr
    integer(c_size_t) :: heap_size = 0
  end type

  type, bind(c) :: c_attr
    type(c_ptr) :: name
    type(c_data) :: value
    type(c_ptr) :: error = c_null_ptr
  end type

  type, bind(c) :: c_info
    integer(c_int) :: kind, rank
    type(c_ptr) :: type
    integer(c_int64_t) :: cell_size, shape(64)
  end type

  ! A c_data, with what it points to.
  type :: described
    type(c_data) :: data
    character(kind=c_char) :: type(16)
    integer(c_int64_t) :: shape(15)
  end type

  interface
    type(c_ptr) function c_message() bind(c, name="ndslab_message")
      import
    end function
    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
    integer(c_int) function c_open(location, options, object) bind(c, name="ndslab_open")
      import
      character(kind=c_char) :: location(*), options(*)
      integer(ndslab_handle) :: object
    end function
    integer(c_int) function ndslab_close(handle) bind(c)
      import
      integer(ndslab_handle), value :: handle
    end function
    integer(c_int) function c_get_info(handle, info) bind(c, name="ndslab_get_info")
      import
      integer(ndslab_handle), value :: handle
      type(c_info) :: info
    end function
    integer(c_int) function c_read(array, ranges, type, cells, size, heap) bind(c, name="ndslab_read")
      import
      integer(ndslab_handle), value :: array
      integer(c_int64_t) :: ranges(3, *)
      character(kind=c_char) :: type(*)
      type(c_ptr), value :: cells, heap
      integer(c_size_t), value :: size
    end function
    integer(c_int) function c_save(location, data, extras, options) bind(c, name="ndslab_save")
      import
      character(kind=c_char) :: location(*), options(*)
      type(c_data) :: data
      type(c_ptr), value :: extras
    end function
    integer(c_int) function c_write(file, path, root, data, extras, options) bind(c, name="ndslab_collective_write")
      import
      integer(ndslab_handle), value :: file
      character(kind=c_char) :: path(*), options(*)
      integer(c_int), value :: root
      type(c_data) :: data
      type(c_ptr), value :: extras
    end function
    integer(c_int) function c_write_block(file, path, rank, shape, start, data, extras, options) &
        bind(c, name="ndslab_collective_write_block")
      import
      integer(ndslab_handle), value :: file
      character(kind=c_char) :: path(*), options(*)
      integer(c_int), value :: rank
      integer(c_int64_t) :: shape(*), start(*)
      type(c_data) :: data
      type(c_ptr), value :: extras
    end function
    integer(c_int) function c_append(file, path, data, extras, options) bind(c, name="ndslab_collective_append")
      import
      integer(ndslab_handle), value :: file
      character(kind=c_char) :: path(*), options(*)
      type(c_data) :: data
      type(c_ptr), value :: extras
    end function
    integer(c_int) function c_set_attrs(file, path, attr, count) bind(c, name="ndslab_collective_set_attrs")
      import
      integer(ndslab_handle), value :: file
      character(kind=c_char) :: path(*)
      type(c_attr) :: attr
      integer(c_size_t), value :: count
    end function
    integer(c_int) function c_group(file, path) bind(c, name="ndslab_collective_group")
      import
      integer(ndslab_handle), value :: file
      character(kind=c_char) :: path(*)
    end function
    integer(c_int) function c_link(file, path, kind, target, other) bind(c, name="ndslab_collective_link")
      import
      integer(ndslab_handle), value :: file
      character(kind=c_char) :: path(*), kind(*), target(*), other(*)
    end function
    integer(c_int) function c_remove(file, path) bind(c, name="ndslab_collective_remove")
      import
      integer(ndslab_handle), value :: file
      character(kind=c_char) :: path(*)
    end function
    integer(c_int) function c_abort(file, reason) bind(c, name="ndslab_collective_abort")
      import
      integer(ndslab_handle), value :: file
      character(kind=c_char) :: reason(*)
    end function
    integer(c_int) function ndslab_collective_flush(file) bind(c)
      import
      integer(ndslab_handle), value :: file
    end function
    integer(c_int) function ndslab_collective_commit(file) bind(c)
      import
      integer(ndslab_handle), value :: file
    end function
  end interface

contains

  ! Text for C. What is left out is empty.
  pure function c_text(text)
    character(*), intent(in), optional :: text
    character(kind=c_char, len=:), allocatable :: c_text
    c_text = c_null_char
    if (present(text)) c_text = trim(text)//c_null_char
  end function

  subroutine describe(d, type, lengths, cells)
    type(described), intent(out), target :: d
    character(*), intent(in) :: type
    integer(c_int64_t), intent(in) :: lengths(:)
    type(c_ptr), intent(in) :: cells
    d%type(:len(type) + 1) = transfer(c_text(type), d%type)
    d%shape(:size(lengths)) = max(lengths(size(lengths):1:-1), 0_c_int64_t) ! gfortran gives some empty arrays -1
    d%data = c_data(c_loc(d%type), size(lengths), c_loc(d%shape), cells)
  end subroutine

  function ndslab_message() result(text)
    character(:), allocatable :: text
    character(kind=c_char), pointer :: chars(:)
    call c_f_pointer(c_message(), chars, [c_strlen(c_message())])
    allocate (character(size(chars)) :: text)
    text = transfer(chars, text)
  end function

  integer function ndslab_open(location, object, options)
    character(*), intent(in) :: location
    integer(ndslab_handle), intent(out) :: object
    character(*), intent(in), optional :: options
    object = 0
    ndslab_open = c_open(c_text(location), c_text(options), object)
  end function

  integer function ndslab_shape(array, lengths)
    integer(ndslab_handle), intent(in) :: array
    integer(c_int64_t), allocatable, intent(out) :: lengths(:)
    type(c_info) :: info
    ndslab_shape = c_get_info(array, info)
    if (ndslab_shape == 0) lengths = info%shape(info%rank:1:-1)
  end function

  ! A mistake in the program itself, of the kind that a compiler's own checks would stop at.
  subroutine require(holds, problem)
    logical, intent(in) :: holds
    character(*), intent(in) :: problem
    if (.not. holds) error stop problem
  end subroutine

  integer function read_into(array, type, lengths, cells, cell_size, start) result(status)
    integer(ndslab_handle), intent(in) :: array
    character(*), intent(in) :: type
    integer(c_int64_t), intent(in) :: lengths(:)
    type(c_ptr), intent(in) :: cells
    integer, intent(in) :: cell_size
    integer(c_int64_t), intent(in), optional :: start(:)
    integer(c_int64_t), allocatable :: stored(:)
    integer(c_int64_t) :: ranges(3, size(lengths))
    status = ndslab_shape(array, stored)
    if (status /= 0) return
    call require(size(stored) == size(lengths), "ndslab_read: the arrays differ in rank; see ndslab_shape")
    ranges(1, :) = 0
    ranges(2, :) = lengths(size(lengths):1:-1)
    ranges(3, :) = 1
    if (present(start)) then
      call require(size(start) == size(lengths), "ndslab_read: start needs one index for each dimension")
      ranges(1, :) = start(size(start):1:-1) - 1
    else
      call require(all(stored == lengths), "ndslab_read: the arrays differ in shape; see ndslab_shape, or give a start")
    end if
    status = c_read(array, ranges, c_text(type), cells, int(product(lengths)*cell_size, c_size_t), c_null_ptr)
  end function

  integer function set_attr_to(file, path, name, value)
    integer(ndslab_handle), intent(in) :: file
    character(*), intent(in) :: path, name
    type(c_data), intent(in) :: value
    character(kind=c_char), target :: chars(len_trim(name) + 1)
    chars = transfer(c_text(name), chars)
    set_attr_to = c_set_attrs(file, c_text(path), c_attr(c_loc(chars), value), 1_c_size_t)
  end function

  integer function set_text_attr(file, path, name, value)
    integer(ndslab_handle), intent(in) :: file
    character(*), intent(in) :: path, name, value
    character(kind=c_char), target :: chars(len_trim(value) + 1)
    integer(c_int64_t), target :: span(2)
    type(described), target :: d
    chars = transfer(c_text(value), chars)
    span = [0, len_trim(value)]
    call describe(d, "str", span(:0), c_loc(span))
    d%data%heap = c_loc(chars)
    d%data%heap_size = span(2)
    set_text_attr = set_attr_to(file, path, name, d%data)
  end function

  integer function ndslab_collective_group(file, path)
    integer(ndslab_handle), intent(in) :: file
    character(*), intent(in) :: path
    ndslab_collective_group = c_group(file, c_text(path))
  end function

  integer function ndslab_collective_link(file, path, kind, target, other_file)
    integer(ndslab_handle), intent(in) :: file
    character(*), intent(in) :: path, kind, target
    character(*), intent(in), optional :: other_file
    ndslab_collective_link = c_link(file, c_text(path), c_text(kind), c_text(target), c_text(other_file))
  end function

  integer function ndslab_collective_remove(file, path)
    integer(ndslab_handle), intent(in) :: file
    character(*), intent(in) :: path
    ndslab_collective_remove = c_remove(file, c_text(path))
  end function

  integer function ndslab_collective_abort(file, reason)
    integer(ndslab_handle), intent(in) :: file
    character(*), intent(in) :: reason
    ndslab_collective_abort = c_abort(file, c_text(reason))
  end function
end module

module ndslab_int8
#define CELL integer(c_int8_t)
#define CELL_NAME "int8"
#include "ndslab_typed.inc"
end module

module ndslab_int16
#define CELL integer(c_int16_t)
#define CELL_NAME "int16"
#include "ndslab_typed.inc"
end module

module ndslab_int32
#define CELL integer(c_int32_t)
#define CELL_NAME "int32"
#include "ndslab_typed.inc"
end module

module ndslab_int64
#define CELL integer(c_int64_t)
#define CELL_NAME "int64"
#include "ndslab_typed.inc"
end module

module ndslab_float32
#define CELL real(c_float)
#define CELL_NAME "float32"
#include "ndslab_typed.inc"
end module

module ndslab_float64
#define CELL real(c_double)
#define CELL_NAME "float64"
#include "ndslab_typed.inc"
end module

module ndslab_complex64
#define CELL complex(c_float_complex)
#define CELL_NAME "complex64"
#include "ndslab_typed.inc"
end module

module ndslab_complex128
#define CELL complex(c_double_complex)
#define CELL_NAME "complex128"
#include "ndslab_typed.inc"
end module

module ndslab
  use ndslab_core, only: set_text_attr, ndslab_handle, ndslab_message, ndslab_open, ndslab_shape, ndslab_close, &
    ndslab_collective_group, ndslab_collective_link, ndslab_collective_remove, &
    ndslab_collective_flush, ndslab_collective_commit, ndslab_collective_abort
  use ndslab_int8
  use ndslab_int16
  use ndslab_int32
  use ndslab_int64
  use ndslab_float32
  use ndslab_float64
  use ndslab_complex64
  use ndslab_complex128
  private :: set_text_attr

  interface ndslab_collective_set_attr
    module procedure set_text_attr
  end interface
end module
