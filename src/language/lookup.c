/* A `table`: its points, from a file of two columns or from the statement itself. */
#include "data/table.h"
#include "language/parser.h"

#include <stdlib.h>

typedef struct {
    double x, y;
} Point;

typedef struct {
    Point *at;
    int count;
} Points;

[[nodiscard]] static bool read_points(Parser *parser, Points *points) {
    const Token *place = parser->token;
    const char *folder = place->source->folder;
    Table file;
    if (!place->quoted)
        return fail_at(parser->err, place, "expected a file's name in double quotes");
    if (!folder) return fail_at(parser->err, place, "a table cannot be read from a file here");
    parser->token++;
    const char *path =
        *place->name == '/' ? place->name : text_format(parser->arena, "%s%s", folder, place->name);
    if (!table_read(parser->arena, path, (ReadSettings){}, &file, parser->err)) return false;
    if (file.width != 2)
        return fail_at(parser->err, place, "a table has two columns, and this has %d", file.width);
    if (!table_require_numbers(&file, 0, parser->err) ||
        !table_require_numbers(&file, 1, parser->err))
        return false;
    for (size_t row = 0; row < file.row_count && points->count <= MAX_TABLE_POINTS; row++) {
        Point point = {file.columns[0].numbers[row], file.columns[1].numbers[row]};
        if (!isnan(point.x + point.y)) (void)PUSH(parser->arena, points->at, points->count, point);
    }
    return true;
}

[[nodiscard]] static bool parse_points(Parser *parser, Points *points) {
    do {
        Point point;
        if (!expect(parser, '(', "a point, such as (0, 1.5)") ||
            !parse_constant(parser, &point.x) || !expect(parser, ',', "','") ||
            !parse_constant(parser, &point.y) || !expect(parser, ')', "')'"))
            return false;
        (void)PUSH(parser->arena, points->at, points->count, point);
    } while (accept(parser, ','));
    return true;
}

static int by_x(const void *a, const void *b) {
    return (((const Point *)a)->x > ((const Point *)b)->x) -
           (((const Point *)a)->x < ((const Point *)b)->x);
}

bool parse_table(Parser *parser, Lookup *table) {
    const Token *place = parser->token - 1;
    Points points = {};
    if (!(accept_word(parser, "from")
              ? read_points(parser, &points)
              : expect(parser, '=', "'from' or '='") && parse_points(parser, &points)) ||
        !expect(parser, TOKEN_END, "the line's end"))
        return false;
    table->x = NEW(parser->system->graph.arena, double, points.count);
    table->y = NEW(parser->system->graph.arena, double, points.count);
    if (!parser_ok(parser)) return false;
    if (points.count < 2 || points.count > MAX_TABLE_POINTS)
        return fail_at(parser->err, place, "a table has from 2 to %d points", MAX_TABLE_POINTS);
    qsort(points.at, (size_t)points.count, sizeof(Point), by_x);
    for (const Point *point = points.at; point != points.at + points.count; point++) {
        bool repeats = point > points.at && point->x == point[-1].x;
        if (repeats && point->y != point[-1].y)
            return fail_at(parser->err, place, "this table has two values at %g", point->x);
        if (!repeats) table->x[table->count] = point->x, table->y[table->count++] = point->y;
    }
    return true;
}
