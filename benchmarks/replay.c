/* Plans each request on the standard input with an export named `robot`, and writes a row of doubles for each:
 * the status, the seconds to plan, to follow and to command, a command at mid-plan, and the plan's own doubles. */
#define _POSIX_C_SOURCE 199309L
#include <stddef.h>
#include <stdio.h>
#include <time.h>

#include "robot_planner.h"

static robot_work work;
static robot_trajectory plan;
static robot_tracker tracker;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

int main(void) {
  robot_request request = robot_default_request();
  request.obstacle_count = ROBOT_OBSTACLES;
  while (fread(&request, offsetof(robot_request, obstacle_count), 1, stdin)) {
    double row[4 + ROBOT_CONTROLS] = {0}, began = now();
    row[0] = robot_plan(&request, &plan, &work);
    row[1] = now() - began, began = now();
    robot_follow(&tracker, &plan, &work);
    row[2] = now() - began, began = now();
    robot_command(&tracker, 0.49 * plan.duration, request.start, row + 4, NULL);
    row[3] = now() - began;
    fwrite(row, sizeof row, 1, stdout);
    fwrite(&plan, offsetof(robot_trajectory, certified), 1, stdout);
  }
  return 0;
}
