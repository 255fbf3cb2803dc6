/* @mark@ It is C and C++ alike. */
#include <stdio.h>

#include "@name@_planner.h"

#if @NAME@_OBSTACLES
typedef @name@_obstacle obstacle;
#endif

static @name@_work work;
static @name@_trajectory plan;
static @name@_tracker tracker;

int main(void) {
  @name@_request request = @name@_default_request();
  @example@

  @name@_status status = @name@_plan(&request, &plan, &work);
  if (status == @NAME@_STATUS_OK) status = @name@_follow(&tracker, &plan, &work);
  if (status != @NAME@_STATUS_OK) {
    printf("no plan: %s\n", @name@_status_text(status));
    return 1;
  }
  printf("certified: cost %.6g, %.4g s\n", plan.cost, plan.duration);

  /* A robot does this once a period, with the state that it measures. */
  for (int tenth = 0; tenth <= 10; ++tenth) {
    double time = plan.duration * tenth / 10, state[@NAME@_STATES], control[@NAME@_CONTROLS];
    @name@_sample(&plan, time, state, NULL);
    if (@name@_command(&tracker, time, state, control, NULL) != @NAME@_STATUS_OK) return 1;
    printf("%7.3f s", time);
    for (int k = 0; k < @NAME@_STATES; ++k) printf("  %s %.3f", @name@_state_names[k], state[k]);
    for (int k = 0; k < @NAME@_CONTROLS; ++k) printf("  %s %.3f", @name@_control_names[k], control[k]);
    printf("\n");
  }
  return 0;
}
