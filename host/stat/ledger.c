/* Keeps the counts that come through the stream. */
#include "host/stat/ledger.h"

#include <limits.h>
#include <string.h>

enum {
    /* Nanoseconds. Each CPU reads its counters at its next tick, and the threads' follow. */
    READINGS_TAKE = 10 * 1000 * 1000
};

enum reading {
    READING_NONE,     /* stays zero */
    READING_REPORTED, /* at the end of the last interval that was shown */
    READING_DUE,      /* at the end of the one after it */
    READING_LATEST,
    READINGS
};

/* Of a CPU or a thread. */
struct account {
    char *name;
    uint32_t id;
    struct event_counts counts[]; /* of each event, for one reading after another */
};

struct ledger {
    const struct run *run;
    GPtrArray *cpus;
    GPtrArray *threads;
    GHashTable *living; /* by tid, which a later thread may get again */
    bool started;
    uint64_t start_time;
    uint64_t times[READINGS]; /* from then */
    uint64_t interval;        /* the serial of the latest */
    bool interval_open;
    bool threads_read; /* for the interval that is open */
};

static struct account *add_account(const struct ledger *ledger, GPtrArray *accounts, uint32_t id)
{
    const size_t counts = (size_t)READINGS * ledger->run->event_count;
    struct account *account = g_malloc0(sizeof *account + counts * sizeof *account->counts);
    guint place = accounts->len;

    while (place > 0 && ((struct account *)accounts->pdata[place - 1])->id > id)
        place--;
    account->id = id;
    g_ptr_array_insert(accounts, (int)place, account);
    return account;
}

static void free_account(void *account)
{
    g_free(((struct account *)account)->name);
    g_free(account);
}

static struct event_counts *reading_of(const struct ledger *ledger, struct account *account,
                                       enum reading reading)
{
    return &account->counts[reading * ledger->run->event_count];
}

struct ledger *ledger_new(const struct run *run)
{
    struct ledger *ledger = g_new0(struct ledger, 1);

    ledger->run = run;
    ledger->cpus = g_ptr_array_new_with_free_func(free_account);
    ledger->threads = g_ptr_array_new_with_free_func(free_account);
    ledger->living = g_hash_table_new(nullptr, nullptr);
    for (uint32_t cpu = 0; cpu < run->machine.cpus; cpu++)
        add_account(ledger, ledger->cpus, cpu)->name = g_strdup_printf("CPU%u", cpu);
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    g_ptr_array_unref(ledger->cpus);
    g_ptr_array_unref(ledger->threads);
    g_hash_table_unref(ledger->living);
    g_free(ledger);
}

static void store(const struct ledger *ledger, struct account *account, enum reading reading,
                  const struct counts_record *counts)
{
    memcpy(reading_of(ledger, account, reading) + counts->first_event, counts->counts,
           counts->event_count * sizeof *counts->counts);
}

static void take_thread_counts(struct ledger *ledger, const struct record *record, const char *comm)
{
    void *const tid = GUINT_TO_POINTER(record->task.tid);
    struct account *account = g_hash_table_lookup(ledger->living, tid);

    if (!account) {
        account = add_account(ledger, ledger->threads, record->task.tid);
        g_hash_table_insert(ledger->living, tid, account);
    }
    g_free(account->name);
    account->name = g_strdup_printf("%s-%u", comm, record->task.tid);
    store(ledger, account, READING_LATEST, &record->counts);

    /* An exit after the threads were read belongs to the next interval. */
    if (record->counts.serial != 0)
        ledger->threads_read = ledger->interval_open;
    if (record->counts.serial != 0 || !ledger->threads_read)
        store(ledger, account, READING_DUE, &record->counts);
}

static void take_cpu_counts(struct ledger *ledger, const struct record *record)
{
    const struct counts_record *counts = &record->counts;
    struct account *account = ledger->cpus->pdata[record->cpu];

    if (!ledger->started)
        ledger->start_time = record->time;
    ledger->started = true;

    const uint64_t time = record->time - MIN(record->time, ledger->start_time);

    ledger->times[READING_LATEST] = MAX(ledger->times[READING_LATEST], time);
    store(ledger, account, READING_LATEST, counts);
    if (counts->kind != BP_COUNTS_INTERVAL)
        return;
    store(ledger, account, READING_DUE, counts);
    if (counts->serial > ledger->interval) {
        ledger->interval = counts->serial;
        ledger->times[READING_DUE] = time;
        ledger->interval_open = true;
    }
}

