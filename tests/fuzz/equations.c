/* From text to a model, its compiled step, and the text that it writes. */
#include "base/encoding.h"
#include "model/model.h"
#include "integrate/programs.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const Architecture SMALL = {
        .layers = {{3, 2}, 2}, .skip = true, .encoder_rows = 2, .encoder_step = 1};
    Arena arena = {};
    Error err = {};
    Bytes text;
    Model *model = bytes_to_text(&arena, bytes_of(&arena, data, size), "UTF-8", "text", &text, &err)
                       ? model_new(&(Source){"text", text.at}, 1, SMALL, LAYER_DIRECT, &err)
                       : nullptr;
    /* An error in the text that the model wrote for itself would name that text. */
    require(model || !strncmp(err.message, "text", 4));
    if (model) {
        compile_step(&arena, model, tableau_named(SOLVER_RK4), (StageRows){});
        compile_start(&arena, model, true);
        Model *again = model_new(&(Source){"again", model->text}, 1, SMALL, LAYER_DIRECT, &err);
        require(again && again->theta_size == model->theta_size);
        model_free(again);
    }
    model_free(model);
    arena_free(&arena);
    return 0;
}
