! A `do concurrent` is a loop and its mask a decision, though GCC puts both at the last line of the body.
! expect no_round: 1/5
! expect rounds: 4/5
! expect masked: 3/9
! lines: 15 22 29 not 16 30
module loops
  ! For the mask.
  type cell
    integer :: value = 1
  end type
contains
  subroutine no_round(a, n)
    integer :: n, i, a(n)
    ! The bounds are on this line.
    do concurrent (i = 1:n)
      a(i) = 1
    end do
  end
  subroutine rounds(a, n)
    integer :: n, i, a(n)
    do concurrent (i = 1:n)
      a(i) = 1
    end do
  end
  subroutine masked(a, n)
    integer :: n, i
    class(cell) :: a(n)
    ! No value is so large.
    do concurrent (i = 1:n, a(i)%value > 5)
      a(i)%value = 0
    end do
  end
end
program main
  use loops
  integer :: a(3) = 0
  type(cell) :: cells(3)
  call no_round(a, 0)
  call rounds(a, 3)
  call masked(cells, 3)
end
