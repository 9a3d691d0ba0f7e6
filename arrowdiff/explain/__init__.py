"""Private: causes, guessed from a sample and checked on every row, and the rules they become."""
