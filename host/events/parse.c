/* Turns the text of -e into events. */
#include "host/events/parse.h"

#include <string.h>

#include "hal/amd-ibs/registers.h"
#include "hal/x86/field.h"
#include "hal/x86/registers.h"
#include "host/base/error.h"
#include "host/base/text.h"
#include "host/events/names.h"
#include "host/events/vendor.h"

#define USE_MODIFIERS "use u, k, p or P"
#define BLANKS " \t\r\n"
#define DELIMITERS ",{}/" BLANKS

enum {
    /* Beside enum bp_event_flag, until the event is whole and :P can be settled. */
    PRECISE_IF_POSSIBLE = 1 << 15
};

struct parser {
    const char *text;
    const char *at;
    const struct bp_pmu_report *cpu; /* nullptr for an outline */
    struct event_list *list;
    GError **error;
};

/* The event that is being read. */
struct draft {
    struct bp_event event;
    const struct event_term *terms; /* of its unit; nullptr if it has none */
    char *name;                     /* from a name= term */
};

/* Refuses the text, pointing at `place`. */
static __attribute__((format(printf, 4, 5))) bool
reject(const struct parser *parser, const char *place, const char *advice, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return refuse(parser->error, "%s at column %td of '%s' (%s)", problem, place - parser->text + 1,
                  parser->text, advice ? advice : "see bareperf list");
}

static char *suggestion(const struct nearest *nearest)
{
    return nearest->best ? g_strdup_printf("did you mean %s?", nearest->best) : nullptr;
}

static bool accept(struct parser *parser, char symbol)
{
    if (*parser->at != symbol)
        return false;
    parser->at++;
    return true;
}

static void skip_blanks(struct parser *parser)
{
    parser->at += strspn(parser->at, BLANKS);
}

static char *take_word(struct parser *parser, const char *delimiters)
{
    const size_t length = strcspn(parser->at, delimiters);

    parser->at += length;
    return g_strndup(parser->at - length, length);
}

/* Hexadecimal after 0x, and otherwise in `base`. */
static bool to_number(const char *text, unsigned base, uint64_t *value)
{
    const bool prefixed = g_ascii_strncasecmp(text, "0x", 2) == 0;
    guint64 number;

    if (!g_ascii_string_to_unsigned(text + (prefixed ? 2 : 0), prefixed ? 16 : base, 0, UINT64_MAX,
                                    &number, nullptr))
        return false;
    *value = number;
    return true;
}

static bool parse_modifiers(struct parser *parser, uint16_t *flags)
{
    static const uint16_t meanings[] = {BP_EVENT_USER, BP_EVENT_KERNEL, BP_EVENT_PRECISE,
                                        PRECISE_IF_POSSIBLE};
    static const char letters[] = EVENT_MODIFIERS;

    if (accept(parser, ':') && !g_ascii_isalpha(*parser->at))
        return reject(parser, parser->at, USE_MODIFIERS, "a modifier is missing");
    for (; g_ascii_isalpha(*parser->at); parser->at++) {
        const char *letter = strchr(letters, *parser->at);

        if (!letter)
            return reject(parser, parser->at, USE_MODIFIERS, "unknown modifier '%c'", *parser->at);
        *flags |= meanings[letter - letters];
    }
    return true;
}

static bool set_field(const struct event_term *term, uint64_t value, uint64_t *config)
{
    const uint64_t excess = value >> __builtin_popcountll(term->low);

    if (excess >> __builtin_popcountll(term->high))
        return false;
    *config = BP_FIELD_SET(*config, term->low, value);
    if (term->high)
        *config = BP_FIELD_SET(*config, term->high, excess);
    return true;
}

static bool reject_term(const struct parser *parser, const char *place, const char *key,
                        const struct event_term *terms)
{
    g_autoptr(GString) known = g_string_new("use ");
    struct nearest nearest = {.word = key};

    for (; terms && terms->name; terms++) {
        nearest_offer(&nearest, terms->name);
        g_string_append_printf(known, "%s, ", terms->name);
    }
    g_string_append(known, "period, freq or name");

    g_autofree char *advice = suggestion(&nearest);

    return reject(parser, place, advice ? advice : known->str, "unknown term '%s'", key);
}

static const struct event_term *find_term(const struct event_term *terms, const char *key)
{
    for (; terms && terms->name; terms++) {
        if (strcmp(terms->name, key) == 0)
            return terms;
    }
    return nullptr;
}

