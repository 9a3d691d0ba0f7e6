"""Reading the sides: which columns, which rows, and in what pieces."""
