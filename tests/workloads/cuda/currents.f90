! The ocean of a coupled model: currents STEPS SWEEPS. A step has a short kernel, and one whose time
! grows with SWEEPS. It prints the nanoseconds of all steps.
program currents
  implicit none
  include 'mpif.h'
  integer, parameter :: cells = 2**20
  real(8), allocatable :: height(:)
  real(8) :: start, flux
  integer :: step, error

  call MPI_Init(error)
  allocate(height(cells), source=1d0)
  !$acc data copy(height)
  call mix(height)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  start = MPI_Wtime()
  do step = 1, argument(1)
    call mix(height)
    call advect(height, argument(2))
    flux = step
    call MPI_Allreduce(MPI_IN_PLACE, flux, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  end do
  print '(i0)', int(1d9 * (MPI_Wtime() - start), 8)
  !$acc end data
  call MPI_Finalize(error)

contains

  integer function argument(place)
    integer, intent(in) :: place
    character(16) :: word

    call get_command_argument(place, word)
    read (word, *) argument
  end function
end program

subroutine mix(height)
  real(8), intent(inout) :: height(2**20)

  !$acc parallel loop present(height)
  do i = 1, size(height)
    height(i) = height(i) / 2 + 1
  end do
end subroutine

subroutine advect(height, sweeps)
  real(8), intent(inout) :: height(2**20)
  integer, intent(in) :: sweeps
  real(8) :: level

  !$acc parallel loop gang vector present(height) private(level)
  do i = 1, size(height)
    level = height(i)
    !$acc loop seq
    do k = 1, sweeps
      level = level * 0.999d0 + 1d-3
    end do
    height(i) = level
  end do
end subroutine
