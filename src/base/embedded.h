/* Text files that the build puts into the library: the examples, and the templates of exported
 * code. */
#pragma once

/* By the file's name, without its folder. There must be one. */
const char *embedded_text(const char *name);
