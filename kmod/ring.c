// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/anon_inodes.h>
#include <linux/cred.h>
#include <linux/memcontrol.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/user.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "ring.h"

#define CONTROL_PAGES 2 /* the reader's and the writer's */

/* A ring is not worth killing a process for. */
#define RING_GFP (GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

static unsigned int max_ring_mb;
module_param(max_ring_mb, uint, 0644);
MODULE_PARM_DESC(max_ring_mb, "MiB that all rings together may take (0: an eighth of memory)");

static atomic_long_t all_pages;

void st_payer_init(struct st_payer *payer)
{
	unsigned long allowance = num_online_cpus() * (SZ_1M >> PAGE_SHIFT);

	payer->memcg = get_mem_cgroup_from_mm(current->mm);
	payer->user = ns_capable_noaudit(&init_user_ns, CAP_IPC_LOCK) ? NULL : get_current_user();
	payer->max_pages = (rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT) + allowance;
}

void st_payer_deinit(struct st_payer *payer)
{
	mem_cgroup_put(payer->memcg);
	free_uid(payer->user);
}

static bool charge(atomic_long_t *account, unsigned long pages, unsigned long limit)
{
	long old = atomic_long_read(account);

	do {
		if (old + pages > limit)
			return false;
	} while (!atomic_long_try_cmpxchg(account, &old, old + pages));
	return true;
}

static unsigned long own_pages(const struct st_ring *ring)
{
	return CONTROL_PAGES + (ring->size >> PAGE_SHIFT);
}

static unsigned long mapped_pages(const struct st_ring *ring)
{
	return CONTROL_PAGES + 2 * (ring->size >> PAGE_SHIFT);
}

static int charge_ring(struct st_ring *ring, const struct st_payer *payer)
{
	unsigned long limit = (unsigned long)READ_ONCE(max_ring_mb) << (20 - PAGE_SHIFT);

	if (!charge(&all_pages, own_pages(ring), limit ?: totalram_pages() / 8))
		return -ENOSPC;
	if (!payer->user)
		return 0;
	if (!charge(&payer->user->locked_vm, own_pages(ring), payer->max_pages)) {
		atomic_long_sub(own_pages(ring), &all_pages);
		return -EDQUOT;
	}
	ring->user = get_uid(payer->user);
	return 0;
}

static int allocate_pages(struct st_ring *ring, int node)
{
	unsigned long data_pages = ring->size >> PAGE_SHIFT;
	u8 *base;

	ring->pages = kvcalloc(mapped_pages(ring), sizeof(*ring->pages), RING_GFP);
	if (!ring->pages)
		return -ENOMEM;
	for (unsigned long i = 0; i < own_pages(ring); i++) {
		ring->pages[i] = alloc_pages_node(node, RING_GFP, 0);
		if (!ring->pages[i])
			return -ENOMEM;
		if (i >= CONTROL_PAGES)
			ring->pages[i + data_pages] = ring->pages[i];
		cond_resched();
	}
	base = vmap(ring->pages, mapped_pages(ring), VM_MAP, PAGE_KERNEL);
	if (!base)
		return -ENOMEM;
	ring->reader = (void *)base;
	ring->writer = (void *)(base + PAGE_SIZE);
	ring->data = base + CONTROL_PAGES * PAGE_SIZE;
	return 0;
}

/* For a ring that is charged, however few of its pages it got. */
static void free_ring(struct kref *references)
{
	struct st_ring *ring = container_of(references, struct st_ring, references);

	vunmap(ring->reader);
	for (unsigned long i = 0; ring->pages && i < own_pages(ring) && ring->pages[i]; i++)
		put_page(ring->pages[i]);
	kvfree(ring->pages);
	atomic_long_sub(own_pages(ring), &all_pages);
	if (ring->user)
		atomic_long_sub(own_pages(ring), &ring->user->locked_vm);
	free_uid(ring->user);
	kfree(ring);
}

struct st_ring *st_ring_create(const struct st_payer *payer, const struct sampletop_ring *request)
{
	u32 size = request->bytes, watermark = request->watermark;
	struct mem_cgroup *previous;
	struct st_ring *ring;
	int err;

	if (!is_power_of_2(size) || size < ST_RING_MIN_BYTES || size > ST_RING_MAX_BYTES ||
	    watermark > size / 2)
		return ERR_PTR(-EINVAL);
	ring = kzalloc(sizeof(*ring), GFP_KERNEL_ACCOUNT);
	if (!ring)
		return ERR_PTR(-ENOMEM);
	kref_init(&ring->references);
	ring->size = size;
	ring->watermark = watermark ?: size / 4;
	err = charge_ring(ring, payer);
	if (err) {
		kfree(ring);
		return ERR_PTR(err);
	}
	previous = set_active_memcg(payer->memcg);
	err = allocate_pages(ring, cpu_to_node(request->cpu));
	set_active_memcg(previous);
	if (err) {
		st_ring_put(ring);
		return ERR_PTR(err);
	}
	return ring;
}

void st_ring_put(struct st_ring *ring)
{
	if (ring)
		kref_put(&ring->references, free_ring);
}

void st_rings_module_exit(void)
{
	WARN_ON(atomic_long_read(&all_pages));
}

static int ring_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct st_ring *ring = file->private_data;
	bool readers_page = vma->vm_pgoff == 0 && vma_pages(vma) == 1;

	if (!(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	if (vma->vm_flags & VM_EXEC || (vma->vm_flags & VM_WRITE && !readers_page))
		return -EPERM;
	st_vm_flags_mod(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP,
			VM_MAYEXEC | (readers_page ? 0 : VM_MAYWRITE));
	return vm_map_pages(vma, ring->pages, mapped_pages(ring));
}

static int ring_release(struct inode *inode, struct file *file)
{
	st_ring_put(file->private_data);
	return 0;
}

static const struct file_operations ring_operations = {
	.owner = THIS_MODULE,
	.mmap = ring_mmap,
	.release = ring_release,
};

int st_ring_open(struct st_ring *ring)
{
	int fd;

	/* Another thread can close the descriptor before this returns. */
	kref_get(&ring->references);
	fd = anon_inode_getfd("[sampletop-ring]", &ring_operations, ring, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		st_ring_put(ring);
	return fd;
}
