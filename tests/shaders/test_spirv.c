/* The embedded modules, as built and as a driver gets them. */
#include "base/arithmetic.h"
#include "support/invented.h"
#include "support/process.h"
#include "support/testing.h"
#include "vulkan/solvers/program.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    OP_CAPABILITY = 17,
    OP_ENTRY_POINT = 15,
    OP_FIRST_SPEC_CONSTANT = 48,
    OP_SPEC_CONSTANT_OP = 52,
    OP_FUNCTION = 54,
    OP_FUNCTION_END = 56,
    OP_FUNCTION_CALL = 57,
    OP_VARIABLE = 59,
    OP_LOAD = 61,
    OP_STORE = 62,
    OP_ACCESS_CHAIN = 65,
    OP_CONSTANT = 43,
    OP_CONTROL_BARRIER = 224,
    OP_TYPE_MATRIX = 4456,
    OP_MATRIX_LOAD = 4457,
    OP_MATRIX_STORE = 4458,
    OP_MATRIX_MUL_ADD = 4459,
    OP_MATRIX_LENGTH = 4460,
    OP_MATRIX_LOAD_NV = 5359,
    OP_MATRIX_STORE_NV = 5360,
    OP_MATRIX_MUL_ADD_NV = 5361,
    OP_MATRIX_LENGTH_NV = 5362,
    CAPABILITY_SHADER = 1,
    CAPABILITY_GROUP_NON_UNIFORM = 61,
    CAPABILITY_GROUP_ARITHMETIC = 63,
    CAPABILITY_DENORM_PRESERVE = 4464,
    CAPABILITY_ROUNDING_MODE_RTE = 4467,
    STORAGE_WORKGROUP = 4,
    SEMANTICS_ACQUIRE_RELEASE_WORKGROUP = 0x108,
    MAX_MODULES = 96,
    MAX_WORDS = 1 << 16,
    MAX_IDS = 1 << 14,
    MAX_EVENTS = 256
};

typedef struct code {
    const uint32_t *words;
    size_t count;
} code;

#define FOR_EACH(instruction, module)                                                              \
    for (const uint32_t *(instruction) = (module).words + TG_SPIRV_HEADER_WORDS;                   \
         (instruction) < (module).words + (module).count;                                          \
         (instruction) += tg_spirv_length(instruction))

static code code_of(const tg_embedded_file *file)
{
    return (code){file->words, file->size / sizeof(uint32_t)};
}

static const uint32_t *first_of(code module, uint32_t opcode)
{
    FOR_EACH (instruction, module) {
        if (tg_spirv_opcode(instruction) == opcode) {
            return instruction;
        }
    }
    return NULL;
}

/* The instruction with this opcode and result, or NULL. */
static const uint32_t *definition(code module, uint32_t opcode, uint32_t id)
{
    FOR_EACH (instruction, module) {
        if (tg_spirv_opcode(instruction) == opcode && instruction[2] == id) {
            return instruction;
        }
    }
    return NULL;
}

static void write_temporary(char *path_template, code module)
{
    const int file = mkstemp(path_template);
    const size_t size = module.count * sizeof(uint32_t);
    assert_true(file >= 0 && write(file, module.words, size) == (ssize_t)size);
    close(file);
}

static process_result validate(code module)
{
    char path[] = "module-XXXXXX";
    write_temporary(path, module);
    const process_result result =
        run_program((const char *[]){SPIRV_VAL, "--target-env", "vulkan1.3", path, NULL});
    unlink(path);
    return result;
}

static uint32_t *freeze(const tg_embedded_file *module, const uint32_t *constants, size_t *count)
{
    uint32_t *words = NULL;
    tg_error error = TG_ERROR_INIT;
    if (tg_spirv_specialise(module, constants, &words, count, &error) != TG_OK) {
        fail_msg("%s", error.message);
    }
    return words;
}

