#include <iostream>

#include "plugin.h"

int main() {
  const int sum = sum_of_squares(100);
  std::cout << "The squares of 1 to 100 add up to " << sum << ".\n";
  return sum == 100 * 101 * 201 / 6 ? 0 : 1;
}
