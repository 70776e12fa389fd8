#include "data/reading.h"

/* Each of these is t = 0, 0.5, 1; x = 1.5, empty, 1200; y = -2, 3, 4. */
TEST(files_as_people_save_them_read_alike) {
    const char *forms[] = {
        "t,x,y\n0,1.5,-2\n0.5,,3\n1,1200,4\n",
        "t;x;y\r\n0;1,5;-2\r\n0,5;NA;3\r\n1;1.200;4",
        "t\tx\ty\r0\t1.5\t\u22122\r0.5\t\t3\r1\t1,200\t4\r",
        "  t     x   y\n  0   1.5  -2\n0.5   NaN   3\n  1  1200   4\n",
        "Trial 7, morning\nOperator,A\n\n# note\n t , x , y \n0,1.5,-2\n\n0.5,#N/A,3\n# "
        "note\n1,1.2E+03,4\n,,\n",
        "Log,,,\nt,x,y,\ns,m,[m/s],\n0,1.5,-2,\n0.5,,3,\n1,1200,4,\n",
        "\"Time (s)\",\"x [m]\",\"y\"\n\"0\",\"1,5\",\"-2\"\n\"0,5\",\"\",\"3\"\n\"1\",\"1 "
        "200\",\"4\"\n",
        "# t x y\n0 1.5 -2\n0.5 nan 3\n1 1200 4\n",
        "\"t\" \"x\" \"y\"\n\"1\" 0 1.5 -2\n\"2\" 0.5 NA 3\n\"3\" 1 1200 4\n",
        "#\n#,t,x,note,y,rate\n0,0,1.5,ok,-2,4\n1,0.5,,\"a, b\",3,4\n2,1,1200,,4,4\n",
        "run,t,x,y\na,0,1.5,-2\na,0.5,,3\na,1,1200,4\nTotal,1.5,1201.5,5\nMean,0.5,600,1.7\n",
        "t,x,y\n0,1.5,(2.0)\n0.5,,3\n1,1200,4\n```\n",
        "t,x\uff08m\uff09,y\n0,1.5,2-\n0.5,,3\n1,1200,4\n",
        "t,x,y\n0,1.5 V,-2%\n0.5,,3%\n1,1200 V,4%\n",
        "t,x,y\n1,1200,4\n0.5,,3\n0,1.5,-2\n",
        "t,x,y\n0.5,,3\n0,1.5,-2\n1,1200,4\n"};
    const double expected[] = {1.5, -2, NAN, 3, 1200, 4};
    for (int f = 0; f < COUNT_OF(forms); f++) {
        Dataset dataset = read_with(forms[f], "");
        const Series *series = &dataset.series;
        if (series->rows != 3 || series->outputs != 2) stop("misread: %s\n", forms[f]);
        assert_string_equal(dataset.system.outputs[0].name, "x");
        for (int row = 0; row < 3; row++)
            assert_close(series->epoch + series->time[row], row / 2., 0);
        for (int i = 0; i < 6; i++)
            assert_true(series->measured[i] == expected[i] ||
                        (isnan(series->measured[i]) && isnan(expected[i])));
    }
}

