#include "backend/c_syntax.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

constexpr int LONGEST_IDENTIFIER = 40;
constexpr int NUMBERS_PER_LINE = 4;

const char *c_identifier(Arena *arena, const char *name) {
    Text text = {.arena = arena};
    for (; *name && text.length < LONGEST_IDENTIFIER && !arena->failed; name++)
        if (isalnum((unsigned char)*name))
            text_add(&text, "%c", *name);
        else if (*name == '\'')
            text_add(&text, "_dot");
        else if (text.length && text.bytes[text.length - 1] != '_')
            text_add(&text, "_");
    return text_string(&text);
}

const char *c_string(Arena *arena, const char *text) {
    Text quoted = {.arena = arena};
    for (; *text; text++) {
        bool plain = isprint((unsigned char)*text) && !strchr("\"\\?*", *text);
        text_add(&quoted, plain ? "%c" : "\\%03o", (unsigned char)*text);
    }
    return text_format(arena, "\"%s\"", text_string(&quoted));
}

const char *c_comment(Arena *arena, const char *text) {
    Text safe = {.arena = arena};
    for (; *text; text++) {
        bool pairs = !strncmp(text, "*/", 2) || !strncmp(text, "/*", 2) || !strncmp(text, "??", 2);
        bool reorders =
            !strncmp(text, "\xe2\x80", 2) || !strncmp(text, "\xe2\x81", 2); /* bidi marks */
        if (*text == '\n')
            text_add(&safe, "%s", text[1] ? "\n *   " : "");
        else if (reorders && text[2])
            text_add(&safe, "_"), text += 2;
        else
            text_add(&safe, pairs ? "%c " : "%c",
                     *text == '\\' || iscntrl((unsigned char)*text) ? '_' : *text);
    }
    return text_string(&safe);
}

Phrase c_number(double value) {
    if (isnan(value)) return (Phrase){"NAN"};
    if (isinf(value)) return value > 0 ? (Phrase){"INFINITY"} : (Phrase){"-INFINITY"};
    Phrase number = exact_number(value);
    if (!strpbrk(number.text, ".e")) memcpy(number.text + strlen(number.text), ".0", 3);
    return number;
}

void c_add_numbers(Text *text, const double *values, size_t count) {
    text_add(text, "{%s", count > NUMBERS_PER_LINE ? "\n    " : count ? "" : "0");
    for (size_t i = 0; i < count; i++)
        text_add(text, "%s%s",
                 !i                     ? ""
                 : i % NUMBERS_PER_LINE ? ", "
                                        : ",\n    ",
                 c_number(values[i]).text);
    text_add(text, "}");
}

void c_add_array(Text *text, const char *name, const double *values, size_t count) {
    text_add(text, "static const double %s[] = ", name);
    c_add_numbers(text, values, count);
    text_add(text, ";\n");
}

const char *upper_case(Arena *arena, const char *text) {
    Text upper = {.arena = arena};
    for (; *text; text++)
        text_add(&upper, "%c", toupper((unsigned char)*text));
    return text_string(&upper);
}
