/* What a fit leaves unexplained, as a part of a page. */
#pragma once

#include "report/figures.h"
#include "report/page.h"

/* Plots the residuals against time and against the prediction, and tests them. */
void page_residuals(Text *page, const Comparison *fit);
