#include "report/plot.h"

#include <string.h>

static const char *const COLOURS[] = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                      "#56b4e9", "#d55e00", "#222222", "#888888"};

/* In pixels. */
constexpr int FIGURE_WIDTH = 960;
constexpr int PLOT_HEIGHT = 236;
constexpr int LEGEND_HEIGHT = 26;
constexpr int LEFT = 72;
constexpr int RIGHT = 14;
constexpr int TOP = 26;
constexpr int BOTTOM = 46;
constexpr int GLYPH = 7;
constexpr int MOST_BUCKETS = 700;
constexpr int MOST_DOTS = 1200;
constexpr int MOST_LABELS = 12;
constexpr int LONGEST_LABEL = 48;

typedef struct {
    Text *svg;
    Scale x, y;
    double width, height; /* of the frame */
} Canvas;

double *strided(Arena *arena, const double *values, size_t count, size_t stride, double shift) {
    double *copy = NEW(arena, double, count);
    for (size_t i = 0; copy && i < count; i++)
        copy[i] = values[i * stride] + shift;
    return copy;
}

void figure_add(Figure *figure, Plot plot) {
    (void)PUSH(figure->arena, figure->plots, figure->count, plot);
}

void figure_mark(Figure *figure, Mark mark) {
    if (figure->arena->failed) return;
    Plot *plot = figure->plots + figure->count - 1;
    (void)PUSH(figure->arena, plot->marks, plot->count, mark);
}

static void add_range(Moments *range, const Axis *axis, const double *values, size_t count) {
    for (size_t i = 0; values && i < count; i++)
        moments_add(range, axis_coordinate(axis, values[i]));
}

static Scale fit_scale(const Plot *plot, bool upright, double pixels) {
    const Axis *axis = upright ? &plot->y : &plot->x;
    Moments firm = {}, all = {};
    for (const Mark *mark = plot->marks; mark != plot->marks + plot->count; mark++) {
        const double *arrays[] = {upright ? mark->y : mark->x, upright ? mark->low : nullptr,
                                  upright ? mark->high : nullptr};
        for (int i = 0; i < COUNT_OF(arrays); i++) {
            add_range(&all, axis, arrays[i], mark->count);
            if (!mark->loose) add_range(&firm, axis, arrays[i], mark->count);
        }
    }
    bool timed = axis->clock != nullptr;
    double slack = firm.high > firm.low && !timed ? (firm.high - firm.low) / 2 : INFINITY;
    return scale_make(*axis, fmax(all.low, firm.low - slack), fmin(all.high, firm.high + slack),
                      (int)(upright ? pixels / 28 : 3.5 + pixels / 130));
}

/* Far-off points are pulled in, so that a blow-up still draws. */
static bool add_point(const Canvas *canvas, char command, double x, double y) {
    double across = scale_share(&canvas->x, axis_coordinate(&canvas->x.axis, x));
    double up = scale_share(&canvas->y, axis_coordinate(&canvas->y.axis, y));
    if (isnan(across) || isnan(up)) return false;
    text_add(canvas->svg, "%c%.1f %.1f", command, canvas->width * clamp(across, -9, 10),
             canvas->height * (1 - clamp(up, -9, 10)));
    return true;
}

/* Where the lowest and the highest of a bucket's values are. */
static void find_extremes(const double *values, size_t begin, size_t end, size_t *lowest,
                          size_t *highest) {
    *lowest = *highest = begin;
    for (size_t i = begin; i < end; i++) {
        if (values[i] < values[*lowest] || isnan(values[*lowest])) *lowest = i;
        if (values[i] > values[*highest] || isnan(values[*highest])) *highest = i;
    }
}

static void trace_line(const Canvas *canvas, const Mark *mark) {
    size_t bucket = ceil_div(mark->count, 2 * MOST_BUCKETS), lowest, highest;
    bool joined = false;
    if (bucket > 1) bucket *= 2;
    for (size_t i = 0; i < mark->count; i += bucket) {
        find_extremes(mark->y, i, min_size(i + bucket, mark->count), &lowest, &highest);
        size_t first = min_size(lowest, highest), second = max_size(lowest, highest);
        joined = add_point(canvas, joined ? 'L' : 'M', mark->x[first], mark->y[first]);
        if (second > first)
            joined = add_point(canvas, joined ? 'L' : 'M', mark->x[second], mark->y[second]);
    }
}

