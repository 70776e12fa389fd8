/* What a fit found, as parts of a page. */
#pragma once

#include "model/model.h"
#include "report/page.h"

/* How well it forecasts, beside the mean and the best linear model. */
void page_verdict(Text *page, const Model *model, double linear_score);
void page_candidates(Text *page, const Findings *findings);
