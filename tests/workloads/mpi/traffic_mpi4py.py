"""traffic.c in Python."""

from array import array

from mpi4py import MPI

SEND, BSEND, ISEND, ISSEND, START_SEND, RECV, IRECV, MRECV, START_RECV, CANCEL = range(10)
SENDRECV, BARRIER, PCONTROL, RENEW, DRAIN = range(10, 15)
INTS = 32
PEERS = {-1: MPI.ANY_SOURCE, -2: MPI.PROC_NULL}

world = MPI.COMM_WORLD
rank = world.rank
MPI.Attach_buffer(bytearray(1 << 20))
types = [MPI.INT, MPI.INT.Create_contiguous(2).Commit()]
comms = [world, world.Dup(), world.Split(0, -rank)]
comms.append(world.Split(rank % 2, rank).Create_intercomm(0, world, 1 - rank % 2, 99))


def act(line, action, comm, peer, tag, count, kind, source):
    """Returns the buffer and the request."""
    data = array("i", [rank, line if action < RECV else 0] + [0] * (INTS - 2))
    buffer = [data, count, kind]
    request = None
    if action == MRECV:
        comm.Mprobe(peer, tag).Recv(buffer)
    elif action == SENDRECV:
        sent = array("i", [rank, line] + [0] * (INTS - 2))
        comm.Sendrecv([sent, count, kind], peer, tag, data, source, tag)
    else:
        sends = [comm.Send, comm.Bsend, comm.Isend, comm.Issend, comm.Send_init]
        calls = [*sends, comm.Recv, comm.Irecv, None, comm.Recv_init, comm.Irecv]
        request = calls[action](buffer, peer, tag)
    if action in (START_SEND, START_RECV):
        request.Start()
    if action == CANCEL:
        request.Cancel()
    return data, request or MPI.Request()


def complete(method, requests):
    steps = [
        lambda: [each.Wait() for each in reversed(requests)] or True,
        lambda: MPI.Request.Waitall(requests) or True,
        lambda: MPI.Request.Waitany(requests) == MPI.UNDEFINED,
        lambda: MPI.Request.Waitsome(requests) is None,
        lambda: all(each.Test() for each in requests),
        lambda: MPI.Request.Testall(requests),
        lambda: MPI.Request.Testany(requests) == (MPI.UNDEFINED, True),
        lambda: MPI.Request.Testsome(requests) is None,
    ]
    while not steps[method]():
        pass
    for request in filter(None, requests):
        request.Free()


with open(f"script-{rank}") as script, open(f"truth-{rank}", "w") as truth:
    slots = []
    for line, text in enumerate(script, 1):
        action, comm, peer, tag, count, kind, source = map(int, text.split())
        if action == BARRIER:
            world.Barrier()
        elif action == PCONTROL:
            MPI.Pcontrol(count)
        elif action == RENEW:
            comms[1].Free()
            comms[1] = world.Dup()
        elif action == DRAIN:
            complete(count, [request for *_, request in slots])
            for posted, is_receive, data, _ in slots:
                if is_receive and data[1]:
                    print(posted, data[0], data[1], file=truth)
            slots = []
        else:
            peer, source = PEERS.get(peer, peer), PEERS.get(source, source)
            tag = MPI.ANY_TAG if tag == -1 else tag
            done = act(line, action, comms[comm], peer, tag, count, types[kind], source)
            slots.append((line, action >= RECV, *done))