static void trace_band(const Canvas *canvas, const Mark *mark) {
    size_t bucket = ceil_div(mark->count, MOST_BUCKETS), buckets = ceil_div(mark->count, bucket),
           lowest, highest;
    bool joined = false;
    for (size_t b = 0; b < 2 * buckets; b++) {
        const double *edge = b < buckets ? mark->high : mark->low;
        size_t i = (b < buckets ? b : 2 * buckets - 1 - b) * bucket;
        find_extremes(edge, i, min_size(i + bucket, mark->count), &lowest, &highest);
        joined |=
            add_point(canvas, joined ? 'L' : 'M', mark->x[i], edge[b < buckets ? highest : lowest]);
    }
}

size_t points_in(const Mark *mark) {
    size_t present = 0;
    for (size_t i = 0; mark->x && mark->y && i < mark->count; i++)
        present += !isnan(mark->x[i]) && !isnan(mark->y[i]);
    return present;
}

static void trace_points(const Canvas *canvas, const Mark *mark, bool bars) {
    size_t seen = 0;
    for (size_t i = 0, stride = points_in(mark) / MOST_DOTS + 1; i < mark->count; i++) {
        if (isnan(mark->x[i]) || isnan(mark->y[i]) || seen++ % stride) continue;
        if (!add_point(canvas, 'M', mark->x[i], bars ? mark->low[i] : mark->y[i])) continue;
        if (!bars || !add_point(canvas, 'L', mark->x[i], mark->high[i]))
            text_add(canvas->svg, "h0");
    }
}

static void end_path(Text *svg, MarkKind kind, Colour colour, double width) {
    if (kind == MARK_BAND)
        text_add(svg, "\" fill=\"%s\" fill-opacity=\".22\"/>\n", COLOURS[colour]);
    else
        text_add(svg, "\" fill=\"none\" stroke=\"%s\" stroke-width=\"%g\"%s/>\n", COLOURS[colour],
                 width, kind == MARK_DASHES ? " stroke-dasharray=\"5 4\"" : "");
}

static void draw_mark(const Canvas *canvas, const Mark *mark) {
    size_t points = points_in(mark);
    double dot = points > 300 ? 2 : points > 60 ? 3 : 4.5;
    if (!mark->count) return;
    text_add(canvas->svg, "<path class=\"mark\" d=\"");
    if (mark->kind == MARK_WHISKERS) {
        trace_points(canvas, mark, true);
        end_path(canvas->svg, MARK_LINE, mark->colour, 2);
        text_add(canvas->svg, "<path class=\"mark\" d=\"");
        dot = 9;
    }
    if (mark->kind == MARK_BAND)
        trace_band(canvas, mark);
    else if (mark->kind >= MARK_DOTS)
        trace_points(canvas, mark, false);
    else
        trace_line(canvas, mark);
    end_path(canvas->svg, mark->kind, mark->colour, mark->kind >= MARK_DOTS ? dot : 1.5);
}

/* Cut between characters, if it is too long for its place. */
static void draw_text(Text *svg, double x, double y, const char *attributes, const char *text) {
    size_t length = strlen(text), kept = min_size(length, LONGEST_LABEL);
    while ((text[kept] & 0xc0) == 0x80)
        kept--;
    text_add(svg, "<text x=\"%.1f\" y=\"%.1f\" %s>%s%s</text>\n", x, y, attributes,
             escaped(svg->arena, text_copy(svg->arena, text, kept)), kept < length ? "\u2026" : "");
}

static void draw_axes(const Canvas *canvas, const Plot *plot) {
    Text *svg = canvas->svg;
    for (int i = 0; i < canvas->x.tick_count; i++) {
        double x = canvas->width * scale_share(&canvas->x, canvas->x.ticks[i]);
        text_add(svg, "<path d=\"M%.1f 0V%g\" stroke=\"#e6e6e6\"/>", x, canvas->height);
        draw_text(svg, x, canvas->height + 16, "text-anchor=\"middle\"",
                  canvas->x.tick_labels[i].text);
    }
    for (int i = 0; i < canvas->y.tick_count; i++) {
        double y = canvas->height * (1 - scale_share(&canvas->y, canvas->y.ticks[i]));
        text_add(svg, "<path d=\"M0 %.1fH%g\" stroke=\"#e6e6e6\"/>", y, canvas->width);
        draw_text(svg, -6, y + 4, "text-anchor=\"end\"", canvas->y.tick_labels[i].text);
    }
    text_add(svg, "<rect width=\"%g\" height=\"%g\" fill=\"none\" stroke=\"#999\"/>\n",
             canvas->width, canvas->height);
    draw_text(svg, canvas->width / 2, canvas->height + 34, "text-anchor=\"middle\"", plot->x.label);
    draw_text(svg, -canvas->height / 2, 14 - LEFT,
              "text-anchor=\"middle\" transform=\"rotate(-90)\"", plot->y.label);
    draw_text(svg, 0, -8, "font-weight=\"bold\"", plot->title ? plot->title : "");
}

