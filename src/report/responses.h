/* A driven model's responses to its inputs, in a report. */
#pragma once

#include "analyze/analysis.h"
#include "base/text.h"

/* A table of their gains and times, and their step and frequency responses; or nothing if no input
 * that varies has an effect. */
void page_responses(Text *page, const Analysis *analysis);
