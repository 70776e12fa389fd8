#include "data/units.h"

#include "base/numbers.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <udunits2.h>
#include <unistd.h>

constexpr int LONGEST_UNIT = 60;

static const char DATABASE[] = {
#embed "udunits2.xml"
};

/* UDUNITS-2 keeps its parser's state in globals. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ut_system *known_units;

double seconds_in_unit(const char *unit) {
    static const struct {
        const char *names;
        double seconds;
    } UNITS[] = {{"ns|nanosecond|nanoseconds", 1e-9},
                 {"us|\u00b5s|\u03bcs|usec|micros|microsecond|microseconds", 1e-6},
                 {"ms|msec|millis|millisecond|milliseconds", 1e-3},
                 {"s|sec|secs|second|seconds", 1},
                 {"min|mins|minute|minutes", 60},
                 {"h|hr|hrs|hour|hours", 3600},
                 {"d|day|days", 86400},
                 {"w|wk|week|weeks", 604800},
                 {"month|months", 2629800},
                 {"y|yr|yrs|year|years", 31557600}};
    for (int i = 0; i < COUNT_OF(UNITS); i++)
        if (word_index(UNITS[i].names, unit) >= 0) return UNITS[i].seconds;
    return 0;
}

/* Symbols of the laboratory that the database lacks, or would read otherwise: to it, mph is a
 * milliphot. They take prefixes, as in uM and kWh. */
static void add_symbols(ut_system *system) {
    static const char *const SYMBOLS[][2] = {
        {"M", "mol/L"},        {"Wh", "W.h"},    {"Ah", "A.h"},    {"Nm", "N.m"},
        {"deg", "arc_degree"}, {"RPM", "rpm"},   {"mph", "mi/h"},  {"kph", "km/h"},
        {"mcg", "microgram"},  {"lbs", "lb"},    {"hrs", "h"},     {"mins", "min"},
        {"gpm", "gallon/min"}, {"lpm", "L/min"}, {"cfs", "ft3/s"}, {"cells", "count"},
        {"cell", "count"}};
    for (int i = 0; i < COUNT_OF(SYMBOLS); i++) {
        ut_unit *unit = ut_parse(system, SYMBOLS[i][1], UT_ASCII);
        if (unit) ut_map_symbol_to_unit(SYMBOLS[i][0], UT_ASCII, unit);
        ut_free(unit);
    }
}

/* The library reads its database only by a path, so it gets that of a file in memory. */
[[nodiscard]] static bool load_database(Error *err) {
    char path[40];
    int file = memfd_create("udunits2.xml", MFD_CLOEXEC);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    if (file >= 0 && write(file, DATABASE, sizeof DATABASE) == (ssize_t)sizeof DATABASE)
        known_units = ut_read_xml(path);
    int cause = errno;
    if (file >= 0) close(file);
    if (known_units) add_symbols(known_units);
    return known_units ||
           fail(err, ODEFIT_BAD_FILE, "cannot load the database of units: %s", strerror(cause));
}

/* A bare C or F is a coulomb or a farad, unless `loosely`. */
static ut_unit *parse_unit(const char *text, bool loosely) {
    static const char *const DEGREES[][3] = {
        {"degC", "deg C|deg. C|\u00baC|\u00b0 C|oC|\u02daC|*C|degrees C|degrees Celsius", "C"},
        {"degF", "deg F|deg. F|\u00baF|\u00b0 F|oF|\u02daF|*F|degrees F|degrees Fahrenheit", "F"}};
    for (int i = 0; i < COUNT_OF(DEGREES); i++)
        if (word_index(DEGREES[i][1], text) >= 0 || (loosely && !strcmp(DEGREES[i][2], text)))
            text = DEGREES[i][0];
    return strlen(text) > LONGEST_UNIT ? nullptr : ut_parse(known_units, text, UT_UTF8);
}

