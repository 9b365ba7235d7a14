#include "kit/steps.h"

#include "conformance/assumptions.h"
#include "inspect/profile.h"
#include "kit/checks.h"
#include "kit/devices.h"
#include "kit/products.h"
#include "kit/record.h"

#include <math.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* scripts/gpu-kit lists the modules that these run, for the newer ptxas. */
static const char headline_shapes[] = "4096x4096x4096 8192x8192x8192 1x14336x4096";
static const char headline_shapes_of_a_cpu[] = "512x512x512 1024x1024x1024 1x4096x4096";
enum { SQUARE_HEADLINES = 2 };

/* Those of the suites that say most after the headline's. */
static const char telling_shapes[] =
    "128x14336x4096 1024x1024x1024 921600x32x32 1023x1025x1027 4000x4000x4000";

#define WEIGHTS "--in-type bf16 --b-type s4 --scale-block 128 --out-type bf16"
#define EXPERTS "--in-type bf16 --groups 8 --out-type bf16"
static const timed_product inference_products[] = {
    {"16x14336x4096", WEIGHTS, .baseline = "bf16"},
    {"4096x7168x16384", .form = "--in-type e4m3 --scale-block 128 --out-type bf16"},
    {"8192x4096x4096", EXPERTS, .baseline = "dense"},
    {"1x14336x4096", .form = "--in-type f32 --b-type q4_k"},
    {"1x14336x4096", .form = "--in-type f32 --b-type q6_k"},
    {"1x28672x4096", "--in-type bf16 --b-type q4_k --gated --out-type bf16", .baseline = "bf16"},
    {"512x4096x4096", EXPERTS " --experts-per-token 2 --expert-weights", .baseline = "dense"},
    {"1x14336x4096", WEIGHTS, .baseline = "bf16"},
    {"8x14336x4096", WEIGHTS, .baseline = "bf16"},
    {"256x4096x4096", EXPERTS, .baseline = "dense"},
    {"16x14336x4096", "--in-type bf16 --batch-invariant --out-type bf16",
     .baseline = "non-invariant"}};

/* The network is on the pixels of a 1920x1080 frame. */
static const timed_product neural_products[] = {
    {"2073600x4x32", "--mlp 32,64,64,64,4 --out-type f16", .baseline = "layers"},
    {"100352x64x576", "--conv 32x56x56x64,64x3x3x64 --padding 1 --out-type f16",
     .baseline = "plain"}};

/* ---- Shapes -------------------------------------------------------------------------------- */

static word_list headline_of(const kit_run *run, const target *on)
{
    const char *own = on->is_cpu ? headline_shapes_of_a_cpu : headline_shapes;
    word_list shapes = {0};
    words_split(&shapes, "%s", run->setup.shapes ? run->setup.shapes : own);
    return shapes;
}

/* The headline's, and then the suites'. */
static word_list shapes_of(const kit_run *run, const target *on)
{
    word_list shapes = headline_of(run, on);
    if (run->setup.shapes != NULL) {
        return shapes;
    }
    words_split(&shapes, "%s", on->is_cpu ? "" : telling_shapes);
    job question = job_on(run, on, "bench");
    words_split(&question.command, "--suite all --list");
    jobs_run(&question, 1, run->deadline);
    char shape[64];
    while (question.ending == OUTCOME_PASSED && fscanf(question.output, "%63s", shape) == 1) {
        if (!words_hold(&shapes, shape)) {
            words_add(&shapes, "%s", shape);
        }
    }
    job_release(&question);
    return shapes;
}

static void note_total(const kit_run *run, const target *on, int done, int asked)
{
    RECORD_NOTE(run, "%s: %d of %d products.", on->label, done, asked);
    if (done == 0 && asked > 0) {
        RECORD_PROBLEM(run, "%s: the step %s got nowhere.", on->label, run->step);
    }
}

/* ---- The steps, each on one device --------------------------------------------------------- */

