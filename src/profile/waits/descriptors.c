#include "profile/waits/descriptors.h"

/* Higher descriptors, and older connections, are not followed. */
enum { DESCRIPTOR_LIMIT = 1 << 16, MOST_UNACCEPTED = 4096 };
enum { DUPLICATE = 0, DUPLICATE_CLOSE_ON_EXEC = 1030, ONLY_ON_EXEC = 4 };

const descriptor_list *descriptors_of(const struct descriptors *descriptors, int32_t pid)
{
	return table_pointer(&descriptors->by_process, pid, 0);
}

struct known_fd descriptor_at(const struct descriptors *descriptors, int32_t pid, uint32_t fd)
{
	const descriptor_list *list = descriptors_of(descriptors, pid);
	return list && fd < list->count ? list->items[fd] : (struct known_fd){ 0 };
}

/* The epoll's descriptor, and the event's data. */
static uint64_t epoll_key_of(const struct system_call *call)
{
	return detail_pair(detail_first(call->detail), call->arguments[0] + 1);
}

struct known_fd descriptor_in_epoll(const struct descriptors *descriptors, int32_t pid,
				    const struct system_call *call)
{
	return descriptor_at(descriptors, pid,
			     table_number(&descriptors->in_epolls, epoll_key_of(call), pid) - 1);
}

/* NULL past the limit, or when out of memory. */
static struct known_fd *make_room(struct descriptors *descriptors, int32_t pid, uint32_t fd)
{
	descriptor_list *list = table_pointer(&descriptors->by_process, pid, 0);
	if (fd >= DESCRIPTOR_LIMIT)
		return NULL;

	if (!list) {
		list = calloc(1, sizeof(*list));
		struct table_entry *entry =
			list ? table_insert(&descriptors->by_process, pid, 0) : NULL;
		if (!entry) {
			free(list);
			descriptors->failed = true;
			return NULL;
		}
		entry->pointer = list;
	}
	if (vec_extend_to(list, fd + 1))
		return &list->items[fd];
	descriptors->failed = true;
	return NULL;
}

static void leave_epoll(struct descriptors *descriptors, int32_t pid, uint32_t fd)
{
	uint64_t key = descriptor_at(descriptors, pid, fd).epoll_key;
	if (key && table_number(&descriptors->in_epolls, key, pid) == fd + 1ULL)
		table_remove(&descriptors->in_epolls, key, pid);
}

static void set(struct descriptors *descriptors, int32_t pid, uint32_t fd, struct known_fd value)
{
	struct known_fd *place = make_room(descriptors, pid, fd);
	if (!place)
		return;
	leave_epoll(descriptors, pid, fd);
	*place = value;
	place->epoll_key = 0;
}

static void close_from(struct descriptors *descriptors, int32_t pid, uint32_t first, uint32_t last)
{
	const descriptor_list *list = descriptors_of(descriptors, pid);
	for (uint32_t fd = first; list && fd < list->count && fd <= last; fd++)
		set(descriptors, pid, fd, (struct known_fd){ 0 });
}

static void forget_process(struct descriptors *descriptors, int32_t pid)
{
	descriptor_list *list = table_pointer(&descriptors->by_process, pid, 0);
	if (!list)
		return;
	close_from(descriptors, pid, 0, UINT32_MAX);
	table_remove(&descriptors->by_process, pid, 0);
	vec_free(list);
	free(list);
}

void descriptors_fork(struct descriptors *descriptors, int32_t parent, int32_t child)
{
	forget_process(descriptors, child);
	const descriptor_list *list = descriptors_of(descriptors, parent);
	for (size_t fd = list ? list->count : 0; fd--;)
		if (list->items[fd].reason)
			set(descriptors, child, fd, list->items[fd]);
}

static void join_epoll(struct descriptors *descriptors, int32_t pid, const struct system_call *call)
{
	uint32_t fd = call->arguments[2];
	struct known_fd *place = make_room(descriptors, pid, fd);
	if (!place)
		return;

	leave_epoll(descriptors, pid, fd);
	place->epoll_key = epoll_key_of(call);
	struct table_entry *entry = table_insert(&descriptors->in_epolls, place->epoll_key, pid);
	if (entry)
		entry->number = fd + 1ULL;
	descriptors->failed |= !entry;
}

/* Gives the first of two. */
static uint64_t new_channels(struct descriptors *descriptors)
{
	return (descriptors->channels += 2) - 1;
}

static void drop_connection(struct descriptors *descriptors,
			    struct unaccepted_connection *connection)
{
	memmove(connection, connection + 1,
		(vec_last(&descriptors->connections) - connection) * sizeof(*connection));
	descriptors->connections.count--;
}

