"""The simulated machine. It runs the real module core, and hosts reach it only as a device URL."""
