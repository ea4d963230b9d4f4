"""One module for each section of the site: its routes and its panels."""
