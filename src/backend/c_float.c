#include "backend/c_float.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <string.h>

static const char LIBM[] = "pow|fmin|fmax|atan2|sqrt|exp|log|sin|cos|tan|asin|acos|atan|sinh|cosh|"
                           "tanh|fabs|floor|ceil";

static bool is_in_word(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

/* A comment, a string, a word, a number, or else one character. */
static size_t token_length(const char *at) {
    const char *end = at + 1;
    if (!strncmp(at, "/*", 2)) return (size_t)(strstr(at + 2, "*/") + 2 - at);
    if (*at == '"') return strcspn(end, "\"") + 2; /* within one, a quote is in octal */
    bool number = isdigit((unsigned char)*at);
    while (is_in_word(*at) && (is_in_word(*end) || (number && *end == '.') ||
                               (number && end[-1] == 'e' && (*end == '-' || *end == '+'))))
        end++;
    return (size_t)(end - at);
}

[[nodiscard]] static bool add_number(Text *text, const char *token, Error *err) {
    double value;
    if (!parse_number(token, &value) || value > FLT_MAX)
        return fail(err, ODEFIT_BAD_USAGE, "the model holds %s, which is too large for --float",
                    token);
    if (value < FLT_MIN) token = "0.0";
    text_add(text, "%sf", token);
    return true;
}

bool c_to_float(Arena *arena, const char **code, Error *err) {
    Text text = {.arena = arena};
    for (const char *at = *code; *at && !arena->failed;) {
        size_t length = token_length(at);
        Phrase token;
        snprintf(token.text, sizeof token.text, "%.*s", (int)length, at);
        if (isdigit((unsigned char)*at) && strpbrk(token.text, ".e")) {
            if (!add_number(&text, token.text, err)) return false;
        } else if (!strcmp(token.text, "double")) {
            text_add(&text, "float");
        } else if (!strncmp(at, "DBL_", 4)) {
            text_add(&text, "FLT_%.*s", (int)length - 4, at + 4);
        } else {
            bool call = at[length] == '(' && word_index(LIBM, token.text) >= 0;
            text_add(&text, call ? "%.*sf" : "%.*s", (int)length, at);
        }
        at += length;
    }
    *code = text_string(&text);
    return arena_ok(arena, err);
}
