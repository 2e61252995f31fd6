"""One module or package per pass, and the rewrites that they share."""
