#include "commands/options.h"
#include "export/export.h"
#include "model/pade.h"

#include <limits.h>
#include <string.h>

typedef enum : int {
    KIND_NOTED, /* only kept, for the caller to read back */
    KIND_SWITCH,
    KIND_TEXT,
    KIND_LIST,     /* names, split at commas */
    KIND_REPEATED, /* whole values */
    KIND_WHOLE,    /* or a word after "N|" in its value, which leaves it UNSET */
    KIND_NUMBER,   /* in (low, high), or from 0 if low is negative */
    KIND_CHOICE,   /* the index among its value's words, plus `low` */
    KIND_WIDTHS
} Kind;

typedef struct {
    odefit_option about;
    Kind kind;
    size_t offset;
    double low, high;
} Option;

constexpr int FIT = ODEFIT_FIT;
constexpr int FORECAST = ODEFIT_FORECAST;
constexpr int SCORE = ODEFIT_SCORE;
constexpr int SIMULATE = ODEFIT_SIMULATE;
constexpr int SHOW = ODEFIT_SHOW;
constexpr int STUDY = ODEFIT_STUDY;
constexpr int ANALYZE = ODEFIT_ANALYZE;
constexpr int EXPORT = ODEFIT_EXPORT;
constexpr int READERS = FIT | FORECAST | SCORE | SIMULATE;

#define AT(field) offsetof(Options, field)