static bool is_named(const tg_embedded_file *file, const char *prefix)
{
    return strncmp(file->name, prefix, strlen(prefix)) == 0;
}

static void check_frozen(const tg_program *program)
{
    code frozen = {0};
    uint32_t *words = freeze(program->module, program->constants, &frozen.count);
    frozen.words = words;
    const process_result result = validate(frozen);
    if (result.status != 0) {
        fail_msg("%s: %s", program->module->name, result.err);
    }
    for (uint32_t opcode = OP_FIRST_SPEC_CONSTANT; opcode < OP_SPEC_CONSTANT_OP; opcode++) {
        assert_null(first_of(frozen, opcode));
    }
    const bool is_nv = is_named(program->module, "coopmat_nv");
    const bool is_khr = is_named(program->module, "coopmat") && !is_nv;
    const uint32_t *unfrozen = first_of(frozen, OP_SPEC_CONSTANT_OP);
    assert_int_equal(unfrozen ? unfrozen[3] : 0, is_nv ? OP_MATRIX_LENGTH_NV : 0);
    assert_int_equal(first_of(frozen, OP_MATRIX_MUL_ADD_NV) != NULL, is_nv);
    assert_int_equal(first_of(frozen, OP_MATRIX_MUL_ADD) != NULL, is_khr);
    assert_int_equal(first_of(frozen, OP_MATRIX_LENGTH) != NULL, is_khr);
    free(words);
}

/* spirv-opt finds the dead branches by itself. Whatever call it keeps, we must have kept. */
static void check_pruning(const tg_program *program)
{
    code unpruned = {0};
    uint32_t *words = NULL;
    assert_int_equal(
        tg_spirv_freeze(program->module, program->constants, &words, &unpruned.count, NULL), TG_OK);
    unpruned.words = words;
    char path[] = "module-XXXXXX";
    write_temporary(path, unpruned);
    const process_result result = run_program((const char *[]){
        SPIRV_OPT, "--target-env=vulkan1.3", "--skip-validation", "--ccp",
        "--eliminate-dead-branches", "--eliminate-dead-functions", path, "-o", path, NULL});
    assert_int_equal(result.status, 0);
    static uint32_t judged_words[MAX_WORDS];
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    const code judged = {judged_words, fread(judged_words, sizeof *words, MAX_WORDS, file)};
    fclose(file);
    unlink(path);
    assert_true(judged.count > TG_SPIRV_HEADER_WORDS && judged.count < MAX_WORDS);

    code pruned = unpruned;
    assert_int_equal(tg_spirv_prune(words, &pruned.count, NULL), TG_OK);
    FOR_EACH (call, judged) {
        if (tg_spirv_opcode(call) == OP_FUNCTION_CALL &&
            definition(pruned, OP_FUNCTION_CALL, call[2]) == NULL) {
            fail_msg("%s lost its call %%%u", program->module->name, call[2]);
        }
    }
    free(words);
}

/* A random one of those whose module has been tried the fewest times. */
static tg_kernel least_tried(const tg_schedule *schedule, const int *times, random_source *random)
{
    const tg_survey *survey = &schedule->survey;
    const size_t first = random_bits(random) % survey->count;
    tg_kernel best = {0};
    int fewest = INT_MAX;
    for (size_t i = 0; i < survey->count; i++) {
        const tg_kernel *kernel = &survey->kernels[(first + i) % survey->count];
        tg_program programs[TG_MAX_PASSES];
        tg_kernel_programs(&schedule->profile, &schedule->product, kernel, programs);
        if (times[programs[0].module - tg_spirv_modules] < fewest) {
            fewest = times[programs[0].module - tg_spirv_modules];
            best = *kernel;
        }
    }
    return best;
}

