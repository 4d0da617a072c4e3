! As `escapes.c`, by the ways that Fortran adds.
module shared
  integer :: hits = 0
contains
  subroutine absent(x)
    integer, optional :: x
    if (.not. present(x)) hits = hits + 1
  end subroutine

  subroutine overlaid()
    integer :: a, b
    equivalence (a, b)
    a = 0
    b = 1
    if (a == 1) hits = hits + 1
  end subroutine

  subroutine hosted()
    integer :: n
    n = 0
    call set()
    if (n == 1) hits = hits + 1
  contains
    subroutine set()
      n = 1
    end subroutine
  end subroutine

  subroutine looked_up(i)
    integer, parameter :: table(-1:1) = [0, 0, 7]
    if (table(i) == 7) hits = hits + 1
  end subroutine
end module

program escapes
  use shared
  call absent()
  call overlaid()
  call hosted()
  call looked_up(1)
  if (hits /= 4) stop 1
end program
