#include "display/index/piece.h"

enum {
	IS_AGGREGATE = 1,
	IS_OPEN = 2,
	IS_FOLDED = 4,
	HAS_VALUES = 8,
	FLAG_BITS = 4,
};

void piece_encode(byte_list *page, struct piece_base *base, const struct piece *piece)
{
	bytes_add_varint(page, (uint64_t)piece->name_id << FLAG_BITS |
				       (piece->events > 1 ? IS_AGGREGATE : 0) |
				       (piece->is_open ? IS_OPEN : 0) |
				       (piece->folded ? IS_FOLDED : 0) |
				       (piece->has_values ? HAS_VALUES : 0));
	bytes_add_varint(page, (uint64_t)(piece->start - base->end));
	bytes_add_varint(page, (uint64_t)(piece->end - piece->start));
	base->end = piece->end;
	if (piece->events > 1) {
		bytes_add_varint(page, (uint64_t)piece->events);
		bytes_add_varint(page, (uint64_t)piece->busy_ns);
	} else {
		bytes_add_varint(page, zigzag(piece->event_id - base->event_id));
		base->event_id = piece->event_id;
	}
	if (piece->folded)
		bytes_add_varint(page, (uint64_t)piece->folded);
	if (piece->has_values) {
		bytes_add(page, &piece->low, sizeof(piece->low));
		bytes_add(page, &piece->high, sizeof(piece->high));
	}
}

static double take_real(const uint8_t **next, const uint8_t *end)
{
	double value = 0;

	if (end - *next >= (long)sizeof(value)) {
		memcpy(&value, *next, sizeof(value));
		*next += sizeof(value);
	}
	return value;
}

void piece_decode(const uint8_t **next, const uint8_t *end, struct piece_base *base,
		  struct piece *piece)
{
	uint64_t head = bytes_take_varint(next, end);

	*piece = (struct piece){.name_id = (int64_t)(head >> FLAG_BITS),
				.events = 1,
				.is_open = head & IS_OPEN,
				.has_values = head & HAS_VALUES};
	piece->start = base->end + (int64_t)bytes_take_varint(next, end);
	piece->busy_ns = (int64_t)bytes_take_varint(next, end);
	piece->end = base->end = piece->start + piece->busy_ns;
	if (head & IS_AGGREGATE) {
		piece->events = (int64_t)bytes_take_varint(next, end);
		piece->busy_ns = (int64_t)bytes_take_varint(next, end);
	} else {
		piece->event_id = base->event_id += unzigzag(bytes_take_varint(next, end));
	}
	if (head & IS_FOLDED) {
		piece->folded = (int64_t)bytes_take_varint(next, end);
		piece->busy_ns = piece_event_ns(piece);
	}
	if (head & HAS_VALUES) {
		piece->low = take_real(next, end);
		piece->high = take_real(next, end);
	}
}

/* A name that is not among the shares takes the place of the least. */
static void count_share(struct coarsener *coarsener, const struct piece *piece)
{
	struct name_share *share = coarsener->shares;

	for (int index = 0; index < AGGREGATE_NAMES; index++) {
		if (coarsener->shares[index].name_id == piece->name_id) {
			coarsener->shares[index].busy_ns += piece->busy_ns + 1;
			return;
		}
		if (coarsener->shares[index].busy_ns < share->busy_ns)
			share = &coarsener->shares[index];
	}
	*share = (struct name_share){piece->name_id, piece->busy_ns + 1};
}

int coarsener_flush(struct coarsener *coarsener)
{
	struct piece *aggregate = &coarsener->aggregate;
	int64_t most_ns = 0;

	if (!aggregate->events)
		return 0;
	for (int index = 0; index < AGGREGATE_NAMES; index++) {
		if (coarsener->shares[index].busy_ns > most_ns) {
			most_ns = coarsener->shares[index].busy_ns;
			aggregate->name_id = coarsener->shares[index].name_id;
		}
	}

	int result = coarsener->sink.take(coarsener->sink.context, aggregate);

	aggregate->events = 0;
	return result;
}

static void join(struct piece *aggregate, const struct piece *piece)
{
	aggregate->end = piece->end;
	aggregate->events += piece->events;
	aggregate->busy_ns += piece->busy_ns;
	aggregate->event_id = aggregate->folded = 0;
	aggregate->is_open |= piece->is_open;
	if (piece->low < aggregate->low)
		aggregate->low = piece->low;
	if (piece->high > aggregate->high)
		aggregate->high = piece->high;
}

int coarsener_take(void *context, const struct piece *piece)
{
	struct coarsener *coarsener = context;
	struct piece *aggregate = &coarsener->aggregate;
	bool is_long = (piece->end - piece->start) >> coarsener->shift;

	if (!is_long && aggregate->events &&
	    piece->start >> coarsener->shift == aggregate->start >> coarsener->shift) {
		join(aggregate, piece);
		count_share(coarsener, piece);
		return 0;
	}

	int result = coarsener_flush(coarsener);

	if (result || is_long)
		return result ? result : coarsener->sink.take(coarsener->sink.context, piece);
	*aggregate = *piece;
	memset(coarsener->shares, 0, sizeof(coarsener->shares));
	coarsener->shares[0] = (struct name_share){piece->name_id, piece->busy_ns + 1};
	return 0;
}
