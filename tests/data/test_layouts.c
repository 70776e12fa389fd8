#include "data/reading.h"

#include <glob.h>

/* Each holds 4 exp(-t/4) in its first measured column. */
TEST(every_export_holds_the_same_decay) {
    glob_t files;
    assert_int_equal(glob("data/exports/*", 0, nullptr, &files), 0);
    assert_int_equal(files.gl_pathc, 11);
    for (size_t f = 0; f < files.gl_pathc; f++) {
        Options options = options_of("");
        Table table;
        Dataset dataset;
        assert_ok(table_read(&arena, files.gl_pathv[f], options.read, &table, &err));
        assert_ok(
            dataset_for_training(&arena, (Tables){&table, 1}, &options, &silence, &dataset, &err));
        const Series *series = &dataset.series;
        assert_int_equal(series->runs->end, 24);
        for (size_t row = 0; row < 24; row++)
            assert_close(*measured_at(series, row), 4 * exp(-series->time[row] / 4), 1e-4);
    }
    globfree(&files);
}

TEST(text_keeps_its_letters_in_any_encoding) {
    const char *const names[] = {"Temp\u00e9rature", "c_\u00b5M", "D\u00e9bit", "\u03b8",
                                 "\u6e29\u5ea6"};
    for (int i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(
            tables_of(text_format(&arena, "t,%s\n0,1\n", names[i])).at->columns[1].name, names[i]);
    assert_reads("t;D\xe9"
                 "bit (\x80)\n0;1\n1;3\n",
                 "", "D\u00e9bit [\u20ac] | 0=1 1=3");
    assert_told("Windows-1252");
    assert_reads("t,\xc4\xe0\n0,1\n1,3\n", "encoding windows-1251", "\u0414\u0430 | 0=1 1=3");
    assert_refused("t,x\n0,1\n1,\xe9\n", "encoding utf-8", "data.csv:3: this is not UTF-8");
    for (int utf8 = 0; utf8 < 2; utf8++) {
        Text csv = {.arena = &arena};
        text_add(&csv, "t,x,note\n");
        for (int row = 0; row < 20000; row++)
            text_add(&csv, "%d,1.5,%s\n", row, row < 19999 ? "" : utf8 ? "\u00e9" : "\xe9");
        assert_string_equal(table_cell(tables_of(text_string(&csv)).at, 19999, 2), "\u00e9");
    }
}

TEST(a_stray_quote_swallows_no_rows) {
    const char *const forms[] = {"t,y,note\n0,4,\"lid open\n1,3,ok\n2,2,probe at 2\"\n3,1,ok\n",
                                 "t,y,note\n0,4,\"lid open\n1,3,2\"\n2,2,\n3,1,\n",
                                 "t,y,note\n0,4,\"lid open\n1,,\"ok\"\n1,3,\n2,2,\n3,1,\"\n",
                                 "note,t,y\n\"lid,0,4\nok,1,3\n2\",2,2\nok,3,1\n",
                                 "\"A log\nt,y,note\n0,4,a\n1,3,b\n2,2,c\"\n3,1,d\n"};
    for (int f = 0; f < COUNT_OF(forms); f++) {
        assert_reads(forms[f], "", f == 2 ? "y | 0=4 1=_ 1=3 2=2 3=1" : "y | 0=4 1=3 2=2 3=1");
        assert_told("The quote at data.csv:");
    }
    const Table *table =
        tables_of("t,y,note\n0,4,\"two, \"\"good\"\"\r\nlines, 2\"\n1,3, \"a \"b\" c\" \n").at;
    assert_string_equal(table_cell(table, 0, 2), "two, \"good\"\r\nlines, 2");
    assert_string_equal(table_cell(table, 1, 2), "a \"b\" c");
    assert_int_equal(table->rows[1].line, 4);
}

TEST(preambles_and_closing_remarks_are_skipped) {
    const char *const forms[] = {
        "2024-05-01\nChannels\n1,probe A\n2,probe B\nTime,y\n0,4\n1,3\n2,1\n",
        "t,y\n0,4\n1,3\n2,1\nEnd of data\n",
        "t,y\n0,4\n1,3\n2,1\n\nOperator,A\nGain,5\n",
        "t,y\n0,4\n1,3\nt,y\n2,1\n",
        "t,y\n0,4\n1,3\n2,1\n0,\n0,\n",
        "sep=;\nZeit;y\n0;4\n1;3\n2;1\n"};
    for (int f = 0; f < COUNT_OF(forms); f++)
        assert_reads(forms[f], "", "y | 0=4 1=3 2=1");
    assert_reads("TOA5,site,CR1000\nTIMESTAMP,RECORD,y\nTS,RN,V\n,,Avg\n2024-01-01 00:00:00,7,4\n"
                 "2024-01-01 00:00:01,8,3\n2024-01-01 00:00:02,9,1\n",
                 "", "y [V] | 0=4 1=3 2=1");
    assert_reads("% A model\n% Time (s)   y (K)\n0   4\n1   3\n", "", "y [K] | 0=4 1=3");
    assert_reads("Source,CH1,CH2\nSecond,Volt,Volt\n0,4,1\n1,3,5\n", "",
                 "CH1 [Volt], CH2 [Volt] | 0=4,1 1=3,5");
    assert_reads("site\twhen\ty\nA\t2024-01-01 10:00\t4\nA\t2024-01-01 10:01\t3\n", "",
                 "y | 0=4 60=3");
    assert_reads("t,y\n0,4\n1,3\n2,1\n\nResults\nwell,slope\n1,0.5\n", "", "y | 0=4 1=3 2=1");
    assert_told("the one at line 6");
    assert_refused("t,y\n0,4\n1,3\noops,1\n", "", "data.csv:4: 'oops'");
    assert_refused("t,y\n0,4\n1,3\n2,1\nt,y\n0,5\n1,2\n2,1\n", "", "data.csv:6: time starts again");
}

TEST(settings_give_the_times_that_a_table_lacks) {
    assert_reads(
        "X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-1e-3,5e-4\n0,4,1,\n1,3,5,\n2,1,2,\n", "",
        "CH1 [Volt], CH2 [Volt] | -0.001=4,1 -0.0005=3,5 0=1,2");
    assert_reads("CH1V,t0 = 2, tInc = 0.5\n4,,\n3,,\n1,,\n", "", "CH1V | 2=4 2.5=3 3=1");
    assert_reads("# Sample rate: 2 kHz\na,b\n4,1\n3,5\n1,2\n", "",
                 "a, b | 0=4,1 0.0005=3,5 0.001=1,2");
    assert_reads("# Sample rate: 2 kHz\na,b\n4,1\n3,5\n1,2\n", "step 1",
                 "a, b | 0=4,1 1=3,5 2=1,2");
    assert_reads("Version\t2\nY_Unit_Label\tV\tA\nX_Dimension\tTime\tTime\nX0\t1,0\t1,0\nDelta_"
                 "X\t0,25\t0,25\n***End_of_Header***\n"
                 "X_Value\tu\ti\tComment\n\t4,5\t1\n\t3\t5\n\t1\t2\n",
                 "", "u [V], i [A] | 1=4.5,1 1.25=3,5 1.5=1,2");
    assert_reads("X_Value\tu\tX_Value\ti\n0\t4\t0\t1\n1\t3\t1\t5\n", "", "u, i | 0=4,1 1=3,5");
    assert_refused("X_Value\tu\tX_Value\ti\n0\t4\t0\t1\n1\t3\t2\t5\n", "", "two columns");
    assert_reads("dt,5\nt,y\n0,4\n1,3\n", "", "y | 0=4 1=3");
}

TEST(settings_beside_the_data_name_each_channel) {
    assert_reads("Record Length,4,Points,0,4,,Record Length,4,Points,0,1\n"
                 "Source,CH1,,1,3,,Source,CH2,,1,5\n"
                 "Vertical Units,V,,2,1,,Vertical Units,A,,2,2\n"
                 ",,,3,0,,,,,3,7\n",
                 "", "CH1 [V], CH2 [A] | 0=4,1 1=3,5 2=1,2 3=0,7");
}

TEST(labelled_values_become_columns) {
    const char *const forms[] = {
        "baud: 9600\n10:00:00.0 -> a:4,b:1\n10:00:01.0 -> a:3,b:5\n10:00:02.0 -> a:1.5,b:2\n",
        "[2024-01-01 10:00:00] a=4 b=1\n[2024-01-01 10:00:01] a=3 b=5\n[2024-01-01 10:00:02] a=1,5 "
        "b=2\n",
        "t = 0\na = 4\nb = 1\nt = 1\na = 3\nb = 5\nready\nt = 2\na = 1.5\nb = 2",
        "0 a:4\n0 b:1\n1 a:3\n1 b:5\n2 a:1.5\n2 b:2\n",
        "9:00:00 -> t:0\ta:4\tb:1\n9:00:07 -> t:1\ta:3\tb:5\n9:00:08 -> t:2\ta:1.5\tb:2\n",
        "{\"t\": 0, \"a\": 4, \"b\": 1}\n{\"t\": 1, \"a\": 3, \"b\": 5}\n{\"t\": 2, \"b\": 2, "
        "\"a\": 1.5}\n"};
    for (int f = 0; f < COUNT_OF(forms); f++)
        assert_reads(forms[f], "", "a, b | 0=4,1 1=3,5 2=1.5,2");
    assert_reads("Temp: 21 C Air humidity: 40%\nTemp: 22 C Air humidity: nan\nTemp: 24 C Air "
                 "humidity: 45%\n",
                 "step 2", "Temp [C], Air humidity [%] | 0=21,40 2=22,_ 4=24,45");
    assert_reads("10:00:00 -> 4,1\n10:00:01 -> 3,5\n10:00:02 -> 1,2\n", "",
                 "c2, c3 | 0=4,1 1=3,5 2=1,2");
    assert_reads("T: 20\u00b0C 68\u00b0F\nT: 25\u00b0C 77\u00b0F\n", "step 1",
                 "T [\u00b0C] | 0=20 1=25");
    assert_refused("t:0 u:900 mV\nt:1 u:950 mV\nt:2 u:1.1 V\n", "",
                   "data.csv:3: 'u' is in 'V' here");
    assert_reads("t,y,note\n0,4,gain=2\n1,3,gain=2\n2,1,gain=2\n", "", "y | 0=4 1=3 2=1");
}

TEST(times_across_the_columns_are_turned) {
    assert_reads(
        "Plate 7\nCycle Nr.,1,2,3\nTime [s],0,30,60\nA1,4,3,1\nA2,1,,2\n\nEnd Time:,10:00\n", "",
        "A1, A2 | 0=4,1 30=3,_ 60=1,2");
    assert_told("--orientation down");
    assert_reads("Subject;0 min;5 min;10 min\n1;4;3;1,5\n2;1;5;2\n", "",
                 "value | 1: 0=4 5=3 10=1.5 | 2: 0=1 5=5 10=2");
    assert_reads(",1990,1991,1992,1993,1994\nhare,4,3,1,2,7\n", "",
                 "hare | 1990=4 1991=3 1992=1 1993=2 1994=7");
    assert_reads("t,0,1,2\na,4,3,1\nTotal,4,3,1\n", "", "a | 0=4 1=3 2=1");
    assert_refused("t,,1,2,3\na,5,4,3,1\n", "", "no time");
    assert_reads("a,4,3,1\nb,1,5,2\n", "orientation across; step 1", "a, b | 0=4,1 1=3,5 2=1,2");
    assert_reads("time,1,2,3\n0,4,1,7\n1,3,5,8\n", "", "1, 2, 3 | 0=4,1,7 1=3,5,8");
}

TEST(long_form_gets_a_column_for_each_quantity) {
    const char *const forms[] = {"t,variable,value\n0,a,4\n0,b,1\n1,a,3\n2,a,1\n2,b,2\n",
                                 ",t,species,value\n0,0,a,4\n1,1,a,3\n2,2,a,1\n3,0,b,1\n4,2,b,2\n"};
    for (int f = 0; f < COUNT_OF(forms); f++) {
        assert_reads(forms[f], "", "a, b | 0=4,1 1=3,_ 2=1,2");
        assert_told("--long none");
    }
    assert_reads("t,sensor,value,unit\n0,a,4,V\n0.5,b,1,A\n1,a,3,V\n1.5,b,2,A\n", "",
                 "a [V], b [A] | 0=4,_ 0.5=_,1 1=3,_ 1.5=_,2");
    assert_reads("id,t,variable,value\n7,0,a,4\n7,1,a,3\n8,0,a,5\n8,1,a,2\n7,0,b,1\n7,1,b,2\n8,0,b,"
                 "3\n8,1,b,9\n",
                 "", "a, b | 7: 0=4,1 1=3,2 | 8: 0=5,3 1=2,9");
    assert_reads("t,variable,value\n0,a,4\n0,a,5\n0,b,1\n1,a,3\n1,b,2\n", "",
                 "a, b | 0=4,1 0=5,_ 1=3,2");
    const char *either = "t,species,count\n0,a,4\n0,b,1\n1,a,3\n1,b,2\n";
    assert_reads(either, "", "count | a: 0=4 1=3 | b: 0=1 1=2");
    assert_told("--long");
    assert_reads(either, "long species", "count_a, count_b | 0=4,1 1=3,2");
    assert_reads(either, "run none", "count | 0=4 0=1 1=3 1=2");
    assert_reads(forms[0], "run variable", "value | a: 0=4 1=3 2=1 | b: 0=1 2=2");
    assert_reads("t,value,status\n0,4,ok\n1,3,bad\n2,1,ok\n3,2,bad\n", "",
                 "value | 0=4 1=3 2=1 3=2");
    assert_refused("t,variable,value\n0,a,4\n0,b,1\n1,a,3\n1,b,oops\n2,b,3\n2,a,1\n", "",
                   "data.csv:5: 'oops'");
}

TEST(a_model_of_a_long_table_forecasts_one) {
    Text csv = {.arena = &arena};
    text_add(&csv, "t,kind,n\n");
    for (int t = 0; t < 20; t++)
        text_add(&csv, "%d,a,%g\n%d,b,%g\n", t, exp(-0.1 * t), t, exp(-0.2 * t));
    const Model *model = fit_of(text_string(&csv), "param k\nn_a' = -k*n_a\nn_b' = -2*k*n_b",
                                "long kind; effort quick");
    assert_close(column_of(forecast_of(model, "t,kind,n\n0,b,3\n0,a,2\n", "until 5"), "n_b")[5],
                 3 * exp(-1), 1e-3);
}

TEST(labels_that_explain_the_times_are_runs) {
    assert_reads("row,Subject,Wt,Time,y\n1,7,70,0,4\n2,7,70,1,3\n3,7,70,2,1\n4,3,80,0,5\n5,3,80,1."
                 "5,2\n6,3,80,3,1\n",
                 "", "y | 7: 0=4 1=3 2=1 | 3: 0=5 1.5=2 3=1");
    assert_told("Each label of 'Subject' in data.csv is taken as a run");
    assert_reads("Chick,t,y\n1,0,4\n1,1,3\n1,2,1\n2,0,5\n2,1,2\n2,2,1\n", "",
                 "y | 1: 0=4 1=3 2=1 | 2: 0=5 1=2 2=1");
    assert_reads("t,well,y\n0,A,4\n0.1,B,5\n1,A,3\n1.1,B,2\n", "",
                 "y | A: 0=4 1=3 | B: 0.1=5 1.1=2");
    const char *two =
        "diet,rep,t,y\na,1,0,4\na,1,1,3\na,2,0,5\na,2,1,2\nb,1,0,6\nb,1,1,1\nb,2,0,7\nb,2,1,0\n";
    assert_reads(two, "run diet,rep",
                 "y | a/1: 0=4 1=3 | a/2: 0=5 1=2 | b/1: 0=6 1=1 | b/2: 0=7 1=0");
    assert_int_equal(read_with(two, "").series.run_count, 4);
    assert_reads("t,y,phase\n0,4,heat\n1,3,heat\n2,1,cool\n3,2,cool\n", "", "y | 0=4 1=3 2=1 3=2");
    assert_reads("t,y,note\n0,4,ok\n0,5,ok\n1,3,ok\n1,2,odd\n2,1,ok\n2,2,ok\n", "",
                 "y | 0=4 0=5 1=3 1=2 2=1 2=2");
    read_with("t,probe,y\n0,A,4\n1,B,9\n2,A,3\n3,B,8\n4,A,1\n5,B,6\n", "");
    assert_told("'probe' in data.csv take turns");
    assert_refused("t,y,dose\n0,4,5\n1,3,5\n2,1,5\n0,5,9\n1,2,9\n2,1,9\n", "", "--run");
}

TEST(a_label_may_look_like_a_comment) {
    assert_reads("run,t,y\n#1,0,4\n#1,1,3\n#2,0,5\n#2,1,2\n", "", "y | #1: 0=4 1=3 | #2: 0=5 1=2");
    assert_reads("run,t,y\na,0,4\na,1,3\n#a,2,9\n#2,0,5\n#2,1,2\n", "",
                 "y | a: 0=4 1=3 | #2: 0=5 1=2");
    assert_reads("t,y\n0,4\n#1,9\n2,3\n", "", "y | 0=4 2=3");
    assert_reads("run,t,y\n9007199254740992,0,4\n9007199254740993,0,5\n9007199254740993,1,2\n", "",
                 "y | 9007199254740992: 0=4 | 9007199254740993: 0=5 1=2");
}

static const char *column_text(Dataset dataset, const char *name) {
    Text text = {.arena = &arena};
    double *values = NEW(&arena, double, dataset.layout.rows);
    assert_ok(layout_copy_column(&dataset.layout, name, "a test", "", values, 1, &err));
    for (size_t row = 0; row < dataset.layout.rows; row++)
        text_add(&text, "%s%g", row ? " " : "", values[row]);
    return text_string(&text);
}

TEST(nonmem_items_mean_what_they_mean_there) {
    assert_reads("ID,TIME,AMT,DV,MDV,EVID\n1,0,25,0,1,1\n1,2,.,17,.,.\n1,3,0,0,1,0\n1,4,0,9,0,2\n1,"
                 "5,0,0,0,0\n"
                 "2,6,10,.,1,1\n2,7,0,4,0,0\n",
                 "", "DV | 1: 0=_ 2=17 3=_ 4=_ 5=0 | 2: 6=_ 7=4");
    assert_told("Left out the column 'EVID'");
    assert_reads("#ID TIME AMT DV\n1 0 25 0\n1 2 0 17\n1 3 0 9\n", "", "DV | 1: 0=_ 2=17 3=9");
    assert_reads("C,ID,TIME,AMT,CONC,EVID\n.,1,0,25,0,1\n.,1,2,0,17,0\nC,1,3,0,99,0\n.,1,4,0,9,0\n",
                 "", "CONC | 1: 0=_ 2=17 4=9");
    assert_reads("ID,TIME,AMT,DV,EVID\n1,0,5,0,4\n1,1,0,3,0\n1,0,5,0,4\n1,1,0,2,0\n", "",
                 "DV | 1: 0=_ 1=3 | 1 (2): 0=_ 1=2");
    assert_reads("ID,TIME,AMT,DV,CMT\n1,0,5,0,1\n1,1,0,3,2\n1,1,0,8,3\n1,2,0,2,2\n1,2,0,7,3\n", "",
                 "DV_2, DV_3 | 1: 0=_,_ 1=3,_ 1=_,8 2=2,_ 2=_,7");
    Dataset repeated = read_with(
        "ID,TIME,AMT,DV,ADDL,II\n1,0,5,.,2,12\n1,1,.,3,.,.\n1,12,.,1,.,.\n1,30,.,2,.,.\n", "");
    assert_string_equal(summary_of(repeated), "DV | 1: 0=_ 1=3 12=1 12=_ 24=_ 30=2");
    assert_string_equal(column_text(repeated, "AMT"), "5 0 0 5 5 0");
    assert_refused("ID,TIME,AMT,DV,SS,II\n1,0,5,.,1,12\n1,1,.,3,.,.\n", "",
                   "data.csv:2: a steady-state dose");
}

TEST(a_counter_or_a_set_point_becomes_a_state_only_with_a_notice) {
    Text csv = {.arena = &arena};
    text_add(&csv, "t,n,valve,y,coarse\n");
    for (int t = 0; t < 200; t++)
        text_add(&csv, "%d,%d,%d,%g,%d\n", t, 500 + 10 * t, t / 50 % 2 * 80, sin(t / 9.), t / 8);
    read_with(text_string(&csv), "");
    assert_told("'n' looks like a counter");
    assert_told("'valve' looks like a set point");
    assert_not_told("'y' looks");
    assert_not_told("'coarse' looks");
    read_with(text_string(&csv), "input valve; measured y,n");
    assert_not_told("looks like");
}

TEST(a_column_that_the_model_names_is_not_taken_for_a_label) {
    static const char PERIODS[] = "run,t,y,period\na,0,,0\na,0,,1\na,1,.7,1\na,10,.1,1\n"
                                  "b,0,,0\nb,0,,1\nb,1,.6,1\nb,10,.2,1\n";
    Dataset dataset;
    assert_ok(try_dataset(PERIODS, "input period; y' = -period*y", "", &dataset));
    assert_string_equal(summary_of(dataset),
                        "y | a: 0=_ 0=_ 1=0.7 10=0.1 | b: 0=_ 0=_ 1=0.6 10=0.2");
    assert_reads("t,AMT,DV\n0,5,3\n1,5,2\n2,4,1\n", "input AMT", "DV | 0=3 1=2 2=1");
    assert_reads("t,channel,value\n0,1,3\n1,2,2\n2,1,1\n3,2,0\n", "input channel",
                 "value | 0=3 1=2 2=1 3=0");
    assert_reads("t,batch,y\n0,1,3\n1,1,2\n2,1,1\n0,2,6\n1,2,4\n2,2,2\n", "measured y",
                 "y | 1: 0=3 1=2 2=1 | 2: 0=6 1=4 2=2");
}

RUN_TESTS(CASE(a_column_that_the_model_names_is_not_taken_for_a_label),
          CASE(every_export_holds_the_same_decay), CASE(text_keeps_its_letters_in_any_encoding),
          CASE(a_stray_quote_swallows_no_rows), CASE(preambles_and_closing_remarks_are_skipped),
          CASE(settings_give_the_times_that_a_table_lacks),
          CASE(settings_beside_the_data_name_each_channel), CASE(labelled_values_become_columns),
          CASE(times_across_the_columns_are_turned),
          CASE(long_form_gets_a_column_for_each_quantity),
          CASE(a_model_of_a_long_table_forecasts_one), CASE(labels_that_explain_the_times_are_runs),
          CASE(a_label_may_look_like_a_comment), CASE(nonmem_items_mean_what_they_mean_there),
          CASE(a_counter_or_a_set_point_becomes_a_state_only_with_a_notice))
