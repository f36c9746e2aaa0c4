/* The tables from handles to communicators, windows and files. */
#include "mpi/comm.h"

#include "mpi/channel.h"
#include "mpi/event.h"

struct comm comm_world = {.number = COMM_WORLD, .references = 1};
word comm_world_handle = UINTPTR_MAX;

static struct comm nowhere = {.number = RECORD_NULL, .references = 1, .is_uncounted = true};
static struct word_table tables[OBJECT_KINDS];
static struct pool pool;
static _Atomic int64_t last_number;

/* A file's handle is a pointer in every ABI. */
static word key_of(enum object_kind kind, word handle)
{
	return kind == OBJECT_FILE ? handle : handle_of(handle);
}

word comm_handle_at(enum object_kind kind, word address)
{
	return kind == OBJECT_FILE ? *(const word *)word_pointer(address) : handle_at(address);
}

OUT_OF_LINE void comm_destroy(struct comm *comm)
{
	channels_free(comm);
	table_free(&comm->lock_epochs);
	pool_give(&pool, comm);
}

void comm_record(const struct comm *comm, struct lineage lineage)
{
	static const char *const objects[] = {"communicator", "window", "file"};

	trace_core_record(FACT_MPI_COMM(.comm = comm->number, .parent = lineage.parent,
					.key = (int64_t)lineage.key, .link = lineage.link,
					.side = lineage.side, .comm_rank = comm->rank,
					.size = comm->size, .remote_size = comm->remote_size,
					.local_group = comm->local_group,
					.remote_group = comm->remote_group,
					.object = objects[comm->kind], .made_by = lineage.made_by));
}

static OUT_OF_LINE struct comm *add(word handle, const struct comm *shape, struct lineage lineage)
{
	struct word_table *table = &tables[shape->kind];
	word key = key_of(shape->kind, handle);
	struct comm fresh = {
		.number = ++last_number,
		.kind = shape->kind,
		.rank = shape->rank,
		.size = shape->size,
		.remote_size = shape->remote_size,
		.local_group = shape->local_group,
		.remote_group = shape->remote_group,
		.references = 1,
	};

	comm_record(&fresh, lineage);
	state_lock();

	/* An older one is still here if the thread that freed it has not yet said so. */
	struct comm *older = table_find(table, key);
	struct comm *comm = pool_take(&pool, sizeof(*comm));

	if (older) {
		table_remove(table, key);
		comm_release(older);
	}
	if (comm)
		*comm = fresh;
	if (comm && !table_set(table, key, comm)) {
		pool_give(&pool, comm);
		comm = NULL;
	}
	state_unlock();
	if (!comm)
		note_no_memory();
	return comm ? comm : &nowhere;
}

int64_t comm_add(word handle, const struct comm *shape, struct lineage lineage)
{
	return add(handle, shape, lineage)->number;
}

void comm_remove(struct comm *comm, word handle)
{
	struct word_table *table = &tables[comm->kind];

	state_lock();
	if (table_find(table, key_of(comm->kind, handle)) == comm) {
		table_remove(table, key_of(comm->kind, handle));
		comm_release(comm);
	}
	state_unlock();
}

struct comm *comm_find_object(enum object_kind kind, word handle)
{
	word key = key_of(kind, handle);

	state_lock();

	struct comm *comm = table_find(&tables[kind], key);

	state_unlock();
	if (likely(comm))
		return comm;
	if (!key || key == mpi.comm_null || !library_is_running())
		return &nowhere;
	/* It comes from an extension of the library, or is no handle at all. Asking MPI about it
	 * could end the job, so its members stay unknown. */
	return add(handle, &(struct comm){.kind = kind},
		   (struct lineage){.parent = RECORD_NULL, .link = RECORD_NULL});
}
