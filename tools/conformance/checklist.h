/* All that `tilegemm check` runs on an opened device, numbered as one list: the cases of products,
 * then those of transfers, then those of assumptions. */
#ifndef TILEGEMM_CONFORMANCE_CHECKLIST_H
#define TILEGEMM_CONFORMANCE_CHECKLIST_H

#include "conformance/assumption_cases.h"

/* What --kernel and the reports call the transfer cases, and those that force no kernel. */
#define TRANSFER_NAME "transfer"
#define PLANNER_NAME "planner"

typedef struct checklist {
    case_list products;
    int transfer_count;
    assumption_case *assumptions;
    int assumption_count;
} checklist;

/* One case of the list. */
typedef struct checklist_entry {
    int number; /* From 1. */
    const char *kernel;
    assumption about;
    int subcase_count;
    char description[DESCRIPTION_SIZE];
    /* Whichever it is. */
    const conformance_case *product;
    const assumption_case *assumed;
    int transfer_form;
} checklist_entry;

/* Finding no case is refused. The list is to be released whatever the outcome. */
cli_exit checklist_select(const tg_profile *profile, const case_request *request, checklist *list);
void checklist_release(checklist *list);

int checklist_count(const checklist *list);
checklist_entry checklist_at(const checklist *list, int number);

/* Runs one subcase, and describes it. */
bool checklist_run(const checklist_entry *entry, device_harness *harness, uint64_t seed, int index,
                   char description[DESCRIPTION_SIZE], subcase_finding *finding);

#endif
