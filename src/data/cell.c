#include "data/cell.h"

#include "base/numbers.h"
#include "base/text.h"
#include "data/stamp.h"

#include <ctype.h>
#include <string.h>

bool cell_is_missing(const char *cell) {
    return word_index("|NA|NaN|-nan|N/A|#N/A|#NV|<NA>|n.a.|null|none|missing|NaT|-|--|.|?|\u2013|"
                      "\u2014",
                      cell) >= 0;
}

bool cell_starts_comment(const char *cell) {
    return *cell == '#' && cell[1] && !cell_is_missing(cell) &&
           word_index("#DIV/0!|#VALUE!|#REF!|#NAME?|#NUM!|#NULL!|#SPILL!|#CALC!", cell) < 0;
}

/* The length of a thousands mark at `at`, or 0. */
static size_t group_mark(const char *at, char decimal) {
    static const char *const MARKS[] = {",", ".", " ", "'", "\u00a0", "\u202f", "\u2019", nullptr};
    for (const char *const *mark = MARKS; *mark; mark++) {
        size_t length = strlen(*mark);
        if (*at != decimal && !strncmp(at, *mark, length) && strspn(at + length, "0123456789") == 3)
            return length;
    }
    return 0;
}

bool cell_plain_number(const char *cell, char decimal, char plain[LONGEST_NUMBER]) {
    static const char MINUS[] = "\u2212";
    if (strlen(cell) >= LONGEST_NUMBER) return false;
    char *out = plain, bare[LONGEST_NUMBER];
    size_t last = strlen(cell) - (*cell != 0), bracket = *cell == '(';
    /* Accounts write -2.5 as (2.5) or 2.5-. But (1) is the unit of a plain number. */
    if (last && cell[last] == (bracket ? ')' : '-') && isdigit((unsigned char)cell[bracket]) &&
        strcmp(cell, "(1)") != 0) {
        snprintf(bare, sizeof bare, "-%.*s", (int)(last - bracket), cell + bracket);
        cell = bare;
    }
    if (!strncmp(cell, MINUS, 3))
        *out++ = '-', cell += 3;
    else if (*cell == '-' || *cell == '+')
        *out++ = *cell++;
    size_t leading = strspn(cell, "0123456789");
    bool may_group = leading >= 1 && leading <= 3 && *cell != '0';
    while (*cell) {
        size_t mark = may_group && !isdigit((unsigned char)*cell) ? group_mark(cell, decimal) : 0;
        may_group &= mark || isdigit((unsigned char)*cell);
        if (mark)
            cell += mark;
        else if (*cell == decimal)
            *out++ = '.', cell++;
        else if (!strncmp(cell, MINUS, 3))
            *out++ = '-', cell += 3;
        else if (strchr("0123456789eE+-", *cell))
            *out++ = *cell++;
        else
            return false;
    }
    *out = '\0';
    return true;
}

bool cell_number(const char *cell, char decimal, double *value) {
    char plain[LONGEST_NUMBER];
    if (decimal == '.' && parse_number(cell, value)) return true;
    return cell_plain_number(cell, decimal, plain) && parse_number(plain, value);
}

typedef struct {
    const char *text;
    int side;
} LimitSign;

static LimitSign limit_sign(const char *cell) {
    static const LimitSign SIGNS[] = {{"<=", -1}, {"<", -1}, {"\u2264", -1},
                                      {">=", 1},  {">", 1},  {"\u2265", 1}};
    for (int i = 0; !isdigit((unsigned char)*cell) && i < COUNT_OF(SIGNS); i++)
        if (!strncmp(cell, SIGNS[i].text, strlen(SIGNS[i].text))) return SIGNS[i];
    return (LimitSign){"", 0};
}

int cell_limit_side(const char *cell) {
    return limit_sign(cell).side;
}

const char *cell_past_limit(const char *cell) {
    size_t length = strlen(limit_sign(cell).text);
    return length ? cell + length + strspn(cell + length, " ") : cell;
}

bool cell_is_value(const char *cell) {
    const char *number = cell_past_limit(cell);
    double value;
    return cell_number(number, '.', &value) || cell_number(number, ',', &value) || is_stamp(cell);
}

const char *cell_quantity(const char *cell, char decimal, double *value) {
    char number[LONGEST_NUMBER] = {};
    size_t length = strspn(cell, "+-0123456789.,");
    if ((cell[length] == 'e' || cell[length] == 'E') && strspn(cell + length + 1, "+-0123456789"))
        length += 1 + strspn(cell + length + 1, "+-0123456789");
    if (length >= sizeof number) return nullptr;
    memcpy(number, cell, length);
    const char *unit = cell + length + strspn(cell + length, " ");
    bool read = cell_number(number, decimal, value) ||
                cell_number(number, decimal == '.' ? ',' : '.', value);
    return read && !strchr(unit, ':') && *unit != '/' && !isdigit((unsigned char)*unit) ? unit
                                                                                        : nullptr;
}
