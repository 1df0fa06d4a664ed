// SPDX-License-Identifier: GPL-2.0 OR MIT
/* One planted bug for each kind of kernel report. The input's first byte picks it. */
#include <linux/delay.h>
#include <linux/horus.h>
#include <linux/mutex.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>
#include <linux/spinlock.h>

static DEFINE_SPINLOCK(spinlock);
static DEFINE_MUTEX(first_mutex);
static DEFINE_MUTEX(second_mutex);
static int __rcu *shared;

/* Volatile, so that the compiler can't see the bugs coming. */
static volatile int sink, zero, forty = 40;
static int *volatile pointer;

static noinline void planted_read_past_input(const u8 *data, size_t size)
{
	sink = data[size];
}

static noinline void planted_use_after_free(void)
{
	pointer = kmalloc(sizeof(int), GFP_KERNEL);
	kfree(pointer);
	*pointer = 1;
}

static noinline void planted_double_free(void)
{
	pointer = kmalloc(sizeof(int), GFP_KERNEL);
	kfree(pointer);
	kfree(pointer);
	sink = 0;
}

static noinline void planted_stack_overflow(void)
{
	char buffer[32];

	memset(buffer, 0, forty);
	barrier_data(buffer);
}

static noinline void planted_shift(void)
{
	sink = 1 << forty;
}

static noinline void planted_null_pointer(void)
{
	sink = *pointer;
}

static noinline void planted_divide(void)
{
	sink = forty / zero;
}

static noinline void planted_bug(void)
{
	BUG_ON(forty);
}

static noinline void planted_warning(void)
{
	WARN(forty, "planted warning\n");
}

static noinline void planted_panic(void)
{
	if (forty)
		panic("planted panic");
}

static noinline void planted_recursive_lock(void)
{
	mutex_lock(&first_mutex);
	mutex_lock(&first_mutex);
	sink = 0;
}

static noinline void planted_lock_order(void)
{
	mutex_lock(&first_mutex);
	mutex_lock(&second_mutex);
	mutex_unlock(&first_mutex);
	mutex_lock(&first_mutex);
	sink = 0;
}

static noinline void planted_rcu_misuse(void)
{
	pointer = rcu_dereference(shared);
}

static noinline void planted_atomic_sleep(void)
{
	spin_lock(&spinlock);
	msleep(1);
	spin_unlock(&spinlock);
}

static void (*const bugs[])(void) = {
	planted_use_after_free,
	planted_double_free,
	planted_stack_overflow,
	planted_shift,
	planted_null_pointer,
	planted_divide,
	planted_bug,
	planted_warning,
	planted_panic,
	planted_recursive_lock,
	planted_lock_order,
	planted_rcu_misuse,
	planted_atomic_sleep,
};

static void pick_bug(const u8 *data, size_t size)
{
	if (size && data[0] < ARRAY_SIZE(bugs))
		bugs[data[0]]();
	else if (size && data[0] == ARRAY_SIZE(bugs))
		planted_read_past_input(data, size);
}

static void pick_two_bugs(const u8 *data, size_t size)
{
	if (size == 2) {
		pick_bug(data, 1);
		pick_bug(data + 1, 1);
	}
}

/* Heap blocks of these sizes have no red zone of their own. */
static void read_past_whole_pages(const u8 *data, size_t size)
{
	if (size == 4 * PAGE_SIZE)
		planted_read_past_input(data, size);
}

static int failing_setup(void)
{
	return -ENODEV;
}

static int panicking_setup(void)
{
	planted_panic();
	return 0;
}

HORUS_HARNESS(reports, pick_bug);
HORUS_HARNESS(two_reports, pick_two_bugs);
HORUS_HARNESS(whole_pages, read_past_whole_pages);
HORUS_HARNESS(failing_setup, pick_bug, .setup = failing_setup);
HORUS_HARNESS(panicking_setup, pick_bug, .setup = panicking_setup);
