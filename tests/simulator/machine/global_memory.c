/* Device memory. Each allocation has a slot of 2^37 addresses, so finding one is a shift. */
#include "heap.h"
#include "machine/launch.h"

/* An allocation starts this far into its slot: as aligned as the driver promises, and no more. */
enum { SLOT_BITS = 37, START = 256 };

static struct slot {
    uint8_t *bytes;
    size_t size;
} *slots;
static size_t slot_count;

uint64_t global_allocate(size_t size)
{
    uint8_t *bytes = malloc(size);
    if (bytes == NULL) {
        return 0;
    }
    slots = heap_grow(slots, slot_count, sizeof *slots);
    slots[slot_count++] = (struct slot){memset(bytes, POISON, size), size};
    return ((uint64_t)slot_count << SLOT_BITS) + START;
}

void global_free(uint64_t address)
{
    struct slot *s = &slots[(address >> SLOT_BITS) - 1];
    free(s->bytes);
    *s = (struct slot){NULL, 0};
}

uint8_t *global_bytes(uint64_t address, size_t size)
{
    const uint64_t index = (address >> SLOT_BITS) - 1;
    const uint64_t offset = low_bits(address, SLOT_BITS) - START;
    if (index >= slot_count || offset >= slots[index].size || size > slots[index].size - offset) {
        return NULL;
    }
    return slots[index].bytes + offset;
}