/* The rarest modules are those of routing and of the shortcuts. */
static tg_problem problem_for_modules(random_source *random, bool is_any)
{
    if (is_any) {
        return random_problem_of_any_kind(random);
    }
    if (PICK(random, false, true)) {
        return random_model_problem(random, true);
    }
    tg_problem problem;
    do {
        problem = random_inference_problem(random);
    } while (tg_problem_shortcuts(&problem) == 0);
    return problem;
}

static const char *first_unused(const int *times)
{
    size_t i = 0;
    while (tg_spirv_modules[i].name != NULL && times[i] > 0) {
        i++;
    }
    return tg_spirv_modules[i].name;
}

static void every_module_is_valid_when_frozen(void **state)
{
    (void)state;
    enum { TIMES_EACH = 6, LEAST_TRIALS = 3000, MOST_TRIALS = 20000 };
    int times[MAX_MODULES] = {0};
    random_source random = {8};
    /* Few problems on few devices take some modules, so it goes on until it has met each. */
    for (int trial = 0; trial < MOST_TRIALS && (trial < LEAST_TRIALS || first_unused(times));
         trial++) {
        const tg_profile profile = random_capabilities(&random);
        const tg_problem problem = problem_for_modules(&random, trial < LEAST_TRIALS);
        tg_schedule *schedule = schedule_for(&profile, &problem);
        tg_kernel kernel = least_tried(schedule, times, &random);
        kernel.split_k = PICK(&random, 1, 1, tg_may_split_k(&schedule->product) ? 2 : 1);
        kernel.aligned = PICK(&random, false, true);
        tg_program programs[TG_MAX_PASSES];
        const uint32_t passes = tg_kernel_programs(&profile, &schedule->product, &kernel, programs);
        for (uint32_t pass = 0; pass < passes; pass++) {
            const int earlier = times[programs[pass].module - tg_spirv_modules]++;
            if (earlier < TIMES_EACH) {
                check_frozen(&programs[pass]);
            }
            if (earlier == 0) {
                check_pruning(&programs[pass]);
            }
        }
        tg_schedule_destroy(schedule);
    }
    if (first_unused(times) != NULL) {
        fail_msg("no solver used %s", first_unused(times));
    }
}

/* No driver here can build these, so this is all that looks at their real tiles. */
static void every_tile_for_nvidia_is_valid_when_frozen(void **state)
{
    (void)state;
    static const tg_type inputs[] = {TG_TYPE_F16, TG_TYPE_F16, TG_TYPE_BF16, TG_TYPE_S8,
                                     TG_TYPE_U8};
    tg_profile *gpu = NULL;
    assert_int_equal(tg_profile_from_name("nvidia-hopper", &gpu, NULL), TG_OK);
    gpu->matrices2.rounds_f16_exactly = true;
    int checked = 0;
    for (uint32_t i = 0; i < TG_COUNT_OF(inputs); i++) {
        tg_problem problem = problem_of_shape(4096, 4096, 4096);
        problem.a_type = problem.b_type = inputs[i];
        problem.d_type = i == 0 ? TG_TYPE_F16 : TG_TYPE_F32;
        problem.a_layout = i / 2 % 2;
        problem.b_layout = i % 2;
        tg_schedule *schedule = schedule_for(gpu, &problem);
        for (size_t j = 0; j < schedule->survey.count; j++) {
            const tg_kernel *kernel = &schedule->survey.kernels[j];
            if (kernel->solver->by_name_only) {
                tg_program programs[TG_MAX_PASSES];
                tg_kernel_programs(gpu, &schedule->product, kernel, programs);
                check_frozen(&programs[0]);
                checked++;
            }
        }
        tg_schedule_destroy(schedule);
    }
    tg_profile_destroy(gpu);
    assert_true(checked > 40);
}

