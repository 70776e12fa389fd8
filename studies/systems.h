/* The equations that the studies simulate: the files of those names in examples/. */
#pragma once

const char *study_equations(const char *name);
