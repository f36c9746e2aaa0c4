/* Lets one Fortran source use any binding: -DBINDING=77, 90 or 2008. */
#if BINDING == 2008
#define USE_MPI use mpi_f08
#define HANDLE(kind) type(kind)
#define STATUS(name) type(MPI_Status) :: name
#define STATUSES(name, count) type(MPI_Status) :: name(count)
#else
#if BINDING == 90
#define USE_MPI use mpi
#else
#define USE_MPI include 'mpif.h'
#endif
#define HANDLE(kind) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define STATUSES(name, count) integer :: name(MPI_STATUS_SIZE, count)
#endif
