#pragma once

/// The sum of the squares of 1 to `count`, as Ingot computes it.
int sum_of_squares(int count);
