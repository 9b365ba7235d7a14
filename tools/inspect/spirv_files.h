#ifndef TILEGEMM_INSPECT_SPIRV_FILES_H
#define TILEGEMM_INSPECT_SPIRV_FILES_H

#include "cli/report.h"

/* Writes each of a schedule's modules as FOLDER/NAME.spv, making the folder if need be, and lists
 * the files in the report's "spirv". */
cli_exit spirv_files_write(const tg_schedule *schedule, const char *folder, json_t *report);

#endif