TEST(bad_or_ambiguous_files_are_refused_with_their_line) {
    assert_refused("t,x\n0,1\n1,abc\n2,3\n", "", "data.csv:3: 'abc' in column 'x'");
    assert_refused("t,x\n0,oops\n1,2\n2,3\n", "", "data.csv:2: 'oops'");
    assert_refused("t,x\nzero,1\n1,2\n2,3\n", "", "data.csv:2: 'zero'");
    assert_refused("t,x\n0,1\n#REF!,2\n2,3\n", "", "data.csv:3");
    assert_refused("t,x\n0,1\n1,inf\n2,3\n", "", "data.csv:3");
    assert_refused("t,x\n0,1\n1,2,5\n2,3\n", "", "data.csv:3: this row has 3 cells");
    assert_refused("t,x\n0,1\n,2\n2,3\n", "", "data.csv:3: this row has no time");
    assert_refused("t,x\n0,1\n1,\"2\n2,3\n", "", "data.csv:3: '\"2' in column 'x'");
    assert_refused("t,x,x\n0,1,2\n1,2,3\n", "", "two columns are named 'x'");
    assert_refused("t,x\n0,1\n1,2\n2,3\n0,4\n1,5\n2,6\n", "", "data.csv:5: time starts again");
    assert_refused("a,x\n0,1\n1,2\n", "", "--step");
    assert_refused("0,1\n1,2\n", "", "no header");
    assert_refused("t,x\n", "", "no rows");
    assert_refused("t\tx\n0\t1,234\n1\t2,345\n", "", "--decimal");
    assert_refused("date,x\n01/02/2024,1\n02/02/2024,3\n", "", "--date-order");
    assert_refused("year,month,x\n2020,1,1\n2020,2,3\n", "", "--time");
    assert_refused("t,rain,x\n0,1,2\n1,2,4\n", "input rian", "did you mean 'rain'?");
    assert_refused("t,x y\n0,1\n", "", "nothing to fit");
}

TEST(times_of_every_form_give_their_steps) {
    const struct {
        const char *first, *second, *settings;
        double step;
    } cases[] = {{"1700000000.001", "1700000000.002", "", 1e-3},
                 {"2024-02-28", "2024-03-01", "", 2},
                 {"2024-02-28", "2024-03-01", "time-unit h", 48},
                 {"2024-01-01T00:00:00.25Z", "2024-01-01T01:00:01+01:00", "", 0.75},
                 {"12/01/2024", "13/01/2024", "", 1},
                 {"01/02/2024", "02/02/2024", "date-order mdy", 31},
                 {"1/31/24 11:30 PM", "2/1/24 12:30 AM", "", 3600},
                 {"23:59:58", "00:00:01", "", 3},
                 {"20240131", "20240201", "", 1},
                 {"3 Jan 2024", "5 Jan 2024", "", 2}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Series series =
            read_with(text_format(&arena, "date,x\n%s,1\n%s,3\n", cases[i].first, cases[i].second),
                      cases[i].settings)
                .series;
        assert_close(series.time[1] - series.time[0], cases[i].step, 1e-6 * cases[i].step);
    }
    Series split =
        read_with("Date,Time,x\n2024-01-01,23:59:00,1\n2024-01-02,00:01:00,3\n", "").series;
    assert_close(split.time[1], 120, 0);
    assert_int_equal(split.outputs, 1);
}

TEST(columns_get_their_roles) {
    Dataset dataset =
        read_with("t,T,run,dose,z\n0,5,a,1,7\n0,6,b,2,8\n1,7,a,1,\n1,9,b,2,\n1,8,b,2,\n", "");
    assert_int_equal(dataset.series.run_count, 2);
    assert_int_equal(dataset.series.runs[1].end - dataset.series.runs[1].begin, 3);
    assert_true(dataset.summary.replicates && dataset.summary.outputs[1].first_only);
    assert_contains(text_string(&notices),
                    "Measured: T, z (only at the start). Inputs: dose (constant in each run).");

    dataset = read_with("4,1.5\n,2.5\n6,2\n", "step 0.1; input 1");
    assert_close(dataset.series.time[2], 0.2, 0);
    assert_close(dataset.series.input[1], 4, 0);
}

TEST(the_summary_finds_the_noise_and_the_time_scale) {
    Dataset dataset =
        read_with(runs_of("x'' = -4*x", "x=1,x'=0", "until 100; step 0.02; noise 0.05", "x"), "");
    assert_close(dataset.summary.outputs->noise, 0.05 * M_SQRT1_2, 0.003);
    assert_close(dataset.summary.time_scale, 0.5, 0.05);
}

