module transfer
  use mpi
contains
  subroutine meet()
    integer :: error
    call MPI_Barrier(MPI_COMM_WORLD, error) ! meet
  end subroutine
end module

subroutine advance()
  use transfer
  call meet()
end subroutine

program ocean
  use mpi
  integer :: error
  call MPI_Init(error)
  call advance()
  call MPI_Finalize(error)
end program
