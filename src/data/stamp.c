#include "data/stamp.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

constexpr int LONGEST_STAMP = 70;

const DateForm DATE_FORMS[] = {{"%Y-%m-%d", ORDER_UNKNOWN},
                               {"%Y/%m/%d", ORDER_UNKNOWN},
                               {"%Y.%m.%d", ORDER_UNKNOWN},
                               {"%d.%m.%Y", ORDER_UNKNOWN},
                               {"%d.%m.%y", ORDER_UNKNOWN},
                               {"%d/%m/%Y", ORDER_DAY_FIRST},
                               {"%m/%d/%Y", ORDER_MONTH_FIRST},
                               {"%d/%m/%y", ORDER_DAY_FIRST},
                               {"%m/%d/%y", ORDER_MONTH_FIRST},
                               {"%d-%m-%Y", ORDER_DAY_FIRST},
                               {"%m-%d-%Y", ORDER_MONTH_FIRST},
                               {"%d %b %Y", ORDER_UNKNOWN},
                               {"%d-%b-%Y", ORDER_UNKNOWN},
                               {"%d-%b-%y", ORDER_UNKNOWN},
                               {"%b %d, %Y", ORDER_UNKNOWN},
                               {"%b %d %Y", ORDER_UNKNOWN},
                               {"%Y-%m", ORDER_UNKNOWN},
                               {"%m/%Y", ORDER_UNKNOWN},
                               {"%b %Y", ORDER_UNKNOWN},
                               {"%b-%Y", ORDER_UNKNOWN},
                               {"", ORDER_UNKNOWN},
                               {nullptr, ORDER_UNKNOWN}};

const DateForm COMPACT_DATE = {"%Y%m%d", ORDER_UNKNOWN};

static const char *read_date(const char *text, const char *pattern, long double *seconds) {
    struct tm date = {.tm_mday = 1, .tm_year = 70};
    const char *rest = strptime(text, pattern, &date);
    int day = date.tm_mday;
    if (!rest || date.tm_year + 1900 < 1000) return nullptr;
    *seconds = (long double)timegm(&date);
    return date.tm_mday == day ? rest : nullptr; /* 30 February would have moved on */
}

/* H:MM[:SS[.fff]] [AM|PM]. Hours may pass 24, as they do in an elapsed time. */
static const char *read_clock(const char *text, Stamp *stamp) {
    char *rest;
    if (!isdigit((unsigned char)*text)) return nullptr;
    long double hours = (long double)strtol(text, &rest, 10);
    struct tm clock = {};
    const char *at = strptime(rest, ":%M:%S", &clock);
    if (!at && !(at = strptime(rest, ":%M", &clock))) return nullptr;
    if ((*at == '.' || *at == ',') && isdigit((unsigned char)at[1]))
        for (at++; isdigit((unsigned char)*at); at++)
            stamp->seconds += (*at - '0') * powl(10, -++stamp->decimals);
    const char *half = at + (*at == ' ');
    if (!strncasecmp(half, "AM", 2) || !strncasecmp(half, "PM", 2)) {
        hours = fmodl(hours, 12) + (toupper((unsigned char)*half) == 'P' ? 12 : 0);
        at = half + 2;
    }
    stamp->seconds += 3600 * hours + 60 * clock.tm_min + clock.tm_sec;
    return at;
}

bool stamp_read(const char *text, const DateForm *form, Stamp *stamp) {
    *stamp = (Stamp){.zone_text = ""};
    const char *rest = read_date(text, form->pattern, &stamp->seconds);
    if (!rest || !*rest) return rest && *form->pattern;
    if (*form->pattern && !strchr("T ,", *rest)) return false;
    stamp->before_clock = *rest == 'T' ? 'T' : ' ';
    if (!(rest = read_clock(rest + strspn(rest, "T ,"), stamp))) return false;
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
    if (strpbrk(text, ";|\t") || strchr(text, ',') != strrchr(text, ',') ||
        strlen(text) > LONGEST_STAMP)
        return false;
    Stamp stamp;
    for (const DateForm *form = DATE_FORMS; form->pattern; form++)
        if (stamp_read(text, form, &stamp)) return true;
    return false;
}

Phrase stamp_write(long double seconds, const DateForm *form, const Stamp *like) {
    Phrase phrase = {""};
    int decimals = like->decimals < 9 ? like->decimals : 9;
    long double local = seconds + like->zone + powl(10, -decimals) / 2;
    time_t whole = (time_t)floorl(local);
    struct tm date = {};
    gmtime_r(&whole, &date);
    size_t length = strftime(phrase.text, 64, form->pattern, &date);
    if (!like->before_clock && whole % 86400 == 0) return phrase;
    if (length) phrase.text[length++] = like->before_clock == 'T' ? 'T' : ' ';
    length += strftime(phrase.text + length, 16, "%H:%M:%S", &date);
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
