#include "data/stamp.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

constexpr int LONGEST_STAMP = 70;

const DateForm DATE_FORMS[] = {{.pattern = "%Y-%m-%d"},
                               {.pattern = "%Y/%m/%d"},
                               {.pattern = "%Y.%m.%d"},
                               {.pattern = "%d.%m.%Y"},
                               {.pattern = "%d.%m.%y"},
                               {.pattern = "%d/%m/%Y", .order = ORDER_DAY_FIRST},
                               {.pattern = "%m/%d/%Y", .order = ORDER_MONTH_FIRST},
                               {.pattern = "%d/%m/%y", .order = ORDER_DAY_FIRST},
                               {.pattern = "%m/%d/%y", .order = ORDER_MONTH_FIRST},
                               {.pattern = "%d-%m-%Y", .order = ORDER_DAY_FIRST},
                               {.pattern = "%m-%d-%Y", .order = ORDER_MONTH_FIRST},
                               {.pattern = "%d %b %Y"},
                               {.pattern = "%d-%b-%Y"},
                               {.pattern = "%d-%b-%y"},
                               {.pattern = "%b %d, %Y"},
                               {.pattern = "%b %d %Y"},
                               {.pattern = "%Y-%m"},
                               {.pattern = "%m/%Y"},
                               {.pattern = "%b %Y"},
                               {.pattern = "%b-%Y"},
                               {.pattern = ""},
                               {.pattern = "", .minutes = true},
                               {}};

const DateForm *compact_form(const char *text) {
    static const DateForm FORMS[] = {{.pattern = "%Y%m"},         {.pattern = "%Y%m%d"},
                                     {.pattern = "%Y%m%d%H"},     {.pattern = "%Y%m%d%H%M"},
                                     {.pattern = "%Y%m%d%H%M%S"}, {.pattern = "%Y%m%dT%H%M%S"},
                                     {.pattern = "%Y%m%d_%H%M%S"}};
    size_t digits = strspn(text, "0123456789");
    if (strncmp(text, "18", 2) < 0 || strncmp(text, "21", 2) > 0) return nullptr;
    if (digits == 8 && strlen(text) == 15 && strspn(text + 9, "0123456789") == 6)
        return FORMS + (text[8] == 'T' ? 5 : 6);
    bool whole = digits == 8 || !text[digits]; /* a clock time may follow the day */
    return whole && digits >= 6 && digits <= 14 && digits % 2 == 0 ? FORMS + digits / 2 - 3
                                                                   : nullptr;
}

static const char *read_date(const char *text, const char *pattern, long double *seconds) {
    struct tm date = {.tm_mday = 1, .tm_year = 70};
    const char *rest = strptime(text, pattern, &date);
    int day = date.tm_mday;
    if (!rest || date.tm_year + 1900 < 1000) return nullptr;
    *seconds = (long double)timegm(&date);
    return date.tm_mday == day ? rest : nullptr; /* 30 February would have moved on */
}

/* H:MM[:SS[.fff]] [AM|PM], or M:SS[.fff]. The first field may be as large as an elapsed time's. */
static const char *read_clock(const char *text, bool minutes, Stamp *stamp) {
    char *rest;
    if (!isdigit((unsigned char)*text)) return nullptr;
    long double first = (long double)strtol(text, &rest, 10);
    struct tm clock = {};
    const char *at = strptime(rest, ":%M:%S", &clock);
    stamp->two_fields = !at;
    if (!at && !(at = strptime(rest, ":%M", &clock))) return nullptr;
    minutes &= stamp->two_fields;
    if ((*at == '.' || *at == ',') && isdigit((unsigned char)at[1])) {
        if (stamp->two_fields && !minutes) return nullptr;
        long double place = 1;
        for (at++; isdigit((unsigned char)*at); at++, stamp->decimals++)
            stamp->seconds += (*at - '0') * (place /= 10);
    }
    const char *half = at + (*at == ' ' ? 1 : strncmp(at, "\u202f", 3) ? 0 : 3);
    if (!minutes && (!strncasecmp(half, "AM", 2) || !strncasecmp(half, "PM", 2))) {
        first = fmodl(first, 12) + (toupper((unsigned char)*half) == 'P' ? 12 : 0);
        stamp->two_fields = false;
        at = half + 2;
    }
    stamp->seconds += (3600 * first + 60 * clock.tm_min + clock.tm_sec) / (minutes ? 60 : 1);
    return at;
}

