"""Multiple shooting, and the two solvers for it: our compiled Newton refiner and IPOPT."""
