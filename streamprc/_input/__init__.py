"""Labels, weights, times and columns, checked and made plain."""
