"""Prints a program as a C++ header. No text of the model reaches it but through `names`."""