static void connect_to(struct descriptors *descriptors, int32_t pid, const struct system_call *call)
{
	struct unaccepted_connection made = { .address = channel_of_address(call->detail),
					      .channel = new_channels(descriptors),
					      .made_by = system_call_real_end(call) };

	if (descriptors->connections.count == MOST_UNACCEPTED)
		drop_connection(descriptors, descriptors->connections.items);
	/* Of two at once, either may be accepted first. */
	vec_for_each(other, &descriptors->connections)
		if (other->address == made.address && other->made_by > call->real_start)
			other->is_doubtful = made.is_doubtful = true;
	descriptors->failed |= !vec_push(&descriptors->connections, made);
	set(descriptors, pid, call->arguments[0],
	    (struct known_fd){ .reads = made.channel,
			       .writes = made.channel + 1,
			       .reason = HIND_WAIT_SOCKET,
			       .is_doubtful = made.is_doubtful });
}

static void accept_from(struct descriptors *descriptors, int32_t pid,
			const struct system_call *call)
{
	uint64_t address = descriptor_at(descriptors, pid, call->arguments[0]).reads;
	struct known_fd accepted = { .reason = HIND_WAIT_SOCKET };

	vec_for_each(connection, &descriptors->connections) {
		if (connection->address != address)
			continue;
		accepted.reads = connection->channel + 1;
		accepted.writes = connection->channel;
		accepted.is_doubtful = connection->is_doubtful;
		drop_connection(descriptors, connection);
		break;
	}
	set(descriptors, pid, call->result, accepted);
}

/* What came to the address before went to somebody else. */
static void bind_to(struct descriptors *descriptors, int32_t pid, const struct system_call *call)
{
	struct known_fd *socket = make_room(descriptors, pid, call->arguments[0]);
	if (!socket || socket->reason != HIND_WAIT_SOCKET || socket->reads)
		return;
	socket->reads = channel_of_address(call->detail);
	for (size_t i = descriptors->connections.count; i--;)
		if (descriptors->connections.items[i].address == socket->reads)
			drop_connection(descriptors, &descriptors->connections.items[i]);
}

static void open_pair(struct descriptors *descriptors, int32_t pid, uint8_t reason, uint64_t detail)
{
	uint64_t channel = new_channels(descriptors),
		 back = reason == HIND_WAIT_SOCKET ? channel + 1 : 0;

	set(descriptors, pid, detail_first(detail),
	    (struct known_fd){ .reads = channel, .writes = back, .reason = reason });
	set(descriptors, pid, detail_second(detail),
	    (struct known_fd){ .reads = back, .writes = channel, .reason = reason });
}

void descriptors_begin_call(struct descriptors *descriptors, int32_t pid,
			    const struct known_syscall *role, const struct system_call *call)
{
	const uint32_t *arguments = call->arguments;

	if (role->part == PART_CLOSES)
		close_from(descriptors, pid, arguments[0], arguments[0]);
	else if (role->part == PART_CLOSES_RANGE && !call->result && !(arguments[2] & ONLY_ON_EXEC))
		close_from(descriptors, pid, arguments[0], arguments[1]);
	else if (role->part == PART_ENDS_PROCESS)
		forget_process(descriptors, pid);
	else if (role->part == PART_CONNECTS && call->detail)
		connect_to(descriptors, pid, call);
	else if (role->part == PART_EPOLL_ADDS && call->detail)
		join_epoll(descriptors, pid, call);
}

void descriptors_end_call(struct descriptors *descriptors, int32_t pid,
			  const struct known_syscall *role, const struct system_call *call)
{
	uint32_t command = call->arguments[1];
	if (!call->has_result || call->result < 0)
		return;

	if (role->part == PART_OPENS) {
		set(descriptors, pid, call->result, (struct known_fd){ .reason = role->reason });
	} else if (role->part == PART_OPENS_EVENTFD) {
		uint64_t channel = new_channels(descriptors);
		set(descriptors, pid, call->result,
		    (struct known_fd){
			    .reads = channel, .writes = channel, .reason = role->reason });
	} else if (role->part == PART_OPENS_PAIR && call->detail) {
		open_pair(descriptors, pid, role->reason, call->detail);
	} else if (role->part == PART_DUPLICATES ||
		   (role->part == PART_FCNTL &&
		    (command == DUPLICATE || command == DUPLICATE_CLOSE_ON_EXEC))) {
		set(descriptors, pid, call->result,
		    descriptor_at(descriptors, pid, call->arguments[0]));
	} else if (role->part == PART_ACCEPTS) {
		accept_from(descriptors, pid, call);
	} else if (role->part == PART_BINDS && call->detail) {
		bind_to(descriptors, pid, call);
	}
}

void descriptors_free(struct descriptors *descriptors)
{
	for (struct table_entry *entry = NULL;
	     (entry = table_next(&descriptors->by_process, entry));) {
		descriptor_list *list = entry->pointer;
		vec_free(list);
		free(list);
	}
	table_free(&descriptors->by_process);
	table_free(&descriptors->in_epolls);
	vec_free(&descriptors->connections);
}
