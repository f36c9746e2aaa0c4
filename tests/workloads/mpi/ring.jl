# Passes arrays round a ring, and calls MPI as MPI.jl does: by ccall, with the library's path.
# Usage: julia ring.jl LIBRARY, of MPICH's ABI.
const LIBRARY = ARGS[1]
const WORLD, DOUBLE, STATUS_IGNORE = Cint(0x44000000), Cint(0x4c00080b), Ptr{Cvoid}(1)

rank, size = Ref{Cint}(), Ref{Cint}()
ccall((:MPI_Init, LIBRARY), Cint, (Ptr{Cvoid}, Ptr{Cvoid}), C_NULL, C_NULL)
ccall((:MPI_Comm_rank, LIBRARY), Cint, (Cint, Ref{Cint}), WORLD, rank)
ccall((:MPI_Comm_size, LIBRARY), Cint, (Cint, Ref{Cint}), WORLD, size)
received = zeros(16)
for tag in 1:5
    ccall((:MPI_Sendrecv, LIBRARY), Cint,
          (Ptr{Cdouble}, Cint, Cint, Cint, Cint, Ptr{Cdouble}, Cint, Cint, Cint, Cint, Cint, Ptr{Cvoid}),
          fill(rank[] + 1.0, 16), tag + rank[], DOUBLE, mod(rank[] + 1, size[]), tag,
          received, 16, DOUBLE, mod(rank[] - 1, size[]), tag, WORLD, STATUS_IGNORE)
end
write("sum-$(rank[])", string(sum(received)))
ccall((:MPI_Finalize, LIBRARY), Cint, ())