TEST(a_long_file_is_split_in_pieces_with_its_lines_counted) {
    constexpr int ROWS = 200000;
    Text csv = {.arena = &arena};
    text_add(&csv, "\"t\",\"x\ny\"\r\n");
    for (int row = 0; row < ROWS; row++)
        text_add(&csv, row % 1000 == 999 ? "%d,word\r\n\r\n" : "%d,0.123456789\r\n", row);
    const Table *table = try_table(text_string(&csv), "");
    assert_non_null(table);
    assert_int_equal(table->row_count, ROWS);
    for (int row = 0; row < ROWS; row++) {
        assert_close(table->columns->numbers[row], row, 0);
        assert_int_equal(table->rows[row].line, 3 + row + row / 1000);
    }
    assert_int_equal(table->columns[1].unreadable, ROWS / 1000);
    assert_int_equal(table->columns[1].first_unreadable, 999);
}

TEST(short_decimals_are_read_as_strtod_reads_them) {
    Random random = {1};
    Text csv = {.arena = &arena};
    text_add(&csv, "t,x\n");
    for (int row = 0; row < 20000; row++)
        text_add(&csv, "%d,%.*f\n", row, row % 18, random_normal(&random) * pow(10, row % 11));
    const Table *table = tables_of(text_string(&csv)).at;
    for (size_t row = 0; row < table->row_count; row++)
        assert_close(table->columns[1].numbers[row], strtod(table_cell(table, row, 1), nullptr), 0);
}

TEST(text_stays_text_in_a_spreadsheet) {
    Result *result = result_new(2);
    const char **texts = result_add_texts(result, "=cmd()");
    result_add_numbers(result, "a,\"b\"")[0] = 0.1 + 0.2;
    texts[0] = "@x";
    texts[1] = "-1.5";
    assert_string_equal(csv_of(keep_result(result)),
                        "\"'=cmd()\",\"a,\"\"b\"\"\"\n\"'@x\",0.30000000000000004\n-1.5,\n");
}

TEST(a_limit_is_a_censored_cell_of_a_measured_column) {
    assert_reads("t,x,y\n0,<0.5,1\n2,>100,<NA>\n1,< 0.5,2\n3,\u22640.25,>=7\n4,3,\u2265 8\n", "",
                 "x, y | 0=<0.5,1 1=<0.5,2 2=>100,_ 3=<0.25,>7 4=3,>8");
    assert_reads("t;x\n0;<0,5\n1;2\n2;<1,250\n", "", "x | 0=<0.5 1=2 2=<1.25");
    assert_reads("t,x\n0,<1 mg/L\n1,2 mg/L\n2,3 mg/L\n", "", "x [mg/L] | 0=<1 1=2 2=3");
    assert_reads("time,variable,value\n0,a,<1\n0,b,5\n1,a,2\n1,b,>6\n", "", "a, b | 0=<1,5 1=2,>6");
    assert_reads("ID,TIME,AMT,DV\n1,0,5,<1\n1,1,0,4\n1,2,0,<1\n", "", "DV | 1: 0=_ 1=4 2=<1");
    assert_reads("run,t,age,x\na,0,<18,1\na,1,<18,2\nb,0,>65,3\nb,1,>65,5\n", "",
                 "x | a: 0=1 1=2 | b: 0=3 1=5");
    assert_null(read_with("t,x\n0,1\n1,<NA>\n2,3\n", "").series.censored);
    assert_refused("t,u,x\n0,1,1\n1,<2,3\n", "input u", ":3: '<2' in column 'u' is only a limit");
    assert_refused("t,x\n<1,1\n2,3\n3,4\n", "", ":2: '<1' in column 't' is only a limit");
    assert_refused("t,x\n0,1\n1,<LOQ\n2,3\n", "", ":3: '<LOQ' in column 'x' is not a finite");
}

RUN_TESTS(CASE(files_as_people_save_them_read_alike),
          CASE(bad_or_ambiguous_files_are_refused_with_their_line),
          CASE(times_of_every_form_give_their_steps), CASE(columns_get_their_roles),
          CASE(the_summary_finds_the_noise_and_the_time_scale),
          CASE(a_long_file_is_split_in_pieces_with_its_lines_counted),
          CASE(short_decimals_are_read_as_strtod_reads_them),
          CASE(text_stays_text_in_a_spreadsheet),
          CASE(a_limit_is_a_censored_cell_of_a_measured_column))
