/* The numbers that the choice of a model rests on, each with its reason. What an effort may spend
 * is in problem.c. */
#pragma once

/* ---- The score. Errors are in the columns' standard deviations. ---- */

/* A fold's held-out rows are cut into this many, whose scores give the standard error. */
constexpr int SCORE_BLOCKS = 6;
/* Each is three times the last. Short ones keep a chaotic system's candidates apart, and long ones
 * expose drift. */
constexpr int HORIZONS = 3;
/* A forecast that diverged counts as this wrong, so that one does not hide all the rest. */
constexpr double WORST_ERROR = 4;
/* Smaller errors are the solver's, and not the model's. */
constexpr double EXACT = 2e-6;
/* How far a log score moves when the same form is trained again, which blocks cannot show. */
constexpr double RETRAINING_SPREAD = 0.03;

/* In standard errors: a lead that chance seldom gives. */
constexpr double BEYOND_CHANCE = 2;

/* A linear model whose errors of one step are this many times another's has missed a mode. */
constexpr double MISSED_MODE = 1.1;

/* ---- The race ---- */

/* In standard errors: a candidate that is this far behind trains no further. */
constexpr double CLEARLY_BEHIND = 3;
/* Its first lap is this share of its training, but at least so many steps. */
constexpr int SCREENING_SHARE = 4;
constexpr int LEAST_SCREENING_STEPS = 10;

/* The rest of it, or another draw, may divide the error by this. */
constexpr double STILL_TO_GAIN = 1.5;

/* Each later lap is so many folds. */
constexpr int LAP_FOLDS = 2;
/* Residuals this many times another training's of the same form belong to a false minimum. */
constexpr double FALSE_MINIMUM = 2;

/* ---- The end of a search ---- */

/* Residuals whose correlation length is under this many rows, and whose size is within this factor
 * of the scatter between rows, are noise. */
constexpr double WHITE_RESIDUALS = 2;
constexpr double NEAR_NOISE = 1.25;
/* Residuals under this, and forecasts within a hundred times it, leave nothing to find. */
constexpr double SOLVED = 1e-5;
/* Under this error, a model that is a formula or needs no warm-up is worth more than a hidden
 * state. */
constexpr double GOOD_ENOUGH = 0.01;

/* ---- The edits ---- */

/* Modes come in pairs, so this many states are tried beyond the best order. */
constexpr int STATES_AHEAD = 2;
/* No form is offered fewer cells than this for each weight. */
constexpr int CELLS_PER_WEIGHT = 3;
/* A dense polynomial that is larger does no better than a network. */
constexpr int MOST_POLYNOMIAL_WEIGHTS = 300;
/* Held-out errors within this factor of the training's show too little freedom, and others too
 * much. */
constexpr double OVERFITTED = 2;

/* ---- Stability ---- */

/* A model has run away once it is this many standard deviations beyond all the data. */
constexpr double RUNAWAY = 5;
/* It is tried over this many horizons, from this many rows. */
constexpr int STRESS_HORIZONS = 4;
constexpr int STRESS_STARTS = 4;

/* Without inputs, data are known to be bounded once a column has moved by its own scale this often.
 */
constexpr double RECURRENCES = 30;

/* ---- Blends ---- */

constexpr int BLEND_SHARES = 8;
/* A member whose runs are within this share of the error from the members' mean errs by under 5%
 * more. */
constexpr double NEAR_ENSEMBLE = 0.3;
