! expect classify: 2/3
! expect both: 1/2
module numbers
contains
  integer function classify(x)
    integer, intent(in) :: x
    if (x < 0) then
      classify = -1
    else if (x > 0) then
      classify = 1
    else
      classify = 0
    end if
  end function
  integer function both(x, y)
    integer, intent(in) :: x, y
    both = 0
    if (x > 0 .and. y > 0) both = 1
  end function
end module
program main
  use numbers
  if (classify(-4) + classify(4) + both(1, 0) /= 0) stop 1
end program
