/* The time zones of the IANA database. The C library can look one up only by changing the whole
 * process's zone, so these wrap the C++ library's. Times are seconds since 1970. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Zone Zone;

/* By a name such as "Europe/Berlin". nullptr if there is none. */
const Zone *zone_find(const char *name);

/* Seconds east of UTC, at that instant. */
int zone_offset(const Zone *zone, double utc);

/* The offsets before and after a local time. They differ only where the clocks change: `before` is
 * the larger in an hour that comes twice, and the smaller in one that is skipped. */
typedef struct {
    int before, after;
} Offsets;

Offsets zone_offsets(const Zone *zone, double local);

#ifdef __cplusplus
}
#endif
