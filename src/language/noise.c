/* `noise a, b = law(...)` */
#include "language/statements.h"

#include <string.h>

[[nodiscard]] static bool parse_law(Parser *parser, const NoiseLaw **law) {
    const Token *word = parser->token;
    Names names = {};
    if (!expect(parser, TOKEN_NAME, "a law, such as 'normal'")) return false;
    for (const NoiseLaw *const *known = NOISE_LAWS; *known; known++)
        names_add(parser->arena, &names, (*known)->name);
    int found = names_find(names, word->name);
    if (found >= 0) return *law = NOISE_LAWS[found], true;
    return fail_at(parser->err, word, "unknown law '%s'; there are %s", word->name,
                   names_join(parser->arena, names));
}

[[nodiscard]] static bool parse_arguments(Parser *parser, Noise *noise) {
    const Token *place = parser->token - 1;
    int count = 0;
    if (accept(parser, '(') && !accept(parser, ')')) {
        do {
            int *node = noise->arguments + min_int(count++, NOISE_ARGUMENTS - 1);
            parser->in_noise = true;
            if (!parse_expression(parser, node)) return false;
            parser->in_noise = false;
            if (node_at(&parser->system->graph, *node)->uses & USES_DOSE ||
                parser->system->call_count > parser->calls_before_noise)
                return fail_at(parser->err, place, "a noise law cannot call a net, or read a dose");
        } while (accept(parser, ','));
        if (!expect(parser, ')', "',' or ')'")) return false;
    }
    return count == noise->law->arguments ||
           fail_at(parser->err, place, "%s takes %s", noise->law->name,
                   counted((size_t)noise->law->arguments, "argument").text);
}

bool parse_noise(Parser *parser) {
    if (!accept_keyword(parser, "noise")) return true;
    const Token *first = parser->token;
    Noise noise = {};
    do {
        if (!expect(parser, TOKEN_NAME, "a column's name")) return false;
    } while (accept(parser, ','));
    const Token *end = parser->token;
    parser->calls_before_noise = parser->system->call_count;
    if (!expect(parser, '=', "'='") || !parse_law(parser, &noise.law) ||
        !parse_arguments(parser, &noise))
        return false;
    for (const Token *name = first; name < end; name += 2) {
        int output = find_output(parser->system, name->name);
        if (output == NONE)
            return fail_at(parser->err, name, "'%s' is not a measured column", name->name);
        if (parser->system->outputs[output].noise.law)
            return fail_at(parser->err, name, "this noise is given twice");
        parser->system->outputs[output].noise = noise;
    }
    return expect(parser, TOKEN_END, "the line's end");
}
