/* @mark@ The tracker's graphs. */
@tracking@
