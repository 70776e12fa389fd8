/* The one public function that stands on the rest of the API. */
#include "hidden.h"
#include "injection.h"

odefit_status odefit_study(const char *name, const char *directory, const odefit_options *options,
                           odefit_error *error) {
    Study study = {.options = options, .directory = directory, .err = error};
    locale_t locale = c_locale_enter();
    int which = word_index("injection|hidden-state", name);
    *error = (Error){};
    study.checkpoint = text_format(&study.arena, "%s/checkpoint", directory);
    bool ok = which < 0 ? fail(error, ODEFIT_BAD_USAGE,
                               "there is no study '%s'; choose injection or hidden-state", name)
              : which   ? study_hidden_state(&study)
                        : study_injection(&study);
    arena_free(&study.arena);
    c_locale_leave(locale);
    return ok ? ODEFIT_OK : error->status;
}