static void mismatched_shapes_fail_only_once_frozen(void **state)
{
    (void)state;
    enum { ROWS = 4, COLUMNS = 5, USE = 6, USE_A = 0 };
    const tg_profile gpu = invented_gpu(32, 16, 16, 8);
    tg_problem problem = problem_of_shape(64, 64, 64);
    problem.kernel = "coopmat";
    tg_schedule *schedule = schedule_for(&gpu, &problem);
    tg_program programs[TG_MAX_PASSES];
    tg_kernel_programs(&gpu, &schedule->product, schedule->intervals[0].kernel, programs);
    tg_schedule_destroy(schedule);

    /* Declares A as M x M, where the product needs M x K. */
    static uint32_t words[MAX_WORDS];
    tg_embedded_file broken = *programs[0].module;
    assert_true(broken.size <= sizeof words);
    broken.words = memcpy(words, broken.words, broken.size);
    FOR_EACH (type, code_of(&broken)) {
        if (tg_spirv_opcode(type) == OP_TYPE_MATRIX &&
            definition(code_of(&broken), OP_CONSTANT, type[USE])[3] == USE_A) {
            words[type - words + COLUMNS] = type[ROWS];
        }
    }
    assert_int_equal(validate(code_of(&broken)).status, 0);

    size_t count = 0;
    uint32_t *frozen = freeze(&broken, programs[0].constants, &count);
    const process_result result = validate((code){frozen, count});
    free(frozen);
    assert_int_not_equal(result.status, 0);
    assert_contains(result.err, "'K' mismatch");
}

/* These go by properties, which the solver looks at before it picks a module that has them. */
static bool is_property(const tg_embedded_file *file, uint32_t capability)
{
    if (capability == CAPABILITY_GROUP_ARITHMETIC) {
        return is_named(file, "skinny");
    }
    return is_named(file, "coopmat2_f16") && strstr(file->name, "_whole") &&
           (capability == CAPABILITY_DENORM_PRESERVE || capability == CAPABILITY_ROUNDING_MODE_RTE);
}

/* So that none needs shaderInt64, or any other feature that we would not know to ask for. */
static void every_capability_is_accounted_for(void **state)
{
    (void)state;
    for (const tg_embedded_file *file = tg_spirv_modules; file->name != NULL; file++) {
        FOR_EACH (instruction, code_of(file)) {
            if (tg_spirv_opcode(instruction) == OP_CAPABILITY &&
                instruction[1] != CAPABILITY_SHADER &&
                instruction[1] != CAPABILITY_GROUP_NON_UNIFORM &&
                !is_property(file, instruction[1])) {
                const uint32_t alone[] = {0, 0, 0, 0, 0, instruction[0], instruction[1], 0};
                assert_int_not_equal(
                    tg_spirv_features(&(tg_embedded_file){"", alone, sizeof alone}),
                    TG_FEATURE_BIT(TG_FEATURE_MAINTENANCE_4));
            }
        }
    }
}

/* By id, for the module that is being traced. */
static bool points_to_shared[MAX_IDS];

static void find_shared_pointers(code module)
{
    assert_true(module.words[TG_SPIRV_ID_BOUND_WORD] <= MAX_IDS);
    memset(points_to_shared, 0, sizeof points_to_shared);
    FOR_EACH (at, module) {
        if (tg_spirv_opcode(at) == OP_VARIABLE) {
            points_to_shared[at[2]] = at[3] == STORAGE_WORKGROUP;
        } else if (tg_spirv_opcode(at) == OP_ACCESS_CHAIN) {
            points_to_shared[at[2]] = points_to_shared[at[3]];
        }
    }
}

/* Capitals are matrices: r and R read shared memory, w and W write it, and | is a barrier. */
static char shared_event_of(code module, const uint32_t *instruction)
{
    switch (tg_spirv_opcode(instruction)) {
    case OP_LOAD: return points_to_shared[instruction[3]] ? 'r' : 0;
    case OP_MATRIX_LOAD_NV:
    case OP_MATRIX_LOAD: return points_to_shared[instruction[3]] ? 'R' : 0;
    case OP_STORE: return points_to_shared[instruction[1]] ? 'w' : 0;
    case OP_MATRIX_STORE_NV:
    case OP_MATRIX_STORE: return points_to_shared[instruction[1]] ? 'W' : 0;
    case OP_CONTROL_BARRIER:
        return definition(module, OP_CONSTANT, instruction[3])[3] ==
                       SEMANTICS_ACQUIRE_RELEASE_WORKGROUP
                   ? '|'
                   : 0;
    default: return 0;
    }
}

