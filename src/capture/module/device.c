// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/module/device.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "capture/doctor/diagnosis.h"

bool kmod_device_open(struct kmod_device *device, struct error *err)
{
	*device = (struct kmod_device){ .fd = open(SAMPLETOP_DEVICE, O_RDONLY | O_CLOEXEC) };
	if (device->fd < 0 || ioctl(device->fd, SAMPLETOP_IOC_INFO, &device->info))
		return diagnosis_fail(diagnosis_of_module(errno), err);
	if (device->info.abi_version != SAMPLETOP_ABI_VERSION)
		return diagnosis_fail(
			diagnosis_of_module_abi(device->info.abi_version, SAMPLETOP_ABI_VERSION),
			err);
	return true;
}

static size_t read_only_bytes(const struct kmod_ring *ring)
{
	return getpagesize() + 2 * ring->size;
}

void kmod_device_close(struct kmod_device *device)
{
	vec_for_each(ring, &device->rings) {
		munmap(ring->reader, getpagesize());
		munmap(ring->writer, read_only_bytes(ring));
	}
	vec_free(&device->rings);
	file_close_at(&device->fd);
}

static bool add_ring(struct kmod_device *device, unsigned cpu, size_t size)
{
	struct sampletop_ring request = { .cpu = cpu, .bytes = size };
	struct kmod_ring ring = { .cpu = cpu, .size = size };
	AUTO_CLOSE int fd = ioctl(device->fd, SAMPLETOP_IOC_ADD_RING, &request);

	if (fd < 0)
		return false;
	ring.reader = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring.reader == MAP_FAILED)
		return false;
	ring.writer = mmap(NULL, read_only_bytes(&ring), PROT_READ, MAP_SHARED, fd, getpagesize());
	if (ring.writer == MAP_FAILED) {
		munmap(ring.reader, getpagesize());
		return false;
	}
	vec_push(&device->rings, ring);
	return true;
}

bool kmod_device_add_rings(struct kmod_device *device, const struct cpuset *cpus, size_t size)
{
	cpuset_for_each(cpu, cpus) {
		if (!add_ring(device, cpu, size))
			return false;
	}
	return true;
}

struct cursor kmod_ring_peek(const struct kmod_ring *ring)
{
	const uint8_t *records = (const uint8_t *)ring->writer + getpagesize();
	uint64_t head = __atomic_load_n(&ring->writer->head, __ATOMIC_ACQUIRE);
	uint64_t tail = ring->reader->tail;

	return cursor_over(records + (tail & (ring->size - 1)), head - tail);
}

void kmod_ring_consume(struct kmod_ring *ring, size_t bytes)
{
	__atomic_store_n(&ring->reader->tail, ring->reader->tail + bytes, __ATOMIC_RELEASE);
}
