/* Units of measurement: whether two can be converted, and how. */
#pragma once

#include "base/error.h"

/* A value in `unit` is factor * x + offset, where x is the value in some other unit. */
typedef struct {
    double factor, offset;
    const char *unit;
} Conversion;

static inline Conversion same_unit(const char *unit) {
    return (Conversion){1, 0, unit};
}
static inline bool converts(Conversion conversion) {
    return conversion.factor != 1 || conversion.offset != 0;
}
static inline double convert(Conversion conversion, double value) {
    return converts(conversion) ? conversion.factor * value + conversion.offset : value;
}
static inline double convert_back(Conversion conversion, double value) {
    return (value - conversion.offset) / conversion.factor;
}

/* The factor is NaN if the units measure different things, or differ and are not known. An empty
 * unit agrees with any other. This fails only if the database cannot be loaded. */
[[nodiscard]] bool unit_conversion(const char *from, const char *to, Conversion *conversion,
                                   Error *err);

#define SI_BASE_UNITS "kg|m|s|A|K|mol|cd|rad"

typedef struct {
    int powers[8];
    Conversion
        conversion; /* to their product. The factor is NaN if the unit is not known for sure */
} SiUnit;

[[nodiscard]] bool unit_in_si(const char *unit, SiUnit *si, Error *err);

/* "seconds", "min", "d" and the like, where they are known to be times; 0 for anything else. */
double seconds_in_unit(const char *unit);
