! options: -Wno-uninitialized -Wno-maybe-uninitialized
! What gfortran makes of arrays, strings and allocation adds no path.
! expect straight: 1/1
! expect decides: 3/5
! expect unit_step: 5/5
! expect any_step: 5/5
! every line ran
module cells
  ! GCC writes a procedure that copies this type, and nothing calls it.
  type cell
    integer :: value = 1
  end type
contains
  subroutine clear(own)
    class(cell) :: own
    own%value = 0
  end
end module
subroutine straight(a, n, text)
  integer :: n, status
  real :: a(n)
  real, allocatable :: b(:), c(:, :)
  character(*) :: text
  character(:), allocatable :: copy
  allocate(b(n), c(2, n))
  b = a * 2
  c = 0
  c(1, :) = merge(a, b, a > 1)
  a = a + maxval(b) + sum(c) + dot_product(a, b)
  b = [a, a]
  text = 'ab'
  copy = trim(text) // 'c'
  write (text, '(i1)') min(count(a > 0), len(copy))
  deallocate(c, stat=status)
end
subroutine decides(a, n)
  integer :: n
  real :: a(n)
  real, allocatable :: b(:)
  b = a
  if (any(b > 100)) return
  if (all(b > 0)) a = 0
  if (n > 0) continue
  if (sum(a) > 5) a(1) = 1
end
subroutine unit_step(n, total)
  integer :: n, total, i
  do i = 1, n
    total = total + i
  end do
end
subroutine any_step(n, step, total)
  integer :: n, step, total, i
  do i = 1, n, step
    total = total + i
  end do
end
program main
  use cells
  type(cell) :: own
  real :: a(3) = [1, 2, 3]
  character(4) :: text
  integer :: total = 0
  call clear(own)
  call straight(a, 3, text)
  a = 1
  call decides(a, 3)
  a = 200
  call decides(a, 3)
  a = [-1, 7, 7]
  call decides(a, 3)
  call unit_step(0, total)
  call unit_step(3, total)
  call any_step(0, 2, total)
  call any_step(9, 2, total)
end