typedef char event_finder(code module, const uint32_t *instruction);

/* NOLINTNEXTLINE(misc-no-recursion): SPIR-V has none, so this ends. */
static void trace(code module, uint32_t function, event_finder *event_of, char *events)
{
    for (const uint32_t *at = definition(module, OP_FUNCTION, function);
         tg_spirv_opcode(at) != OP_FUNCTION_END; at += tg_spirv_length(at)) {
        const char event = event_of(module, at);
        const size_t length = strlen(events);
        if (tg_spirv_opcode(at) == OP_FUNCTION_CALL) {
            trace(module, at[3], event_of, events);
        } else if (event != 0 && (length == 0 || event == '|' || events[length - 1] != event)) {
            assert_true(length + 1 < MAX_EVENTS);
            events[length] = event;
        }
    }
}

/* lavapipe forgives a missing barrier, so the order of accesses is read from the code. */
static void barriers_separate_writers_from_readers(void **state)
{
    (void)state;
    /* A leading r is the staged branch of load_run, which direct loads never take. "wrwrw" stages
     * both inputs and their scales, each thread patching its own cut vectors. Of the two barriers
     * after the products, one ends a step with a single stage, and one ends the loop with several.
     * In skinny, "rwrw" folds the slices of the sums and of their second words. In the closing
     * "rw|r|", each thread puts back the elements that it finished, whose columns are then summed.
     * A hidden layer's "RW|r" reads its biases, stores its results, and clears what lies past them.
     */
#define HIDDEN_LAYERS(events) events events /* The first, and the middle ones. */
#define COOPMAT_NETWORK HIDDEN_LAYERS("wrwrw|R||RW|r") "wrwrw|R||W|rw|r|"
    static const struct {
        const char *shader, *events;
    } orders[] = {{"coopmat", "wrwrw|R||W|rw|r|"},
                  {"coopmat_f16_network", COOPMAT_NETWORK},
                  {"coopmat_bf16_network", COOPMAT_NETWORK},
                  {"coopmat2", ""},
                  {"portable", "rwrwrw|r||w|rw|r|"},
                  {"portable_f32_network", HIDDEN_LAYERS("r|w|") "r|w|rw|r|"},
                  {"portable_int8_quantising", "rwrw|r||w|rw|r|"},
                  {"skinny", "rw|rwrw|rw|r|"},
                  {"column_sums", "w|r"},
                  {"reduce", ""},
                  {"routing", "w|r"}};
    for (const tg_embedded_file *file = tg_spirv_modules; file->name != NULL; file++) {
        char events[MAX_EVENTS] = "";
        find_shared_pointers(code_of(file));
        trace(code_of(file), first_of(code_of(file), OP_ENTRY_POINT)[2], shared_event_of, events);
        const char *expected = "unlisted";
        for (size_t i = 0; i < TG_COUNT_OF(orders); i++) {
            if (is_named(file, orders[i].shader)) {
                expected = orders[i].events;
            }
        }
        assert_string_equal(events, expected);
    }
}

/* C may be D, and a driver may read an element in one thread and write it in another. The barrier
 * between them orders only accesses that are not private. */
