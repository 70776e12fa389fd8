#include "data/names.h"

#include "data/units.h"

#include <ctype.h>

static const char SPACERS[] = "_ ./-";

static const char *trimmed(Arena *arena, const char *begin, const char *end) {
    char *copy = NEW(arena, char, (size_t)(end - begin) + 1);
    return copy ? text_trim(memcpy(copy, begin, (size_t)(end - begin))) : "";
}

/* Where a unit's bracket opens, or the text ends. East Asian keyboards give wide brackets. */
static const char *opening_bracket(const char *text) {
    const char *plain = text + strcspn(text, "(["), *wide = strstr(text, "\uff08");
    return wide && wide < plain ? wide : plain;
}

/* Loggers write "Temp, °C (S/N: 1234)": brackets that hold "key: value" are a note, not a unit. */
void split_unit(Arena *arena, Column *column) {
    const char *header = column->header, *end = header + strlen(header);
    const char *open = opening_bracket(header);
    column->name = header;
    column->unit = "";
    if (open == header || open == end) return;
    const char *inside = open + (*open == '(' || *open == '[' ? 1 : 3);
    const char *close = end - inside >= 3 && !strcmp(end - 3, "\uff09") ? end - 3 : end - 1;
    if (close == end - 1 && !strchr(")]", *close)) return;
    const char *comma = memchr(header + 1, ',', (size_t)(open - header - 1));
    bool noted = comma && strstr(open, ": ");
    const char *name = trimmed(arena, header, noted ? comma : open);
    if (*name) column->name = name;
    column->unit = noted ? trimmed(arena, comma + 1, open) : trimmed(arena, inside, close);
}

/* Whether the name's first word is one of `words`. A capital may start a word, as in SubjectID. */
static bool starts_with(const char *name, const char *words) {
    Phrase word;
    size_t length = strcspn(name, SPACERS);
    snprintf(word.text, sizeof word.text, "%.*s", (int)length, name);
    if (word_index(words, word.text) >= 0) return true;
    for (char *at = word.text; *at; at++)
        if (islower((unsigned char)at[0]) && isupper((unsigned char)at[1])) at[1] = '\0';
    return word_index(words, word.text) >= 0;
}

static const char *last_word(const char *name) {
    const char *word = name;
    for (const char *at = name; *at && at[1]; at++)
        if (strchr(SPACERS, *at) || (islower((unsigned char)*at) && isupper((unsigned char)at[1])))
            word = at + 1;
    return word;
}

/* "time_min", "Time/s", "t in h" */
static const char *unit_after_time(const char *name) {
    const char *word = last_word(name);
    bool timed = *name == 't' ? starts_with(name, "t|time|timestamp|temps|tiempo|tempo")
                              : starts_with(name, "time|timestamp|elapsed|runtime|zeit|temps");
    return timed && seconds_in_unit(word) > 0 ? word : "";
}

int time_name_rank(const char *name) {
    static const char GENERAL[] = "t|time|date|datetime|timestamp|date_time|date time|date/time|"
                                  "time_stamp|times|elapsed|elapsed time|elapsed_time";
    static const char UNITS[] = "year|years|month|months|week|weeks|day|days|hour|hours|minute|"
                                "minutes|second|seconds|time_s|time_sec|time_ms|time_min|time_h|"
                                "time_days|t_s|t_ms|t_min";
    static const char LIKELY[] = "x-axis|x_value|time stamp|_time|millis|micros|zeit|datum|temps|"
                                 "tiempo|tempo|fecha|tijd|tid";
    int lower_case = 1;
    for (const char *at = name; *at; at++)
        lower_case &= !isupper((unsigned char)*at);
    if (!strcmp(name, "T")) return RANK_CAPITAL_T;
    if (!strcmp(name, "t")) return RANK_T;
    if (word_index(GENERAL, name) >= 0) return RANK_GENERAL + lower_case;
    if (word_index(UNITS, name) >= 0) return RANK_UNIT + lower_case;
    bool likely = word_index(LIKELY, name) >= 0 || *unit_after_time(name) ||
                  !strncasecmp(name, "date time,", 10);
    return likely ? RANK_LIKELY + lower_case : RANK_NONE;
}

int time_header_rank(const char *header) {
    Phrase name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)(opening_bracket(header) - header), header);
    return time_name_rank(text_trim(name.text));
}

bool table_names_time(const Table *table) {
    for (int c = 0; c < table->width; c++)
        if (time_name_rank(table->columns[c].name) >= RANK_LIKELY) return true;
    return false;
}

const char *time_unit_of(const char *name, const char *unit) {
    if (unit && *unit) return unit;
    if (!name) return "";
    return strlen(name) > 2 && seconds_in_unit(name) > 0 ? name : unit_after_time(name);
}

bool names_runs(const char *name) {
    static const char WORDS[] =
        "run|id|subject|subj|subjid|usubjid|patient|participant|individual|animal|well|trial|"
        "experiment|exp|batch|replicate|rep|repeat|series|sweep|cycle|episode|trajectory|track|"
        "session|occasion|occ|period|group|condition|treatment|specimen|sample|site|station";
    return word_index(WORDS, name) >= 0 || !strcmp(last_word(name), "ID") ||
           word_index("id", last_word(name)) == 0 ||
           (starts_with(name, WORDS) &&
            word_index("no|no.|nr|num|number|index|name|label|#", last_word(name)) >= 0);
}

bool names_quantities(const char *name) {
    static const char WORDS[] = "variable|var|quantity|channel|signal|sensor|tag|key|parameter|"
                                "measure|measurement|metric|analyte|observable|field|_field|topic";
    return word_index(WORDS, name) >= 0 ||
           (starts_with(name, WORDS) && word_index("name|id", last_word(name)) >= 0);
}

bool names_values(const char *name) {
    return word_index("value|values|val|_value|reading|measurement|result|wert", name) >= 0;
}

bool names_row_numbers(const char *name) {
    return word_index("c1|rownames|row|index|idx|id|no|no.|nr|#|sample|Unnamed: 0|X.1|obs|record",
                      name) >= 0;
}

bool names_summary(const char *name) {
    return word_index("total|totals|grand total|sum|mean|average|avg|median|sd|std|stdev", name) >=
           0;
}

bool names_counter(const char *name) {
    static const char WORDS[] = "counter|frame|seq|sequence|index|scan|tick|ticks|millis|micros|"
                                "uptime|packet|record|cycle|step|iteration";
    return starts_with(name, WORDS) || word_index(WORDS, last_word(name)) >= 0;
}

bool names_set_point(const char *name) {
    static const char WORDS[] = "setpoint|set|sp|target|soll|sollwert|cmd|command|demand";
    return starts_with(name, WORDS) || word_index(WORDS, last_word(name)) >= 0;
}
