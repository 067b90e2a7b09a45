"""The `learner-memory` command, with a module for each subject.

`--help` loads them all, so whatever is slow to import is imported by the function that needs it.
"""
