#include "report/structure.h"

#include <string.h>

/* Text from a file, kept within its comment. */
static void add_line(Text *text, const char *line) {
    text_append(text, line, strcspn(line, "\r\n"));
}

static void write_shares(Text *text, const Structure *structure) {
    int doubted = 0;
    if (!structure->term_count) return;
    text_add(text, "\n# Share of bootstrap refits that choose each found term:");
    for (const TermShare *term = structure->terms; term != structure->terms + structure->term_count;
         term++) {
        if (term->share >= 1) continue;
        text_add(text, doubted++ ? ", " : " ");
        add_line(text, term->param);
        text_add(text, " %.3g%%", 100 * term->share);
    }
    text_add(text, doubted == structure->term_count ? ".\n"
                   : doubted                        ? "; the others 100%%.\n"
                                                    : " 100%%.\n");
}

void write_structure(Text *text, const Structure *structure) {
    write_shares(text, structure);
    for (int i = 0; i < structure->rival_count; i++) {
        if (!i)
            text_add(text,
                     "# The data cannot reject these either, which may differ beyond them:\n");
        text_add(text, "#   or ");
        add_line(text, structure->rivals[i].equations);
        text_add(text, "   (%.2g times as probable)\n", structure->rivals[i].odds);
    }
    for (int i = 0; i < structure->conserved.count; i++) {
        text_add(text, "%s# Conserved: ", i ? "" : "\n");
        add_line(text, structure->conserved.at[i]);
        text_add(text, "\n");
    }
}
