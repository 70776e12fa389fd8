/* Learns how a cup of tea cools from arrays of readings, prints the model, and forecasts
 * with it. */
#include <odefit.h>

#include <math.h>

enum { ROWS = 30 };

int main(void) {
    double minutes[ROWS], degrees[ROWS];
    for (int row = 0; row < ROWS; row++) {
        minutes[row] = row;
        degrees[row] = round(10 * (21 + 70 * exp(-0.08 * row))) / 10;
    }
    const odefit_column columns[] = {{"t", minutes, NULL}, {"tea", degrees, NULL}};

    odefit_error error = {ODEFIT_NO_MEMORY, "out of memory"};
    odefit_options *options = odefit_options_new();
    odefit_data *data = NULL;
    odefit_model *model = NULL;
    odefit_result *forecast = NULL;
    if (!options ||
        odefit_options_set(options, "equations-text",
                           "param k = 0.1, room = 20; tea' = k*(room - tea)", &error) ||
        odefit_options_set(options, "until", "60", &error) ||
        odefit_data_make(columns, 2, ROWS, &data, &error) ||
        odefit_fit(data, options, &model, &error) ||
        odefit_model_show(model, options, stdout, &error) ||
        odefit_forecast(model, data, options, &forecast, &error))
        fprintf(stderr, "%s\n", error.message);
    else
        printf("After an hour: %.1f degrees\n",
               odefit_result_numbers(forecast, 1)[odefit_result_rows(forecast) - 1]);

    odefit_result_free(forecast);
    odefit_model_free(model);
    odefit_data_free(data);
    odefit_options_free(options);
    return error.status != ODEFIT_OK;
}
