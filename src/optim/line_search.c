/* The strong Wolfe line search: stride out until a good point is enclosed, then close in on it. */
#include "optim/line_search.h"

#include <math.h>

/* False for a loss that is NaN, from which the search then backs away. */
static bool descends_enough(const Line *line, Probe probe)
{
    return probe.loss <= line->origin.loss + 1e-4 * probe.t * line->origin.slope;
}

static bool is_flat_enough(const Line *line, Probe probe)
{
    return fabs(probe.slope) <= -0.9 * line->origin.slope;
}

/* Where in [low, high] the cubic through two probes is least; the middle if it has no minimum. */
static double cubic_minimum(Probe a, Probe b, double low, double high)
{
    double bend = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.t - b.t);
    double root = copysign(sqrt(bend * bend - a.slope * b.slope), b.t - a.t);
    double t = b.t - (b.t - a.t) * (b.slope + root - bend) / (b.slope - a.slope + 2 * root);
    return isnan(t) ? (low + high) / 2 : fmin(fmax(t, low), high);
}

/* A probe may hug an end of the interval once, but not twice running. */
static double next_inside(Probe a, Probe b, bool *hugged)
{
    double low = fmin(a.t, b.t), high = fmax(a.t, b.t), margin = 0.1 * (high - low);
    double t = cubic_minimum(a, b, low, high);
    bool hugs = fmin(high - t, t - low) < margin;
    *hugged = hugs && !*hugged && t > low && t < high;
    if (hugs && !*hugged)
        return high - t < t - low ? high - margin : low + margin;
    return t;
}

static Probe close_in(const Line *line, Probe best, Probe other, int64_t budget)
{
    for (bool hugged = false;; budget--) {
        if (other.loss < best.loss) {
            Probe better = other;
            other = best;
            best = better;
        }
        if (budget <= 0 || fabs(other.t - best.t) < line->resolution || failed())
            return best;
        Probe probe = line->probe(line->context, next_inside(best, other, &hugged));
        if (!descends_enough(line, probe) || probe.loss >= best.loss) {
            other = probe;
            continue;
        }
        if (is_flat_enough(line, probe))
            return probe;
        if (probe.slope * (other.t - best.t) >= 0)
            other = best;
        best = probe;
    }
}

Probe line_search(const Line *line, double t)
{
    Probe before = line->origin, probe = line->probe(line->context, t);
    for (int64_t used = 0; used < line->budget && !failed(); used++) {
        bool overshot = !descends_enough(line, probe) || (used > 1 && probe.loss >= before.loss);
        if (!overshot && is_flat_enough(line, probe))
            return probe;
        if (overshot || probe.slope >= 0)
            return close_in(line, before, probe, line->budget - used);
        t = cubic_minimum(before, probe, t + 0.01 * (t - before.t), 10 * t);
        before = probe;
        probe = line->probe(line->context, t);
    }
    return close_in(line, line->origin, probe, 0);
}