static void run_headline(kit_run *run, target *on)
{
    const word_list shapes = headline_of(run, on);
    int done = 0;
    FOR_EACH_WORD (shape, &shapes) {
        done += time_product(run, on, (timed_product){shape, .is_checked_first = true}) == 0;
    }
    on->has_headline = done == words_count(&shapes);
    note_total(run, on, done, words_count(&shapes));
}

/* Vulkan's devices have been listed by now. This adds what nvidia-smi says, once. */
static void run_devices(kit_run *run, target *on)
{
    (void)on;
    if (!run->setup.has_nvidia_driver || json_object_get(run->record, "nvidia_smi") != NULL) {
        return;
    }
    job question = {.patience = (double)run->setup.patience};
    words_split(&question.command,
                "nvidia-smi --format=csv,noheader --query-gpu=name,driver_version,"
                "power.limit,clocks.max.sm,clocks.max.memory");
    jobs_run(&question, 1, run->deadline);
    char line[NAME_SIZE];
    if (question.ending == OUTCOME_PASSED && fscanf(question.output, "%255[^\n]", line) == 1) {
        RECORD_NOTE(run, "nvidia-smi gives the name, driver, power limit and top clocks: %s", line);
        json_object_set_new(run->record, "nvidia_smi", json_string(line));
    }
    job_release(&question);
}

static void run_matrices(kit_run *run, target *on)
{
    static const char *const families[] = {"coopmat", "coopmat2"};
    const word_list shapes = headline_of(run, on);
    const char *shape = NULL;
    for (int i = 0; i < SQUARE_HEADLINES && (shape = words_next(&shapes, shape)) != NULL; i++) {
        for (size_t j = 0; j < COUNT_OF(families); j++) {
            timed_product product = {shape, .request = families[j], .is_checked_first = true};
            outcome result = time_product(run, on, product);
            if (result == OUTCOME_REFUSED) { /* Fewer drivers have matrices of bf16. */
                product.form = "--in-type f16 --out-type f16";
                result = time_product(run, on, product);
            }
            if (result != OUTCOME_PASSED) {
                RECORD_NOTE(run, "%s: %s at %s: %s.", on->label, families[j], shape,
                            outcome_name(result));
            }
        }
    }
}

/* The library gives a device its machine code if it has any, so this one has none. */
static void try_compressed_ptx(kit_run *run, const target *on)
{
    enum { OLDEST_FOR_PTX = 90 };
    static const char product[] = "--shape 16x256x512 --in-type bf16 --out-type bf16";
    static const char kernel[] =
        "skinny:tile=16x32x256,split-k=1"; /* scripts/gpu-kit names it too. */
    const json_t *cuda = json_object_get(json_object_get(on->record, "profile"), "cuda");
    target *variant =
        run->setup.ptx_library && member_number(cuda, "architecture") >= OLDEST_FOR_PTX
            ? devices_add_variant(run, on, "compressed PTX")
            : NULL;
    if (variant != NULL) {
        variant->library = run->setup.ptx_library;
        record_count(on, assumption_name(ASSUMPTION_COMPRESSED_PTX),
                     check_product(run, variant, product, kernel, kernel));
    }
}

static void run_check(kit_run *run, target *on)
{
    if (on->is_cuda) {
        try_compressed_ptx(run, on);
    }
    check_all_cases(run, on);
}

/* That library holds only what the newer ptxas made, so no figure can be of the older one's code.
 * A family that the older one's code failed in gets a new chance. */
static void run_ptxas(kit_run *run, target *on)
{
    target *variant =
        run->setup.newer_library ? devices_add_variant(run, on, run->setup.newer_ptxas) : NULL;
    if (variant == NULL) {
        RECORD_NOTE(run, "%s: this kit has no kernels from a newer ptxas.", on->label);
        return;
    }
    variant->library = run->setup.newer_library;
    variant->may_be_refused = true;
    variant->peer = on->peer;
    const word_list shapes = headline_of(run, on);
    FOR_EACH_WORD (shape, &shapes) {
        const timed_product product = {shape, .request = "auto", .is_checked_first = true};
        if (time_product(run, variant, product) != OUTCOME_PASSED) {
            break;
        }
    }
}

