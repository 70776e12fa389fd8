/* A finished job's result, kept in a file named after the work that made it. */
#pragma once

#include "jobs/jobs.h"

const char *checkpoint_path(Arena *arena, const char *directory, const char *key, size_t index);

/* False if there is no whole result of this size. */
bool checkpoint_load(const char *path, Numbers result);
bool checkpoint_save(const char *path, Numbers result, Error *err);

/* Removes the checkpoints, and then the directory if nothing else is in it. */
void checkpoints_remove(const char *directory);
