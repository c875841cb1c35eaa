// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/readings/exit_records.h"

#include <errno.h>
#include <linux/genetlink.h>
#include <linux/taskstats.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/text.h"

enum {
	SOCKET_BYTES = 4 * MIB,
	/* This version, of Linux 6.14, moved the fields. The next moved them back. */
	MISPLACED_VERSION = 15
};

struct message {
	struct nlmsghdr header;
	struct genlmsghdr generic;
	char attributes[4 * KIB];
};

struct bytes {
	const char *at;
	size_t size;
};

/* The payload of the first attribute of that type. Its size is 0 if there is none. */
static struct bytes attribute_find(struct bytes list, uint16_t type)
{
	for (size_t at = 0; at + sizeof(struct nlattr) <= list.size;) {
		struct nlattr head;

		memcpy(&head, list.at + at, sizeof(head));
		if (head.nla_len < sizeof(head) || head.nla_len > list.size - at)
			break;
		if ((head.nla_type & NLA_TYPE_MASK) == type)
			return (struct bytes){ list.at + at + sizeof(head),
					       head.nla_len - sizeof(head) };
		at += NLA_ALIGN(head.nla_len);
	}
	return (struct bytes){ 0 };
}

/* Copies as much of it as fits. False if there is none. */
static bool attribute_read(struct bytes list, uint16_t type, void *into, size_t size)
{
	struct bytes found = attribute_find(list, type);

	if (found.size)
		memcpy(into, found.at, MIN(size, found.size));
	return found.size;
}

static bool message_send(int socket, uint16_t family, uint8_t command, uint16_t type,
			 const char *text)
{
	struct nlattr head = { (uint16_t)(sizeof(head) + strlen(text) + 1), type };
	struct message message = {
		.header = { .nlmsg_len = NLMSG_LENGTH(GENL_HDRLEN + NLA_ALIGN(head.nla_len)),
			    .nlmsg_type = family,
			    .nlmsg_flags = NLM_F_REQUEST },
		.generic = { .cmd = command, .version = 1 },
	};

	if (strlen(text) + sizeof(head) >= sizeof(message.attributes))
		return false;
	memcpy(message.attributes, &head, sizeof(head));
	memcpy(message.attributes + sizeof(head), text, strlen(text) + 1);
	return send(socket, &message, message.header.nlmsg_len, 0) > 0;
}

/* False once none is waiting. Only the kernel and CAP_NET_ADMIN can send to this socket. */
static bool message_receive(int socket, struct message *message, struct bytes *attributes)
{
	size_t head = offsetof(struct message, attributes);
	ssize_t size;

	do
		size = recv(socket, message, sizeof(*message), MSG_DONTWAIT);
	while (size < 0 && errno == ENOBUFS);
	*attributes =
		(struct bytes){ message->attributes, sub_or_zero((size_t)MAX(size, 0), head) };
	return size >= (ssize_t)head;
}

static bool exit_records_subscribe(struct exit_records *records)
{
	AUTO_FREE char *cpus = file_read_text("/sys/devices/system/cpu/possible");
	struct message reply;
	struct bytes attributes;

	if (!cpus ||
	    !message_send(records->socket, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME,
			  TASKSTATS_GENL_NAME) ||
	    !message_receive(records->socket, &reply, &attributes) ||
	    reply.header.nlmsg_type != GENL_ID_CTRL ||
	    !attribute_read(attributes, CTRL_ATTR_FAMILY_ID, &records->family,
			    sizeof(records->family)) ||
	    !message_send(records->socket, records->family, TASKSTATS_CMD_GET,
			  TASKSTATS_CMD_ATTR_REGISTER_CPUMASK, text_trim(cpus)))
		return false;
	/* A refusal is queued before send() returns. */
	return !message_receive(records->socket, &reply, &attributes) ||
	       reply.header.nlmsg_type != NLMSG_ERROR;
}

bool exit_records_open(struct exit_records *records)
{
	*records = (struct exit_records){ .socket = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC,
							   NETLINK_GENERIC) };
	setsockopt(records->socket, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ SOCKET_BYTES },
		   sizeof(int));
	if (!exit_records_subscribe(records))
		file_close_at(&records->socket);
	return records->socket >= 0;
}

static struct exit_record *exit_records_remove(struct exit_records *records, pid_t tid)
{
	uint64_t found = map_remove(&records->newer, (uint64_t)tid);

	return (void *)(found ? found : map_remove(&records->older, (uint64_t)tid));
}

static void exit_records_receive(struct exit_records *records)
{
	struct message message;
	struct bytes attributes;

	while (records->socket >= 0 && message_receive(records->socket, &message, &attributes)) {
		struct bytes task = attribute_find(attributes, TASKSTATS_TYPE_AGGR_PID);
		struct taskstats stats = { 0 };

		if (message.header.nlmsg_type != records->family ||
		    !attribute_read(task, TASKSTATS_TYPE_STATS, &stats, sizeof(stats)) ||
		    stats.version == MISPLACED_VERSION || !stats.hiwater_rss)
			continue;

		struct exit_record record = { stats.hiwater_rss * KIB, stats.ac_majflt };

		free(exit_records_remove(records, (pid_t)stats.ac_pid));
		map_put_pointer(&records->newer, stats.ac_pid, mem_copy(&record, sizeof(record)));
	}
}

bool exit_records_take(struct exit_records *records, pid_t tid, struct exit_record *record)
{
	if (!map_get(&records->newer, (uint64_t)tid))
		exit_records_receive(records);

	AUTO_FREE struct exit_record *found = exit_records_remove(records, tid);

	if (found)
		*record = *found;
	return found;
}

void exit_records_expire(struct exit_records *records)
{
	map_for_each(slot, &records->older)
		free(slot->pointer);
	map_deinit(&records->older);
	records->older = records->newer;
	records->newer = (struct map){ 0 };
}

/* The kernel drops a listener whose socket is closed. */
void exit_records_deinit(struct exit_records *records)
{
	exit_records_expire(records);
	exit_records_expire(records);
	file_close_at(&records->socket);
}