static void time_list(kit_run *run, target *on, const timed_product *products, int count)
{
    try_ceilings(run, on);
    int done = 0;
    for (int i = 0; i < count; i++) {
        done += time_product(run, on, products[i]) == OUTCOME_PASSED;
    }
    note_total(run, on, done, count);
}

static void run_neural(kit_run *run, target *on)
{
    time_list(run, on, neural_products, COUNT_OF(neural_products));
}

static void run_inference(kit_run *run, target *on)
{
    time_list(run, on, inference_products, COUNT_OF(inference_products));
}

static void run_tune(kit_run *run, target *on)
{
    enum { LEAST_BUDGET = 4, MOST_BUDGET = 20, MOST_HANGS = 2 };
    const word_list shapes = shapes_of(run, on);
    int left = words_count(&shapes);
    int done = 0;
    int hangs = 0;
    for (const char *shape = NULL; hangs < MOST_HANGS && (shape = words_next(&shapes, shape));) {
        const double share = (run->deadline - jobs_clock()) / left--;
        const outcome result =
            tune_product(run, on, shape, (int)fmax(LEAST_BUDGET, fmin(share, MOST_BUDGET)));
        done += result == OUTCOME_PASSED;
        hangs += result == OUTCOME_HUNG;
    }
    note_total(run, on, done, words_count(&shapes));
}

static void run_bench(kit_run *run, target *on)
{
    const word_list shapes = shapes_of(run, on);
    const word_list headline = headline_of(run, on);
    try_ceilings(run, on);
    int done = 0;
    int asked = 0;
    FOR_EACH_WORD (shape, &shapes) {
        if (!on->has_headline || !words_hold(&headline, shape)) {
            asked++;
            done += time_product(run, on, (timed_product){.shape = shape}) == OUTCOME_PASSED;
        }
    }
    note_total(run, on, done, asked);
}

static void run_sanitize(kit_run *run, target *on)
{
    target sanitized = *on;
    sanitized.is_sanitized = true;
    job probe = {.ending = OUTCOME_REFUSED};
    if (run->setup.sanitizer != NULL) {
        probe = job_on(run, &sanitized, "devices"); /* It opens the device, and runs no kernel. */
        json_decref(job_ask(run, &probe));
    }
    target *variant =
        probe.ending == OUTCOME_PASSED ? devices_add_variant(run, on, "compute-sanitizer") : NULL;
    if (variant == NULL) {
        RECORD_NOTE(run, "%s: no compute-sanitizer works here.", on->label);
        return;
    }
    variant->is_sanitized = true;
    memcpy(variant->families, on->families, sizeof on->families);
    variant->family_count = on->family_count;
    check_all_cases(run, variant);
}

/* ---- The run ------------------------------------------------------------------------------- */

typedef enum device_kinds {
    ON_CUDA_GPU = 1,
    ON_SIMULATOR = 2,
    ON_VULKAN_GPU = 4,
    ON_CPU = 8,
    ON_GPU = ON_CUDA_GPU | ON_VULKAN_GPU,
    ON_ANY = 15
} device_kinds;

static const struct step {
    const char *name;
    /* Its part of the time that is left, against the steps after it. They get what it leaves. */
    int weight;
    unsigned kinds;
    void (*run)(kit_run *run, target *on);
} steps[] = {{"headline", 100, ON_ANY, run_headline},
             {"devices", 15, ON_GPU, run_devices},
             {"matrices", 25, ON_VULKAN_GPU | ON_CPU, run_matrices},
             {"check", 55, ON_ANY, run_check},
             {"ptxas", 23, ON_CUDA_GPU | ON_SIMULATOR, run_ptxas},
             {"neural", 8, ON_GPU, run_neural},
             {"inference", 10, ON_GPU, run_inference},
             {"tune", 10, ON_GPU | ON_CPU, run_tune},
             {"bench", 10, ON_GPU | ON_CPU, run_bench},
             {"sanitize", 5, ON_CUDA_GPU, run_sanitize}};

