/* The planner's reasoning as JSON, in the forms that tilegemm.h documents. Each function returns a
 * new reference, or NULL when out of memory. */
#ifndef TG_PLANNER_EXPLAIN_H
#define TG_PLANNER_EXPLAIN_H

#include "planner/schedule.h"

json_t *tg_explain_schedule(const tg_schedule *schedule);
json_t *tg_explain_survey(const tg_survey *survey, const tg_profile *profile,
                          const tg_product *product);

#endif