void ledger_take(struct ledger *ledger, const struct record *record, const char *comm)
{
    if (record->kind == RECORD_EXIT)
        g_hash_table_remove(ledger->living, GUINT_TO_POINTER(record->task.tid));
    if (record->kind != RECORD_COUNTS || record->cpu >= ledger->cpus->len)
        return;
    if (record->counts.kind == BP_COUNTS_TASK)
        take_thread_counts(ledger, record, comm);
    else if (record->counts.kind <= BP_COUNTS_FINAL)
        take_cpu_counts(ledger, record);
}

bool ledger_interval_is_due(const struct ledger *ledger, const struct record *next)
{
    const struct counts_record *counts = next->kind == RECORD_COUNTS ? &next->counts : nullptr;

    if (!ledger->interval_open)
        return false;
    if (counts && counts->kind == BP_COUNTS_INTERVAL)
        return counts->serial > ledger->interval;
    if (counts && counts->kind == BP_COUNTS_TASK && counts->serial == ledger->interval)
        return false;
    return (counts && counts->kind == BP_COUNTS_FINAL) ||
           next->time > ledger->start_time + ledger->times[READING_DUE] + READINGS_TAKE;
}

static bool is_chosen(const struct bp_settings *settings, guint cpu)
{
    static const uint8_t every_cpu[sizeof settings->cpus];

    return memcmp(settings->cpus, every_cpu, sizeof every_cpu) == 0 ||
           (cpu < BP_MAX_CPUS && (settings->cpus[cpu / CHAR_BIT] >> cpu % CHAR_BIT & 1));
}

static void report_span(const struct ledger *ledger, enum scope scope, enum reading from,
                        enum reading to, struct results *results)
{
    const struct run *run = ledger->run;
    const GPtrArray *accounts = scope == SCOPE_THREAD ? ledger->threads : ledger->cpus;
    struct event_counts span[BP_EVENT_CODES];
    struct event_counts sums[BP_EVENT_CODES] = {};

    for (guint n = 0; n < accounts->len; n++) {
        struct account *account = accounts->pdata[n];
        bool ran = false;

        for (uint32_t i = 0; i < run->event_count; i++) {
            span[i] = counts_since(reading_of(ledger, account, to) + i,
                                   reading_of(ledger, account, from) + i);
            counts_add(&sums[i], &span[i]);
            ran |= span[i].enabled > 0;
        }
        /* An interval leaves out the threads that slept through it, or had ended before it. */
        if (scope == SCOPE_CPU ? is_chosen(&run->settings, n)
                               : scope == SCOPE_THREAD && (ran || from == READING_NONE))
            results_add(results, run, scope, account->name, span, nullptr);
    }
    if (scope == SCOPE_ALL)
        results_add(results, run, scope, "", sums, nullptr);
    mean_add(&results->elapsed, ledger->times[to] - MIN(ledger->times[to], ledger->times[from]));
}

static void copy_readings(const struct ledger *ledger, const GPtrArray *accounts, enum reading from,
                          enum reading to)
{
    for (guint n = 0; n < accounts->len; n++) {
        memcpy(reading_of(ledger, accounts->pdata[n], to),
               reading_of(ledger, accounts->pdata[n], from),
               ledger->run->event_count * sizeof(struct event_counts));
    }
}

uint64_t ledger_report_interval(struct ledger *ledger, enum scope scope, bool last,
                                struct results *results)
{
    const enum reading end = last ? READING_LATEST : READING_DUE;

    report_span(ledger, scope, READING_REPORTED, end, results);
    copy_readings(ledger, ledger->cpus, READING_DUE, READING_REPORTED);
    copy_readings(ledger, ledger->threads, READING_DUE, READING_REPORTED);
    copy_readings(ledger, ledger->threads, READING_LATEST, READING_DUE);
    ledger->times[READING_REPORTED] = ledger->times[READING_DUE];
    ledger->interval_open = false;
    ledger->threads_read = false;
    return ledger->times[end];
}

void ledger_report(const struct ledger *ledger, enum scope scope, struct results *results)
{
    report_span(ledger, scope, READING_NONE, READING_LATEST, results);
}