static bool parse_term(struct parser *parser, struct draft *draft)
{
    const char *const start = parser->at;
    g_autofree char *key = take_word(parser, "=" DELIMITERS);
    const char *const place = parser->at + (*parser->at == '=');
    g_autofree char *text = accept(parser, '=') ? take_word(parser, DELIMITERS) : g_strdup("1");
    const struct event_term *term = find_term(draft->terms, key);
    uint64_t value;

    if (strcmp(key, "name") == 0 && *text) {
        g_free(draft->name);
        draft->name = g_steal_pointer(&text);
        return true;
    }
    if (!term && !g_strv_contains((const char *const[]){"period", "freq", "config", nullptr}, key))
        return reject_term(parser, start, key, draft->terms);
    if (!to_number(text, 10, &value))
        return reject(parser, place, "write 192 or 0xc0", "'%s' is not a number", text);

    if (term && set_field(term, value, &draft->event.config))
        return true;
    if (strcmp(key, "config") == 0)
        draft->event.config = value;
    else if (strcmp(key, "period") == 0 && value > 0 && value <= BP_PERIOD_MAX)
        draft->event.period = value;
    else if (strcmp(key, "freq") == 0 && value > 0 && value <= UINT32_MAX)
        draft->event.frequency = (uint32_t)value;
    else
        return reject(parser, place, nullptr, "%s cannot be %s", key, text);
    return true;
}

/* After the first slash, up to and with the second. */
static bool parse_terms(struct parser *parser, struct draft *draft)
{
    if (accept(parser, '/'))
        return true;
    while (*parser->at) {
        skip_blanks(parser);
        if (!parse_term(parser, draft))
            return false;
        if (!accept(parser, ','))
            break;
    }
    return accept(parser, '/') ||
           reject(parser, parser->at, "terms stand between two slashes", "'/' is missing");
}

static bool find_symbol(const char *name, struct bp_event *event)
{
    const struct event_symbol *symbol = event_symbol_named(name);

    if (symbol) {
        event->type = symbol->type;
        event->config = symbol->config;
        return true;
    }
    event->type = BP_TYPE_RAW;
    return name[0] == 'r' && to_number(name + 1, 16, &event->config);
}

static bool find_unit(const char *name, struct draft *draft)
{
    for (const struct event_unit *unit = event_units; unit->name; unit++) {
        if (strcmp(unit->name, name) == 0) {
            draft->event.type = unit->type;
            draft->terms = unit->terms;
            return true;
        }
    }
    return false;
}

static bool reject_name(const struct parser *parser, const char *place, const char *name,
                        const char *problem)
{
    g_autoptr(GArray) events = vendor_events(parser->cpu);
    g_autofree char *stem = g_strndup(name, strcspn(name, ":"));
    struct nearest nearest = {.word = problem ? name : stem};

    for (const struct event_symbol *symbol = event_symbols; symbol->name; symbol++) {
        nearest_offer(&nearest, symbol->name);
        if (symbol->alias)
            nearest_offer(&nearest, symbol->alias);
    }
    nearest_offer(&nearest, "ibs_op//");
    nearest_offer(&nearest, "ibs_fetch//");
    for (guint i = 0; i < events->len; i++)
        nearest_offer(&nearest, g_array_index(events, struct vendor_event, i).name);

    g_autofree char *advice = suggestion(&nearest);

    if (problem)
        return reject(parser, place, advice, "bad event '%s': %s,", name, problem);
    return reject(parser, place, advice, "unknown event '%s'", stem);
}

/* Such a name has colons of its own, so its modifiers are known only by their letters. */
static bool parse_vendor_name(struct parser *parser, struct bp_event *event)
{
    const char *const start = parser->at;
    g_autofree char *name = take_word(parser, DELIMITERS);
    char *colon = strrchr(name, ':');
    const char *problem;

    if (colon && colon[1 + strspn(colon + 1, EVENT_MODIFIERS)] == '\0') {
        parser->at = start + (colon - name);
        *colon = '\0';
    }
    event->type = BP_TYPE_RAW;
    return !parser->cpu || vendor_encode(parser->cpu, name, &event->config, &problem) ||
           reject_name(parser, start, name, problem);
}

static bool parse_config(struct parser *parser, struct bp_event *event)
{
    const char *const start = parser->at;
    g_autofree char *config = take_word(parser, ":" DELIMITERS);

    return to_number(config, 10, &event->config) ||
           reject(parser, start, "write TYPE:CONFIG", "'%s' is not a number", config);
}

static bool parse_name(struct parser *parser, struct draft *draft)
{
    const char *const start = parser->at;
    g_autofree char *word = take_word(parser, ":" DELIMITERS);
    uint64_t type;

    if (!*word)
        return reject(parser, start, nullptr, "an event is missing");
    if (find_symbol(word, &draft->event) || (*parser->at == '/' && find_unit(word, draft)))
        return true;
    if (to_number(word, 10, &type) && type <= UINT16_MAX && accept(parser, ':')) {
        draft->event.type = (uint16_t)type;
        return parse_config(parser, &draft->event);
    }
    parser->at = start;
    return parse_vendor_name(parser, &draft->event);
}

