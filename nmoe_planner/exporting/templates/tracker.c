/* @mark@ */
#include "@name@_planner.h"

#include "@name@_tracker.inc"

static int finite_values(const double* values, size_t count) {
  while (count--)
    if (!isfinite(values[count])) return 0;
  return 1;
}

@name@_status @name@_follow(@name@_tracker* tracker, const @name@_trajectory* plan, @name@_work* work) {
  enum { LAST = @gains@ - 1, GAIN = @NAME@_CONTROLS * @NAME@_STATES };
  double cost[2][@NAME@_STATES * @NAME@_STATES];
  const double* course = (const double*)plan;
  if (!tracker || !plan || !work) return @NAME@_STATUS_INVALID;
  if (!plan->certified) return @NAME@_STATUS_NO_PLAN;
  if (!finite_values(course, @course@)) return @NAME@_STATUS_INVALID;

  /* An ending begins with the count of gains. The last gain is the regulator's, and the rest are found back from it. */
  run_finish(INPUTS(course), OUTPUTS(work->ending, work->gains[LAST], cost[0]), work->integers, work->reals, 0);
  int sound = finite_values(work->gains[LAST], GAIN) && finite_values(work->ending, 1 + @NAME@_STATES + @NAME@_CONTROLS);
  for (int step = (int)work->ending[0] - 1, turn = 0; sound && step >= 0; --step, turn = !turn) {
    const double index = step;
    run_step_back(INPUTS(course, work->ending, &index, cost[turn]), OUTPUTS(cost[!turn], work->gains[step]),
                  work->integers, work->reals, 0);
    sound = finite_values(work->gains[step], GAIN);
  }
  if (!sound) return @NAME@_STATUS_UNTRACKABLE;
  tracker->plan = *plan;
  memcpy(tracker->ending, work->ending, sizeof tracker->ending);
  memcpy(tracker->gains, work->gains, sizeof tracker->gains);
  return @NAME@_STATUS_OK;
}

@name@_status @name@_command(const @name@_tracker* tracker, double time, const double* state, double* control,
    double* reference) {
  if (!tracker || !state || !control || !isfinite(time) || !finite_values(state, @NAME@_STATES))
    return @NAME@_STATUS_INVALID;
  if (!tracker->plan.certified) return @NAME@_STATUS_NO_PLAN;
  const double now = time > 0 ? time : 0, steps = tracker->ending[0], duration = tracker->plan.duration;
  const int step = now < duration ? (int)fmin(now / (duration / steps), steps - 1) : @gains@ - 1;
  double measured[@NAME@_STATES]; /* a copy, since the caller may take the reference into the same array */
  memcpy(measured, state, sizeof measured);
  run_law((const double*[]){(const double*)&tracker->plan, tracker->ending, tracker->gains[step], &now, measured},
              (double*[]){control, reference}, 0, 0, 0);
  return @NAME@_STATUS_OK;
}
