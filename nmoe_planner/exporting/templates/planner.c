/* @mark@ */
#include "@name@_planner.h"

#include "@name@_planner.inc"

const char* const @name@_state_names[] = {@state_names@};
const char* const @name@_control_names[] = {@control_names@};
const char* const @name@_parameter_names[] = {@parameter_names@};
static const char* const checks[] = {@check_names@};

@name@_request @name@_default_request(void) {
  static const double declared[] = {@declared@};
  @name@_request request;
  memcpy(&request, declared, sizeof declared);
  request.obstacle_count = 0;
  request.max_iterations = @iterations@;
  return request;
}

@name@_status @name@_plan(const @name@_request* request, @name@_trajectory* plan, @name@_work* work) {
  struct {
    double status, familiar, check, amount, time;
  } verdict = {@NAME@_STATUS_INVALID, 0, 0, 0, 0};
  if (!plan) return @NAME@_STATUS_INVALID;
  if (request && work) { /* the doubles that lead a request and a plan are the graph's input and output */
    const double counts[] = {request->obstacle_count, request->max_iterations};
    if (run_planner(INPUTS((const double*)request, counts), OUTPUTS((double*)plan, (double*)&verdict), work->integers,
                    work->reals, 0))
      verdict.status = @NAME@_STATUS_NOT_CONVERGED;
  }
  if (verdict.status != @NAME@_STATUS_OK) {
    memset(plan, 0, sizeof *plan);
    plan->cost = plan->duration = INFINITY;
  }
  plan->certified = verdict.status == @NAME@_STATUS_OK;
  plan->familiar = verdict.familiar != 0;
  plan->missed = verdict.status == @NAME@_STATUS_REFUSED ? checks[(int)verdict.check] : 0;
  plan->missed_by = verdict.amount;
  plan->missed_at = verdict.time;
  return (@name@_status)(int)verdict.status;
}

@name@_status @name@_sample(const @name@_trajectory* plan, double time, double* state, double* control) {
  if (!plan || !isfinite(time)) return @NAME@_STATUS_INVALID;
  if (!plan->certified) return @NAME@_STATUS_NO_PLAN;
  run_sampler((const double*[]){(const double*)plan, &time}, (double*[]){state, control}, 0, 0, 0);
  return @NAME@_STATUS_OK;
}

const char* @name@_status_text(@name@_status status) {
  switch (status) {
    case @NAME@_STATUS_OK:
      return "ok";
    case @NAME@_STATUS_INVALID:
      return "a value is unset, not finite or wrongly free, a radius or count is negative, or a pointer is null";
    case @NAME@_STATUS_TOO_MANY_OBSTACLES:
      return "the request has more obstacles than the @slots@ that the problem was declared with";
    case @NAME@_STATUS_START_IN_OBSTACLE:
      return "the start is inside an obstacle: move one of them";
    case @NAME@_STATUS_GOAL_IN_OBSTACLE:
      return "the goal is inside an obstacle: move one of them";
    case @NAME@_STATUS_START_OUT_OF_BOUNDS:
      return "the start breaks a constraint: move it, or widen the constraint";
    case @NAME@_STATUS_GOAL_OUT_OF_BOUNDS:
      return "the goal breaks a constraint: move it, or widen the constraint";
    case @NAME@_STATUS_NOT_CONVERGED:
      return "no guess converged: allow more iterations, or ask for something nearer to what was learned";
    case @NAME@_STATUS_REFUSED:
      return "the solution did not pass the certificate: see the plan's `missed`";
    case @NAME@_STATUS_NO_PLAN:
      return "there is no certified plan to use: plan, and follow that plan, first";
    case @NAME@_STATUS_UNTRACKABLE:
      return "the plan cannot be tracked: the gains overflow along it";
  }
  return "unknown status";
}