static bool parse_event(struct parser *parser, uint16_t flags)
{
    struct event_list *list = parser->list;
    struct draft draft = {.event.flags = flags};

    skip_blanks(parser);

    const char *const start = parser->at;

    if (!parse_name(parser, &draft) || (accept(parser, '/') && !parse_terms(parser, &draft)) ||
        !parse_modifiers(parser, &draft.event.flags)) {
        g_free(draft.name);
        return false;
    }

    g_autofree char *name = draft.name ? draft.name : g_strndup(start, parser->at - start);

    if (list->count == BP_EVENT_CODES)
        return refuse(parser->error, "too many events: %s is number %d, and the most is %d", name,
                      BP_EVENT_CODES + 1, BP_EVENT_CODES);
    list->events[list->count] = draft.event;
    list->definitions[list->count] = draft.name ? g_strndup(start, parser->at - start) : nullptr;
    list->names[list->count++] = g_steal_pointer(&name);
    skip_blanks(parser);
    return true;
}

/* The group's modifiers go to each member, and into its name and its definition. */
static bool parse_group_modifiers(struct parser *parser, uint32_t first)
{
    struct event_list *list = parser->list;
    const char *const start = parser->at;
    uint16_t flags = 0;

    if (!parse_modifiers(parser, &flags))
        return false;

    g_autofree char *tail = g_strndup(start, parser->at - start);

    for (uint32_t i = first; i < list->count; i++) {
        g_autofree char *name = list->names[i];
        g_autofree char *definition = list->definitions[i];
        const bool bare = !(list->events[i].flags & ~BP_EVENT_GROUPED);
        const char *const colon = flags && bare && !g_str_has_suffix(name, "/") ? ":" : "";

        list->names[i] = g_strconcat(name, colon, tail + (*tail == ':'), nullptr);
        list->definitions[i] =
            definition ? g_strconcat("{", definition, "}", tail, nullptr) : nullptr;
        list->events[i].flags |= flags;
    }
    skip_blanks(parser);
    return true;
}

/* After its opening brace. */
static bool parse_group(struct parser *parser)
{
    const uint32_t first = parser->list->count;

    do {
        skip_blanks(parser);
        if (*parser->at == '{')
            return reject(parser, parser->at, "groups do not nest", "unexpected '{'");
        if (!parse_event(parser, parser->list->count > first ? BP_EVENT_GROUPED : 0))
            return false;
    } while (accept(parser, ','));
    if (!accept(parser, '}'))
        return reject(parser, parser->at, "a group stands in braces", "'}' is missing");
    return parse_group_modifiers(parser, first);
}

/* Only IBS names the exact instruction, and it goes by cycles or by ops. */
static bool can_be_precise(const struct bp_event *event, const struct bp_pmu_report *cpu)
{
    const bool raw = event->type == BP_TYPE_RAW;

    if (raw && event->config == BP_AMD_EVENT_OPS)
        return cpu->ibs_capabilities & BP_IBS_CAP_COUNT_OPS;
    if (raw ? event->config == BP_AMD_EVENT_CYCLES
            : event->type == BP_TYPE_HARDWARE && event->config == BP_CYCLES)
        return cpu->ibs_capabilities & BP_IBS_CAP_OP;
    return false;
}

static void settle_flags(struct bp_event *event, const struct bp_pmu_report *cpu)
{
    if (!(event->flags & EVENT_BOTH_MODES))
        event->flags |= EVENT_BOTH_MODES;
    if ((event->flags & PRECISE_IF_POSSIBLE) && can_be_precise(event, cpu))
        event->flags |= BP_EVENT_PRECISE;
    event->flags &= ~PRECISE_IF_POSSIBLE;
}

static bool parse_list(struct parser *parser)
{
    do {
        skip_blanks(parser);
        if (!(accept(parser, '{') ? parse_group(parser) : parse_event(parser, 0)))
            return false;
    } while (accept(parser, ','));
    return !*parser->at ||
           reject(parser, parser->at, "commas part events", "unexpected '%c'", *parser->at);
}

bool events_parse(struct event_list *list, const char *text, const struct bp_pmu_report *cpu,
                  GError **error)
{
    if (!parse_list(&(struct parser){text, text, cpu, list, error}))
        return false;
    for (uint32_t i = 0; i < list->count; i++)
        settle_flags(&list->events[i], cpu);
    return true;
}

struct event_list events_outline(const GPtrArray *texts)
{
    struct event_list list = {};

    for (guint i = 0; i < texts->len; i++)
        parse_list(&(struct parser){texts->pdata[i], texts->pdata[i], .list = &list});
    return list;
}

uint32_t events_find(const struct event_list *list, const char *name)
{
    uint32_t index = 0;

    while (index < list->count && strcmp(list->names[index], name) != 0)
        index++;
    return index;
}

void events_clear(struct event_list *list)
{
    for (uint32_t i = 0; i < list->count; i++) {
        g_free(list->names[i]);
        g_free(list->definitions[i]);
    }
    *list = (struct event_list){};
}
