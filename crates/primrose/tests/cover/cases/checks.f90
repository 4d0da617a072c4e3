! options: -fcheck=all -Wno-uninitialized -Wno-maybe-uninitialized -Wno-unused-dummy-argument
! Run-time checks add no path and no line, though GCC puts them at the expressions that they check.
! expect several: 1/1
! expect nested: 1/1
! expect passes_on: 1/1
! expect decides: 2/2
! every line ran
module checked
contains
  subroutine several(a, b, names, n)
    integer :: n, i, a(n), b(n)
    character(4) :: names(n)
    forall (i = 1:n)
      a(i) = b(i)
      b(i) = 0
      names(i)(1:i) = 'a'
    end forall
  end
  subroutine nested(a, n)
    integer :: n, i, j, a(n, n)
    forall (i = 1:n, a(i, 1) >= 0)
      forall (j = 1:i) a(i, j) = a(j, i)
      where (a(i, :) > 0)
        a(i, :) = 1
      elsewhere
        a(i, :) = 2
      end where
    end forall
  end
  subroutine takes(a)
    integer, optional :: a(*)
  end
  subroutine passes_on(a)
    integer, optional :: a(:)
    call takes(a)
  end
  subroutine decides(a, n)
    integer :: n, a(:)
    if (a(n) > 0) a(n) = 0
  end
end
program main
  use checked
  integer :: a(3) = 0, b(3) = [1, 0, 0], square(3, 3) = 0
  character(4) :: names(3)
  call several(a, b, names, 3)
  call nested(square, 3)
  call passes_on()
  call passes_on(a)
  call decides(a, 1)
  call decides(a, 1)
end
