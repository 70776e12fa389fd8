#include "model/file.h"

#include "base/encoding.h"
#include "language/print.h"
#include "system/covariance.h"

#include <errno.h>

static const char FORMAT_NAME[] = "odefit model";
constexpr size_t MAX_MODEL_BYTES = (size_t)512 << 20;
constexpr size_t HEAP_PER_JSON_BYTE = 8;
constexpr size_t LEAST_HEAP_GROWTH = 128 << 10;

[[nodiscard]] static bool write_json(FILE *stream, const void *root, Error *err) {
    bool written = !json_dumpf(root, stream, JSON_INDENT(1));
    fputc('\n', stream);
    return written || ferror(stream) || fail_memory(err);
}

static const char *system_text(Arena *arena, const System *system) {
    Text text = {.arena = arena};
    print_system(&text, system, nullptr);
    return text_string(&text);
}

static void write_form(Codec *codec, json_t *json, Model *model) {
    Arena arena = {};
    exchange_form(codec, json, &(const char *){system_text(&arena, &model->system)},
                  &model->architecture, model->system.output_count);
    if (model->tracked)
        codec_text(codec, json, "tracked_equations",
                   &(const char *){system_text(&arena, model->tracked)});
    codec->out_of_memory |= arena.failed;
    arena_free(&arena);
}

static json_t *model_json(Codec *codec, const Model *model) {
    Model copy = *model; /* writing changes nothing that it points to */
    json_t *root = json_pack("{ss si}", "format", FORMAT_NAME, "version", FORMAT_VERSION);
    write_form(codec, root, &copy);
    exchange_rest(codec, root, &copy);
    json_t *components = codec_list(codec, root, "allies", &copy.component_count, MAX_COMPONENTS);
    for (int i = 0; i < model->component_count && codec_ok(codec); i++) {
        copy = *model->components[i];
        write_form(codec, json_array_get(components, (size_t)i), &copy);
        exchange_component(codec, json_array_get(components, (size_t)i), &copy);
    }
    return root;
}

[[nodiscard]] static bool check_saveable(const Model *model, const Codec *codec, const char *label,
                                         Error *err) {
    if (!model_is_fitted(model))
        return fail(err, ODEFIT_BAD_USAGE, "%s: not saved: these are equations, not a fitted model",
                    label);
    if (codec->out_of_memory) return fail_memory(err);
    return !codec->bad_key ||
           fail(err, ODEFIT_DIVERGED, "%s: not saved: the model's '%s' is not valid", label,
                codec->bad_key);
}

/* To the stream, or if that is nullptr to `path`. */
[[nodiscard]] static bool put_model(const Model *model, const char *path, FILE *stream,
                                    Error *err) {
    Codec codec = {.version = FORMAT_VERSION};
    json_t *root = model_json(&codec, model);
    bool ok = check_saveable(model, &codec, path, err) &&
              (stream ? write_json(stream, root, err) : file_write(path, write_json, root, err));
    json_decref(root);
    return ok;
}

bool model_save(const Model *model, const char *path, Error *err) {
    return put_model(model, path, nullptr, err);
}

bool model_write(const Model *model, FILE *stream, Error *err) {
    if (model_is_fitted(model)) return put_model(model, "the model", stream, err);
    Arena arena = {};
    const char *text = system_text(&arena, &model->system);
    bool ok = arena_ok(&arena, err) && stream_put_text(stream, text, err);
    arena_free(&arena);
    return ok;
}

[[nodiscard]] static bool check_codec(const Codec *codec, const char *label, Error *err) {
    if (codec->out_of_memory) return fail_memory(err);
    return !codec->bad_key ||
           fail(err, ODEFIT_BAD_DATA, "%s: the model file is damaged: '%s' is missing or wrong",
                label, codec->bad_key);
}

[[nodiscard]] static bool check_version(const json_t *root, const char *label, Error *err) {
    const char *format = json_string_value(json_object_get(root, "format"));
    json_int_t version = json_integer_value(json_object_get(root, "version"));
    if (!format || strcmp(format, FORMAT_NAME) != 0 || version < 1)
        return fail(err, ODEFIT_BAD_DATA, "%s: this is not an odefit model file", label);
    return version <= FORMAT_VERSION || fail(err, ODEFIT_BAD_DATA,
                                             "%s: the model has format version %lld, and this "
                                             "odefit reads up to %d; upgrade odefit",
                                             label, version, FORMAT_VERSION);
}

/* A model with no scaling and no members yet. The codec's text then goes to its arena. */
[[nodiscard]] static Model *read_form(Codec *codec, json_t *json, const char *label, Error *err) {
    Arena arena = {};
    Source source = {text_format(&arena, "%s, equations", label), ""};
    Architecture architecture = {};
    codec->arena = &arena;
    exchange_form(codec, json, &source.text, &architecture, MAX_STATES);
    System system;
    Model *model = check_codec(codec, label, err) &&
                           system_parse(&arena, &source, 1, (Declarations){}, &system, err)
                       ? model_new(&system, architecture, LAYER_DIRECT, err)
                       : nullptr;
    arena_free(&arena);
    codec->arena = model ? &model->arena : nullptr;
    return model;
}

