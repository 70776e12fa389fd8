#include "manual.h"

#include "commands.h"

#include <ctype.h>
#include <string.h>

static void print_roff(const char *before, const char *text, const char *after) {
    fputs(before, stdout);
    for (; *text; text++)
        if (*text == '-' || *text == '\'')
            fputs(*text == '-' ? "\\-" : "\\(aq", stdout);
        else
            putchar(*text);
    fputs(after, stdout);
}

static void print_roff_option(const odefit_option *option) {
    const char *joint = "\n.br\nFor ";
    print_roff(strcmp(option->name, "output") ? ".TP\n\\fB\\-\\-" : ".TP\n\\fB\\-o\\fR, \\fB\\-\\-",
               option->name, "\\fR");
    if (option->value) print_roff(" \\fI", option->value, "\\fR");
    printf("\n%c", toupper((unsigned char)*option->help));
    print_roff("", option->help + 1, ".");
    for (const Command *command = COMMANDS; command->name; command++)
        if (option->commands & command->id) printf("%s%s", joint, command->name), joint = ", ";
    puts(".");
}

void print_manual(void) {
    printf(".TH ODEFIT 1 \"\" \"odefit %s\"\n.SH NAME\nodefit \\- learn the differential equations "
           "of a system from its time series\n"
           ".SH SYNOPSIS\n.B odefit\n.I COMMAND ARGUMENTS\n.RI [ OPTIONS ]\n.SH COMMANDS\n",
           odefit_version());
    for (const Command *command = COMMANDS; command->name; command++) {
        printf(".TP\n\\fB%s\\fR", command->name);
        print_roff(" ", command->arguments, "\n");
        print_roff("", command->summary, ", as in:\n.br\n");
        print_roff("", command->example, "\n");
    }
    puts(".SH OPTIONS\nDefaults are in brackets. What has none is chosen from the data.");
    const char *group = "";
    const odefit_option *option;
    for (size_t i = 0; (option = odefit_option_at(i)); i++) {
        if (strcmp(group, option->group) != 0) printf(".SS %s\n", group = option->group);
        print_roff_option(option);
    }
    puts(".SH EXIT STATUS\n0 for success, 1 when the job ran and failed, and 2 for bad usage or "
         "input.");
}

/* As in "adam|lm", and not "N|auto". */
static bool lists_words(const char *value) {
    return value && strchr(value, '|') && islower((unsigned char)*value);
}

static void print_choices(const char *pattern, const char *name, const char *words) {
    printf("        %s%s:*) words='", pattern, name);
    for (; *words && *words != ' '; words++)
        putchar(*words == '|' ? ' ' : *words);
    puts("' ;;");
}

void print_completion(void) {
    const odefit_option *option;
    fputs("_odefit() {\n    local word=${COMP_WORDS[COMP_CWORD]} words=\n"
          "    case $COMP_CWORD:${COMP_WORDS[1]}:${COMP_WORDS[COMP_CWORD - 1]}:$word in\n        "
          "1:*) words='--help --version",
          stdout);
    for (const Command *command = COMMANDS; command->name; command++)
        printf(" %s", command->name);
    puts("' ;;");
    for (const Command *command = COMMANDS; command->name; command++) {
        printf("        *:%s:*:-*) words='--help", command->name);
        for (size_t i = 0; (option = odefit_option_at(i)); i++)
            if (option->commands & command->id) printf(" --%s", option->name);
        puts("' ;;");
        if (lists_words(command->arguments)) print_choices("2:", command->name, command->arguments);
    }
    for (size_t i = 0; (option = odefit_option_at(i)); i++)
        if (lists_words(option->value)) print_choices("*:--", option->name, option->value);
    puts("    esac\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n}\ncomplete "
         "-o default -F _odefit odefit");
}
