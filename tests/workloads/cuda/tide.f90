! Three steps of one OpenACC kernel, inside a data region.
program tide
  implicit none
  real(8) :: height(4096)
  integer :: step, cell

  height = 0
  !$acc data copy(height)
  do step = 1, 3
    !$acc parallel loop present(height)
    do cell = 1, size(height)
      height(cell) = height(cell) + step
    end do
  end do
  !$acc end data
  print '(f0.1)', height(1)
end program
