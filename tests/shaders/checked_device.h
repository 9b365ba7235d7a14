/* A device that runs the checked build of each shader in place of the library's own. */
#ifndef TG_TESTS_CHECKED_DEVICE_H
#define TG_TESTS_CHECKED_DEVICE_H

#include "api/backend.h"
#include "backends/vulkan/guarded.h"
#include "shaders/checked/report.h"
#include "shaders/interface.h"

/* Matches Report in checked/report.glsl. */
typedef struct checked_report {
    uint32_t faults;
    uint32_t barriers;
    uint32_t omitted_barrier;
    uint32_t history_words;
    tg_span spans[CHECKED_SPANS];
    uint32_t history[];
} checked_report;

/* A product that reports a fault fails, with a message that names it. */
typedef struct checked_harness {
    guarded_harness guarded;
    guarded_memory memory;
    checked_report *report; /* Of the last product. Its omitted_barrier is the test's to set. */
    /* Injects a fault into each product once the library has checked it, or is NULL. */
    void (*spoil_launch)(tg_launch *launch);
} checked_harness;

/* Opens the application's device. `constant_changes` is NULL, or holds a number to add to each
 * specialisation constant of every pipeline, and lasts until the harness is closed. */
checked_harness checked_open(vulkan_app *app, const int32_t *constant_changes);
void checked_close(vulkan_app *app, checked_harness *harness);

/* Runs one plain f16 product whose rows are multiples of 16 bytes, and returns its faults. */
uint32_t faults_of(checked_harness *harness, const char *kernel, int64_t m, int64_t n, int64_t k);

/* The same for any problem that names its kernel, at its largest M. */
uint32_t faults_of_problem(checked_harness *harness, const tg_problem *problem);

#endif
