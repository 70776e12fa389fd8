#include "data/zone.h"

#include <algorithm>
#include <chrono>
#include <cmath>

using namespace std::chrono;

static const time_zone *rules(const Zone *zone) {
    return reinterpret_cast<const time_zone *>(zone);
}

/* Within the years 1000 to 2500: the library works out every change up to the time asked for. */
static seconds whole_seconds(double time) {
    return seconds{std::isnan(time) ? 0
                                    : std::llround(std::floor(std::clamp(time, -3e10, 1.67e10)))};
}

const Zone *zone_find(const char *name) try {
    const time_zone *zone = locate_zone(name);
    zone->get_info(sys_seconds{whole_seconds(INFINITY)}); /* what could fail later fails here */
    return reinterpret_cast<const Zone *>(zone);
} catch (const std::exception &) {
    return nullptr;
}

int zone_offset(const Zone *zone, double utc) {
    return static_cast<int>(rules(zone)->get_info(sys_seconds{whole_seconds(utc)}).offset.count());
}

Offsets zone_offsets(const Zone *zone, double local) {
    local_info info = rules(zone)->get_info(local_seconds{whole_seconds(local)});
    const sys_info &after = info.result == local_info::unique ? info.first : info.second;
    return {static_cast<int>(info.first.offset.count()), static_cast<int>(after.offset.count())};
}
