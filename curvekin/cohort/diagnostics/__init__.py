"""`Diagnostic` subclasses, by processing stage. `reporting` has the message of each."""
