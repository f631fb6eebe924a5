/*
 * Writes JSON as it goes, for views that grow with the samples or the rows. There a tree of
 * json-c's objects would take ten times the time, and many times the memory of the text.
 */
#ifndef HOST_OUTPUT_JSON_WRITER_H
#define HOST_OUTPUT_JSON_WRITER_H

#include "host/output/output.h"

enum json_layout {
    JSON_LINE,
    JSON_INDENTED,
    JSON_IN_PAGE, /* one line with no '<', which alone can end a script element */
};

/* Start with {output, layout}. A newline follows each outermost value. */
struct json_writer {
    struct output *output;
    enum json_layout layout;
    int depth;
    bool has_member; /* the innermost open object or array is not empty */
};

/* Each `key` is a short, plain word; or nullptr in an array, and for the outermost value. */
void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);

/* As the json_put functions of host/stream/json.h. */
void json_write_number(struct json_writer *json, const char *key, uint64_t value);
void json_write_flag(struct json_writer *json, const char *key, bool value);
void json_write_hex(struct json_writer *json, const char *key, uint64_t value);
void json_write_text(struct json_writer *json, const char *key, const char *text);
void json_write_texts(struct json_writer *json, const char *key, const GPtrArray *texts);
void json_write_percent(struct json_writer *json, const char *key, uint64_t part, uint64_t whole);

/* `value` is JSON already. */
void json_write_literal(struct json_writer *json, const char *key, const char *value);

/* Writes each member of `object`, and drops the reference. */
void json_write_members(struct json_writer *json, json_object *object);

#endif
