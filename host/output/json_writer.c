/* Commas, indents and quoting. */
#include "host/output/json_writer.h"

#include "host/base/text.h"

enum {
    INDENT = 2,
    PIECE_MAX = 256, /* bytes of a key, or of a text that are copied at a time */
};

static void break_line(const struct json_writer *json)
{
    if (json->layout != JSON_INDENTED)
        return;
    output_char(json->output, '\n');
    output_repeat(json->output, ' ', INDENT * json->depth);
}

static inline void begin_value(struct json_writer *json, const char *key)
{
    if (json->depth == 0)
        return;
    if (json->has_member)
        output_char(json->output, ',');
    json->has_member = true;
    break_line(json);
    if (!key)
        return;

    char *at = output_room(json->output, PIECE_MAX + sizeof "\"\": ");

    *at++ = '"';
    for (const char *const end = at + PIECE_MAX; at < end && *key != '\0';)
        *at++ = *key++;
    *at++ = '"';
    *at++ = ':';
    *at = ' ';
    output_take(json->output, at + (json->layout == JSON_INDENTED));
}

static void begin_container(struct json_writer *json, const char *key, char bracket)
{
    begin_value(json, key);
    output_char(json->output, bracket);
    json->depth++;
    json->has_member = false;
}

static void end_container(struct json_writer *json, char bracket)
{
    json->depth--;
    if (json->has_member)
        break_line(json);
    output_char(json->output, bracket);
    json->has_member = true;
    if (json->depth == 0)
        output_char(json->output, '\n');
}

void json_begin_object(struct json_writer *json, const char *key)
{
    begin_container(json, key, '{');
}

void json_end_object(struct json_writer *json)
{
    end_container(json, '}');
}

void json_begin_array(struct json_writer *json, const char *key)
{
    begin_container(json, key, '[');
}

void json_end_array(struct json_writer *json)
{
    end_container(json, ']');
}

void json_write_number(struct json_writer *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    output_decimal(json->output, value, 0, ' ');
}

void json_write_literal(struct json_writer *json, const char *key, const char *value)
{
    begin_value(json, key);
    output_text(json->output, value);
}

void json_write_flag(struct json_writer *json, const char *key, bool value)
{
    json_write_literal(json, key, value ? "true" : "false");
}

void json_write_hex(struct json_writer *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    output_text(json->output, "\"0x");
    output_hex(json->output, value, 0);
    output_char(json->output, '"');
}

void json_write_percent(struct json_writer *json, const char *key, uint64_t part, uint64_t whole)
{
    begin_value(json, key);
    output_percent(json->output, part, whole, 0);
}

/* Copies what needs no escape, and returns the rest. */
static const char *write_plain(struct output *output, const char *text)
{
    static const bool plain[UCHAR_MAX + 1] = {
        [' ' ... '!'] = true, ['#' ... ';'] = true, ['=' ... '['] = true, [']' ... '~'] = true};

    while (plain[(uint8_t)*text]) {
        char *at = output_room(output, PIECE_MAX);

        for (const char *const end = at + PIECE_MAX; at < end && plain[(uint8_t)*text];)
            *at++ = *text++;
        output_take(output, at);
    }
    return text;
}

/* `text` is printable, and so has no control characters. */
static void write_escaped(const struct json_writer *json, const char *text)
{
    for (; *text != '\0'; text++) {
        if (*text == '"' || *text == '\\')
            output_char(json->output, '\\');
        if (*text == '<' && json->layout == JSON_IN_PAGE)
            output_text(json->output, "\\u003c");
        else
            output_char(json->output, *text);
    }
}

void json_write_text(struct json_writer *json, const char *key, const char *text)
{
    if (!text) {
        json_write_literal(json, key, "null");
        return;
    }
    begin_value(json, key);
    output_char(json->output, '"');
    text = write_plain(json->output, text);
    if (*text != '\0') {
        g_autofree char *rest = text_printable(text, -1);

        write_escaped(json, rest);
    }
    output_char(json->output, '"');
}

void json_write_texts(struct json_writer *json, const char *key, const GPtrArray *texts)
{
    json_begin_array(json, key);
    for (guint i = 0; i < texts->len; i++)
        json_write_text(json, nullptr, texts->pdata[i]);
    json_end_array(json);
}

void json_write_members(struct json_writer *json, json_object *object)
{
    json_object_iter member;

    json_object_object_foreachC(object, member)
    {
        json_write_literal(
            json, member.key,
            json_object_to_json_string_ext(member.val, JSON_C_TO_STRING_NOSLASHESCAPE));
    }
    json_object_put(object);
}