/* clang-format off */
static const Option TABLE[] = {
    {{"output", "PATH", "Output", "where to write the result", FIT | FORECAST | SIMULATE | STUDY | EXPORT}, KIND_NOTED, 0, 0, 0},
    {{"report", "FILE.html", "Output", "also write a page that shows the fit", FIT}, KIND_NOTED, 0, 0, 0},
    {{"plot", "FILE.svg", "Output", "also draw the forecast", FORECAST}, KIND_TEXT, AT(plot), 0, 0},
    {{"json", nullptr, "Output", "write JSON", SCORE | SHOW | ANALYZE}, KIND_SWITCH, AT(json), 0, 0},

    {{"warmup", "N", "Forecast", "the rows of each run that the model sees before it runs freely", FIT | FORECAST | SCORE}, KIND_WHOLE, AT(settings.warmup), 1, 1e8},
    {{"until", "T", "Forecast", "the last time, written as the time column is", FORECAST | SIMULATE}, KIND_TEXT, AT(until), 0, 0},
    {{"level", "P", "Forecast", "the share of new measurements that the band should hold (0.95)", FORECAST | SCORE}, KIND_NUMBER, AT(level), 0, 1},
    {{"ahead", "K", "Forecast", "predict each row from the rows up to K before it", FORECAST | SCORE}, KIND_WHOLE, AT(ahead), 1, 1e6},
    {{"states", nullptr, "Forecast", "also write the hidden states and the 'let' names, with bands", FORECAST}, KIND_SWITCH, AT(states), 0, 0},
    {{"likelihood", nullptr, "Forecast", "give the data's log-likelihood, under a model or equations at their stated values", SCORE}, KIND_SWITCH, AT(likelihood), 0, 0},
    {{"from", "x=2,y=1", "Simulation", "the starting state, and t if it is not 0", SIMULATE}, KIND_LIST, AT(from), 0, 0},
    {{"inputs", "DATA", "Simulation", "a table of the inputs against time", SIMULATE}, KIND_TEXT, AT(input_file), 0, 0},
    {{"noise", "F", "Simulation", "add noise of F standard deviations to each measured column", SIMULATE}, KIND_NUMBER, AT(noise), -1, 1e6},
    {{"stochastic", nullptr, "Simulation", "draw the disturbances and the noise that the equations state", SIMULATE}, KIND_SWITCH, AT(stochastic), 0, 0},
    {{"solver", SOLVER_NAMES, "Simulation", "fixed steps, or adaptive Dormand-Prince (dopri)", SIMULATE | EXPORT}, KIND_CHOICE, AT(solver), 0, 0},
    {{"tolerance", "F", "Simulation", "the adaptive solver's relative error per step (1e-10)", SIMULATE}, KIND_NUMBER, AT(tolerance), 1e-15, 1},
    {{"member", "K|all", "Model", "which member, from 1 (the one that validated best); only export takes all", SIMULATE | SHOW | ANALYZE | EXPORT}, KIND_WHOLE, AT(member), 1, MAX_MEMBERS},
    {{"at", "x=2,u=1", "Model", "the states and inputs to linearise at (an equilibrium; the inputs' means)", ANALYZE}, KIND_LIST, AT(at), 0, 0},
    {{"pade", "N|inputs", "Model", "replace each delay by an approximant of N states, or by one more input", ANALYZE | EXPORT}, KIND_WHOLE, AT(pade), 1, MOST_PADE_STATES},
    {{"to", TARGET_NAMES, "Model", "C99 source with its header, an FMI 2.0 or 3.0 archive, or the graph of the rates", EXPORT}, KIND_CHOICE, AT(target), 0, 0},
    {{"float", nullptr, "Model", "write C that computes in single precision", EXPORT}, KIND_SWITCH, AT(single), 0, 0},
    {{"filter", nullptr, "Model", "write the Kalman filter into the C too", EXPORT}, KIND_SWITCH, AT(filter), 0, 0},
    {{"system", "NAME", "Study", "run only this system", STUDY}, KIND_TEXT, AT(system), 0, 0},

    {{"time", "COL", "Data", "the time column (the one named t, time, date or the like)", READERS}, KIND_TEXT, AT(time), 0, 0},
    {{"step", "H", "Data", "the time between rows that are written, or that have no time column", READERS | EXPORT}, KIND_NUMBER, AT(step), 0, INFINITY},
    {{"time-unit", "U", "Data", "what the model counts time in: ms, s, min, h, days, weeks, months or years", FIT}, KIND_TEXT, AT(time_unit), 0, 0},
    {{"time-zone", "NAME", "Data", "the zone of local times, such as Europe/Berlin (UTC)", READERS}, KIND_TEXT, AT(time_zone), 0, 0},
    {{"run", "COL,..|none", "Data", "the columns that tell runs apart (detected)", READERS}, KIND_TEXT, AT(run), 0, 0},
    {{"long", "COL|none", "Data", "in long form, the column that names what each row holds (detected)", READERS}, KIND_TEXT, AT(variable), 0, 0},
    {{"input", "COL,..", "Data", "columns that drive the system", FIT}, KIND_LIST, AT(inputs), 0, 0},
    {{"measured", "COL,..", "Data", "columns to model (all other numeric ones)", FIT}, KIND_LIST, AT(measured), 0, 0},
    {{"keep-glitches", nullptr, "Data", "count every cell in full, even one far off the model", FIT}, KIND_SWITCH, AT(keep_outliers), 0, 0},
    {{"encoding", "NAME", "Data", "the tables' text encoding, such as windows-1252 (detected)", READERS}, KIND_TEXT, AT(read.encoding), 0, 0},
    {{"decimal", "point|comma", "Data", "the decimal mark (detected)", READERS}, KIND_CHOICE, AT(read.decimal), DECIMAL_POINT, 0},
    {{"date-order", "dmy|mdy", "Data", "how to read 01/02/2024 (detected)", READERS}, KIND_CHOICE, AT(date_order), ORDER_DAY_FIRST, 0},
    {{"clock", CLOCK_FIELDS, "Data", "how to read 12:30 (hh:mm)", READERS}, KIND_CHOICE, AT(clock_fields), FIELDS_HOURS, 0},
    {{"orientation", "down|across", "Data", "whether time runs down the rows or across the columns (detected)", READERS}, KIND_CHOICE, AT(read.orientation), TIMES_DOWN, 0},
    {{"sheet", "NAME", "Data", "a workbook's sheet, by name or number (the one with numbers)", READERS}, KIND_TEXT, AT(read.sheet), 0, 0},

    {{"equations", "FILE", "Physics", "what is known, with net(...) for what is not", FIT}, KIND_TEXT, AT(equations), 0, 0},
    {{"equations-text", "TEXT", "Physics", "the same, written out here", FIT}, KIND_TEXT, AT(equations_text), 0, 0},
    {{"inject", "EXPR[@LAYER]", "Physics", "a known term for the network; may be repeated", FIT}, KIND_REPEATED, AT(injections), 0, 0},
    {{"form", "any|linear", "Physics", "whether what is not known may be nonlinear (any)", FIT}, KIND_CHOICE, AT(settings.form), 0, 0},
    {{"hidden", "N|auto", "Physics", "how many unmeasured states to add (auto)", FIT}, KIND_WHOLE, AT(settings.hidden), 0, MAX_OPEN_STATES - 1},

    {{"effort", "quick|normal|thorough", "Job", "how much work the search may do (normal)", FIT}, KIND_CHOICE, AT(settings.effort), 0, 0},
    {{"time-limit", "SECONDS", "Job", "when to end the search, and finish the best model so far", FIT}, KIND_NUMBER, AT(time_limit), 0, INFINITY},
    {{"members", "N", "Job", "the size of the ensemble", FIT | STUDY}, KIND_WHOLE, AT(settings.members), 1, MAX_MEMBERS},
    {{"seed", "S", "Job", "fixes every random draw (0)", FIT | SIMULATE | STUDY}, KIND_WHOLE, AT(settings.seed), 0, INT_MAX},
    {{"threads", "N", "Job", "how many to use (OMP_NUM_THREADS, or else all cores); results do not depend on it", FIT | FORECAST | SCORE | STUDY | ANALYZE}, KIND_WHOLE, AT(read.threads), 1, 1024},
    {{"resume", nullptr, "Job", "skip the jobs that an interrupted run of the same fit finished", FIT}, KIND_SWITCH, AT(resume), 0, 0},
    {{"checkpoint", "FILE", "Job", "where a long fit keeps its finished jobs (MODEL.checkpoint)", FIT}, KIND_TEXT, AT(checkpoint), 0, 0},

    {{"recipe", "pgnn|anode", "Expert", "a paper's protocol, with nothing chosen from the data", FIT}, KIND_CHOICE, AT(settings.recipe), 0, 0},
    {{"method", "derivative|trajectory", "Expert", "fit estimated derivatives, or train through the solver", FIT}, KIND_CHOICE, AT(settings.method), 0, 0},
    {{"optimizer", "adam|lm", "Expert", "Adam, or Levenberg-Marquardt", FIT}, KIND_CHOICE, AT(settings.optimizer), 0, 0},
    {{"layers", "32,64,32", "Expert", "the widths of the networks' hidden layers", FIT}, KIND_WIDTHS, AT(settings.layers), 1, MAX_WIDTH},
    {{"activation", ACTIVATION_NAMES, "Expert", "the networks' activation (swish)", FIT}, KIND_CHOICE, AT(settings.activation), 0, 0},
    {{"steps", "N", "Expert", "the optimiser's steps", FIT | STUDY}, KIND_WHOLE, AT(settings.steps), 1, 1e9},
    {{"batch", "N", "Expert", "the samples or windows in one Adam step", FIT}, KIND_WHOLE, AT(settings.batch), 1, 1e6},
    {{"window", "N", "Expert", "the rows that a training window runs on from its first", FIT}, KIND_WHOLE, AT(settings.window), 1, 1e6},
    {{"substeps", "N", "Expert", "the fixed-step solver's steps from one row to the next", FIT | SIMULATE | EXPORT}, KIND_WHOLE, AT(settings.substeps), 1, 1e4},
};
/* clang-format on */

