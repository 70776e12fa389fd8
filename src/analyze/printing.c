#include "analyze/printing.h"

#include <string.h>

/* Larger matrices, and more modes or zeros, are only in the JSON. */
constexpr int MOST_PRINTED_STATES = 64;
constexpr int MOST_PRINTED_MODES = 12;

Block block_at(const Dynamics *dynamics, int index) {
    const System *system = &dynamics->fitted.model->system;
    static const char *const NAMES[] = {"A", "B", "C", "D"};
    bool outputs = index / 2, inputs = index % 2;
    return (Block){NAMES[index], outputs * latent_count(system),
                   outputs ? system->output_count : dynamics->states,
                   inputs * (latent_count(system) + 1),
                   inputs ? dynamics->inputs : dynamics->states};
}

const Quantity *block_row(const Analysis *analysis, Block block, int row) {
    return analysis->linearised.jacobian +
           (size_t)(block.first_row + row) * point_size(&analysis->chosen->fitted.model->system) +
           block.first_column;
}

Quantity readable_trait(const Response *response, Trait trait) {
    Quantity own = response->traits[trait];
    return trait == TRAIT_OVERSHOOT
               ? (Quantity){round(1000 * own.value) / 10, round(1000 * own.spread) / 10}
               : own;
}

Phrase quantity_text(Quantity quantity, int digits) {
    Phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, quantity.spread > 0 ? "%g (\u00b1%g)" : "%g",
             rounded(quantity.value, digits) + 0., rounded(quantity.spread, 2));
    return phrase;
}

static Phrase shown(Quantity quantity) {
    return quantity_text(quantity, 6);
}

/* A pair is printed once, at its upper root. */
static void print_root(const char *before, Quantity real, Quantity imaginary, FILE *stream) {
    if (imaginary.value < 0) return;
    fprintf(stream, "%s%s", before, shown(real).text);
    if (imaginary.value > 0) fprintf(stream, " \u00b1 %s i", shown(imaginary).text);
}

static void print_point(const Dynamics *dynamics, const OperatingPoint *at, FILE *stream) {
    const System *system = &dynamics->fitted.model->system;
    for (int i = 0; i < dynamics->given.model->system.state_count; i++)
        fprintf(stream, "%s%s = %s", i ? ", " : "    at ", system->states[i].name,
                shown(at->point[i]).text);
    for (int j = 0; j < system->output_count; j++)
        if (system->outputs[j].state == NONE)
            fprintf(stream, ", %s = %s", system->outputs[j].name, shown(at->outputs[j]).text);
    for (int i = 0; i < dynamics->states; i++)
        print_root(i ? ", " : "\n    eigenvalues ", at->real[i], at->imaginary[i], stream);
    fputc('\n', stream);
}

static void print_blocks(const Analysis *analysis, FILE *stream) {
    const Dynamics *dynamics = analysis->chosen;
    if (dynamics->states > MOST_PRINTED_STATES ||
        dynamics->states > dynamics->given.model->system.state_count) {
        fputs("    The matrices are large: --json gives them.\n", stream);
        return;
    }
    for (int b = 0; b < BLOCKS; b++) {
        Block block = block_at(dynamics, b);
        for (int row = 0; row < block.rows && block.columns; row++) {
            fprintf(stream, "    %s", row ? " " : block.name);
            for (int c = 0; c < block.columns; c++) {
                Phrase cell = shown(block_row(analysis, block, row)[c]);
                fprintf(stream, " %*s",
                        (dynamics->fitted.of > 1 ? 24 : 12) + (strchr(cell.text, '(') != nullptr),
                        cell.text);
            }
            fputc('\n', stream);
        }
    }
    if (dynamics->fitted.model->system.input_count > dynamics->inputs)
        fputs("    B and D include what acts after a delay.\n", stream);
}

static void print_modes(const Analysis *analysis, FILE *stream) {
    const OperatingPoint *at = &analysis->linearised;
    const char *unit = time_unit(analysis->chosen->fitted.model);
    fprintf(stream, "\nModes there, with times in %s and frequencies in radians:\n",
            *unit ? unit : "the model's unit");
    for (int i = 0, printed = 0; i < analysis->chosen->states; i++) {
        Mode mode = at->modes[i];
        if (at->imaginary[i].value < 0) continue;
        if (printed++ == MOST_PRINTED_MODES) {
            fputs("    and faster ones\n", stream);
            break;
        }
        if (isfinite(mode.time_constant.value))
            fprintf(stream, "    %stime constant %s", at->real[i].value > 0 ? "grows, with " : "",
                    quantity_text(
                        (Quantity){fabs(mode.time_constant.value), mode.time_constant.spread}, 4)
                        .text);
        else
            fputs("    never decays", stream);
        if (at->imaginary[i].value > 0)
            fprintf(stream, ", natural frequency %s, damping ratio %s",
                    quantity_text(mode.frequency, 4).text, quantity_text(mode.damping, 4).text);
        fputc('\n', stream);
    }
}

