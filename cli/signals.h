/* Ctrl-C and SIGTERM end the program at once, until a fit has something to save. */
#pragma once

void signals_begin(void);

/* From here on, those two only ask the job to stop. */
void signals_defer(void);
bool signals_ask_to_stop(void);

/* Stops deferring. A signal that was deferred now ends the program, so that a calling script stops
 * too. */
void signals_end(void);
