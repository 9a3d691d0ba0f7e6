"""How names, values and numbers are spelt, and how that text is kept from becoming markup."""
