#include "base/digits.h"

#include <charconv>
#include <cmath>
#include <cstdlib>

char *write_exact(char *text, double value) {
    /* As %g does, but with every whole number up to 1e15 in full. */
    bool plain = value == 0 || (std::fabs(value) >= 1e-4 && std::fabs(value) < 1e15);
    auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
    char *end = std::to_chars(text, text + LONGEST_EXACT - 1, value, format).ptr;
    *end = '\0';
    return end;
}

const char *read_exact(const char *text, const char *end, double *value) {
    auto result = std::from_chars(text, end, *value);
    if (result.ec == std::errc::result_out_of_range) *value = std::strtod(text, nullptr);
    return result.ptr;
}
