/* Special functions that the C library lacks. */
#pragma once

/* Safe in threads, as lgamma is not. */
double log_gamma(double x);

/* The regularised incomplete beta function I_x(a, b), and the upper gamma function Q(a, x). */
double incomplete_beta(double a, double b, double x);
double upper_gamma(double a, double x);

double student_cdf(double t, double dof);
/* t such that Student's law holds `level` within [-t, t]. */
double student_half_width(double level, double dof);
