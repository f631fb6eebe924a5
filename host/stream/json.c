/* Short forms of json-c's calls. */
#include "host/stream/json.h"

#include <inttypes.h>
#include <stdio.h>

#include "host/base/text.h"

static json_object *put(json_object *object, const char *key, json_object *value)
{
    json_object_object_add(object, key, value);
    return value;
}

void json_put_number(json_object *object, const char *key, uint64_t value)
{
    put(object, key, json_object_new_uint64(value));
}

void json_put_flag(json_object *object, const char *key, bool value)
{
    put(object, key, json_object_new_boolean(value));
}

void json_put_real(json_object *object, const char *key, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE] = "";

    put(object, key,
        json_object_new_double_s(value, g_ascii_formatd(text, sizeof text, "%.2f", value)));
}

void json_put_hex(json_object *object, const char *key, uint64_t value)
{
    char text[sizeof "0xffffffffffffffff"];

    snprintf(text, sizeof text, "0x%" PRIx64, value);
    put(object, key, json_object_new_string(text));
}

void json_put_text(json_object *object, const char *key, const char *text)
{
    g_autofree char *safe = text ? text_printable(text, -1) : nullptr;

    put(object, key, safe ? json_object_new_string(safe) : nullptr);
}

json_object *json_put_object(json_object *object, const char *key)
{
    return put(object, key, json_object_new_object());
}

json_object *json_put_array(json_object *object, const char *key)
{
    return put(object, key, json_object_new_array());
}

json_object *json_append_object(json_object *array)
{
    json_object *object = json_object_new_object();

    json_object_array_add(array, object);
    return object;
}

void json_put_texts(json_object *object, const char *key, const GPtrArray *texts)
{
    json_object *array = json_put_array(object, key);

    for (guint i = 0; i < texts->len; i++)
        json_object_array_add(array, json_object_new_string(texts->pdata[i]));
}

static json_object *get(json_object *object, const char *key, json_type type)
{
    json_object *value = json_object_object_get(object, key);

    return json_object_is_type(value, type) ? value : nullptr;
}

uint64_t json_get_number(json_object *object, const char *key)
{
    return json_object_get_uint64(get(object, key, json_type_int));
}

uint64_t json_get_hex(json_object *object, const char *key)
{
    const char *text = json_object_get_string(get(object, key, json_type_string));

    return text ? g_ascii_strtoull(text, nullptr, 16) : 0;
}

bool json_get_flag(json_object *object, const char *key)
{
    return json_object_get_boolean(get(object, key, json_type_boolean));
}

char *json_get_text(json_object *object, const char *key)
{
    const char *text = json_object_get_string(get(object, key, json_type_string));

    return text ? text_printable(text, -1) : nullptr;
}

size_t json_length(json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}
