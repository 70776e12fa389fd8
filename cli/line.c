#include "line.h"

#include "help.h"
#include "manual.h"
#include "progress.h"
#include "signals.h"

#include <getopt.h>
#include <string.h>

constexpr int EXIT_JOB_FAILED = 1;
constexpr int EXIT_BAD_INPUT = 2;
constexpr int MOST_OPTIONS = 64;
constexpr int LONG_OPTION = 256;

static odefit_status refuse_option(Invocation *call, const Command *command, const char *word) {
    char name[64];
    word += strspn(word, "-");
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    const odefit_option *option;
    for (size_t i = 0; (option = odefit_option_at(i)); i++)
        if (!strcmp(option->name, name))
            return bad_usage(call,
                             option->commands & command->id ? "%s: --%s takes no value"
                                                            : "%s has no option --%s",
                             command->name, name);
    return odefit_options_set(call->options, name, "", &call->error); /* it suggests the nearest */
}

/* Sets `*wants_help` instead of going on, if the line asks for it. */
static odefit_status read_line(Invocation *call, const Command *command, int argc, char **argv,
                               bool *wants_help) {
    struct option known[MOST_OPTIONS] = {{"help", no_argument, nullptr, 'h'}};
    const odefit_option *option;
    for (size_t i = 0, count = 1; (option = odefit_option_at(i)); i++)
        if (option->commands & command->id)
            known[count++] = (struct option){option->name, option->value != nullptr, nullptr,
                                             LONG_OPTION + (int)i};
    for (int found; (found = getopt_long(argc, argv, ":ho:", known, nullptr)) != -1;) {
        if (found == 'h') return *wants_help = true, ODEFIT_OK;
        if (found == ':') return bad_usage(call, "%s needs a value", argv[optind - 1]);
        if (found == '?')
            return refuse_option(call, command,
                                 optopt && optopt < LONG_OPTION ? (char[]){(char)optopt, 0}
                                                                : argv[optind - 1]);
        const char *name =
            found == 'o' ? "output" : odefit_option_at((size_t)found - LONG_OPTION)->name;
        if (odefit_options_set(call->options, name, optarg, &call->error))
            return call->error.status;
    }
    call->arguments = (const char *const *)argv + optind;
    call->count = (size_t)(argc - optind);
    if (call->count >= command->fewest && call->count <= command->most) return ODEFIT_OK;
    return bad_usage(call, "usage: odefit %s %s; see 'odefit %s --help'", command->name,
                     command->arguments, command->name);
}

static bool suits_team(Invocation *call, const Command *command, const odefit_team *team) {
    if (!team || team->size == 1) return true;
    for (size_t i = 0; i < call->count; i++)
        if (!strcmp(call->arguments[i], "-"))
            return !bad_usage(call, "only one process would get standard input; name a file");
    return command->id & (ODEFIT_FIT | ODEFIT_STUDY) || call->writes;
}

static int run(const Command *command, int argc, char **argv, const odefit_team *team,
               odefit_error *error) {
    Progress progress = progress_begin();
    progress.silent = team && team->rank;
    Invocation call = {.options = odefit_options_new(),
                       .error = {ODEFIT_NO_MEMORY, "out of memory"},
                       .progress = &progress,
                       .writes = !progress.silent};
    bool wants_help = false;
    if (call.options) {
        call.error.status = ODEFIT_OK;
        odefit_options_share(call.options, team);
        odefit_options_listen(call.options, progress_hear, &progress);
        if (!read_line(&call, command, argc, argv, &wants_help) && !wants_help &&
            suits_team(&call, command, team))
            command->run(&call);
    }
    if (wants_help && call.writes) print_help(command);
    progress_clear(&progress);
    odefit_options_free(call.options);
    if (call.error.status == ODEFIT_OK) return 0;
    *error = call.error;
    if (call.writes) fprintf(stderr, "odefit: %s\n", call.error.message);
    return call.error.status <= ODEFIT_BAD_FILE ? EXIT_BAD_INPUT : EXIT_JOB_FAILED;
}

/* With `measure`, also the core's peak, which the benchmarks compare with. */
static int print_version(bool measure) {
    const char *instruction_set;
    double gigaflops = 0;
    odefit_error error;
    if (odefit_processor(&instruction_set, measure ? &gigaflops : nullptr, &error)) {
        fprintf(stderr, "odefit: %s\n", error.message);
        return EXIT_BAD_INPUT;
    }
    printf("odefit %s, %s kernels\n", odefit_version(), instruction_set);
    if (measure) printf("%.1f GFLOP/s of float32 multiply-adds on one core\n", gigaflops);
    return 0;
}

int run_line(int argc, char **argv, const odefit_team *team, odefit_error *error) {
    signals_begin();
    const char *word = argc > 1 ? argv[1] : "";
    for (const Command *command = COMMANDS; command->name; command++)
        if (!strcmp(word, command->name)) return run(command, argc - 1, argv + 1, team, error);
    if (team && team->rank) return 0;
    if (!strcmp(word, "--man")) return print_manual(), 0;
    if (!strcmp(word, "--completion")) return print_completion(), 0;
    if (!strcmp(word, "--version") || !strcmp(word, "--peak"))
        return print_version(!strcmp(word, "--peak"));
    bool asked = !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
    if (*word && !asked) fprintf(stderr, "odefit: there is no command '%s'\n\n", word);
    print_overview(asked ? stdout : stderr);
    return asked ? 0 : EXIT_BAD_INPUT;
}
