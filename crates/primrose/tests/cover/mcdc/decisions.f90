! As in decisions.c. A test is one condition. This one has several branches, and so no text.
! //= [ -+] [i > 2 ++]
subroutine joined(a, b, n)
  integer :: a, b, n, i
  if (a > 0 .and. b > 0) then
    n = 0
  end if
  do i = 1, 2
    n = n + i
  end do
end subroutine

program main
  integer :: n = 0
  call joined(1, 0, n)
end program
