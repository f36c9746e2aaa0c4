! Half of a job that hangs, with atmosphere.py. The argument is the rank that never comes.
program ocean
  use mpi
  implicit none
  integer :: rank, missing, error
  character(8) :: word

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call get_command_argument(1, word)
  read (word, *) missing
  if (rank == missing) call converge()
  call MPI_Barrier(MPI_COMM_WORLD, error) ! the others wait here
  call MPI_Finalize(error)
contains
  subroutine converge()
    real, volatile :: residual

    residual = 1
    do while (residual > 0.5); residual = 1; end do ! stuck here
  end subroutine
end program
