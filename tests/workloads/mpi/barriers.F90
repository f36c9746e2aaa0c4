! Ten barriers, and calls that some bindings make without their C function, or with others beside it.
#include "binding.inc"
program barriers
  USE_MPI
  HANDLE(MPI_Comm) :: line
  HANDLE(MPI_Datatype) :: real8
  integer(kind=MPI_ADDRESS_KIND) :: bound
  integer :: turn, sent(1), received(2), e
  logical :: flag

  call MPI_Init(e)
  do turn = 1, 10
    call MPI_Barrier(MPI_COMM_WORLD, e) ! the site
  end do
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, bound, flag, e)
  call MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, real8, e)
  call MPI_Allgatherv(sent, 1, MPI_INTEGER, received, [1, 1], [0, 1], MPI_INTEGER, MPI_COMM_WORLD, e)
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, received, 1, MPI_INTEGER, MPI_COMM_WORLD, e)
  call MPI_Cart_create(MPI_COMM_WORLD, 1, [2], [.true.], .false., line, e)
  call MPI_Cart_rank(line, [1], turn, e)
  if (.not. flag .or. bound < 32767 .or. turn /= 1) stop 1
  call MPI_Finalize(e)
end program
