! The calls that take an array, for one type. ndslab.F90 includes this once for each.
  use ndslab_core
  implicit none
  private
  public :: ndslab_read, ndslab_save, ndslab_collective_write, ndslab_collective_write_block, &
    ndslab_collective_append, ndslab_collective_set_attr

  interface ndslab_read
    module procedure read_cells
  end interface
  interface ndslab_save
    module procedure save_cells
  end interface
  interface ndslab_collective_write
    module procedure write_rows
  end interface
  interface ndslab_collective_write_block
    module procedure write_block
  end interface
  interface ndslab_collective_append
    module procedure append_rows
  end interface
  interface ndslab_collective_set_attr
    module procedure set_attr
  end interface

contains

  integer function read_cells(array, cells, start)
    integer(ndslab_handle), intent(in) :: array
    CELL, intent(inout), target, contiguous :: cells(..)
    integer(c_int64_t), intent(in), optional :: start(:)
    read_cells = read_into(array, CELL_NAME, shape(cells, c_int64_t), c_loc(cells), storage_size(cells)/8, start)
  end function

  integer function save_cells(location, cells, options)
    character(*), intent(in) :: location
    CELL, intent(in), target, contiguous :: cells(..)
    character(*), intent(in), optional :: options
    type(described), target :: d
    call describe(d, CELL_NAME, shape(cells, c_int64_t), c_loc(cells))
    save_cells = c_save(c_text(location), d%data, c_null_ptr, c_text(options))
  end function

  integer function write_rows(file, path, cells, options, root)
    integer(ndslab_handle), intent(in) :: file
    character(*), intent(in) :: path
    CELL, intent(in), target, contiguous :: cells(..)
    character(*), intent(in), optional :: options
    integer, intent(in), optional :: root
    type(described), target :: d
    integer(c_int) :: from
    from = -1
    if (present(root)) from = root
    call describe(d, CELL_NAME, shape(cells, c_int64_t), c_loc(cells))
    write_rows = c_write(file, c_text(path), from, d%data, c_null_ptr, c_text(options))
  end function

  integer function write_block(file, path, cells, lengths, start, options)
    integer(ndslab_handle), intent(in) :: file
    character(*), intent(in) :: path
    CELL, intent(in), target, contiguous :: cells(..)
    integer(c_int64_t), intent(in) :: lengths(:), start(:)
    character(*), intent(in), optional :: options
    type(described), target :: d
    integer :: n
    n = size(lengths)
    call require(size(start) == n, "ndslab_collective_write_block: start needs one index for each dimension")
    call describe(d, CELL_NAME, shape(cells, c_int64_t), c_loc(cells))
    write_block = c_write_block(file, c_text(path), n, lengths(n:1:-1), start(n:1:-1) - 1, d%data, c_null_ptr, &
                                c_text(options))
  end function

  integer function append_rows(file, path, cells, options)
    integer(ndslab_handle), intent(in) :: file
    character(*), intent(in) :: path
    CELL, intent(in), target, contiguous :: cells(..)
    character(*), intent(in), optional :: options
    type(described), target :: d
    call describe(d, CELL_NAME, shape(cells, c_int64_t), c_loc(cells))
    append_rows = c_append(file, c_text(path), d%data, c_null_ptr, c_text(options))
  end function

  integer function set_attr(file, path, name, cells)
    integer(ndslab_handle), intent(in) :: file
    character(*), intent(in) :: path, name
    CELL, intent(in), target, contiguous :: cells(..)
    type(described), target :: d
    call describe(d, CELL_NAME, shape(cells, c_int64_t), c_loc(cells))
    set_attr = set_attr_to(file, path, name, d%data)
  end function
#undef CELL
#undef CELL_NAME