static_assert(COUNT_OF(TABLE) <= MOST_OPTIONS, "Options.given must hold every option");

Options options_defaults(void) {
    return (Options){.settings = settings_unset(),
                     .level = 0.95,
                     .tolerance = 1e-10,
                     .solver = SOLVER_DOPRI,
                     .target = UNSET};
}

const odefit_option *odefit_option_at(size_t index) {
    return index < (size_t)COUNT_OF(TABLE) ? &TABLE[index].about : nullptr;
}

[[nodiscard]] static bool refuse(const Option *option, const char *value, const char *wanted,
                                 Error *err) {
    return fail(err, ODEFIT_BAD_USAGE, "--%s takes %s, not '%.100s'", option->about.name, wanted,
                value);
}

[[nodiscard]] static bool set_whole(const Option *option, const char *value, int *field,
                                    Error *err) {
    double number;
    char wanted[80];
    if (word_index(option->about.value, value) > 0) return (*field = UNSET);
    if (parse_number(value, &number) && number == clamp(floor(number), option->low, option->high)) {
        *field = (int)number;
        return true;
    }
    snprintf(wanted, sizeof wanted, "a whole number from %.0f to %.0f", option->low, option->high);
    return refuse(option, value, wanted, err);
}

[[nodiscard]] static bool set_number(const Option *option, const char *value, double *field,
                                     Error *err) {
    double number;
    char wanted[80];
    if (parse_number(value, &number) && number >= 0 && number > option->low &&
        number < option->high) {
        *field = number;
        return true;
    }
    snprintf(wanted, sizeof wanted,
             isinf(option->high) ? "a number above %g" : "a number between %g and %g",
             fmax(option->low, 0), option->high);
    return refuse(option, value, wanted, err);
}

