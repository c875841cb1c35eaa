// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Many busy CPUs, in real time. The first 60% of them run the process `sixty`, the next 30%
 * `thirty` and the last `ten`, so a pipeline that favours the rings that it drains first gets the
 * shares wrong. A ring that is not drained in time loses samples.
 */
#include "base/clock.h"
#include "simulation.h"

#define RING_BYTES MIB

static uint32_t rings_pid(unsigned process)
{
	return FIRST_PID + process * 10000;
}

void rings_start(struct simulation *simulation, struct raw_batch *batch)
{
	static const char *const names[] = { "sixty", "thirty", "ten" };

	for (unsigned i = 0; i < ARRAY_SIZE(names); i++)
		tape_add_process(&simulation->tape, batch, simulation->time, rings_pid(i),
				 names[i]);
}

void rings_drain(struct simulation *simulation, struct raw_batch *batch, uint64_t now)
{
	uint64_t period = simulation->period, ticks = sub_or_zero(now, simulation->time) / period;

	for (unsigned cpu = 0; cpu < simulation->number; cpu++) {
		unsigned long percentile = (100UL * cpu + 50) / simulation->number;
		uint32_t pid = rings_pid((percentile >= 60) + (percentile >= 90));
		uint64_t first = simulation->time + period * (cpu + 1) / simulation->number,
			 tick = 0;

		for (size_t used = 0; tick < ticks && used < RING_BYTES; tick++) {
			struct raw_event sample = tape_draw(
				&simulation->tape, first + tick * period, pid, cpu, period);

			used += sizeof(sample) + sample.sample.stack_size;
			raw_batch_add_sample(batch, &sample);
		}
		raw_batch_add_loss(batch, now, cpu, LOSS_RING_FULL, ticks - tick);
	}
	simulation->time += ticks * period;
	simulation->made += ticks * simulation->number;
}
