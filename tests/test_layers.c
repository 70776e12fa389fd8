/* Each folder includes only what lies below it. */
#include "fixtures.h"

#include <glob.h>

static const char LAYERS[] =
    "base|jobs|data|graph|system|language|backend|model|integrate|optimize|"
    "estimate|infer|select|discover|analyze|export|report|commands";

/* Of a path from src/ on; -1 if it is in no layer. */
static int layer_of(const char *path) {
    return word_index(LAYERS, text_copy(&arena, path, strcspn(path, "/")));
}

typedef bool Rule(const char *file, const char *header);

/* For each header that these files include by its folder. */
static void assert_includes(const char *pattern, Rule *allowed) {
    static const char INCLUDE[] = "#include \"";
    glob_t files;
    assert_int_equal(glob(pattern, GLOB_BRACE, nullptr, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        Bytes text;
        assert_ok(file_read(&arena, files.gl_pathv[i], 1 << 20, &text, &err));
        for (const char *at = text.at; (at = strstr(at, INCLUDE));) {
            at += strlen(INCLUDE);
            const char *header = text_copy(&arena, at, strcspn(at, "\""));
            if (strchr(header, '/') && !allowed(files.gl_pathv[i], header))
                stop("%s may not include %s\n", files.gl_pathv[i], header);
        }
    }
    globfree(&files);
}

static bool is_below(const char *file, const char *header) {
    return layer_of(header) >= 0 && layer_of(header) <= layer_of(file + strlen("../src/"));
}

TEST(the_library_has_no_import_circle) {
    assert_includes("../src/*/*.{c,h,cpp}", is_below);
}

static bool is_shared(const char *, const char *header) {
    return layer_of(header) == 0 ||
           word_index("report/page.h|report/plot.h|report/axis.h", header) >= 0;
}

TEST(the_studies_share_only_the_base_and_the_drawing) {
    assert_includes("../studies/*.[ch]", is_shared);
}

static bool is_free_of_models(const char *file, const char *header) {
    return is_shared(file, header) || layer_of(header) == layer_of("data");
}

TEST(the_drawing_knows_nothing_of_models) {
    assert_includes("../src/report/{page,plot,axis}.[ch]", is_free_of_models);
}

static bool is_free_of_equations(const char *, const char *header) {
    return word_index("base|jobs|backend|optimize",
                      text_copy(&arena, header, strcspn(header, "/"))) >= 0;
}

TEST(the_optimizers_know_nothing_of_equations) {
    assert_includes("../src/optimize/*.[ch]", is_free_of_equations);
}

RUN_TESTS(CASE(the_library_has_no_import_circle), CASE(the_optimizers_know_nothing_of_equations),
          CASE(the_studies_share_only_the_base_and_the_drawing),
          CASE(the_drawing_knows_nothing_of_models))
