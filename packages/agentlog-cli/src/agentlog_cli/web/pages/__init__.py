"""One module for each section of the site. Each registers its routes and panels on import."""
