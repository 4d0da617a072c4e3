! Array descriptors, optional arguments, logicals and strings.
subroutine smooth(a, n, scale, name)
  integer, intent(in) :: n
  real, intent(inout) :: a(:, :)
  real, optional :: scale
  character(*) :: name
  logical :: large
  large = n > 3 .and. name == 'wide'
  do i = 1, n
    if (large .or. modulo(i, 3) == 1) a(i, 2) = max(a(i, 1), 0.0)
  end do
  if (present(scale)) a = a * scale
  select case (n)
  case (:0)
    print *, name
  end select
end subroutine