/* To the library an angle is a plain number, so that 60 rpm would be 6.28 Hz. */
static bool differ_by_an_angle(const ut_unit *from, const ut_unit *to) {
    char definitions[2][256] = {};
    ut_format(from, definitions[0], sizeof *definitions - 1, UT_ASCII | UT_DEFINITION);
    ut_format(to, definitions[1], sizeof *definitions - 1, UT_ASCII | UT_DEFINITION);
    return !strstr(definitions[0], "rad") != !strstr(definitions[1], "rad");
}

/* Only a straight line will do: the library also turns seconds into hertz, and watts into bels. */
static void find_line(const char *from_text, const char *to_text, bool loosely,
                      Conversion *conversion) {
    constexpr double FAR = 0x1p40; /* so that the offset costs the factor no digits */
    ut_unit *from = parse_unit(from_text, loosely), *to = parse_unit(to_text, loosely);
    cv_converter *converter =
        from && to && !differ_by_an_angle(from, to) ? ut_get_converter(from, to) : nullptr;
    if (converter) {
        double offset = cv_convert_double(converter, 0);
        double factor = (cv_convert_double(converter, FAR) - offset) / FAR;
        double miss = cv_convert_double(converter, 2) - (2 * factor + offset);
        if (isnormal(factor) && factor > 0 && fabs(miss) <= 1e-9 * (factor + fabs(offset)))
            *conversion = (Conversion){fabs(factor - 1) < 1e-14 ? 1 : factor, offset, to_text};
    }
    cv_free(converter);
    ut_free(from);
    ut_free(to);
}

/* From a definition such as "0.001 m-3.kg" or "K @ 273.15". Gives their product as text. */
static Phrase read_powers(char *definition, int *powers) {
    Phrase product = {"1"};
    char *end = product.text + 1;
    for (char *word; (word = strsep(&definition, " ."));) {
        char *digits = word + strcspn(word, "-0123456789");
        int power = *digits ? (int)strtol(digits, nullptr, 10) : 1;
        *digits = '\0';
        int base = word_index(SI_BASE_UNITS, word);
        if (base < 0 || powers[base]) continue;
        powers[base] = power;
        end += sprintf(end, " %s^%d", word, power);
    }
    return product;
}

/* Takes the lock and silences the library, until leave_database. */
[[nodiscard]] static bool enter_database(ut_error_message_handler *hosts, Error *err) {
    pthread_mutex_lock(&lock);
    *hosts = ut_set_error_message_handler(ut_ignore);
    return known_units || load_database(err);
}

static void leave_database(ut_error_message_handler hosts) {
    ut_set_error_message_handler(hosts);
    pthread_mutex_unlock(&lock);
}

bool unit_conversion(const char *from, const char *to, Conversion *conversion, Error *err) {
    ut_error_message_handler hosts;
    *conversion = same_unit(*to ? to : from);
    if (!*from || !*to || !strcmp(from, to)) return true;
    conversion->factor = NAN;
    bool ok = enter_database(&hosts, err);
    if (ok) find_line(from, to, false, conversion);
    if (ok && isnan(conversion->factor)) find_line(from, to, true, conversion);
    leave_database(hosts);
    return ok;
}

bool unit_in_si(const char *unit, SiUnit *si, Error *err) {
    ut_error_message_handler hosts;
    char definition[256] = {};
    *si = (SiUnit){.conversion.factor = NAN};
    if (strchr("CF", *unit) && !isalpha((unsigned char)unit[!!*unit]))
        return true; /* or degrees? */
    bool ok = enter_database(&hosts, err);
    ut_unit *parsed = ok ? parse_unit(unit, false) : nullptr;
    if (parsed &&
        ut_format(parsed, definition, sizeof definition - 1, UT_ASCII | UT_DEFINITION) > 0)
        find_line(unit, read_powers(definition, si->powers).text, false, &si->conversion);
    si->conversion.unit = "";
    ut_free(parsed);
    leave_database(hosts);
    return ok;
}
