"""What follows a first pass: reading its mismatches again, and writing what would mend them."""