/* "2 days " and "1 day, ", as pandas and Python write them before a clock time. */
static const char *read_days(const char *text, Stamp *stamp) {
    size_t digits = strspn(text, "0123456789");
    if (!digits || strncmp(text + digits, " day", 4) != 0) return text;
    stamp->seconds = SECONDS_IN_DAY * strtold(text, nullptr);
    stamp->elapsed = true;
    return text + digits + 4 + (text[digits + 4] == 's');
}

bool stamp_read(const char *text, const DateForm *form, Stamp *stamp) {
    *stamp = (Stamp){.zone_text = ""};
    const char *rest =
        *form->pattern ? read_date(text, form->pattern, &stamp->seconds) : read_days(text, stamp);
    if (!rest || !*rest) return rest && rest != text;
    if (*form->pattern && !strchr("T ,", *rest)) return false;
    stamp->before_clock = *rest == 'T' ? 'T' : ' ';
    if (!(rest = read_clock(rest + strspn(rest, "T ,"), form->minutes, stamp))) return false;
    stamp->zone_text = rest;
    if (!*rest || !strcmp(rest, " UTC") || !strcmp(rest, " GMT")) return true;
    struct tm zone = {};
    rest = strptime(rest, "%z", &zone);
    stamp->zone = (int)zone.tm_gmtoff;
    stamp->seconds -= stamp->zone;
    return rest && !*rest;
}

bool is_stamp(const char *text) {
    /* Trying every form is slow, and most other cells are a whole line that did not split. */
    if (!strpbrk(text, "0123456789") || strpbrk(text, ";|\t=>") ||
        strchr(text, ',') != strrchr(text, ',') || strlen(text) > LONGEST_STAMP)
        return false;
    if (is_clock_alone(text)) return true;
    Stamp stamp;
    for (const DateForm *form = DATE_FORMS; form->pattern; form++)
        if (stamp_read(text, form, &stamp)) return true;
    return compact_form(text) && stamp_read(text, compact_form(text), &stamp);
}

bool is_date_alone(const char *text) {
    Stamp stamp;
    for (const DateForm *form = DATE_FORMS; *form->pattern; form++)
        if (stamp_read(text, form, &stamp) && !stamp.before_clock) return true;
    return strlen(text) == 8 && compact_form(text) && stamp_read(text, compact_form(text), &stamp);
}

bool is_clock_alone(const char *text) {
    Stamp stamp;
    return stamp_read(text, &(DateForm){.pattern = ""}, &stamp);
}

/* The part before the decimals. Returns its length, which is under 100. */
static size_t write_whole(char *text, time_t whole, const DateForm *form, const Stamp *like) {
    struct tm date = {};
    gmtime_r(&whole, &date);
    if (form->minutes) return (size_t)sprintf(text, "%02ld:%02d", whole / 60, date.tm_sec);
    size_t length = like->elapsed ? (size_t)sprintf(text, "%ld days", whole / 86400)
                                  : strftime(text, 64, form->pattern, &date);
    if (strstr(form->pattern, "%H") || (!like->before_clock && whole % 86400 == 0)) return length;
    if (length) text[length++] = like->before_clock == 'T' ? 'T' : ' ';
    return length + strftime(text + length, 16, "%H:%M:%S", &date);
}

Phrase stamp_write(long double seconds, const DateForm *form, const Stamp *like) {
    Phrase phrase = {""};
    int decimals = like->decimals < 9 ? like->decimals : 9;
    long double local = seconds + like->zone + powl(10, -decimals) / 2;
    size_t length = write_whole(phrase.text, (time_t)floorl(fminl(local, 1e15L)), form, like);
    if (decimals)
        length += (size_t)snprintf(phrase.text + length, 16, ".%0*ld", decimals,
                                   (long)((local - floorl(local)) * powl(10, decimals)));
    snprintf(phrase.text + length, 16, "%s", like->zone_text);
    return phrase;
}

long double stamp_add_months(long double seconds, int months) {
    time_t whole = (time_t)floorl(seconds);
    struct tm date = {};
    gmtime_r(&whole, &date);
    date.tm_mon += months;
    return (long double)timegm(&date) + (seconds - floorl(seconds));
}