static void print_response(const System *system, const Response *response, FILE *stream) {
    static const char *const LABELS[TRAITS] = {"gain at rest ",    ", dead time ",
                                               "\n    rise time ", ", settling time ",
                                               ", overshoot ",     "\n    bandwidth "};
    bool inverse = false;
    fprintf(stream, "  %s to %s: %s", system->inputs[response->input].name,
            system->outputs[response->output].name,
            !response->paths                            ? "no effect"
            : isinf(response->traits[TRAIT_GAIN].value) ? "it integrates"
                                                        : "");
    for (Trait trait = 0; response->paths && trait < TRAITS; trait++) {
        Quantity own = readable_trait(response, trait);
        if (!isfinite(own.value) || (trait == TRAIT_DEAD_TIME && own.value == 0)) continue;
        fprintf(stream, "%s%s%s", LABELS[trait], quantity_text(own, 4).text,
                trait == TRAIT_OVERSHOOT ? "%" : "");
    }
    for (int i = 0; i < response->zero_count; i++) {
        inverse |= response->zeros[2 * i].value > 0;
        if (i < MOST_PRINTED_MODES)
            print_root(i ? ", " : "\n    zeros ", response->zeros[2 * i],
                       response->zeros[2 * i + 1], stream);
    }
    fprintf(stream, "%s%s\n", response->zero_count > MOST_PRINTED_MODES ? ", ..." : "",
            inverse ? "; not of minimum phase" : "");
}

static void print_responses(const Analysis *analysis, FILE *stream) {
    if (!analysis->chosen->inputs) return;
    fputs(analysis->responses.count
              ? "\nResponses there to small changes; --json gives their curves:\n"
              : "\nNo responses: there are too many states, inputs and outputs.\n",
          stream);
    for (int r = 0; r < analysis->responses.count; r++)
        print_response(&analysis->chosen->fitted.model->system, analysis->responses.at + r, stream);
}

static void print_exponents(const Analysis *analysis, FILE *stream) {
    const Dynamics *dynamics = analysis->chosen;
    if (isnan(analysis->exponents->value)) {
        fprintf(stream, "\nNo Lyapunov exponents: the solutions %s.\n",
                dynamics->chatters ? "switch ever faster" : "do not stay bounded");
        return;
    }
    fputc('\n', stream);
    if (dynamics->states > MOST_EXPONENTS) fprintf(stream, "The %d largest ", MOST_EXPONENTS);
    fprintf(stream, "Lyapunov exponents, over a time of %.3g:\n", dynamics->duration);
    for (int i = 0; i < exponent_count(dynamics); i++)
        fprintf(stream, "%s%s", i ? ", " : "    ", shown(analysis->exponents[i]).text);
    fputc('\n', stream);
}

void analysis_print(const Analysis *analysis, FILE *stream) {
    const Dynamics *dynamics = analysis->chosen;
    const System *system = &dynamics->fitted.model->system;
    int found = dynamics->equilibrium_count, members = dynamics->fitted.of;
    if (members > 1)
        fprintf(stream, "Member %d of %d, with the members' standard deviation in brackets.\n",
                dynamics->fitted.number, members);
    for (int i = 0; i < dynamics->inputs; i++)
        fprintf(stream, "The input %s is held at %.6g.\n", system->inputs[i].name,
                dynamics->usual[latent_count(system) + 1 + i]);
    if (dynamics->states > dynamics->given.model->system.state_count)
        fprintf(stream,
                "Pad\u00e9 approximants with %d states stand for delays. The fast modes are their "
                "own.\n",
                dynamics->states - dynamics->given.model->system.state_count);
    if (system_uses_time(system))
        fprintf(stream, "Equilibria are those of the field at t = %.6g.\n",
                dynamics->usual[latent_count(system)]);
    fprintf(stream, "\nEquilibria %s:%s\n",
            model_is_fitted(dynamics->fitted.model) ? "within the range of the data"
                                                    : "near the runs",
            !found                     ? " none"
            : found == MOST_EQUILIBRIA ? " these, and perhaps more"
                                       : "");
    for (const OperatingPoint *at = analysis->equilibria; at != analysis->equilibria + found;
         at++) {
        fprintf(stream, members > 1 ? "  %s, in %d of the members\n" : "  %s\n", at->stability,
                at->members);
        print_point(dynamics, at, stream);
    }
    fprintf(stream, "\nLinearisation, x' = A x + B u and y = C x + D u%s:\n",
            analysis->at_rest ? "" : ", at a point that is not known to be at rest");
    print_point(dynamics, &analysis->linearised, stream);
    print_blocks(analysis, stream);
    print_modes(analysis, stream);
    print_responses(analysis, stream);
    print_exponents(analysis, stream);
}
