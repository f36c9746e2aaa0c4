"""Seeded random traffic: writes the scripts that tests/workloads/mpi/traffic.* follow, and works
out from their logs what `messages` must hold."""

import random
from collections import Counter, defaultdict
from typing import NamedTuple

SEND, BSEND, ISEND, ISSEND, START_SEND, RECV, IRECV, MRECV, START_RECV, CANCEL = range(10)
SENDRECV, BARRIER, PCONTROL, RENEW, DRAIN = range(10, 15)
WORLD, DUP, REVERSED, INTER = range(4)
ANY, NONE = -1, -2
RANKS = 4
INTS = 32

# The call that posts each action up to SENDRECV, and the calls that a DRAIN can use.
POSTS = "Send Bsend Isend Issend Start Recv Irecv Mrecv Start Irecv Sendrecv".split()
DRAINS = "Wait Waitall Waitany Waitsome Test Testall Testany Testsome".split()
# Where the library has large counts, mpi4py uses them.
NAME = "replace(name, '_c', '')"
BLOCKING = {SEND, BSEND, RECV, MRECV, SENDRECV}


class Line(NamedTuple):
    action: int
    comm: int = 0
    peer: int = 0
    tag: int = 0
    count: int = 0
    is_pairs: int = 0  # the datatype is two ints
    source: int = 0


def rank_in(comm, world_rank):
    return {REVERSED: RANKS - 1 - world_rank, INTER: world_rank // 2}.get(comm, world_rank)


def receive(chance, comm, source, tag, action=None):
    is_pairs = chance.randrange(2)
    action = action or chance.choice([RECV, IRECV, IRECV, IRECV, MRECV, START_RECV])
    return Line(action, comm, source, tag, INTS >> is_pairs, is_pairs)


def patterns(chance, channels, has_own_tags):
    """(source, tag) for each receive, in an order in which no wildcard can starve a later one."""
    if has_own_tags:
        found = [chance.choice([(s, t), (s, t), (ANY, t), (s, ANY)]) for s, t in channels]
        return chance.sample(found, len(found))
    keeps_tag = chance.randrange(2)
    found = [
        chance.choice([(s, t), (ANY, t) if keeps_tag else (s, ANY), (ANY, ANY)])
        for s, t in channels
    ]
    return sorted(found, key=lambda pattern: pattern.count(ANY))


def add_messages(chance, scripts):
    has_own_tags = chance.randrange(2)
    expected = defaultdict(list)
    for _ in range(chance.randrange(20, 70)):
        comm, src, dst = chance.randrange(4), chance.randrange(RANKS), chance.randrange(RANKS)
        if comm == INTER and src % 2 == dst % 2:
            continue
        tag = src if has_own_tags else chance.randrange(2)
        action = chance.randrange(ISEND if src == dst else SEND, START_SEND + 1)
        size = chance.randint(2, INTS // 2), chance.randrange(2)
        scripts[src].append(Line(action, comm, rank_in(comm, dst), tag, *size))
        expected[dst, comm].append((rank_in(comm, src), tag))
    for (dst, comm), channels in expected.items():
        for source, tag in patterns(chance, channels, has_own_tags):
            scripts[dst].append(receive(chance, comm, source, tag))


def add_round(chance, scripts, paused_ranks):
    def maybe_toggle():
        for rank in paused_ranks:
            if chance.random() < 0.4:
                scripts[rank].append(Line(PCONTROL, count=chance.randrange(2)))

    # Nothing is under way, so these are cancelled for certain; but they are completed late.
    for script in scripts:
        if chance.random() < 0.5:
            source, tag = chance.randrange(-1, 2), chance.randrange(-1, 2)
            script.append(receive(chance, chance.randrange(4), source, tag, CANCEL))
        script.append(Line(chance.choice([SEND, ISEND, RECV, IRECV]), peer=NONE, count=2))
        script.append(Line(BARRIER))
    maybe_toggle()
    for rank, script in enumerate(scripts):
        source = (rank - 1) % RANKS if chance.randrange(2) else ANY
        script.append(Line(SENDRECV, WORLD, (rank + 1) % RANKS, 7, 3 + rank, 0, source))
    add_messages(chance, scripts)
    maybe_toggle()
    is_renewed = chance.random() < 0.2
    for script in scripts:
        script += [Line(DRAIN, count=chance.randrange(len(DRAINS))), Line(BARRIER)]
        script += [Line(RENEW)] * is_renewed


def write_scripts(folder, seed, rounds, paused_ranks=()):
    chance = random.Random(seed)
    scripts = [[] for _ in range(RANKS)]
    for _ in range(rounds):
        add_round(chance, scripts, paused_ranks)
    for rank, script in enumerate(scripts):
        text = "".join(" ".join(map(str, line)) + "\n" for line in script)
        (folder / f"script-{rank}").write_text(text)
    return scripts


def follow(report, rank, script, is_traced):
    """For each line's number: its event, and the name of the call that completed it. Either is
    None if it was not recorded."""
    names = ",".join(f"'MPI_{name}'" for name in POSTS)
    events = report.rows(
        f"SELECT event_id, {NAME} FROM events WHERE rank = ? AND {NAME} IN ({names}) ORDER BY 1",
        rank,
    )[::-1]
    posts, ends, waiting = {}, {}, []
    is_on = is_traced
    for number, line in enumerate(script, 1):
        if line.action == PCONTROL:
            is_on = is_traced and bool(line.count)
        elif line.action == DRAIN:
            ends.update((each, f"MPI_{DRAINS[line.count]}" if is_on else None) for each in waiting)
            waiting = []
        elif line.action <= SENDRECV:
            posts[number], ends[number] = events.pop() if is_on else (None, None)
            assert ends[number] in (None, f"MPI_{POSTS[line.action]}")
            waiting += [] if line.action in BLOCKING else [number]
    assert not events
    return posts, ends


def check(report, folder, scripts, traced_ranks=range(RANKS)):
    """Compares `messages` with the truth, and returns how many rows have 1 and 2 sides."""
    known = [follow(report, r, script, r in traced_ranks) for r, script in enumerate(scripts)]
    expected = []
    comms = {}
    for dst, (posts, ends) in enumerate(known):
        for text in (folder / f"truth-{dst}").read_text().splitlines():
            number, src, send_number = map(int, text.split())
            line = scripts[src][send_number - 1]
            send_event = known[src][0][send_number]
            send = (send_event, send_event and known[src][1][send_number])
            received = (ends[number] and posts[number], ends[number])
            if send_event or ends[number]:
                size = 4 * line.count << line.is_pairs
                expected.append((src, dst, line.tag, size, *send, *received))
            renewals = scripts[src][:send_number].count(Line(RENEW))
            comms[send_event] = (line.comm, renewals if line.comm == DUP else 0)
    found = report.rows(
        f"""SELECT src_rank, dst_rank, tag, bytes, send_event,
                  (SELECT {NAME} FROM events WHERE event_id = send_done_event), recv_post_event,
                  (SELECT {NAME} FROM events WHERE event_id = recv_event) FROM messages"""
    )
    assert Counter(found) == Counter(expected)
    sent = report.rows("SELECT send_event, comm_id FROM messages WHERE send_event IS NOT NULL")
    identities = {(comms[event], comm_id) for event, comm_id in sent}
    assert len(identities) == len(dict(identities)) == len({each for _, each in identities})
    return Counter(bool(row[4]) + bool(row[7]) for row in found)