static void coopmat2_orders_its_reads_of_c_and_writes_of_d(void **state)
{
    (void)state;
    enum { ALIGNED = 0x2, NON_PRIVATE = 0x20, OP_STORE_TENSOR = 5368 };
    for (const tg_embedded_file *file = tg_spirv_modules; file->name != NULL; file++) {
        if (!is_named(file, "coopmat2")) {
            continue;
        }
        int private_loads = 0;
        int stores = 0;
        int tensor_stores = 0;
        /* Only an access through a device address has an alignment. */
        FOR_EACH (at, code_of(file)) {
            const uint32_t opcode = tg_spirv_opcode(at);
            const uint32_t mask = opcode == OP_STORE ? 3 : 4;
            const bool accesses =
                opcode == OP_LOAD || opcode == OP_STORE || opcode == OP_STORE_TENSOR;
            if (!accesses || tg_spirv_length(at) <= mask || !(at[mask] & ALIGNED)) {
                continue;
            }
            assert_true(opcode == OP_LOAD || (at[mask] & NON_PRIVATE));
            private_loads += !(at[mask] & NON_PRIVATE);
            stores += opcode == OP_STORE;
            tensor_stores += opcode == OP_STORE_TENSOR;
        }
        /* One in element_at, for A and B, and one for each width in load_input, for the groups.
         * Weights add a width, and their scales. */
        const int for_weights = strstr(file->name, "dequantising") ? 2 : 0;
        assert_int_equal(private_loads, (strstr(file->name, "8") ? 6 : 5) + for_weights);
        assert_true(stores > 0 && tensor_stores > 0);
    }
}

/* Matrices in device memory: R and W are non-private loads and stores, r and w are private ones,
 * and | is a barrier that orders a subgroup's accesses to buffers. */
static char buffer_event_of(code module, const uint32_t *at)
{
    enum { NON_PRIVATE = 0x20, SCOPE_SUBGROUP = 3, ACQUIRE_RELEASE_BUFFERS = 0x48 };
    const uint32_t opcode = tg_spirv_opcode(at);
    if (opcode == OP_CONTROL_BARRIER) {
        const bool orders = definition(module, OP_CONSTANT, at[1])[3] == SCOPE_SUBGROUP &&
                            definition(module, OP_CONSTANT, at[2])[3] == SCOPE_SUBGROUP &&
                            definition(module, OP_CONSTANT, at[3])[3] == ACQUIRE_RELEASE_BUFFERS;
        return orders ? '|' : 0;
    }
    const bool loads = opcode == OP_MATRIX_LOAD || opcode == OP_MATRIX_LOAD_NV;
    const bool stores = opcode == OP_MATRIX_STORE || opcode == OP_MATRIX_STORE_NV;
    if ((!loads && !stores) || points_to_shared[at[loads ? 3 : 1]]) {
        return 0;
    }
    const uint32_t mask = loads ? 6 : 5;
    const bool is_private = tg_spirv_length(at) <= mask || !(at[mask] & NON_PRIVATE);
    return (is_private ? "wr" : "WR")[loads];
}

/* The same holds between the lanes of a subgroup. After A and B come C, the bias and D. A network
 * stages all its inputs. */
static void coopmat_orders_its_reads_of_c_and_writes_of_d(void **state)
{
    (void)state;
    for (const tg_embedded_file *file = tg_spirv_modules; file->name != NULL; file++) {
        if (is_named(file, "coopmat_")) {
            const code module = code_of(file);
            char events[MAX_EVENTS] = "";
            find_shared_pointers(module);
            trace(module, first_of(module, OP_ENTRY_POINT)[2], buffer_event_of, events);
            assert_string_equal(events, strstr(file->name, "network") ? "R|RW" : "rR|RW");
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_module_is_valid_when_frozen),
        cmocka_unit_test(every_tile_for_nvidia_is_valid_when_frozen),
        cmocka_unit_test(mismatched_shapes_fail_only_once_frozen),
        cmocka_unit_test(every_capability_is_accounted_for),
        cmocka_unit_test(coopmat2_orders_its_reads_of_c_and_writes_of_d),
        cmocka_unit_test(coopmat_orders_its_reads_of_c_and_writes_of_d),
        cmocka_unit_test(barriers_separate_writers_from_readers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
