! traffic.c in Fortran.
#include "binding.inc"
program traffic
  USE_MPI
  integer, parameter :: send = 0, bsend = 1, isend = 2, issend = 3, start_send = 4, recv = 5, &
    irecv = 6, mrecv = 7, start_recv = 8, cancel = 9, sendrecv = 10, barrier = 11, &
    pcontrol = 12, renew = 13, slots = 256, ints = 32
  HANDLE(MPI_Comm) :: comms(0:3), half
  HANDLE(MPI_Datatype) :: types(0:1)
  HANDLE(MPI_Request) :: requests(slots)
  integer, volatile :: buffers(ints, slots)
  integer :: attached(262144), lines(slots), used = 0, line = 0, rank, script, truth, e
  integer :: action, comm, peer, tag, count, type, source

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  call MPI_Buffer_attach(attached, 4 * size(attached), e)
  types(0) = MPI_INTEGER
  call MPI_Type_contiguous(2, MPI_INTEGER, types(1), e)
  call MPI_Type_commit(types(1), e)
  comms(0) = MPI_COMM_WORLD
  call MPI_Comm_dup(MPI_COMM_WORLD, comms(1), e)
  call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, comms(2), e)
  call MPI_Comm_split(MPI_COMM_WORLD, mod(rank, 2), rank, half, e)
  call MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - mod(rank, 2), 99, comms(3), e)
  open (newunit=script, file='script-'//achar(48 + rank), action='read')
  open (newunit=truth, file='truth-'//achar(48 + rank), action='write')
  do
    read (script, *, iostat=e) action, comm, peer, tag, count, type, source
    if (e /= 0) exit
    line = line + 1
    select case (action)
    case (:sendrecv)
      call act(comms(comm), peer_of(peer), merge(MPI_ANY_TAG, tag, tag == -1), types(type))
    case (barrier)
      call MPI_Barrier(MPI_COMM_WORLD, e)
    case (pcontrol)
      call MPI_Pcontrol(count)
    case (renew)
      call MPI_Comm_free(comms(1), e)
      call MPI_Comm_dup(MPI_COMM_WORLD, comms(1), e)
    case default
      call complete(count)
      call log_truth()
    end select
  end do
  close (truth)
  call MPI_Finalize(e)

contains

  integer function peer_of(number)
    integer :: number
    peer_of = merge(MPI_ANY_SOURCE, merge(MPI_PROC_NULL, number, number == -2), number == -1)
  end function

  subroutine act(c, p, t, d)
    HANDLE(MPI_Comm) :: c
    HANDLE(MPI_Datatype) :: d
    HANDLE(MPI_Message) :: message
    integer :: p, t, sent(ints)

    used = used + 1
    requests(used) = MPI_REQUEST_NULL
    sent(1:2) = [rank, line]
    buffers(1:2, used) = [rank, merge(line, 0, action < recv)]
    lines(used) = merge(0, line, action < recv)
    select case (action)
    case (send)
      call MPI_Send(buffers(1, used), count, d, p, t, c, e)
    case (bsend)
      call MPI_Bsend(buffers(1, used), count, d, p, t, c, e)
    case (isend)
      call MPI_Isend(buffers(1, used), count, d, p, t, c, requests(used), e)
    case (issend)
      call MPI_Issend(buffers(1, used), count, d, p, t, c, requests(used), e)
    case (start_send)
      call MPI_Send_init(buffers(1, used), count, d, p, t, c, requests(used), e)
      call MPI_Start(requests(used), e)
    case (recv)
      call MPI_Recv(buffers(1, used), count, d, p, t, c, MPI_STATUS_IGNORE, e)
    case (irecv, cancel)
      call MPI_Irecv(buffers(1, used), count, d, p, t, c, requests(used), e)
      if (action == cancel) call MPI_Cancel(requests(used), e)
    case (mrecv)
      call MPI_Mprobe(p, t, c, message, MPI_STATUS_IGNORE, e)
      call MPI_Mrecv(buffers(1, used), count, d, message, MPI_STATUS_IGNORE, e)
    case (start_recv)
      call MPI_Recv_init(buffers(1, used), count, d, p, t, c, requests(used), e)
      call MPI_Start(requests(used), e)
    case default
      call MPI_Sendrecv(sent(1), count, d, p, t, buffers(1, used), ints, MPI_INTEGER, &
                        peer_of(source), t, c, MPI_STATUS_IGNORE, e)
    end select
  end subroutine

  subroutine complete(method)
    STATUS(status)
    STATUSES(statuses, slots)
    integer :: method, indices(slots), found, slot
    logical :: flag

    slot = 1
    do while (slot <= used)
      select case (method)
      case (0)
        call MPI_Wait(requests(used + 1 - slot), MPI_STATUS_IGNORE, e)
        slot = slot + 1
      case (1)
        call MPI_Waitall(used, requests, MPI_STATUSES_IGNORE, e)
        exit
      case (2)
        call MPI_Waitany(used, requests, found, status, e)
        if (found < 0) exit
      case (3)
        call MPI_Waitsome(used, requests, found, indices, MPI_STATUSES_IGNORE, e)
        if (found < 0) exit
      case (4)
        call MPI_Test(requests(slot), flag, status, e)
        if (flag) slot = slot + 1
      case (5)
        call MPI_Testall(used, requests, flag, statuses, e)
        if (flag) exit
      case (6)
        call MPI_Testany(used, requests, found, flag, MPI_STATUS_IGNORE, e)
        if (flag .and. found < 0) exit
      case default
        call MPI_Testsome(used, requests, found, indices, statuses, e)
        if (found < 0) exit
      end select
    end do
  end subroutine

  subroutine log_truth()
    integer :: slot

    do slot = 1, used
      if (requests(slot) /= MPI_REQUEST_NULL) call MPI_Request_free(requests(slot), e)
      if (lines(slot) /= 0 .and. buffers(2, slot) /= 0) write (truth, *) lines(slot), buffers(1:2, slot)
    end do
    used = 0
  end subroutine
end program
