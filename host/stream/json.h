/* Short forms of json-c's calls. Reading gives 0, false or nullptr for what is absent. */
#ifndef HOST_STREAM_JSON_H
#define HOST_STREAM_JSON_H

#include <glib.h>
#include <json-c/json.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

void json_put_number(json_object *object, const char *key, uint64_t value);
void json_put_flag(json_object *object, const char *key, bool value);

/* To two decimal places. */
void json_put_real(json_object *object, const char *key, double value);

/* As "0x1f": many readers of JSON keep only 53 bits of a number. */
void json_put_hex(json_object *object, const char *key, uint64_t value);

/* Made printable, and so valid UTF-8. nullptr gives null. */
void json_put_text(json_object *object, const char *key, const char *text);

/* Each adds an empty one, and returns it. */
json_object *json_put_object(json_object *object, const char *key);
json_object *json_put_array(json_object *object, const char *key);
json_object *json_append_object(json_object *array);

/* An array of the strings in `texts`. */
void json_put_texts(json_object *object, const char *key, const GPtrArray *texts);

uint64_t json_get_number(json_object *object, const char *key);
uint64_t json_get_hex(json_object *object, const char *key);
bool json_get_flag(json_object *object, const char *key);

/* A printable copy. */
char *json_get_text(json_object *object, const char *key);

/* The length of an array; 0 for anything else. */
size_t json_length(json_object *array);

#endif
