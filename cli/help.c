#include "help.h"

#include <string.h>

constexpr int HELP_COLUMN = 30;

void print_overview(FILE *stream) {
    fputs("odefit learns the differential equations of a system from its time series.\n\n"
          "Usage: odefit COMMAND [ARGUMENTS] [OPTIONS]\n\n",
          stream);
    for (const Command *command = COMMANDS; command->name; command++)
        fprintf(stream, "  %-10s%s\n", command->name, command->summary);
    fputs(
        "\nExample:\n  odefit fit data.csv -o model.json && odefit show model.json\n\n"
        "'odefit COMMAND --help' lists a command's options. 'odefit --version' gives the version,\n"
        "'odefit --man' the manual page, and 'odefit --completion' a script for bash.\n",
        stream);
}

void print_help(const Command *command) {
    printf("%s.\n\nUsage: odefit %s %s [OPTIONS]\n", command->summary, command->name,
           command->arguments);
    const char *group = "";
    const odefit_option *option;
    for (size_t i = 0; (option = odefit_option_at(i)); i++) {
        if (!(option->commands & command->id)) continue;
        if (strcmp(group, option->group) != 0) printf("\n%s:\n", group = option->group);
        int used = printf("  %s--%s %s", strcmp(option->name, "output") ? "" : "-o, ", option->name,
                          option->value ? option->value : "");
        if (used >= HELP_COLUMN) used = printf("\n") - 1;
        printf("%*s%s\n", HELP_COLUMN - used, "", option->help);
    }
    printf("\nExample:\n  %s\n", command->example);
}
