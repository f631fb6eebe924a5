/* A heap of sorted stretches of records. */
#include "host/perfdata/order.h"

#include "host/perfdata/decode.h"

static struct perfdata_stretch *stretches(const struct perfdata_order *order)
{
    return (struct perfdata_stretch *)order->heap->data;
}

static bool is_before(const struct perfdata_stretch *a, const struct perfdata_stretch *b)
{
    return a->time != b->time ? a->time < b->time : a->serial < b->serial;
}

static void close_stretch(struct perfdata_order *order)
{
    size_t hole = order->heap->len;

    if (!order->growing.chunk)
        return;
    g_array_set_size(order->heap, hole + 1);

    struct perfdata_stretch *const heap = stretches(order);

    for (; hole && is_before(&order->growing, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = order->growing;
    order->growing = (struct perfdata_stretch){};
}

static void sink_first(struct perfdata_order *order)
{
    struct perfdata_stretch *const heap = stretches(order);
    const size_t count = order->heap->len;

    for (size_t parent = 0, child = 1; child < count; parent = child, child = 2 * child + 1) {
        if (child + 1 < count && is_before(&heap[child + 1], &heap[child]))
            child++;
        if (is_before(&heap[parent], &heap[child]))
            break;

        const struct perfdata_stretch later = heap[parent];

        heap[parent] = heap[child];
        heap[child] = later;
    }
}

void perfdata_order_add(struct perfdata_order *order, const uint8_t *record, uint64_t time,
                        struct perfdata_chunk *chunk)
{
    if (record != order->growing.end || time < order->growing_time) {
        close_stretch(order);
        perfdata_chunk_hold(chunk);
        order->growing = (struct perfdata_stretch){time, order->serial++, record, .chunk = chunk};
    }
    order->growing.end = record + perfdata_record_header(record).size;
    order->growing_time = time;
}

const uint8_t *perfdata_order_first(struct perfdata_order *order, uint64_t limit)
{
    close_stretch(order);
    return order->heap->len && stretches(order)->time <= limit ? stretches(order)->next : nullptr;
}

void perfdata_order_drop_first(struct perfdata_order *order)
{
    struct perfdata_stretch *const first = stretches(order);

    first->next += perfdata_record_header(first->next).size;
    if (first->next < first->end) {
        first->time = perfdata_record_time(order->description, first->next);
    } else {
        perfdata_chunk_release(first->chunk);
        g_array_remove_index_fast(order->heap, 0);
    }
    sink_first(order);
}

size_t perfdata_order_memory(const struct perfdata_order *order)
{
    return order->heap->len * sizeof(struct perfdata_stretch);
}

void perfdata_order_init(struct perfdata_order *order,
                         const struct perfdata_description *description)
{
    *order = (struct perfdata_order){
        .description = description,
        .heap = g_array_new(false, false, sizeof(struct perfdata_stretch)),
    };
}

void perfdata_order_clear(struct perfdata_order *order)
{
    close_stretch(order);
    for (size_t i = 0; i < order->heap->len; i++)
        perfdata_chunk_release(stretches(order)[i].chunk);
    g_array_unref(order->heap);
}
