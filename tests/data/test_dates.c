#include "data/reading.h"
#include "model/file.h"

TEST(digits_that_are_dates_are_read_as_dates) {
    assert_reads("day,y\n20240131,4\n20240201,3\n", "", "y | 0=4 1=3");
    assert_reads("t,y\n20240131235959,4\n20240201000001,3\n", "", "y | 0=4 2=3");
    assert_reads("month,y\n202312,4\n202401,3\n", "", "y | 0=4 31=3");
    assert_reads("Date,Time,y\n20240131,23:59:00,4\n20240201,00:01:00,3\n", "", "y | 0=4 120=3");
    assert_reads("t,y\n20240131,4\n20240132,3\n", "", "y | 20240131=4 20240132=3");
    assert_reads("t (ms),y\n20240131,4\n20240201,3\n", "", "y | 20240131=4 20240201=3");
}

TEST(two_fields_are_hours_or_minutes) {
    assert_reads("t,y\n00:55.0,4\n01:00.5,3\n", "", "y | 0=4 5.5=3");
    assert_reads("t,y\n59:59.5,4\n00:00.5,3\n", "", "y | 0=4 1=3");
    assert_reads("t (mm:ss),y\n00:55,4\n01:00,3\n", "", "y | 0=4 5=3");
    assert_reads("t,y\n59:58,4\n1:00:01,3\n", "clock mm:ss", "y | 0=4 3=3");
    assert_not_told("--clock");
    assert_reads("t,y\n00:55,4\n01:00,3\n", "", "y | 0=4 300=3");
    assert_told("--clock mm:ss");
}

TEST(elapsed_times_do_not_turn_over) {
    assert_reads("t,y\n0 days 23:00:00,4\n2 days 01:00:00,3\n", "time-unit h", "y | 0=4 26=3");
    assert_reads(
        "id,t,y\na,0:00:00,4\na,1:00:00,3\na,20:00:00,2\na,21:00:00,1\nb,0:00:00,5\nb,1:00:00,2\n",
        "time-unit h", "y | a: 0=4 1=3 20=2 21=1 | b: 0=5 1=2");
}

static const char AUTUMN[] = "t,y\n2024-10-27 01:30,9\n2024-10-27 02:00,8\n2024-10-27 02:30,6\n"
                             "2024-10-27 02:00,5\n2024-10-27 02:30,3\n2024-10-27 03:00,2\n";
static const char SPRING[] = "t,y\n2024-03-10 00:00,9\n2024-03-10 01:00,8\n2024-03-10 03:00,6\n";

TEST(local_times_cross_a_change_of_the_clocks) {
    const char *berlin = "time-zone Europe/Berlin; time-unit h";
    assert_reads(AUTUMN, berlin, "y | 0=9 0.5=8 1=6 1.5=5 2=3 2.5=2");
    assert_reads(
        "t,y\n2024-10-27 03:00,1\n2024-10-27 02:00,3\n2024-10-27 02:00,4\n2024-10-27 01:00,9\n",
        berlin, "y | 0=9 1=4 2=3 3=1");
    assert_reads(SPRING, "time-zone America/New_York; time-unit h", "y | 0=9 1=8 2=6");
    assert_refused("t,y\n2024-03-31 01:30,9\n2024-03-31 02:30,8\n", berlin,
                   "data.csv:3: there is no 2024-03-31 02:30");
    assert_refused(SPRING, "time-zone Mars/Olympus", "--time-zone takes");
}

TEST(without_a_zone_the_change_is_pointed_out) {
    assert_refused(AUTUMN, "", "data.csv:5: the clock falls back");
    assert_contains(err.message, "--time-zone");
    read_with(SPRING, "");
    assert_told("At data.csv:4 an hour is missing");
    read_with("t,y\n2024-10-27 01:00,9\n2024-10-27 02:00,8\n2024-10-27 02:00,6\n", "");
    assert_told("At data.csv:4 an hour is repeated");
    assert_reads(SPRING, "time-zone UTC; time-unit h", "y | 0=9 1=8 3=6");
    assert_not_told("--time-zone");
    read_with("t,y\n2024-07-10 00:00,9\n2024-07-10 01:00,8\n2024-07-10 03:00,6\n", "");
    assert_not_told("--time-zone");
}

TEST(a_model_remembers_its_zone_and_writes_times_in_it) {
    Text csv = {.arena = &arena};
    text_add(&csv, "t,y\n");
    for (int hour = 0; hour < 20; hour++)
        text_add(&csv, "2024-01-01 %02d:00,%g\n", hour, exp(-0.1 * hour));
    const char *path = file_of("");
    assert_ok(model_save(fit_of(text_string(&csv), "param k\ny' = -k*y",
                                "time-zone Europe/Berlin; time-unit h; effort quick"),
                         path, &err));
    const Result *result = forecast_of(keep(model_load(path, &err)), "t,y\n2024-03-31 00:00,1\n",
                                       "until 2024-03-31 04:00");
    assert_int_equal(result->rows, 4);
    assert_string_equal(result->columns->texts[2], "2024-03-31 03:00:00");
    assert_close(column_of(result, "y")[3], exp(-0.3), 1e-4);
}

RUN_TESTS(CASE(digits_that_are_dates_are_read_as_dates), CASE(two_fields_are_hours_or_minutes),
          CASE(elapsed_times_do_not_turn_over), CASE(local_times_cross_a_change_of_the_clocks),
          CASE(without_a_zone_the_change_is_pointed_out),
          CASE(a_model_remembers_its_zone_and_writes_times_in_it))
