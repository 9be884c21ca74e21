#pragma once

/// In the object that has no DWARF in the `partial` form.
int relay(int (*callee)(int, double), int count);
