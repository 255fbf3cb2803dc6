/* @mark@
 *
 * A certified planner and its tracker. Nothing here allocates, blocks or keeps state of its own: threads may call it at
 * once, each with its own work memory. Units are the problem's, and times are seconds from the start of the plan.
 */
#ifndef @NAME@_PLANNER_H
#define @NAME@_PLANNER_H

#ifdef __cplusplus
extern "C" {
#endif

#define @NAME@_STATES @states@
#define @NAME@_CONTROLS @controls@
#define @NAME@_PARAMETERS @parameters@
#define @NAME@_OBSTACLES @slots@ /* the most that a request may hold */
#define @NAME@_KNOTS @knots@
#define @NAME@_PERIOD @period@ /* seconds between commands, for which the tracker is designed */
#define @NAME@_FREE @free@ /* as an entry of a goal, or of a start that is declared free */

@indices@
/* UTF-8, in declared order, with a null pointer after the last. */
extern const char* const @name@_state_names[];
extern const char* const @name@_control_names[];
extern const char* const @name@_parameter_names[];

typedef enum {
@statuses@
} @name@_status;

#if @NAME@_OBSTACLES
typedef struct {
  double center[@dimension@], velocity[@dimension@], radius;
} @name@_obstacle;
#endif

typedef struct {
  double start[@NAME@_STATES];
  double goal[@NAME@_STATES];
#if @NAME@_PARAMETERS
  double parameters[@NAME@_PARAMETERS];
#endif
#if @NAME@_OBSTACLES
  @name@_obstacle obstacles[@NAME@_OBSTACLES];
#endif
  int obstacle_count;
  int max_iterations; /* of Newton's method, over all guesses: this bounds the time of a call */
} @name@_request;

/* Unless it is certified, the cost and duration are infinite and the curve is zero. */
typedef struct {
  double cost, duration;
  double breaks[@NAME@_KNOTS];
  double state_points[@NAME@_KNOTS - 1][@points@][@NAME@_STATES]; /* each segment's Bernstein control points */
  double controls[@NAME@_KNOTS - 1][@NAME@_CONTROLS];             /* held over each segment */
  double goal[@NAME@_STATES];
#if @NAME@_PARAMETERS
  double parameters[@NAME@_PARAMETERS];
#endif
  int certified;
  int familiar; /* 0 if the request lies outside the model's training, where a cheaper plan is likelier to exist */
  const char* missed; /* after STATUS_REFUSED, the first check that failed; else null */
  double missed_by, missed_at;
} @name@_trajectory;

/* Scratch space, which needs no setting up. It is too large for a small stack. */
typedef struct {
  double reals[@reals@];
  long long integers[@integers@];
  double ending[@ending@], gains[@gains@][@NAME@_CONTROLS * @NAME@_STATES];
} @name@_work;

/* Begin with all zeros, as a static one does. Its fields are private. */
typedef struct {
  @name@_trajectory plan;
  double ending[@ending@], gains[@gains@][@NAME@_CONTROLS * @NAME@_STATES];
} @name@_tracker;

/* The request as it is declared. What is declared as a range is NaN, and must be set. */
@name@_request @name@_default_request(void);

/* STATUS_OK means certified. Any other status leaves no plan in `plan`, whatever it held. */
@name@_status @name@_plan(const @name@_request* request, @name@_trajectory* plan, @name@_work* work);

/* The planned state and control at a time. Either pointer may be null. */
@name@_status @name@_sample(const @name@_trajectory* plan, double time, double* state, double* control);

/* Track a certified plan from now on, and then keep its end. After a failure, the earlier plan stays in force. */
@name@_status @name@_follow(@name@_tracker* tracker, const @name@_trajectory* plan, @name@_work* work);

/* The command for the period that begins at `time`, finite and within limits; and, unless `reference` is null, the
 * state that it aims for. After a failure, neither is written. */
@name@_status @name@_command(const @name@_tracker* tracker, double time, const double* state, double* control,
    double* reference);

/* What a status means, and what to do about it. */
const char* @name@_status_text(@name@_status status);

#ifdef __cplusplus
}
#endif
#endif