static bool same_columns(const System *a, const System *b) {
    bool same = a->output_count == b->output_count && a->input_count == b->input_count &&
                a->dose_columns.count == b->dose_columns.count;
    for (int j = 0; same && j < a->output_count; j++)
        same = !strcmp(a->outputs[j].name, b->outputs[j].name);
    for (int i = 0; same && i < a->input_count; i++)
        same = !strcmp(a->inputs[i].name, b->inputs[i].name);
    return same;
}

[[nodiscard]] static bool read_components(Codec *codec, json_t *root, Model *model,
                                          const char *label, Error *err) {
    int count = 0;
    json_t *list =
        codec->version > 1 ? codec_list(codec, root, "allies", &count, MAX_COMPONENTS) : nullptr;
    for (int i = 0; i < count && codec_ok(codec); i++) {
        Model *component = read_form(codec, json_array_get(list, (size_t)i), label, err);
        if (!component) return false;
        model_add_component(model, component);
        codec_require(codec, "allies", same_columns(&model->system, &component->system));
        exchange_component(codec, json_array_get(list, (size_t)i), component);
    }
    return check_codec(codec, label, err);
}

/* It must lay theta and the columns out as the model's own system does. */
[[nodiscard]] static bool read_tracked(Codec *codec, json_t *root, Model *model, const char *label,
                                       Error *err) {
    const char *key = "tracked_equations";
    if (!json_object_get(root, key)) return true;
    Source source = {text_format(&model->arena, "%s, %s", label, key), ""};
    codec_text(codec, root, key, &source.text);
    System *tracked = NEW(&model->arena, System, 1);
    if (!arena_ok(&model->arena, err) || !check_codec(codec, label, err) ||
        !system_parse(&model->arena, &source, 1, (Declarations){}, tracked, err))
        return false;
    const System *own = &model->system;
    bool same =
        same_columns(own, tracked) && own->state_count == tracked->state_count &&
        own->param_count == tracked->param_count && own->effect_count == tracked->effect_count &&
        own->net_count == tracked->net_count && quantity_count(own) == quantity_count(tracked);
    for (int n = 0; same && n < own->net_count; n++)
        same = own->nets[n].argument_count == tracked->nets[n].argument_count &&
               own->nets[n].term_count == tracked->nets[n].term_count &&
               own->nets[n].outputs == tracked->nets[n].outputs;
    codec_require(codec, key, same);
    model->tracked = tracked;
    return check_codec(codec, label, err);
}

[[nodiscard]] static Model *read_model(json_t *root, const char *label, Error *err) {
    Codec codec = {.reading = true,
                   .version = (int)json_integer_value(json_object_get(root, "version"))};
    Model *model = read_form(&codec, root, label, err);
    if (!model) return nullptr;
    model->roles.clock.unit = "";
    exchange_rest(&codec, root, model);
    if (read_components(&codec, root, model, label, err) &&
        read_tracked(&codec, root, model, label, err))
        return model;
    model_free(model);
    return nullptr;
}

Model *model_from_json(const char *label, const char *text, size_t length, Error *err) {
    json_error_t problem;
    /* Where an allocation fails, Jansson may drop a digit and go on, so see first that none will.
     */
    bool fits = address_space_holds(length + LEAST_HEAP_GROWTH, HEAP_PER_JSON_BYTE);
    errno = 0;
    json_t *root = fits ? json_loadb(text, length, JSON_REJECT_DUPLICATES, &problem) : nullptr;
    if (!fits || (!root && errno == ENOMEM))
        (void)fail_memory(err);
    else if (!root)
        error_set(err, ODEFIT_BAD_DATA, "%s:%d: the model file is damaged or cut short: %s", label,
                  problem.line, problem.text);
    Model *model = root && check_version(root, label, err) ? read_model(root, label, err) : nullptr;
    json_decref(root);
    return model;
}

Model *model_from_equations(Source source, Error *err) {
    Arena arena = {};
    System system;
    Model *model = system_parse(&arena, &source, 1, (Declarations){}, &system, err)
                       ? model_new(&system, (Architecture){}, LAYER_DIRECT, err)
                       : nullptr;
    arena_free(&arena);
    if (!model) return nullptr;
    if (model->system.net_count) {
        error_set(err, ODEFIT_BAD_DATA,
                  "%s: a net, or a state with no equation, must be fitted first: run 'odefit fit "
                  "DATA --equations %s'",
                  source.name, source.name);
    } else if (model_add_members(model, 1, err)) {
        return model;
    }
    model_free(model);
    return nullptr;
}

Model *model_parse(const char *label, Bytes raw, Error *err) {
    Arena arena = {};
    Bytes text;
    Model *model = nullptr;
    if (raw.at[strspn(raw.at, " \t\r\n")] == '{')
        model = model_from_json(label, raw.at, raw.length, err);
    else if (bytes_to_text(&arena, raw, nullptr, label, &text, err))
        model = *text.at == '{'
                    ? model_from_json(label, text.at, text.length, err)
                    : model_from_equations((Source){label, text.at, folder_of(&arena, label)}, err);
    arena_free(&arena);
    return model;
}

Model *model_load(const char *path, Error *err) {
    Arena arena = {};
    Bytes raw;
    Model *model = file_read(&arena, path, MAX_MODEL_BYTES, &raw, err)
                       ? model_parse(file_label(path), raw, err)
                       : nullptr;
    arena_free(&arena);
    return model;
}
