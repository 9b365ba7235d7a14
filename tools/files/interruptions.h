/* Putting off the signals that would end the process, for a step that must not be cut short. */
#ifndef TILEGEMM_FILES_INTERRUPTIONS_H
#define TILEGEMM_FILES_INTERRUPTIONS_H

/* Signals that arrive between the two calls are raised by the second. They do not nest. */
void interruptions_hold(void);
void interruptions_release(void);

#endif
