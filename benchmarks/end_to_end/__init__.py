"""End-to-end benchmark of every feature, in the browser and on the command line."""