/* Commas within brackets belong to a name, as in "level (m, mean)". */
static void split_list(Arena *arena, const char *value, Names *names) {
    size_t length = strlen(value);
    char *copy = CLONE(arena, char, value, length + 1), *item = copy;
    int depth = 0;
    for (size_t i = 0; copy && i <= length; i++) {
        depth += (value[i] == '(') - (value[i] == ')');
        if (i < length && (value[i] != ',' || depth > 0)) continue;
        copy[i] = '\0';
        if (*(item = text_trim(item))) names_add(arena, names, item);
        item = copy + i + 1;
    }
}

[[nodiscard]] static bool set_widths(Options *options, const Option *option, const char *value,
                                     Widths *field, Error *err) {
    Names items = {};
    Widths widths = {};
    split_list(&options->arena, value, &items);
    if (!arena_ok(&options->arena, err)) return false;
    if (!items.count || items.count > MAX_DEPTH)
        return refuse(option, value, "from 1 to 16 widths", err);
    for (; widths.depth < items.count; widths.depth++)
        if (!set_whole(option, items.at[widths.depth], widths.widths + widths.depth, err))
            return false;
    *field = widths;
    return true;
}

[[nodiscard]] static bool store(Options *options, const Option *option, const char *value,
                                Error *err) {
    void *field = (char *)options + option->offset;
    int index;
    switch (option->kind) {
    case KIND_NOTED: return true;
    case KIND_SWITCH: return (*(bool *)field = true);
    case KIND_TEXT: return (*(const char **)field = value);
    case KIND_LIST: split_list(&options->arena, value, field); return true;
    case KIND_REPEATED: names_add(&options->arena, field, value); return true;
    case KIND_WHOLE: return set_whole(option, value, field, err);
    case KIND_NUMBER: return set_number(option, value, field, err);
    case KIND_WIDTHS: return set_widths(options, option, value, field, err);
    default:
        if ((index = word_index(option->about.value, value)) < 0)
            return refuse(option, value, option->about.value, err);
        *(int *)field = index + (int)option->low;
        return true;
    }
}

static int find_option(const char *name, Phrase *hint) {
    const char *names[COUNT_OF(TABLE)];
    for (int i = 0; i < COUNT_OF(TABLE); i++)
        names[i] = TABLE[i].about.name;
    Names all = {names, COUNT_OF(TABLE)};
    int index = names_find(all, name);
    if (hint && index < 0) *hint = suggest_name(all, name);
    return index;
}

bool options_set(Options *options, const char *name, const char *value, Error *err) {
    Phrase hint;
    int index = find_option(name, &hint);
    if (index < 0) return fail(err, ODEFIT_BAD_USAGE, "unknown option '%.100s'%s", name, hint.text);
    if (TABLE[index].about.value && !value)
        return fail(err, ODEFIT_BAD_USAGE, "--%s needs a value", name);
    value = text_format(&options->arena, "%s", value ? value : "");
    return arena_ok(&options->arena, err) && store(options, TABLE + index, value, err) &&
           (names_add(&options->arena, options->given + index, value) || fail_memory(err));
}

const char *options_get(const Options *options, const char *name) {
    int index = find_option(name, nullptr);
    Names given = index < 0 ? (Names){} : options->given[index];
    return given.count ? given.at[given.count - 1] : nullptr;
}

const char *shell_word(Arena *arena, const char *text) {
    static const char PLAIN[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:";
    if (*text && !text[strspn(text, PLAIN)]) return text;
    Text quoted = {.arena = arena};
    for (; *text; text++)
        text_add(&quoted, *text == '\'' ? "%c\\''" : "%c", *text);
    return text_format(arena, "'%s'", text_string(&quoted));
}

const char *options_as_words(Arena *arena, const Options *options) {
    Text words = {.arena = arena};
    for (int i = 0; i < COUNT_OF(TABLE); i++)
        for (int v = 0; v < options->given[i].count && TABLE[i].offset != AT(resume) &&
                        TABLE[i].offset != AT(checkpoint);
             v++) {
            text_add(&words, " --%s", TABLE[i].about.name);
            if (TABLE[i].about.value)
                text_add(&words, " %s", shell_word(arena, options->given[i].at[v]));
        }
    return text_string(&words);
}

Monitor options_monitor(const Options *options) {
    return (Monitor){options->listener, options->user, .stage = "Working", .told = seconds_now()};
}

Executor options_executor(const Options *options, Monitor *monitor) {
    return (Executor){.threads = options->read.threads, .monitor = monitor, .team = options->team};
}
