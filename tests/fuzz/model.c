/* From a model file to what the commands make of it. */
#include "commands/use.h"
#include "export/source.h"
#include "model/file.h"
#include "report/show.h"

#include "fuzz.h"

static void forecast_a_few_rows(Arena *arena, const Model *model) {
    static const char CSV[] = "run,t,u,x\na,0,1,0.1\na,0.5,1,0.5\na,1,0,0.9\na,1.5,0,\nb,2,0,\n";
    Error err;
    Options options = options_defaults();
    Table table;
    DataForecast forecast;
    options.read.threads = 1;
    options.listener = cancel_long_work;
    if (table_parse(arena, bytes_of(arena, (const uint8_t *)CSV, strlen(CSV)), "data", options.read,
                    &table, &err) &&
        predicted_make(arena, model, (Tables){&table, 1}, &options, 2, &forecast, &err))
        result_free(forecast_result(arena, model, &forecast, &err));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {};
    Error err = {};
    Model *model = model_parse("model", bytes_of(&arena, data, size), &err);
    require(model || (err.status != ODEFIT_OK && *err.message));
    if (model) {
        FILE *sink = fopen("/dev/null", "w");
        Fitted last = ensemble_member(model, ensemble_size(model) - 1);
        Sources sources;
        require(sink);
        require(show_text(last, sink, &err) || *err.message);
        require(show_json(last, sink, &err) || *err.message);
        require(model_write(model, sink, &err) || *err.message);
        fclose(sink);
        Bundle bundle = {model, &last, 1, &last, {SOLVER_DOPRI, .single = size % 2}, "model"};
        require(sources_write(&arena, bundle, "model.h", &sources, &err) || *err.message);
        forecast_a_few_rows(&arena, model);
    }
    model_free(model);
    arena_free(&arena);
    return 0;
}