static const struct step *step_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (strcmp(steps[i].name, name) == 0) {
            return &steps[i];
        }
    }
    return NULL;
}

cli_exit steps_parse(const char *option, const char *name, void *names)
{
    (void)option;
    char all[NAME_SIZE] = "";
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        CLI_APPEND(all, " %s", steps[i].name);
    }
    words_add(names, "%s", name);
    return step_named(name) ? CLI_SUCCESS
                            : CLI_REFUSE("there is no step '%s'. The steps are:%s", name, all);
}

static bool applies(const struct step *step, const target *on)
{
    const unsigned of_cuda = on->is_simulated ? ON_SIMULATOR : ON_CUDA_GPU;
    const unsigned of_vulkan = on->is_cpu ? ON_CPU : ON_VULKAN_GPU;
    return on->variant == NULL && (step->kinds & (on->is_cuda ? of_cuda : of_vulkan));
}

/* Each device gets an equal share of what is left. */
static void run_step(kit_run *run, const struct step *step)
{
    /* A Vulkan driver that hangs must not delay CUDA's headline. */
    if (!run->has_listed_vulkan && (step->run != run_headline || run->target_count == 0)) {
        run->has_listed_vulkan = true;
        devices_list_vulkan(run);
    }
    const double end = run->deadline;
    const int count = run->target_count;
    int left = 0;
    for (int i = 0; i < count; i++) {
        left += applies(step, &run->targets[i]);
    }
    for (int i = 0; i < count && left > 0 && !host_interruption(); i++) {
        if (applies(step, &run->targets[i])) {
            run->deadline = jobs_clock() + ((end - jobs_clock()) / left--);
            step->run(run, &run->targets[i]);
        }
    }
}

/* After each step, so that a run which is killed later still leaves a page. */
static void update_report(kit_run *run, long *reported_bytes)
{
    if (ftell(run->benchmarks) > *reported_bytes) {
        *reported_bytes = ftell(run->benchmarks);
        job report = {.patience = (double)run->setup.patience};
        words_add(&report.command, "%s", run->setup.command);
        words_add(&report.command, "report");
        words_add(&report.command, "%s", record_path(run, "bench.jsonl").string);
        words_add(&report.command, "--output=%s", record_path(run, "report.html").string);
        run->deadline = jobs_clock() + report.patience;
        json_decref(job_ask(run, &report));
    }
}

void steps_run(kit_run *run, const word_list *names)
{
    word_list wanted = *names;
    for (size_t i = 0; i < COUNT_OF(steps) && names->size == 0; i++) {
        words_add(&wanted, "%s", steps[i].name);
    }
    int weight_left = 0;
    FOR_EACH_WORD (name, &wanted) {
        weight_left += step_named(name)->weight;
    }
    run->deadline = (double)run->setup.seconds;
    devices_list_cuda(run);
    long reported_bytes = 0;
    for (const char *name = NULL; !host_interruption() && (name = words_next(&wanted, name));) {
        const struct step *step = step_named(name);
        const double now = jobs_clock();
        run->step = step->name;
        run->deadline = now + (((double)run->setup.seconds - now) * step->weight / weight_left);
        weight_left -= step->weight;
        RECORD_NOTE(run, "== %s, at %.0f s", name, now);
        run_step(run, step);
        update_report(run, &reported_bytes);
        record_save(run);
    }
    if (run->target_count == 0) {
        RECORD_PROBLEM(run, "There is no usable device.");
    }
}