static void draw_plot(Text *svg, const Plot *plot, int left, int top, int width) {
    Canvas canvas = {
        .svg = svg, .width = width - LEFT - RIGHT, .height = PLOT_HEIGHT - TOP - BOTTOM};
    canvas.x = fit_scale(plot, false, canvas.width);
    canvas.y = fit_scale(plot, true, canvas.height);
    text_add(svg, "<g transform=\"translate(%d %d)\">\n", left + LEFT, top + TOP);
    draw_axes(&canvas, plot);
    text_add(svg, "<svg width=\"%g\" height=\"%g\">\n", canvas.width, canvas.height); /* it clips */
    if (plot->divider) {
        text_add(svg, "<path d=\"M%.1f 0V%g", canvas.width * scale_share(&canvas.x, *plot->divider),
                 canvas.height);
        end_path(svg, MARK_DASHES, GREY, 1);
    }
    for (int i = 0; i < plot->count; i++)
        draw_mark(&canvas, plot->marks + i);
    text_add(svg, "</svg></g>\n");
}

static void draw_key(Text *svg, Mark mark, double *left) {
    const char *shape = mark.kind == MARK_BAND   ? "m0 -6h22v12h-22z"
                        : mark.kind >= MARK_DOTS ? "m14 0h0"
                                                 : "h22";
    text_add(svg, "<path d=\"M%g 14%s", *left, shape);
    end_path(svg, mark.kind, mark.colour,
             mark.kind == MARK_WHISKERS ? 9
             : mark.kind == MARK_DOTS   ? 5
                                        : 2);
    draw_text(svg, *left + 28, 18, "", mark.label);
    *left += 44 + GLYPH * (double)min_size(strlen(mark.label), LONGEST_LABEL);
}

/* One legend serves the whole figure. */
static void draw_legend(Text *svg, const Figure *figure) {
    const char *labels[MOST_LABELS];
    Names drawn = {labels, 0};
    double left = LEFT;
    bool divided = false;
    for (const Plot *plot = figure->plots; plot != figure->plots + figure->count; plot++) {
        divided |= plot->divider != nullptr;
        for (const Mark *mark = plot->marks; mark != plot->marks + plot->count; mark++) {
            if (!mark->label || drawn.count == MOST_LABELS || names_find(drawn, mark->label) >= 0)
                continue;
            labels[drawn.count++] = mark->label;
            draw_key(svg, *mark, &left);
        }
    }
    if (divided)
        draw_key(svg, (Mark){.kind = MARK_DASHES, .colour = GREY, .label = "last row seen"}, &left);
}

void figure_write(Text *svg, const Figure *figure) {
    if (figure->arena->failed || !figure->count) return;
    int columns = figure->columns, width = FIGURE_WIDTH / columns;
    int height = LEGEND_HEIGHT + PLOT_HEIGHT * ((figure->count + columns - 1) / columns);
    text_add(svg,
             "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"figure\" role=\"img\" "
             "viewBox=\"0 0 %d %d\" width=\"%d\" height=\"%d\" font-family=\"sans-serif\" "
             "font-size=\"12\" stroke-linecap=\"round\" stroke-linejoin=\"round\" fill=\"#222\">\n"
             "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
             FIGURE_WIDTH, height, FIGURE_WIDTH, height);
    draw_legend(svg, figure);
    for (int i = 0; i < figure->count; i++)
        draw_plot(svg, figure->plots + i, i % columns * width,
                  LEGEND_HEIGHT + i / columns * PLOT_HEIGHT, width);
    text_add(svg, "</svg>\n");
}
