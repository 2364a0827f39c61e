#include "toolchain/report.h"

#include <stdio.h>
#include <string.h>

#include "toolchain/component.h"

json_t *report_texts(const Strings *list) {
    json_t *array = json_array();
    for (guint i = 0; list && i < list->len; i++)
        json_array_append_new(array, json_text(strings_at(list, i)));
    return array;
}

static json_t *component_json(Toolchain *toolchain, const Component *component) {
    g_autoptr(Strings) cflags = strings_new();
    g_autoptr(Strings) libs = strings_new();
    component_add_cflags(toolchain, component, cflags);
    component_add_libs(toolchain, component, libs);
    return json_pack("{sb so so so so so so so so so}", "found", component->found, "version",
                     json_text(component->version), "code",
                     component->code < 0 ? json_null() : json_integer(component->code), "revision",
                     json_text(component->revision), "include_dirs",
                     report_texts(component->include_dirs), "libraries",
                     report_texts(component->libraries), "cflags", report_texts(cflags), "libs",
                     report_texts(libs), "source",
                     json_text(component->source ? component->source : "not found"), "searched",
                     report_texts(component->searched));
}

static json_t *components_json(Toolchain *toolchain, const Strings *names) {
    json_t *object = json_object();
    for (const CatalogEntry *entry = catalog; toolchain && entry->name; entry++)
        if (names->len ? strings_find(names, entry->name) >= 0
                       : entry->platform == toolchain->platform)
            json_object_set_new(object, entry->name,
                                component_json(toolchain, component_find(toolchain, entry->name)));
    return object;
}

static json_t *gpus_json(const Gpus *gpus) {
    json_t *array = json_array();
    for (guint i = 0; i < gpus->list->len; i++) {
        const Gpu *gpu = gpus->list->pdata[i];
        json_array_append_new(array, json_pack("{so so ss}", "name", json_text(gpu->name), "arch",
                                               json_text(gpu->arch), "platform",
                                               platform_name(gpu->platform)));
    }
    return array;
}

json_t *report_toolchain_json(const Toolchain *toolchain) {
    static const Toolchain none;
    const Toolchain *t = toolchain ? toolchain : &none;
    g_autofree char *version = toolchain_compiler_version(t);
    json_t *compiler = t->compiler ? json_pack("{so so}", "path", json_text(t->compiler), "version",
                                               json_text(version))
                                   : json_null();
    return json_pack("{so so so so so so so}", "platform", json_text(platform_name(t->platform)),
                     "root", json_text(t->root), "version", json_text(t->version), "layout",
                     json_text(t->layout), "reason", json_text(t->reason), "compiler", compiler,
                     "bitcode", json_text(t->bitcode));
}

json_t *report_json(Toolchain *toolchain, const Strings *names, const Gpus *gpus) {
    json_t *report = report_toolchain_json(toolchain);
    json_object_set_new(report, "components", components_json(toolchain, names));
    json_object_set_new(report, "gpus", gpus_json(gpus));
    json_object_set_new(report, "driver",
                        json_pack("{so so so}", "version", json_text(gpus->driver_version), "cuda",
                                  json_text(gpus->driver_cuda), "problem",
                                  json_text(gpus->problem)));
    json_object_set_new(report, "warnings", report_texts(toolchain ? toolchain->warnings : NULL));
    return report;
}

void report_print_json(const json_t *value) {
    g_autofree char *text = json_dumps(value, JSON_INDENT(2));
    puts(text);
}

static const char *field(const json_t *object, const char *key, const char *otherwise) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : otherwise;
}

static void print_component(const char *name, const json_t *component) {
    if (!json_is_true(json_object_get(component, "found"))) {
        printf("  %-11s not found\n", name);
        return;
    }
    const json_t *library = json_array_get(json_object_get(component, "libraries"), 0);
    const json_t *folder = json_array_get(json_object_get(component, "include_dirs"), 0);
    const char *place = json_string_value(library ? library : folder);
    const char *revision = field(component, "revision", NULL);
    printf("  %-11s %-11s %s (%s%s%s)\n", name,
           field(component, "version", "found, version unknown"), place ? place : "",
           revision ? revision : "", revision ? ", " : "", field(component, "source", ""));
}

static void print_components(json_t *components, bool brief) {
    const char *name, *separator = "Components  ";
    json_t *component;
    json_object_foreach(components, name, component) {
        if (!brief) {
            print_component(name, component);
        } else if (json_is_true(json_object_get(component, "found"))) {
            printf("%s%s %s", separator, name, field(component, "version", "(version unknown)"));
            separator = ", ";
        }
    }
    if (*separator == ',')
        putchar('\n');
}

static void print_gpus(const json_t *gpus, const json_t *driver) {
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        printf("GPU         %s (%s)\n", field(gpu, "name", ""),
               field(gpu, "arch", "architecture unknown"));
    }
    if (field(driver, "problem", NULL) || !json_array_size(gpus))
        printf("GPU         %s\n", field(driver, "problem", "none found"));
    if (field(driver, "cuda", NULL))
        printf("Driver      %s, for CUDA up to %s\n", field(driver, "version", "NVIDIA's"),
               field(driver, "cuda", ""));
}

void report_print(const json_t *report, bool brief) {
    const json_t *compiler = json_object_get(report, "compiler");
    if (!field(report, "root", NULL)) {
        puts("Toolchain   none found");
    } else {
        printf("Toolchain   %s %s in %s (%s)\nChosen as   %s\n",
               strcmp(field(report, "platform", ""), "cuda") == 0 ? "CUDA" : "HIP",
               field(report, "version", "of unknown version"), field(report, "root", ""),
               field(report, "layout", ""), field(report, "reason", ""));
        printf("Compiler    %s %s\n", field(compiler, "path", "none"),
               field(compiler, "version", ""));
    }
    if (json_object_get(report, "gpus"))
        print_gpus(json_object_get(report, "gpus"), json_object_get(report, "driver"));
    print_components(json_object_get(report, "components"), brief);
}
